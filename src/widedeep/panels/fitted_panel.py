"""A fitted panel: whom to ask, in what order, how to combine their votes and when to stop.

Votes are combined by a weighted sum or by a table of patterns. Both give a `score` whose sign is
the verdict, and a `lead`: the score so far, when only the first members have been asked.
`calibrate` turns either into the label to expect.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from widedeep.errors import require
from widedeep.panels.norms import Norms
from widedeep.panels.vote_matrix import LENGTH, Indices, Mask, Votes, filled, signs
from widedeep.records import ROUNDING_ERROR, Seat
from widedeep.stats.intervals import Floats

QUORUM = 0.5
"""The share of a panel's weight that must vote for a pair to have a verdict."""
VERDICT_EDGES = (-ROUNDING_ERROR, ROUNDING_ERROR)
SYMBOLS = np.array(list("b=a?"))
"""In a pattern: response b or a low rating, a tie or a middle one, a or a high one, no vote."""


@dataclass(frozen=True)
class WeightedSum:
    weights: tuple[float, ...]
    products: tuple[float, ...] = ()
    """A weight for every two members, in the order (1, 2), (1, 3), ..., (2, 3), ..."""
    intercept: float = 0.0
    signs_only: bool = False
    curve: tuple[tuple[float, ...], tuple[float, ...]] | None = None
    """Scores and the predictions at them. Without a curve, the score is a log-odds."""
    kind: Literal["weighted_sum"] = "weighted_sum"

    def score(self, margins: Floats) -> Floats:
        """The members that voted share the weight of those that did not, so a gap is no tie."""
        if not np.isnan(margins).any():
            return self._total(margins) + self.intercept
        stretch = 1 / np.maximum(self.share_heard(margins), QUORUM)
        return self._total(filled(margins), stretch) + self.intercept

    def lead(self, first: Floats) -> Floats:
        unasked = np.zeros((len(first), len(self.weights) - first.shape[1]))
        return self._total(np.hstack([filled(first), unasked]))

    def calibrate(self, scores: Floats) -> Floats:
        return np.interp(scores, *self.curve) if self.curve else np.tanh(scores / 2)

    def share_heard(self, margins: Floats) -> Floats:
        sizes = np.abs(self.weights)
        if self.products or not sizes.any():
            sizes = np.ones(len(sizes))
        share: Floats = ~np.isnan(margins) @ sizes / sizes.sum()
        return share

    def _total(self, cast: Floats, stretch: Floats | float = 1.0) -> Floats:
        total: Floats = stretch * ((signs(cast) if self.signs_only else cast) @ self.weights)
        return total + products(cast) @ self.products if self.products else total


@dataclass(frozen=True)
class JointTable:
    cells: dict[str, float]
    """The prediction for each pattern. One that is absent backs off to its longest known start."""
    edges: tuple[float, float] = VERDICT_EDGES
    kind: Literal["joint_table"] = "joint_table"

    def score(self, margins: Floats) -> Floats:
        return np.array([self._look_up(pattern) for pattern in patterns(margins, self.edges)])

    lead = score

    def calibrate(self, scores: Floats) -> Floats:
        return scores

    def share_heard(self, margins: Floats) -> Floats:
        return np.asarray(np.mean(~np.isnan(margins), axis=1))

    def unseen_share(self, margins: Floats) -> float:
        return float(np.mean([p not in self.cells for p in patterns(margins, self.edges)]))

    def _look_up(self, pattern: str) -> float:
        while pattern not in self.cells:
            pattern = pattern[:-1]
        return self.cells[pattern]


Model = WeightedSum | JointTable


@dataclass(frozen=True)
class FittedPanel:
    members: tuple[Seat, ...]
    family: str
    model: Model
    tie_band: float = 0.0
    """A score this near to 0 is a tie."""
    stop_at: float | None = None
    """With early stop, the lead that settles a pair. None if no lead is safe."""
    norms: Norms | None = None
    """Only a panel of ratings has them."""

    def __post_init__(self) -> None:
        size = len(self.members)
        require(
            self.judges and size == len(set(self.members)), "a panel needs members, each named once"
        )
        require(self.tie_band >= 0, "tie_band must not be negative")
        require(self.stop_at is None or self.stop_at > 0, "stop_at must be above 0")
        means = self.norms.means.values() if self.norms else ()
        require(all(len(row) == size + 1 for row in means), "the norms are incomplete")
        if isinstance(model := self.model, WeightedSum):
            scores, predictions = model.curve or ((0.0,), (0.0,))
            require(len(model.weights) == size, "there must be one weight for each member")
            require(len(model.products) in (0, size * (size - 1) // 2), "products are missing")
            require(0 < len(scores) == len(predictions), "the curve is incomplete")
        else:
            require("" in model.cells, "the table has no overall mean")

    @property
    def judges(self) -> tuple[Seat, ...]:
        """The members that have to be asked."""
        return tuple(seat for seat in self.members if seat != LENGTH)

    @property
    def weights(self) -> tuple[float, ...]:
        """Each member's, or none where they count only together."""
        model = self.model
        return model.weights if isinstance(model, WeightedSum) and not model.products else ()

    def predict(self, votes: Votes) -> Floats:
        """The label to expect for each row, or NaN where too few members voted."""
        return self.expected(votes.margins_for(self.members), votes.task_names)

    def expected(self, margins: Floats, tasks: Collection[str]) -> Floats:
        predicted = predict(self.model, self.inputs(margins, tasks))
        labels = self.norms.restored(predicted, tasks) if self.norms else predicted
        return np.where(self._quorate(margins), labels, np.nan)

    def inputs(self, margins: Floats, tasks: Collection[str]) -> Floats:
        """What the model reads: votes as they are, and ratings less their norms."""
        return margins - self.norms.usual(tasks)[:, :-1] if self.norms else margins

    def verdicts(self, votes: Votes) -> Floats:
        """Each pair's sign, or each response's rating."""
        if self.norms:
            return self.predict(votes)
        return signs(self.scores(votes.margins_for(self.members)), self.tie_band)

    def scores(self, margins: Floats) -> Floats:
        return np.where(self._quorate(margins), self.model.score(margins), np.nan)

    def settles(self, leads: Floats) -> Mask:
        return np.abs(leads) >= (self.stop_at or np.inf) - ROUNDING_ERROR

    def leads(self, margins: Floats) -> Floats:
        """A column for the lead after each member but the last."""
        leads = [self.model.lead(margins[:, :asked]) for asked in range(1, len(self.members))]
        return np.reshape(leads, (len(leads), len(margins))).T * self._judged(margins)[:, :-1]

    def stop_early(self, votes: Votes) -> tuple[Floats, Indices]:
        """Each row's verdict under early stop, and how many members it took."""
        leads = self.leads(votes.margins_for(self.members))
        return first_settled(leads, self.settles(leads), self.verdicts(votes))

    def _quorate(self, margins: Floats) -> Mask:
        has_quorum = self.model.share_heard(margins) >= QUORUM - ROUNDING_ERROR
        return has_quorum & self._judged(margins)[:, -1]

    def _judged(self, margins: Floats) -> Mask:
        """Whether a judge has voted yet, after each member. Length alone settles nothing."""
        is_judge = [seat != LENGTH for seat in self.members]
        return np.logical_or.accumulate(~np.isnan(margins) & is_judge, axis=1)


def member_name(seat: Seat) -> str:
    return seat.judge if seat.layer <= 1 else f"{seat.judge}, layer {seat.layer}"


def first_settled(leads: Floats, settled: Mask, in_full: Floats) -> tuple[Floats, Indices]:
    """The verdict at each row's first settled lead, or else the whole panel's, and its place."""
    stops = np.column_stack([settled, np.ones(len(leads), dtype=bool)]).argmax(axis=1)
    return np.column_stack([signs(leads), in_full])[np.arange(len(leads)), stops], stops + 1


def predict(model: Model, margins: Floats) -> Floats:
    return model.calibrate(model.score(margins))


def products(cast: Floats) -> Floats:
    first, second = _couples(cast.shape[1])
    return cast[:, first] * cast[:, second]


@cache
def _couples(members: int) -> tuple[Indices, ...]:
    return np.triu_indices(members, 1)


def levels(margins: Floats, edges: tuple[float, float]) -> Indices:
    """Each vote as its place in `SYMBOLS`."""
    return np.where(
        np.isnan(margins), 3, (margins > edges[0]).astype(np.intp) + (margins > edges[1])
    )


def patterns(margins: Floats, edges: tuple[float, float]) -> list[str]:
    letters = np.ascontiguousarray(SYMBOLS[levels(margins, edges)])
    return list(letters.view(f"U{margins.shape[1]}").ravel().tolist())
