"""The runs on one data set, beside what the sweep's answer says of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from widedeep.analysis.answer import SweepAnswer
from widedeep.analysis.set_answer import SetAnswer, Standing
from widedeep.kinds import Kind
from widedeep.records import AnyItem, Pair, Review, Verdict
from widedeep.reporting.table import cost_column
from widedeep.runs.naming import flatten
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

    @property
    def aggregation(self) -> str | None:
        return dict(flatten(self.run.config)).get("aggregation")

    def verdicts(self) -> dict[str, Verdict]:
        return {v.id: v for v in self.run.verdicts} if self.run.store.has("verdicts") else {}

    def votes(self) -> list[Review]:
        """Read anew each time: the reviews of a few large runs would fill the memory."""
        return self.run.store.reviews(texts=False) if self.run.store.has("reviews") else []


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

    @property
    def cost_unit(self) -> str:
        return cost_column(self.table)

    @cached_property
    def costs(self) -> dict[NamedRun, float]:
        """For 1,000 items, in `cost_unit`."""
        costs = 1000 * self.table[self.cost_unit] / self.table["pairs"]
        return dict(zip(self.runs, costs, strict=True))

    @cached_property
    def items(self) -> Sequence[AnyItem]:
        """Empty if no run has kept them."""
        return next((named.run.items for named in self.runs if named.run.store.has("pairs")), [])

    @property
    def pairs(self) -> Sequence[Pair]:
        """For what is measured on pairs alone."""
        return self.kind.pairs_in(self.items)


def runs_by_data(runs: RunSet, answer: SweepAnswer, table: pd.DataFrame) -> Iterator[RunsOnData]:
    by_place = {str(run.path or run.name): run for run in runs.results}
    for data in answer.sets:
        cells = [cell for cell in (data.recommended, data.best, *data.cells) if cell]
        named = [NamedRun(by_place[at], cell) for at, cell in {c.run: c for c in cells}.items()]
        rows = table.set_index("run").loc[[one.run.name for one in named]].reset_index()
        yield RunsOnData(data, named, rows.assign(label=[one.name for one in named]))
