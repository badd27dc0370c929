"""What it costs to ask some of the members, per thousand pairs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from math import fsum, inf
from numbers import Real
from typing import NamedTuple, Self

import numpy as np

from widedeep.errors import require, suggest
from widedeep.panels.vote_matrix import Indices
from widedeep.records import DECIMALS, ROUNDING_ERROR, Seat

PAIRS = 1000


class Cost(NamedTuple):
    usd: float | None
    calls: float

    @classmethod
    def per_thousand(cls, usd: float | None, calls: int, pairs: int) -> Self:
        scale = PAIRS / max(1, pairs)
        return cls(usd and usd * scale, calls * scale)

    @classmethod
    def total(cls, costs: Sequence["Cost"], times: Sequence[float] | None = None) -> Self:
        """The sum of the costs, each taken so many `times`. One unknown price makes it unknown."""
        parts = list(zip(costs, times or [1.0] * len(costs), strict=True))
        priced = all(cost.usd is not None for cost in costs)
        usd = fsum(n * (cost.usd or 0) for cost, n in parts) if priced else None
        return cls(usd, round(fsum(n * cost.calls for cost, n in parts), 6))


@dataclass(frozen=True)
class Costs:
    each: Mapping[Seat, Cost]
    """A seat at layer 0 is no member: it stands for calls that all the others of its run need."""
    origins: Mapping[str, str] = field(default_factory=dict)
    """Which run each judge sat in, where there are several."""

    @classmethod
    def equal(cls, seats: Sequence[Seat]) -> Self:
        return cls(dict.fromkeys(seats, Cost(None, PAIRS)))

    @property
    def unpriced(self) -> list[str]:
        return sorted({seat.judge for seat, cost in self.each.items() if cost.usd is None})

    def with_prices(self, prices: Mapping[str, float]) -> Self:
        """Set the dollars for judges named exactly, or by a pattern such as `gpt-4*`."""
        each, judges = dict(self.each), {seat.judge for seat in self.each}
        for pattern, usd in prices.items():
            is_amount = isinstance(usd, Real) and 0 <= usd < inf
            require(is_amount, f"--price takes JUDGE=USD, not '{pattern}={usd}'.")
            named = {pattern} & judges or {name for name in judges if fnmatchcase(name, pattern)}
            require(named, f"There is no judge '{pattern}' to price. {suggest(pattern, judges)}")
            each |= {seat: each[seat]._replace(usd=usd) for seat in each if seat.judge in named}
        priced = replace(self, each=each)
        unpriced = ", ".join(map(repr, priced.unpriced))
        require(not (prices and unpriced), f"Give a --price for {unpriced} too.")
        return priced

    def of(self, seats: Sequence[Seat], skipped: Sequence[Seat] = ()) -> Cost:
        """A seat reads all the layers before it, so those are paid for even if it is skipped."""
        depth: Counter[str | None] = Counter()
        for seat in (*seats, *skipped):
            origin = self.origins.get(seat.judge)
            depth[origin] = max(depth[origin], seat.layer)
        return Cost.total(
            [
                cost
                for seat, cost in self.each.items()
                if seat in seats or seat.layer < depth[self.origins.get(seat.judge)]
            ]
        )

    def stopping_early(self, seats: Sequence[Seat], asked: Indices) -> Cost:
        """The mean cost, when each pair takes only its first `asked` seats."""
        sizes, pairs = np.unique(asked, return_counts=True)
        costs = [self.of(seats[:size], skipped=seats[size:]) for size in sizes]
        return Cost.total(costs, (pairs / len(asked)).tolist())

    def rank(self, seats: Sequence[Seat]) -> tuple[float, float]:
        """Sorts the cheaper first: by dollars if every judge has a price, then by calls."""
        usd, calls = self.of(seats)
        return (0.0 if usd is None or self.unpriced else round(usd, DECIMALS), calls)

    def affordable(self, seats: Sequence[Seat], max_usd: float | None) -> list[Seat]:
        """The seats in order, passing over each one that would break the limit."""
        kept: list[Seat] = []
        for seat in seats:
            if max_usd is None or self.rank([*kept, seat])[0] <= max_usd + ROUNDING_ERROR:
                kept.append(seat)
        return kept
