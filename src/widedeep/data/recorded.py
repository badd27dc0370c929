"""Verdicts that were given elsewhere, as reviews: a public set's, or a user's table of votes."""

from collections.abc import Iterable
from typing import Any, Protocol, runtime_checkable

from widedeep.data.catalogue import SETS, PublicSet
from widedeep.data.sets.reading import DEBATE as DEBATE
from widedeep.data.votes_file import read_votes as read_votes
from widedeep.errors import require
from widedeep.records import Review

RECORDED_SETS = tuple(name for name, entry in SETS.items() if entry.recorded)


@runtime_checkable
class Recording(Protocol):
    """A data source that may come with its judges' verdicts."""

    @property
    def is_recorded(self) -> bool:
        """Known without reading or fetching anything."""

    def recorded_reviews(self) -> list[Review]:
        """The reviews of all its pairs, sampled or not."""


def load_recorded(name: str) -> tuple[list[Any], list[Review]]:
    """A public set's pairs or items, and its judges' reviews of them.

    Reviews come pair by pair, with the judges in alphabetical order, which owes nothing to the
    labels. A debate follows, round by round; its reviews have the role `DEBATE`. A judge's
    repeated grades come in the order in which they were drawn.
    """
    require(
        PublicSet(name).is_recorded,
        f"The set '{name}' has no recorded verdicts. These do: {', '.join(RECORDED_SETS)}.",
    )
    return PublicSet(name).content


def without_debate(reviews: Iterable[Review]) -> list[Review]:
    """The reviews that judges gave alone."""
    return [review for review in reviews if review.role != DEBATE]
