"""Items with one response or several, judged by a script that says what each response holds."""

import json
from dataclasses import dataclass, replace

import pytest

import widedeep
from widedeep import InputError, Item, Mean, Pair, Result, Review, Vote, compare, evaluate
from widedeep.evaluation import require_runnable


@dataclass(frozen=True)
class Scripted:
    """A response is its own grades, such as "7 x 9", where x fails."""

    scale: str | None = "1-10"
    shift: int = 0
    name = "scripted"

    async def review(self, item, session):
        return [
            graded(item.id, None if word == "x" else float(word) + self.shift, number, seat)
            for number, response in enumerate(item.responses, 1)
            for seat, word in enumerate(response.split())
        ]


def graded(item_id, grade, response=1, seat=0, **more):
    status = "unreadable" if grade is None else "ok"
    return Review(item_id, f"seat {seat}", status=status, response=response, grade=grade, **more)


def items(*rows):
    """Each row is the responses, and then the label."""
    return [Item(f"q{n}", row[:-1], label=row[-1]) for n, row in enumerate(rows)]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def lines(folder):
    return [json.loads(line) for line in (folder / "verdicts.jsonl").read_text().splitlines()]


def test_a_score_is_the_mean_of_the_grades_that_exist():
    result = evaluate(items(("7 x 9", 7), ("x x 9", 2), ("x", 2), ("3", 4)), Scripted())
    assert [said.score for said in result.verdicts] == [8, None, None, 3]
    assert result.metrics["failed_pairs"] == {"too_few_reviews": 2}
    assert (result.metrics["scored"], result.metrics["rmse"]) == (2, pytest.approx(1))
    assert result.metrics["weighted_kappa"] == pytest.approx(1 - 1 / (2.25 + 6.25))


def test_a_pass_needs_more_passes_than_fails():
    rows = ("1 1 0", 1), ("1 0", 1), ("0", 0), ("0", 0), ("1", 0), ("x", 1), ("1", None)
    result = evaluate(items(*rows), Scripted("pass_fail"))
    assert [line["score"] for line in lines(result.save("run"))] == [1, 0, 0, 0, 1, None, 1]
    figures = [result.metrics[name] for name in ("sensitivity", "specificity", "pass_rate")]
    assert figures == pytest.approx([1 / 2, 2 / 3, 1 / 2])
    assert result.metrics["kappa"] == pytest.approx(1 / 6)


def test_criteria_are_reported_apart_against_their_own_labels():
    class TwoCriteria(Scripted):
        async def review(self, item, session):
            return [graded(item.id, 5, criteria={"tone": (8,), "facts": (2,)})]

    result = evaluate([Item("q", ["a"], criterion_labels={"tone": 6})], TwoCriteria())
    assert lines(result.save("run"))[0]["criteria"] == {"tone": 8, "facts": 2}
    assert Result.load("run").reviews == result.reviews
    parts = result.metrics["by_criterion"]
    assert (parts["tone"]["rmse"], parts["facts"]["rmse"]) == (2, None)
    assert "criterion" in str(result)


def test_a_pair_is_a_choice_of_two_for_best_of():
    result = evaluate([Pair("q", "a", "bb", label="b")], widedeep.BestOf(by=widedeep.Longer()))
    assert (result.verdicts[0].best, result.metrics["accuracy"]) == (2, 1)


def test_layers_choose_which_grades_count():
    reviews = [graded("1", 2), graded("1", 8, layer=2)]
    deciders = [
        require_runnable(Scripted(), Mean(own), items(("", 1))) for own in ("first", "last", "all")
    ]
    assert [own.decide("1", reviews).score for own in deciders] == [2, 8, 5]


def test_the_best_of_several_with_a_tied_top_and_an_ungraded_response():
    given = items(("5", "9", "1", 2), ("9", "9.0", "1", 1), ("9", "x", "1", 1), ("2", "1", "3", 1))
    result = evaluate(given, Scripted())
    assert [line["best"] for line in lines(result.save("run"))] == [2, None, None, 3]
    assert [said.status for said in result.verdicts] == ["ok", "ok", "too_few_reviews", "ok"]
    names = "accuracy", "accuracy_shared", "kappa", "accuracy_worst", "tied", "grades"
    expected = [1 / 3, 1 / 2, 1 / 4, 1 / 4, 1, 12]
    assert [result.metrics[name] for name in names] == pytest.approx(expected)
    assert evaluate(given, Scripted(), aggregation=Vote(quorum=0)).verdicts[2].best == 1


def test_a_response_that_left_the_race_cannot_win():
    [said] = evaluate(items(("9 2 2", "9 3 3", "7", None)), Scripted()).verdicts
    assert (said.best, said.scores[2]) == (2, 7)


@pytest.mark.parametrize(
    ("votes", "leaders"), [("b b a", (2,)), ("a b a", (1, 2, 3)), ("tie a a", (1, 2)), ("a a", ())]
)
def test_the_most_wins_is_best_and_every_game_must_be_decided(votes, leaders):
    reviews = [
        Review("1", "judge", status="ok" if vote else "timeout", vote=vote, response=a, against=b)
        for (a, b), vote in zip([(1, 2), (1, 3), (2, 3)], [*votes.split(), None], strict=False)
    ]
    judge = widedeep.BestOf(by=widedeep.Longer())
    [item] = items(("", "", "", None))
    decider = require_runnable(judge, Vote(), [item])
    assert decider.decide("1", reviews, item).leaders == leaders


@pytest.mark.parametrize("responses", [("4 6",), ("4", "6 x")])
def test_a_saved_run_loads_as_it_was_and_pairwise_analyses_refuse_it(responses):
    item = Item("q", responses, label=1, history=(("hi", "ho"),), human_labels={"ann": 2})
    result = evaluate([item], Scripted())
    loaded = Result.load(result.save("run"))
    assert (loaded.items, loaded.verdicts) == (result.items, result.verdicts)
    assert (loaded.reviews, loaded.metrics["format"]) == (result.reviews, 2)
    for analysis in (widedeep.rank, widedeep.bias, widedeep.gate)[: 3 if responses[1:] else 1]:
        with pytest.raises(InputError, match="needs pairs"):
            analysis("run")


def test_the_alt_test_passes_a_judge_that_is_as_near_as_the_people():
    given = [
        Item(
            f"q{n}", (str(n % 7 + 2),), human_labels={k: n % 7 + 1 + (n + k) % 3 for k in range(3)}
        )
        for n in range(40)
    ]
    near, far = (evaluate(given, Scripted(None, shift)) for shift in (0, 4))
    assert (near.metrics["alt_test"]["passed"], far.metrics["alt_test"]["passed"]) == (True, False)
    assert "passed at a margin of 0.1" in str(near)


def test_compare_sets_graders_against_each_other():
    given = items(*[(str(n % 5 + 1), n % 5 + 1) for n in range(20)])
    off, exact = evaluate(given, Scripted(shift=3)), evaluate(given, Scripted())
    found = compare(off, exact)
    assert (found.differences[0].call, found.differences[0].rmse.value) == ("better", -3)
    assert "weighted kappa" in str(found)
    with pytest.raises(InputError, match="different kinds"):
        compare(exact, evaluate([Pair("q", "a", "bb")], widedeep.Longer()))


@pytest.mark.parametrize(
    ("given", "settings", "message"),
    [
        (items(("1", 7)), {"judge": Scripted("1-5")}, "label 7, which is not on the scale 1-5"),
        (items(("1", 0.5)), {"judge": Scripted("pass_fail")}, "not on the scale pass_fail"),
        (items(("1", 1), ("1", "2", 1)), {"judge": Scripted()}, "different kinds"),
        (items(("1", 1)), {"judge": Scripted(), "aggregation": "consensus"}, "decides pairs"),
    ],
)
def test_what_does_not_fit_is_refused(given, settings, message):
    with pytest.raises(InputError, match=message):
        evaluate(given, **settings)


@pytest.mark.parametrize("wrong", [{"responses": "ab"}, {"label": 0}, {"label": float("nan")}])
def test_an_item_checks_itself(wrong):
    with pytest.raises(InputError):
        replace(Item("q", ("a", "b")), **wrong)
