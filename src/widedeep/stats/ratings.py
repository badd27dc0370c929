"""A judge's grades of single responses against people's: on a scale, or as pass (1) and fail (0).

Each function takes a value for every item, with None or NaN where there is no label or no grade.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from widedeep.records import ROUNDING_ERROR
from widedeep.stats.intervals import Estimate, Floats, Resamples, cluster_codes, weight_below


class Closeness(NamedTuple):
    """Resampled figures."""

    pearson: Floats
    rmse: Floats
    weighted_kappa: Floats
    """With quadratic weights, written in moments so that a mean of ratings needs no rounding."""


def closeness(labels: Floats, scores: Floats, resamples: Resamples, stream: int = 0) -> Closeness:
    """A judge that was never far off may be so on the next question, so every other resample holds
    an imaginary question on which its grades have nothing to do with the labels. In all of them,
    it would push the whole interval off a judge that really is close.
    """
    both = np.isfinite(labels + scores)
    if not both.any():
        return Closeness(*np.full((3, resamples.count + 1), np.nan))
    shares = resamples.row_weights[both]
    centre = np.average(labels[both], weights=shares)
    x, y = np.where(both, np.array([labels, scores]) - centre, 0)
    moments = np.column_stack([both, x, y, x * x, y * y, x * y])
    by_chance = np.append(np.average(moments[both, :-1], 0, shares), 0)
    unseen = resamples.unseen(moments[:, :1], 1, stream)
    unseen[::2] = 0
    sums = resamples.sums(moments) + unseen * by_chance
    _, mean_x, mean_y, xx, yy, xy = (sums / _positive(sums[:, :1])).T
    squared_error = np.maximum(0, xx + yy - 2 * xy)
    spreads = np.sqrt(_positive(xx - mean_x**2) * _positive(yy - mean_y**2))
    return Closeness(
        np.clip((xy - mean_x * mean_y) / spreads, -1, 1),
        np.sqrt(squared_error),
        1 - squared_error / _positive(xx + yy - 2 * mean_x * mean_y),
    )


def rating_agreement(
    labels: ArrayLike,
    scores: ArrayLike,
    clusters: Sequence[Hashable],
    seed: int,
    weights: ArrayLike = 1,
) -> dict[str, Estimate]:
    """`pearson`, `spearman`, `rmse` and `weighted_kappa`, on items with a label and a grade."""
    table = np.array([labels, scores, np.broadcast_to(weights, len(clusters))], dtype=float)
    both = np.isfinite(table).all(axis=0)
    if not both.any():
        return dict.fromkeys((*Closeness._fields, "spearman"), Estimate())
    people, judge, shares = table[:, both]
    resamples = Resamples(cluster_codes(clusters)[both].tolist(), seed, weights=shares)
    figures = closeness(people, judge, resamples)._asdict()
    by_people, by_judge = (weight_below(values, values, shares) for values in (people, judge))
    figures["spearman"] = closeness(by_people, by_judge, resamples).pearson
    return {name: Estimate.of(figure) for name, figure in figures.items()}


def pass_agreement(
    labels: ArrayLike,
    scores: ArrayLike,
    clusters: Sequence[Hashable],
    seed: int,
    weights: ArrayLike = 1,
) -> dict[str, Estimate]:
    """`sensitivity` and `specificity`, of items that all have a label and a grade."""
    people, judge = np.array([labels, scores], dtype=float)
    codes, shares = cluster_codes(clusters), np.broadcast_to(weights, len(clusters))

    def share_right(label: int) -> Estimate:
        right = np.where(people == label, judge == label, np.nan)
        # The other label's items show how heavy a mistake could be that the sample missed.
        rows = np.isfinite(right) | (shares != 1).any()
        return Resamples(codes[rows].tolist(), seed, weights=shares[rows]).mean(right[rows])

    return {"sensitivity": share_right(1), "specificity": share_right(0)}


def _positive(denominator: Floats) -> Floats:
    return np.where(denominator > ROUNDING_ERROR, denominator, np.nan)
