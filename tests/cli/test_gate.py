import json
from dataclasses import replace
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from support.judged import changed, judged, labelled, stored
from widedeep import gate, label
from widedeep.intake import TOO_LONG, Intake, LeftOut
from widedeep.jobs.answer_log import Entry
from widedeep.jobs.job import load_job
from widedeep.runs import fitted
from widedeep.runs.result import Result

pytestmark = pytest.mark.usefixtures("cli")

UNLABELLED = labelled("-" * 120)
PEOPLE = "aaab" * 10 + "-" * 80
FLATTERING = "abbb" * 30


def run(verdicts, pairs=UNLABELLED, name="run"):
    return stored(judged(name, pairs, verdicts))


@pytest.mark.parametrize(
    ("verdicts", "outcome", "rate", "status"),
    [("abbt", "pass", 0.625, 0), ("aaab", "fail", 0.25, 3), ("abab", "undecided", 0.5, 3)],
)
def test_the_outcome_sets_the_exit_status(cli, verdicts, outcome, rate, status):
    done = cli("gate", run(verdicts * 30), "--json")
    found = json.loads(done.out)
    assert (found["outcome"], found["win_rate"], done.status) == (outcome, rate, status)
    assert found["low"] < rate < found["high"]
    assert found["corrected"] is False
    assert cli("gate", "run").out.startswith(outcome.upper())


def test_a_wider_margin_passes_an_equal_version():
    assert gate(Result.load(run("ab" * 60)), margin=0.15).outcome == "pass"


def test_failed_verdicts_decide_nothing():
    won, lost = gate(run("b" * 50 + "-" * 70)), gate(run("a" * 50 + "-" * 70, name="lost"))
    assert (won.outcome, won.win_rate, won.failed) == ("undecided", 1, 70)
    assert won.low < 50 / 120
    assert (lost.outcome, lost.win_rate) == ("undecided", 0)
    nothing = gate(run("-" * 120, name="nothing"))
    assert (nothing.outcome, nothing.win_rate, nothing.low) == ("undecided", None, 0)


def test_a_version_whose_calls_mostly_failed_does_not_pass(cli):
    for name, answer in (("old", lambda n: "1"), ("new", lambda n: "$ERROR$" if n < 60 else "1.0")):
        rows = [json.dumps({"question": f"q{n}", "output": answer(n)}) for n in range(100)]
        Path(f"{name}.jsonl").write_text("\n".join(rows))
    words = "data=file data.path=old.jsonl data.path_b=new.jsonl judge=longer --json"
    folder = cli("run", *words.split()).json()["run"]
    done = cli("gate", folder, "--json")
    result = json.loads(done.out)
    assert (done.status, result["pairs"], result["left_out"]) == (3, 100, 60)
    assert [len(ids) for ids in result["unjudged"].values()] == [60]
    for flags in ([], ["--markdown"]):
        assert "0 failed and 60 left out" in cli("gate", folder, *flags).out


def test_rows_over_max_chars_count_against_it():
    too_long = [LeftOut(pair, TOO_LONG) for pair in UNLABELLED[50:]]
    made = judged("run", UNLABELLED[:50], "b" * 50)
    assert gate(made).outcome == "pass"
    result = gate(changed(made, items=Intake(made.items, too_long)))
    assert (result.outcome, len(result.unjudged[TOO_LONG])) == ("undecided", 70)


def test_two_questions_give_no_interval():
    found = gate(run("b" * 120, labelled("-" * 120, per_question=60)))
    assert (found.outcome, found.low) == ("undecided", None)
    assert "no interval" in str(found)


def test_identical_responses_tie_whatever_was_said():
    same = [replace(pair, response_b=pair.response_a) for pair in labelled("a-" * 30)]
    found = gate(run("aa-" * 20, same))
    assert (found.outcome, found.win_rate, found.identical, found.failed) == ("pass", 0.5, 60, 0)
    assert found.regressions == []


def test_the_same_version_passes_at_any_margin_unless_its_contexts_differ():
    same = [replace(pair, response_b=pair.response_a) for pair in labelled("-" * 36)]
    assert gate(judged("same", same, "a" * 36), margin=0).outcome == "pass"
    assert gate(judged("few", same[:20], "t" * 20)).outcome == "undecided"
    retrieved = [replace(pair, contexts=("right", "wrong")) for pair in same]
    assert gate(judged("retrieved", retrieved, "a" * 36)).outcome == "fail"


def test_labels_on_the_regressions_alone_cannot_lift_a_version():
    result = gate(judged("run", labelled("b-a-" * 30), "ab" * 60))
    assert (result.outcome, result.win_rate, result.uncorrected) == ("undecided", None, 60)


def test_labels_on_one_category_do_not_speak_for_another():
    pairs = labelled("b" * 30 + "-" * 90)
    pairs = [replace(pair, source="maths" if pair.label else "chat") for pair in pairs]
    result = gate(judged("run", pairs, "a" * 120))
    assert (result.outcome, result.uncorrected) == ("undecided", 90)


@pytest.mark.parametrize("fitted_on", [None, 40])
def test_labels_that_a_panel_was_fitted_on_do_not_correct_it(fitted_on):
    made = judged("run", labelled("bbba" * 10 + "-" * 80), "a" * 120)
    assert gate(made).outcome == "pass"
    metrics = {**made.metrics, "fitted": True, "fitted_on": fitted_on}
    files = fitted.as_files([pair.id for pair in made.items[:40]])
    result = gate(changed(made, metrics=metrics, files=files))
    assert (result.outcome, result.corrected, result.uncorrected) == ("undecided", False, 80)
    assert gate(changed(made, metrics={**metrics, "fitted_on": 0})).outcome == "pass"


@pytest.mark.parametrize(("unlabelled", "correcting"), [(40, 40), (0, 80)])
def test_labels_that_tuned_the_judge_count_only_where_every_row_has_one(unlabelled, correcting):
    made = judged("run", labelled("bbba" * 20 + "-" * unlabelled), "b" * (80 + unlabelled))
    files = fitted.as_files([pair.id for pair in made.items[:40]])
    result = gate(changed(made, metrics={**made.metrics, "fitted_on": 40}, files=files))
    assert (result.corrected, result.labelled) == (True, correcting)
    assert f"Corrected by {correcting} human labels" in str(result)


def test_labels_overrule_a_flattering_judge():
    assert gate(run(FLATTERING)).outcome == "pass"
    found = gate(run(FLATTERING, labelled(PEOPLE)))
    assert (found.outcome, found.corrected, found.labelled) == ("fail", True, 40)
    assert found.win_rate == pytest.approx(0.25)
    assert "Corrected by 40 human labels" in str(found)


@pytest.mark.parametrize("turned", [False, True])
def test_labels_are_reused_by_their_texts(turned):
    earlier = [replace(p.mirrored() if turned else p, id=f"x{p.id}") for p in labelled(PEOPLE)]
    found = gate(run(FLATTERING), labels=run("t" * 120, earlier, "earlier"))
    own = gate(run(FLATTERING, labelled(PEOPLE), "own"))
    assert found == replace(own, reused=40)


def test_a_changed_response_loses_its_label():
    earlier = [replace(pair, response_b="other") for pair in labelled(PEOPLE)]
    found = gate(run(FLATTERING), labels=run("t" * 120, earlier, "earlier"))
    assert (found.reused, found.corrected) == (0, False)
    assert "No earlier label was reused" in str(found)


def test_labels_of_unchanged_pairs_do_not_speak_for_the_changed_ones():
    liked = run("t" * 30, labelled("b" * 30), "liked")
    found = gate(run("b" * 30 + "a" * 90), labels=liked)
    assert (found.outcome, found.win_rate, found.uncorrected) == ("undecided", 0.25, 90)
    assert "Partly corrected" in str(found)
    disliked = run("t" * 30, labelled("a" * 30), "disliked")
    assert gate(run("b" * 120), labels=disliked).outcome == "undecided"


def test_a_labelling_job_lends_people_s_labels_only():
    label(run("b" * 120), target=0.8, sample=30, format="csv", out="job")
    job = load_job("job")
    job.log.add([Entry(id, "answer", "", "a") for id in job.sheets["sheet-1.csv"][:20]])
    found = gate("run", labels="job")
    assert (found.outcome, found.labelled, found.uncorrected) == ("fail", 20, 0)


def test_categories_and_the_clearest_regressions():
    pairs = [replace(p, source="maths" if at < 20 else "chat") for at, p in enumerate(UNLABELLED)]
    made = judged("run", pairs, "a" * 20 + "b" * 100)
    made.verdicts[:18] = [replace(said, confidence=0.5) for said in made.verdicts[:18]]
    found = gate(stored(made))
    assert found.outcome == "pass"
    assert {name: own.outcome for name, own in found.categories.items()} == {
        "chat": "pass",
        "maths": "fail",
    }
    assert ([own.id for own in found.regressions[:3]], found.lost) == (["p18", "p19", "p0"], 20)


@pytest.mark.parametrize(
    "text",
    ["@team #1 https://x.example [a](b) ![c](d)", "`` <img src=x> | a \\| b\n\n# c `", "`", "\\"],
)
def test_users_text_stays_text_in_markdown(cli, text):
    pairs = [replace(p, question=text, id=text + p.id, source=text) for p in labelled("--")]
    tokens = MarkdownIt().enable("table").parse(cli("gate", run("aa", pairs), "--markdown").out)
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {
        "text",
        "code_inline",
        "strong_open",
        "strong_close",
    }
    quoted = [child.content for child in inline if child.type == "code_inline"]
    line = " ".join(text.split())
    assert quoted[:5] == [line, f"{line}p0", line, "first 0", "second 0"]


def test_bad_input_is_named(cli):
    shuffled = labelled("--", model_a="old", model_b="new")
    run("abb", [shuffled[0], shuffled[1].mirrored(), UNLABELLED[2]])
    rows = [json.dumps({"prompt": f"q{n}", "chosen": "yes", "rejected": "no"}) for n in range(4)]
    Path("chosen.jsonl").write_text("\n".join(rows))
    chosen = cli("run", "data=file", "data.path=chosen.jsonl", "judge=longer", "--json").json()
    for words, cause in (
        (["run"], "both orders"),
        ([chosen["run"]], "whose sides were shuffled"),
        (["run", "--min", "0.9"], "are for graded runs"),
        (["run", "--margin", "5"], "below 0.5"),
        (["run", "--margin", "nan"], "must be a number"),
        (["run", "--json", "--markdown"], "not both"),
        (["nowhere"], "not a run folder"),
    ):
        done = cli("gate", *words)
        assert (done.status, done.out) == (2, "")
        assert cause in done.err
