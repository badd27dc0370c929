"""A hard cap on spending: the most that a call can cost is reserved before it is sent."""

import asyncio
import heapq
import json
import logging
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict, dataclass, field
from pathlib import Path

from filelock import FileLock

from widedeep.errors import BudgetReached, InputError, require
from widedeep.files import write_text
from widedeep.models.backend import Backend

_POLL_SECONDS = 0.05
_GRACE_SECONDS = 30

SHARED_BUDGET: ContextVar["Budget | None"] = ContextVar("shared_budget", default=None)

log = logging.getLogger(__name__)


@dataclass(frozen=True, order=True)
class Reservation:
    amount: float
    timeout: float
    model: str = ""
    """Calls that name a model go one at a time until one of its bills has been seen."""


@dataclass
class _Account:
    spent: float = 0.0
    reserved: float = 0.0
    calls: int = 0
    settles_by: float = 0.0
    """Past this time the job is taken for dead: its reservations count, but nobody waits."""
    overrun: float = 0.0
    """The most that a call has cost beyond its reservation. Each later one is assumed to."""
    billed: list[str] = field(default_factory=list)
    trying: str = ""
    """The model whose first bill it is waiting for."""


class Budget:
    """Parallel jobs share one cap by naming the same `ledger` file."""

    def __init__(self, cap: float, ledger: Path | None = None) -> None:
        require(cap >= 0, f"budget_usd must be 0 or more, not {cap}.")
        self.cap = cap
        self._ledger = ledger
        self._id = uuid.uuid4().hex
        self._account = _Account()
        self._waiting: list[tuple[Reservation, int, asyncio.Future[None]]] = []
        self._timer: asyncio.TimerHandle | None = None

    @staticmethod
    def require_prices(llm: Backend) -> None:
        if llm.price_in is None or llm.price_out is None:
            raise InputError(
                f"budget_usd needs the prices of {llm.model}, which are unknown. "
                "Set llm.price_in and llm.price_out, in USD per million tokens."
            )

    async def reserve(self, call: Reservation) -> None:
        """Wait until it fits. Stop only if it never can, and no cheaper call can either."""
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (call, id(turn), turn))
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled() and not turn.exception():
                self.settle(call, 0.0, billed=False)
            raise

    def settle(self, call: Reservation, cost: float, billed: bool = True) -> None:
        account = self._account
        if cost > call.amount and not account.overrun:
            log.warning(
                "A call cost $%.4f, more than its prompt and llm.max_tokens allow. "
                "More is reserved from now on, but the calls in flight may pass budget_usd.",
                cost,
            )
        account.spent += cost
        account.calls -= 1
        account.reserved = account.reserved - call.amount if account.calls else 0.0
        account.overrun = max(account.overrun, cost - call.amount)
        if call.model and call.model == account.trying:
            account.trying = ""
            if billed:
                account.billed.append(call.model)
        self._admit()

    def _admit(self) -> None:
        """Let in the cheapest calls that fit."""
        try:
            with self._accounts() as accounts:
                while self._waiting:
                    call, _, turn = self._waiting[0]
                    if not turn.done() and not self._try_reserve(call, accounts):
                        break
                    heapq.heappop(self._waiting)
                    if not turn.done():
                        turn.set_result(None)
        except (BudgetReached, OSError) as error:
            while self._waiting:
                if not (turn := self._waiting.pop()[2]).done():
                    turn.set_exception(error)
        if self._timer:
            self._timer.cancel()
        if self._waiting and self._ledger:  # Nothing tells us when another job's calls end.
            self._timer = asyncio.get_running_loop().call_later(_POLL_SECONDS, self._admit)

    def _try_reserve(self, call: Reservation, accounts: list[_Account]) -> bool:
        account, now = self._account, time.time()
        busy = [a for a in accounts if a.calls and (a is account or a.settles_by > now)]
        is_first = bool(call.model) and not any(call.model in a.billed for a in accounts)
        if is_first and any(a.trying for a in busy):
            return False
        overrun = max(a.overrun for a in accounts)
        most = call.amount + overrun
        if sum(a.spent + a.reserved + a.calls * overrun for a in accounts) + most <= self.cap:
            account.calls += 1
            account.reserved += call.amount
            account.settles_by = max(account.settles_by, now + call.timeout + _GRACE_SECONDS)
            account.trying = call.model if is_first else account.trying
            return True
        if busy:
            return False
        raise BudgetReached(
            f"Stopped at budget_usd={self.cap:g}: ${sum(a.spent for a in accounts):.4f} is spent, "
            f"and the next call could cost ${most:.4f}. Every reply is cached: run the command "
            "again, with the same or a higher budget_usd, to pay only for what is missing."
        )

    @contextmanager
    def _accounts(self) -> Iterator[list[_Account]]:
        """Every job's account. Ours is published, under the same lock, on the way out."""
        if self._ledger is None:
            yield [self._account]
            return
        with FileLock(self._ledger.with_suffix(".lock"), poll_interval=0.001):
            book = json.loads(self._ledger.read_text()) if self._ledger.exists() else {}
            published = book.pop(self._id, None)
            try:
                yield [self._account, *(_Account(**account) for account in book.values())]
            finally:
                if (current := asdict(self._account)) != published:
                    write_text(self._ledger, json.dumps(book | {self._id: current}))


@contextmanager
def shared(budget: Budget | None) -> Iterator[None]:
    """Inside this, work that would start a budget of its own draws on this one."""
    token = SHARED_BUDGET.set(budget)
    try:
        yield
    finally:
        SHARED_BUDGET.reset(token)
