"""A run's reviews as arrays: a row for each thing judged, and a column for each seat."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log1p
from typing import Self, cast

import numpy as np
from numpy.typing import NDArray

from widedeep.records import SIGN, AnyItem, Outcome, Review, Seat, margin
from widedeep.stats.intervals import Floats, cluster_codes

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Opinions:
    """A row is a pair, a graded response, or a game between two responses. NaN is unknown."""

    seats: list[Seat]
    values: Floats
    """By row, seat and order: response a's lead, or the grade."""
    votes: Floats
    """Likewise: 1 for a, -1 for b and 0 for a tie."""
    scores: Floats
    """By row, seat, order and side: the scores that were written."""
    lengths: Floats
    """By row: the log of a's length over b's, or of the one response's length."""
    labels: Floats
    """By row: what people said, where higher is better for a or for the one response."""
    clusters: NDArray[np.intp]

    @classmethod
    def of(cls, items: Sequence[AnyItem], reviews: Sequence[Review]) -> Self:
        # The later rounds of a debate have votes alone, and are meant to converge.
        usable = [r for r in reviews if r.ok and (r.layer <= 1 or r.scores or r.grade is not None)]
        usable = [r for r in usable if r.vote or r.scores or r.grade is not None]
        rows = [(review.pair_id, review.response, review.against) for review in usable]
        seats, judged = [review.seat for review in usable], list(dict.fromkeys(rows))
        table = np.full((len(judged), len(set(seats)), 2, 4), np.nan)
        orders = np.array([review.order == "ba" for review in usable], dtype=np.intp)
        figures = np.fromiter(map(_figures, usable), np.dtype((float, 4)), len(usable))
        table[cluster_codes(rows), cluster_codes(seats), orders] = figures
        item_of = {item.id: item for item in items}
        facts = [_length_and_label(item_of[name], *responses) for name, *responses in judged]
        lengths, labels = np.array(facts, dtype=float).reshape(-1, 2).T
        clusters = cluster_codes([item_of[name].cluster for name, _, _ in judged])
        values, votes, scores = table[..., 0], table[..., 1], table[..., 2:]
        return cls(list(dict.fromkeys(seats)), values, votes, scores, lengths, labels, clusters)

    @property
    def by_seat(self) -> Floats:
        """Each seat's opinion from its orders together. One that lost an order has none."""
        is_asked = np.isfinite(self.values).any(axis=0)
        return np.asarray(np.where(is_asked, self.values, 0).sum(axis=2) / is_asked.sum(axis=1))

    @property
    def layers(self) -> list[int]:
        return sorted({seat.layer for seat in self.seats})

    def in_layer(self, layer: int) -> Mask:
        return np.array([seat.layer == layer for seat in self.seats], dtype=bool)

    def mean(self, layer: int | None = None) -> Floats:
        """By row, over one layer's seats or over all."""
        columns = self.by_seat if layer is None else self.by_seat[:, self.in_layer(layer)]
        counts = np.isfinite(columns).sum(axis=1)
        return np.asarray(np.nansum(columns, axis=1) / np.where(counts, counts, np.nan))

    def questions(self, rows: Mask | np.bool_) -> int:
        return len(np.unique(self.clusters[rows]))


def _figures(review: Review) -> tuple[float, float, float, float]:
    if review.grade is not None:
        return review.grade, np.nan, np.nan, np.nan
    written = review.scores if review.scores and not review.probabilities else (np.nan, np.nan)
    return margin(review), SIGN[review.vote] if review.vote else np.nan, *written


def _length_and_label(
    item: AnyItem, response: int | None, against: int | None
) -> tuple[float, float | None]:
    lengths = [log1p(len(text)) for text in item.responses]
    if len(lengths) == 1:
        return lengths[0], cast(float | None, item.label)
    if response is None:  # The review is of the whole of a pair.
        return lengths[0] - lengths[1], SIGN.get(cast(Outcome, item.label))
    lead = lengths[response - 1] - (lengths[against - 1] if against else 0)
    return lead, None if item.label is None else (item.label == response) - (item.label == against)
