"""Which steps the labels support. Every verdict that counts comes from a fit on other questions."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from widedeep.judges.base import Judge
from widedeep.kinds import Kind
from widedeep.panels.saved_panel import keys_of
from widedeep.panels.vote_matrix import Votes, folds
from widedeep.records import ROUNDING_ERROR, SIGN, AnyItem, Review, Usage, Verdict, outcome_of
from widedeep.stats.differences import Rivals
from widedeep.stats.intervals import Estimate, Floats, standard_error
from widedeep.tuning.calibration import (
    FREE_MEMBERS,
    Calibration,
    Forecast,
    Signals,
    signals_of,
    votes_of,
)
from widedeep.tuning.tuned import Tuned, basis_of

THRESHOLD = "threshold"
FREE_STEPS = (THRESHOLD, "overlap", "length", "sources")
SUPPORT = 0.5
"""The standard errors by which a step must lead. One that helps a little seldom leads by more."""
_WAYS_TO_BE_LUCKY = 3
"""About how many independent tries the best candidate has had at beating chance."""


class Opinion(NamedTuple):
    verdict: Verdict
    reviews: Sequence[Review]
    signals: Signals


@dataclass(eq=False)
class Version:
    """One wording of the judge, and what it has said so far."""

    judge: Tuned
    steps: tuple[str, ...] = ()
    """Those that changed its prompts."""
    seen: frozenset[str] = frozenset()
    """The questions whose labels shaped its prompts, and so can't measure it."""
    opinions: dict[str, Opinion] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)
    paid_items: int = 0
    """How many items `usage` covers."""

    def after(self, step: str, seen: Sequence[AnyItem], **changes: Any) -> "Version":
        """The next wording, which a step made from the labels of these items."""
        questions = self.seen | {item.cluster for item in seen}
        return Version(replace(self.judge, **changes), (*self.steps, step), questions)

    def hear(self, item: AnyItem, reviews: Sequence[Review], verdict: Verdict) -> None:
        self.opinions[item.id] = Opinion(verdict, reviews, signals_of(item, reviews))

    def unseen(self, items: Sequence[Any]) -> list[Any]:
        return [item for item in items if item.cluster not in self.seen]

    def verdicts(self, items: Sequence[AnyItem]) -> list[Verdict]:
        return [self.opinions[item.id].verdict for item in items]

    def votes(self, items: Sequence[AnyItem]) -> Votes:
        return votes_of(items, [self.opinions[item.id].signals for item in items])


class Candidate(NamedTuple):
    version: Version
    free_steps: tuple[str, ...] = ()
    """Without any, its verdicts are taken as they are."""

    @property
    def steps(self) -> tuple[str, ...]:
        return (*self.free_steps, *self.version.steps)

    def calibration(self, items: Sequence[AnyItem]) -> Calibration | None:
        if not self.free_steps:
            return None
        return Calibration.fitted(self.version.votes(self.version.unseen(items)), self.free_steps)

    def verdicts(self, fitted_on: Sequence[AnyItem], items: Sequence[AnyItem]) -> list[Verdict]:
        if not (calibration := self.calibration(fitted_on)):
            return self.version.verdicts(items)
        opinions = [self.version.opinions[item.id] for item in items]
        return [
            calibration.corrected(opinion.verdict, item, opinion.reviews)
            for item, opinion in zip(items, opinions, strict=True)
        ]

    def judge(self, fitted_on: Sequence[AnyItem]) -> Judge:
        taught = self.version.judge
        if not self.steps:  # A judge by itself would forget an aggregation that is not its own.
            return taught if taught.untuned_aggregation else taught.judge
        return replace(
            taught,
            calibration=self.calibration(fitted_on),
            calibrated_for=basis_of(taught),
            kept=self.steps,
            fitted_on=frozenset(keys_of(item)[0] for item in fitted_on),
        )


class Attempt(NamedTuple):
    step: str
    before: Candidate
    after: Candidate
    is_supported: bool


@dataclass(frozen=True)
class Measure:
    """Kappa, or for ratings RMSE. A gain is positive in both."""

    kind: Kind
    seed: int
    weights: Mapping[str, float]
    """By id. They differ from 1 where the labelled items are no random sample."""

    @property
    def name(self) -> str:
        return "RMSE" if self._is_error else "kappa"

    def rivals(self, items: Sequence[AnyItem], *verdicts: Sequence[Verdict]) -> Rivals:
        return self.kind.rivals(
            items, verdicts, self.seed, [self.weights.get(i.id, 1) for i in items]
        )

    def score(self, rivals: Rivals, judge: int) -> Estimate:
        return rivals.score(judge, rivals.plain if self._is_error else None)

    def gain(self, rivals: Rivals) -> Estimate:
        """Of the second judge over the first."""
        return (
            rivals.lead((0, 1), statistic=rivals.plain) if self._is_error else rivals.lead((1, 0))
        )

    @property
    def _is_error(self) -> bool:
        return self.kind.plain_figure[0] == "rmse"


@dataclass(frozen=True)
class Climb:
    """The steps in turn, each on top of those that were supported before it."""

    versions: Sequence[Version]
    """The untuned judge, and then each rewording in the order in which it was made."""
    items: Sequence[AnyItem]
    free_steps: Collection[str]
    measure: Measure

    @cached_property
    def attempts(self) -> list[Attempt]:
        untuned = Candidate(self.versions[0])
        # Calibration is where the climb starts, since it takes away what a new wording only shifts.
        best = untuned._replace(free_steps=(THRESHOLD,)) if self.free_steps else untuned
        attempts = [Attempt(THRESHOLD, untuned, best, True)] if self.free_steps else []
        steps: list[str | Version] = [*self._available(), *self.versions[1:]]
        for step in steps:
            if isinstance(step, Version):
                name, rival = step.steps[-1], best._replace(version=step)
            else:
                name, rival = step, best._replace(free_steps=(*best.free_steps, step))
            attempts.append(Attempt(name, best, rival, self._beats(rival, best, name)))
            best = rival if attempts[-1].is_supported else best
        return attempts

    @property
    def top(self) -> Candidate:
        return next(self._from_the_top(), Candidate(self.versions[0]))

    @cached_property
    def chosen(self) -> Candidate:
        """The highest that beats both chance and the untuned judge, and otherwise that judge."""
        if (best := next(filter(self._is_a_gain, self._from_the_top()), None)) is None:
            return Candidate(self.versions[0])
        plain, items = Candidate(best.version), best.version.unseen(self.items)
        before, after = (list(map(_number, c.verdicts(items, items))) for c in (plain, best))
        return plain if np.array_equal(before, after, equal_nan=True) else best

    def validated(self, first: Candidate, second: Candidate) -> Rivals:
        items = self._unseen_by(first, second)
        verdicts = (
            list(map(_verdict, items, self._cross_validated(candidate, items).decided))
            for candidate in (first, second)
        )
        return self.measure.rivals(items, *verdicts)

    def _from_the_top(self) -> Iterator[Candidate]:
        return (attempt.after for attempt in reversed(self.attempts) if attempt.is_supported)

    def _is_a_gain(self, candidate: Candidate) -> bool:
        rivals = self.validated(Candidate(self.versions[0]), candidate)
        gain = self.measure.gain(rivals)
        if gain.value is None or gain.low is None:
            return False
        noise = (gain.value - gain.low) / 2
        beats_chance = rivals.one_of_many(rivals.score(1), _WAYS_TO_BE_LUCKY).sign > 0
        return beats_chance and gain.value > SUPPORT * noise + ROUNDING_ERROR

    def _available(self) -> Iterator[str]:
        """The further free steps that this data has anything for."""
        votes = self.versions[0].votes(self.items)
        for step in (step for step in FREE_STEPS[1:] if step in self.free_steps):
            if (seat := FREE_MEMBERS.get(step)) is None:
                varies = len(np.unique(votes.task_names)) > 1
            else:
                varies = seat in votes.seats and len(np.unique(votes.margins_for([seat]))) > 1
            if varies:
                yield step

    def _beats(self, rival: Candidate, holder: Candidate, step: str) -> bool:
        """By squared error, which is far steadier than kappa. Only verdicts show a tie band."""
        items = self._unseen_by(rival, holder)
        votes = holder.version.votes(items)

        def losses(candidate: Candidate) -> Floats:
            forecast = self._cross_validated(candidate, items)
            if step == "sources" and votes.pairwise:
                return np.asarray(forecast.decided != votes.labels, dtype=float)
            worst = float(np.ptp(votes.labels))  # Failing on hard items must not pay.
            return np.nan_to_num(forecast.expected - votes.labels, nan=worst) ** 2

        lead = losses(holder) - losses(rival)
        return bool(lead.mean() > SUPPORT * standard_error(lead, votes.clusters) + ROUNDING_ERROR)

    def _unseen_by(self, first: Candidate, second: Candidate) -> list[AnyItem]:
        return first.version.unseen(second.version.unseen(self.items))

    def _cross_validated(self, candidate: Candidate, items: Sequence[AnyItem]) -> Forecast:
        plain = np.array(list(map(_number, candidate.version.verdicts(items))))
        if not candidate.free_steps:
            return Forecast(plain, plain)
        votes, forecasts = candidate.version.votes(items), np.empty((2, len(items)))
        for left_out in folds(votes, self.measure.seed):
            calibration = Calibration.fitted(votes.rows(~left_out), candidate.free_steps)
            tested = votes.rows(left_out)
            margins = tested.margins_for(calibration.panel.members)
            forecasts[:, left_out] = calibration.forecast(margins, tested.task_names)
        forecasts[:, np.isnan(plain)] = np.nan
        return Forecast(*forecasts)


def _number(verdict: Verdict) -> float:
    if verdict.verdict:
        return SIGN[verdict.verdict]
    return np.nan if verdict.score is None else verdict.score


def _verdict(item: AnyItem, number: float) -> Verdict:
    if np.isnan(number):
        return Verdict(item.id)
    is_pair = len(item.responses) > 1
    return Verdict(item.id, outcome_of(number)) if is_pair else Verdict(item.id, score=number)
