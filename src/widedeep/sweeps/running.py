"""`sweep`: running every cell, and what is said of them afterwards."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from widedeep.analysis.answer import SweepAnswer, answer
from widedeep.document import Block, Printable, Quantity, Table
from widedeep.errors import InputError, RunStopped, WideDeepError
from widedeep.formats import count, dollars
from widedeep.kinds import kind_of
from widedeep.runs.folder import RunFolder
from widedeep.runs.result import Result
from widedeep.runs.run_set import open_runs
from widedeep.runs.sources import open_run
from widedeep.runs.sweep_record import SweepRecord, require_known_format
from widedeep.sweeps.arguments import sweep_of
from widedeep.sweeps.execution import execute
from widedeep.sweeps.rehearsal import rehearse_first_pairs
from widedeep.sweeps.sweep import Sweep

Metrics = Mapping[str, Any]

_MOST_CAUSES = 3
_UNITS: dict[str, Callable[[Metrics], float]] = {
    "dollars": lambda run: run["cost_usd"],
    "tokens": lambda run: (
        run["completion_tokens"] and run["completion_tokens"] + run["prompt_tokens"]
    ),
    "calls": lambda run: run["calls"],
}
"""The first that all the runs know is used."""


@dataclass(frozen=True)
class SweepResult(Printable):
    record: SweepRecord
    path: Path
    """Of the record. `compare` and `report` take it, or this result."""

    @cached_property
    def runs(self) -> list[Result | None]:
        """For each cell, its folder if it has one."""
        cells = self.record.cells
        return [open_run(self.path.parent / cell.run) if cell.run else None for cell in cells]

    @cached_property
    def answer(self) -> SweepAnswer:
        """The effect of each swept key, and the cell to use."""
        return answer(open_runs(self.path))

    @property
    def spent_usd(self) -> float | None:
        spent = [cell.spent_usd for cell in self.record.cells]
        return None if None in spent else sum(filter(None, spent))

    @property
    def error(self) -> WideDeepError | None:
        """Why not every cell finished."""
        cells = self.record.cells
        failed = [cell.error for cell in cells if cell.error and not cell.stopped]
        stopped = [cell.error for cell in cells if cell.error and cell.stopped]
        tallies = {"failed": failed, "stopped at the budget": stopped} if len(cells) > 1 else {}
        sentences = [
            f"{len(errors)} of {len(cells)} cells {ending}."
            for ending, errors in tallies.items()
            if errors
        ]
        sentences += [*list(dict.fromkeys(failed))[:_MOST_CAUSES], *stopped[-1:]]
        is_input = all(cell.exit_status == InputError.exit_status for cell in cells)
        return (InputError if is_input else RunStopped)(" ".join(sentences)) if sentences else None

    def blocks(self) -> Iterator[Block]:
        results = [run.metrics for run in self.runs if run]
        yield from (
            Table.of(metrics["rows"], metrics["study"]) for metrics in results if "study" in metrics
        )
        yield from _at_equal_spend([metrics for metrics in results if "study" not in metrics])
        yield f"Spent now: {dollars(self.spent_usd)}. Sweep record: {self.path}"
        if self.answer.sets or self.answer.unfinished:
            yield from self.answer.blocks()

    def remarks(self) -> list[str]:
        of_runs = [remark for run in self.runs if run for remark in run.remarks()]
        return list(dict.fromkeys([*of_runs, *self.answer.remarks()]))

    def to_dict(self) -> dict[str, Any]:
        stored = self.record.to_dict()
        for cell, run in zip(stored["cells"], self.runs, strict=True):
            cell["metrics"] = run and run.metrics
        totals = {"path": str(self.path), "spent_usd": self.spent_usd}
        return stored | totals | {"answer": self.answer.to_dict()}


def sweep(*arguments: Any, **settings: Any) -> SweepResult:
    """Run every combination of settings, as `widedeep run -m` does.

    Args:
        arguments: `KEY=VALUE` overrides, such as "judge.width=2,4". Any others are the data and
            then the judge, as for `evaluate`.
        settings: A keyword sets the key of its name, and a list sweeps it. `data`, `judge`, `llm`
            and `aggregation` take objects too.

    Returns:
        The `runs`, and the `answer` that they give. It raises only if no cell ran: see `error`.

    Example:
        >>> shorter = Scorer(lambda question, response: -len(response))
        >>> len(sweep("data=demo", judge=[Longer(), shorter], tracker="none").runs)
        2
    """
    result = run_sweep(sweep_of(arguments, settings))
    if result.error and not any(result.runs):
        raise result.error
    return result


def run_sweep(sweep: Sweep, here: bool = False) -> SweepResult:
    """Check every cell, run them all, and store the record."""
    sweep.check()
    require_known_format(sweep.path)
    for cell in sweep.cells:
        RunFolder(cell.path).require_replaceable()
    rehearse_first_pairs(sweep.cells)
    cells = execute(sweep, here)
    record = SweepRecord(sweep.name, sweep.composition.experiment, sweep.command, cells)
    if sweep.composition.is_sweep or record.cells[0].run:
        _with_earlier_runs(record, sweep).write(sweep.path)
    return SweepResult(record, sweep.path)


def _with_earlier_runs(record: SweepRecord, sweep: Sweep) -> SweepRecord:
    """A cell that finished last time, and not this time, stays on record with its run."""
    finished = {}
    with suppress(InputError, FileNotFoundError):
        finished = {old.run: old for old in SweepRecord.read(sweep.path).cells if not old.error}
    cells = list(record.cells)
    for index, cell in enumerate(sweep.cells):
        if not cells[index].run and (kept := finished.get(cell.path.name)) and cell.path.is_dir():
            cells[index] = replace(sweep.records[index], run=kept.run, wandb_id=kept.wandb_id)
    return replace(record, cells=cells)


def _at_equal_spend(runs: Sequence[Metrics]) -> list[Table]:
    """Each WideDeep cell beside the plain sampling that cost nearest, if several sizes ran."""
    rows = [row for run in runs if run["judge"] == "widedeep" for row in _match(run, runs)]
    header = ["data", "WideDeep kappa", "sampling kappa", "samples", "sampling spent"]
    return [Table(header, rows, "At equal spend")] if rows else []


def _match(network: Metrics, runs: Sequence[Metrics]) -> Iterator[list[str]]:
    wanted = "narrow", network["data_hash"], network["models"]
    rivals = [run for run in runs if (run["judge"], run["data_hash"], run["models"]) == wanted]
    units = [unit for unit, spend in _UNITS.items() if all(map(spend, [network, *rivals]))]
    if len({run["reviews"] for run in rivals}) > 1 and units:
        spend = _UNITS[units[0]]
        rival = min(rivals, key=lambda run: abs(spend(run) - spend(network)))
        share = f"{spend(rival) / spend(network):.0%} of the {units[0]}"
        samples = count(rival["reviews"] / rival["pairs"] / kind_of(rival).orders)
        yield [
            network["data"],
            *(Quantity.of_metric(run, "kappa") for run in (network, rival)),
            samples,
            share,
        ]
