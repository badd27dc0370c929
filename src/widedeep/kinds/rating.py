"""How good is one response?"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from statistics import fmean
from typing import Any, ClassVar

import numpy as np

from widedeep.aggregation import TOO_FEW_REVIEWS, Aggregator, Tally, share_of
from widedeep.errors import require
from widedeep.formats import counted, number
from widedeep.judge_spec import JudgeSpec, spec_of
from widedeep.kinds.base import Decision, Figures
from widedeep.kinds.counts import Row, Rows, RunFacts, columns_of
from widedeep.kinds.graded import GradedKind, grades_of
from widedeep.records import SCALES, GradeScale, Item, Review, Verdict
from widedeep.stats.differences import RatingRivals, Rivals
from widedeep.stats.intervals import Estimate, Floats, Resamples, flat
from widedeep.stats.labellers import alt_test
from widedeep.stats.missing import at_worst, known_mean
from widedeep.stats.ratings import rating_agreement
from widedeep.stats.win_rates import corrected_rate

ALT_TEST_MARGINS = {0.2: "experts", 0.15: "skilled labellers", 0.1: "a crowd"}
EVEN_SPLIT = 0.5
"""A criterion's label, where as many people passed it as failed it."""


class RatingKind(GradedKind):
    name = "rating"
    contents = "single responses"
    verdict_keys = ("id", "score", "status", "confidence", "criteria")
    measure = "weighted kappa"
    figures: ClassVar = {
        "mean_score": "Mean score",
        "pearson": "Pearson",
        "spearman": "Spearman",
        "rmse": "RMSE",
        "weighted_kappa": "Weighted kappa",
    }
    rivals_type: ClassVar[type[Rivals]] = RatingRivals
    beside_kappa = ("rmse", "spearman")
    plain_figure = ("rmse", "RMSE")
    confidence = "the share of the counted grades within a point of it"
    asks = "grade"
    other_judges = "For one response, use judge=grade, panel or widedeep."

    def check(self, items: Sequence[Item], judge: JudgeSpec) -> None:
        super().check(items, judge)
        for item in items:
            by_criterion = [n for n in item.criterion_labels.values() if n != EVEN_SPLIT]
            for label in [*replace(item, criterion_labels={}).labels(), *by_criterion]:
                require(
                    not judge.scale or self._is_on_scale(judge.scale, label),
                    f"Item {item.id} has the label {label:g}, which is not on the scale "
                    f"{judge.scale}. Set judge.scale to that of the labels: {', '.join(SCALES)}.",
                )

    def aggregator(self, chosen: Aggregator, judge: Any, items: Sequence[Item]) -> Aggregator:
        if isinstance(chosen, Tally):
            return _MeanGrade(self, chosen, has_scale=spec_of(judge).scale is not None)
        return super().aggregator(chosen, judge, items)

    def score_of(self, grades: Sequence[float]) -> float:
        return fmean(grades)

    def label_of(self, item: Item) -> float | None:
        """People's rating. An even split of pass and fail is half a pass."""
        return known_mean(self.labels_of(item))

    def decision(self, verdict: Verdict) -> Decision:
        return verdict.score

    def answers(self, order: Sequence[int], scale: GradeScale) -> dict[str, Decision]:
        lowest, highest = SCALES[scale]
        return {str(grade): grade for grade in range(lowest, highest + 1)}

    def consensus(self, labels: Sequence[float]) -> Decision:
        return labels[0] if len(set(labels)) == 1 else fmean(labels)

    def written(self, value: float | None) -> str:
        return number(value)

    def judged_in_words(self, metrics: Figures) -> str:
        return f"responses ({metrics['scored']:,} with a label)"

    def summed_up(self, metrics: Figures, items: Sequence[Item]) -> str:
        key, title = next(iter(self.figures.items()))
        judged = counted(metrics["judged"], "item")
        return f"gives a {title.lower()} of {self.written(metrics[key])} on {judged}"

    def _is_on_scale(self, scale: GradeScale, label: float) -> bool:
        lowest, highest = SCALES[scale]
        return lowest <= label <= highest

    def _metrics(self, rows: Rows, run: RunFacts) -> dict[str, Any]:
        criteria = {
            name: self.weighted([_under(name, row) for row in part], [r.verdict for r in part])
            for name, part in _by_criterion(rows).items()
        }
        labels = [label for row in rows for label in self.labels_of(row.item)]
        return super()._metrics(rows, run) | {
            "highest_label": max(labels, default=None),
            "by_criterion": self._parts(criteria, run),
            "alt_test": _alt_test(rows, run.seed),
        }

    def _figures(self, rows: Rows, run: RunFacts) -> dict[str, Any]:
        labels, scores, clusters, weights = columns_of(self.measured(rows))
        figures = rating_agreement(labels, scores, clusters, run.seed, weights)
        figures["mean_score"] = _mean_score(rows, run.seed, run.scale)
        figures["corrected_mean_score"] = (
            self._corrected(rows, run.scale) if run.scale else Estimate()
        )
        return flat(figures | {"kappa": figures["weighted_kappa"]})

    def _corrected(self, rows: Rows, scale: GradeScale) -> Estimate:
        """The mean that people would give, if the labels are enough to tell."""
        lowest, highest = SCALES[scale]
        _, scores, clusters, weights = columns_of(rows)
        table = np.array([[self.label_of(row.item) for row in rows], scores], dtype=float)
        labels, predictions = (table - lowest) / (highest - lowest)
        rate = corrected_rate(labels, predictions, clusters, np.array(weights))
        if rate.low is None:
            return Estimate()
        return Estimate(*(lowest + (highest - lowest) * share for share in astuple(rate)))


@dataclass(frozen=True)
class _MeanGrade:
    kind: RatingKind
    tally: Tally
    has_scale: bool

    def decide(self, pair_id: str, reviews: Sequence[Review]) -> Verdict:
        if not (graded := self.tally.graded(reviews)):
            return Verdict(pair_id, status=TOO_FEW_REVIEWS)
        grades = grades_of(graded)
        score, by_criterion = self.kind.score_of(grades), defaultdict(list)
        for review in graded:
            for name, (grade,) in (review.criteria or {}).items():
                by_criterion[name].append(grade)
        return Verdict(
            pair_id,
            confidence=share_of([abs(g - score) < 1 for g in grades]) if self.has_scale else None,
            score=score,
            criteria={name: self.kind.score_of(values) for name, values in by_criterion.items()},
        )


def _mean_score(rows: Rows, seed: int, scale: GradeScale | None) -> Estimate:
    """Without a scale, nothing bounds the missing scores, and it is of the others alone."""
    _, scores, clusters, _ = columns_of([row for row in rows if scale or row.verdict.decided])
    resamples, values = Resamples(clusters, seed), np.array(scores, dtype=float)

    def mean(values: Floats) -> Estimate:
        columns = np.column_stack([np.nan_to_num(values), np.isfinite(values)])
        total, size = resamples.sums(columns).T
        return Estimate.of(total / np.where(size, size, np.nan))

    return at_worst(mean, values, SCALES[scale]) if scale else mean(values)


def _by_criterion(rows: Rows) -> Mapping[str, Rows]:
    """The rows that each criterion applies to, graded or not. A rubric may differ by category."""
    names: dict[tuple[str | None, str], dict[str, float]] = defaultdict(dict)
    for row in rows:
        names[row.item.source, row.item.task] |= row.verdict.criteria
    every_name = {name: 0.0 for of_category in names.values() for name in of_category}
    # A fail settles an item even if a criterion went unread, so it does not show which apply.
    fully_graded = {(row.item.source, row.item.task) for row in rows if row.verdict.score}
    parts = defaultdict(list)
    for row in rows:
        category = row.item.source, row.item.task
        for name in names[category] if category in fully_graded else every_name:
            if row.verdict.criteria or not row.verdict.decided:
                parts[name].append(row)
    return parts


def _under(criterion: str, row: Row) -> Row:
    """As if the criterion's label and score were the row's only ones."""
    item = replace(row.item, label=row.item.criterion_labels.get(criterion), human_labels={})
    return row._replace(
        item=item, verdict=Verdict(item.id, score=row.verdict.criteria.get(criterion))
    )


def _alt_test(rows: Rows, seed: int) -> dict[str, Any] | None:
    """At the margin for experts, and with the strictest of the usual margins that is passed."""
    people = list(dict.fromkeys(name for row in rows for name in row.item.human_labels))
    ratings: Any = [[row.item.human_labels.get(name) for name in people] for row in rows]
    _, scores, clusters, _ = columns_of(rows)
    tests = [alt_test(ratings, scores, clusters, seed, margin) for margin in ALT_TEST_MARGINS]
    if not (for_experts := tests[0]):
        return None
    passed = [test.margin for test in tests if test and test.passed]
    return flat({"advantage": for_experts.advantage}) | {
        **{name: getattr(for_experts, name) for name in ("people", "beaten", "margin", "passed")},
        "at_chance": [people[at] for at in for_experts.at_chance],
        "strictest_margin": min(passed, default=None),
    }
