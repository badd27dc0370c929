"""A finding, and the bounds that keep luck from raising one."""

from math import atanh, sqrt, tanh
from typing import Literal, TypedDict

import numpy as np

from widedeep.records import ROUNDING_ERROR
from widedeep.stats.intervals import Floats, wilson

FEWEST_QUESTIONS = 20
_STANDARD_ERRORS = 2.33
"""One-sided 99%, since a run gets many checks."""


class Finding(TypedDict):
    check: Literal["length", "position", "alike", "copying", "same_roles", "ties", "pooled"]
    value: float
    text: str
    """One sentence, with what to try."""


def least_share(share: float, questions: int) -> float:
    """Wilson's lower bound. Items of one question count as one."""
    if questions < FEWEST_QUESTIONS:
        return 0.0
    return wilson(share, _STANDARD_ERRORS**2 / questions)[0]


def least_correlation(value: float, questions: int) -> float:
    """Fisher's lower bound."""
    if questions < FEWEST_QUESTIONS or not value > 0:
        return 0.0
    return tanh(atanh(min(value, 1 - ROUNDING_ERROR)) - _STANDARD_ERRORS / sqrt(questions - 3))


def correlation(first: Floats, second: Floats) -> float:
    """Pearson's, where both are known. NaN if either never varies."""
    known = np.isfinite(first) & np.isfinite(second)
    if known.sum() < 2 or min(first[known].std(), second[known].std()) < ROUNDING_ERROR:
        return np.nan
    return float(np.corrcoef(first[known], second[known])[0, 1])
