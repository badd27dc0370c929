"""What is committed of an experiment: no pair, no label, and nothing of one execution."""

import json
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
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
from widedeep.records import Verdict
from widedeep.runs.metrics import repeatable
from widedeep.runs.migrations import fingerprint_by_bytes
from widedeep.runs.naming import slug
from widedeep.runs.run_set import open_runs
from widedeep.runs.sources import open_run
from widedeep.sweeps.running import run_sweep
from widedeep.sweeps.sweep import Sweep
from widedeep_paper import analyses, dvc_metrics
from widedeep_paper.paired_comparisons import Row, contrasts, factors_of

FORMAT = 1
RUNS = Path("paper/runs")
RESULTS = "results.json"
PIPELINE = Path("dvc.yaml")
ANALYSES = ("comparisons", "answers", *analyses.PARTS)
"""What is worked out while the pairs and reviews are at hand."""

_DIGITS = 6
"""Beyond these, floats differ between machines."""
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


@dataclass(frozen=True)
class TrackedRun:
    """One cell, with the config that it has today."""

    cell: Cell
    metrics: Mapping[str, Any]

    @property
    def name(self) -> str:
        return self.cell.path.name

    @property
    def config(self) -> Mapping[str, Any]:
        return self.cell.config

    @property
    def factors(self) -> Row:
        return factors_of(self.cell)


@dataclass(frozen=True)
class TrackedExperiment:
    name: str
    overrides: list[str]
    runs: list[TrackedRun]
    analyses: Mapping[str, list[Row]]
    """By the names in `ANALYSES`. Any may be empty, and earlier versions lack some."""

    @property
    def comparisons(self) -> list[Row]:
        return self.analyses.get("comparisons", [])

    @property
    def answers(self) -> list[Row]:
        """The sweep's answer on each data set."""
        return self.analyses.get("answers", [])

    @classmethod
    def read(cls, name: str) -> Self:
        """The committed results, if they are still those that the experiment would give."""
        stored = read_stored(name)
        require(stored, f"{name} is not tracked in {RUNS}. Run `{remedy(name)}`.")
        overrides = stored["overrides"]
        try:
            cells = distinct_cells(Sweep.parse(overrides))
        except InputError as error:
            raise InputError(f"The tracked runs of {name} cannot be checked. {error}") from None
        stored = with_current_names(stored, cells)
        runs = stored["runs"]
        require(
            {cell.path.name for cell in cells} == set(runs),
            f"The tracked runs of {name} are stale: its config, prompts or data have changed. "
            f"Run `{remedy(name, overrides)}`.",
        )
        results = [TrackedRun(cell, runs[cell.path.name]) for cell in cells]
        return cls(name, overrides, results, {part: stored.get(part, []) for part in ANALYSES})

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
        folder = RUNS / self.name
        stored = {
            "format": FORMAT,
            "overrides": self.overrides,
            "runs": {result.name: result.metrics for result in self.runs},
            "comparisons": self.comparisons,
            **{part: rows for part in ANALYSES if (rows := self.analyses.get(part))},
        }
        points = _rounded(self._points())
        files = {
            "metrics.json": _as_json(dvc_metrics.metrics(points), depth=1),
            "plot.csv": dvc_metrics.plot(points),
            "verdicts.json": _as_json(verdicts, depth=1) if (verdicts := self._verdicts()) else "",
            RESULTS: _as_json(_rounded(stored), depth=4),
        }
        for file, text in files.items():
            if text:
                write_text(folder / file, text)
        return folder

    def _points(self) -> list[dvc_metrics.Point]:
        studies = [run.metrics for run in self.runs if "study" in run.metrics]
        judged = [(run.factors, run.metrics) for run in self.runs if "study" not in run.metrics]
        of_studies = [point for study in studies for point in dvc_metrics.of_study(study)]
        return of_studies + dvc_metrics.of_runs(judged)

    def _verdicts(self) -> dict[str, Row]:
        """Only our own models': a recorded judge's verdicts are rows of the public data."""
        return {
            result.name: {v.id: _said(v) for v in open_run(result.cell.path).verdicts}
            for result in self.runs
            if result.metrics.get("models")
        }


def track(words: Sequence[str]) -> TrackedExperiment:
    """Run the line as `widedeep run` would. Nothing is tracked unless every cell finishes."""
    sweep = Sweep.parse(words)
    name = name_of(sweep)
    if error := run_sweep(sweep).error:
        raise type(error)(f"{name} did not finish, so it was not tracked. {error}")
    cells = distinct_cells(sweep)
    results = [TrackedRun(cell, _metrics(cell)) for cell in cells]
    judging = [cell for cell in cells if not cell.settings.study]
    answers = [_lasting(of_set) for of_set in answer(open_runs(sweep.path)).sets]
    parts = {"comparisons": contrasts(judging, name), "answers": answers}
    parts |= analyses.analyse(name, judging)
    return TrackedExperiment(name, shaping(sweep.overrides), results, parts)


def tracked_names() -> list[str]:
    return sorted(file.parent.name for file in RUNS.glob(f"*/{RESULTS}"))


def staged_names() -> list[str]:
    """The experiments that have a stage in dvc.yaml."""
    try:
        stages = yaml.safe_load(PIPELINE.read_bytes())["stages"] if PIPELINE.is_file() else {}
    except (yaml.YAMLError, KeyError, TypeError):
        raise InputError(f"{PIPELINE} is damaged: its stages cannot be read.") from None
    return [
        name
        for name, stage in stages.items()
        if any((RUNS / name / RESULTS).as_posix() in out for out in stage.get("outs", ()))
    ]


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
    require(whole, f"{file} is damaged. Run `{remedy(name)}`.")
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


def remedy(name: str, overrides: Sequence[str] = ()) -> str:
    """The command that tracks the experiment anew."""
    if name in staged_names():
        return f"dvc repro --force {name}"
    return shlex.join(["widedeep", "paper", *(overrides or [f"experiments={name}"])])


def _metrics(cell: Cell) -> Row:
    """Without `judged_by`, which repeats the config at length."""
    metrics = repeatable(open_run(cell.path).metrics)
    return {name: value for name, value in metrics.items() if name != "judged_by"}


def _said(verdict: Verdict) -> object:
    return verdict.verdict or verdict.leaders or verdict.score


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


def _rounded(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_rounded(item) for item in value]
    return round(value, _DIGITS) + 0.0 if isinstance(value, float) else value


def _as_json(value: Any, depth: int) -> str:
    """Anything below `depth` stays on one line, so that a diff shows whole rows."""

    def lines(node: Any, level: int) -> str:
        if level == depth or not node or not isinstance(node, dict | list):
            return json.dumps(node, ensure_ascii=False)
        if isinstance(node, list):
            brackets, items = "[]", [json.dumps(item, ensure_ascii=False) for item in node]
        else:
            brackets = "{}"
            items = [f"{lines(key, depth)}: {lines(v, level + 1)}" for key, v in node.items()]
        body = ",\n".join(" " * (level + 1) + item for item in items)
        return f"{brackets[0]}\n{body}\n{' ' * level}{brackets[1]}"

    return lines(value, 0) + "\n"
