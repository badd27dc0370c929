"""The one way to a model's reply: from the cache if anyone has paid for it, else by calling."""

import asyncio
import logging
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import astuple
from pathlib import Path
from typing import Self

from widedeep.errors import RunStopped, require
from widedeep.models import faults
from widedeep.models.backend import Backend
from widedeep.models.budget import Budget
from widedeep.models.cache import OPEN_CACHE, NoCache
from widedeep.models.endpoint import Endpoint, overflow_key
from widedeep.models.hosted.batch import BatchEndpoint
from widedeep.models.hosted.model import Model
from widedeep.models.hosted.open_batch import OpenBatch
from widedeep.models.messages import Reply, Request
from widedeep.models.meter import Meter
from widedeep.models.weights import PinnedWeights

DEFAULT_CACHE_DIR = ".widedeep/cache"

log = logging.getLogger(__name__)


def in_batches(llm: Backend) -> bool:
    return isinstance(llm, Model) and llm.batch


def items_at_once(models: Iterable[Backend], items: int) -> int:
    return max((items if in_batches(llm) else llm.items_at_once for llm in models), default=1)


class Client:
    """Use it as an async context manager. The cells of a sweep may share one."""

    def __init__(
        self,
        cache_dir: Path | None,
        budget: Budget | None = None,
        replay: bool = False,
        retry_failed: bool = False,
    ) -> None:
        self.retry_failed = retry_failed
        require(cache_dir or not replay, "replay=true needs a cache_dir.")
        self._cache = OPEN_CACHE.get()(cache_dir) if cache_dir else NoCache()
        self.weights = PinnedWeights(self._cache, replay)
        self.budget = budget
        self._replay = replay
        self._endpoints: dict[str, Endpoint] = {}
        self._known: dict[int, tuple[Backend, Endpoint]] = {}
        self._fetching: dict[str, asyncio.Task[Reply]] = {}
        self._stopped: RunStopped | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            for task in self._fetching.values():
                task.cancel()
            await asyncio.gather(*self._fetching.values(), return_exceptions=True)
            await self.disconnect()
        finally:
            self._cache.close()

    async def disconnect(self) -> None:
        """Free the memory of local models. A later call connects anew."""
        for endpoint in self._endpoints.values():
            await endpoint.close()
        self._endpoints, self._known = {}, {}

    def cached(
        self, llm: Backend, request: Request, key: str, recent: bool = False
    ) -> Reply | None:
        """With `recent`, only a reply that has arrived since this client was opened."""
        if reply := self._stored(llm, key, recent):
            return reply
        former = llm.former_key(request)
        reply = self._stored(llm, former, recent) if former else None
        return reply if reply and llm.still_holds(reply) else None

    async def fetch(self, llm: Backend, request: Request, key: str, meter: Meter) -> Reply:
        """A new reply. Equal requests share one call."""
        if self._replay:
            raise RunStopped(
                f"replay=true, but {self._cache.folder} lacks a reply from {llm.model}. Check "
                "cache_dir, or fetch tracked replies with `dvc pull cache.dvc`. If the prompts or "
                "settings changed, run with replay=false to call the model."
            )
        if key not in self._fetching:
            self._fetching[key] = asyncio.create_task(self._fetch(llm, request, key, meter))
        return await self._fetching[key]

    def stop(self, error: RunStopped) -> None:
        """Send nothing more. Calls in flight still finish, since they are paid for."""
        self._stopped = error
        for endpoint in self._endpoints.values():
            endpoint.stop(error)

    def _stored(self, llm: Backend, key: str, recent: bool) -> Reply | None:
        return self._cache.get(key, recent) or self._cache.get(overflow_key(llm, key), recent)

    async def _fetch(self, llm: Backend, request: Request, key: str, meter: Meter) -> Reply:
        try:
            # An open batch's record claims all its requests at once.
            async with nullcontext() if in_batches(llm) else self._cache.claim(key):
                if reply := self._stored(llm, key, recent=True):
                    return reply
                try:
                    reply = await self._endpoint(llm).call(request, key, meter)
                except faults.Fault as fault:
                    reply = Reply(status=fault.reason)
                    self._cache.note_failure(key, reply)
                meter.fresh_calls += 1
                return reply
        finally:
            del self._fetching[key]

    def _endpoint(self, llm: Backend) -> Endpoint:
        # Equality ignores limits, and two models that differ in them need a limiter each.
        if id(llm) not in self._known:
            if (settings := repr(astuple(llm))) not in self._endpoints:
                self._endpoints[settings] = self._new_endpoint(llm)
            self._known[id(llm)] = llm, self._endpoints[settings]
        return self._known[id(llm)][1]

    def _new_endpoint(self, llm: Backend) -> Endpoint:
        if self._stopped:
            raise self._stopped
        self.weights.require_unchanged(llm)
        if self.budget:
            self.budget.require_prices(llm)
        if isinstance(llm, Model) and llm.batch:
            has_cache = not isinstance(self._cache, NoCache)
            require(has_cache, "llm.batch=true needs a cache_dir, to record its open batches.")
            return BatchEndpoint(llm, self._cache, self.budget)
        if OpenBatch.all(self._cache.folder, llm):
            log.warning(
                "A batch for %s is still open, and its calls may now be paid for twice. "
                "llm.batch=true collects it.",
                llm.model,
            )
        return Endpoint(llm, self._cache, self.budget)
