"""The sections on panels that were fitted to labels, each named after its experiment."""

from collections.abc import Mapping, Sequence
from typing import Any

from widedeep.document import Table
from widedeep.formats import listed, number, percent
from widedeep_paper import plots
from widedeep_paper.parts import LONGER, Row, Section, data_name, grouped, score
from widedeep_paper.tracking import TrackedExperiment

_BASELINES = {"best_single": "Best single judge", "majority": "Majority", "longer": LONGER}
_JOINT_TABLES = ("table", "table_backoff")


def panel_selection(tracked: TrackedExperiment) -> Section:
    sets = grouped(tracked.rows, "data")
    columns = {
        "Labels": [str(row["labels"]) for row in tracked.rows],
        "Judges kept": [f"{number(r['judges_kept'], 1)} of {r['judges']}" for r in tracked.rows],
        "Calibrated": _kappas(tracked.rows),
    }
    table = _beside_baselines(tracked.rows, columns)
    return Section(_splits(tracked), {"": plots.selection(sets)}, {"kappas": table})


def panel_length(tracked: TrackedExperiment) -> Section:
    by_length = grouped(({"length": False, **row} for row in tracked.rows), "length")
    without, offered = by_length[False], by_length[True]
    columns = {
        "Judges": [str(row["judges"]) for row in without],
        "Calibrated": _kappas(without),
        "With length": _kappas(offered),
    }
    return Section(_splits(tracked), tables={"kappas": _beside_baselines(without, columns)})


def panel_ratings(tracked: TrackedExperiment) -> Section:
    return Section({row["data"]: row for row in tracked.rows})


def adaptive_width(tracked: TrackedExperiment) -> Section:
    shares = [row["share_of_calls"] for row in tracked.rows]
    facts = {
        "labels": listed(map(str, grouped(tracked.rows, "labels")), "or"),
        "fewest_calls": min(shares),
        "most_calls": max(shares),
        "worst_loss": max(row["full_panel_kappa"] - row["kappa"] for row in tracked.rows),
    }
    columns = {
        "Calls made": list(map(percent, shares)),
        "Stopping early": _kappas(tracked.rows),
        "Full panel": _kappas(tracked.rows, "full_panel_kappa"),
    }
    table = _beside_baselines(tracked.rows, columns)
    return Section(facts | _splits(tracked), tables={"savings": table})


def regime_map(tracked: TrackedExperiment) -> Section:
    sets = grouped(tracked.rows, "data")
    leads = {
        name: {
            labels: _table_lead(at_budget) for labels, at_budget in grouped(rows, "labels").items()
        }
        for name, rows in sets.items()
    }
    synthetic = [name for name, rows in sets.items() if rows[0]["synthetic"]]
    real = [lead for name in sets if name not in synthetic for lead in leads[name].values()]
    facts = {
        "real_cells": len(real),
        "real_wins": sum(map(_table_wins, real)),
        "synthetic": {
            name: f"{sum(map(_table_wins, leads[name].values()))} of {len(leads[name])}"
            for name in synthetic
        },
    }
    grids = {
        f"Synthetic {name}" if name in synthetic else data_name(name): {
            (size, labels): lead
            for labels, at_budget in grouped(rows, "labels").items()
            for size, cell in grouped(at_budget, "size").items()
            if (lead := _table_lead(cell)) is not None
        }
        for name, rows in sets.items()
    }
    return Section(facts | _splits(tracked), {"": plots.regimes(grids)})


def labelling(tracked: TrackedExperiment) -> Section:
    rows = sorted(tracked.rows, key=lambda row: row["target"])
    return Section({"targets": rows}, {"": plots.labelling(rows)})


def _beside_baselines(rows: Sequence[Row], columns: Mapping[str, Sequence[str]]) -> Table:
    baselines = {title: _kappas(rows, f"{name}_kappa") for name, title in _BASELINES.items()}
    whole = {"Set": [data_name(row["data"]) for row in rows], **columns, **baselines}
    return Table(
        list(whole), list(zip(*whole.values(), strict=True)), align="l" + "r" * (len(whole) - 1)
    )


def _kappas(rows: Sequence[Row], key: str = "kappa") -> list[str]:
    return [score(row[key], 3) for row in rows]


def _splits(tracked: TrackedExperiment) -> dict[str, Any]:
    return {"splits": tracked.runs[0].config["study"]["splits"]}


def _table_lead(rows: Sequence[Row]) -> float | None:
    """The best scalar family's test error minus the best joint table's."""
    tables = [row["test_mse"] for row in rows if row["family"] in _JOINT_TABLES]
    scalars = [row["test_mse"] for row in rows if row["family"] not in _JOINT_TABLES]
    return min(scalars) - min(tables) if tables else None


def _table_wins(lead: float | None) -> bool:
    return lead is not None and lead > 0
