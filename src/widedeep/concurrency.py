"""Running many jobs at once, also from code that is not asynchronous."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any, TypeVar

T = TypeVar("T")
Each = TypeVar("Each")


async def together(jobs: Iterable[Awaitable[T]]) -> list[T]:
    """Run jobs at once. If one fails, the rest still finish: their calls are already paid for."""
    waiting = list(jobs)
    if len(waiting) == 1:
        return [await waiting[0]]
    values = []
    for result in await asyncio.gather(*waiting, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result
        values.append(result)
    return values


async def each(items: Sequence[Each], job: Callable[[Each], Awaitable[T]], workers: int) -> list[T]:
    """The job's result for each item, in order. After an error, no further item is started."""
    results: dict[int, T] = {}
    waiting = deque(enumerate(items))

    async def run(index: int, item: Each) -> None:
        try:
            results[index] = await job(item)
        except Exception:
            waiting.clear()
            raise

    async def work() -> None:
        while waiting:
            # The last items start together: one that began alone would leave most slots idle.
            count = len(waiting) if len(waiting) <= workers else 1
            await together(run(*waiting.popleft()) for _ in range(count))
            await asyncio.sleep(0)  # A replay awaits nothing else, and must still hear Ctrl-C.

    await together(work() for _ in range(workers))
    return [results[index] for index in range(len(items))]


def call_outside_loop(function: Callable[..., T], *arguments: Any) -> T:
    """Call a user's function as a script would, so that it may run an event loop of its own.

    Another thread would do too, but would break signals and objects tied to this one.
    """
    loop = asyncio.get_running_loop()
    asyncio._set_running_loop(None)
    try:
        return function(*arguments)
    finally:
        asyncio._set_running_loop(loop)


def run_to_end(work: Coroutine[Any, Any, T]) -> T:
    """Like `asyncio.run`, but it also works where an event loop is already running."""
    if asyncio._get_running_loop() is None:
        return asyncio.run(work)
    with closing(asyncio.new_event_loop()) as loop, ThreadPoolExecutor(1) as thread:
        task = loop.create_task(work)
        try:
            return thread.submit(loop.run_until_complete, task).result()
        except KeyboardInterrupt:
            loop.call_soon_threadsafe(task.cancel)
            raise
