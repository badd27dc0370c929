"""Runs against the first of them: paired differences in kappa, accuracy and cost."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np

from widedeep.analysis.shared import Shared, left_out, told_apart
from widedeep.analysis.versions import change_of_served_model
from widedeep.document import Block, Printable, Table
from widedeep.errors import require
from widedeep.formats import count, counted, dollars, interval, number, too_few_questions
from widedeep.kinds import KINDS, PAIRS
from widedeep.records import AnyItem, Usage, Verdict
from widedeep.runs.naming import data_name
from widedeep.runs.result import Result
from widedeep.stats.differences import Call, call, labels_needed
from widedeep.stats.intervals import Estimate, Floats, Resamples


@dataclass(frozen=True)
class RunScore:
    name: str
    judged: int
    """The pairs that this run judged, shared or not."""
    kappa: Estimate
    accuracy: Estimate
    usd_per_1000: Estimate
    cost_usd: float | None
    """Of the whole run."""
    rmse: Estimate = field(default_factory=Estimate)
    """Ratings have it in place of an accuracy."""


@dataclass(frozen=True)
class Difference:
    """One run minus the baseline. The call is made on kappa."""

    name: str
    baseline: str
    kappa: Estimate
    accuracy: Estimate
    usd_per_1000: Estimate
    differing_verdicts: int
    call: Call
    labels_needed: int | None
    """About how many labels in all would show a difference of this size four times in five."""
    rmse: Estimate = field(default_factory=Estimate)

    def in_words(self, noun: str) -> str:
        match self.call:
            case "better" | "worse":
                return f"agrees with the labels {self.call} than {self.baseline}."
            case "same_verdicts":
                return (
                    f"the same verdicts as {self.baseline}, so these {noun}s cannot separate them."
                )
            case "no_labels":
                return f"no shared {noun} has a label. Add labels, or for pairs use --reference."
        if self.labels_needed is None:
            return "too close to call, and these labels give no difference to plan from."
        return (
            f"too close to call. If the difference is real, about {self.labels_needed:,} "
            f"labelled {noun}s in all would settle it."
        )


@dataclass(frozen=True)
class Comparison(Printable):
    data: str
    pairs: int
    labelled: int
    questions: int
    labelled_questions: int
    changed_texts: int
    """Ids left out because they stand for different texts in different runs."""
    conflicting_labels: int
    runs: list[RunScore]
    differences: list[Difference]
    kind: str = PAIRS.name
    served_model_changes: list[str] = field(default_factory=list)
    fitted_on: int = 0
    """Labels left out because a run's panel or judge was fitted on them."""

    def blocks(self) -> Iterator[Block]:
        kind = KINDS[self.kind]
        noun, (plain, plain_title) = kind.noun, kind.plain_figure
        figures = kind.measure, plain_title
        yield Table(
            ["run", "judged", *figures, "reviews, $ per 1,000", "whole run"],
            [
                [
                    row.name,
                    count(row.judged),
                    interval(row.kappa),
                    interval(getattr(row, plain)),
                    number(row.usd_per_1000.value),
                    dollars(row.cost_usd),
                ]
                for row in self.runs
            ],
            f"{self.pairs:,} {noun}s judged by every run "
            f"({self.labelled:,} labelled, {self.questions:,} questions), with 95% intervals",
        )
        yield Table(
            ["run", *figures, "reviews, $ per 1,000", "verdicts that differ"],
            [
                [
                    row.name,
                    *map(interval, (row.kappa, getattr(row, plain), row.usd_per_1000)),
                    count(row.differing_verdicts),
                ]
                for row in self.differences
            ],
            f"Minus {self.runs[0].name}",
        )
        yield from (f"{row.name}: {row.in_words(noun)}" for row in self.differences)
        if len(self.differences) > 1:
            yield "Each interval holds by itself. To pick the best of many, compare their folder."
        yield from self.served_model_changes

    def remarks(self) -> Iterator[str]:
        yield from left_out(self.changed_texts)
        if conflicts := self.conflicting_labels:
            items = f"{conflicts} {KINDS[self.kind].noun}s"
            yield f"{items} count as unlabelled, because their labels differ by run."
        if self.fitted_on:
            yield f"A run was fitted on {counted(self.fitted_on, 'label')}, which can't measure it."
        yield from too_few_questions(self.data, self.labelled_questions)


def compare(sources: Iterable[Result], seed: int = 0) -> Comparison:
    """Each run against the first, on the pairs that all of them judged."""
    runs = told_apart(sources)
    require(len(runs) > 1, "A comparison needs at least two runs, or a sweep.")
    kind, shared = runs[0].kind, Shared.by(runs)
    labelled = [item for item in shared.items if kind.labels_of(item)]
    rivals = kind.rivals(shared.items, shared.verdicts, seed)
    costs = _costs(runs, shared.items, seed)

    def plain(figure: Estimate) -> dict[str, Estimate]:
        return {"accuracy": Estimate(), kind.plain_figure[0]: figure}

    def score(at: int) -> RunScore:
        return RunScore(
            runs[at].name,
            sum(verdict.decided for verdict in runs[at].verdicts),
            rivals.score(at),
            usd_per_1000=Estimate.of(costs[at]),
            cost_usd=runs[at].metrics.get("cost_usd"),
            **plain(rivals.score(at, rivals.plain)),
        )

    def difference(at: int) -> Difference:
        gain, telling = rivals.lead((at, 0)), rivals.telling_questions(at, 0)
        differing = sum(map(_differ, shared.verdicts[at], shared.verdicts[0]))
        called = call(gain, telling) if differing else "same_verdicts"
        needed = labels_needed(gain, len(labelled), telling) if called == "too_close" else None
        return Difference(
            runs[at].name,
            runs[0].name,
            gain,
            usd_per_1000=Estimate.of(costs[at] - costs[0]),
            differing_verdicts=differing,
            call=called if labelled else "no_labels",
            labels_needed=needed,
            **plain(rivals.lead((at, 0), statistic=rivals.plain)),
        )

    return Comparison(
        data=data_name(runs[0]),
        pairs=len(shared.items),
        labelled=len(labelled),
        questions=len({item.cluster for item in shared.items}),
        labelled_questions=len({item.cluster for item in labelled}),
        changed_texts=shared.changed_texts,
        conflicting_labels=shared.conflicting_labels,
        fitted_on=shared.fitted_on,
        runs=[score(at) for at in range(len(runs))],
        differences=[difference(at) for at in range(1, len(runs))],
        kind=kind.name,
        served_model_changes=[
            change for run in runs[1:] if (change := change_of_served_model(run, runs[0]))
        ],
    )


def _differ(one: Verdict, other: Verdict) -> bool:
    return (one.verdict, one.score, one.leaders) != (other.verdict, other.score, other.leaders)


def _costs(runs: Sequence[Result], items: Sequence[AnyItem], seed: int) -> Floats:
    """For each run, dollars per thousand items. An unknown cost is NaN, and so is its total."""
    by_run = list(map(_costs_by_item, runs))
    costs = [[1, *(of_run.get(item.id, 0.0) for of_run in by_run)] for item in items]
    totals = Resamples([item.cluster for item in items], seed).sums(np.array(costs, float)).T
    return np.asarray(1000 * totals[1:] / totals[0])


def _costs_by_item(run: Result) -> dict[str, float | None]:
    """An item at a time, since a large run's reviews would double the memory."""
    usages = defaultdict(list)
    for item_id, reviews in groupby(run.stream_reviews(), lambda review: review.pair_id):
        # Neurons that differ in name alone, down to their probabilities, shared one call.
        calls = {replace(r, judge="") if r.probabilities else at: r for at, r in enumerate(reviews)}
        usages[item_id].append(Usage.total(review.usage for review in calls.values()))
    return {item_id: Usage.total(parts).cost_usd for item_id, parts in usages.items()}
