"""The paper's experiments, read from the runs that `widedeep run` logged to a W&B project."""

import json
from collections.abc import Sequence
from dataclasses import replace
from tempfile import TemporaryDirectory
from typing import Any

from widedeep.config.cell import Cell
from widedeep.errors import WideDeepError, require
from widedeep.kinds import KINDS
from widedeep.models.secrets import cause_of
from widedeep.sweeps.sweep import Sweep
from widedeep.tracking.mirror import connect, runs_in
from widedeep_paper.provenance import Provenance
from widedeep_paper.tracking import (
    ANALYSES,
    RUNS,
    TrackedExperiment,
    TrackedRun,
    distinct_cells,
    name_of,
    provenance_for,
    read_stored,
    run_command,
    runs_of,
    shaping,
    with_current_names,
)

_TALLIES = ("verdicts", "failed_reviews", "failed_pairs", "notes")
"""The metrics that were flattened into one key for each count."""
_MAY_BE_UNKNOWN = [
    *(
        f"{key}{end}"
        for kind in KINDS.values()
        for key in kind.figures
        for end in ("", "_low", "_high")
    ),
    *("longer_kappa", "longer_accuracy", "order_consistency"),
    *("prompt_tokens", "cached_tokens", "completion_tokens", "cost_usd", "model_seconds"),
]


def read_project(
    project: str, names: Sequence[str], words: Sequence[str] = ()
) -> list[TrackedExperiment]:
    """The named experiments, and the one that `words` describe, as their configs stand today."""
    require(len(list(filter(None, project.split("/")))) == 2, "Name the project as ENTITY/PROJECT.")
    try:
        api = connect()
        typed = {}
        if words:
            with provenance_for(words).importable():
                sweep = Sweep.parse(words)
                typed[name_of(sweep)] = _experiment(api, project, name_of(sweep), sweep)
        return [*(_tracked(api, project, n) for n in names if n not in typed), *typed.values()]
    except WideDeepError:
        raise
    except Exception as error:  # W&B raises many kinds, some of them bare.
        cause = cause_of(error)
        raise WideDeepError(f"Cannot read the W&B project {project} ({cause}).") from error


def _tracked(api: Any, project: str, name: str) -> TrackedExperiment:
    provenance = Provenance.read(RUNS / name)
    with provenance.restored():
        if provenance.missing() or provenance.other_causes():  # Its fingerprints can't be had.
            return TrackedExperiment.read(name, is_own=True)
        overrides = read_stored(name).get("overrides", [f"experiments={name}"])
        return _experiment(api, project, name, Sweep.parse(overrides))


def _experiment(api: Any, project: str, name: str, sweep: Sweep) -> TrackedExperiment:
    cells, overrides = distinct_cells(sweep), shaping(sweep.overrides)
    # The latest wins, as when a run was repeated to retry its failures.
    logged = runs_in(api, project, [cell.fingerprint for cell in cells])
    runs = {run.summary_metrics.get("fingerprint"): run for run in logged}
    missing = [cell for cell in cells if cell.fingerprint not in runs]
    require(
        not missing,
        f"{project} lacks {len(missing)} of the {len(cells)} current runs of {name}. Run "
        f"`{run_command([*overrides, *_logging_to(project)])}`.",
    )
    results = runs_of(sweep, lambda cell: _metrics(runs[cell.fingerprint]))
    stored = _stored_of(name, cells, results)  # W&B holds no verdicts, which paired figures need.
    # Nor does its summary hold the metrics that are tables.
    tracked = stored.get("runs", {})
    results = [replace(r, metrics={**tracked.get(r.name, {}), **r.metrics}) for r in results]
    return TrackedExperiment(
        name, overrides, results, {part: stored.get(part, []) for part in ANALYSES}
    )


def _logging_to(project: str) -> list[str]:
    entity, _, name = project.partition("/")
    return ["tracker.mode=online", f"tracker.entity={entity}", f"tracker.project={name}"]


def _metrics(run: Any) -> dict[str, Any]:
    metrics = dict(run.summary_metrics)
    if "rows" in metrics:
        with (
            TemporaryDirectory() as folder,
            run.file(metrics["rows"]["path"]).download(folder) as f,
        ):
            table = json.load(f.buffer)
        require(
            len(table["data"]) == metrics["rows"]["nrows"],
            f"W&B holds only {len(table['data']):,} of the {metrics['rows']['nrows']:,} rows of "
            f"the run {run.id}. Delete that run there, and log it again.",
        )
        metrics["rows"] = [dict(zip(table["columns"], row, strict=True)) for row in table["data"]]
    # What is left of this shape only points to a table that W&B keeps as a file.
    metrics = {k: v for k, v in metrics.items() if not (isinstance(v, dict) and "_type" in v)}
    tallies = {
        tally: {
            key.removeprefix(f"{tally}_"): value
            for key, value in metrics.items()
            if key.startswith(f"{tally}_")
        }
        for tally in _TALLIES
    }
    # W&B was not sent the figures that are unknown.
    unknown = {} if "study" in metrics else dict.fromkeys(_MAY_BE_UNKNOWN)
    return unknown | metrics | tallies


def _stored_of(name: str, cells: Sequence[Cell], results: Sequence[TrackedRun]) -> dict[str, Any]:
    """What is tracked, if it is of the very same runs."""
    stored = with_current_names(read_stored(name), cells)
    tracked = {run: metrics.get("judged") for run, metrics in stored.get("runs", {}).items()}
    same = tracked == {result.name: result.metrics.get("judged") for result in results}
    return stored if same else {}
