"""The paired comparisons of a sweep, made while its pairs and labels are at hand."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from math import inf
from typing import Any

from widedeep.analysis.comparison import compare
from widedeep.config.cell import Cell
from widedeep.judge_spec import spec_of
from widedeep.judges.longer import Longer
from widedeep.judges.recorded import Recorded
from widedeep.runs.result import InMemory, Result
from widedeep.runs.settings import settings_of
from widedeep.runs.sources import open_run
from widedeep_paper.study_design import COMMITTED, UNDER_MEAN, committed_in

Row = dict[str, Any]
SAMPLING = "narrow"
"""The name of the judge that samples one prompt repeatedly."""
WHOLE_PANEL = "(all)"
"""Sorts before any name, so that single members are compared with it."""


def factors_of(cell: Cell) -> Row:
    """The settings that experiments vary. One that the judge lacks is None."""
    judge, aggregator = cell.settings.judge, cell.settings.aggregation
    settings = settings_of(judge)
    members = (judge.members or [WHOLE_PANEL]) if isinstance(judge, Recorded) else ()
    return {
        "judge": judge.name,
        "model": "+".join(llm.model for llm in spec_of(judge).models) or None,
        **{
            name: _named(settings.get(name))
            for name in ("roles", "width", "depth", "wiring", "reference")
        },
        "members": "+".join(members) or None,
        **{name: settings.get(name) for name in ("samples", "early_stop")},
        "aggregation": type(aggregator).__name__.lower(),
        "layers": getattr(aggregator, "layers", None),
    }


def _named(setting: Any) -> Any:
    """A list of roles is "own", and a plug-in goes by its class."""
    if isinstance(setting, str | int | None):
        return setting
    return "own" if isinstance(setting, Sequence) else type(setting).__name__.lower()


def contrasts(cells: Sequence[Cell], experiment: str = "") -> list[Row]:
    """Each finished cell minus its baselines on the same data.

    Those are the longer response, plain sampling, and for each factor the cell that differs in
    that factor alone and has its lowest value. A part of the study adds its committed comparisons.
    """
    by_data = defaultdict(list)
    for cell in cells:
        by_data[cell.data_hash, open_run(cell.path).kind].append(cell)
    return [row for alike in by_data.values() for row in _on_one_set(alike, experiment)]


def _on_one_set(cells: Sequence[Cell], experiment: str) -> Iterator[Row]:
    items, seed = cells[0].pairs, cells[0].settings.seed
    factors = {cell.path.name: factors_of(cell) for cell in cells}
    kind = open_run(cells[0].path).kind
    verdicts = {cell.path.name: open_run(cell.path).verdicts for cell in cells}
    verdicts[Longer.name] = kind.by_length(items)
    runs = {  # Without their reviews, which only the costs would need.
        name: Result({"kind": kind.name}, InMemory(items, decided, []), name)
        for name, decided in verdicts.items()
    }
    wanted = [
        (name, *baseline_and_factor)
        for name in factors
        for baseline_and_factor in _baselines(name, factors)
    ]
    wanted += [(name, Longer.name, Longer.name) for name in factors]
    wanted += committed_in(experiment, factors, (*COMMITTED, *UNDER_MEAN))

    # Runs that share the same pairs with a baseline can also share its resamples.
    judged = {
        name: frozenset(v.id for v in run.verdicts if v.decided) for name, run in runs.items()
    }
    batches = defaultdict(list)
    for name, baseline, factor in wanted:
        if shared := judged[name] & judged[baseline]:
            batches[baseline, shared].append((name, factor))
    for (baseline, _), batch in batches.items():
        comparison = compare([runs[baseline], *(runs[name] for name, _ in batch)], seed)
        for (name, factor), difference in zip(batch, comparison.differences, strict=True):
            yield {
                "run": name,
                "baseline": baseline,
                "factor": factor,
                "labelled": comparison.labelled,
                "differing_verdicts": difference.differing_verdicts,
                "kappa": asdict(difference.kappa),
                "accuracy": asdict(difference.accuracy),
                "call": difference.call,
            }


def _baselines(name: str, factors: Mapping[str, Row]) -> Iterator[tuple[str, str]]:
    levels = factors[name]
    for factor in levels:
        alike = [
            other for other, its in factors.items() if its | {factor: levels[factor]} == levels
        ]
        lowest = min(alike, key=lambda other: _rank(factors[other][factor]))
        if factors[lowest][factor] != levels[factor]:
            yield lowest, factor
    if levels["judge"] != SAMPLING:
        yield from ((other, SAMPLING) for other in factors if factors[other]["judge"] == SAMPLING)


def _rank(value: Any) -> tuple[float, str]:
    """A width of None is the widest."""
    return value if isinstance(value, int) else inf, str(value)
