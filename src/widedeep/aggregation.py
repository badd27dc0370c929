"""Turning an item's reviews into its verdict."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from math import fsum
from statistics import fmean
from typing import Any, Literal, Protocol, runtime_checkable

from widedeep.errors import blaming, checked, require
from widedeep.records import (
    ALONE,
    ROUNDING_ERROR,
    SET_REFERENCE,
    SIGN,
    TEXTS_MISSING,
    Ballot,
    Outcome,
    Review,
    Seat,
    Verdict,
    ballot,
    by_seat,
    majority,
    outcome_of,
)

Layers = Literal["all", "first", "last"]
NextWave = Callable[[Sequence[Review], Sequence[Seat], bool], Sequence[Seat]]
TOO_FEW_REVIEWS = "too_few_reviews"
_LABELS = ("label", "human_votes", "human_labels", "criterion_labels")


@runtime_checkable
class Aggregator(Protocol):
    """Turns an item's reviews into a `Verdict`. Any object with `decide` is one.

    Example:
        >>> class First:
        ...     def decide(self, pair_id, reviews):
        ...         return Verdict(pair_id, reviews[0].vote)
        >>> isinstance(First(), Aggregator)
        True
    """

    def decide(self, pair_id: str, reviews: Sequence[Review], *args: Any, **named: Any) -> Verdict:
        """The verdict that one item's reviews give. Some may have failed, and have no vote.

        A third parameter named `item` gets the item, without its labels and other columns.
        """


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


@runtime_checkable
class Fitted(Protocol):
    """An aggregator or a judge that has learnt from labels, and so can't be measured by them."""

    def was_fitted_on(self, item: Any) -> bool | None:
        """None if it did not record its items."""


def verdict_of(aggregator: Aggregator, item: Any, reviews: Sequence[Review]) -> Verdict:
    """What the aggregator decides, checked."""
    decide = aggregator.decide
    sees_item = "item" in list(inspect.signature(decide).parameters)[2:]
    with blaming(decide) as culprit:
        verdict = decide(item.id, reviews, **({"item": unlabelled(item)} if sees_item else {}))
    require(
        isinstance(verdict, Verdict) and verdict.id == item.id,
        f"{culprit} must return a Verdict with the pair's id.",
    )
    return verdict


def unlabelled(item: Any) -> Any:
    """Without what people made of it. Any other column of its row may be a copy of that."""
    kept = {f.name: getattr(item, f.name) for f in fields(item) if f.name not in _LABELS}
    flags = (TEXTS_MISSING, ALONE, SET_REFERENCE)
    return type(item)(**kept | {"extra": {key: True for key in flags if item.extra.get(key)}})


def lead_of(
    aggregator: Aggregator | None,
    reviews: Sequence[Review],
    verdict: Outcome,
    confidence: float | None,
) -> float:
    """How far response a is ahead, from -1 to 1, before that is cut down to a verdict."""
    if isinstance(aggregator, Tally) and (lead := aggregator.lead(reviews)) is not None:
        return lead
    return SIGN[verdict] * (1 if confidence is None else confidence)


def share_of(agrees: Sequence[bool]) -> float | None:
    """A verdict's confidence. A lone opinion agrees with itself, which measures nothing."""
    return sum(agrees) / len(agrees) if len(agrees) > 1 else None


def waves_of(aggregator: Aggregator) -> NextWave:
    """The aggregator's choice of seats. One that makes none hears them all."""
    if not isinstance(aggregator, ChoosesSeats):
        return lambda reviews, waiting, early_stop: waiting

    def next_wave(reviews: Sequence[Review], waiting: Sequence[Seat], early_stop: bool) -> Any:
        with blaming(aggregator.next_wave) as culprit:
            wave = list(aggregator.next_wave(reviews, waiting, early_stop) or ())
        require(all(s in waiting for s in wave), f"{culprit} must return seats that are waiting.")
        return wave

    return next_wave


@dataclass(frozen=True)
class Tally(ABC):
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
        return Verdict(pair_id, winner, confidence=share_of([b.vote == winner for b in ballots]))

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
        asked = [review for review in reviews if review.seat in counted]
        graded = [review for review in asked if review.ok and review.grade is not None]
        return graded if self._quorate(len(graded), len(asked)) else []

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
class Vote(Tally):
    """Each seat casts one vote, and the most frequent wins.

    Args:
        layers: Whose seats count: those of "all" layers, the "first" or the "last".
        quorum: The share of those seats that must vote for there to be a verdict.

    Example:
        >>> Vote().decide("1", [Review("1", "judge", vote="b")]).verdict
        'b'
    """

    def _winner(self, ballots: Sequence[Ballot]) -> Outcome:
        return majority([cast.vote for cast in ballots]) or "tie"


@checked
@dataclass(frozen=True)
class Mean(Tally):
    """The higher mean score wins. Without scores, this is the sign of the sum of all votes.

    Args:
        layers: Whose seats count: those of "all" layers, the "first" or the "last".
        quorum: The share of those seats that must vote for there to be a verdict.

    Example:
        >>> Mean().decide("1", [Review("1", "judge", vote="a", scores=(8, 6))]).verdict
        'a'
    """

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
