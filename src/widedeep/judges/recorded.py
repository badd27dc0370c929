"""Verdicts that real judges gave elsewhere, replayed as reviews. No model is called."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

from widedeep.data.recorded import DEBATE, RECORDED_SETS, Recording
from widedeep.data.sampling import draw
from widedeep.errors import checked, require, suggest
from widedeep.judges.racing import race, require_race
from widedeep.judges.session import Session
from widedeep.records import AnyItem, GradeScale, Item, Review, Seat, by_pair, by_seat


@checked
@dataclass(frozen=True)
class Recorded:
    """A panel of the data's recorded judges. It counts their calls, whose cost is unknown."""

    data: Any
    """The data source whose pairs are judged."""
    _: KW_ONLY
    members: Sequence[str] | None = None
    """In the order in which they are asked. None is every judge, in the data's order."""
    width: int | None = None
    shuffle: bool = False
    """Draw the members' order anew for each pair, so that a width stands for any such panel."""
    early_stop: bool = False
    debate: bool = False
    """Replay the recorded debate, and not the judges who voted alone. Aggregate its last layer."""
    seed: int = 0
    samples: int | None = None
    """Of a judge that graded each response several times, the most to hear. None is all."""
    gap: float = 1.0
    """With early stop, several responses race as in `BestOf`."""

    name = "recorded"
    models = ()
    aggregation = "vote"

    def __post_init__(self) -> None:
        require(
            isinstance(self.data, Recording) and self.data.is_recorded,
            f"data={getattr(self.data, 'name', self.data)} has no recorded verdicts. "
            f"Use one of {', '.join(RECORDED_SETS)}, or data=votes for your own.",
        )
        require(self.width is None or self.width >= 1, "width must be at least 1, or null.")
        require_race(self.samples, self.gap)
        if self.members is not None:
            require(self.members, "members must list at least one judge, or be null.")
            require(len(set(self.members)) == len(self.members), "members names a judge twice.")
        require(
            not (self.debate and (self.members or self.width or self.shuffle or self.early_stop)),
            "A debate is replayed whole: it takes no members, width, shuffle or early_stop.",
        )

    @property
    def scale(self) -> GradeScale | None:
        return getattr(self.data, "scale", None)

    async def review(self, pair: AnyItem, session: Session) -> list[Review]:
        recorded = by_seat(self._reviews.get(pair.id, ()))
        if self._has_grades:
            seats = [recorded[seat] for seat in self._seats(pair)]
            return await self._race(pair.as_item(), seats, session)

        async def consult(seats: Sequence[Seat]) -> list[Review]:
            reviews = [review for seat in seats for review in recorded[seat]]
            for review in reviews:
                session.count_recorded(review)
            return reviews

        if self.debate:
            return await consult(list(recorded))
        return await session.in_waves(self._seats(pair), consult, self.early_stop)

    async def _race(self, item: Item, seats: list[list[Review]], session: Session) -> list[Review]:
        grades = {n: [[r for r in seat if r.response == n] for seat in seats] for n in item.numbers}

        async def grade(number: int, sample: int) -> list[Review]:
            reviews = [seat[sample] for seat in grades[number] if sample < len(seat)]
            for review in reviews:
                session.count_recorded(review, sample)
            return reviews

        samples = self.samples or max(map(len, grades[1]))
        return await race(
            item.numbers, grade, samples, self.gap if self.early_stop else None, session
        )

    def _seats(self, pair: AnyItem) -> list[Seat]:
        judges = self._judges
        if self.shuffle:
            judges = sorted(judges, key=lambda judge: draw(self.seed, pair.id, judge))
        return [Seat(judge, 1) for judge in judges[: self.width]]

    @cached_property
    def _reviews(self) -> dict[str, list[Review]]:
        reviews = [r for r in self.data.recorded_reviews() if (r.role == DEBATE) == self.debate]
        require(reviews, f"data={self.data.name} has no recorded debate. scaleeval has one.")
        return by_pair(reviews)

    @cached_property
    def _has_grades(self) -> bool:
        return any(r.response for reviews in self._reviews.values() for r in reviews)

    @cached_property
    def _judges(self) -> Sequence[str]:
        known = list(dict.fromkeys(r.judge for reviews in self._reviews.values() for r in reviews))
        judges = self.members or known
        for judge in judges:
            require(
                judge in known,
                f"data={self.data.name} has no judge '{judge}'. {suggest(judge, known)}",
            )
        require(
            (self.width or 0) <= len(judges),
            f"width is {self.width}, but the judges are only: {', '.join(judges)}.",
        )
        return judges
