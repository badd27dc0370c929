"""Whether a new version, which gave response b, is no worse than the old one.

Labels correct the judge only within a stratum: a part of the pairs of which they are a random
sample. The variance is that within the corrected strata plus that between all the questions.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import hypot
from typing import Literal, NamedTuple

import numpy as np

from widedeep.records import SIGN
from widedeep.stats.intervals import Estimate
from widedeep.stats.win_rates import Case, corrected_mean, signals

Decision = Literal["pass", "fail", "undecided"]

Strata = Mapping[str, str]
"""By pair id. A pair in no stratum counts as it stands, and says nothing about the judge."""


@dataclass(frozen=True)
class NoWorse:
    outcome: Decision
    win_rate: float | None
    """The new version's, with a tie as half."""
    low: float | None
    """With each of the `failed` as a loss. For `high`, each is a win."""
    high: float | None
    corrected: bool
    """Whether people's labels correct the judge."""
    pairs: int
    labelled: int
    uncorrected: int
    """Pairs that rest on the judge's word alone."""
    failed: int
    """Pairs with neither a verdict nor a label."""


class _CorrectedRate(NamedTuple):
    rate: Estimate
    corrected: bool
    uncorrected: int


def no_worse(cases: Sequence[Case], strata: Strata, bar: float) -> NoWorse:
    """It passes if the whole interval reaches the bar, and fails if none of it does."""
    rate, corrected, uncorrected = _corrected_rate(cases, strata)
    low, high = rate.low, rate.high
    if uncorrected and low is not None and high is not None:
        # Labels from another stratum cannot vouch for the judge, but they can cast doubt on it.
        pooled = _corrected_rate(cases, dict.fromkeys(strata, "all")).rate
        low, high = min(low, pooled.low or 0), max(high, pooled.high or 0)
    outcome: Decision = "undecided"
    if low is not None and high is not None:
        outcome = "pass" if low >= bar else "fail" if high < bar else "undecided"
    return NoWorse(
        outcome,
        rate.value,
        low,
        high,
        corrected,
        pairs=len(cases),
        labelled=sum(case.pair.label is not None for case in cases),
        uncorrected=uncorrected,
        failed=sum(not (case.pair.label or case.verdict) for case in cases),
    )


def _corrected_rate(cases: Sequence[Case], strata: Strata) -> _CorrectedRate:
    outcomes = [case.pair.label or case.verdict for case in cases]
    wins = np.array([(1 - SIGN[outcome]) / 2 if outcome else np.nan for outcome in outcomes])
    members = defaultdict(list)
    for at, case in enumerate(cases):
        if case.verdict and case.pair.id in strata:
            members[strata[case.pair.id]].append(at)

    below, above, corrected, uncorrected = [], [], False, 0
    for places in members.values():
        stratum = [cases[at].mirrored() for at in places]
        unlabelled = sum(case.pair.label is None for case in stratum)
        if not unlabelled:
            corrected = True
            continue
        mean = corrected_mean(*signals(stratum), [case.pair.cluster for case in stratum])
        if mean.value is None or mean.low is None or mean.high is None:
            uncorrected += unlabelled
            continue
        wins[places], share, corrected = mean.value, len(stratum) / len(cases), True
        below.append(share * (mean.value - mean.low))
        above.append(share * (mean.high - mean.value))

    clusters = [case.pair.cluster for case in cases]
    known, worst, best = (
        corrected_mean(np.nan_to_num(wins, nan=failed), np.zeros(len(cases)), clusters)
        for failed in (np.nan, 0, 1)
    )
    rate = Estimate(
        known.value, _widened(worst.value, worst.low, below), _widened(best.value, best.high, above)
    )
    return _CorrectedRate(rate, corrected, uncorrected)


def _widened(value: float | None, end: float | None, errors: Sequence[float]) -> float | None:
    """One end of an interval, moved outward by further independent errors."""
    if value is None or end is None:
        return None
    return float(np.clip(value + np.sign(end - value) * hypot(end - value, *errors), 0, 1))
