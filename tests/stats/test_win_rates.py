import numpy as np
import pytest

from support.judged import judged, labelled
from widedeep.research.studies.labelling import interval_rates
from widedeep.research.studies.synthetic import Labelling, QuestionDesign
from widedeep.runs.cases import cases_of
from widedeep.stats.intervals import Estimate
from widedeep.stats.win_rates import corrected_mean, win_rates


def rates(layout, labelling, rate, noise):
    random = np.random.default_rng(0)
    worlds = (layout.wins(random, rate, noise) for _ in range(200))
    return interval_rates(((w, labelling.draw(w, random)) for w in worlds), rate)


@pytest.mark.parametrize(
    ("layout", "labelling"),
    [
        (QuestionDesign(8, 1, 0), Labelling(8, False)),
        (QuestionDesign(8, 6, 0.5), Labelling(20, False)),
        (QuestionDesign(500, 1, 0), Labelling(15, False)),
        (QuestionDesign(60, 10, 0.5), Labelling(100, False)),
        (QuestionDesign(100, 6, 0.9, uneven=True), Labelling(100, True)),
    ],
)
@pytest.mark.parametrize(("rate", "noise"), [(0.5, 0.7), (0.9, 0.1)])
def test_intervals_hold_with_few_labels_and_shared_questions(layout, labelling, rate, noise):
    two_errors = 2 * (0.95 * 0.05 / 200) ** 0.5
    assert rates(layout, labelling, rate, noise)["held"] >= 0.95 - two_errors


def test_a_good_judge_narrows_the_interval_and_a_useless_one_costs_little():
    good, useless = (
        rates(QuestionDesign(1000, 1, 0), Labelling(100, False), 0.5, n) for n in (0.2, 100)
    )
    assert good["width"] < 0.75 * good["width_of_labels"]
    assert useless["width"] < 1.03 * useless["width_of_labels"]


def test_labels_undo_a_judges_favour():
    # The judge gives x three pairs in four. People give it two.
    pairs = labelled("aabb" * 15 + "-" * 340, model_a="x", model_b="y")
    found = {row.model: row for row in win_rates(cases_of(judged("j", pairs, "aaab" * 100)))}
    assert (found["x"].by_judge, found["x"].labelled) == (0.75, 60)
    assert found["x"].corrected.value == pytest.approx(0.5)
    assert found["x"].corrected.high == pytest.approx(1 - found["y"].corrected.low)
    assert found["x"].corrected.high < 0.75


def test_a_win_rate_says_whether_labels_corrected_it():
    def rate_of_x(labels):
        pairs = labelled(labels.ljust(40, "-"), model_a="x", model_b="y")
        rates = win_rates(cases_of(judged("j", pairs, "aaab" * 10)))
        return next(rate for rate in rates if rate.model == "x")

    for rate in (rate_of_x(""), rate_of_x("bb")):
        assert (rate.is_corrected, rate.estimate.value) == (False, 0.75)
        assert 0.5 < rate.estimate.low < 0.75 < rate.estimate.high < 0.9
    rate = rate_of_x("abbb" * 5)
    assert rate.is_corrected
    assert rate.estimate == rate.corrected
    assert rate.estimate.value == pytest.approx(0.25)


def test_verdicts_are_joined_to_pairs_by_id():
    run = judged("j", labelled("---"), "ab-")
    in_order = cases_of(run)
    run.verdicts.reverse()
    assert cases_of(run) == in_order


def test_too_few_questions_give_no_interval():
    labels = np.array([1, 0, 1, 1, np.nan])
    assert corrected_mean(labels, np.ones(5), "aabbc") == Estimate(0.75)
    assert corrected_mean(labels[4:], np.ones(1), "c") == Estimate()
