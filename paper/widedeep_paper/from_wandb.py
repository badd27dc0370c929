"""The paper's experiments, read from the runs that `widedeep run` logged to a W&B project."""

import json
from collections.abc import Sequence
from tempfile import TemporaryDirectory
from typing import Any

from widedeep.errors import WideDeepError, require
from widedeep.kinds import KINDS
from widedeep.models.secrets import cause_of
from widedeep.sweeps.sweep import Sweep
from widedeep.tracking.mirror import connect, runs_in
from widedeep_paper.tracking import (
    ANALYSES,
    TrackedExperiment,
    TrackedRun,
    distinct_cells,
    name_of,
    read_stored,
    run_command,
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
    lines = {name: read_stored(name).get("overrides", [f"experiments={name}"]) for name in names}
    if words:
        sweep = Sweep.parse(words)
        lines[name_of(sweep)] = shaping(sweep.overrides)
    try:
        api = connect()
        return [_experiment(api, project, name, line) for name, line in lines.items()]
    except WideDeepError:
        raise
    except Exception as error:  # W&B raises many kinds, some of them bare.
        cause = cause_of(error)
        raise WideDeepError(f"Cannot read the W&B project {project} ({cause}).") from error


def _experiment(api: Any, project: str, name: str, overrides: list[str]) -> TrackedExperiment:
    cells = distinct_cells(Sweep.parse(overrides))
    # The latest wins, as when a run was repeated to retry its failures.
    logged = runs_in(api, project, [cell.fingerprint for cell in cells])
    runs = {run.summary_metrics.get("fingerprint"): run for run in logged}
    missing = [cell for cell in cells if cell.fingerprint not in runs]
    require(
        not missing,
        f"{project} lacks {len(missing)} of the {len(cells)} current runs of {name}. Run "
        f"`{run_command([*overrides, *_logging_to(project)])}`.",
    )
    results = [TrackedRun(cell, _metrics(runs[cell.fingerprint])) for cell in cells]
    stored = _stored_of(name, results)  # W&B holds no verdicts, which paired figures need.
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


def _stored_of(name: str, results: Sequence[TrackedRun]) -> dict[str, Any]:
    """What is tracked, if it is of the very same runs."""
    stored = with_current_names(read_stored(name), [result.cell for result in results])
    tracked = {run: metrics.get("judged") for run, metrics in stored.get("runs", {}).items()}
    same = tracked == {result.name: result.metrics.get("judged") for result in results}
    return stored if same else {}
