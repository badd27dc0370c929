"""The contract that every kind of item meets."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import isfinite, nan
from statistics import multimode
from typing import Any, ClassVar, cast

from widedeep.aggregation import Aggregator, Prepares
from widedeep.errors import InputError, require
from widedeep.formats import percent
from widedeep.intake import Intake
from widedeep.judge_spec import JudgeSpec
from widedeep.kinds.counts import (
    Row,
    Rows,
    RunFacts,
    label_sample,
    review_counts,
    split,
    verdict_counts,
)
from widedeep.records import AnyItem, GradeScale, Item, Pair, Review, Verdict, has_texts
from widedeep.stats.differences import Rivals
from widedeep.stats.missing import label_weights

Decision = str | float | None
"""A pair's outcome, a score, the best response's number, or the words for a tied top."""
Figures = Mapping[str, Any]
"""A run's metrics."""
_NUMBERS = {"a": 1, "b": -1}
"""Any other decision in words is a tie."""


class Kind(ABC):
    name: ClassVar[str]
    noun: ClassVar[str] = "item"
    contents: ClassVar[str]
    """What a run of this kind holds, in words."""
    item_type: ClassVar[type[Pair] | type[Item]] = Item
    orders: ClassVar[int] = 1
    """In how many orders a seat sees the responses."""

    stored_format: ClassVar[int] = 2
    verdict_keys: ClassVar[tuple[str, ...]]
    """What is stored of a verdict: its id, its decision, and then the rest."""

    measure: ClassVar[str] = "kappa"
    """What its kappa is called. Each kind has one: 0 by chance, and 1 at best."""
    figures: ClassVar[Mapping[str, str]]
    """The title of each metric that is shown."""
    rivals_type: ClassVar[type[Rivals]] = Rivals
    beside_kappa: ClassVar[tuple[str, ...]] = ()
    plain_figure: ClassVar[tuple[str, str]] = ("accuracy", "accuracy")
    """The key and title of the figure that makes no allowance for chance."""
    confidence: ClassVar[str]
    """What a verdict's confidence means under a vote or a mean."""
    asks: ClassVar[str]
    """What a labeller is asked for, in the word that starts a sheet's column."""

    def check(self, items: Sequence[Any], judge: JudgeSpec) -> None:
        """Raise `InputError` if the judge can say nothing of these items."""
        require(
            not judge.reads_texts or all(map(has_texts, items)),
            f"judge={judge.name} needs the responses' texts, which this data lacks.",
        )

    def require_scale(self, scale: GradeScale) -> None:  # noqa: B027
        """Raise if a built-in judge can't grade these items on this scale."""

    def require_pairs(self, run_name: str) -> None:
        """For the analyses that make sense only of pairs."""
        raise InputError(
            f"This needs pairs, and {run_name} holds {self.contents}. "
            "`widedeep compare` and `report` take those."
        )

    def pairs_in(self, items: Sequence[AnyItem]) -> Sequence[Pair]:
        """What the measures of position, length and roles can be taken on."""
        return ()

    def aggregator(self, chosen: Aggregator, judge: Any, items: Sequence[Any]) -> Aggregator:
        """The user's aggregator, as it applies to this judge and these items."""
        return chosen.prepare(judge, items) if isinstance(chosen, Prepares) else chosen

    def identity(self, judge: JudgeSpec) -> dict[str, Any]:
        """What a run's metrics say of its kind."""
        return {"format": self.stored_format, "kind": self.name, "scale": judge.scale}

    def metrics(
        self,
        items: Sequence[Any],
        reviews: Sequence[Review],
        verdicts: Sequence[Verdict],
        aggregator: Aggregator | None,
        seed: int,
        scale: GradeScale | None = None,
    ) -> dict[str, Any]:
        """Coverage and agreement with the labels, in all and in each part."""
        every_row = enumerate(Intake.of(items).rows(verdicts))
        rows = self.weighted([Row(*row, is_left_out=at >= len(items)) for at, row in every_row])
        run = RunFacts(reviews, aggregator, seed, scale)
        labelled = [row for row in rows if self.labels_of(row.item) and not row.is_left_out]
        scored = [row for row in labelled if row.verdict.decided]
        return {
            **verdict_counts(verdicts),
            **review_counts(reviews),
            "labelled": len(labelled),
            "scored": len(scored),
            "questions": len({row.item.cluster for row in scored}),
            "disputed": [row.item.id for row in labelled if self.is_disputed(row.item)],
            "label_sample": label_sample(scored),
            **self._metrics(rows, run),
            "by_source": self._parts(split(rows, lambda item: item.source), run),
            "by_task": self._parts(split(rows, lambda item: item.task), run),
        }

    @abstractmethod
    def _metrics(self, rows: Rows, run: RunFacts) -> dict[str, Any]:
        """The kind's own, for the whole run."""

    @abstractmethod
    def _figures(self, rows: Rows, run: RunFacts) -> dict[str, Any]:
        """Those that are repeated for each part."""

    def _parts(self, parts: Mapping[str, Rows], run: RunFacts) -> dict[str, dict[str, Any]]:
        return {
            name: {
                "pairs": sum(not row.is_left_out for row in rows),
                "scored": sum(row.verdict.decided for row in rows if self.labels_of(row.item)),
                **self._figures(rows, run),
            }
            for name, rows in parts.items()
        }

    def labels_of(self, item: Any) -> Sequence[Any]:
        """The item's label, if it has one. Where people split evenly, each one's."""
        if item.label is not None:
            return [item.label]
        labels = [*self.labels_by_person(item).values()]
        return labels if not labels or (agreed := self.consensus(labels)) is None else [agreed]

    def is_disputed(self, item: Any) -> bool:
        return len(self.labels_of(item)) > 1

    def weighted(self, rows: Rows, *picked_by: Sequence[Verdict]) -> Rows:
        """With the weight of each label. These may have been picked by further verdicts."""
        weights = self.label_weights(
            [row.item for row in rows], [[r.verdict for r in rows], *picked_by]
        )
        return [
            row._replace(weight=weight if row.verdict.decided else nan)
            for row, weight in zip(rows, weights, strict=True)
        ]

    def measured(self, rows: Rows) -> Rows:
        """A row for each label that measures a verdict."""
        labels = self._each_label([row.item for row in rows], [row.weight for row in rows])
        return [Row(item, rows[at].verdict, weight) for at, item, weight in labels]

    def label_weights(
        self, items: Sequence[Any], verdicts: Sequence[Sequence[Verdict]]
    ) -> list[float]:
        """How much a label on each item counts, given some judges' verdicts. NaN is nothing."""
        traits: list[Any] = []
        for of_judge in verdicts:
            decisions = map(self.decision, of_judge)
            traits += [[_NUMBERS.get(d, 0) if isinstance(d, str) else d for d in decisions]]
            traits += [[verdict.confidence for verdict in of_judge]]
        labelled = [bool(self.labels_of(item)) for item in items]
        return list(label_weights(labelled, [item.cluster for item in items], *traits))

    def _each_label(
        self, items: Sequence[Any], weights: Sequence[float]
    ) -> list[tuple[int, Any, float]]:
        """An item's place, the item with one label, and that label's share of the item's weight."""
        return [
            (at, item if label == item.label else replace(item, label=label), weight / len(labels))
            for at, (item, weight) in enumerate(zip(items, weights, strict=True))
            if isfinite(weight) and (labels := self.labels_of(item))
            for label in labels
        ]

    def rivals(
        self,
        items: Sequence[Any],
        verdicts: Sequence[Sequence[Verdict]],
        seed: int,
        weights: Sequence[float] | None = None,
    ) -> Rivals:
        """Judges to compare, each with a verdict for each item. Unlabelled items weigh the rest."""
        weights = self.label_weights(items, verdicts) if weights is None else weights
        labels = self._each_label(items, weights)
        return self.rivals_type(
            [self._target(item) for _, item, _ in labels],
            [[self._attempt(item, given[at]) for at, item, _ in labels] for given in verdicts],
            [item.cluster for _, item, _ in labels],
            seed,
            [weight for _, _, weight in labels],
        )

    def _target(self, item: Any) -> Decision:
        """An item's label, as its `rivals_type` takes it."""
        return cast(Decision, item.label)

    def _attempt(self, item: Any, verdict: Verdict) -> Decision:
        """Likewise, a verdict on it."""
        return self.decision(verdict)

    def by_length(self, items: Sequence[Any]) -> list[Verdict]:
        """The verdicts of always picking the longest response, where there is a choice."""
        return [Verdict(item.id) for item in items]

    @abstractmethod
    def decision(self, verdict: Verdict) -> Decision: ...

    @abstractmethod
    def answers(self, order: Sequence[int], scale: GradeScale) -> dict[str, Decision]:
        """What a person may answer, and the label that each answer means.

        `order` holds the responses' positions, from 0, in the order in which they are shown.
        """

    def consensus(self, labels: Sequence[Any]) -> Decision:
        """The label that one or more people's labels come to. None if they don't settle it."""
        commonest, *level = multimode(labels)
        return None if level else cast(Decision, commonest)

    def labelled(self, item: Any, by_person: Mapping[str, Any], criteria: Mapping[str, Any]) -> Any:
        """The item with these people's labels, in place of any that it had."""
        return replace(
            item,
            label=self.consensus([*by_person.values()]) if by_person else None,
            human_labels=dict(by_person) if len(by_person) > 1 else {},
            criterion_labels=dict(criteria),
        )

    def labels_by_person(self, item: Any) -> Mapping[str, Decision]:
        """Where several people labelled the item. A name that starts with # is only a place."""
        return dict(item.human_labels)

    def in_words(self, decision: Decision) -> str | None:
        """A decision or a label, for a reader."""
        if decision is None or isinstance(decision, str):
            return decision
        return f"{round(decision, 2):g}"

    def written(self, value: float | None) -> str:
        """One of its `figures`, as a headline."""
        return percent(value)

    @abstractmethod
    def judged_in_words(self, metrics: Figures) -> str:
        """Completes "Judged 8 of 10"."""

    @abstractmethod
    def summed_up(self, metrics: Figures, items: Sequence[Any]) -> str | None:
        """Completes "The judge", where no label says whether it is right."""

    def counts_shown(self, metrics: Figures) -> dict[str, object]:
        """Further columns for a table of runs."""
        return {}

    def blank(self, item_id: str) -> AnyItem:
        """Stands for an item of which only the verdict was kept."""
        return Item("", ("",), item_id)

    def labels_shown(self, item: Any) -> dict[str, Any]:
        """What each person, and each criterion's label, says of an item."""
        by_criterion = item.criterion_labels.items()
        return {
            "votes": [self.in_words(label) for label in item.human_labels.values()],
            "labels": [(name, self.in_words(label)) for name, label in by_criterion],
        }


def differ(first: Decision, second: Decision) -> bool:
    """Ratings differ from a whole point on. What is unknown differs from nothing."""
    if first is None or second is None:
        return False
    if isinstance(first, str) or isinstance(second, str):
        return first != second
    return round(abs(first - second), 6) >= 1
