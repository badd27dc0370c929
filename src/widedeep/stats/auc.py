"""AUC: how often a judge's lead is higher where people chose a than where they chose b."""

from collections.abc import Hashable, Sequence
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from widedeep.formats import FEWEST_QUESTIONS
from widedeep.records import DECIMALS, Outcome
from widedeep.stats.intervals import (
    TAIL,
    Estimate,
    Floats,
    Resamples,
    flat,
    weight_below,
    wilson,
    worth,
)


def auc(
    labels: Sequence[Outcome],
    leads: Sequence[float],
    clusters: Sequence[Hashable],
    seed: int,
    weights: ArrayLike | None = None,
) -> dict[str, float | None]:
    """`auc`, with the `_low` and `_high` of its 95% interval. Pairs labelled a tie are left out."""
    resamples = Resamples(clusters, seed, weights=weights)
    estimate = Estimate.of(resampled_auc(labels, leads, resamples))
    if estimate.value is not None and resamples.count:
        rarer = min(_questions_labelled(side, labels, resamples) for side in "ab")
        if rarer < FEWEST_QUESTIONS:
            # Many resamples lack that side, and would stretch any interval from 0 to 1. AUC varies
            # no more than a share of that side's questions does (Birnbaum and Klose 1957).
            ends = wilson(estimate.value, NormalDist().inv_cdf(TAIL) ** 2 / rarer)
            estimate = Estimate(estimate.value, *ends)
    return flat({"auc": estimate})


def _questions_labelled(side: str, labels: Sequence[Outcome], resamples: Resamples) -> float:
    return worth(np.bincount(resamples.codes, resamples.row_weights * (np.array(labels) == side)))


def resampled_auc(
    labels: Sequence[Outcome], leads: Sequence[float], resamples: Resamples, stream: int = 0
) -> Floats:
    """As observed, then in each resample. It is undefined unless both sides have a label.

    Each pair's share of the other side that it is rightly ordered against is taken once (DeLong),
    so that a resample needs only sums.
    """
    values = np.round(np.array(leads, dtype=float), DECIMALS)
    chose_a, chose_b = (np.array([label == side for label in labels], bool) for side in "ab")
    if not (chose_a.any() and chose_b.any()):
        return np.array([np.nan])
    shares = np.zeros((len(values), 2))
    of_a, of_b = resamples.row_weights[chose_a], resamples.row_weights[chose_b]
    shares[chose_a, 0] = weight_below(values[chose_a], values[chose_b], of_b) / of_b.sum()
    shares[chose_b, 1] = 1 - weight_below(values[chose_b], values[chose_a], of_a) / of_a.sum()
    sides = np.column_stack([chose_a, chose_b]).astype(float)
    sums = resamples.sums(np.hstack([shares, sides]))
    # A judge that has ordered every pair rightly so far may still miss the next.
    wrong, right = np.hsplit(resamples.unseen(np.hstack([sides, sides]), 0.25, stream), 2)
    means = (sums[:, :2] + right) / (sums[:, 2:] + wrong + right)
    return np.asarray(np.clip(means.sum(axis=1) - means[0, 0], 0, 1))
