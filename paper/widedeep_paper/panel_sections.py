"""The sections on panels that were fitted to labels, each named after its experiment."""

from collections.abc import Mapping, Sequence
from statistics import median_low
from typing import Any

from widedeep.document import Table
from widedeep.formats import UNKNOWN, count, listed, number, percent
from widedeep_paper import plots
from widedeep_paper.directions import placed
from widedeep_paper.parts import LONGER, Row, Section, data_name, grouped, score
from widedeep_paper.tracking import TrackedExperiment

_BASELINES = {"best_single": "Best single judge", "majority": "Majority", "longer": LONGER}
_JOINT_TABLES = ("table", "table_backoff")


def panel_selection(tracked: TrackedExperiment) -> Section:
    sets = grouped(tracked.rows, "data")
    most = {name: max(rows, key=lambda row: row["labels"]) for name, rows in sets.items()}
    facts = {name: _standing(row) for name, row in most.items()}
    columns = {
        "Labels": [str(row["labels"]) for row in tracked.rows],
        "Judges kept": [f"{number(r['judges_kept'], 1)} of {r['judges']}" for r in tracked.rows],
        "Calibrated": _kappas(tracked.rows),
    }
    table = _beside_baselines(tracked.rows, columns)
    return Section(facts | _splits(tracked), {"": plots.selection(sets)}, {"kappas": table})


def panel_length(tracked: TrackedExperiment) -> Section:
    by_length = grouped(({"length": False, **row} for row in tracked.rows), "length")
    without, offered = by_length[False], by_length[True]
    facts = {
        row["data"]: _standing(row) | {"without": placed(row["kappa"], plain["kappa"])}
        for plain, row in zip(without, offered, strict=True)
    }
    columns = {
        "Judges": [str(row["judges"]) for row in without],
        "Calibrated": _kappas(without),
        "With length": _kappas(offered),
    }
    return Section(facts | _splits(tracked), tables={"kappas": _beside_baselines(without, columns)})


def panel_ratings(tracked: TrackedExperiment) -> Section:
    return Section({row["data"]: _standing(row, "rmse") for row in tracked.rows})


def adaptive_width(tracked: TrackedExperiment) -> Section:
    shares = [row["share_of_calls"] for row in tracked.rows]
    facts = {
        "labels": listed(map(str, grouped(tracked.rows, "labels")), "or"),
        "fewest_calls": percent(min(shares), 0),
        "most_calls": percent(max(shares), 0),
        "worst_loss": score(max(r["full_panel_kappa"] - r["kappa"] for r in tracked.rows), 3),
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
    middle = median_low(range(len(rows)))
    lenient, typical, strict = (
        {
            "target": percent(row["target"], 0),
            "to_people": percent(row["share_to_people"], 0),
            "speed_up": number(row["speed_up"], 1),
        }
        for row in (rows[0], rows[middle], rows[-1])
    )
    facts = {
        "lenient": lenient,
        "typical": typical,
        "strict": strict,
        "stated": percent(rows[0]["stated"], 0),
        "least_held": percent(min(row["held"] for row in rows)),
        "model_with_people": percent(rows[0]["model_with_people"], 0),
        "people": percent(rows[0]["people_with_each_other"], 0),
        **{name: count(rows[0][name]) for name in ("pairs", "sample", "draws")},
    }
    return Section(facts, {"": plots.labelling(rows)})


def _standing(row: Row, measure: str = "kappa") -> dict[str, Any]:
    """A panel's figure, placed against each baseline's."""
    places = {name: placed(row[measure], row.get(f"{name}_{measure}")) for name in _BASELINES}
    return {
        measure: score(row[measure]),
        "labels": row["labels"],
        "judges": row["judges"],
        **places,
    }


def _beside_baselines(rows: Sequence[Row], columns: Mapping[str, Sequence[str]]) -> Table:
    baselines = {title: _kappas(rows, f"{name}_kappa") for name, title in _BASELINES.items()}
    whole = {"Set": [data_name(row["data"]) for row in rows], **columns, **baselines}
    return Table(
        list(whole), list(zip(*whole.values(), strict=True)), align="l" + "r" * (len(whole) - 1)
    )


def _kappas(rows: Sequence[Row], key: str = "kappa") -> list[str]:
    """Version 0.1 did not track every baseline."""
    return [score(row[key], 3) if key in row else UNKNOWN for row in rows]


def _splits(tracked: TrackedExperiment) -> dict[str, Any]:
    return {"splits": tracked.runs[0].config["study"]["splits"]}


def _table_lead(rows: Sequence[Row]) -> float | None:
    """The best scalar family's test error minus the best joint table's."""
    tables = [row["test_mse"] for row in rows if row["family"] in _JOINT_TABLES]
    scalars = [row["test_mse"] for row in rows if row["family"] not in _JOINT_TABLES]
    return min(scalars) - min(tables) if tables else None


def _table_wins(lead: float | None) -> bool:
    return lead is not None and lead > 0
