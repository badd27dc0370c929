"""MT-Bench's tables: each model's mean rating or win rate, overall, by turn and by category."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from widedeep.records import grouped
from widedeep.stats.intervals import Estimate, Scale
from widedeep.stats.missing import bounded_mean, known_mean


class Mark(NamedTuple):
    """What a model got for one answer: a rating, or 1, a half or 0 for a win, a tie or a loss."""

    model: str
    question: str
    turn: int
    category: str | None
    value: float | None
    """None if the judge failed."""


@dataclass(frozen=True)
class ModelScore:
    model: str
    judged: int
    failed: int
    mean: Estimate
    by_turn: dict[str, float | None]
    by_category: dict[str, float | None]


def standings(marks: Sequence[Mark], seed: int, scale: Scale) -> list[ModelScore]:
    """Highest first. A failure enters no mean, and its interval covers whatever that could be."""
    models = sorted(grouped(marks, lambda mark: mark.model).items())
    rows = [_standing(model, of_model, seed, scale) for model, of_model in models if model]
    return sorted(rows, key=lambda row: (row.mean.value is None, -(row.mean.value or 0)))


def _standing(model: str, marks: Sequence[Mark], seed: int, scale: Scale) -> ModelScore:
    values: Any = [mark.value for mark in marks]
    return ModelScore(
        model,
        judged=len(marks) - values.count(None),
        failed=values.count(None),
        mean=bounded_mean(values, [mark.question for mark in marks], seed, scale),
        by_turn=_means(grouped(marks, lambda mark: str(mark.turn))),
        by_category=_means(grouped(marks, lambda mark: mark.category or "")),
    )


def _means(parts: Mapping[str, Sequence[Mark]]) -> dict[str, float | None]:
    return {name: known_mean(mark.value for mark in parts[name]) for name in sorted(parts) if name}
