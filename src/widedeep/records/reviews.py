"""What judging gives: reviews with their usage, each seat's ballot, and verdicts."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import fsum
from numbers import Real
from operator import attrgetter
from typing import Any, NamedTuple, Self, TypeVar

from widedeep.errors import InputError
from widedeep.records.outcomes import (
    HIGHEST_SCORE,
    LOWEST_SCORE,
    SIGN,
    Number,
    Order,
    Outcome,
    outcome_of,
    plurality,
    require_number,
    require_outcome,
)

T = TypeVar("T")
Key = TypeVar("Key", bound=Hashable)

OK = "ok"
"""The status of a review or verdict that exists. Any other status says why there is none."""


@dataclass(frozen=True, slots=True)
class Usage:
    """What some calls took. None means unknown, and one unknown makes a total unknown.

    Attributes:
        cached_tokens: The part of `prompt_tokens` that the provider served from its prefix cache.

    Example:
        >>> Usage.total([Usage(calls=1, cost_usd=0.5), Usage.unknown()]).cost_usd is None
        True
    """

    calls: int = 0
    prompt_tokens: int | None = 0
    cached_tokens: int | None = 0
    completion_tokens: int | None = 0
    cost_usd: float | None = 0.0
    model_seconds: float | None = 0.0

    @classmethod
    def unknown(cls, calls: int = 1) -> Self:
        return cls(calls, None, None, None, None, None)

    @classmethod
    def total(cls, usages: Iterable["Usage"]) -> Self:
        parts = list(usages)

        def add(name: str, adder: Any) -> Any:
            values = [getattr(part, name) for part in parts]
            return None if None in values else adder(values)

        # fsum is exact, so a total does not depend on the order in which replies arrived.
        return cls(
            add("calls", sum),
            add("prompt_tokens", sum),
            add("cached_tokens", sum),
            add("completion_tokens", sum),
            add("cost_usd", fsum),
            add("model_seconds", fsum),
        )


class Seat(NamedTuple):
    """One voter: a judge at one layer or round. It votes once, from all the orders it saw."""

    judge: str
    layer: int


_LATER_FIELDS = ("response", "against", "grade", "criteria")


@dataclass(frozen=True, slots=True)
class Review:
    """One judge's opinion of one pair, in one order, at one layer or round.

    `order` says how the responses were shown. Everything else is in the pair's own order: a
    `vote` of "a" always means `response_a`. A failed review has no vote and no scores.

    A review of an `Item` names its `response`, and holds either that one's `grade` or a `vote` on
    the pair of `response` as a and `against` as b.

    Attributes:
        probabilities: Of a, b and a tie.
        criteria: Under each of several criteria, the response's grade, or a's and b's scores.
        workings: Whatever the judge's own `extras` need. It is not stored.

    Example:
        >>> review = Review("pair-1", "my-judge", order="ba", vote="a", scores=(8, 3))
    """

    pair_id: str
    judge: str
    order: Order = "ab"
    layer: int = 1
    status: str = OK
    vote: Outcome | None = None
    scores: tuple[float, float] | None = None
    probabilities: tuple[float, float, float] | None = None
    role: str | None = None
    model: str | None = None
    text: str = ""
    usage: Usage = Usage()
    response: int | None = None
    against: int | None = None
    grade: Number | None = None
    criteria: Mapping[str, tuple[float, ...]] | None = field(default=None, hash=False)
    workings: Any = field(default=None, compare=False)

    def __post_init__(self) -> None:
        require_outcome("A review's vote", self.vote)
        require_number("A review's grade", self.grade)

    def to_dict(self) -> dict[str, Any]:
        """Without the later fields that it does not use: stored hashes were taken without them."""
        values = {name: getattr(self, name) for name in self.__dataclass_fields__}
        del values["workings"]
        return {k: v for k, v in values.items() if v is not None or k not in _LATER_FIELDS}

    def __repr__(self) -> str:
        return f"Review({', '.join(f'{k}={v!r}' for k, v in self.to_dict().items())})"

    @property
    def ok(self) -> bool:
        return self.status == OK

    @property
    def seat(self) -> Seat:
        return Seat(self.judge, self.layer)


@dataclass(frozen=True, slots=True)
class Verdict:
    """The decision on one item: a pair's `verdict`, one response's `score`, the `best` of several.

    Attributes:
        status: "ok", or the reason why all three are None.
        score: A rating, or 1 or 0 for pass or fail.
        criteria: The score under each of several criteria.
        leaders: The responses at the top. Of identical ones, only the first.
        scores: Each of several responses' mean grade, or its wins.

    Example:
        >>> Verdict("pair-1", "a").decided, Verdict("pair-2", status="no_consensus").decided
        (True, False)
    """

    id: str
    verdict: Outcome | None = None
    status: str = OK
    confidence: float | None = None
    score: Number | None = None
    criteria: Mapping[str, Number] = field(default_factory=dict, hash=False)
    leaders: tuple[int, ...] = ()
    scores: tuple[float | None, ...] = ()

    @property
    def best(self) -> int | None:
        """None if the top is tied."""
        return self.leaders[0] if len(self.leaders) == 1 else None

    @property
    def decided(self) -> bool:
        return bool(self.verdict or self.leaders) or self.score is not None

    def __post_init__(self) -> None:
        require_outcome("A verdict", self.verdict)
        require_number("A score", self.score)
        if not isinstance(self.confidence, Real | None):
            raise InputError(f"A confidence must be a number or None, not {self.confidence!r}.")


class Ballot(NamedTuple):
    """What one seat says, from all its orders together."""

    vote: Outcome
    margin: float
    """Response a's lead, from -1 to 1."""


def margin(review: Review) -> float:
    """Response a's lead in one successful review, from -1 to 1."""
    if review.scores:
        return (review.scores[0] - review.scores[1]) / (HIGHEST_SCORE - LOWEST_SCORE)
    assert review.vote is not None, "a failed review has no margin"
    return SIGN[review.vote]


def grouped(values: Iterable[T], key: Callable[[T], Key]) -> dict[Key, list[T]]:
    """In order of first appearance. A key that never appeared has an empty list."""
    groups = defaultdict(list)
    for value in values:
        groups[key(value)].append(value)
    return groups


def by_seat(reviews: Iterable[Review]) -> dict[Seat, list[Review]]:
    return grouped(reviews, attrgetter("seat"))


def by_pair(reviews: Iterable[Review]) -> dict[str, list[Review]]:
    return grouped(reviews, attrgetter("pair_id"))


def ballot(reviews: Sequence[Review]) -> Ballot | None:
    """One seat's ballot. A seat that lost an order casts none: the other would favour a side."""
    if not all(review.ok for review in reviews):
        return None
    lead = fsum(map(margin, reviews)) / len(reviews)
    if chances := [review.probabilities for review in reviews if review.probabilities]:
        return Ballot(plurality(*map(fsum, zip(*chances, strict=True))), lead)
    return Ballot(outcome_of(lead), lead)
