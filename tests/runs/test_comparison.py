from dataclasses import replace

import pytest
from sklearn.metrics import cohen_kappa_score

from support.judged import changed, judged, labelled
from widedeep.analysis.comparison import compare
from widedeep.analysis.meta_evaluation import meta_evaluate
from widedeep.errors import InputError
from widedeep.runs import fitted

TRUTH = "ab" * 50


def wrong_on(places, truth=TRUTH):
    return "".join({"a": "b", "b": "a"}[x] if at in places else x for at, x in enumerate(truth))


def difference(pairs, first, second):
    return compare([judged("x", pairs, first), judged("y", pairs, second)]).differences[0]


def test_differences_match_scikit_learn_and_are_called():
    weak, strong = wrong_on(range(40)), wrong_on(range(5))
    found = difference(labelled(TRUTH), weak, strong)
    kappas = [cohen_kappa_score(list(TRUTH), list(said)) for said in (weak, strong)]
    assert found.kappa.value == pytest.approx(kappas[1] - kappas[0])
    assert found.accuracy.value == pytest.approx(0.35)
    assert (found.call, found.differing_verdicts) == ("better", 35)
    assert difference(labelled(TRUTH), strong, weak).call == "worse"


def test_the_labels_that_it_asks_for_settle_a_close_call():
    first, second = wrong_on(range(14)), wrong_on(range(20, 30))
    close = difference(labelled(TRUTH), first, second)
    assert close.call == "too_close"
    times = round(close.labels_needed / len(TRUTH))
    assert difference(labelled(TRUTH * times), first * times, second * times).call == "better"
    fewer = times // 3
    assert difference(labelled(TRUTH * fewer), first * fewer, second * fewer).call == "too_close"


def test_a_lead_that_comes_from_a_few_questions_is_not_called():
    first = wrong_on(range(20))
    assert difference(labelled(TRUTH), first, TRUTH).call == "better"
    assert difference(labelled(TRUTH, per_question=10), first, TRUTH).call == "too_close"
    assert difference(labelled(TRUTH), wrong_on(range(5)), TRUTH).call == "too_close"


def test_equal_runs_and_unlabelled_pairs_say_so():
    assert difference(labelled(TRUTH), TRUTH, TRUTH).call == "same_verdicts"
    unlabelled = difference(labelled("----"), "aabb", "abbb")
    assert (unlabelled.call, unlabelled.kappa.value) == ("no_labels", None)
    assert difference(labelled("a"), "a", "b").labels_needed is None


def test_only_pairs_with_the_same_texts_and_a_verdict_everywhere_count():
    pairs = labelled("ababab")
    edited = [replace(pairs[0], response_a="rewritten"), replace(pairs[1], label="a"), *pairs[2:]]
    result = compare([judged("x", pairs, "ababa-"), judged("y", edited[::-1], "bababa")])
    assert (result.pairs, result.labelled) == (4, 3)
    assert (result.changed_texts, result.conflicting_labels) == (1, 1)
    assert [run.judged for run in result.runs] == [5, 6]
    assert result.differences[0].differing_verdicts == 0


def test_labels_that_a_run_was_fitted_on_are_left_out_and_counted():
    plain = judged("plain", labelled("abab--"), "aaaaaa")
    files = fitted.as_files([pair.id for pair in plain.items[:5]])
    tuned = changed(judged("tuned", plain.items, "ababab"), metrics={"fitted_on": 5}, files=files)
    result = compare([plain, tuned])
    assert (result.labelled, result.fitted_on) == (0, 4)
    assert "fitted on 4 labels" in str(result)


def test_a_further_run_widens_no_interval_and_the_reader_is_told():
    runs = [judged(f"run {n}", labelled(TRUTH), wrong_on(range(n))) for n in (30, 20, 10)]
    two, three = compare(runs[:2]), compare(runs)
    assert two.differences[0] == three.differences[0]
    assert ["holds by itself" in str(result) for result in (two, three)] == [False, True]


def test_runs_on_other_texts_cannot_be_compared():
    pairs = labelled("ab")
    others = [replace(pair, question="another") for pair in pairs]
    with pytest.raises(InputError, match="different texts"):
        compare([judged("x", pairs, "ab"), judged("y", others, "ab")])


def test_an_unknown_cost_stays_unknown():
    pairs = labelled("abab")
    costs = {"cheap": 0.001, "dear": 0.004, "recorded": None}
    result = compare([judged(name, pairs, "abab", cost) for name, cost in costs.items()])
    assert [run.usd_per_1000.value for run in result.runs] == [1, 4, None]
    assert [row.usd_per_1000.value for row in result.differences] == [3, None]


def test_meta_evaluation_leaves_out_deadlocks_and_names_shared_models():
    pairs = labelled("-----")
    debate = judged("debate", pairs, "aab--", model="m1")
    result = meta_evaluate(
        [
            debate,
            judged("in", pairs, "aabbb", model="m1"),
            judged("out", pairs, "bbbaa", model="m2"),
        ],
    )
    inside, outside = result.candidates
    assert (result.pairs, result.undecided) == (3, {"no_consensus": 2})
    assert (inside.example_agreement.value, inside.system_agreement) == (1, 1)
    assert outside.example_agreement.value == pytest.approx(1 / 3)
    assert outside.system_agreement == 0
    assert (inside.also_in_reference, outside.also_in_reference) == (["m1"], [])


def test_a_system_is_the_same_whichever_model_is_response_a():
    pairs = labelled("-----", model_a="x", model_b="y")
    pairs[3:] = [pair.mirrored() for pair in pairs[3:]]
    # Both prefer x, though one mostly says "a" and the other mostly "b".
    result = meta_evaluate([judged("debate", pairs, "aaaab"), judged("judge", pairs, "abbbb")])
    assert (result.systems, result.candidates[0].system_agreement) == (1, 1)
