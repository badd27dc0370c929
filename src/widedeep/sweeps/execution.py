"""Running cells: in this process on one client, or each in a launcher's job.

A job lasts no longer than the sweep's own process. That process holds a lock, which the system
releases however it ends, and jobs watch the lock.
"""

import asyncio
import logging
import os
import uuid
from collections.abc import Sequence
from contextlib import chdir
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

from filelock import FileLock, Timeout

from widedeep.concurrency import run_to_end, together
from widedeep.config.cell import Cell, CellBuilder
from widedeep.config.composition import Composition
from widedeep.config.launching import launch, launch_folder
from widedeep.errors import BudgetReached, RunStopped, WideDeepError, require
from widedeep.models.budget import shared
from widedeep.models.client import Client, in_batches
from widedeep.models.meter import Meter
from widedeep.models.secrets import cause_of, redact
from widedeep.runs.folder import RunFolder
from widedeep.runs.naming import spelled
from widedeep.runs.progress import Progress
from widedeep.runs.result import Result
from widedeep.runs.sources import open_run
from widedeep.runs.sweep_record import CellRecord
from widedeep.sweeps.sweep import Sweep

_SECONDS_BETWEEN_LOOKS = 0.2
_ABANDONED = "The sweep's own process has ended, or the disk of runs_dir does not share locks."
_INTERRUPTED = "Slurm ended the job. Every reply is cached, and the same command resumes."

log = logging.getLogger(__name__)


def execute(sweep: Sweep, here: bool = False) -> list[CellRecord]:
    """Each cell's record, once it has ended. With `here`, no launcher is used."""
    has_jobs = sweep.composition.launcher != "basic" and sweep.composition.is_sweep
    if here or not has_jobs or _share_batches(sweep.cells):
        return run_to_end(_run_here(sweep))
    return _run_in_jobs(sweep)


def _share_batches(cells: Sequence[Cell]) -> bool:
    """Such cells all run at once, so that each wave of calls is one batch for the whole sweep."""
    return any(in_batches(llm) for cell in cells for llm in cell.models)


async def _run_here(sweep: Sweep) -> list[CellRecord]:
    """Complete each cell's record. One that fails does not stop the others."""
    cells = sweep.cells
    has_study = any(cell.settings.study for cell in cells)  # A study holds up all other calls.
    at_once = len(cells) > 1 and _share_batches(cells) and not has_study

    async def run(turn: int, index: int) -> CellRecord:
        cell = cells[index]
        title = f"cell {turn}/{len(cells)}" if len(cells) > 1 else cell.settings.judge.name
        # Cells that run side by side share a terminal, and their bars would overwrite each other.
        progress = Progress(title, _size(cell), shown=cell.judges_pairs and not at_once)
        await asyncio.sleep(0)  # Lets Ctrl-C in between cells that await nothing.
        record = await _run_cell(cell, sweep.records[index], client, progress, sweep.name)
        return replace(record, spent_usd=progress.meter.spent_usd)

    # Small samples go first. The cells on one then follow each other, and share its prefixes.
    order = sorted(range(len(cells)), key=lambda index: _size(cells[index]))
    async with cells[0].settings.client() as client:
        runs = (run(turn, index) for turn, index in enumerate(order, start=1))
        records = await together(runs) if at_once else [await cell_run for cell_run in runs]
    return [records[order.index(index)] for index in range(len(cells))]


def _size(cell: Cell) -> int:
    return len(cell.pairs) if cell.judges_pairs else 0


def _ended_by(error: WideDeepError, record: CellRecord, secrets: Sequence[str] = ()) -> CellRecord:
    message, stopped = redact(str(error), secrets), isinstance(error, BudgetReached)
    return replace(record, error=message, stopped=stopped, exit_status=error.exit_status)


async def _run_cell(
    cell: Cell, record: CellRecord, client: Client, progress: Progress, group: str
) -> CellRecord:
    try:
        judged = await _judge(cell, client, progress) if cell.judges_pairs else None
        empty = judged is not None and not judged.metrics["judged"]
        if judged and (empty or not cell.settings.study):
            result = judged
        else:
            result = await _study(cell, judged, client, progress.meter)
    except WideDeepError as error:
        return _ended_by(error, record, cell.secrets)
    record = replace(record, run=result.name)
    if empty:
        record = _ended_by(WideDeepError("No pair got a verdict."), record)
    if tracker := cell.settings.tracker:
        try:
            wandb_id = tracker.log(result, group, progress.curve, spelled(record.varied))
            return replace(record, wandb_id=wandb_id)
        except Exception as error:
            log.warning("W&B failed (%s). The result is safe in %s.", cause_of(error), result.path)
    return record


async def _judge(cell: Cell, client: Client, progress: Progress) -> Result:
    with progress:
        result = await cell.judge(client, progress)
    return open_run(result.save(cell.run_path))


async def _study(cell: Cell, source: Result | None, client: Client, meter: Meter) -> Result:
    """One that calls a model draws on the sweep's budget, and a row says what it has spent."""
    study = cell.settings.study
    assert study is not None
    log.info("Running the study %s.", study.name)
    await client.disconnect()  # It may load the model too, and two copies may not fit.
    with shared(client.budget):
        rows = (replace(cast(Any, study), source=str(source.path)) if source else study).run()
    for row in rows:
        meter.pay(row.pop("spent_usd", 0.0))
    metrics = {"fingerprint": cell.fingerprint, "study": study.name, "rows": rows}
    config = cell.config if source else {"study": cell.config["study"]}
    return Result.of(RunFolder.write(cell.path, config=config, metrics=metrics))


def _run_in_jobs(sweep: Sweep) -> list[CellRecord]:
    composition = sweep.composition
    if (launcher := composition.launcher) != "joblib":
        require(
            not composition.given,
            f"The {launcher} launcher would store your objects. Name their classes in a config.",
        )
        require(
            not any(map(composition.mentions, sweep.secrets)),
            f"The {launcher} launcher stores its settings, and yours hold a secret. Put it in an "
            "environment variable, and refer to that: 'llm.base_url=${oc.env:NAME}'.",
        )
    stem = launch_folder(composition) / f"sweep-{uuid.uuid4().hex}"
    lease, ledger = stem.with_suffix(".lease"), stem.with_suffix(".json")
    with FileLock(lease):
        worker = _Worker(composition, sweep.records, sweep.name, Path.cwd(), lease, ledger)
        endings = launch(composition, worker)
    # Not after an interruption: until they notice it, jobs must still see each other's spending.
    for file in stem.parent.glob(f"{stem.name}.*"):
        file.unlink()
    return [
        _lost(ending, record) if isinstance(ending, WideDeepError) else ending
        for ending, record in zip(endings, sweep.records, strict=True)
    ]


def _lost(error: WideDeepError, record: CellRecord) -> CellRecord:
    return replace(_ended_by(error, record), spent_usd=None)


@dataclass(frozen=True)
class _Worker:
    """What a job runs. It never raises, so that no launcher gives up on the other cells.

    Jobs share the sweep's budget through `ledger`.
    """

    composition: Composition
    records: list[CellRecord]
    group: str
    home: Path
    lease: Path
    ledger: Path

    def __call__(self, index: int, signals: Sequence[int]) -> CellRecord:
        try:
            with chdir(self.home):
                return run_to_end(self._run(index, signals))
        except WideDeepError as error:
            return _ended_by(error, self.records[index])
        except Exception as error:
            crash = WideDeepError(f"The job crashed ({type(error).__name__}: {cause_of(error)}).")
            return _lost(crash, self.records[index])

    async def _run(self, index: int, signals: Sequence[int]) -> CellRecord:
        cell = CellBuilder(self.composition).build(self.composition.lines[index])
        progress = Progress("", _size(cell), shown=False)
        async with cell.settings.client(self.ledger) as client:
            work = asyncio.create_task(
                _run_cell(cell, self.records[index], client, progress, self.group)
            )
            while not work.done() and _is_held(self.lease):
                if signals:
                    client.stop(RunStopped(_INTERRUPTED))
                await asyncio.wait([work], timeout=_SECONDS_BETWEEN_LOOKS)
            if work.cancel():
                await asyncio.wait([work])
                raise RunStopped(_ABANDONED)
        # A job that Slurm has requeued does not know what it spent before.
        is_requeued = "SLURM_RESTART_COUNT" in os.environ
        return replace(work.result(), spent_usd=None if is_requeued else progress.meter.spent_usd)


def _is_held(lease: Path) -> bool:
    try:
        with FileLock(lease, timeout=0):
            return False
    except Timeout:
        return True
