"""What a run of any kind counts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from widedeep.records import Review, Verdict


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


def accuracy_bounds(correct: int, scored: int, labelled: int) -> dict[str, float | None]:
    """If every labelled item without a verdict were wrong, or right."""
    return {
        "accuracy_worst": correct / labelled if labelled else None,
        "accuracy_best": (correct + labelled - scored) / labelled if labelled else None,
    }


def tally(values: Iterable[str]) -> dict[str, int]:
    return dict(sorted(Counter(values).items()))
