"""Racing: grade every response once, and again only while it may still be the best."""

from collections.abc import Awaitable, Callable, Sequence
from statistics import fmean

from widedeep.concurrency import together
from widedeep.errors import require
from widedeep.judges.session import Session
from widedeep.records import ROUNDING_ERROR, Review


def require_race(samples: int | None, gap: float) -> None:
    require(samples is None or samples >= 1, f"samples must be at least 1, not {samples}.")
    require(gap >= 0, f"gap must be 0 or more, not {gap}.")


async def race(
    numbers: Sequence[int],
    grade: Callable[[int, int], Awaitable[list[Review]]],
    samples: int,
    gap: float | None,
    session: Session,
) -> list[Review]:
    """Call `grade(number, sample)` in rounds. Without a gap, no response drops out."""
    if gap is None:
        jobs = (grade(number, sample) for sample in range(samples) for number in numbers)
        return [review for sample_reviews in await together(jobs) for review in sample_reviews]
    reviews: list[Review] = []
    for sample in range(samples):
        if sample and session.may_stop:
            numbers = _contenders(numbers, reviews, sample, gap)
            if len(numbers) == 1:
                break
        for sample_reviews in await together(grade(number, sample) for number in numbers):
            reviews += sample_reviews
    return reviews


def _contenders(
    numbers: Sequence[int], reviews: Sequence[Review], rounds: int, gap: float
) -> list[int]:
    """A failed grade is no zero: a total comes from the mean, and an ungraded response stays."""
    totals = {
        number: rounds * fmean(grades)
        for number in numbers
        if (grades := [r.grade for r in reviews if r.response == number and r.grade is not None])
    }
    least = max(totals.values(), default=0) - gap - ROUNDING_ERROR
    return [number for number in numbers if totals.get(number, least) >= least]
