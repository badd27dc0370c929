"""`label`: start a labelling job, or take its next step."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from filelock import FileLock

from widedeep.data.sheets import sheet_for, take_in
from widedeep.data.spreadsheet import write_table
from widedeep.errors import checked, require, suggest
from widedeep.jobs.answer_log import person
from widedeep.jobs.form import Case, has_label
from widedeep.jobs.guarantee import Goal, Triage
from widedeep.jobs.job import LABELS, Job, Rates, is_job, load_job
from widedeep.labelling import starting
from widedeep.labelling.rehearsal import Rehearsal, rehearse
from widedeep.labelling.status import JobStatus, status_of
from widedeep.records import GradeScale

log = logging.getLogger(__name__)

_COLUMNS = ("id", "label", "labelled_by", "labellers", "route", "question")


@checked
def label(
    source: Any,
    *sheets: str | Path,
    target: float | None = None,
    confidence: float | None = None,
    sample: int | None = None,
    audit: int | None = None,
    seed: int | None = None,
    minutes: float | None = None,
    price: float | None = None,
    relabel: bool = False,
    review: bool = False,
    out: str | Path | None = None,
    format: Literal["xlsx", "csv", "none"] | None = None,
    scale: GradeScale | None = None,
    rubric: Any = None,
    overlap: float | None = None,
    ignore: Sequence[str] | None = None,
) -> JobStatus | Rehearsal:
    """Have people label a random sample and, with a target, the verdicts that it can't vouch for.

    Args:
        source: A result, a run folder, a table of votes, or whatever `load` takes. For later
            steps, the job's folder, which remembers the settings.
        sheets: Filled sheets that are not in the job's folder.
        target: The share of accepted verdicts that must match people's. Without one, none is.
        confidence: How surely the target must hold. Defaults to 0.9.
        sample: Random items that people label. 0 uses the stored labels.
        audit: Accepted items that people check. Defaults to a tenth of them, up to 50.
        seed: Of the sample and the audit.
        minutes, price: A person's time and dollars for one label.
        relabel: Ignore the source's labels.
        review: Start a job even if every item of the run has a label, to review those on the page.
        out: A new job's folder. Defaults to one under labelling/.
        format: Of new sheets, or "none" to write none. Defaults to the latest one's, or "xlsx".
        scale, rubric: As for `Grade`. They default to the judge's, or else to pass or fail.
        overlap: The share of items that the page gives to everyone. Defaults to 0.2.
        ignore: The labellers whose answers don't count. Their items are due again. Defaults to
            those who are no better than chance against people who agree.

    Returns:
        The job's status and next `sheet`. If every item has a label, it only rehearses.

    Example:
        >>> label(evaluate("demo", Longer()), target=0.85, relabel=True, sample=5).stage
        'sampling'
    """
    goal = _given(target=target, confidence=confidence, sample=sample, audit=audit, seed=seed)
    rates = _given(minutes=minutes, price_usd=price)
    require(0 <= (overlap or 0) <= 1, "The overlap is a share of the items, from 0 to 1.")
    if is_job(source):
        require(
            not (out or relabel or scale or rubric),
            "--out, --relabel, --scale and --rubric only start a new job.",
        )
        folder = Path(source)
    else:
        folder = Path(out or starting.usual_folder(source))
        has_target = bool(target or (is_job(folder) and load_job(folder).goal.target))
        read = starting.read(source, needs_judge=has_target)
        job = starting.draft(read, folder, scale, rubric, relabel)
        _change(job, goal, rates)
        is_for_review = review and job.has_verdicts and not job.goal.target
        if all(has_label(case.item) for case in job.cases) and not is_for_review:
            require(not sheets, "Every item has a label. To take in sheets, name the job's folder.")
            return rehearse(job, read.run)
        _start(job, read, is_new_form=bool(scale or rubric), has_sample=sample is not None)
        if read.run and read.run.path and not relabel:
            job.link_from(read.run.path)

    with FileLock(folder / ".lock"):
        job = load_job(folder)
        job.ignored = job.ignored if ignore is None else list(map(person, ignore))
        _change(job, goal, rates)
        _require_evidence(job)
        job.overlap = job.overlap if overlap is None else float(overlap)
        take_in(job, [Path(sheet) for sheet in sheets])
        for name in job.ignored or ():
            advice = suggest(name, job.log.names)
            require(name in job.log.names, f"No labeller is called '{name}'. {advice}")
        routed = job.routed()
        due = routed.for_people() - job.answers.keys()
        sheet = sheet_for(job, due, format) if due and format != "none" else None
        job.save()
        _write_labels(job, routed)
        return status_of(job, routed, len(due), sheet)


def _given(**settings: float | None) -> dict[str, Any]:
    """As plain numbers, which JSON can hold."""
    return {name: np.asarray(value).item() for name, value in settings.items() if value is not None}


def _change(job: Job, goal: dict[str, Any], rates: dict[str, Any]) -> None:
    wanted: Goal = replace(job.goal, **goal)
    if wanted.target and not job.has_verdicts:
        if is_job(job.folder):
            log.warning("%s has no verdicts, so the target is left aside.", job.source)
        wanted = replace(wanted, target=None)
    if job.goal.target and replace(wanted, audit=job.goal.audit) != job.goal and job.answers:
        log.warning("Each new setting tried on the same labels is another chance of error.")
    job.goal, job.rates = wanted, Rates(**vars(job.rates) | rates)


def _require_evidence(job: Job) -> None:
    require(
        job.goal.sample or not job.is_fitted,
        "The judge may have been fitted on the stored labels, so they can't vouch for it. "
        "Give a --sample above 0.",
    )


def _start(job: Job, source: starting.Source, is_new_form: bool, has_sample: bool) -> None:
    """Store a new job, unless its folder holds this one already."""
    if earlier := starting.resumed(job):
        require(
            not is_new_form or earlier.form == job.form,
            f"{job.folder} holds a job with another scale or rubric. Choose another --out.",
        )
    elif not has_sample:
        job.goal = job.goal.with_usual_sample(job.cases, trust_stored=not job.is_fitted)
    if source.run:
        starting.keep_run(job, source.run)
    if not earlier:
        _require_evidence(job)
        job.save()


def _write_labels(job: Job, routed: Triage) -> None:
    rows = [_row(job, case, routed.routes[case.item.id]) for case in job.cases]
    columns = [*dict.fromkeys([*_COLUMNS, *(name for row in rows for name in row)])]
    write_table(job.folder / LABELS, columns, rows)


def _row(job: Job, case: Case, route: str) -> dict[str, Any]:
    item, final = case.item, job.final_label(case, is_accepted=route == "accepted")
    names = [name for name in job.labels_by_person(item.id) if name]
    row = dict(
        zip(_COLUMNS, (item.id, final.label, final.giver, names, route, item.question), strict=True)
    )
    if job.form.kind.pairs_in([item]):
        row |= {"response_a": item.response_a, "response_b": item.response_b}
    else:
        row |= (
            {"responses": item.responses} if item.responses[1:] else {"response": item.responses[0]}
        )
    optional = {"criteria": final.criteria, "context": item.context, "reference": item.reference}
    row |= {name: value for name, value in optional.items() if value}
    return row | {"note": job.note(item), "changed_after_judge": final.changed_after_judge}
