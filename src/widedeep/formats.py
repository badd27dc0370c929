"""Numbers as people read them. An unknown value says so, and is never shown as 0."""

from collections.abc import Iterable
from typing import Any

UNKNOWN = "unknown"
FEWEST_QUESTIONS = 8
"""The intervals are checked from this many questions up. With fewer, they come with a warning."""


def number(value: float | None, digits: int = 3) -> str:
    return UNKNOWN if value is None else f"{value:z,.{digits}f}"


def count(value: float | None) -> str:
    return number(value, digits=0)


def counted(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def listed(items: Iterable[str], last: str = "and") -> str:
    *most, final = list(items) or ["none"]
    return f"{', '.join(most)} {last} {final}" if most else final


def percent(value: float | None, digits: int = 1) -> str:
    return UNKNOWN if value is None else f"{value:z.{digits}%}"


def with_interval(
    value: float | None, low: float | None, high: float | None, digits: int = 3
) -> str:
    if value is None or low is None or high is None:
        return number(value, digits)
    return f"{number(value, digits)} [{number(low, digits)}, {number(high, digits)}]"


def interval(figure: Any, digits: int = 3) -> str:
    """Of an `Estimate`."""
    return with_interval(figure.value, figure.low, figure.high, digits)


def too_few_questions(data: str, questions: int) -> list[str]:
    """A warning if the figures on this data rest on too few questions, and else nothing."""
    if not 0 < questions < FEWEST_QUESTIONS:
        return []
    return [
        f"On {data}, the figures rest on {counted(questions, 'question')}. With under "
        f"{FEWEST_QUESTIONS}, the intervals may be too narrow, however many pairs each has."
    ]


def dollars(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    if 0 < value < 0.0001:
        return "under $0.0001"
    return f"${value:,.4f}" if 0 < value < 1 else f"${value:,.2f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return UNKNOWN
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
