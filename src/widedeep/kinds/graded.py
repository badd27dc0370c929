"""What the kinds share whose responses are graded one by one."""

from collections.abc import Sequence
from typing import Any, ClassVar

from widedeep.errors import require
from widedeep.judge_spec import JudgeSpec
from widedeep.kinds.base import Kind
from widedeep.kinds.counts import Rows, RunFacts
from widedeep.records import SCALES, Item, Review
from widedeep.stats.intervals import Estimate


class GradedKind(Kind):
    other_judges: ClassVar[str]
    """What to use in place of a judge that only compares pairs."""

    def check(self, items: Sequence[Item], judge: JudgeSpec) -> None:
        super().check(items, judge)
        advice = self.other_judges.format(judge=judge.name)
        require(judge.grades, f"{judge.name} compares pairs. {advice}")
        scales = ", ".join(SCALES)
        require(judge.scale in (None, *SCALES), f"scale must be one of {scales}, or None.")

    def _metrics(self, rows: Rows, run: RunFacts) -> dict[str, Any]:
        grades = sum(review.against is None for review in run.reviews)
        return {**self._figures(rows, run), "grades": grades}

    def _against_labels(self, rows: Rows, seed: int) -> tuple[Estimate, Estimate]:
        """Kappa, and the plain figure."""
        items, verdicts = [row.item for row in rows], [row.verdict for row in rows]
        rivals = self.rivals(items, [verdicts], seed, [row.weight for row in rows])
        return rivals.score(0), rivals.score(0, rivals.plain)


def grades_of(reviews: Sequence[Review]) -> list[float]:
    return [review.grade for review in reviews if review.grade is not None]
