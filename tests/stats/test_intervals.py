"""Quick versions of benchmarks/statistics_by_simulation.py, and the resampler's own rules."""

import numpy as np
import pytest
from scipy import stats

from support.simulation import World, kappa_intervals, share_intervals
from widedeep.formats import too_few_questions
from widedeep.stats.intervals import Estimate, Resamples


@pytest.mark.parametrize(
    ("world", "right"), [(World(30, share_of_a=0.85), 0.95), (World(8, (20,), 0.25), 0.75)]
)
def test_kappas_interval_holds_in_a_small_sample(world, right):
    covered, _ = kappa_intervals(world, right, trials=100)
    assert covered >= 0.9


def test_a_rare_outcome_is_allowed_for_although_it_was_not_seen():
    covered, _ = share_intervals(World(12), 0.9, trials=100)
    assert covered >= 0.9
    assert Resamples(range(12), seed=0).mean([0] * 12, scale=(-1, 1)).high > 0.1


@pytest.mark.parametrize("questions", [12, 1000])
def test_a_means_interval_is_students(questions):
    values = np.random.default_rng(0).normal(size=questions)
    totals = Resamples(range(questions), seed=0).sums(values[:, None])[:, 0]
    found = Estimate.of(totals / questions)
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert found.high - found.low == pytest.approx(high - low, rel=0.07)


def test_a_large_sample_of_long_questions_keeps_its_narrow_interval():
    _, width = kappa_intervals(World(80, (20,)), 0.75, trials=10)
    assert width == pytest.approx(2 * 2 * 1.96 * (0.75 * 0.25 / 1600) ** 0.5, rel=0.08)


def test_the_warning_counts_questions_and_names_the_data():
    [warning] = too_few_questions("tickets", 5)
    assert "tickets" in warning
    assert "5 questions" in warning
    assert too_few_questions("tickets", 8) == []
