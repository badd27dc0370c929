"""Win rates by a judge, corrected by a few labels: prediction-powered inference.

The labels' own win rate is moved by how far the judge finds the labelled pairs unlike the whole
set. The judge's weight is fitted on the labels, so a useless judge costs little.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from widedeep.records import MIRRORED, SIGN, Outcome, Pair
from widedeep.stats.intervals import LEVEL, Estimate, Floats, cluster_codes, wilson
from widedeep.stats.missing import at_worst, label_weights

FEWEST_QUESTIONS = 3
HEAVIEST_WEIGHT = 2
SHRINKAGE = 0.5
"""Keeps the judge's weight near 0 until the labelled predictions vary enough to fit it."""
UNSEEN_SURPRISE = 0.5
"""The variance of one more question that goes against the rest. A few labels may all agree with
the judge by luck, and would then claim to have no error."""


class Case(NamedTuple):
    pair: Pair
    verdict: Outcome | None
    confidence: float
    """Orders the verdicts from safest to least safe. It is not a probability."""

    def mirrored(self) -> "Case":
        return Case(self.pair.mirrored(), self.verdict and MIRRORED[self.verdict], self.confidence)


@dataclass(frozen=True)
class WinRate:
    """One model's share of wins against the opponents that it met, with a tie as half."""

    model: str
    pairs: int
    labelled: int
    failed: int
    """Pairs without a verdict. The intervals cover whatever those without a label could be."""
    by_judge: float | None
    by_labels: Estimate
    corrected: Estimate
    is_corrected: bool
    """Whether the labels are enough, and widely enough spread, to correct the judge."""
    estimate: Estimate
    """The rate to quote: the corrected one, or else the judge's own, with its biases."""


def win_rates(cases: Sequence[Case]) -> list[WinRate]:
    """The win rates of each named model, highest first."""
    rates = [win_rate(model, played) for model, played in by_model(cases).items()]
    return sorted(rates, key=lambda rate: (-(rate.estimate.value or 0), rate.model))


def win_rate(model: str, cases: Sequence[Case]) -> WinRate:
    """The win rate of the model that gave response a in all these cases."""
    clusters, nothing = [case.pair.cluster for case in cases], np.zeros(len(cases))
    (labels, predictions), wins = signals(cases), _wins([case.verdict for case in cases])
    failed, labelled = np.isnan(wins), np.isfinite(labels)
    confidences = np.where(failed, np.nan, [case.confidence for case in cases])
    weights = np.where(failed, np.nan, label_weights(labelled, clusters, wins, confidences))
    by_judge = at_worst(lambda values: corrected_mean(values, nothing, clusters), wins, (0, 1))
    corrected = corrected_rate(labels, predictions, clusters, weights)
    is_corrected = corrected.low is not None
    return WinRate(
        model,
        pairs=len(cases),
        labelled=int(labelled.sum()),
        failed=int(failed.sum()),
        by_judge=by_judge.value,
        by_labels=corrected_rate(labels, nothing, clusters, weights),
        corrected=corrected,
        is_corrected=is_corrected,
        estimate=corrected if is_corrected else by_judge,
    )


def by_model(cases: Sequence[Case]) -> dict[str, list[Case]]:
    """Each named model's cases, turned so that it gave response a."""
    played = defaultdict(list)
    for case in cases:
        first, second = case.pair.model_a, case.pair.model_b
        if first and second and first != second:
            played[first].append(case)
            played[second].append(case.mirrored())
    return played


def signals(cases: Sequence[Case]) -> tuple[Floats, Floats]:
    """Response a's wins by the labels, and as the judge predicts them."""
    leans = [SIGN[case.verdict] * case.confidence if case.verdict else 0 for case in cases]
    return _wins([case.pair.label for case in cases]), (1 + np.array(leans, dtype=float)) / 2


def _wins(outcomes: Sequence[Outcome | None]) -> Floats:
    return np.array([(1 + SIGN[outcome]) / 2 if outcome else np.nan for outcome in outcomes])


def corrected_rate(
    labels: Floats, predictions: Floats, clusters: Sequence[Hashable], weights: Floats
) -> Estimate:
    """`corrected_mean`, where some items have a weight of NaN: no label stands for them.

    Such an item counts by its own label, and without one at its worst for each end of the interval.
    """
    seen, heard = np.isfinite(labels), np.isfinite(weights)
    if seen.all():
        return corrected_mean(labels, np.zeros(len(labels)), clusters)
    codes = cluster_codes(clusters)[heard].tolist()
    among_heard = corrected_mean(labels[heard], predictions[heard], codes, weights[heard])
    if among_heard.low is None or heard.all():
        return among_heard
    alike = labels[seen & ~heard]
    likely = float(alike.mean()) if alike.size else among_heard.value or 0
    shares = np.where(heard, weights, weights[seen & heard].sum() / heard.sum())

    def with_others(others: Floats) -> Estimate:
        known, predicted = labels.copy(), predictions.copy()
        known[~heard] = predicted[~heard] = np.nan_to_num(others, nan=likely)
        return corrected_mean(known, predicted, clusters, shares)

    return at_worst(with_others, labels[~heard], (0, 1))


def corrected_mean(
    labels: Floats, predictions: Floats, clusters: Sequence[Hashable], weights: ArrayLike = 1
) -> Estimate:
    """The mean label, from 0 to 1, on questions like these. A missing label is NaN.

    The interval comes from leaving out each question in turn, with the weight fitted afresh.
    """
    seen = np.isfinite(labels)
    y, f = np.where(seen, labels, 0), np.where(seen, predictions, 0)
    codes = cluster_codes(clusters)
    shares = np.where(seen, weights, 0)
    columns = (*(shares * [seen, y, f, f * y, f * f]), np.ones_like(f), predictions)
    sums = np.array([np.bincount(codes, column) for column in columns], dtype=float)
    sizes = sums[0][sums[0] > 0]
    if len(sizes) < FEWEST_QUESTIONS:
        return Estimate(float(labels[seen].mean()) if seen.any() else None)
    total = sums.sum(axis=1, keepdims=True)
    value = float(np.clip(_corrected(total)[0], 0, 1))
    # Questions of unequal size are worth fewer equal ones.
    questions = sizes.sum() ** 2 / (sizes**2).sum()
    variance = (len(sums[0]) - 1) * _corrected(total - sums).var() + UNSEEN_SURPRISE / questions**2
    return Estimate(value, *_interval(value, variance, questions))


def _corrected(sums: Floats) -> Floats:
    labels, y, f, fy, ff, pairs, predicted = sums
    spread = ff - f * f / labels
    weight = np.clip((fy - f * y / labels) / (spread + SHRINKAGE), 0, HEAVIEST_WEIGHT)
    return np.asarray(y / labels + weight * (predicted / pairs - f / labels))


def _interval(value: float, variance: float, questions: float) -> tuple[float, float]:
    """Wilson's interval for the sample size that this variance stands for, with Student's t."""
    from scipy.special import stdtrit

    squared_error = float(stdtrit(max(1, questions - 1), (1 + LEVEL) / 2)) ** 2 * variance
    padded = (value * questions + 0.5) / (questions + 1)
    return wilson(value, squared_error / (padded * (1 - padded)))
