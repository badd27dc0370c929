"""The terms in which a decision is given: outcomes, orders and scales."""

from collections.abc import Sequence
from math import isfinite
from numbers import Real
from typing import Literal

from widedeep.errors import InputError

Outcome = Literal["a", "b", "tie"]
Order = Literal["ab", "ba"]
GradeScale = Literal["1-10", "1-5", "pass_fail"]

Number = int | float
"""Not just float: a stored 1 must not come back as 1.0, or a hash of the data would change."""

OUTCOMES: tuple[Outcome, ...] = ("a", "b", "tie")
ORDERS: tuple[Order, ...] = ("ab", "ba")
MIRRORED: dict[Outcome, Outcome] = {"a": "b", "b": "a", "tie": "tie"}
SIGN: dict[Outcome, int] = {"a": 1, "b": -1, "tie": 0}

LOWEST_SCORE, HIGHEST_SCORE = 1, 10
SCALES: dict[GradeScale, tuple[int, int]] = {"1-10": (1, 10), "1-5": (1, 5), "pass_fail": (0, 1)}
"""The lowest and the highest grade."""

ROUNDING_ERROR = 1e-9
DECIMALS = 9
"""Computed values are ranked at this precision, since processors differ in their last digits."""


def outcome_of(margin: float) -> Outcome:
    """The outcome for response a's lead over response b."""
    if abs(margin) < ROUNDING_ERROR:
        return "tie"
    return "a" if margin > 0 else "b"


def require_outcome(name: str, value: object) -> None:
    if value is not None and value not in OUTCOMES:
        raise InputError(f"{name} must be 'a', 'b' or 'tie', not {value!r}.")


def require_number(name: str, value: object) -> None:
    if value is not None and not (isinstance(value, Real) and isfinite(value)):
        raise InputError(f"{name} must be a number or None, not {value!r}.")


def plurality(a: float, b: float, tie: float) -> Outcome:
    """The heaviest outcome. a level with b is a tie; a response level with "tie" wins."""
    return "tie" if tie > max(a, b) else outcome_of(a - b)


def majority(votes: Sequence[Outcome]) -> Outcome | None:
    """The plurality of the votes, or None if there are none."""
    return plurality(*map(votes.count, OUTCOMES)) if votes else None
