"""Which of a sweep's cells to set against each other. Cells are known by their place."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import permutations
from typing import NamedTuple

from widedeep.records import grouped
from widedeep.runs.naming import Settings, shaping_settings
from widedeep.runs.result import Result

WIDTH, DEPTH = "judge.width", "judge.depth"

_FIRST_KEYS = (WIDTH, DEPTH, "roles", "aggregation")
_BUNDLES = {"arm": ("",), "judge": ("judge.", "aggregation", "roles")}
"""How the keys begin that a key may bring with it. Any other key brings only those under it."""


class Change(NamedTuple):
    key: str
    start: str
    end: str
    couples: list[tuple[int, int]]
    """The cells (after, before) that are compared."""


class Rung(NamedTuple):
    """The cell that stands for one value of a key."""

    value: str
    cell: int
    also: Settings
    """Where else it differs from the first rung, as it may among an experiment's arms."""


def changes(
    cells: Mapping[int, Settings], values_of: Callable[[str], Sequence[str]]
) -> Iterator[Change]:
    """Each value against the key's first, or in an incomplete grid the first that it matches."""
    for key in dict.fromkeys(key for settings in cells.values() for key in settings):
        values, matches = values_of(key), _matches(key, cells)
        for at, end in enumerate(values):
            start = next((value for value in values[:at] if matches[value, end]), None)
            if start is not None:
                yield Change(key, start, end, matches[start, end])


def ladders(cells: Mapping[int, tuple[Settings, Result]], near: int) -> dict[str, list[Rung]]:
    """For each key, a cell for each of its values: as alike as can be, and then most like `near`.

    A key that one arm sets and another leaves alone counts too, with the value that it ran with.
    """
    swept = dict.fromkeys(key for settings, _ in cells.values() for key in settings)
    keys = [key for key in dict.fromkeys([*_FIRST_KEYS, *swept]) if key in swept and key != "arm"]
    ran_with = {at: _in_effect(keys, *cell) for at, cell in cells.items()}
    by_cells: dict[frozenset[int], tuple[str, list[Rung]]] = {}
    for key in dict.fromkeys(key for key in [*keys, "llm.model"] if key != "models"):
        if len(rungs := _ladder(key, ran_with, near)) > 1:
            by_cells.setdefault(frozenset(rung.cell for rung in rungs), (key, rungs))
    return dict(by_cells.values())


def is_single_judge(run: Result) -> bool:
    """Role-less neurons of one model that read its probabilities all share one call."""
    settings = shaping_settings(run)
    twins = (settings["judge"], settings.get("judge.readout")) == ("narrow", "logprobs")
    is_one_wide = settings.get(WIDTH) == "1" or (twins and len(run.metrics["models"]) == 1)
    return settings["judge"] == "single" or (is_one_wide and settings.get(DEPTH, "1") == "1")


def is_network(run: Result) -> bool:
    has_several = WIDTH in shaping_settings(run) or len(run.metrics.get("models", ())) > 1
    return has_several and not is_single_judge(run)


def _matches(
    key: str, settings: Mapping[int, Settings]
) -> dict[tuple[str, str], list[tuple[int, int]]]:
    """Under two values of the key, the couples (after, before) that differ in nothing else."""
    cells = {at: cell for at, cell in settings.items() if key in cell}
    values = {cell[key] for cell in cells.values()}
    brought = {
        other
        for other in {other for cell in cells.values() for other in cell}
        if other.startswith(_BUNDLES.get(key, f"{key}."))
        and len({(cell[key], cell.get(other)) for cell in cells.values()}) == len(values)
    }
    free, matches = brought | {key}, defaultdict(list)
    for (before, first), (after, second) in permutations(cells.items(), 2):
        if all(second.get(other, first[other]) == first[other] for other in first.keys() - free):
            matches[first[key], second[key]].append((after, before))
    return matches


def _in_effect(keys: Sequence[str], typed: Settings, run: Result) -> Settings:
    """The cell's value for each of the keys, without those that do nothing in it."""
    stored = shaping_settings(run)
    idle = {"models"}
    if stored.get(DEPTH) == "1":
        idle |= {"aggregation.layers", "judge.wiring"}
    if stored.get("roles") != "generated":
        idle.add("judge.max_roles")
    if stored["judge"] == "narrow":  # Only a name for WideDeep with certain settings.
        stored["judge"] = "widedeep"
    values = stored | typed
    settings = {key: values[key] for key in keys if key in values and key not in idle}
    if {"models", "llm.model"} & {*keys} and (models := run.metrics.get("models")):
        without_makers = "+".join(model.rpartition("/")[2] for model in models)
        settings["llm.model"] = models[0] if len(models) == 1 else without_makers
    return settings


def _ladder(key: str, cells: Mapping[int, Settings], near: int) -> list[Rung]:
    by_value = grouped((at for at in cells if key in cells[at]), lambda at: cells[at][key])
    values = sorted(by_value, key=int) if all(map(str.isdecimal, by_value)) else list(by_value)

    def differences(at: int, other: int) -> Settings:
        theirs = cells[other] | {key: cells[at][key]}
        return {
            name: value for name, value in cells[at].items() if theirs.get(name, value) != value
        }

    def rungs_from(first: int) -> list[Rung]:
        closest = [min(by_value[v], key=lambda at: len(differences(at, first))) for v in values[1:]]
        return [Rung(cells[at][key], at, differences(at, first)) for at in (first, *closest)]

    def distance(rungs: Sequence[Rung]) -> tuple[int, int]:
        return sum(len(rung.also) for rung in rungs), len(differences(rungs[0].cell, near))

    return min(map(rungs_from, by_value[values[0]]), key=distance) if values else []
