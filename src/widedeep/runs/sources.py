"""Whatever an analysis is given, as a run: a result, a folder, a recorded set or some votes."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

from widedeep.aggregation import Vote, verdict_of
from widedeep.data.fastchat.judgments import is_pair_judgments, read_judgments
from widedeep.data.recorded import RECORDED_SETS, load_recorded, read_votes, without_debate
from widedeep.data.sheets import open_job
from widedeep.errors import InputError, checked, require
from widedeep.jobs.form import texts_of
from widedeep.jobs.job import RUN, Job, is_job
from widedeep.judges.longer import Longer
from widedeep.judges.recorded import Recorded
from widedeep.kinds import PAIRS, kind_for
from widedeep.records import AnyItem, Review, by_pair
from widedeep.runs.folder import RunFolder
from widedeep.runs.result import InMemory, Result

log = logging.getLogger(__name__)

RunLike = Result | str | os.PathLike  # type: ignore[type-arg]


@checked
def open_run(run: RunLike) -> Result:
    """A result, a run folder or a labelling job. A run that has a job gets its random sample."""
    if isinstance(run, Result):
        return run
    job = open_job(run)
    if job and is_job(run):
        return run_of_job(job)
    stored = Result.of(RunFolder.open(run))
    if not (job and job.log.entries and stored.has("pairs") and _is_job_of(stored, job)):
        return stored
    log.info("%s has the labels of the random sample in %s.", stored.name, job.folder)
    return stored.relabelled(job.sampled_items())


def run_of_job(job: Job) -> Result:
    """The run that the job was made from, with the labels of its random sample."""
    require(
        (job.folder / RUN).is_dir(),
        f"The labelling job {job.folder} holds no run. To judge its items against its labels: "
        f"widedeep run data=file data.path={job.folder}",
    )
    run = Result.of(RunFolder.open(job.folder / RUN))
    sampled = {item.id: item for item in job.sampled_items()}
    run = replace(run, name=job.source, path=job.folder if run.config else None)
    return run.relabelled([sampled.get(item.id, item) for item in run.items])


def _is_job_of(run: Result, job: Job) -> bool:
    """Another run may have been saved over the one that the job was made from."""
    ours, theirs = (
        [(item.id, item.label, texts_of(item)) for item in items]
        for items in (run.items, (case.item for case in job.cases))
    )
    return ours == theirs


@checked
def read_source(source: RunLike) -> Result:
    """A run, a table of votes, FastChat's judgments, or a recorded set by name."""
    if isinstance(source, Result):
        return source
    path = Path(source)
    if path.is_file():
        read = read_judgments if is_pair_judgments(path) else read_votes
        return _of_votes(path.name, *read(path))
    if source in RECORDED_SETS and not ((path / "metrics.json").is_file() or is_job(path)):
        return _of_votes(path.name, *load_recorded(path.name))
    if path.is_dir():
        return open_run(path)
    raise InputError(
        f"'{path}' is not a run folder, a file or a recorded set ({', '.join(RECORDED_SETS)})."
    )


def read_pairs(source: RunLike) -> Result:
    """For an analysis that makes sense only of pairs."""
    run = read_source(source)
    run.kind.require_pairs(run.name)
    return run


def source_hash(text: str | None) -> str:
    """Of a table or a run, for a study's fingerprint. A recorded set is pinned, and needs none."""
    path = Path(text or "")
    files = [path, *(path / f"{name}.jsonl" for name in ("pairs", "reviews", "verdicts"))]
    contents = [file.read_bytes() for file in files if text and file.is_file()]
    return sha256(b"".join(contents)).hexdigest() if contents else ""


def _of_votes(name: str, items: Sequence[AnyItem], reviews: list[Review]) -> Result:
    """Its verdicts are the vote of the judges who judged alone."""
    kind, reviews_of = kind_for(items[0]) if items else PAIRS, by_pair(without_debate(reviews))
    vote = kind.aggregator(Vote(), Longer(), items)
    verdicts = [verdict_of(vote, item, reviews_of[item.id]) for item in items]
    metrics = {"data": name, "judge": Recorded.name, "kind": kind.name, "cost_usd": None}
    return Result(metrics, InMemory(items, verdicts, reviews), name)
