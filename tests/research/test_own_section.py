"""A user's experiment, from its tracked files to its section."""

import json
from pathlib import Path

import pytest

from support.endpoint import biased_judge, scored
from support.pairs import pairs_file
from support.panels import noisy_judges, write_votes
from support.user_files import json_lines
from widedeep.errors import InputError
from widedeep_paper.own_section import own_section
from widedeep_paper.tracking import TrackedExperiment


@pytest.fixture
def section(cli):
    def make(*words, sweep):
        Path("experiments").mkdir()
        grid = {"hydra": {"mode": "MULTIRUN", "sweeper": {"params": sweep}}}
        Path("experiments/mine.yaml").write_text(f"# @package _global_\n{json.dumps(grid)}")
        cli("paper", "--track-only", "experiments=mine", *words, "--json").json()
        return own_section(TrackedExperiment.read("mine"))

    return make


def rows_of(table):
    return [dict(zip(table.header, row, strict=True)) for row in table.rows]


def test_a_sweep_over_models_has_a_row_for_each_and_names_the_file(section, endpoint, tmp_path):
    endpoint.behave = lambda call: (
        biased_judge(call) if call.body["model"] == "sound" else scored(call, 5, 5)
    )
    words = [word for word in endpoint.words if word != "llm.model=judge"]
    made = section(
        *words, *pairs_file(tmp_path, 12), "judge=narrow", sweep={"llm.model": "sound,blind"}
    )
    rows = rows_of(made.tables["kappas"])
    assert [(row["Set"], row["Configuration"], row["Kappa"][:4]) for row in rows] == [
        ("pairs.jsonl", "llm.model=sound", "1.00"),
        ("", "llm.model=blind", "0.00"),
        ("", "Longer response", "0.00"),
    ]
    assert "judged 12 pairs, with sound and blind." in made.facts["samples"][0]["text"]

    (tmp_path / "pairs.jsonl").unlink()
    assert own_section(TrackedExperiment.read("mine", is_own=True)).tables == made.tables
    with pytest.raises(InputError, match=r"mine .*pairs\.jsonl"):
        TrackedExperiment.read("mine")

    Path("paper/runs/mine/provenance.json").unlink()  # As an earlier version tracked it.
    bare = own_section(TrackedExperiment.read("mine", is_own=True))
    assert [row["Kappa"][:4] for row in rows_of(bare.tables["kappas"])] == ["1.00", "0.00", "0.00"]


def test_ratings_get_their_own_measures_and_keep_their_scores(section, endpoint):
    endpoint.behave = lambda call: (
        f"Rating: [[{4 if 'good' in call.prompt.split('Task')[1] else 2}]]"
    )
    rows = [
        {"id": f"i{n}", "question": f"Task {n}?", "response": text, "label": label}
        for n, (text, label) in enumerate([("good", 5), ("poor", 1)] * 6)
    ]
    Path("graded.jsonl").write_text(json_lines(rows))
    words = [
        *endpoint.words,
        "data=file",
        "data.path=graded.jsonl",
        "judge=grade",
        "judge.scale=1-5",
    ]
    made = section(*words, sweep={"seed": "0,1"})
    first, _ = rows_of(made.tables["rating"])
    assert (first["Weighted kappa"][:4], first["RMSE"], first["Spearman"]) == (
        "0.80",
        "1.00",
        "1.00",
    )
    assert "pair" not in made.facts["samples"][0]["text"]
    assert "weighted kappa" in made.facts["captions"]["effects"]
    verdicts = json.loads(Path("paper/runs/mine/verdicts.json").read_bytes())
    assert [own["i0"] for own in verdicts.values()] == [4, 4]


def test_a_judge_without_a_model_gets_a_section(section, tmp_path):
    votes = write_votes(tmp_path / "votes.csv", noisy_judges([0.9, 0.7, 0.6], pairs=40))
    words = ["data=votes", f"data.path={votes}", "judge=recorded", "tracker=none"]
    made = section(*words, sweep={"judge.width": "1,2,3"})
    names = [row["Configuration"] for row in rows_of(made.tables["kappas"])]
    assert names == ["judge.width=1", "judge.width=2", "judge.width=3"]
    assert "without calling a model" in made.facts["samples"][0]["text"]
    assert set(made.figures) == {""}


def test_a_study_gets_its_rows(section):
    words = ["study=panel_selection", "study.sources=[additive]", "study.labels=[20]"]
    made = section(*words, "tracker=none", sweep={"study.splits": "1"})
    (row,) = rows_of(made.tables["rows"])
    assert (row["data"], row["synthetic"], row["labels"]) == ("additive", "True", "20")
