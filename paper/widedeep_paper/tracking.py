"""What is committed of an experiment: no pair, no label, and nothing of one execution."""

import json
import logging
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import yaml

from widedeep.analysis.answer import (
    EFFECT_COLUMNS,
    answer,
    effect_rows,
    evidence,
    finding,
    warnings,
)
from widedeep.analysis.set_answer import SetAnswer
from widedeep.config.cell import Cell
from widedeep.errors import InputError, require
from widedeep.files import write_text
from widedeep.kinds import kind_of
from widedeep.models.secrets import cause_of
from widedeep.runs.metrics import repeatable
from widedeep.runs.migrations import fingerprint_by_bytes
from widedeep.runs.naming import slug
from widedeep.runs.run_set import open_runs
from widedeep.runs.sources import open_run
from widedeep.sweeps.running import run_sweep
from widedeep.sweeps.sweep import Sweep
from widedeep_paper import analyses, dvc_metrics
from widedeep_paper.paired_comparisons import Row, contrasts, factors_of
from widedeep_paper.provenance import PROVENANCE, Provenance
from widedeep_paper.stable_json import as_json, rounded

FORMAT = 1
RUNS = Path("paper/runs")
RESULTS, VERDICTS = "results.json", "verdicts.json"
PIPELINE = Path("dvc.yaml")
ANALYSES = ("comparisons", "answers", *analyses.PARTS)
"""What is worked out while the pairs and reviews are at hand."""

_OF_THIS_EXECUTION = {
    "replay",
    "retry_failed",
    "cache_dir",
    "runs_dir",
    "budget_usd",
    "tracker",
    "launcher",
    "hydra",
}

log = logging.getLogger("widedeep.paper")


@dataclass(frozen=True)
class TrackedRun:
    """One cell, with the config that it has today, or as much of it as was published."""

    name: str
    metrics: Mapping[str, Any]
    config: Mapping[str, Any] = field(default_factory=dict)
    factors: Row = field(default_factory=dict)
    varied: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class TrackedExperiment:
    name: str
    overrides: list[str]
    runs: list[TrackedRun]
    analyses: Mapping[str, list[Row]]
    """By the names in `ANALYSES`. Any may be empty, and earlier versions lack some."""
    further_files: Mapping[str, str] = field(default_factory=dict)
    """Of an experiment that has just run, the texts of the files that not every one has."""

    @property
    def folder(self) -> Path:
        return RUNS / self.name

    @property
    def comparisons(self) -> list[Row]:
        return self.analyses.get("comparisons", [])

    @property
    def answers(self) -> list[Row]:
        """The sweep's answer on each data set."""
        return self.analyses.get("answers", [])

    @classmethod
    def read(cls, name: str, is_own: bool = False) -> Self:
        """The committed results, unless they are shown to be stale.

        A user's own may need files and plug-ins that this machine lacks. It is then taken as it is.
        """
        if not (stored := read_stored(name)):
            raise InputError(f"{name} is not tracked in {RUNS}. Run `{remedy(name)}`.")
        provenance = Provenance.read(RUNS / name)
        with provenance.restored():
            try:
                stored, runs = _checked(name, stored, provenance, is_own)
            except _Uncheckable as error:
                require(is_own, f"The tracked runs of {name} cannot be checked: {error}.")
                log.warning("%s is shown as it was published, unchecked: %s.", name, error)
                runs = [
                    TrackedRun(run, metrics, **provenance.runs.get(run, {}))
                    for run, metrics in stored["runs"].items()
                ]
        parts = {part: stored.get(part, []) for part in ANALYSES}
        return cls(name, stored["overrides"], runs, parts)

    @cached_property
    def rows(self) -> list[Row]:
        """A study's own rows, or else one for each run: its name, factors and metrics."""
        return [
            row
            for result in self.runs
            for row in result.metrics.get("rows")
            or [{"run": result.name, **result.factors, **result.metrics}]
        ]

    def comparison(self, run: str, factor: str) -> Row | None:
        return next((c for c in self.comparisons if (c["run"], c["factor"]) == (run, factor)), None)

    def write(self) -> Path:
        stored = {
            "format": FORMAT,
            "overrides": self.overrides,
            "runs": {result.name: result.metrics for result in self.runs},
            "comparisons": self.comparisons,
            **{part: rows for part in ANALYSES if (rows := self.analyses.get(part))},
        }
        points = rounded(self._points())
        files = {
            "metrics.json": as_json(dvc_metrics.metrics(points), depth=1),
            "plot.csv": dvc_metrics.plot(points),
            **self.further_files,
            RESULTS: as_json(rounded(stored), depth=4),
        }
        for file in {VERDICTS, PROVENANCE} - set(files):
            (self.folder / file).unlink(missing_ok=True)
        for file, text in files.items():
            write_text(self.folder / file, text)
        return self.folder

    def _points(self) -> list[dvc_metrics.Point]:
        studies = [run.metrics for run in self.runs if "study" in run.metrics]
        judged = [(run.factors, run.metrics) for run in self.runs if "study" not in run.metrics]
        of_studies = [point for study in studies for point in dvc_metrics.of_study(study)]
        return of_studies + dvc_metrics.of_runs(judged)


class _Uncheckable(Exception):
    """This machine cannot tell whether tracked runs are stale."""


def track(words: Sequence[str]) -> TrackedExperiment:
    """Run the line as `widedeep run` would. A replay has the settings that were published."""
    provenance, is_replay = provenance_for(words), "replay=true" in words
    with provenance.restored() if is_replay else provenance.importable():
        try:
            sweep = Sweep.parse(words)
        except InputError as error:
            lacks = [f"Here, {lack}." for lack in provenance.missing()]
            raise InputError(" ".join([str(error), *lacks])) from None
        finish(sweep, here=is_replay)
        return tracked_from(sweep)


def finish(sweep: Sweep, here: bool = False) -> None:
    """Nothing is tracked unless every cell finishes."""
    name = name_of(sweep)
    if error := run_sweep(sweep, here).error:
        raise type(error)(f"{name} did not finish, so it was not tracked. {error}")


def tracked_from(sweep: Sweep) -> TrackedExperiment:
    """Of a sweep that has finished."""
    name, cells, runs = name_of(sweep), distinct_cells(sweep), runs_of(sweep, _metrics)
    judging = [cell for cell in cells if not cell.settings.study]
    answers = [_lasting(of_set) for of_set in answer(open_runs(sweep.path)).sets]
    parts = {"comparisons": contrasts(judging, name), "answers": answers}
    parts |= analyses.analyse(name, judging)
    files = {}
    # Only our own models': a recorded judge's verdicts are rows of the public data.
    if verdicts := {cell.path.name: _verdicts(cell) for cell in judging if cell.models}:
        files[VERDICTS] = as_json(verdicts, depth=1)
    if (provenance := Provenance.of(sweep, {run.name: _settings(run) for run in runs})).is_needed:
        files[PROVENANCE] = as_json(asdict(provenance), depth=2)
    return TrackedExperiment(name, shaping(sweep.overrides), runs, parts, files)


def runs_of(sweep: Sweep, metrics_of: Callable[[Cell], Row]) -> list[TrackedRun]:
    pairs = zip(sweep.cells, sweep.records, strict=True)
    by_name = {cell.path.name: (cell, record) for cell, record in pairs}
    return [
        TrackedRun(name, metrics_of(cell), cell.config, factors_of(cell), record.varied)
        for name, (cell, record) in by_name.items()
    ]


def provenance_for(words: Sequence[str]) -> Provenance:
    """What is stored of the experiment that the words name. It may be needed to read them."""
    names = re.findall(r"(?m)^\+*experiments=(.+)", "\n".join(words))
    return Provenance.read(RUNS / slug(names[-1])) if names else Provenance()


def tracked_names() -> list[str]:
    return sorted(file.parent.name for file in RUNS.glob(f"*/{RESULTS}"))


def stages() -> dict[str, Any]:
    try:
        return (yaml.safe_load(PIPELINE.read_bytes())["stages"] or {}) if PIPELINE.is_file() else {}
    except (yaml.YAMLError, KeyError, TypeError):
        raise InputError(f"{PIPELINE} is damaged: its stages cannot be read.") from None


def has_stage(name: str) -> bool:
    """Whether the stage of this name tracks the experiment."""
    outs = stages().get(name, {}).get("outs", ())
    return any((RUNS / name / RESULTS).as_posix() in out for out in outs)


def name_of(sweep: Sweep) -> str:
    name = sweep.composition.experiment
    require(name, "Only an experiment can be tracked: add experiments=NAME.")
    return slug(str(name))


def distinct_cells(sweep: Sweep) -> list[Cell]:
    return list({cell.path.name: cell for cell in sweep.cells}.values())


def shaping(words: Sequence[str]) -> list[str]:
    """The overrides that shape the result."""
    return [w for w in words if re.split("[./=]", w.lstrip("+~"))[0] not in _OF_THIS_EXECUTION]


def run_command(overrides: Sequence[str]) -> str:
    return shlex.join(["widedeep", "run", *overrides])


def read_stored(name: str) -> dict[str, Any]:
    """Empty if the experiment is not tracked."""
    file = RUNS / name / RESULTS
    try:
        stored: dict[str, Any] = json.loads(file.read_bytes())
        version = stored["format"]
        whole = {"overrides", "runs", "comparisons"} <= set(stored)
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError, KeyError):
        version, whole = FORMAT, False
    require(version == FORMAT, f"{file} has format {version}. Upgrade widedeep to read it.")
    if not whole:
        raise InputError(f"{file} is damaged. Run `{remedy(name)}`.")
    return stored


def with_current_names(stored: dict[str, Any], cells: Sequence[Cell]) -> dict[str, Any]:
    """Runs that 0.1 or 0.2 tracked were named by the bytes of their templates."""
    if not stored or {cell.path.name for cell in cells} == set(stored["runs"]):
        return stored
    renamed = {}
    for cell in (cell for cell in cells if cell.judges_pairs):
        settings = cell.settings
        for kind in {kind_of(metrics) for metrics in stored["runs"].values()}:
            parts = settings.judge, settings.aggregation, settings.seed, cell.data_hash
            earlier = fingerprint_by_bytes(*parts, kind)
            renamed[cell.fingerprint_with(earlier)] = cell.fingerprint
    text = re.sub(
        r"\b[0-9a-f]{12}\b", lambda name: renamed.get(name[0], name[0]), json.dumps(stored)
    )
    return dict(json.loads(text))


def remedy(name: str, overrides: Sequence[str] = (), is_own: bool = False) -> str:
    """The command that tracks the experiment anew."""
    if has_stage(name) and not is_own:
        return f"dvc repro --force {name}"
    return shlex.join(["widedeep", "paper", *(overrides or [f"experiments={name}"])])


def _checked(
    name: str, stored: dict[str, Any], provenance: Provenance, is_own: bool
) -> tuple[dict[str, Any], list[TrackedRun]]:
    """The results, if they are still those that the experiment would give, and their runs."""
    changed = provenance.changed()
    if missing := provenance.missing():
        raise _Uncheckable("; ".join(missing + changed))
    try:
        sweep = Sweep.parse(stored["overrides"])
        cells = distinct_cells(sweep)
    except Exception as error:  # A plug-in may raise anything.
        raise _Uncheckable("; ".join([cause_of(error).rstrip("."), *changed])) from None
    current = with_current_names(stored, cells)
    if {cell.path.name for cell in cells} == set(current["runs"]):
        for change in changed:
            log.warning("In %s, %s, though its runs keep their fingerprints.", name, change)
        return current, runs_of(sweep, lambda cell: current["runs"][cell.path.name])
    if not changed and (causes := provenance.other_causes()):
        raise _Uncheckable("; ".join(causes))
    raise InputError(
        f"The tracked runs of {name} are stale: "
        f"{'; '.join(changed) or 'its config, prompts or data have changed'}. "
        f"Run `{remedy(name, stored['overrides'], is_own)}`."
    )


def _settings(run: TrackedRun) -> Row:
    """What a section needs of a run besides its metrics."""
    data = _without_nulls(run.config["data"])
    return {"config": {"data": data}, "factors": run.factors, "varied": run.varied}


def _without_nulls(settings: Any) -> Any:
    if not isinstance(settings, Mapping):
        return settings
    return {key: _without_nulls(value) for key, value in settings.items() if value is not None}


def _metrics(cell: Cell) -> Row:
    """Without `judged_by`, which repeats the config at length."""
    metrics = repeatable(open_run(cell.path).metrics)
    return {name: value for name, value in metrics.items() if name != "judged_by"}


def _verdicts(cell: Cell) -> Row:
    return {v.id: v.verdict or v.leaders or v.score for v in open_run(cell.path).verdicts}


def _lasting(of_set: SetAnswer) -> Row:
    """One data set's answer with its words, and without the paths of this execution."""
    chosen = of_set.recommended
    words = shlex.split(chosen.command)[2:] if chosen and chosen.command else None
    return {
        "data": of_set.data,
        "finding": finding(of_set),
        "evidence": list(evidence(of_set)),
        "warnings": warnings(of_set),
        "recommended": chosen and Path(chosen.run).name,
        "command": words and run_command(shaping(words)),
        "effects": [dict(zip(EFFECT_COLUMNS, row, strict=True)) for row in effect_rows(of_set)],
    }
