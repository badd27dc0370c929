"""Graded runs in the gate, `compare` and `bias`; and that nothing unjudged helps any gate."""

import csv
import json
import random
import re
from dataclasses import replace
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from support.judged import changed
from widedeep import InputError, Item, Pair, Result, Review, Verdict, bias, compare, gate
from widedeep.intake import TOO_LONG, Intake, LeftOut
from widedeep.runs.result import InMemory


def graded(name, scores, labels=(), scale="pass_fail", **metrics):
    labels = dict(enumerate(labels))
    items = [Item(f"q{n}", (f"{name} {n}",), f"i{n}", labels.get(n)) for n in range(len(scores))]
    verdicts = [
        Verdict(item.id, score=score, status="unreadable" if score is None else "ok")
        for item, score in zip(items, scores, strict=True)
    ]
    reviews = [Review(v.id, "judge", grade=v.score, text=f"Why {v.id}.") for v in verdicts]
    kind = "pass_fail" if scale == "pass_fail" else "rating"
    metrics = {"kind": kind, "scale": scale, "data": name, "models": ["m"], **metrics}
    return Result(metrics, InMemory(items, verdicts, reviews), name)


@pytest.mark.parametrize(("least", "outcome"), [(0.8, "pass"), (0.9, "undecided"), (0.97, "fail")])
def test_a_minimum_pass_rate(least, outcome):
    result = gate(graded("new", ([0] + [1] * 9) * 10), min=least)
    assert (result.outcome, result.value, result.lost) == (outcome, 0.9, 10)
    assert (result.regressions[0].id, result.regressions[0].reason) == ("i0", "Why i0.")
    assert str(result).startswith(outcome.upper())


def test_ungraded_responses_count_against_a_minimum():
    result = gate(graded("new", [5, None] * 50, scale="1-5"), min=4)
    assert (result.outcome, result.value, result.failed) == ("undecided", 5, 50)
    assert result.low < 3 < result.high == 5


def test_labels_correct_a_minimum_also_from_another_run_and_where_people_split():
    lenient = graded("new", [1] * 200)
    labelled = graded("new", [1] * 200, [1, 0] * 30)
    assert gate(lenient, min=0.8).outcome == "pass"
    for result in (gate(labelled, min=0.8), gate(lenient, min=0.8, labels=labelled)):
        assert (result.outcome, result.value, result.corrected) == ("fail", 0.5, True)
    split = [replace(item, human_labels={"ann": 1, "bo": 0}) for item in lenient.items[:60]]
    assert gate(changed(lenient, items=split + lenient.items[60:]), min=0.8).value == 0.5


def without_responses(run, count, renumbered=False):
    """As if the version's calls for its first items had failed."""
    lost = [
        LeftOut(replace(item, responses=("",), id=f"row {item.id}" if renumbered else item.id), "x")
        for item in run.items[:count]
    ]
    return changed(run, items=Intake(run.items[count:], lost), verdicts=run.verdicts[count:])


@pytest.mark.parametrize("renumbered", [False, True])
@pytest.mark.parametrize("labels", [[0] * 10 + [1] * 30, [0] * 3])
def test_an_earlier_label_does_not_vanish_with_its_response(labels, renumbered):
    earlier = graded("v", [1] * 200, labels)
    run = without_responses(graded("v", [1] * 200), labels.count(0), renumbered)
    assert gate(run, min=0.8, labels=earlier).low <= gate(earlier, min=0.8).low


def test_a_lost_response_does_not_make_two_labels_enough_to_correct_a_judge():
    run, earlier = graded("v", [0] * 200), graded("v", [0] * 200, [1] * 3)
    other_text = replace(earlier.items[0], responses=("other",))
    earlier = changed(earlier, items=[other_text, *earlier.items[1:]])
    whole, damaged = (gate(r, min=0.5, labels=earlier) for r in (run, without_responses(run, 1)))
    assert damaged.low <= whole.low


@pytest.mark.parametrize("scores", [[-3, 7, 8, 9], [0.5, 1, 1, 1]])
def test_scores_without_a_scale_have_no_worst(scores):
    assert gate(graded("new", scores * 25, scale=None), min=0.6).outcome == "pass"
    assert gate(graded("new", [None, *scores * 25], scale=None), min=0.6).low is None
    shares = graded("new", [None] + [0.9] * 99, scale=None, judge="overlap")
    assert gate(shares, min=0.6).outcome == "pass"


@pytest.mark.parametrize(("facts", "outcome", "rows"), [(0, "undecided", 60), (1, "pass", 40)])
def test_a_criterion_that_went_unread_is_told_from_one_that_does_not_apply(facts, outcome, rows):
    run = graded("new", [facts] * 20 + [1] * 40)
    items = [replace(item, source="xyy"[at // 20]) for at, item in enumerate(run.items)]
    verdicts = [
        replace(verdict, criteria={"facts": facts} if at < 20 else {"facts": 1, "tone": 1})
        for at, verdict in enumerate(run.verdicts)
    ]
    run = changed(run, items=items, verdicts=verdicts)
    result = gate(run, min={"tone": 0.85})
    assert (result.outcome, result.pairs) == (outcome, rows)
    assert run.relabelled(items).metrics["by_criterion"]["tone"]["pairs"] == rows


def test_a_baseline_is_paired_by_question():
    old = graded("old", [2, 5] * 100, scale="1-5")
    equal, worse = (graded("new", scores * 100, scale="1-5") for scores in ([2, 5], [2, 3]))
    shuffled = [replace(item, id=f"i{n}") for n, item in enumerate(equal.items[::-1])]
    verdicts = [replace(v, id=f"i{n}") for n, v in enumerate(equal.verdicts[::-1])]
    result = gate(changed(equal, items=shuffled, verdicts=verdicts), baseline=old)
    assert (result.outcome, result.value, result.margin, result.lost) == ("pass", 0, 0.2, 0)
    result = gate(worse, baseline=old)
    assert (result.outcome, result.value, result.lost) == ("fail", -1, 100)
    first = result.regressions[0]
    assert (first.old, first.new, first.old_score, first.new_score) == ("old 1", "new 1", 5, 3)
    assert gate(worse, baseline=old, margin=1.5).outcome == "pass"
    assert gate(worse, baseline=old, margin=1.5, min=4).outcome == "fail"


def test_the_same_version_passes_whatever_the_judge_makes_of_it():
    assert gate(graded("same", [0] * 40), baseline=graded("same", [1] * 40)).outcome == "pass"


def test_a_question_that_the_new_run_lacks_counts_unless_a_sample_explains_it():
    old = graded("old", [1] * 200)
    result = gate(graded("new", [1] * 100), baseline=old)
    assert (result.outcome, result.left_out) == ("undecided", 100)
    assert gate(graded("new", [1] * 100, not_sampled=100), baseline=old).outcome == "pass"
    assert gate(graded("new", [1] * 100, not_sampled=20), baseline=old).outcome == "undecided"


def test_labels_on_one_version_alone_cannot_pass_the_other():
    flattered_old = graded("old", [1] * 200, [1, 0] * 100)
    assert gate(graded("new", [1, 1, 1, 0] * 50), baseline=flattered_old).outcome == "undecided"
    flattered_new = graded("new", [1] * 200, [1, 0] * 50)
    assert gate(flattered_new, baseline=graded("old", [1] * 200)).outcome == "undecided"
    assert gate(flattered_new, baseline=graded("old", [1] * 200, [1] * 100)).outcome == "fail"


OLD = graded("old", [1] * 4, served_models=["m-may"], judged_by={"*": {"rubric": "safety"}})


@pytest.mark.parametrize(
    ("run", "options", "message"),
    [
        (OLD, {}, "give --min X, --baseline"),
        (OLD, {"min": 90}, "from 0 to 1, not 90"),
        (graded("new", [7], scale=None), {"min": float("inf")}, "must be a number"),
        (OLD, {"min": {"tone": 0.9}}, "no criterion 'tone'"),
        (OLD, {"min": 0.9, "margin": 0.1}, "needs --baseline"),
        (OLD, {"baseline": OLD, "margin": 5}, "below 1"),
        (OLD, {"min": 0.9, "labels": graded("other", [3], [3], "1-5")}, "not on the scale"),
        (graded("new", [1] * 4, scale="1-5"), {"baseline": OLD}, "scale: pass_fail, then 1-5"),
        (graded("new", [1], judged_by={"*": {"rubric": "x"}}), {"baseline": OLD}, "rubric: safety"),
        (graded("new", [1], served_models=["m-june"]), {"baseline": OLD}, "served model has"),
    ],
)
def test_bad_input_is_named(run, options, message):
    with pytest.raises(InputError, match=message):
        gate(run, **options)


def test_compare_takes_two_versions_and_says_when_the_served_model_changed():
    old = graded("old", [1, 1, 1, 0] * 25, served_models=["m-may"])
    result = compare(old, graded("new", [0, 0, 1, 1] * 25, served_models=["m-june"]))
    [change] = result.differences
    assert (change.call, change.change.value, change.better, change.worse) == (
        "worse",
        -0.25,
        25,
        50,
    )
    assert "served model has changed: m-may judged old, and m-june judged new" in str(result)
    again = changed(old, metrics={**old.metrics, "served_models": ["m-june"]})
    assert "served model has changed" in str(compare(old, again))


def test_compare_counts_failed_calls_where_no_other_response_changed():
    old = graded("same", [1] * 100)
    assert compare(old, without_responses(old, 60)).differences[0].change.left_out == 60


def test_compare_takes_versions_that_differ_only_in_earlier_answers():
    def chats(greeting, score):
        run = graded("same", [score] * 20)
        return changed(run, items=[replace(i, history=(("Hi", greeting),)) for i in run.items])

    assert compare(chats("Hello.", 1), chats("What?", 0)).differences[0].call == "worse"


def test_labels_on_the_fails_alone_do_not_hide_a_liking_for_length():
    run = graded("run", [0] * 20 + [1] * 60, [0, 1] * 10, label_sample="one_sided")
    items = [replace(item, responses=("x" * (1 + at),)) for at, item in enumerate(run.items)]
    [row] = bias(changed(run, items=items)).length
    assert (row.pairs, row.excess.value) == (80, None)
    assert row.by_judge.low > 0.5


def test_bias_measures_length_in_grades():
    run = graded("run", [1, 1, 5, 5] * 10, [2, 4] * 20, "1-5")
    items = [replace(i, responses=("x" * v.score,)) for i, v in run.rows()]
    [row] = bias(changed(run, items=items)).length
    assert (row.by_judge.value, row.by_people.value) == pytest.approx((1, 0))
    assert row.excess.low > 0
    [row] = bias(changed(run, items=[replace(item, label=None) for item in items])).length
    assert (row.by_judge.value, row.excess.value) == (pytest.approx(1), None)


def test_from_two_files_to_a_comment_on_a_pull_request(cli, endpoint):
    def behave(call):
        is_rude = re.search(r"rude \d", call.prompt) and "polite" in call.prompt
        return "It insults @team <b>|</b>.\n[[FAIL]]" if is_rude else "Fine.\n[[PASS]]"

    def run(name, word):
        rows = [{"question": f"q{n}", "response": f"{word(n)} {n}"} for n in range(20)]
        Path(f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
        words = "data=file judge=grade judge.scale=pass_fail judge.rubric=rubric.json --json"
        return cli("run", *endpoint.words, f"data.path={name}.jsonl", *words.split()).json()["run"]

    endpoint.behave = behave
    Path("rubric.json").write_text('{"facts": "It is true.", "@Tone": "It is polite."}')
    old, new = run("old", lambda n: "kind"), run("new", lambda n: "rude" if n else "kind")
    assert cli("gate", new, "--min", "facts=0.7").status == 0
    done = cli("gate", new, "--min", "facts=0.7", "--min", "@tone=0.7", "--json")
    result = json.loads(done.out)
    assert [check["outcome"] for check in result["checks"]] == ["pass", "fail"]
    assert (done.status, result["outcome"], result["criterion"]) == (3, "fail", "@Tone")

    done = cli("gate", new, "--baseline", old, "--min", "@Tone=0.7", "--markdown")
    tokens = MarkdownIt().enable("table").parse(done.out)
    inline = [child for token in tokens for child in token.children or ()]
    assert (done.status, done.out[:8]) == (3, "### FAIL")
    assert "@Tone: It insults @team <b>|</b>. [[FAIL]]" in [child.content for child in inline]
    assert not any("@" in child.content for child in inline if child.type != "code_inline")
    assert cli("compare", old, new, "--json").json()["differences"][0]["call"] == "worse"
    assert "such as 0.9" in cli("gate", new, "--min", "high").err

    cli("label", new, "--sample", 12, "--format", "csv", "--out", "job")
    sheet = Path("job/sheet-1.csv")
    rows = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines(keepends=True)))
    asked = [column for column in rows[0] if column.startswith("grade")]
    filled = [["key", *asked], *([row["key"], "fail", "fail"] for row in rows)]
    sheet.write_text("\n".join(",".join(map(json.dumps, row)) for row in filled))
    result = json.loads(cli("gate", new, "--min", "facts=0.7", "--json").out)
    assert (result["outcome"], result["labelled"]) == ("fail", 12)


def made_up(dice, name, size, scale):
    """Shared questions, some unchanged responses, and perhaps labels that differ from the judge."""
    values = {None: ["a", "tie", "b", "b"], "pass_fail": [0, 1, 1], "1-5": [1, 2.5, 4, 5, 5]}[scale]
    labelled, items, verdicts = dice.choice([0, 0.1, 0.4, 1]), [], []
    for n in range(size):
        text, decision = dice.choice(["same", name, name]), dice.choice(values)
        label = dice.choice([decision, *values]) if dice.random() < labelled else None
        about = {"id": f"i{n}", "label": label, "source": "xy"[n % 2]}
        question = f"q{n if n % 3 else n // 9}"
        items += [
            Item(question, (text,), **about) if scale else Pair(question, "same", text, **about)
        ]
        verdicts += [Verdict(f"i{n}", **{"score" if scale else "verdict": decision})]
    metrics = graded(name, [], scale=scale).metrics if scale else {}
    return Result(metrics, InMemory(items, verdicts, []), name)


def damaged(dice, run):
    """With some more of its items failed or left out."""
    share, kept, left_out = dice.choice([0.03, 0.1, 0.5]), [], list(run.left_out)
    for item, verdict in zip(run.items, run.verdicts, strict=True):
        if dice.random() > share:
            kept.append((item, verdict))
        elif dice.random() < 0.5 or not kept:
            kept.append((item, Verdict(item.id, status="failed")))
        else:
            left_out.append(LeftOut(item, TOO_LONG))
    items, verdicts = zip(*kept, strict=True)
    return changed(run, items=Intake(items, left_out), verdicts=verdicts)


@pytest.mark.parametrize("mode", ["pairs", "min", "baseline"])
def test_making_items_unjudgeable_never_raises_the_lower_end(mode):
    """So at no bar does it turn a fail or an undecided into a pass."""
    dice = random.Random(0)
    for _ in range(20):
        size, scale = dice.choice([8, 30]), dice.choice(["pass_fail", "1-5"])
        runs = [made_up(dice, name, size, None if mode == "pairs" else scale) for name in "abc"]
        labels, ends = dice.choice([None, runs[2]]), []
        for _ in range(3):
            options = {"pairs": {}, "min": {"min": 1}, "baseline": {"baseline": runs[1]}}[mode]
            result = gate(runs[0], labels=labels, **options)
            ends.append((result.low, result.high))
            runs = [damaged(dice, run) for run in runs]
        lows, highs = map(list, zip(*ends, strict=True))
        assert (lows, highs) == (sorted(lows, reverse=True), sorted(highs))
