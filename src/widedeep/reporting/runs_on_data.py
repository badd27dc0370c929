"""The runs on one data set, beside what the sweep's answer says of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from widedeep.analysis.answer import SweepAnswer
from widedeep.analysis.set_answer import SetAnswer, Standing
from widedeep.document import Quantity
from widedeep.formats import count, dollars
from widedeep.judges.debate_results import endings_of
from widedeep.kinds import Decision, Kind
from widedeep.records import AnyItem, Pair, Review, Verdict
from widedeep.runs.result import Result
from widedeep.runs.run_set import RunSet

_NO_HEADLINES = ("kappa", "weighted_kappa", "macro_f1")


@dataclass(frozen=True, eq=False)
class NamedRun:
    run: Result
    standing: Standing

    @property
    def name(self) -> str:
        """By the settings that differ."""
        return self.standing.name

    def verdicts(self) -> dict[str, Verdict]:
        return {v.id: v for v in self.run.verdicts} if self.run.has("verdicts") else {}

    def votes(self) -> list[Review]:
        """Read through a copy, since a run keeps them, and many runs' would fill the memory."""
        return replace(self.run).votes if self.run.has("reviews") else []

    @cached_property
    def endings(self) -> dict[str, int]:
        """How many of its debates ended in each way. Empty if it holds none."""
        is_debate = (
            self.run.config.get("judge", {}).get("debate") or "undecided" in self.run.metrics
        )
        return endings_of(self.votes()) if is_debate else {}


@dataclass(frozen=True, eq=False)
class RunsOnData:
    answer: SetAnswer
    runs: list[NamedRun]
    """The featured run, then the others from the highest kappa down."""
    table: pd.DataFrame
    """Their rows of the table of runs, in that order."""

    @property
    def name(self) -> str:
        return self.answer.data

    @property
    def featured(self) -> NamedRun:
        """The recommended run, or else the best."""
        return self.runs[0]

    @property
    def kind(self) -> Kind:
        return self.featured.run.kind

    @property
    def headlines(self) -> dict[str, str]:
        """The titles of the metrics to show beside kappa, of those that some run has."""
        metrics = [named.run.metrics for named in self.runs]
        return {
            key: title
            for key, title in self.kind.figures.items()
            if key not in _NO_HEADLINES and any(m.get(key) is not None for m in metrics)
        }

    def expense_of(self, named: NamedRun) -> Quantity:
        """For 1,000 items, in the measure by which the answer finds the cheapest."""
        total = getattr(named.standing, self.answer.expense)
        amount = total and 1000 * total / named.run.metrics["pairs"]
        return Quantity.of(amount, dollars if self.answer.expense == "cost_usd" else count)

    @cached_property
    def items(self) -> Sequence[AnyItem]:
        """Empty if no run has kept them."""
        return next((named.run.items for named in self.runs if named.run.has("pairs")), [])

    @property
    def pairs(self) -> Sequence[Pair]:
        """For what is measured on pairs alone, with their labels if those are a fair sample."""
        pairs = self.kind.pairs_in(self.items)
        return pairs if self.has_fair_labels else [replace(pair, label=None) for pair in pairs]

    @property
    def has_fair_labels(self) -> bool:
        """Plain counts of labels that were picked by verdict would contradict the run's figures."""
        return self.featured.run.metrics.get("label_sample") in (None, "random")

    def label_of(self, item: AnyItem) -> Decision:
        """As a verdict would say it: of a best response that is there twice, the first copy."""
        return labels[0] if len(labels := self.kind.labels_of(item)) == 1 else None


def runs_by_data(runs: RunSet, answer: SweepAnswer, table: pd.DataFrame) -> Iterator[RunsOnData]:
    by_place = {str(run.path or run.name): run for run in runs.results}
    for data in answer.sets:
        cells = [cell for cell in (data.recommended, data.best, *data.cells) if cell]
        named = [NamedRun(by_place[at], cell) for at, cell in {c.run: c for c in cells}.items()]
        rows = table.set_index("run").loc[[one.run.name for one in named]].reset_index()
        yield RunsOnData(data, named, rows.assign(label=[one.name for one in named]))
