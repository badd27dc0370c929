"""What the kinds share whose responses are graded one by one."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from widedeep.aggregation import Aggregator
from widedeep.errors import require
from widedeep.judge_spec import JudgeSpec
from widedeep.kinds.base import Kind
from widedeep.kinds.counts import review_counts, verdict_counts
from widedeep.records import SCALES, Item, Review, Verdict
from widedeep.stats.intervals import Estimate, Resamples

Judged = Sequence[tuple[Item, Verdict]]


class GradedKind(Kind):
    other_judges: ClassVar[str]
    """What to use in place of a judge that only compares pairs."""

    def check(self, items: Sequence[Item], judge: JudgeSpec) -> None:
        super().check(items, judge)
        advice = self.other_judges.format(judge=judge.name)
        require(judge.grades, f"{judge.name} compares pairs. {advice}")
        scales = ", ".join(SCALES)
        require(judge.scale in (None, *SCALES), f"scale must be one of {scales}, or None.")

    def metrics(
        self,
        items: Sequence[Item],
        reviews: Sequence[Review],
        verdicts: Sequence[Verdict],
        aggregator: Aggregator,
        seed: int,
    ) -> dict[str, Any]:
        judged = list(zip(items, verdicts, strict=True))
        counts = verdict_counts(verdicts)
        coverage = counts.pop("coverage")
        return {
            **counts,
            **review_counts(reviews),
            "coverage": coverage,
            "labelled": sum(item.label is not None for item in items),
            "questions": len({item.cluster for item, _ in scored_of(judged)}),
            **self._figures(judged, seed),
            "by_source": self._parts(_split(judged, lambda item: item.source), seed),
            "by_task": self._parts(_split(judged, lambda item: item.task), seed),
            "grades": sum(review.against is None for review in reviews),
            **self._further_metrics(judged, seed),
        }

    @abstractmethod
    def _estimates(self, judged: Judged, seed: int) -> dict[str, Estimate]:
        """The figures that have an interval, and are repeated for each part."""

    @abstractmethod
    def _further_metrics(self, judged: Judged, seed: int) -> dict[str, Any]: ...

    def _against_labels(self, judged: Judged, seed: int) -> tuple[Estimate, Estimate]:
        """Kappa, and the plain figure."""
        scored = scored_of(judged)
        rivals = self.rivals([item for item, _ in scored], [[v for _, v in scored]], seed)
        return rivals.score(0), rivals.score(0, rivals.plain)

    def _figures(self, judged: Judged, seed: int) -> dict[str, Any]:
        sizes = {"pairs": len(judged), "scored": len(scored_of(judged))}
        return sizes | flat(self._estimates(judged, seed))

    def _parts(self, parts: Mapping[str, Judged], seed: int) -> dict[str, dict[str, Any]]:
        return {name: self._figures(part, seed) for name, part in parts.items()}


def scored_of(judged: Judged) -> Judged:
    return [(item, v) for item, v in judged if item.label is not None and v.decided]


def mean_of(
    judged: Judged,
    value_of: Callable[[Item, Verdict], float | None],
    seed: int,
    is_share: bool = True,
) -> Estimate:
    rows = [(item.cluster, value_of(item, verdict)) for item, verdict in judged if verdict.decided]
    if not rows:
        return Estimate()
    clusters, values = zip(*rows, strict=True)
    resamples = Resamples(clusters, seed)
    if is_share:
        return resamples.mean(values)
    total, size = resamples.sums(np.array([(value, 1) for value in values], dtype=float)).T
    return Estimate.of(total / size)


def flat(estimates: Mapping[str, Estimate]) -> dict[str, float | None]:
    return {
        f"{name}{end}": value
        for name, estimate in estimates.items()
        for end, value in (("", estimate.value), ("_low", estimate.low), ("_high", estimate.high))
    }


def grades_of(reviews: Sequence[Review]) -> list[float]:
    return [review.grade for review in reviews if review.grade is not None]


def _split(judged: Judged, part_of: Callable[[Item], str | None]) -> Mapping[str, Judged]:
    parts = defaultdict(list)
    for item, verdict in judged:
        if name := part_of(item):
            parts[name].append((item, verdict))
    return dict(sorted(parts.items()))
