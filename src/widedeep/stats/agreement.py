"""Agreement with people: accuracy, macro-F1, Cohen's kappa, and MT-Bench's share of equal votes.

Each statistic takes one confusion matrix or a stack of them, so a bootstrap is one array operation.
"""

from collections.abc import Hashable, Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from widedeep.records import OUTCOMES, Outcome
from widedeep.stats.intervals import Estimate, Floats, Resamples, flat

_INDEX = {outcome: index for index, outcome in enumerate(OUTCOMES)}
_DECISIVE = [3 * label + verdict for label in (0, 1) for verdict in (0, 1)]
"""The cells of the flattened confusion matrix without a tie."""


class Share(NamedTuple):
    agreeing: int
    compared: int

    @property
    def value(self) -> float | None:
        return self.agreeing / self.compared if self.compared else None


def confusion_cells(labels: Sequence[Outcome], verdicts: Sequence[Outcome]) -> Floats:
    """A row for each item, with a 1 in its cell of the flattened confusion matrix."""
    cells = [3 * _INDEX[label] + _INDEX[vote] for label, vote in zip(labels, verdicts, strict=True)]
    return np.eye(9)[np.array(cells, dtype=np.intp)]


def confusion(
    labels: Sequence[Outcome], verdicts: Sequence[Outcome], weights: ArrayLike = 1
) -> Floats:
    """Counts with labels in rows and verdicts in columns, both in the order a, b, tie."""
    return np.reshape(
        (confusion_cells(labels, verdicts).T * np.asarray(weights)).sum(axis=1), (3, 3)
    )


def resampled_confusion(cells: Floats, resamples: Resamples, stream: int = 0) -> Floats:
    """A stack of matrices from `confusion_cells`: as observed, then in each resample.

    A judge that made no mistake on a few questions may make one on the next, so the resamples
    share one imaginary question among the four ways of being right or wrong about a and b.
    """
    counts = resamples.sums(cells)
    counts[:, _DECISIVE] += resamples.unseen(cells[:, _DECISIVE], 1 / len(_DECISIVE), stream)
    # With the resamples side by side in memory, each statistic is several times as fast.
    return np.asfortranarray(counts.reshape(-1, 3, 3))


def accuracy(matrix: Floats) -> Floats:
    return _ratio(np.trace(matrix, axis1=-2, axis2=-1), matrix.sum(axis=(-2, -1)))


def macro_f1(matrix: Floats) -> Floats:
    """The mean F1 of the outcomes that occur as a label or as a verdict."""
    occurrences = matrix.sum(axis=-1) + matrix.sum(axis=-2)
    scores = _ratio(2 * np.diagonal(matrix, axis1=-2, axis2=-1), occurrences)
    return _ratio(np.nansum(scores, axis=-1), (occurrences > 0).sum(axis=-1))


def kappa(matrix: Floats) -> Floats:
    by_chance = _ratio(
        (matrix.sum(axis=-1) * matrix.sum(axis=-2)).sum(axis=-1), matrix.sum(axis=(-2, -1)) ** 2
    )
    return _ratio(accuracy(matrix) - by_chance, 1 - by_chance)


SCORES = (accuracy, macro_f1, kappa)


def agreement(
    labels: Sequence[Outcome],
    verdicts: Sequence[Outcome],
    clusters: Sequence[Hashable],
    seed: int,
    weights: ArrayLike | None = None,
) -> dict[str, float | None]:
    """`accuracy`, `macro_f1` and `kappa`, each with the `_low` and `_high` of its 95% interval."""
    resamples = Resamples(clusters, seed, weights=weights)
    matrices = resampled_confusion(confusion_cells(labels, verdicts), resamples)
    return flat({score.__name__: Estimate.of(score(matrices)) for score in SCORES})


def with_people(
    verdicts: Iterable[Outcome | None], votes: Iterable[Sequence[Outcome]], *, ties: bool
) -> Share:
    """Each item's verdict against each person's vote on it. Items with no verdict are left out."""
    items = zip(verdicts, votes, strict=True)
    return _share(((verdict, vote) for verdict, cast in items if verdict for vote in cast), ties)


def among_people(votes: Iterable[Sequence[Outcome]], *, ties: bool) -> Share:
    """Every two votes on one item against each other."""
    return _share((both for cast in votes for both in combinations(cast, 2)), ties)


def _share(comparisons: Iterable[tuple[Outcome, Outcome]], ties: bool) -> Share:
    """Without ties, a comparison is dropped if either side is one."""
    kept = [both for both in comparisons if ties or "tie" not in both]
    return Share(sum(one == other for one, other in kept), len(kept))


def _ratio(numerator: Floats, denominator: Floats) -> Floats:
    undefined = np.full(np.shape(numerator), np.nan)
    np.divide(numerator, denominator, out=undefined, where=denominator != 0)
    return undefined
