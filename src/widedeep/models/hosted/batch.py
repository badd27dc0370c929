"""`llm.batch=true`: calls wait until the run has no more to ask, and then go together.

A line's failure is raised in its own call, so retries, the budget and stops work as they do for
direct calls, and whatever is asked again joins the next wave.
"""

import asyncio
import logging
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from filelock import FileLock

from widedeep.concurrency import together
from widedeep.models import faults
from widedeep.models.backend import Connection
from widedeep.models.budget import Budget, Reservation
from widedeep.models.cache import ReplyCache
from widedeep.models.endpoint import Endpoint
from widedeep.models.faults import Fault, Remedy
from widedeep.models.hosted.dialect import Sent
from widedeep.models.hosted.model import BATCH_RATE, Model
from widedeep.models.hosted.open_batch import OpenBatch
from widedeep.models.limiter import Limiter
from widedeep.models.messages import Reply, Request
from widedeep.models.meter import Meter

if TYPE_CHECKING:
    from openai.types import Batch

    from widedeep.models.hosted.batch_api import BatchApi

MOST_LINES, MOST_BYTES = 50_000, 200_000_000
_WINDOW_SECONDS = 24 * 3600
_MOST_REFUSALS, _MOST_POLLS_FOR_ROOM = 16, 16
"""With the default polls, a queue with no room for one call is waited for over 100 minutes."""
# Counted in turns of the event loop, since one turn of a large run can outlast any set time.
_QUIET_TURNS, _TURN_SECONDS = 20, 0.005

log = logging.getLogger(__name__)


class _Call(NamedTuple):
    request: Request
    answer: asyncio.Future[Reply]


class BatchEndpoint(Endpoint):
    _llm: Model
    _api: "BatchApi"

    def __init__(self, llm: Model, cache: ReplyCache, budget: Budget | None) -> None:
        super().__init__(llm, cache, budget)
        self._limiter = Limiter(sys.maxsize)
        self._limiter.limit = sys.maxsize
        self._waiting: dict[str, _Call] = {}
        self._waves: asyncio.Task[None] | None = None
        self._queue_holds: int | None = None
        """How many lines to send at a time, once the provider's queue has proved too small."""
        self._refusals = 0
        """How often in a row the queue has been full."""

    async def close(self) -> None:
        if self._waves and self._waves.cancel():
            await asyncio.wait([self._waves])
        await super().close()

    async def _exchange(self, connection: Connection, request: Request, key: str) -> Reply:
        self._api = cast("BatchApi", connection)
        if self._waves is None or self._waves.done():
            self._waves = asyncio.create_task(self._send_waves())
        self._waiting[key] = call = _Call(request, asyncio.get_running_loop().create_future())
        return await call.answer

    def _reservation(self, most: float) -> Reservation:
        return Reservation(most, _WINDOW_SECONDS)

    async def _back_off(self, retries: int, retry_after: float | None) -> None:
        """The next wave is late enough."""

    async def _check_health(self, failed: Request, meter: Meter, since: int) -> None:
        """A trivial request takes a whole wave here, so any earlier answer is proof enough."""
        await super()._check_health(failed, meter, since=0)

    async def _send_waves(self) -> None:
        while self._waiting:
            await self._until_quiet()
            try:
                await self._send_wave()
            except Exception as error:
                for key in list(self._waiting):
                    self._answer(key, error)

    async def _until_quiet(self) -> None:
        quiet = 0
        while quiet < _QUIET_TURNS:
            before = len(self._waiting)
            await asyncio.sleep(_TURN_SECONDS)
            quiet = quiet + 1 if len(self._waiting) == before else 0

    async def _send_wave(self) -> None:
        """Collect the batches that earlier runs left, or else submit what the cache still lacks."""
        if self._stopped:
            raise Fault(Remedy.STOP, str(self._stopped))
        self._cache.refresh()  # It also makes the folder, which tells git to ignore it.
        folder = OpenBatch.folder(self._cache.folder, self._llm)
        with self._cache.writing(), FileLock(folder.with_suffix(".lock")):
            earlier = OpenBatch.all(self._cache.folder, self._llm)
            self._cache.refresh()
            for key in list(self._waiting):
                if reply := self._cache.get(key, recent=True):
                    self._answer(key, reply)
            jobs = [self._submit_and_collect(record) for record in earlier if record.take()]
            is_shared = any(record.lines.keys() & self._waiting.keys() for record in earlier)
            if not jobs and not is_shared:
                jobs = [self._submit_and_collect(*batch) for batch in self._new_batches()]
        if is_shared and not jobs:  # Another command is waiting for those replies.
            await asyncio.sleep(self._llm.poll_seconds)
        await together(jobs)

    def _new_batches(self) -> Iterator[tuple[OpenBatch, list[bytes]]]:
        parts: list[dict[str, tuple[bytes, Sent]]] = []
        most, size = self._queue_holds or MOST_LINES, 0
        for key, call in self._waiting.items():
            body, sent = self._api.dialect.write(call.request)
            line = self._api.line(key, body)
            if not parts or len(parts[-1]) == most or size + len(line) > MOST_BYTES:
                if parts and self._queue_holds:
                    break
                parts.append({})
                size = 0
            parts[-1][key] = line, sent
            size += len(line)
        for part in parts:
            sent_by_key = {key: sent for key, (_, sent) in part.items()}
            record = OpenBatch.new(self._cache.folder, self._llm, sent_by_key)
            yield record, [line for line, _ in part.values()]

    async def _submit_and_collect(
        self, record: OpenBatch, lines: list[bytes] | None = None
    ) -> None:
        """Submit these lines, or without any take over an earlier run's batch, and deliver it."""
        try:
            with self._cache.writing():
                await (self._submit(record, lines) if lines else self._collect(record))
        except Fault as fault:
            may_fit_later = len(record.lines) > 1 or self._refusals < _MOST_REFUSALS
            if fault.reason == faults.TOO_LARGE and may_fit_later:
                return await self._wait_for_room(len(record.lines))
            cause = f"a batch failed: {fault.reason}"
            if record.batch_id and record.path.exists():
                cause += f"; {record.batch_id} stays open, unless you delete {record.path}"
            raise Fault(Remedy.STOP, cause, fault.detail) from None
        except asyncio.CancelledError:
            if record.path.exists() and record.lines.keys() & self._waiting.keys():
                await self._api.cancel(record)
            raise
        finally:
            record.release()

    async def _wait_for_room(self, refused: int) -> None:
        """The queue is the whole organisation's, so it may be small or only full for now."""
        pause = self._llm.poll_seconds * min(2**self._refusals, _MOST_POLLS_FOR_ROOM)
        self._queue_holds, self._refusals = max(refused // 2, 1), self._refusals + 1
        log.warning("The batch queue is full; trying %d calls in %g s.", self._queue_holds, pause)
        await asyncio.sleep(pause)

    async def _submit(self, record: OpenBatch, lines: list[bytes]) -> None:
        await self._api.submit(record, lines)
        batch = await self._api.wait(record)
        results = await self._api.results(batch)
        failures = await self._deliver(record, batch, results)
        if batch.status == "cancelled" and failures:
            raise Fault(Remedy.STOP, f"{batch.id} was cancelled")
        if batch.status == "failed" and not results:
            errors = (batch.errors and batch.errors.data) or []
            raise faults.diagnose(400, [error.to_dict() for error in errors], {}, ())
        self._refusals = 0
        if self._queue_holds:
            self._queue_holds = min(2 * self._queue_holds, MOST_LINES)
        for key, fault in failures.items():
            # Only a completed batch can have billed a line that it does not report.
            fault.maybe_billed &= batch.status == "completed" or key in results
            self._answer(key, fault)

    async def _collect(self, record: OpenBatch) -> None:
        """Whatever the batch lacks goes on waiting, and so joins the next one."""
        if await self._api.find(record):
            batch = await self._api.wait(record)
            await self._deliver(record, batch, await self._api.results(batch))
        else:
            await self._api.forget(record)

    async def _deliver(
        self, record: OpenBatch, batch: "Batch", results: Mapping[str, Any]
    ) -> dict[str, Fault]:
        """Cache the replies, even those that nobody asks for any more. The failures are left."""
        replies, failures = {}, {}
        for key, sent in record.lines.items():
            try:
                replies[key] = reply = self._read(results.get(key), sent)
                if reply.status != faults.NO_LOGPROBS:  # That may be true of the whole model.
                    replies[key] = self._keep(key, reply)
            except Fault as fault:
                if fault.remedy is Remedy.SLOW_DOWN:  # Waves are slow enough, and must be few.
                    fault.remedy, fault.reason = Remedy.RETRY, faults.SERVER_ERROR
                failures[key] = self._api.dialect.learn(fault, sent)
        self._cache.flush()
        # First: a run that has its answers ends, and would leave its files with the provider.
        await self._api.forget(record, batch)
        for key, reply in replies.items():
            self._answer(key, reply)
        return failures

    def _read(self, result: Mapping[str, Any] | None, sent: Sent) -> Reply:
        if result is None:
            raise Fault(
                Remedy.RETRY, faults.MALFORMED_REPLY, "a line is missing", maybe_billed=True
            )
        response = result.get("response") or {}
        status, body = response.get("status_code"), response.get("body")
        if status == 200:
            return replace(self._api.dialect.read(body, sent), rate=BATCH_RATE, seconds=None)
        raise faults.diagnose(status or 200, body or result.get("error"), {}, sent.settings)

    def _answer(self, key: str, outcome: Reply | Exception) -> None:
        if not (call := self._waiting.pop(key, None)) or call.answer.cancelled():
            return
        if isinstance(outcome, Reply):
            call.answer.set_result(outcome)
        else:
            call.answer.set_exception(outcome)
