import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from widedeep.stats.auc import auc


def sample(random, size, shift=1.0):
    labels = random.choice(["a", "b", "tie"], size)
    return labels.tolist(), (random.normal(size=size) + shift * (labels == "a")).round(1)


def test_it_is_scikit_learns_on_the_pairs_that_people_did_not_tie():
    labels, leads = sample(np.random.default_rng(0), 200)
    decisive = np.array(labels) != "tie"
    expected = roc_auc_score(np.array(labels)[decisive] == "a", leads[decisive])
    assert auc(labels, leads, range(200), 0)["auc"] == pytest.approx(expected)


@pytest.mark.parametrize("labels", [[], ["a", "a", "tie"]])
def test_it_is_unknown_without_both_sides(labels):
    assert set(auc(labels, [0.5] * len(labels), range(len(labels)), 0).values()) == {None}


def test_a_few_pairs_in_perfect_order_leave_doubt():
    found = auc(["a", "b"] * 5, [1, -1] * 5, range(10), 0)
    assert (found["auc"], found["auc_high"]) == (1, 1)
    assert found["auc_low"] < 0.8


def test_the_interval_holds_the_truth():
    random, truth = np.random.default_rng(0), 0.760  # The normal curve's area below 1 / sqrt(2).
    found = [auc(*sample(random, 60), range(60), seed) for seed in range(200)]
    assert np.mean([own["auc_low"] <= truth <= own["auc_high"] for own in found]) >= 0.93


def test_seven_pairs_in_perfect_order_rule_out_a_bad_judge_but_not_chance():
    """One in 35 blind orders of four against three is perfect, which is more than 2.5%."""
    figures = auc(list("aaaabbb"), range(7, 0, -1), range(7), 0)
    assert list(figures.values()) == pytest.approx([1, 0.439, 1], abs=0.001)


@pytest.mark.parametrize(("shift", "truth"), [(0, 0.5), (1, 0.760), (2.33, 0.950)])
def test_the_interval_of_seven_pairs_holds_the_truth_and_stays_from_0_to_1(shift, truth):
    leads = np.random.default_rng(0).normal(size=(100, 7)) + shift * (np.arange(7) < 4)
    _, low, high = np.array([[*auc(list("aaaabbb"), row, range(7), 0).values()] for row in leads]).T
    assert np.mean((low <= truth) & (truth <= high)) >= 0.95
    assert 0 <= low.min() < high.max() <= 1
    assert (high - low).max() < 0.8
