"""A figure with its 95% interval, and the one way of resampling questions that gives it.

A resampled figure is an array: the value as observed, then its value in each resample. Sums,
differences and ratios of such arrays are resampled figures too.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import sqrt
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Scale = tuple[float, float]
"""The lowest and the highest value that can occur."""

RESAMPLES = 2000
LEVEL = 0.95
TAIL = (1 - LEVEL) / 2

_BLOCK = 1_000_000
"""How many weights are unpacked at a time."""


@dataclass(frozen=True)
class Estimate:
    """None is unknown."""

    value: float | None = None
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, figure: Floats, among: int = 1) -> Self:
        """From a resampled figure. Resamples in which it is undefined are left out.

        The intervals of `among` figures all hold at once 95% of the time (Bonferroni).
        """
        value, resampled = known(figure[0]), figure[1:][np.isfinite(figure[1:])]
        if value is None or not resampled.size:
            return cls(value)
        low, high = np.quantile(resampled, [TAIL / among, 1 - TAIL / among]).tolist()
        return cls(value, min(low, value), max(high, value))

    @property
    def sign(self) -> int:
        """1 if the whole interval lies above 0, -1 if it lies below, and otherwise 0."""
        return ((self.low or 0) > 0) - ((self.high or 0) < 0)


class Resamples:
    """A seeded bootstrap that draws whole questions, mended for small samples in two ways.

    The number of questions drawn is itself chi-squared, which spreads a mean as Student's t and
    not as a normal variable. And `unseen` allows for outcomes that the sample missed by luck.
    With fewer than two questions there are no resamples. Each row counts as much as its weight.
    """

    def __init__(
        self,
        clusters: Sequence[Hashable],
        seed: int,
        count: int = RESAMPLES,
        weights: ArrayLike | None = None,
    ) -> None:
        self.codes, self._seed = cluster_codes(clusters), seed
        self.row_weights = np.ones(len(self.codes)) * np.asarray(1 if weights is None else weights)
        self._is_weighted = bool((self.row_weights != 1).any())
        self._sizes = np.bincount(self.codes, self.row_weights)
        self.questions = len(self._sizes)
        self.count = count if self.questions > 1 else 0
        self.freedom = max(1.0, worth(self._sizes) - 1)
        self._drawn = list(self._draw())

    def weights(self) -> Iterator[Floats]:
        """Blocks with a row for each resample and a column for each question."""
        for drawn in self._drawn:
            yield drawn * (self.questions / drawn.sum(axis=1, keepdims=True))

    def sums(self, rows: Floats) -> Floats:
        """A resampled figure for each column of `rows`, which has a row for each pair."""
        totals = self._by_question(rows)
        return np.vstack([totals.sum(axis=0), *(block @ totals for block in self.weights())])

    def unseen(self, marks: Floats, share: float, stream: int = 0) -> Floats:
        """Counts to add to `sums(marks)`: in each resample, `share` of an imaginary question for
        each column on average. It holds as many marks as is usual where they occur, and is a whole
        question of them if they never do. Each `stream` is drawn independently.
        """
        totals = self._by_question(marks)
        size = len(self.codes) / max(1, self.questions)
        if self._is_weighted:  # What the sample missed is likeliest where it is thinnest.
            size = np.average(self._sizes, weights=self._sizes)
        usual = np.full(totals.shape[1], size)
        np.divide((totals**2).sum(axis=0), totals.sum(axis=0), out=usual, where=totals.any(axis=0))
        random = np.random.default_rng([self._seed, 1, stream])
        return np.vstack([0 * usual, usual * random.gamma(share, size=(self.count, len(usual)))])

    def mean(self, values: ArrayLike, scale: Scale = (0, 1)) -> Estimate:
        """Of the values that are not NaN. Half an imaginary question lies at each end."""
        column = np.array(values, dtype=float)[:, None]
        if np.isnan(column).all():
            return Estimate()
        total, pairs = self.sums(np.hstack([np.nan_to_num(column), np.isfinite(column)])).T
        ends = self.unseen(np.equal(column, scale).astype(float), share=0.5)
        figure = (total + ends @ scale) / (pairs + ends.sum(axis=1))
        if figure[0] not in scale or self._is_weighted:
            return Estimate.of(figure)
        # Every value is at one end: the exact binomial bound for this many questions.
        reach = (scale[1] - scale[0]) * (1 - TAIL ** (1 / self.questions))
        value = float(figure[0])
        return Estimate(value, *np.clip([value - reach, value + reach], *scale).tolist())

    def _by_question(self, rows: Floats) -> Floats:
        columns = [np.bincount(self.codes, c * self.row_weights, self.questions) for c in rows.T]
        return np.array(columns, dtype=float).T

    def _draw(self) -> Iterator[NDArray[np.uint8]]:
        """How often each resample draws each question."""
        random, size = np.random.default_rng(self._seed), self.questions
        shares = random.chisquare(self.freedom, self.count) / (self.freedom + 1)
        draws = np.maximum(1, np.rint(size * shares)).astype(np.intp)
        step = max(1, _BLOCK // max(1, size))
        for start in range(0, self.count, step):
            block = draws[start : start + step]
            places = np.repeat(size * np.arange(len(block)), block)
            places += random.integers(size, size=len(places))
            yield np.bincount(places, minlength=len(block) * size).reshape(-1, size).astype("u1")


def flat(estimates: Mapping[str, Estimate]) -> dict[str, float | None]:
    """As in a run's metrics: each value under its name, with `_low` and `_high` beside it."""
    return {
        f"{name}{end}": value
        for name, estimate in estimates.items()
        for end, value in (("", estimate.value), ("_low", estimate.low), ("_high", estimate.high))
    }


def wilson(share: float, pull: float) -> tuple[float, float]:
    """Wilson's interval. `pull` is the square of the normal quantile, over the sample's size."""
    centre = (share + pull / 2) / (1 + pull)
    half = sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return max(0, centre - half), min(1, centre + half)


def worth(sizes: NDArray[Any]) -> float:
    """Questions of unequal size are worth this many equal ones."""
    return float(sizes.sum() ** 2 / (sizes @ sizes or 1))


def cluster_codes(clusters: Sequence[Hashable]) -> NDArray[np.intp]:
    """Number the clusters from 0, in order of first appearance."""
    codes: dict[Hashable, int] = {}
    return np.array([codes.setdefault(name, len(codes)) for name in clusters], dtype=np.intp)


def weight_below(values: Floats, others: Floats, weights: Floats) -> Floats:
    """For each value, the weight of the others that lie below it, with equal ones as half."""
    order = np.argsort(others)
    totals = np.append(0, np.cumsum(weights[order]))
    lower = np.searchsorted(others[order], values, "left")
    return np.asarray((totals[lower] + totals[np.searchsorted(others[order], values, "right")]) / 2)


def standard_error(values: Floats, codes: ArrayLike) -> float:
    """Of the mean, where the rows of one question move together. It takes two questions."""
    totals, questions = np.bincount(codes, values - values.mean()), len(np.unique(codes))
    return float(np.sqrt(totals @ totals * questions / (questions - 1)) / len(values))


def known(value: float | Floats) -> float | None:
    """A plain number, or None for an undefined one."""
    return float(value) if np.isfinite(value) else None
