"""The contract that every judging method meets."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

from widedeep.aggregation import Fitted
from widedeep.errors import require
from widedeep.judge_spec import spec_of
from widedeep.judges.session import Session
from widedeep.kinds import kind_for
from widedeep.records import AnyItem, GradeScale, Pair, Review, Verdict


@runtime_checkable
class Judge(Protocol):
    """A name and a way to review an item. docs/extending.md lists what else a judge may have.

    Example:
        >>> class First:
        ...     name = "first"
        ...     async def review(self, pair, session):
        ...         return [Review(pair.id, self.name, vote="a")]
        >>> evaluate("demo", First()).metrics["verdicts"]
        {'a': 8}
    """

    @property
    def name(self) -> str:
        """A short name for tables and run folders."""

    async def review(self, pair: Pair, session: Session) -> list[Review]:
        """Review one pair. A review that failed is returned with its reason, not left out."""


@dataclass(frozen=True)
class Extras:
    """Results that only one method has."""

    metrics: Mapping[str, Any] = field(default_factory=dict)
    tables: Mapping[str, list[dict[str, Any]]] = field(default_factory=dict)
    """Stored under `metrics["tables"]`, and printed under their titles."""
    files: Mapping[str, Iterable[str]] = field(default_factory=dict)
    """Text for the run folder, in parts. It may quote the pairs, so git ignores it."""

    def __or__(self, other: "Extras") -> "Extras":
        return Extras(**{key: {**part, **getattr(other, key)} for key, part in vars(self).items()})


@runtime_checkable
class HasExtras(Protocol):
    def extras(
        self, pairs: Sequence[Any], reviews: Sequence[Review], verdicts: Sequence[Verdict]
    ) -> Extras: ...


def require_fit(judge: Judge, items: Sequence[AnyItem]) -> None:
    """Raise if the judge can say nothing of these items."""
    spec = spec_of(judge)
    kind_for(items[0], spec.scale).check(items, spec)
    spec.require_fit(items)


def require_untuned(members: Iterable[object]) -> None:
    require(
        not any(isinstance(member, Fitted) for member in members),
        "A tuned judge can't be part of another, which would drop what was fitted and be measured "
        "on labels that it has seen. Use the untuned one, and tune the whole.",
    )


def require_scale(scale: GradeScale, items: Sequence[AnyItem]) -> None:
    kind_for(items[0]).require_scale(scale)
