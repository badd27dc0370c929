"""What a run of any kind counts."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from math import isnan
from typing import Any, NamedTuple

from widedeep.aggregation import Aggregator
from widedeep.records import DECIMALS, GradeScale, Review, Verdict, grouped


class Row(NamedTuple):
    """A row of the input, as the figures take it."""

    item: Any
    verdict: Verdict
    weight: float = 1
    """How much its label counts. NaN if it has no verdict, or no labels stand for its verdict."""
    is_left_out: bool = False


Rows = Sequence[Row]


class RunFacts(NamedTuple):
    """What the figures need besides the rows."""

    reviews: Sequence[Review]
    aggregator: Aggregator | None
    seed: int
    scale: GradeScale | None


def columns_of(rows: Rows) -> tuple[Any, Any, list[str], list[float]]:
    """The labels, the outcomes or scores, the questions and the weights."""
    return (
        [row.item.label for row in rows],
        [row.verdict.verdict or row.verdict.score for row in rows],
        [row.item.cluster for row in rows],
        [row.weight for row in rows],
    )


def split(rows: Rows, part_of: Callable[[Any], str | None]) -> Mapping[str, Rows]:
    parts = sorted(grouped(rows, lambda row: part_of(row.item) or "").items())
    return {name: part for name, part in parts if name and not part[0].is_left_out}


def label_sample(scored: Rows) -> str | None:
    """How the labelled items were chosen, as far as that shows."""
    if not scored:
        return None
    if all(isnan(row.weight) for row in scored):
        return "one_sided"
    return "random" if all(row.weight == 1 for row in scored) else "weighted"


def verdict_counts(verdicts: Sequence[Verdict]) -> dict[str, Any]:
    failed = [verdict.status for verdict in verdicts if not verdict.decided]
    judged = len(verdicts) - len(failed)
    return {
        "pairs": len(verdicts),
        "judged": judged,
        "failed": len(failed),
        "failed_pairs": tally(failed),
        "coverage": judged / len(verdicts) if verdicts else None,
    }


def review_counts(reviews: Sequence[Review]) -> dict[str, Any]:
    failed = [review.status for review in reviews if not review.ok]
    return {"reviews": len(reviews), "failed_reviews": tally(failed)}


def accuracy_bounds(accuracy: float | None, labelled: Rows) -> dict[str, float | None]:
    """If every labelled item without a verdict were wrong, or right."""
    judged = [row.verdict.decided for row in labelled if not row.is_left_out]
    if not judged or (accuracy is None and any(judged)):
        return {"accuracy_worst": None, "accuracy_best": None}
    correct = round((accuracy or 0) * sum(judged), DECIMALS)
    best = correct + len(judged) - sum(judged)
    return {"accuracy_worst": correct / len(judged), "accuracy_best": best / len(judged)}


def tally(values: Iterable[str]) -> dict[str, int]:
    return dict(sorted(Counter(values).items()))
