import json
import os
from dataclasses import replace
from pathlib import Path

import pytest

from support.pairs import made_up, pairs_file
from support.reports import erring, graded, write_record, write_run
from widedeep import InputError
from widedeep.reporting.reports import report
from widedeep.runs.folder import RunFolder

PAIRS = made_up(12)
UNLABELLED = [replace(pair, label=None) for pair in PAIRS]


def page_of(cli, *words):
    return Path(cli("report", *words, "--json").json()["page"]).read_text(encoding="utf-8")


def test_a_sweep_is_reported_with_no_argument(cli, endpoint, tmp_path):
    words = [*endpoint.words, *pairs_file(tmp_path, 30), "judge.width=1,2"]
    record = Path(cli("run", "-m", *words, "--json").json()["path"])
    result = cli("report", "--json").json()
    answer = cli("compare", record, "--json").json()
    assert "The first generated role is the same on 100% of the items" in result["cautions"][0]
    assert result == {
        "finding": answer["headline"],
        "cautions": answer["sets"][0]["diagnosis"],
        "page": str(record.with_suffix(".html")),
        "wandb_url": None,
    }
    page = Path(result["page"]).read_text(encoding="utf-8")
    titles = ["On pairs.jsonl, use judge.width=1", "What each setting does", "Kappa against cost"]
    titles += ["Width by depth", "Confusion matrix", "Generated roles by task", "Position"]
    titles += ["Failures", "Pairs and reviews", "widedeep run -m"]
    places = [page.rindex(f">{title}") for title in titles]
    assert places == sorted(places)
    assert page_of(cli, record.with_suffix("")) == page


def test_the_latest_is_taken_and_paths_may_be_mixed(cli):
    old, new = (write_run(Path("runs", name), UNLABELLED, width=len(name)) for name in ("z", "aa"))
    os.utime(old.path / "metrics.json", (1, 1))
    Path("runs/other.json").write_text("[]")
    assert cli("report").out.endswith(f"Page: {new.path}.html\n")
    for words in (["runs"], [old.path, new.path, "runs"]):
        assert page_of(cli, *words).count('<th scope="row">judge.width=') == 6


def test_failed_cells_reviews_and_studies_are_shown(cli):
    write_run(Path("runs/some"), UNLABELLED, erring(PAIRS, failed=[0]), usd=None, data="demo")
    rows = [{"target": 0.7, "share_left": None}]
    RunFolder.write(Path("runs/study"), config={}, metrics={"study": "labelling", "rows": rows})
    cells = [{"run": "some"}, {"run": "study"}, {"run": "gone"}]
    cells += [{"varied": {"judge.width": "8"}, "error": "The endpoint is down."}]
    page = page_of(cli, write_record(Path("runs/sweep.json"), cells))
    for words in (
        "2 cells of the sweep failed",
        "judge.width=8</th><td>The endpoint is down.",
        "Its run folder is missing",
        "2 of 24 reviews failed (unreadable)",
        "labels were written by a model",
        "0.700</th><td>unknown</td>",
        ">280,000<",
    ):
        assert words in page
    assert "The labelling study gave 1 row" in cli("report", "runs/study").out
    assert "No run judged" in cli("report", write_record(Path("runs/none.json"), cells[3:])).out


def test_a_tracked_run_needs_only_config_and_metrics(cli):
    folder = write_run(Path("runs/one"), PAIRS)
    for name in ("pairs", "reviews", "verdicts"):
        (folder.path / f"{name}.jsonl").unlink()
    page = page_of(cli)
    assert "came without pairs.jsonl" in page
    assert "Confusion matrix" in page
    assert 'id="pairs"' not in page


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["nowhere"], "nowhere does not exist"),
        (["."], "is not a finished run"),
        (["mine.html"], "is not the record of a sweep"),
        (["broken.json"], "is damaged"),
        (["runs/one", "--out", "mine.html"], "is not a widedeep report"),
        (["runs/one", "--out", "runs/one/metrics.json"], "must name an .html file"),
    ],
)
def test_bad_input_is_one_line_and_loses_nothing(cli, words, message):
    write_run(Path("runs/one"), PAIRS)
    Path("mine.html").write_text("mine")
    Path("broken.json").write_text(json.dumps({"format": 1, "cells": [3]}))
    finished = cli("report", *words)
    assert (finished.status, finished.err.count("\n")) == (2, 1)
    assert message in finished.err
    assert Path("mine.html").read_text() == "mine"


@pytest.mark.parametrize("change", [{"pairs": None}, {"kappa": "high"}, {"by_source": 3}])
def test_damaged_metrics_are_named(cli, change):
    write_run(Path("runs/one"), PAIRS, metrics=change)
    finished = cli("report")
    assert finished.status == 2
    assert f"metrics of one have no valid '{next(iter(change))}'" in finished.err


@pytest.mark.parametrize(
    ("rival_high", "words"),
    [
        (None, "prefers response A in 12 of 12 pairs and response B in 0."),
        (6.5, "gives new a mean grade of 8.00 [7.00, 9.00], the highest of 2 models."),
        (7.5, "the highest of 2 models, though its interval does not clear the others."),
    ],
)
def test_without_labels_it_says_what_the_judge_preferred(cli, rival_high, words):
    scores = [
        {"model": "new", "mean": {"value": 8, "low": 7, "high": 9}},
        {"model": "old", "mean": {"value": 6, "low": 5, "high": rival_high}},
    ]
    write_run(Path("runs/one"), UNLABELLED, metrics={"scores": scores} if rival_high else {})
    finding = cli("report", "--json").json()["finding"]
    assert words in finding
    assert "agreement is unknown" in finding


def test_results_in_memory_are_reported_from_python(judged, tmp_path):
    results = [judged(UNLABELLED[:2], width=width, depth=1) for width in (1, 2)]
    written = report(results, out=tmp_path / "mine.html")
    assert {cell.name for cell in written.answer.sets[0].cells} == {
        "judge.width=1",
        "judge.width=2",
    }
    assert "good reply 0a" in written.page.read_text(encoding="utf-8")
    assert str(written.page) in written._repr_html_()
    with pytest.raises(InputError, match="out must be"):
        report(results, out=3)


def test_a_served_model_that_changed_is_named(cli):
    changed = {"changed_models": {"judge": {"judge-june": 30, "judge-july": 30}}}
    write_run(Path("runs/one"), UNLABELLED, metrics=changed)
    (caution,) = cli("report", "--json").json()["cautions"]
    assert "judge-june" in caution
    assert "judge-july" in caution


def test_no_run_yet(cli):
    finished = cli("report")
    assert finished.status == 2
    assert "Run `widedeep run`" in finished.err


def test_labels_that_were_picked_by_verdict_are_not_counted_as_they_are(tmp_path):
    rows = [(None, 1)] * 60 + [(0, 0)] * 25 + [(1, 0)] * 5
    written = report(graded("pass_fail", *rows), out=tmp_path / "page.html")
    assert any(caution.startswith("Labels: ") for caution in written.cautions)
    assert "Confusion matrix" not in written.page.read_text(encoding="utf-8")
