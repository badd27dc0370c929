"""One batch at the provider, from its upload to its deletion, through the `openai` package."""

import asyncio
import json
import logging
import os
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, TypeVar
from urllib.parse import parse_qsl

import aiohttp
import httpx2
import openai
from openai.types import Batch, FileObject

from widedeep.models import faults
from widedeep.models.faults import Fault, Remedy
from widedeep.models.hosted.model import Model
from widedeep.models.hosted.open_batch import OpenBatch
from widedeep.models.hosted.transport import CONNECT_SECONDS, Transport

T = TypeVar("T")
Call = Callable[[], Awaitable[T]]

_ENDED = ("completed", "failed", "expired", "cancelled")
_FILE_NOT_READY = ("pending", "running")
_TAG = "widedeep_batch"
_TRANSFER_SECONDS = 1800
_CANCEL_SECONDS = 10
_OPENAI_ACCOUNT = ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_CUSTOM_HEADERS")

log = logging.getLogger(__name__)


class BatchApi(Transport):
    """Each method raises a `Fault` once the provider has refused, or failed too often."""

    _llm: Model

    @cached_property
    def _client(self) -> openai.AsyncOpenAI:
        # The package reads these for any host, and has no argument that says not to.
        account = {name: os.environ.pop(name) for name in _OPENAI_ACCOUNT if name in os.environ}
        try:
            return openai.AsyncOpenAI(
                base_url=self._address._replace(query="").geturl(),
                default_query=dict(parse_qsl(self._address.query)),
                default_headers=self._further_headers,
                api_key=self._key,
                max_retries=0,
                timeout=openai.Timeout(None, connect=CONNECT_SECONDS),
                http_client=openai.DefaultAioHttpClient(trust_env=bool(self._proxy)),
            )
        finally:
            os.environ.update(account)

    @cached_property
    def _route(self) -> Any:
        return "/chat/completions" if self._llm.is_azure else "/v1/chat/completions"

    async def close(self) -> None:
        await self._client.close()
        await super().close()

    def line(self, key: str, body: bytes) -> bytes:
        head = json.dumps({"custom_id": key, "method": "POST", "url": self._route})
        return b'%b, "body": %b}\n' % (head[:-1].encode(), body)

    async def submit(self, record: OpenBatch, lines: Iterable[bytes]) -> None:
        try:
            await self._upload(record, lines)
            await self._create(record)
        except Fault as fault:
            if fault.reason not in faults.TRANSIENT:  # A refusal, so no batch was created.
                await self.forget(record)
            raise

    async def find(self, record: OpenBatch) -> bool:
        """Whether the batch exists. A kill may have come at any step of its submission."""
        if not record.file_id:
            file = await self._ask(partial(self._uploaded, record))
            record.file_id = file.id if file else None
        elif not record.batch_id:
            batch = await self._ask(partial(self._tagged, record))
            record.batch_id = batch.id if batch else None
        return bool(record.batch_id)

    async def wait(self, record: OpenBatch) -> Batch:
        shown = None
        while True:
            batch = await self._ask(partial(self._client.batches.retrieve, str(record.batch_id)))
            counts = batch.request_counts
            done = (counts.completed or 0) + (counts.failed or 0) if counts else 0
            if shown != (shown := (batch.status, done)):
                log.info("%s is %s: %d of %d calls.", batch.id, *shown, len(record.lines))
            if batch.status in _ENDED:
                return batch
            await asyncio.sleep(self._llm.poll_seconds)

    async def results(self, batch: Batch) -> dict[str, Mapping[str, Any]]:
        """The lines of its error and output files, by their `custom_id`."""
        results = {}
        for file_id in filter(None, (batch.error_file_id, batch.output_file_id)):
            download = partial(self._client.files.content, file_id)
            for text in (await self._ask(download, _TRANSFER_SECONDS)).content.splitlines():
                with suppress(ValueError, TypeError, KeyError):  # Its request counts as unanswered.
                    line = json.loads(text)
                    results[line["custom_id"]] = line
        return results

    async def forget(self, record: OpenBatch, batch: Batch | None = None) -> None:
        # The prompts go before the record that would find them again, and the results after it.
        await self._delete(record.file_id)
        record.delete()
        if batch:
            await self._delete(batch.output_file_id, batch.error_file_id)

    async def cancel(self, record: OpenBatch) -> None:
        try:
            async with asyncio.timeout(_CANCEL_SECONDS):
                if await self.find(record):
                    await self._ask(partial(self._client.batches.cancel, str(record.batch_id)))
                    log.warning("Cancelled %s. A rerun collects what it finished.", record.batch_id)
        except (Fault, TimeoutError):
            log.warning("Could not cancel a batch of %s. A rerun collects it.", self._llm.model)

    async def _upload(self, record: OpenBatch, lines: Iterable[bytes]) -> None:
        content = record.file_name, b"".join(lines)
        upload = partial(self._client.files.create, file=content, purpose="batch")
        file = await self._ask(upload, _TRANSFER_SECONDS, find=partial(self._uploaded, record))
        record.file_id = file.id
        record.save()
        while file.status in _FILE_NOT_READY:  # Until then, Azure refuses the batch.
            await asyncio.sleep(self._llm.poll_seconds)
            file = await self._ask(partial(self._client.files.retrieve, file.id))

    async def _create(self, record: OpenBatch) -> None:
        create = partial(
            self._client.batches.create,
            input_file_id=str(record.file_id),
            endpoint=self._route,
            completion_window="24h",
            metadata={_TAG: record.path.stem},
        )
        batch = await self._ask(create, find=partial(self._tagged, record))
        record.batch_id = batch.id
        record.save()
        log.info("Submitted %s, of %d calls. Ctrl-C cancels it.", batch.id, len(record.lines))

    async def _delete(self, *file_ids: str | None) -> None:
        for file_id in filter(None, file_ids):
            try:
                await self._once(partial(self._client.files.delete, file_id), self._llm.timeout)
            except Fault as fault:
                log.warning("Could not delete %s (%s).", file_id, self._llm.redact(fault.detail))

    async def _uploaded(self, record: OpenBatch) -> FileObject | None:
        with suppress(openai.NotFoundError):  # Not every provider lists files.
            async for file in self._client.files.list(purpose="batch"):
                if file.filename == record.file_name:
                    return file
        return None

    async def _tagged(self, record: OpenBatch) -> Batch | None:
        async for batch in self._client.batches.list(limit=100):
            is_tagged = (batch.metadata or {}).get(_TAG) == record.path.stem
            if is_tagged or batch.input_file_id == record.file_id:
                return batch
        return None

    async def _ask(
        self, call: Call[T], seconds: float = 0, find: Call[T | None] | None = None
    ) -> T:
        """A call that got no answer may still have worked, so `find` goes before each retry."""
        failures = 0
        while True:
            try:
                return await self._once(call, max(seconds, self._llm.timeout))
            except Fault as fault:
                may_pass = fault.remedy in (Remedy.RETRY, Remedy.SLOW_DOWN)
                if not may_pass or failures == self._llm.retries:
                    raise
                failures += 1
                await asyncio.sleep(max(self._llm.poll_seconds, fault.retry_after or 0))
                try:
                    if find and (created := await self._ask(find, seconds)):
                        return created
                except Fault:  # A refused search is no sign that the call itself was refused.
                    raise fault from None

    async def _once(self, call: Call[T], seconds: float) -> T:
        not_json = Fault(Remedy.RETRY, faults.MALFORMED_REPLY, "the answer is not JSON")
        try:
            async with asyncio.timeout(seconds):
                answer = await call()
        except openai.APIStatusError as error:
            response = error.response
            raise self._refusal(error.status_code, response.text, response.headers) from None
        except (openai.APIError, httpx2.HTTPError, aiohttp.ClientError, TimeoutError) as error:
            raise self._breakdown(error) from None
        except json.JSONDecodeError:
            raise not_json from None
        if isinstance(answer, str):  # The package passes on a page that is not JSON as text.
            raise not_json
        return answer
