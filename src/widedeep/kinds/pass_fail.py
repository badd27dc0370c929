"""Is one response good enough? It is a rating of 1 or 0."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any, ClassVar

from widedeep.formats import percent
from widedeep.kinds.base import Decision, Kind
from widedeep.kinds.counts import Rows, RunFacts, columns_of
from widedeep.kinds.rating import EVEN_SPLIT, RatingKind
from widedeep.records import SCALES, GradeScale, Item, Outcome, Verdict
from widedeep.stats.differences import Rivals
from widedeep.stats.intervals import flat
from widedeep.stats.missing import bounded_mean
from widedeep.stats.ratings import pass_agreement

_AS_OUTCOME: dict[Any, Outcome] = {1: "a", 0: "b"}


class PassFailKind(RatingKind):
    name = "pass_fail"
    measure = "kappa"
    figures: ClassVar = {
        "pass_rate": "Pass rate",
        "corrected_pass_rate": "Corrected pass rate",
        "sensitivity": "Sensitivity",
        "specificity": "Specificity",
        "kappa": "Kappa",
    }
    rivals_type = Rivals
    beside_kappa = ("sensitivity", "specificity")
    plain_figure = ("accuracy", "accuracy")
    confidence = "the share of the counted grades that agree with it"

    def score_of(self, grades: Sequence[float]) -> float:
        """To pass takes more passes than fails."""
        return int(fmean(grades) > 0.5)

    def labels_of(self, item: Item) -> Sequence[Any]:
        return [1, 0] if item.label == EVEN_SPLIT else super().labels_of(item)

    def _target(self, item: Item) -> Decision:
        return _AS_OUTCOME[item.label]

    def _attempt(self, item: Item, verdict: Verdict) -> Decision:
        return _AS_OUTCOME.get(verdict.score)

    def answers(self, order: Sequence[int], scale: GradeScale) -> dict[str, Decision]:
        return {"pass": 1, "fail": 0}

    def consensus(self, labels: Sequence[float]) -> Decision:
        return Kind.consensus(self, labels)

    def in_words(self, decision: Decision) -> str | None:
        if decision in (0, 1):
            return "pass" if decision else "fail"
        return super().in_words(decision)

    def written(self, value: float | None) -> str:
        return percent(value)

    def _is_on_scale(self, scale: GradeScale, label: float) -> bool:
        return label in SCALES[scale]

    def _figures(self, rows: Rows, run: RunFacts) -> dict[str, Any]:
        labels, scores, clusters, weights = columns_of(self.measured(rows))
        figures = pass_agreement(labels, scores, clusters, run.seed, weights)
        figures["kappa"], figures["accuracy"] = self._against_labels(rows, run.seed)
        _, every_score, every_cluster, _ = columns_of(rows)
        figures["pass_rate"] = bounded_mean(every_score, every_cluster, run.seed)
        return flat(figures | {"corrected_pass_rate": self._corrected(rows, "pass_fail")})
