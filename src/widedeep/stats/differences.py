"""Judges on the same labelled items: paired differences, and the best of many."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from math import ceil
from statistics import NormalDist
from typing import Any, Literal, NamedTuple

import numpy as np

from widedeep.records import OUTCOMES, ROUNDING_ERROR
from widedeep.stats.agreement import accuracy, kappa, resampled_confusion
from widedeep.stats.intervals import TAIL, Estimate, Floats, Resamples, Scale
from widedeep.stats.ratings import closeness

Call = Literal["better", "worse", "too_close", "same_verdicts", "no_labels"]
Statistic = Callable[[Floats], Floats]

POWER = 0.8
FEWEST_TELLING_QUESTIONS = 6
"""Five questions all fall one way by chance more than 5% of the time."""

_OUTCOME_NUMBERS = {outcome: number for number, outcome in enumerate(OUTCOMES)}
_NO_VERDICT = 9
"""Stands beside the nine cells of the confusion matrix."""


class Best(NamedTuple):
    judge: int
    kappa: Estimate
    """Corrected for the luck of having been picked."""
    leads: dict[int, Estimate]
    """Over each other judge, with intervals that allow for that luck."""
    contenders: list[int]
    """The judges that can't be told from it, itself included, in the order given."""


class Rivals:
    """Judges, known by their position. They share resamples, so their differences are paired.

    Each has a verdict or None for each label. Here both are outcomes, scored by Cohen's kappa and
    accuracy. A subclass scores numbers in its own way.
    """

    def __init__(
        self,
        labels: Sequence[Any],
        verdicts: Sequence[Sequence[Any]],
        clusters: Sequence[Hashable],
        seed: int,
        weights: Sequence[float] | None = None,
    ) -> None:
        self._labels, self._values = _as_numbers(labels), list(map(_as_numbers, verdicts))
        self._resamples = Resamples(clusters, seed, weights=weights)
        self._known: dict[tuple[bytes, int], Floats] = {}

    def score(self, judge: int, statistic: Statistic | None = None) -> Estimate:
        """On the items that the judge decided. The statistic is kappa unless another is given."""
        return Estimate.of(self._figure(self._values[judge], statistic))

    def lead(self, *couples: tuple[int, int], statistic: Statistic | None = None) -> Estimate:
        """The mean lead of each couple's first judge over its second, on the items of both."""
        leads = [self._lead(*couple, statistic) for couple in couples]
        defined = [lead for lead in leads if np.isfinite(lead[0])]
        return Estimate.of(np.mean(defined, axis=0)) if defined else Estimate()

    def telling_questions(self, judge: int, other: int) -> int:
        """Those on which the two differ."""
        ours, theirs = self._shared(judge, other)
        return len(set(self._resamples.codes[np.abs(ours - theirs) > ROUNDING_ERROR]))

    def best_of(self, judges: Sequence[int]) -> Best | None:
        """The first judge with the highest kappa. None if no judge's kappa is defined.

        The highest of many figures is partly luck, and so are its leads. Each interval is therefore
        widened for the number of different judges that could have been picked (Bonferroni).
        """
        figures = {judge: self._figure(self._values[judge]) for judge in judges}
        figures = {judge: figure for judge, figure in figures.items() if np.isfinite(figure[0])}
        if not figures:
            return None
        best = max(figures, key=lambda judge: figures[judge][0])
        rivals = self._distinct(list(figures)) - 1
        leads = {j: self._as_picked(self.lead((best, j)), rivals) for j in figures if j != best}
        beaten = {j for j in leads if call(leads[j], self.telling_questions(best, j)) == "better"}
        contenders = [judge for judge in figures if judge not in beaten]
        picked = self._as_picked(self.score(best), self._distinct(contenders))
        if picked.low is not None:
            fair = _without_luck(np.array(list(figures.values())))
            picked = Estimate(fair, min(fair, picked.low), picked.high)
        return Best(best, picked, leads, contenders)

    def one_of_many(self, figure: Estimate, among: int) -> Estimate:
        """Widened so that the intervals of `among` figures all hold at once (Bonferroni).

        So far out the resamples are too few to read the ends from, and Student's t scales them.
        """
        from scipy.special import stdtrit

        plain, wide = stdtrit(self._resamples.freedom, [TAIL, TAIL / max(1, among)]).tolist()
        return widened(figure, wide / plain)

    def kappa(self, resampled: Floats) -> Floats:
        return resampled[:, 0]

    def plain(self, resampled: Floats) -> Floats:
        """The figure that goes beside kappa, with no allowance for chance."""
        return resampled[:, 1]

    def _resampled(self, values: Floats, stream: int) -> tuple[Floats, Floats]:
        """One judge's kappa and plain figure."""
        cells = np.nan_to_num(3 * self._labels + values, nan=_NO_VERDICT).astype(np.intp)
        marks = np.eye(_NO_VERDICT + 1, _NO_VERDICT)[cells]
        matrices = resampled_confusion(marks, self._resamples, stream)
        return kappa(matrices), accuracy(matrices)

    def _figure(
        self, values: Floats, statistic: Statistic | None = None, stream: int = 0
    ) -> Floats:
        if np.isnan(values).all():
            return np.array([np.nan])
        if (key := (values.tobytes(), stream)) not in self._known:
            self._known[key] = np.column_stack(self._resampled(values, stream))
        return (statistic or self.kappa)(self._known[key])

    def _shared(self, judge: int, other: int) -> Floats:
        both = np.array([self._values[judge], self._values[other]])
        both[:, np.isnan(both).any(axis=0)] = np.nan
        return both

    def _lead(self, judge: int, other: int, statistic: Statistic | None) -> Floats:
        # Judges that agreed so far may differ on the next question, so each has its own stream.
        ours, theirs = self._shared(judge, other)
        return self._figure(ours, statistic) - self._figure(theirs, statistic, stream=1)

    def _distinct(self, judges: Sequence[int]) -> int:
        return len({self._values[judge].tobytes() for judge in judges})

    def _as_picked(self, figure: Estimate, among: int) -> Estimate:
        """Luck only flatters a figure that was picked for being high, so only its low end moves."""
        return replace(figure, low=self.one_of_many(figure, among).low)


class RatingRivals(Rivals):
    """Judges of single responses, by weighted kappa and RMSE."""

    def _resampled(self, values: Floats, stream: int) -> tuple[Floats, Floats]:
        figures = closeness(self._labels, values, self._resamples, stream)
        return figures.weighted_kappa, figures.rmse


class ChoiceRivals(Rivals):
    """Judges of the best of several, each with its credit from 0 to 1 for every item.

    In place of its label, an item has the credit of a blind guess. Their kappa is how far the mean
    credit lies on the way from that to always right.
    """

    def _resampled(self, values: Floats, stream: int) -> tuple[Floats, Floats]:
        decided = np.isfinite(values)
        rows = np.column_stack([np.nan_to_num(values), decided * self._labels, decided])
        credit, chance, items = self._resamples.sums(rows).T
        ends = np.equal(values[:, None], (0, 1)).astype(float)
        wrong, right = self._resamples.unseen(ends, 0.5, stream).T
        items = np.where(items > 0, items, np.nan)
        earned, by_chance = (credit + right) / (items + wrong + right), chance / items
        return (earned - by_chance) / (1 - by_chance), earned


def call(lead: Estimate, telling_questions: int) -> Call:
    """What a lead in kappa shows, given the number of labelled questions that it comes from."""
    if not lead.sign or telling_questions < FEWEST_TELLING_QUESTIONS:
        return "too_close"
    return "better" if lead.sign > 0 else "worse"


def widened(figure: Estimate, spread: float, scale: Scale = (-1, 1)) -> Estimate:
    """With an interval that is `spread` times as wide, as far as the scale allows."""
    if figure.value is None or figure.low is None or figure.high is None:
        return figure
    ends = figure.value + spread * (np.array([figure.low, figure.high]) - figure.value)
    lowest, highest = min(scale[0], figure.low), max(scale[1], figure.high)
    return Estimate(figure.value, *np.clip(ends, lowest, highest).tolist())


def labels_needed(lead: Estimate, labels: int, telling_questions: int) -> int | None:
    """About how many labels in all would show a lead of this size four times in five."""
    if lead.low is None or lead.high is None or abs(lead.value or 0) < ROUNDING_ERROR:
        return None
    for_level, for_power = map(NormalDist().inv_cdf, (1 - TAIL, POWER))
    error = (lead.high - lead.low) / (2 * for_level)
    growth = max(
        ((for_level + for_power) * error / (lead.value or 0)) ** 2,
        FEWEST_TELLING_QUESTIONS / telling_questions,
    )
    needed = ceil(labels * growth)
    step: int = 10 ** max(0, len(str(needed)) - 2)
    return ceil(needed / step) * step


def _as_numbers(decisions: Sequence[Any]) -> Floats:
    """None becomes NaN."""
    return np.array([_OUTCOME_NUMBERS.get(value, value) for value in decisions], dtype=float)


def _without_luck(figures: Floats) -> float:
    """The highest of some resampled figures, a row each, as it would come out on new questions.

    A figure plus a resample's noise is independent of the figure minus that noise (data fission).
    So in each resample the first picks a winner, and the second scores it.
    """
    observed, resampled = figures[:, :1], figures[:, 1:]
    noise = np.nan_to_num(resampled - np.nanmean(resampled, axis=1, keepdims=True))
    winners = np.argmax(observed + noise, axis=0, keepdims=True)
    return float(min(observed.max(), np.take_along_axis(observed - noise, winners, axis=0).mean()))
