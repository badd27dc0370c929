"""Getting one reply from one model, whatever its endpoint does on the way."""

import asyncio
import logging
import random
import time
import uuid
from contextlib import suppress
from dataclasses import replace
from textwrap import shorten
from typing import NoReturn

from widedeep.errors import RunStopped
from widedeep.models import faults
from widedeep.models.backend import Backend, Connection
from widedeep.models.budget import Budget, Reservation
from widedeep.models.cache import ReplyCache
from widedeep.models.faults import Fault, Remedy
from widedeep.models.limiter import Limiter
from widedeep.models.messages import NO_USAGE, Message, Reply, Request, digest
from widedeep.models.meter import Meter

FIRST_BACKOFF, LONGEST_BACKOFF = 0.5, 8.0
LONGEST_WAIT = 600.0
"""How long a rate limit may let nothing through before the run stops."""
_WAIT_WORTH_A_WARNING = 10
_PROBE_RETRIES = 2
_TRIVIAL = Message("user", "Reply with one word: ready.")

log = logging.getLogger(__name__)


def overflow_key(llm: Backend, key: str) -> str:
    """An overflow holds for one context size, while a reply holds for all."""
    return digest(f"{key} {llm.context}")


class Endpoint:
    def __init__(self, llm: Backend, cache: ReplyCache, budget: Budget | None) -> None:
        self._llm = llm
        self._cache = cache
        self._budget = budget
        self._name = digest(f"{llm.model} {llm.served_by}")
        self._limiter = Limiter(llm.concurrency, llm.requests_per_minute, llm.tokens_per_minute)
        self._connection: asyncio.Task[Connection] | None = None
        self._probing = asyncio.Lock()
        self._stopping = asyncio.Event()
        self._stopped: RunStopped | None = None
        self._sent = 0
        self._last_answered = 0
        """Of the requests that got a reply, the number of the one that was sent last."""
        self._throttled_since: float | None = None
        self._gives_logprobs = False

    async def call(self, request: Request, key: str, meter: Meter) -> Reply:
        """A reply, now cached. Raises `Fault` if this call failed, or `RunStopped` if all would."""
        # One seed for each request: a shared one would make repeated samples identical.
        seed = int(key[:8], 16) >> 1
        request = replace(request, max_tokens=self._llm.token_limit(request), seed=seed)
        try:
            reply = await self._with_retries(request, key, meter, self._llm.retries)
        except Fault as fault:
            if fault.remedy is not Remedy.REMEMBER:
                await self._check_health(request, meter, since=self._sent)
                if fault.reason != faults.CONTENT_FILTER:  # Now known to be about this prompt.
                    raise
            reply = Reply(status=fault.reason)
        if reply.status == faults.NO_LOGPROBS:
            await self._check_logprobs(request, meter)
        return self._keep(key, reply)

    def stop(self, error: RunStopped) -> None:
        """Send nothing more. Calls in flight still finish, since they are paid for."""
        self._stopped = self._stopped or error
        self._stopping.set()
        self._limiter.abort(self._stopped)

    async def close(self) -> None:
        if (opening := self._connection) and not opening.cancel() and not opening.exception():
            await opening.result().close()

    async def _with_retries(
        self, request: Request, key: str, meter: Meter, retries: int, urgent: bool = False
    ) -> Reply:
        failures = 0
        while True:
            try:
                return await self._attempt(request, key, meter, urgent)
            except Fault as fault:
                urgent = True
                if fault.remedy in (Remedy.SLOW_DOWN, Remedy.ADAPT):
                    continue
                if fault.remedy is not Remedy.RETRY or failures == retries:
                    raise
                await self._back_off(failures, fault.retry_after)
                failures += 1

    async def _attempt(self, request: Request, key: str, meter: Meter, urgent: bool) -> Reply:
        self._raise_if_stopped()
        self._connection = self._connection or asyncio.create_task(self._llm.connect())
        connection = await asyncio.shield(self._connection)
        tokens = 0
        if self._llm.tokens_per_minute:
            tokens = request.likely_prompt_tokens() + self._llm.token_limit(request)
        episode = await self._limiter.acquire(tokens, urgent)
        number = self._sent = self._sent + 1
        try:
            self._raise_if_stopped()
            if self._budget:
                reply = await self._within_budget(self._budget, connection, request, key)
            else:
                reply = await self._exchange(connection, request, key)
        except Fault as fault:
            meter.unanswered += fault.maybe_billed
            self._respond_to(fault, episode)
            raise
        else:
            meter.pay(self._llm.bill(reply))
            self._limiter.succeeded()
            self._last_answered, self._throttled_since = max(self._last_answered, number), None
            self._gives_logprobs |= bool(reply.logprobs)
            return reply
        finally:
            self._limiter.release()

    async def _within_budget(
        self, budget: Budget, connection: Connection, request: Request, key: str
    ) -> Reply:
        limit = self._llm.token_limit(request)
        most = self._llm.estimate(request.most_prompt_tokens(), limit, worst=True) or 0
        await budget.reserve(reservation := self._reservation(most))
        charge, billed = 0.0, False
        try:
            self._raise_if_stopped()
            charge = most  # Stays so if the bill is never learnt.
            reply = await self._exchange(connection, request, key)
            cost = self._llm.bill(reply)
            charge, billed = most if cost is None else cost, True
            return reply
        except Fault as fault:
            charge = most if fault.maybe_billed else 0.0
            raise
        finally:
            budget.settle(reservation, charge, billed)

    def _reservation(self, most: float) -> Reservation:
        return Reservation(most, self._llm.timeout, self._name if most else "")

    async def _exchange(self, connection: Connection, request: Request, key: str) -> Reply:
        started = time.monotonic()
        reply = await connection.reply(request)
        # A backend that works on calls together knows each one's share of the time.
        return replace(reply, seconds=round(reply.seconds or time.monotonic() - started, 3))

    def _keep(self, key: str, reply: Reply) -> Reply:
        """Put a reply in the cache, without secrets, and return it as it is stored."""
        redact, notes = self._llm.redact, reply.notes
        if None in (reply.prompt_tokens, reply.completion_tokens) and NO_USAGE not in notes:
            notes += (NO_USAGE,)
        reply = replace(
            reply,
            text=redact(reply.text),
            served_model=reply.served_model and redact(reply.served_model),
            logprobs=reply.logprobs and [(redact(t), logprob) for t, logprob in reply.logprobs],
            notes=notes,
        )
        overflowed = reply.status == faults.CONTEXT_OVERFLOW
        try:
            self._cache.put(overflow_key(self._llm, key) if overflowed else key, reply)
        except RunStopped as error:
            self.stop(error)
            raise
        return reply

    def _respond_to(self, fault: Fault, episode: int) -> None:
        if fault.remedy is Remedy.STOP:
            self._stop_because(fault.reason, fault)
        is_crowded = (fault.remedy, fault.reason) == (Remedy.SLOW_DOWN, faults.SERVER_ERROR)
        if is_crowded and self._limiter.was_alone(episode):
            fault.remedy = Remedy.RETRY  # It is not our other calls that crowd the server.
        if fault.remedy is Remedy.SLOW_DOWN:
            wait = fault.retry_after or 0
            self._throttled_since = self._throttled_since or time.monotonic()
            if time.monotonic() - self._throttled_since + wait > LONGEST_WAIT:
                self._stop_because(f"a rate limit lasts over {LONGEST_WAIT / 60:g} minutes", fault)
            if self._limiter.throttled(episode, fault.retry_after) and wait > _WAIT_WORTH_A_WARNING:
                log.warning("%s asks us to wait %.0f s.", self._llm.model, wait)

    async def _check_health(self, failed: Request, meter: Meter, since: int) -> None:
        """Stop unless the fault is this request's own, as a reply to a later request shows.

        One that was already under way shows nothing: it may have got in before an outage or a ban.
        """
        async with self._probing:
            if self._last_answered <= since:
                await self._probe(failed, meter)

    async def _check_logprobs(self, failed: Request, meter: Meter) -> None:
        """One reply may lack them, such as one that starts with part of a character."""
        async with self._probing:
            if not self._gives_logprobs:
                await self._probe(failed, meter)
            if not self._gives_logprobs:
                self._stop_because(faults.NEEDS_LOGPROBS)

    async def _probe(self, failed: Request, meter: Meter) -> None:
        """Get a reply to a trivial prompt with the same settings, or else stop."""
        probe = replace(failed, messages=(_TRIVIAL,), shared_prefix=0)
        try:
            await self._with_retries(probe, uuid.uuid4().hex, meter, _PROBE_RETRIES, urgent=True)
        except Fault as fault:
            is_down = fault.remedy is Remedy.RETRY
            cause = "the endpoint is down" if is_down else "it rejects every request"
            self._stop_because(cause, fault)

    async def _back_off(self, retries: int, retry_after: float | None) -> None:
        pause = min(FIRST_BACKOFF * 2**retries, LONGEST_BACKOFF) * random.uniform(0.5, 1)
        with suppress(TimeoutError):
            async with asyncio.timeout(max(pause, min(retry_after or 0, LONGEST_WAIT))):
                await self._stopping.wait()

    def _stop_because(self, cause: str, fault: Fault | None = None) -> NoReturn:
        redact = self._llm.redact
        detail = f" ({shorten(redact(fault.detail), 240)})" if fault and fault.detail else ""
        error = RunStopped(
            f"Cannot use {self._llm.model} at {redact(self._llm.served_by)}: {cause}{detail}. "
            "Once that is fixed, the same command resumes."
        )
        self.stop(error)
        raise self._stopped or error from None

    def _raise_if_stopped(self) -> None:
        if self._stopped:
            raise self._stopped.with_traceback(None)
