"""From a run, or a file that no judge has seen, to a new job."""

import logging
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from widedeep.data.catalogue import SETS
from widedeep.data.loading import load
from widedeep.data.recorded import RECORDED_SETS
from widedeep.data.votes_file import NoJudges
from widedeep.errors import InputError, require
from widedeep.evaluation import identified
from widedeep.intake import Intake
from widedeep.jobs.form import Case, Form, Guideline, texts_of
from widedeep.jobs.guarantee import Goal
from widedeep.jobs.job import LABELS, RUN, Job, fingerprint, is_job, load_job
from widedeep.judges.prompting.rubrics import Criterion, Rubric, criteria_of
from widedeep.judges.prompting.templates import language_of
from widedeep.kinds import kind_for
from widedeep.records import NOTE, SCALES, AnyItem, GradeScale, Usage, Verdict, has_texts
from widedeep.runs.cases import cases_of
from widedeep.runs.folder import METRICS, RunFolder
from widedeep.runs.result import Result
from widedeep.runs.sources import read_source

log = logging.getLogger(__name__)

_NO_CALLS = {"models": [], "notes": {}, "unanswered_requests": 0, **asdict(Usage.unknown(calls=0))}
"""What a run of recorded votes lacks, and a report reads."""


class Source(NamedTuple):
    name: str
    items: Sequence[Any]
    run: Result | None = None


def read(source: Any, needs_judge: bool = False) -> Source:
    """A file's columns may hold a judge's votes, or a person's. Only a target says which."""
    if isinstance(source, Source):
        return source
    if isinstance(source, Result):
        return Source(source.name, source.items, source)
    if not isinstance(source, str | os.PathLike):
        return Source("rows", load(source))
    path = Path(source)
    if (path / METRICS).is_file():  # As it was stored, without the labels of its job.
        return read(Result.of(RunFolder.open(path)))
    if source in RECORDED_SETS or not (path.is_file() or source in ("demo", *SETS)):
        return read(read_source(source))
    if needs_judge and path.is_file():
        with suppress(NoJudges):
            return read(read_source(source))
    return Source(path.name, load(source))


def usual_folder(source: Any) -> Path:
    """Under labelling/, the run's name, or the file's without its suffix."""
    if isinstance(source, Result) and source.is_judged_here:
        return Path("labelling", source.name)
    if isinstance(source, Source | Result):
        source = source.name
    path = Path(source if isinstance(source, str | os.PathLike) else "rows")
    return Path("labelling", path.resolve().name if path.is_dir() else path.stem)


def draft(
    source: Source,
    folder: Path,
    scale: GradeScale | None = None,
    rubric: Any = None,
    relabel: bool = False,
) -> Job:
    """The job, before it has a goal or is stored."""
    run, items = source.run, identified(source.items)
    verdicts = run.verdicts if run else [Verdict(item.id) for item in items]
    scale = _scale(source, scale, relabel)
    kind = kind_for(items[0], scale)
    cases = _cases(run, items, verdicts, scale)
    rubrics = _rubrics(run, rubric, cases, scale)
    distinct = {guidelines: at for at, guidelines in enumerate(dict.fromkeys(rubrics))}
    cases = [
        case._replace(rubric=distinct[guidelines])
        for case, guidelines in zip(cases, rubrics, strict=True)
        if has_texts(case.item)
    ]
    require(cases, f"{source.name} has no texts for people to read. Add the responses.")
    if without_texts := len(items) - len(cases):
        log.warning("%d %ss are left out, because they have no texts.", without_texts, kind.noun)
    form = Form(kind.name, scale, list(map(list, distinct)))
    cases = without_labels(cases, form) if relabel else cases
    metrics = run.metrics if run else {}
    job = Job(folder, source.name, fingerprint(cases), Goal(), metrics.get("cost_usd"), cases, form)
    job.is_fitted = bool(metrics.get("fitted") or metrics.get("fitted_on"))
    job.left_out = [*Intake.of(source.items).left_out]
    return job


def without_labels(cases: Sequence[Case], form: Form) -> list[Case]:
    def blank(item: AnyItem) -> Any:
        extra = {key: value for key, value in item.extra.items() if key != NOTE}
        return replace(form.kind.labelled(item, {}, {}), extra=extra)

    return [case._replace(item=blank(case.item)) for case in cases]


def resumed(job: Job) -> Job | None:
    """The same job, if its folder holds it already."""
    if not is_job(job.folder):
        taken = job.folder / LABELS  # Opening the log refuses the answers of another job.
        require(job.log.entries or not taken.exists(), f"{taken} exists. Choose another --out.")
        shutil.rmtree(job.folder / RUN, ignore_errors=True)
        return None
    earlier = load_job(job.folder)
    ours, theirs = (
        (one.fingerprint, [texts_of(case.item) for case in one.cases]) for one in (job, earlier)
    )
    require(
        ours == theirs,
        f"{job.folder} holds a job for other {job.form.kind.noun}s, labels or verdicts. "
        "Choose another --out.",
    )
    return earlier


def keep_run(job: Job, run: Result) -> None:
    """The reviews explain a verdict in review mode, and let the job stand in for its run."""
    if not (job.folder / RUN).is_dir():
        kind = job.form.kind
        identity = {"kind": kind.name, "format": kind.stored_format}
        replace(run, metrics={**_NO_CALLS, **run.metrics, **identity}).save(job.folder / RUN)


def _scale(source: Source, given: GradeScale | None, relabel: bool) -> GradeScale:
    """The judge's, or else the one given, or else the narrowest that holds every number."""
    judges = source.run and source.run.metrics.get("scale")
    if len(source.items[0].responses) > 1:
        return "1-10"
    require(not (judges and given) or judges == given, f"{source.name} has the scale {judges}.")
    labels = {label for item in source.items for label in item.labels() if not relabel}
    scores = {verdict.score for verdict in source.run.verdicts} if source.run else set()

    def holds(scale: GradeScale, numbers: set[Any]) -> bool:
        return all(SCALES[scale][0] <= n <= SCALES[scale][1] for n in numbers - {None})

    fitting = (scale for scale in reversed(SCALES) if holds(scale, labels | scores))
    scale: GradeScale | None = judges or given or next(fitting, None)
    if scale is None or not holds(scale, labels):
        raise InputError(
            f"The grades in {source.name} are not on the scale {scale or 'of any labelling job'}. "
            f"Choose --scale from {', '.join(SCALES)}, or add --relabel."
        )
    return scale


def _cases(
    run: Result | None, items: Sequence[Any], verdicts: Sequence[Verdict], scale: GradeScale
) -> list[Case]:
    if run and run.kind.pairs_in(items):
        return [Case(item, *case[1:]) for item, case in zip(items, cases_of(run), strict=True)]
    return [_graded(item, verdict, scale) for item, verdict in zip(items, verdicts, strict=True)]


def _graded(item: AnyItem, verdict: Verdict, scale: GradeScale) -> Case:
    """A grade near an end of the scale is taken for safer than one in its middle."""
    (lowest, highest), score = SCALES[scale], verdict.score
    if score is None or not lowest <= score <= highest:
        return Case(item, verdict.best, verdict.confidence or 0)
    extremity = abs(2 * (score - lowest) / (highest - lowest) - 1)
    parts = [extremity] if verdict.confidence is None else [extremity, verdict.confidence]
    decision = int(score > 0.5) if scale == "pass_fail" else score
    return Case(item, decision, round(fmean(parts), 6), dict(verdict.criteria))


def _rubrics(
    run: Result | None, given: Any, cases: Sequence[Case], scale: GradeScale
) -> list[tuple[Guideline, ...]]:
    """Each case's criteria. The judge's names hold, since its grades are compared under them."""
    spelling = given or (run and (run.config.get("judge") or {}).get("rubric"))
    try:
        rubric = Rubric.of(spelling, None, 0) if spelling else None
        texts = [criteria_of(rubric, case.item, language_of(case.item)) for case in cases]
    except InputError as error:
        require(not given, str(error))
        log.warning("People won't see the judge's rubric unless you add --rubric. %s", error)
        texts = [[] for _ in cases]
    judged = {_task(case): [*case.criteria] for case in cases if case.criteria}

    def guidelines(case: Case, criteria: Sequence[Any]) -> tuple[Guideline, ...]:
        text_of = {one.name: _in_words(one, scale) for one in criteria if one}
        names = [*case.criteria] or judged.get(_task(case)) or [*text_of]
        return tuple(Guideline(name, text_of.get(name) or name or "") for name in names)

    return list(map(guidelines, cases, texts))


def _in_words(criterion: Criterion, scale: GradeScale) -> str:
    """Levels have numbers only where those are the grades to give."""
    if (1, len(criterion.levels)) == SCALES[scale]:
        return criterion.text
    return "\n".join([criterion.description, *(f"- {level}" for level in criterion.levels)])


def _task(case: Case) -> tuple[str, str | None]:
    return case.item.task, case.item.source
