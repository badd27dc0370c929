"""Jobs of graded runs and of files, and where their labels go."""

import json
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest

from support.labelling import Told, fill_in, graded_run, numbers_after, rows_of
from widedeep import evaluate, label, load
from widedeep.data.spreadsheet import write_table
from widedeep.jobs import job_at, load_job
from widedeep.jobs.guarantee import Goal, triage
from widedeep.labelling import starting
from widedeep.runs.sources import open_run, read_source

JOB = Path("labelling/run")
RUBRIC = {"facts": "Nothing is made up.", "tone (polite)": "It is polite."}
RIGHT_AND_WRONG = {
    "pass_fail": ("people 1 judge 1", "people 0 judge 1", {}),
    "rating": ("people 5 judge 5", "people 2 judge 3", {"scale": "1-5"}),
    "criteria": ("people 1/0 judge 1/0", "people 0/1 judge 1/0", {"rubric": RUBRIC}),
    "best_of": (
        ["people 2 judge 1", "people 9 judge 9", "people 1 judge 2"],
        ["people 9 judge 4", "people 2 judge 5", "people 1 judge 1"],
        {"scale": "1-10"},
    ),
}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(cli):
    pass


def final_labels(job=JOB):
    return [json.loads(line) for line in Path(job, "labels.jsonl").read_text().splitlines()]


@pytest.mark.parametrize(
    ("kind", "columns", "labels"),
    [
        ("pass_fail", ["grade (pass, fail or skip)"], (1, 0)),
        ("rating", ["grade (1 to 5 or skip)"], (5, 2)),
        ("criteria", [f"grade: {name} (pass, fail or skip)" for name in RUBRIC], (0, 0)),
        ("best_of", ["best (1, 2, 3 or skip)"], (2, 1)),
    ],
)
def test_every_kind_goes_from_no_labels_to_final_labels(cli, kind, columns, labels):
    right, wrong, settings = RIGHT_AND_WRONG[kind]
    graded_run([right] * 190 + [wrong] * 10, **settings)
    status = cli("label", "run", "--target", 0.8, "--format", "csv", "--json").json()
    assert list(rows_of(status["sheet"])[0])[-len(columns) - 2 :] == [*columns, "note", "labeller"]
    assert "secret" not in Path(status["sheet"]).read_text()
    while status["sheet"]:
        fill_in(status["sheet"], note="因为")
        status = cli("label", JOB, "--json").json()
    assert (status["stage"], status["target_met"]) == ("done", True)
    rows = final_labels()
    assert {row["label"] for row in rows[:190]} == {labels[0]}
    by_people = [row for row in rows[190:] if row["labelled_by"] == "person"]
    assert {(row["label"], row["note"]) for row in by_people} == {(labels[1], "因为")}
    evidence = status["agreement"]["evidence"]
    wrong_in_sample = sum(row["route"] == "sample" for row in rows[190:])
    assert evidence["compared"] - evidence["agreeing"] == wrong_in_sample > 0


@pytest.mark.parametrize("kind", RIGHT_AND_WRONG)
@pytest.mark.parametrize(("wrong_ones", "accepts"), [(63, False), (24, True)])
def test_the_guarantee_holds_for_every_kind(kind, wrong_ones, accepts):
    """A judge just under the target gets through one time in ten at most, and a good one mostly."""
    right, wrong, settings = RIGHT_AND_WRONG[kind]
    wrong = (
        [text.replace("judge 4", "judge 2").replace("judge 5", "judge 9") for text in wrong]
        if kind == "best_of"
        else wrong
    )
    wrong = "people 2 judge 5" if kind == "rating" else wrong
    run = graded_run([right] * (300 - wrong_ones) + [wrong] * wrong_ones, folder=None, **settings)
    job, people = starting.draft(starting.read(run), Path()), {}
    for card in job.cards.values():
        shown = [numbers_after("people", text) for text in card.texts.turns[-1][1:]]
        words = [str(shown.index(max(shown)) + 1)] if shown[1:] else map(str, shown[0])
        words = [["fail", "pass"][int(w)] if job.form.scale == "pass_fail" else w for w in words]
        overall, criteria = job.form.label(card, words)
        people[card.id] = replace(card.case.item, label=overall, criterion_labels=criteria)
    accepted = [
        triage(job.cases, people, Goal(0.8, sample=80, seed=seed)).ids("accepted", "audit")
        for seed in range(60)
    ]
    right_shares = [fmean(int(id[3:]) < 300 - wrong_ones for id in ids) for ids in accepted if ids]
    assert sum(share < 0.8 for share in right_shares) <= 9
    assert (len(right_shares) > 45) == accepts


def test_only_the_random_sample_corrects_a_rate(cli):
    """The judge passes all that it can grade, and people fail the 60 that it cannot."""
    graded_run(["people 1 judge 1"] * 200 + ["people 0 judge 1"] * 40 + ["people 0 judge 9"] * 60)
    status = label("run", target=0.7, sample=100, audit=0, format="csv")
    while status.sheet:
        fill_in(status.sheet)
        status = label(JOB)
    assert status.by_people == 160
    labelled = [item for item in open_run("run").items if item.label is not None]
    assert 100 < len(labelled) < 140
    assert sum("9" in item.responses[0] for item in labelled) / len(labelled) < 0.28
    rate = status.figures["corrected_pass_rate"]
    assert rate["low"] < 200 / 300 < rate["high"]
    strata = {stratum for _, stratum in job_at("run").blind_labels()}
    assert strata == {"all", "no_verdict"}

    metrics = open_run("run").metrics
    shutil.rmtree("run")
    JOB.rename("prd")  # A job comes before a public set of the same name.
    assert read_source("prd").metrics["corrected_pass_rate"] == metrics["corrected_pass_rate"]
    assert cli("recommend", "prd", "--json").status == 0
    assert cli("gate", "prd", "--min", 0.9).status == 3


def test_hard_cases_speak_only_for_themselves_and_only_once_all_are_in(cli):
    graded_run(["people 5 judge 5"] * 150 + ["people 1 judge 3"] * 100, "1-5")

    def labels_by_stratum():
        return Counter(part for item, part in load_job(JOB).blind_labels() if item.label)

    fill_in(label("run", target=0.8, sample=80, audit=7, format="csv").sheet)
    status = label(JOB)
    assert labels_by_stratum() == {"all": 80}
    fill_in(status.sheet)
    assert label(JOB).stage == "done"
    assert labels_by_stratum() == {"sample": 80, "accepted": 7, "hard": status.routes["hard"]}
    assert open_run("run").metrics["labelled"] < 100
    assert load(JOB / "labels.jsonl") == load(JOB)
    for path in (JOB, JOB / "labels.jsonl"):
        assert "belongs to a labelling job" in cli("data", "check", path).err
    assert cli("data", "export", "run", "out.jsonl").status == 0
    hard = [row for row in rows_of("out.jsonl") if row["labelling_route"] == "hard"]
    assert [row["human_label"] for row in hard] == [1] * status.routes["hard"]


def test_a_run_that_was_saved_over_gets_no_labels_of_the_earlier_one():
    graded_run(["people 1 judge 1"] * 5)
    fill_in(label("run", format="csv").sheet)
    assert label(JOB).by_people == open_run("run").metrics["labelled"] == 5
    graded_run(["people 0 judge 1"] * 5)
    assert open_run("run").metrics["labelled"] == 0


def test_a_file_that_no_judge_has_seen_is_labelled_and_then_judged(cli):
    rows = [[f"Q{at}?", f"people {at % 2} judge 1", "Some notes", at * 7] for at in range(40)]
    write_table("answers.csv", ["question", "Text of the bot", "context", "latency_ms"], rows)
    reading = "data.columns.response=Text of the bot"
    started = cli("label", "answers.csv", reading, "--sample", 10, "--target", 0.9, "--json")
    status = started.json()
    assert "no verdicts" in started.err
    assert (status["kind"], status["open"], status["stage"]) == ("pass_fail", 10, "sampling")
    assert rows_of(status["sheet"])[0]["context"] == "Some notes"
    fill_in(status["sheet"], note="Why")
    items = load("labelling/answers")
    assert cli("label", "labelling/answers", "--json").json()["stage"] == "done"

    labelled = [item for item in items if item.label is not None]
    assert (len(items), len(labelled)) == (40, 10)
    assert all(f"people {i.label}" in i.responses[0] and i.extra["note"] == "Why" for i in labelled)
    assert evaluate("labelling/answers", Told()).metrics["scored"] == 10
    assert "data.path=labelling/answers" in cli("gate", "labelling/answers").err


@pytest.mark.parametrize(
    ("cells", "outcome"),
    [
        (["通过", "Yes"], {"facts": 1, "tone (polite)": 1}),
        (["０", " FAIL "], {"facts": 0, "tone (polite)": 0}),
        (["pass", ""], "stays open"),
        (["pass", "2"], "'2' is not pass, fail or skip"),
    ],
)
def test_grades_are_read_as_people_write_them(cli, cells, outcome):
    graded_run(["people 1/1 judge 1/1"], rubric=RUBRIC)
    (row,) = rows_of(label("run", format="csv").sheet)
    assert "Nothing is made up." in row["rubric"]
    write_table(
        "back.csv",
        ["Key", *(f"Grade：{name}（pass or fail）" for name in RUBRIC)],
        [[row["key"], *cells]],
    )
    finished = cli("label", JOB, "back.csv")
    if isinstance(outcome, str):
        assert outcome in finished.err
        assert final_labels()[0]["label"] is None
    else:
        assert final_labels()[0]["criteria"] == outcome


def test_a_note_that_is_added_to_an_old_sheet_does_not_bring_back_its_answer():
    graded_run(["people 1 judge 1"])
    sheet = label("run", format="csv").sheet
    fill_in(sheet, "first.csv", labeller="Li")
    fill_in(sheet, "fixed.csv", labeller="Li", **{"grade (pass, fail or skip)": "fail"})
    label(JOB, "first.csv", "fixed.csv")
    fill_in(sheet, "first.csv", labeller="Li", note="Unsure")
    label(JOB, "first.csv")
    assert [(row["label"], row["note"]) for row in final_labels()] == [(0, "Unsure")]


@pytest.mark.parametrize("kind", ["pass_fail", "rating", "best_of"])
def test_people_are_compared_and_a_careless_one_is_named(cli, kind):
    random = np.random.default_rng(0)
    grades = random.integers(*((0, 2) if kind == "pass_fail" else (1, 6)), size=60)
    rows = [f"people {grade} judge {grade}" for grade in grades]
    right, _, settings = RIGHT_AND_WRONG[kind]
    graded_run([right] * 60 if kind == "best_of" else rows, **settings)
    sheet = label("run", format="csv").sheet
    for name in ("Ada", "Bo"):
        fill_in(sheet, JOB / f"{name}.csv", labeller=name)
    asked = list(rows_of(sheet)[0])[-3]
    fill_in(sheet, JOB / "Cy.csv", labeller="Cy", **{asked: 1})

    status = label(JOB)
    ada, _, cy = status.people.labellers
    assert [person.at_chance for person in status.people.labellers] == [False, False, True]
    assert (ada.with_judge.kappa, cy.with_others.kappa) == pytest.approx((1, 0), abs=1e-9)
    assert ada.with_others.agreeing == 60 + cy.with_judge.agreeing
    assert status.people.with_each_other.compared == 180
    assert set(status.people.disputed[0].labels) == {"Ada", "Bo", "Cy"}
    assert "No better than chance against the others: Cy." in str(status)
    assert [person.counts for person in status.people.labellers] == [True, True, False]
    assert {len(item.human_labels) for item in load_job(JOB).sampled_items()} == {2}
    assert "No labeller is called 'si'" in cli("label", JOB, "--ignore", "Si").err
    assert cli("label", JOB, "--ignore", "CY", "--json").json()["people"]["disputed"] == []
    assert len(label(JOB).people.labellers) == 2
    assert len(label(JOB, ignore=[]).people.labellers) == 3
    assert {len(item.human_labels) for item in load_job(JOB).sampled_items()} == {3}


def test_the_rows_of_someone_who_does_not_count_come_on_a_new_sheet():
    graded_run(["people 1 judge 1"] * 3)
    sheet = label("run", format="csv").sheet
    fill_in(sheet, labeller="Cy", note="Whatever")
    status = label(JOB, ignore=["Cy"])
    assert [row["note"] for row in final_labels()] == [None] * 3
    assert status.sheet != sheet
    assert len(rows_of(status.sheet)) == 3


def test_a_job_of_recorded_votes_has_a_report(cli):
    rows = [[f"Q{at}", "one", "two", "ab"[at % 2], "ab"[at % 2]] for at in range(6)]
    write_table("votes.csv", ["question", "response_a", "response_b", "gpt", "claude"], rows)
    label("votes.csv", target=0.8, format="none")
    assert Path(cli("report", "labelling/votes", "--json").json()["page"]).is_file()
