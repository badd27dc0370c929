import json
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from openpyxl import load_workbook

from support.judged import judged, labelled, stored
from widedeep.data.spreadsheet import write_table
from widedeep.data.tables import read_table
from widedeep.errors import InputError
from widedeep.labelling.job import label
from widedeep.runs.result import Result

BETTER = "better (1, 2, tie or skip)"
COLUMNS = ("key", "question", "response 1", "response 2", BETTER, "labeller", "note")
JOB = Path("labelling/run")
START = ("label", "run", "--target", 0.8, "--format", "csv")


def make_run(labels="-" * 200, config=None):
    """People always prefer a. The judge is sure and right on 150 pairs, and wrong on 48."""
    run = judged("run", labelled(labels, model_a="maker-x"), "a" * 150 + "b" * 48 + "--")
    run.verdicts[150:198] = [replace(verdict, confidence=0.5) for verdict in run.verdicts[150:198]]
    return stored(run, config)


def rows_of(sheet):
    return [dict(row.values) for row in read_table(sheet).rows]


def answered(sheet, prefer="first", labeller=""):
    return [
        row | {BETTER: 1 if row["response 1"].startswith(prefer) else 2, "labeller": labeller}
        for row in rows_of(sheet)
    ]


def fill(sheet, rows=None):
    write_table(sheet, COLUMNS, answered(sheet) if rows is None else rows)


def final_labels():
    return [json.loads(line) for line in (JOB / "labels.jsonl").read_text().splitlines()]


def test_from_no_labels_to_final_labels(cli):
    make_run()
    first = cli(*START, "--minutes", 3, "--price", 0.5, "--json").json()
    assert (first["stage"], first["open"], first["by_model"]) == ("sampling", 99, 0)
    shutil.rmtree("run")

    fill(first["sheet"])
    second = cli("label", JOB, "--json").json()
    routes = second["routes"]
    assert (second["stage"], second["target_met"], routes["no_verdict"]) == ("labelling", True, 2)
    assert len(rows_of(second["sheet"])) == routes["hard"] + routes["audit"] + 2

    fill(second["sheet"])
    last = cli("label", JOB, "--json").json()
    assert (last["stage"], last["sheet"]) == ("done", None)
    assert {row["label"] for row in final_labels()} == {"a"}
    by_model = sum(row["labelled_by"] == "model" for row in final_labels())
    assert by_model == routes["accepted"] > 50
    assert last["agreement"]["audit"] == {"agreeing": routes["audit"], "compared": routes["audit"]}
    assert last["agreement"]["hard"] == {"agreeing": 0, "compared": routes["hard"]}
    assert last["savings"]["cost_usd"] == pytest.approx((200 - by_model) * 0.5 + 0.2)
    assert "Nothing is left for people" in cli("label", JOB).out


def test_the_sheet_is_blind_and_its_order_random(cli):
    make_run()
    sheet = Path(cli(*START, "--json").json()["sheet"])
    rows = rows_of(sheet)
    assert tuple(rows[0]) == COLUMNS
    assert "maker-x" not in sheet.read_text()
    assert 30 < sum(row["response 1"].startswith("first") for row in rows) < 70
    numbers = [int(row["question"].split()[1]) for row in rows]
    assert numbers != sorted(numbers)


def test_excel_keeps_chinese_and_formulas_as_text(cli):
    pairs = [replace(pair, question="=1+1", response_a="你好") for pair in labelled("--")]
    sheet = cli("label", stored(judged("run", pairs, "aa")), "--target", 0.8, "--json").json()
    book = load_workbook(sheet["sheet"])
    assert (book.active["B2"].value, book.active["B2"].data_type) == ("=1+1", "s")
    book.active["E2"] = "１" if book.active["C2"].value == "你好" else 2.0
    book.active["E3"] = "平局"
    book.save(sheet["sheet"])
    assert cli("label", JOB).status == 0
    assert sorted(row["label"] for row in final_labels()) == ["a", "tie"]


def test_a_partly_filled_and_resorted_sheet_is_read_and_never_rewritten(cli):
    make_run()
    sheet = Path(cli(*START, "--json").json()["sheet"])
    fill(sheet, [*answered(sheet)[:30], *rows_of(sheet)[30:]][::-1])
    before = sheet.read_bytes()
    again = cli(*START, "--json").json()
    assert (again["by_people"], again["open"], again["sheet"]) == (30, 69, str(sheet))
    assert cli("label", JOB, "--sample", 120, "--json").json()["sheet"].endswith("sheet-2.csv")
    assert sheet.read_bytes() == before

    (JOB / "queue.json").unlink()
    (JOB / "labels.jsonl").unlink()
    assert cli(*START, sheet, "--json").json()["by_people"] == 30
    assert sheet.read_bytes() == before


def test_two_named_people_both_count_and_a_correction_replaces(cli):
    make_run()
    sheet = cli(*START, "--json").json()["sheet"]
    fill("one.csv", answered(sheet, labeller="A")[:10])
    fill("two.xlsx", answered(sheet, labeller="B")[:6] + answered(sheet, "second", "B")[6:10])
    agreement = cli("label", JOB, "one.csv", "two.xlsx", "--json").json()["agreement"]
    assert agreement["people_with_each_other"] == {"agreeing": 6, "compared": 10}

    fill("fixed.csv", answered(sheet, labeller="B")[6:10])
    assert "replaces 4 earlier" in cli("label", JOB, "fixed.csv").err
    agreement = cli("label", JOB, "two.xlsx", "--json").json()["agreement"]
    assert agreement["people_with_each_other"] == {"agreeing": 10, "compared": 10}
    assert sum(row["labellers"] == ["A", "B"] for row in final_labels()) == 10


@pytest.mark.parametrize("name", ["sheet-1 (1).xlsx", "returned/from Li.csv"])
def test_a_sheet_saved_under_another_name_in_the_folder_is_read(cli, name):
    make_run()
    fill(JOB / name, answered(cli(*START, "--json").json()["sheet"])[:40])
    assert cli("label", JOB, "--json").json()["by_people"] == 40


def test_the_labeller_column_may_be_renamed(cli):
    make_run()
    (row, *_) = answered(cli(*START, "--json").json()["sheet"])
    write_table("returned.csv", ["key", "better", "Annotator"], [[row["key"], 1, "Li"]])
    cli("label", JOB, "returned.csv")
    assert ["Li"] in [row["labellers"] for row in final_labels()]


def test_a_file_that_gives_no_answers_is_named(cli):
    make_run()
    rows = rows_of(cli(*START, "--json").json()["sheet"])
    (JOB / "old.xls").write_bytes(b"\xd0\xcf\x11\xe0")
    (JOB / "renamed.csv").write_text(f"key,my choice\n{rows[0]['key']},1\n")
    fill(JOB / "other job.csv", [rows[0] | {"key": "k000", BETTER: 1}])
    (JOB / "~$sheet-1.xlsx").write_text("Excel's lock")
    fill("wrong column.csv", [row | {"labeller": 1} for row in rows])
    finished = cli("label", JOB, "wrong column.csv")
    assert (finished.status, finished.err.count("warning")) == (0, 4)
    for words in ("old.xls is not read", "renamed.csv is not read", "column.csv has no answers"):
        assert words in finished.err
    assert cli("label", JOB, JOB / "renamed.csv").status == 2


def corrected_copy(cli, name):
    """Li answers 30 rows, and then corrects 10 of them in a copy that bears this name."""
    make_run()
    sheet = cli(*START, "--json").json()["sheet"]
    fill("first.csv", answered(sheet, labeller="Li")[:30])
    fill("copy.csv", answered(sheet, "second", name)[:10] + answered(sheet, labeller=name)[10:30])
    return cli("label", JOB, "first.csv", "copy.csv").err


def tally():
    return Counter(row["label"] for row in final_labels() if row["label"])


@pytest.mark.parametrize("name", ["li", "ＬＩ "])
def test_a_name_in_another_case_is_the_same_person(cli, name):
    assert "replaces 10 earlier" in corrected_copy(cli, name)
    assert tally() == {"a": 20, "b": 10}
    assert {tuple(row["labellers"]) for row in final_labels()} == {(), ("Li",)}


@pytest.mark.parametrize(
    ("name", "both"), [("Li Wei", "'Li' and 'Li Wei'"), ("", "someone unnamed and 'Li'")]
)
def test_two_names_on_the_same_rows_are_named_and_one_can_be_withdrawn(cli, name, both):
    assert f"{both} answered the same 30 pair(s), differ on 10" in corrected_copy(cli, name)
    assert tally() == {"a": 20, "tie": 10}
    fill("first.csv", [row | {BETTER: "skip"} for row in rows_of("first.csv")])
    cli("label", JOB, "first.csv")
    assert tally() == {"a": 20, "b": 10}


def test_python_takes_a_result_and_says_what_the_command_says(cli):
    result = Result.load(make_run())
    started = label(result, target=np.float64(0.8), sample=np.int64(50), format="csv")
    assert (started.stage, started.open) == ("sampling", 50)
    fill(started.sheet)
    status = label(JOB)
    assert status.to_dict() == cli("label", JOB, "--json").json()
    assert str(status) == cli("label", JOB).out.rstrip()
    with pytest.raises(InputError, match="target must be a number"):
        label(result, target="high")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda rows: rows[1].update({BETTER: "maybe"}), "row 3: 'maybe' is not 1, 2, tie or skip"),
        (lambda rows: rows[1].update({BETTER: "a"}), "'a' is not 1, 2"),
        (lambda rows: rows[1].update(key="k000"), "not from this queue"),
        (lambda rows: rows[1].update(key=rows[5]["key"]), "only some columns sorted"),
        (lambda rows: rows.append(rows[0] | {BETTER: "tie"}), "another answer further up"),
    ],
)
def test_a_faulty_sheet_changes_nothing(cli, damage, message):
    make_run()
    rows = answered(cli(*START, "--json").json()["sheet"])
    damage(rows)
    fill("returned.csv", rows)
    fill(JOB / "good.csv", rows[10:20])
    before = (JOB / "queue.json").read_bytes()
    finished = cli("label", JOB, "returned.csv")
    assert finished.status == 2
    assert message in finished.err
    assert (JOB / "queue.json").read_bytes() == before
    assert not (JOB / "answers.jsonl").exists()


def test_stored_labels_need_no_sample_unless_the_panel_was_fitted(cli):
    make_run("a--a" * 50)
    result = cli(*START, "--json").json()
    assert (result["target_met"], result["routes"]["stored"]) == (True, 100)
    make_run("a--a" * 50, {"aggregation": {"_target_": "widedeep.panels.calibrated.Calibrated"}})
    assert cli(*START, "--out", "fitted", "--json").json()["stage"] == "sampling"
    assert "can't vouch for it" in cli("label", "fitted", "--sample", 0).err


def test_a_target_that_cannot_be_met_accepts_nothing(cli):
    make_run("b--b" * 50)
    assert "The target cannot be met" in cli(*START).out
    assert "model" not in {row["labelled_by"] for row in final_labels()}


def test_a_failed_audit_is_reported(cli):
    make_run("a--a" * 50)
    sheet = cli(*START, "--json").json()["sheet"]
    fill(sheet, answered(sheet, "second"))
    assert "The audit is clearly below the target" in cli("label", JOB).out


def test_a_fully_labelled_source_is_rehearsed_unless_it_is_relabelled(cli):
    make_run("a" * 200)
    result = cli(*START, "--json").json()
    assert (result["stage"], result["held"], JOB.exists()) == ("rehearsal", 1, False)
    assert "no --target" in cli(*START, "--serve").err
    assert cli(*START, "--relabel", "--json").json()["stage"] == "sampling"


@pytest.mark.usefixtures("cli")
def test_a_panel_is_rehearsed_if_it_is_known_to_be_fitted_on_other_pairs():
    run = Result.load(make_run("a" * 200))
    known, unknown = ({**run.metrics, "fitted": True, "fitted_on": n} for n in (0, None))
    assert label(replace(run, metrics=known), target=0.8).means.held == 1
    with pytest.raises(InputError, match="not fitted on"):
        label(replace(run, metrics=unknown), target=0.8)


def test_a_job_refuses_other_data_and_a_newer_format(cli):
    make_run()
    assert "below 1" in cli("label", "run", "--target", 85).err
    cli(*START)
    make_run("a" + "-" * 199)
    assert "holds a job for other pairs" in cli(*START).err
    (JOB / "queue.json").write_text('{"format": 3}')
    assert "Upgrade widedeep" in cli("label", JOB).err
    (JOB / "queue.json").write_text('{"format": 1')
    assert "is damaged" in cli("label", JOB).err
