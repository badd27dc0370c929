"""Turning an item's reviews into its verdict."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from math import fsum
from statistics import fmean
from typing import Any, Literal, Protocol, TypeVar, runtime_checkable

from widedeep.errors import checked, require
from widedeep.records import (
    ROUNDING_ERROR,
    SCALES,
    SIGN,
    AnyItem,
    Ballot,
    GradeScale,
    Outcome,
    Review,
    Seat,
    Verdict,
    ballot,
    by_seat,
    kind_for,
    majority,
    outcome_of,
)

Layers = Literal["all", "first", "last"]
NextWave = Callable[[Sequence[Review], Sequence[Seat], bool], Sequence[Seat]]
TOO_FEW_REVIEWS = "too_few_reviews"

Key = TypeVar("Key", bound=Hashable)


@runtime_checkable
class Aggregator(Protocol):
    def decide(self, pair_id: str, reviews: Sequence[Review]) -> Verdict:
        """The verdict that one item's reviews give. Some may have failed, and have no vote."""


@runtime_checkable
class ChoosesSeats(Protocol):
    """An aggregator that saves calls by not hearing every seat."""

    def next_wave(
        self, reviews: Sequence[Review], waiting: Sequence[Seat], early_stop: bool
    ) -> Sequence[Seat]:
        """Which of the waiting seats to ask next, given the reviews so far. None ends the pair."""


@runtime_checkable
class Prepares(Protocol):
    """An aggregator that depends on who judges, or on what."""

    def prepare(self, judge: Any, pairs: Sequence[Any]) -> Aggregator:
        """The aggregator for this run. Raises `InputError` if the judge does not fit."""


def prepared(aggregator: Aggregator, judge: object, items: Sequence[AnyItem]) -> Aggregator:
    """The aggregator as it applies to this judge and these items."""
    kind = kind_for(items[0]) if items else "pairs"
    if kind == "best_of" and getattr(judge, "by", None):
        require(not isinstance(aggregator, Prepares), "judge.by cannot use a fitted panel.")
        return _Tournament(aggregator)
    if kind != "pairs" and isinstance(aggregator, _Tally):
        return (_Best if kind == "best_of" else _Score)(aggregator, scale_of(judge))
    return aggregator.prepare(judge, items) if isinstance(aggregator, Prepares) else aggregator


def lead_of(
    aggregator: Aggregator, reviews: Sequence[Review], verdict: Outcome, confidence: float | None
) -> float:
    """How far response a is ahead, from -1 to 1, before that is cut down to a verdict."""
    if isinstance(aggregator, _Tally) and (lead := aggregator.lead(reviews)) is not None:
        return lead
    return SIGN[verdict] * (1 if confidence is None else confidence)


def scale_of(judge: object) -> GradeScale | None:
    """None for a judge, such as a reward model, whose grades have no fixed range."""
    return getattr(judge, "scale", None)


def waves_of(aggregator: Aggregator) -> NextWave:
    """The aggregator's choice of seats. One that makes none hears them all."""
    if isinstance(aggregator, ChoosesSeats):
        return aggregator.next_wave
    return lambda reviews, waiting, early_stop: waiting


@dataclass(frozen=True)
class _Tally(ABC):
    """An aggregator that counts one ballot for each seat of the chosen layers."""

    layers: Layers = "all"
    quorum: float = 0.5
    """The share of those seats that must cast a ballot for the pair to have a verdict."""

    def __post_init__(self) -> None:
        require(0 <= self.quorum <= 1, "quorum must be between 0 and 1.")

    @abstractmethod
    def _winner(self, ballots: Sequence[Ballot]) -> Outcome: ...

    def _ballot(self, reviews: Sequence[Review]) -> Ballot | None:
        return ballot(reviews)

    def decide(self, pair_id: str, reviews: Sequence[Review]) -> Verdict:
        ballots, seats = self._ballots(reviews)
        if not self._quorate(len(ballots), seats):
            return Verdict(pair_id, None, TOO_FEW_REVIEWS)
        winner = self._winner(ballots)
        agreeing = sum(cast.vote == winner for cast in ballots)
        return Verdict(pair_id, winner, confidence=agreeing / len(ballots))

    def lead(self, reviews: Sequence[Review]) -> float | None:
        """The mean margin of the ballots."""
        ballots, _ = self._ballots(reviews)
        return fmean(cast.margin for cast in ballots) if ballots else None

    def next_wave(
        self, reviews: Sequence[Review], waiting: Sequence[Seat], early_stop: bool
    ) -> Sequence[Seat]:
        """With early stop, the fewest seats, in their fixed order, that could settle the pair."""
        if not early_stop:
            return waiting
        seats = by_seat(reviews)
        counted = self._counted([*seats, *waiting])
        pending = [seat for seat in counted if seat not in seats]
        ballots = [cast for seat in counted if seat in seats if (cast := self._ballot(seats[seat]))]
        for size in range(len(pending)):
            if self._quorate(len(ballots) + size, len(counted)) and any(
                self._is_settled([*ballots, *[extreme] * size], len(pending) - size)
                for extreme in _EXTREMES
            ):
                return pending[:size]
        return pending

    def graded(self, reviews: Sequence[Review]) -> list[Review]:
        """One response's successful reviews in the chosen layers, or none if too many failed."""
        counted = self._counted(list(by_seat(reviews)))
        own = [review for review in reviews if review.seat in counted]
        graded = [review for review in own if review.ok and review.grade is not None]
        return graded if self._quorate(len(graded), len(own)) else []

    def _ballots(self, reviews: Sequence[Review]) -> tuple[list[Ballot], int]:
        """Those cast in the chosen layers, and how many seats these have."""
        seats = by_seat(reviews)
        counted = self._counted(list(seats))
        return [cast for seat in counted if (cast := self._ballot(seats[seat]))], len(counted)

    def _is_settled(self, ballots: list[Ballot], remaining: int) -> bool:
        winner = self._winner(ballots)
        return all(
            self._winner([*ballots, *[extreme] * remaining]) == winner for extreme in _EXTREMES
        )

    def _quorate(self, ballots: int, seats: int) -> bool:
        return ballots > 0 and ballots >= self.quorum * seats - ROUNDING_ERROR

    def _counted(self, seats: list[Seat]) -> list[Seat]:
        if self.layers == "all" or not seats:
            return seats
        layer = (min if self.layers == "first" else max)(seat.layer for seat in seats)
        return [seat for seat in seats if seat.layer == layer]


_EXTREMES = (Ballot("a", 1), Ballot("b", -1), Ballot("tie", 0))


@checked
@dataclass(frozen=True)
class Vote(_Tally):
    """Each seat casts one vote, and the most frequent wins."""

    def _winner(self, ballots: Sequence[Ballot]) -> Outcome:
        return majority([cast.vote for cast in ballots]) or "tie"


@checked
@dataclass(frozen=True)
class Mean(_Tally):
    """The higher mean score wins. Without scores, this is the sign of the sum of all votes."""

    def _winner(self, ballots: Sequence[Ballot]) -> Outcome:
        return outcome_of(fsum(cast.margin for cast in ballots))


@checked
@dataclass(frozen=True)
class Swap(Vote):
    """MT-Bench's rule: a seat votes for a response only if it did so in both orders."""

    def _ballot(self, reviews: Sequence[Review]) -> Ballot | None:
        cast = ballot(reviews)
        if cast and len({review.vote for review in reviews}) > 1:
            return Ballot("tie", 0)
        return cast


@dataclass(frozen=True)
class _Score:
    """One response's mean grade. To pass, it needs more passes than fails."""

    tally: _Tally
    scale: GradeScale | None

    def decide(self, pair_id: str, reviews: Sequence[Review]) -> Verdict:
        if not (graded := self.tally.graded(reviews)):
            return Verdict(pair_id, status=TOO_FEW_REVIEWS)
        grades = _grades(graded)
        score, by_criterion = self._score(grades), defaultdict(list)
        for review in graded:
            for name, (grade,) in (review.criteria or {}).items():
                by_criterion[name].append(grade)
        return Verdict(
            pair_id,
            confidence=self.scale and fmean(abs(grade - score) < 1 for grade in grades),
            score=score,
            criteria={name: self._score(own) for name, own in by_criterion.items()},
        )

    def _score(self, grades: Sequence[float]) -> float:
        return int(fmean(grades) > 0.5) if self.scale == "pass_fail" else fmean(grades)


@dataclass(frozen=True)
class _Best:
    """The highest mean grade, among the responses that stayed in the race to its end.

    An ungraded response might have been the best, so it leaves no winner unless the quorum is 0.
    """

    tally: _Tally
    scale: GradeScale | None

    def decide(self, pair_id: str, reviews: Sequence[Review]) -> Verdict:
        of_response = _grouped(reviews, lambda review: review.response or 0)
        means = {number: self._mean(own) for number, own in sorted(of_response.items())}
        graded = {number: mean for number, mean in means.items() if mean is not None}
        scores = tuple(means.values())
        if not graded or (len(graded) < len(means) and self.tally.quorum):
            return Verdict(pair_id, status=TOO_FEW_REVIEWS, scores=scores)
        longest = max(len(of_response[number]) for number in graded)
        finishers = {n: mean for n, mean in graded.items() if len(of_response[n]) == longest}
        span = self.scale and SCALES[self.scale][1] - SCALES[self.scale][0]
        return _led_by(pair_id, finishers, scores, span)

    def _mean(self, reviews: Sequence[Review]) -> float | None:
        grades = _grades(self.tally.graded(reviews))
        return fmean(grades) if grades else None


@dataclass(frozen=True)
class _Tournament:
    """Each two responses are decided as a pair. The most wins is best, and a tie is half a win."""

    of_pairs: Aggregator

    def decide(self, pair_id: str, reviews: Sequence[Review]) -> Verdict:
        games = _grouped(reviews, lambda review: (review.response or 0, review.against or 0))
        wins: dict[int, float] = defaultdict(float)
        for (first, second), own in games.items():
            said = self.of_pairs.decide(pair_id, own)
            if said.verdict is None:
                return Verdict(pair_id, status=said.status)
            wins[first] += (1 + SIGN[said.verdict]) / 2
            wins[second] += (1 - SIGN[said.verdict]) / 2
        if not wins:
            return Verdict(pair_id, status=TOO_FEW_REVIEWS)
        return _led_by(pair_id, wins, tuple(wins[n] for n in sorted(wins)), len(wins) - 1)

    def next_wave(
        self, reviews: Sequence[Review], waiting: Sequence[Seat], early_stop: bool
    ) -> Sequence[Seat]:
        return waves_of(self.of_pairs)(reviews, waiting, early_stop)


def _led_by(
    item_id: str, finishers: dict[int, float], scores: tuple[float | None, ...], span: int | None
) -> Verdict:
    """The confidence is the lead over the runner-up, as a share of the greatest possible."""
    top, *rest = sorted(finishers.values(), reverse=True)
    leaders = tuple(n for n in sorted(finishers) if top - finishers[n] < ROUNDING_ERROR)
    confidence = (top - rest[0]) / span if span and rest else None
    return Verdict(item_id, confidence=confidence, leaders=leaders, scores=scores)


def _grades(reviews: Sequence[Review]) -> list[float]:
    return [review.grade for review in reviews if review.grade is not None]


def _grouped(reviews: Sequence[Review], key: Callable[[Review], Key]) -> dict[Key, list[Review]]:
    groups = defaultdict(list)
    for review in reviews:
        groups[key(review)].append(review)
    return groups
