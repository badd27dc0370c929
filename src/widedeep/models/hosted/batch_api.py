"""One batch at the provider, from its upload to its deletion, and its record beside the cache."""

import asyncio
import json
import logging
import uuid
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from filelock import FileLock, Timeout

from widedeep.errors import InputError, require
from widedeep.files import write_text
from widedeep.models import faults
from widedeep.models.backend import Backend
from widedeep.models.faults import Fault, Remedy
from widedeep.models.hosted.dialect import Sent
from widedeep.models.hosted.model import Model
from widedeep.models.messages import digest

if TYPE_CHECKING:
    from openai.types import Batch

    from widedeep.models.hosted.transport import Transport

T = TypeVar("T")

FORMAT = 1
_ENDED = ("completed", "failed", "expired", "cancelled")
_TAG = "widedeep_batch"
_TRANSFER_SECONDS = 1800
_CANCEL_SECONDS = 10

log = logging.getLogger(__name__)


@dataclass
class OpenBatch:
    """It is written before anything is sent, and whoever waits for the batch holds its lock."""

    path: Path
    lines: dict[str, Sent]
    file_id: str | None = None
    batch_id: str | None = None

    def __post_init__(self) -> None:
        self._lock = FileLock(self.path.with_suffix(".lock"), timeout=0, thread_local=False)

    @staticmethod
    def folder(cache: Path, llm: Backend) -> Path:
        return cache / ".batches" / digest(f"{llm.model} {llm.served_by}")

    @classmethod
    def all(cls, cache: Path, llm: Backend) -> list[Self]:
        records = [cls._read(path) for path in sorted(cls.folder(cache, llm).glob("*.json"))]
        return [record for record in records if record]

    @classmethod
    def new(cls, cache: Path, llm: Backend, lines: dict[str, Sent]) -> Self:
        record = cls(cls.folder(cache, llm) / f"{uuid.uuid4().hex}.json", lines)
        record._lock.acquire()
        record.save()
        return record

    @classmethod
    def _read(cls, path: Path) -> Self | None:
        try:
            saved = json.loads(path.read_bytes())
            require(saved["format"] <= FORMAT, "upgrade widedeep to read it")
            lines = {key: Sent(*sent) for key, sent in saved["lines"].items()}
            return cls(path, lines, saved["file_id"], saved["batch_id"])
        except FileNotFoundError:
            return None
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise InputError(
                f"Cannot read {path}, the record of an open batch ({error}). "
                "If you delete it, its requests are submitted again."
            ) from None

    def take(self) -> bool:
        """False if somebody else is waiting for it."""
        try:
            self._lock.acquire()
        except Timeout:
            return False
        if not (is_open := self.path.exists()):  # It was collected just now.
            self.delete()
        return is_open

    def release(self) -> None:
        self._lock.release(force=True)

    def save(self) -> None:
        saved = {"file_id": self.file_id, "batch_id": self.batch_id, "lines": self.lines}
        write_text(self.path, json.dumps({"format": FORMAT, **saved}))

    def delete(self) -> None:
        self.path.unlink(missing_ok=True)
        self.release()
        self.path.with_suffix(".lock").unlink(missing_ok=True)


class BatchApi:
    """Each method raises a `Fault` once the provider has refused, or failed too often."""

    def __init__(self, llm: Model, transport: "Transport") -> None:
        self._llm = llm
        self._transport = transport
        self._files, self._batches = transport.client.files, transport.client.batches
        self._url: Any = "/chat/completions" if llm.is_azure else "/v1/chat/completions"

    def line(self, key: str, body: bytes) -> bytes:
        head = json.dumps({"custom_id": key, "method": "POST", "url": self._url})
        return b'%b, "body": %b}\n' % (head[:-1].encode(), body)

    async def submit(self, record: OpenBatch, lines: Iterable[bytes]) -> None:
        try:
            await self._submit(record, lines)
        except Fault as fault:
            if fault.reason not in faults.TRANSIENT:  # A refusal, so no batch was created.
                await self.forget(record)
            raise

    async def find(self, record: OpenBatch) -> bool:
        """Whether the batch exists. A kill may have come before or after its creation."""
        if record.file_id and not record.batch_id:
            batch = await self._ask(partial(self._tagged, record))
            record.batch_id = batch.id if batch else None
        return bool(record.batch_id)

    async def wait(self, record: OpenBatch) -> "Batch":
        shown = None
        while True:
            batch = await self._ask(partial(self._batches.retrieve, str(record.batch_id)))
            counts = batch.request_counts
            done = (counts.completed or 0) + (counts.failed or 0) if counts else 0
            if shown != (shown := (batch.status, done)):
                log.info("%s is %s: %d of %d calls.", batch.id, *shown, len(record.lines))
            if batch.status in _ENDED:
                return batch
            await asyncio.sleep(self._llm.poll_seconds)

    async def results(self, batch: "Batch") -> dict[str, Mapping[str, Any]]:
        """The lines of its error and output files, by their `custom_id`."""
        results = {}
        for file_id in filter(None, (batch.error_file_id, batch.output_file_id)):
            response = await self._ask(partial(self._files.content, file_id), _TRANSFER_SECONDS)
            for text in response.content.splitlines():
                with suppress(ValueError, TypeError, KeyError):  # Its request counts as unanswered.
                    line = json.loads(text)
                    results[line["custom_id"]] = line
        return results

    async def forget(self, record: OpenBatch, batch: "Batch | None" = None) -> None:
        record.delete()
        outputs = (batch.output_file_id, batch.error_file_id) if batch else ()
        for file_id in filter(None, (record.file_id, *outputs)):
            try:
                await self._once(partial(self._files.delete, file_id), self._llm.timeout)
            except Fault as fault:
                log.warning("Could not delete %s (%s).", file_id, self._llm.redact(fault.detail))

    async def cancel(self, record: OpenBatch) -> None:
        try:
            async with asyncio.timeout(_CANCEL_SECONDS):
                if await self.find(record):
                    await self._ask(partial(self._batches.cancel, str(record.batch_id)))
                    log.warning("Cancelled %s. A rerun collects what it finished.", record.batch_id)
        except (Fault, TimeoutError):
            log.warning("Could not cancel a batch of %s. A rerun collects it.", self._llm.model)

    async def _submit(self, record: OpenBatch, lines: Iterable[bytes]) -> None:
        file = (f"widedeep-{record.path.stem}.jsonl", b"".join(lines))
        upload = partial(self._files.create, file=file, purpose="batch")
        record.file_id = file_id = (await self._ask(upload, _TRANSFER_SECONDS)).id
        record.save()
        tried = False

        async def create() -> "Batch":
            nonlocal tried
            # A request that got no answer may still have created the batch.
            if tried and (batch := await self._tagged(record)):
                return batch
            tried = True
            return await self._batches.create(
                input_file_id=file_id,
                endpoint=self._url,
                completion_window="24h",
                metadata={_TAG: record.path.stem},
            )

        record.batch_id = (await self._ask(create)).id
        record.save()
        log.info(
            "Submitted %s, of %d calls. Ctrl-C cancels it.", record.batch_id, len(record.lines)
        )

    async def _tagged(self, record: OpenBatch) -> "Batch | None":
        async for batch in self._batches.list(limit=100):
            is_tagged = (batch.metadata or {}).get(_TAG) == record.path.stem
            if is_tagged or batch.input_file_id == record.file_id:
                return batch
        return None

    async def _ask(self, call: Callable[[], Awaitable[T]], seconds: float = 0) -> T:
        seconds = max(seconds, self._llm.timeout)
        for _ in range(self._llm.retries):
            try:
                return await self._once(call, seconds)
            except Fault as fault:
                if fault.remedy not in (Remedy.RETRY, Remedy.SLOW_DOWN):
                    raise
                await asyncio.sleep(max(self._llm.poll_seconds, fault.retry_after or 0))
        return await self._once(call, seconds)

    async def _once(self, call: Callable[[], Awaitable[T]], seconds: float) -> T:
        with self._transport.diagnosed():
            async with asyncio.timeout(seconds):
                answer = await call()
        if isinstance(answer, str):  # The package passes on a page that is not JSON as text.
            raise Fault(Remedy.RETRY, faults.MALFORMED_REPLY, "the answer is not JSON")
        return answer
