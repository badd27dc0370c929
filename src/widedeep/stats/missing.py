"""Allowing for what is missing: verdicts that failed, and labels that nobody gave. Each is NaN."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike, NDArray

from widedeep.stats.intervals import Estimate, Floats, Resamples, Scale, cluster_codes

FALSE_ALARMS = 0.001
"""How often a random sample of labels is taken for a picked one."""
FEWEST_LABELS = 3
"""That can stand for a stratum."""
MOST_UNHEARD = 0.05
"""The share of items that may lie in strata without labels, before no figure is given."""
_MOST_STRATA = 10


def known_mean(values: Iterable[float | None]) -> float | None:
    """Of the values that are not None."""
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def at_worst(estimator: Callable[[Floats], Estimate], values: Floats, scale: Scale) -> Estimate:
    """The estimate from the known values, with an interval that covers whatever the rest are."""
    estimate, missing = estimator(values), np.isnan(values)
    if estimate.value is None or not missing.any():
        return estimate
    worst, best = (estimator(np.where(missing, end, values)) for end in scale)
    if worst.low is None or best.high is None:
        return Estimate(estimate.value)
    return Estimate(estimate.value, min(worst.low, estimate.value), max(best.high, estimate.value))


def bounded_mean(
    values: ArrayLike, clusters: Sequence[Hashable], seed: int, scale: Scale = (0, 1)
) -> Estimate:
    mean = partial(Resamples(clusters, seed).mean, scale=scale)
    return at_worst(mean, np.array(values, dtype=float), scale)


def label_weights(labelled: ArrayLike, clusters: Sequence[Hashable], *traits: ArrayLike) -> Floats:
    """For each item, how much a label on it counts. All 1 if the labels may be a random sample.

    If they were plainly picked by one of the traits, such as the verdict, each stands for the
    unlabelled items that share that trait. The weight is NaN where there are too few labels for
    that, and everywhere if that holds for many items.
    """
    seen, weights = np.array(labelled, dtype=bool), np.ones(len(clusters))
    if seen.all() or not seen.any():
        return weights
    codes, table = cluster_codes(clusters), np.array(traits, dtype=float)
    splits = [(rows := np.isfinite(trait), _strata(trait[rows])) for trait in table]
    evidence = [_evidence(seen[rows], strata, codes[rows]) for rows, strata in splits]
    if max(evidence, default=0) <= 0:
        return weights
    rows, strata = splits[int(np.argmax(evidence))]
    sizes, labels = np.bincount(strata), np.bincount(strata, seen[rows])
    heard = labels >= np.minimum(FEWEST_LABELS, sizes)
    if sizes[~heard].sum() > MOST_UNHEARD * sizes.sum():
        return weights * np.nan
    usual = sizes[heard].sum() / labels[heard].sum()
    weights[rows] = (sizes / np.where(heard, labels, np.nan) / usual)[strata]
    return weights


def _strata(trait: Floats) -> NDArray[np.intp]:
    """Each value apart, or fifths if there are many."""
    if len(np.unique(trait)) > _MOST_STRATA:
        trait = np.searchsorted(np.quantile(trait, [0.2, 0.4, 0.6, 0.8]), trait).astype(float)
    return np.unique(trait, return_inverse=True)[1]


def _evidence(seen: NDArray[np.bool_], strata: NDArray[np.intp], codes: NDArray[np.intp]) -> float:
    """Positive if some strata were labelled more than chance allows: a G-test, less its limit."""
    from scipy.special import chdtri, rel_entr

    sizes, labels = np.bincount(strata), np.bincount(strata, seen)
    if len(sizes) < 2 or seen.all() or not seen.any():
        return 0
    expected = sizes * seen.mean()
    g = 2 * (rel_entr(labels, expected) + rel_entr(sizes - labels, sizes - expected)).sum()
    # Items of one question tend to be labelled together, and to be judged alike (Rao and Scott).
    departures = np.eye(len(sizes))[strata] - sizes / sizes.sum()
    overlap = min(_design_effect(departures[rows], codes[rows]) for rows in (seen, slice(None)))
    return float(g / max(1, overlap) - chdtri(len(sizes) - 1, FALSE_ALARMS))


def _design_effect(departures: Floats, codes: NDArray[np.intp]) -> float:
    by_question = np.array([np.bincount(codes, column) for column in departures.T])
    return float((by_question**2).sum() / (departures**2).sum())
