"""The responses that did worst, with the judge's reasons."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from widedeep.analysis.measure import Measure, Response
from widedeep.document import Table, plain
from widedeep.records import ROUNDING_ERROR, Review, by_pair
from widedeep.runs.cases import cases_of
from widedeep.runs.result import Result

MOST_SHOWN = 10
_LONGEST_REASON = 300


@dataclass(frozen=True)
class Quote:
    """The start of a text that we did not write, on one line."""

    text: str
    longest: int = 100

    def __str__(self) -> str:
        line = plain(" ".join(self.text.split()))
        return line if len(line) <= self.longest else f"{line[: self.longest - 1]}…"


@dataclass(frozen=True)
class Regression:
    """A response that lost its pair, fell below the baseline's, or missed the minimum."""

    id: str
    category: str | None
    by: Literal["people", "judge"]
    question: str
    old: str | None
    new: str
    old_score: float | None
    new_score: float | None
    """Null for pairs."""
    reason: str | None
    """What the judge wrote of the new response."""


def losses(responses: Sequence[Response], measure: Measure, bar: float) -> dict[str, float]:
    """By the new response's id: how far it is behind the baseline's, or else the bar."""
    behind = {}
    for response in responses:
        new, *old = (row.value for row in measure.rows(response))
        target = old[0] if old else (bar - measure.lowest) / measure.span
        if new is not None and target is not None and target - new > ROUNDING_ERROR:
            behind[response.new.item.id] = target - new
    return behind


def clearest(
    run: Result, responses: Sequence[Response], measure: Measure, behind: dict[str, float]
) -> list[Regression]:
    """Those by a person's label come first, then the largest, and then the judge's surest."""
    sureness = {verdict.id: verdict.confidence or 0 for verdict in run.verdicts}
    if run.kind.pairs_in(run.items):
        sureness = {case.pair.id: case.confidence for case in cases_of(run)}

    def order(response: Response) -> tuple[bool, float, float, float]:
        new, grade = response.new, measure.grade(response.new)
        by_judge = measure.highest if grade is None else grade
        return measure.label(new) is None, -behind[new.item.id], by_judge, -sureness[new.item.id]

    lost = [r for r in responses if r.new.item.id in behind and not r.new.is_left_out]
    shown = {response.new.item.id: response for response in sorted(lost, key=order)[:MOST_SHOWN]}
    stream = run.stream_reviews() if shown else ()
    reviews = by_pair(r for r in stream if r.pair_id in shown and r.ok and r.text.strip())
    return [_regression(response, measure, reviews[id]) for id, response in shown.items()]


def table_of(regressions: Sequence[Regression], title: str) -> Table:
    rows = [
        {
            "id": Quote(row.id),
            "by": row.by,
            **({"score": _scores(row)} if row.new_score is not None else {}),
            "question": Quote(row.question),
            **({"old": Quote(row.old)} if row.old is not None else {}),
            "new": Quote(row.new),
            **({"the judge's reasons": Quote(row.reason, _LONGEST_REASON)} if row.reason else {}),
        }
        for row in regressions
    ]
    return Table.of(rows, title)


def _regression(response: Response, measure: Measure, reviews: Sequence[Review]) -> Regression:
    item, labels = response.new.item, list(map(measure.label, response.entries))
    *rivals, text = item.responses
    scores = [
        None if rivals else measure.grade(entry) if label is None else label
        for entry, label in zip(response.entries, labels, strict=True)
    ]
    return Regression(
        item.id,
        item.source,
        "judge" if set(labels) == {None} else "people",
        item.question,
        response.old.item.responses[0] if response.old else next(iter(rivals), None),
        text,
        old_score=scores[1] if response.old else None,
        new_score=scores[0],
        reason=_reason(reviews, measure.criterion),
    )


def _reason(reviews: Sequence[Review], criterion: str | None) -> str | None:
    """From the last layer's harshest review, and of its criteria the harshest."""
    if not reviews:
        return None

    def grade(review: Review, name: str | None) -> float:
        grades = (review.criteria or {}).get(name or "")
        if review.vote:
            return grades[1] - grades[0] if grades else review.vote != "a"
        return grades[0] if grades else review.grade or 0

    review = min(reviews, key=lambda r: (-r.layer, grade(r, criterion), r.order))
    name = criterion or min(review.criteria or [""], key=lambda name: grade(review, name))
    _, heading, rest = f"\n\n{review.text}".partition(f"\n\n{name}\n")
    if not (name and heading):
        return review.text
    for other in review.criteria or ():
        rest = rest.partition(f"\n\n{other}\n")[0]
    return f"{name}: {rest}"


def _scores(row: Regression) -> str:
    scores = (row.old_score, row.new_score)
    return " to ".join(f"{round(score, 2):g}" for score in scores if score is not None)
