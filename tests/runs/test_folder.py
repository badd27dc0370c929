"""A stored run is read whole or refused by name, and is never replaced by something worse."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from support.endpoint import completion
from support.judged import changed
from support.pairs import made_up, pairs_file
from widedeep import InputError, Longer, Result, RunStopped, evaluate
from widedeep.runs.folder import RunFolder
from widedeep.runs.sources import read_source


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


def edit(file, change):
    file.write_text("".join(change(file.read_text().splitlines(keepends=True))))


def once(old, new):
    return lambda lines: ["".join(lines).replace(old, new, 1)]


def exchanged(lines):
    return [lines[0].replace('"a"', '"b"'), lines[1].replace('"b"', '"a"'), *lines[2:]]


DAMAGE = {
    "changed verdict": ("verdicts.jsonl", once('"verdict": "a"', '"verdict": "b"')),
    "exchanged verdicts": ("verdicts.jsonl", exchanged),
    "unknown verdict": ("verdicts.jsonl", once('"verdict": "a"', '"verdict": "A"')),
    "reversed verdicts": ("verdicts.jsonl", reversed),
    "cut verdicts": ("verdicts.jsonl", lambda lines: lines[:4]),
    "reversed pairs": ("pairs.jsonl", reversed),
    "cut pairs": ("pairs.jsonl", lambda lines: lines[:4]),
    "changed label": ("pairs.jsonl", once('"label": "a"', '"label": "b"')),
    "changed question": ("pairs.jsonl", once("Question 0", "Another")),
    "cut reviews": ("reviews.jsonl", lambda lines: lines[:-2]),
    "cut in a line": ("reviews.jsonl", lambda lines: [*lines[:-1], lines[-1][:40]]),
    "changed vote": ("reviews.jsonl", once('"vote": "tie"', '"vote": "a"')),
    "emptied reviews": ("reviews.jsonl", lambda lines: []),
}


@pytest.fixture
def run(judged, tmp_path):
    result = judged(made_up(6), width=1, depth=1)
    return changed(result, config={"data": {"path": "pairs.csv"}}).save(tmp_path / "run")


@pytest.mark.parametrize("checksums", [True, False], ids=["current", "version 0.1.0"])
def test_a_file_that_was_edited_or_cut_is_named(run, checksums, subtests):
    if not checksums:
        (run / "checksums.json").unlink()
    whole = Result.load(run)
    for damage, (name, change) in DAMAGE.items():
        before = (run / name).read_bytes()
        edit(run / name, change)
        with subtests.test(damage):
            with pytest.raises(InputError, match=name):
                Result.load(run)
            unread = read_source(run)
            with pytest.raises(InputError, match=name):
                getattr(unread, name.removesuffix(".jsonl"))
            if name == "reviews.jsonl":
                with pytest.raises(InputError, match=name):
                    next(unread.store.stream_reviews())
        (run / name).write_bytes(before)
    assert Result.load(run) == whole


@pytest.mark.parametrize(
    "line",
    [
        "compare run run",
        "bias run",
        "rank run",
        "label run --target 0.8",
        "recommend run",
        "report run",
        "data export run out.csv",
    ],
)
def test_every_command_names_a_cut_file(cli, run, line):
    edit(run / "pairs.jsonl", lambda lines: lines[:4])
    finished = cli(*line.split())
    assert (finished.status, "pairs.jsonl was edited or cut" in finished.err) == (2, True)


def test_edited_metrics_are_named(run):
    edit(run / "metrics.json", once('"kappa": 1.0', '"kappa": 0.5'))
    with pytest.raises(InputError, match=r"metrics\.json was edited"):
        RunFolder.open(run)


def test_windows_line_ends_are_no_edit(run):
    whole = Result.load(run)
    for name, content in contents(run).items():
        (run / name).write_bytes(content.replace(b"\n", b"\r\n"))
    assert Result.load(run) == whole


def test_verdicts_are_read_without_the_pairs_that_git_ignores(run):
    (run / "pairs.jsonl").unlink()
    assert len(RunFolder.open(run).verdicts()) == 6
    with pytest.raises(InputError, match=r"pairs\.jsonl is missing"):
        Result.load(run)


def test_an_analysis_holds_no_review_texts(run):
    source = read_source(run)
    assert {review.text for review in source.votes} == {""}
    assert all("Score of" in review.text for review in source.reviews)


def test_a_failed_rerun_leaves_the_good_run(cli, endpoint, tmp_path):
    line = ["run", *endpoint.words, *pairs_file(tmp_path, 3), "roles=fixed", "judge.depth=1"]
    folder = cli(*line, "--json").json()["run"]
    before = contents(folder)
    endpoint.behave = lambda call: completion(call, "", finish="content_filter")
    rerun = cli(*line, "cache_dir=new")
    assert (rerun.status, contents(folder)) == (1, before)
    assert "12 content_filter" in rerun.err
    assert "is left as it was" in rerun.err


def test_a_run_with_failures_may_replace_a_damaged_or_poorer_one(run):
    good = Result.load(run)
    poorer = replace(good, metrics=good.metrics | {"failed_reviews": {"timeout": 1}})
    with pytest.raises(RunStopped, match="1 timeout"):
        poorer.save(run)
    edit(run / "reviews.jsonl", lambda lines: lines[:1])
    assert Result.load(poorer.save(run)) == poorer
    assert Result.load(good.save(run)) == good


def test_a_newer_format_is_neither_read_nor_overwritten(run):
    result = Result.load(run)
    edit(run / "metrics.json", once('"format": 1', '"format": 7'))
    before = contents(run)
    for attempt in (Result.load, result.save):
        with pytest.raises(InputError, match=r"format 7.*Upgrade"):
            attempt(run)
    assert contents(run) == before


def test_a_folder_without_metrics_is_not_a_run(tmp_path):
    with pytest.raises(InputError, match="not a finished run"):
        RunFolder.open(tmp_path)


def test_saving_spares_the_users_own_files(tmp_path):
    result = evaluate(made_up(2), Longer(), cache_dir=tmp_path / "cache")
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "pairs.jsonl").write_text("my data")
    with pytest.raises(InputError, match=r"would replace its pairs\.jsonl"):
        result.save(tmp_path)
    with pytest.raises(InputError, match="is a file"):
        result.save(tmp_path / "notes.txt")
    (tmp_path / "pairs.jsonl").unlink()
    changed(result, files={"transcripts.md": ["private"]}).save(tmp_path)
    assert Result.load(tmp_path).files == {"transcripts.md": ["private"]}
    result.save(tmp_path)
    assert not (tmp_path / "transcripts.md").exists()
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert json.loads((tmp_path / "metrics.json").read_bytes()) == result.metrics
