"""What several runs have in common, so that their judges can be compared."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from widedeep.errors import require
from widedeep.records import AnyItem, Verdict
from widedeep.runs.result import Result


@dataclass(frozen=True)
class Shared:
    """The items with the same id and texts, and a verdict, in every run."""

    items: list[Any]
    """One has no label if the runs label it differently, or if any run was fitted on it."""
    verdicts: list[list[Verdict]]
    """For each run, one for each item."""
    changed_texts: int
    """Ids left out because they stand for different texts in different runs."""
    conflicting_labels: int
    fitted_on: int

    @classmethod
    def by(cls, runs: Sequence[Result]) -> Self:
        kind, decided = runs[0].kind, list(map(_verdicts, runs))
        labels: dict[tuple[Hashable, ...], set[Any]] = defaultdict(set)
        for run in runs:
            for item in run.items:
                labels[_identity(item)] |= {item.label} - {None}
        changed = sum(texts > 1 for texts in Counter(key[0] for key in labels).values())
        items = {_identity(item): item for item in runs[0].items}
        keys = [key for key in items if all(key in of_run for of_run in decided)]
        cause = ": their ids stand for different texts" if changed else ""
        require(keys, f"No {kind.noun} has a verdict in every run{cause}.")

        conflicting = {key for key in keys if len(labels[key]) > 1}
        fitted = {_identity(i) for run in runs for i in run.items if i.id in run.fitted_ids}
        for key in keys:
            if key in conflicting or key in fitted:
                items[key] = kind.labelled(items[key], {}, {})
            elif labels[key] and items[key].label is None:
                items[key] = replace(items[key], label=next(iter(labels[key])))
        verdicts = [[of_run[key] for key in keys] for of_run in decided]
        fitted_on = sum(bool(labels[key]) for key in keys if key in fitted)
        return cls([items[key] for key in keys], verdicts, changed, len(conflicting), fitted_on)


def told_apart(sources: Iterable[Result]) -> list[Result]:
    """Where names repeat, each run goes by its path, or else by its place."""
    runs = list(sources)
    for run in runs:
        require(
            run.kind == runs[0].kind,
            f"{runs[0].name} ({runs[0].kind.name}) and {run.name} ({run.kind.name}) give "
            "verdicts of different kinds, which cannot be compared.",
        )
    if len({run.name for run in runs}) == len(runs):
        return runs
    return [
        replace(run, name=str(run.path or f"{run.name} ({at})")) for at, run in enumerate(runs, 1)
    ]


def left_out(changed: int) -> list[str]:
    return [f"{changed} ids are left out, because their texts differ by run."] if changed else []


def _identity(item: AnyItem) -> tuple[Hashable, ...]:
    return item.id, item.question, item.responses, item.history


def _verdicts(run: Result) -> dict[Hashable, Verdict]:
    decided = {verdict.id: verdict for verdict in run.verdicts if verdict.decided}
    return {_identity(item): decided[item.id] for item in run.items if item.id in decided}
