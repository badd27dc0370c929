"""The one table of runs, from which the figures of both reports draw.

It needs only each run's config and metrics, so a tracked run without its pairs will do.
"""

from collections.abc import Iterable, Mapping, Sequence
from types import UnionType
from typing import Any, Protocol

import pandas as pd

from widedeep.analysis.set_answer import WRITTEN_TOKEN_WORK
from widedeep.errors import InputError
from widedeep.kinds import kind_of
from widedeep.runs.naming import Described, data_names, differing_settings, flatten, names

_NAMES = ["run", "label", "series", "grid", "data", "data_label", "judge", "models", "roles"]
_COUNTS = ["pairs", "judged", "failed", "labelled", "scored", "reviews", "calls"]
_MEASURES = [
    *(
        f"{name}{end}"
        for name in ("kappa", "accuracy", "macro_f1")
        for end in ("", "_low", "_high")
    ),
    *("coverage", "longer_kappa", "longer_accuracy", "order_consistency"),
    *("prompt_tokens", "completion_tokens", "cost_usd", "model_seconds"),
]
_PARTS = ["by_source", "by_task", "confusion"]
_COLUMNS = [*_NAMES, "kind", "width", "depth", *_COUNTS, *_MEASURES, *_PARTS]
_KINDS: dict[str, type | UnionType] = {
    **dict.fromkeys(("data", "judge"), str),
    **dict.fromkeys(_COUNTS, int),
    **dict.fromkeys(_MEASURES, int | float | None),
    **dict.fromkeys(("by_source", "by_task"), Mapping | None),
}

WITHOUT = {"label": (), "series": ("judge.width",), "grid": ("judge.width", "judge.depth", "seed")}
"""The columns that name a run, each with the settings that it leaves out."""


class NamedConfig(Described, Protocol):
    @property
    def name(self) -> str: ...


def runs_table(runs: Iterable[NamedConfig]) -> pd.DataFrame:
    """A row for each distinct run that judged items. Studies are left out. Unknown is NaN.

    Besides the metrics, and a column for each setting under its dotted name (`judge.wiring`):
    `data_label` is the same for runs on the same pairs; `label` tells those runs apart; `series`
    is the label without the width, and `grid` without depth and seed too; `width` is the mean
    number of neurons where it was "all roles"; `tokens` is input plus output, and `work` counts
    each written token as several that are read.
    """
    judged = list({run.name: run for run in runs if "study" not in run.metrics}.values())
    settings = [dict(flatten(run.config)) for run in judged]
    rows = [_row(run, run_settings) for run, run_settings in zip(judged, settings, strict=True)]
    table = pd.DataFrame(rows, columns=_COLUMNS).assign(data_label=data_names(judged))
    table = table.astype(dict.fromkeys(["width", "depth", *_MEASURES], float))
    table["tokens"] = table["prompt_tokens"] + table["completion_tokens"]
    table["work"] = table["prompt_tokens"] + WRITTEN_TOKEN_WORK * table["completion_tokens"]
    for _, alike in table.groupby("data_label"):
        for column, words in _names([judged[at] for at in alike.index]).items():
            table.loc[alike.index, column] = words
    return table.join(pd.DataFrame(settings).drop(columns=list(table), errors="ignore"))


def cost_column(table: pd.DataFrame) -> str:
    """The best measure of cost that every run has, and that is not zero for all of them."""
    for column in ("cost_usd", "work"):
        if table[column].notna().all() and table[column].any():
            return column
    return "calls"


def network_grids(table: pd.DataFrame) -> list[pd.DataFrame]:
    """The sets of runs that differ in width or depth, and else only in seed. Largest first."""
    networks = table.dropna(subset=["depth", "kappa"])
    grids = [rows for _, rows in networks.groupby(["data_label", "grid"])]
    sized = [grid for grid in grids if len(grid.drop_duplicates(["judge.width", "depth"])) > 1]
    return sorted(sized, key=len, reverse=True)


def _row(run: NamedConfig, settings: Mapping[str, Any]) -> dict[str, Any]:
    metrics = run.metrics
    for name, kind in _KINDS.items():
        if not isinstance(metrics.get(name), kind):
            raise InputError(f"The metrics of {run.name} have no valid '{name}'. Repeat the run.")
    width, depth = settings.get("judge.width"), settings.get("judge.depth")
    if depth and not width:
        width = metrics["reviews"] / metrics["pairs"] / depth / kind_of(metrics).orders
    identity = {
        "run": run.name,
        "kind": kind_of(metrics).name,
        "models": ", ".join(metrics.get("models") or ()),
    }
    roles = settings.get("judge.roles.source", settings.get("judge.roles"))
    network = {"width": width, "depth": depth, "roles": roles}
    return {name: metrics.get(name) for name in _COLUMNS} | identity | network


def _names(runs: Sequence[NamedConfig]) -> dict[str, list[str]]:
    """Of runs on the same data."""
    settings = differing_settings(runs)
    columns = {}
    for column, ignored in WITHOUT.items():
        kept = [{key: of_run[key] for key in of_run if key not in ignored} for of_run in settings]
        last_resorts = ["" if ignored else run.name[-6:] for run in runs]
        columns[column] = [
            name.strip() or f"judge={run.metrics['judge']}"
            for name, run in zip(names(kept, last_resorts), runs, strict=True)
        ]
    return columns
