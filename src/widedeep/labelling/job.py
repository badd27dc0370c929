"""`label`: start a labelling job, or take its next step."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, Literal

import numpy as np
from filelock import FileLock

from widedeep.data.spreadsheet import write_table
from widedeep.errors import checked, require
from widedeep.labelling import label_queue
from widedeep.labelling.guarantee import TO_PEOPLE, Goal, Triage, triage, without_labels
from widedeep.labelling.label_queue import LABELS, Queue
from widedeep.labelling.rehearsal import Rates, Rehearsal, rehearse
from widedeep.labelling.sheets import BETTER, NotASheet, read_sheet, write_sheet
from widedeep.labelling.status import JobStatus, status_of
from widedeep.records import has_texts
from widedeep.runs.cases import cases_of
from widedeep.runs.result import Result
from widedeep.runs.sources import RunLike, read_pairs
from widedeep.stats.win_rates import Case

log = logging.getLogger(__name__)

_LABEL_COLUMNS = (
    *("id", "label", "labelled_by", "labellers", "route"),
    *("question", "response_a", "response_b"),
)


@checked
def label(
    source: RunLike,
    *sheets: str | Path,
    target: float | None = None,
    confidence: float | None = None,
    sample: int | None = None,
    audit: int | None = None,
    seed: int | None = None,
    minutes: float | None = None,
    price: float | None = None,
    relabel: bool = False,
    out: str | Path | None = None,
    format: Literal["xlsx", "csv"] | None = None,
) -> JobStatus | Rehearsal:
    """Accept the verdicts that meet a target agreement with people, and put the rest in a sheet.

    Args:
        source: A result, a run folder, a recorded set's name or a table of votes. For later
            steps, the job's folder, which remembers the settings.
        sheets: Filled sheets that are not in the job's folder.
        target: The share of accepted verdicts that must match people's. A new job needs it.
        confidence: How surely the target must hold. Defaults to 0.9.
        sample: Random pairs that people label to set the threshold. 0 uses the stored labels.
        audit: Accepted pairs that people check. Defaults to a tenth of them, up to 50.
        seed: Of the sample and the audit.
        minutes: A person's time for one label.
        price: Dollars for one label.
        relabel: Ignore the source's labels.
        out: A new job's folder. Defaults to one under labelling/.
        format: Of new sheets. Defaults to that of the latest, or "xlsx".

    Returns:
        The job's status and next `sheet`. If every pair has a label, it only rehearses.

    Example:
        >>> label(evaluate("demo", Longer()), target=0.85, relabel=True, sample=5).stage
        'sampling'
    """
    goal = _given(target=target, confidence=confidence, sample=sample, audit=audit, seed=seed)
    rates = _given(minutes=minutes, price_usd=price)
    if isinstance(source, str | Path) and Path(source, label_queue.FILE).is_file():
        require(not (out or relabel), "--out and --relabel only start a new job.")
        folder = Path(source)
    else:
        run = read_pairs(source)
        cases = _readable_cases(run, relabel)
        if all(case.pair.label for case in cases):
            require(not sheets, "Every pair has a label. To take in sheets, name the job's folder.")
            if run.metrics.get("fitted"):
                log.warning("If the panel was fitted on these labels, the rehearsal flatters it.")
            return rehearse(run, cases, _new_goal(goal), Rates(**rates))
        folder = Path(
            out or Path("labelling", run.name if run.is_judged_here else Path(run.name).stem)
        )
        _start(folder, run, cases, goal, Rates(**rates))

    with FileLock(folder / ".lock"):
        queue = label_queue.load(folder)
        wanted = replace(queue.goal, **goal)
        if queue.entries and replace(wanted, audit=queue.goal.audit) != queue.goal:
            log.warning("Each new setting tried on the same labels is another chance of error.")
        queue.goal, queue.rates = wanted, replace(queue.rates, **rates)
        _read_sheets(queue, folder, [Path(sheet) for sheet in sheets])
        return _advance(queue, folder, format)


def _given(**settings: float | None) -> dict[str, Any]:
    """As plain numbers, which JSON can hold."""
    return {name: np.asarray(value).item() for name, value in settings.items() if value is not None}


def _new_goal(settings: dict[str, Any]) -> Goal:
    require("target" in settings, "Name the agreement that you need, as in --target 0.85.")
    return Goal(**settings)


def _readable_cases(source: Result, relabel: bool) -> list[Case]:
    cases = [case for case in cases_of(source) if has_texts(case.pair)]
    require(cases, f"{source.name} has no texts for people to read. Add response_a and response_b.")
    if left_out := len(source.pairs) - len(cases):
        log.warning("%d pairs are left out, because they have no texts.", left_out)
    return without_labels(cases) if relabel else cases


def _start(
    folder: Path, source: Result, cases: list[Case], settings: dict[str, Any], rates: Rates
) -> None:
    """Store a new job, unless the folder holds this one already."""
    fingerprint = label_queue.fingerprint(cases)
    if (folder / label_queue.FILE).is_file():
        require(
            label_queue.load(folder).fingerprint == fingerprint,
            f"{folder} holds a job for other pairs, labels or verdicts. Choose another --out.",
        )
        return
    require(not (folder / LABELS).exists(), f"{folder / LABELS} exists. Choose another --out.")
    goal = _new_goal(settings)
    if "sample" not in settings:
        goal = goal.with_usual_sample(cases, trust_stored=not source.metrics.get("fitted"))
    label_queue.save(
        Queue(source.name, fingerprint, goal, source.metrics.get("cost_usd"), cases, rates), folder
    )


def _read_sheets(queue: Queue, folder: Path, returned: Sequence[Path]) -> None:
    """Read the folder's sheets and the returned ones. An error in any of them changes nothing."""
    shown = queue.shown()
    for path in [*_possible_sheets(folder), *returned]:
        name = _sheet_name(path, folder)
        try:
            marks = read_sheet(path, shown)
        except NotASheet as error:
            require(name not in queue.sheets and path not in returned, str(error))
            log.warning("%s is not read as a sheet. %s", path, error)
            continue
        if new := queue.take(name, marks):
            log.info("%s: %d new answer(s).", path, new)
        elif not marks and (name not in queue.sheets or path in returned):
            log.warning("%s has no answers in the column '%s'.", path, BETTER)


def _possible_sheets(folder: Path) -> list[Path]:
    """Every file but the job's own and those that programs hide, with the latest saved last."""
    job_files = {folder / label_queue.FILE, folder / LABELS}
    files = [
        path
        for path in folder.rglob("*")
        if path.is_file() and path not in job_files
        if not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
    ]
    return sorted(files, key=lambda path: (path.stat().st_mtime, path))


def _advance(queue: Queue, folder: Path, suffix: str | None) -> JobStatus:
    """Route the pairs, and write what is due."""
    answers = queue.answers()
    routed = triage(queue.cases, answers, queue.goal)
    due = set(routed.ids(*(("sample",) if routed.ids("waiting") else TO_PEOPLE))) - set(answers)

    sheet = _current_sheet(queue, folder, due) if due else None
    if due and sheet is None:
        sheet = _unused_name(queue, folder, suffix)
        write_sheet(sheet, {key: pair for key, pair in queue.shown().items() if pair.id in due})
        queue.sheets[sheet.name] = sorted(due)
    label_queue.save(queue, folder)
    _write_labels(queue, routed, folder / LABELS)
    return status_of(queue, routed, len(due), sheet, folder)


def _sheet_name(path: Path, folder: Path) -> str:
    return path.name if path.resolve().parent == folder.resolve() else str(path.resolve())


def _current_sheet(queue: Queue, folder: Path, due: set[str]) -> Path | None:
    """The sheet whose unanswered rows are just the ones that are due."""
    answered = set(queue.answers())
    for name, ids in reversed(queue.sheets.items()):
        if set(ids) - answered == due and (folder / name).exists():
            return folder / name
    return None


def _unused_name(queue: Queue, folder: Path, suffix: str | None) -> Path:
    latest = Path(next(reversed(queue.sheets), "sheet.xlsx"))
    taken = {path.stem for path in (*map(Path, queue.sheets), *folder.iterdir())}
    stem = next(stem for number in count(1) if (stem := f"sheet-{number}") not in taken)
    return folder / f"{stem}.{suffix or latest.suffix[1:]}"


def _write_labels(queue: Queue, routed: Triage, path: Path) -> None:
    votes = queue.votes()
    rows = [
        [
            pair.id,
            *final,
            [name for name in votes.get(pair.id, ()) if name],
            routed.routes[pair.id],
            *(pair.question, pair.response_a, pair.response_b),
        ]
        for (pair, _, _), final in zip(queue.cases, queue.final_labels(routed), strict=True)
    ]
    write_table(path, _LABEL_COLUMNS, rows)
