"""The flow of a run: items, judge, reviews, aggregator, verdicts, metrics."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar, cast

from widedeep.aggregation import Aggregator, Mean, Swap, Vote, prepared, scale_of, waves_of
from widedeep.data.catalogue import SETS, PublicSet
from widedeep.data.loading import Items, load
from widedeep.errors import checked, require, suggest
from widedeep.judges.base import Extras, HasExtras, Judge, aggregation_of, models_of, require_fit
from widedeep.judges.best_of import BestOf
from widedeep.judges.consensus import Consensus
from widedeep.judges.session import Session, together
from widedeep.models.budget import Budget
from widedeep.models.client import DEFAULT_CACHE_DIR, Client, items_at_once
from widedeep.records import SCALES, AnyItem, Item, Kind, Pair, Review, Verdict, kind_for
from widedeep.runs.diagnosis import diagnose
from widedeep.runs.fingerprint import (
    config_of,
    describe,
    hash_of_pairs,
    run_fingerprint,
    short_hash,
)
from widedeep.runs.folder import format_of
from widedeep.runs.identity import identity_of
from widedeep.runs.item_metrics import item_quality
from widedeep.runs.metrics import Metrics, quality, spending
from widedeep.runs.progress import Progress
from widedeep.runs.result import Result

T = TypeVar("T")
Each = TypeVar("Each")

AGGREGATIONS: dict[str, Callable[[], Aggregator]] = {
    "vote": Vote,
    "mean": Mean,
    "swap": Swap,
    "consensus": Consensus,
}


@dataclass(frozen=True)
class Job:
    """One run, as `evaluate` and the command both describe it."""

    pairs: Sequence[AnyItem]
    judge: Judge
    aggregator: Aggregator
    seed: int
    data: str
    data_hash: str
    config: Mapping[str, Any]
    """What the run folder keeps as config.yaml."""

    @property
    def kind(self) -> Kind:
        return kind_for(self.pairs[0], scale_of(self.judge))

    def check(self, budgeted: bool) -> None:
        """Raise whatever is wrong, before any call is paid for."""
        require_fit(self.judge, self.pairs)
        if self.kind != "pairs":
            self._check_grading(cast(Sequence[Item], self.pairs))
        prepared(self.aggregator, self.judge, self.pairs)
        for llm in models_of(self.judge) if budgeted else ():
            Budget.require_prices(llm)

    def identity(self) -> dict[str, Any]:
        kind = {} if self.kind == "pairs" else {"kind": self.kind, "scale": scale_of(self.judge)}
        return {
            "format": format_of(self.kind),
            **kind,
            "fingerprint": run_fingerprint(self.judge, self.aggregator, self.seed, self.data_hash),
            "data": self.data,
            "data_hash": self.data_hash,
            "judge": self.judge.name,
            "models": list(dict.fromkeys(llm.model for llm in models_of(self.judge))),
            "judged_by": identity_of(self.judge),
            "fitted": getattr(self.aggregator, "fitted", False),
        }

    def quality(self, reviews: Sequence[Review], verdicts: Sequence[Verdict]) -> dict[str, Any]:
        items: Sequence[Any] = self.pairs
        if self.kind == "pairs":
            figures = quality(items, reviews, verdicts, self.aggregator, self.seed)
        else:
            figures = item_quality(self.kind, items, reviews, verdicts, self.seed)
        network = getattr(self.judge, "by", None) or self.judge
        generates_roles = getattr(network, "roles", None) == "generated"
        return figures | {"diagnosis": diagnose(items, reviews, verdicts, generates_roles)}

    def _check_grading(self, items: Sequence[Item]) -> None:
        require(
            getattr(self.judge, "by", None) or not isinstance(self.aggregator, Consensus),
            "aggregation=consensus decides pairs. For grades, use aggregation=mean.",
        )
        scale = scale_of(self.judge)
        require(scale in (None, *SCALES), f"scale must be one of {', '.join(SCALES)}, or None.")
        for item in items if scale and self.kind != "best_of" else ():
            for label in item.labels():
                require(
                    _is_on(scale, label),
                    f"Item {item.id} has the label {label:g}, which is not on the scale {scale}. "
                    f"Set judge.scale to that of the labels: {', '.join(SCALES)}.",
                )


def _is_on(scale: Any, label: float) -> bool:
    lowest, highest = SCALES[scale]
    return label in (lowest, highest) if scale == "pass_fail" else lowest <= label <= highest


@checked
def evaluate(
    pairs: Items,
    judge: Judge,
    *,
    aggregation: Aggregator | str | None = None,
    cache_dir: str | Path = DEFAULT_CACHE_DIR,
    budget_usd: float | None = None,
    replay: bool = False,
    retry_failed: bool = False,
    seed: int = 0,
) -> Result:
    """Judge whatever `load` takes, and measure the verdicts against the labels that it has.

    Raises `InputError` for bad input, and `RunStopped` if the run can't go on. It blocks until it
    is done, also inside a running event loop such as a notebook's.
    """
    require(seed >= 0, f"seed must be 0 or more, not {seed}.")
    require((budget_usd or 0) >= 0, "budget_usd must be 0 or more.")
    items, aggregator = identified(load(pairs)), aggregator_for(aggregation, judge)
    data, data_hash = _data_identity(pairs, items)
    settings = {"seed": seed, "cache_dir": cache_dir, "budget_usd": budget_usd, "replay": replay}
    config = config_of({"data": data, "judge": judge, "aggregation": aggregator, **settings})
    job = Job(
        items_for(judge, items), judge, aggregator, int(seed), data["name"], data_hash, config
    )
    job.check(budgeted=budget_usd is not None)

    async def work() -> Result:
        budget = None if budget_usd is None else Budget(budget_usd)
        async with Client(Path(cache_dir), budget, replay, retry_failed) as client:
            with Progress(judge.name, len(items)) as progress:
                return await run_job(job, client, progress)

    return run_to_end(work())


async def run_job(job: Job, client: Client, progress: Progress) -> Result:
    pairs: Sequence[Any] = job.pairs  # `Job.check` has shown that the judge takes their kind.
    judge, meter = job.judge, progress.meter
    identity = job.identity()  # Taken first, since a user's judge may change as it works.
    aggregator = prepared(job.aggregator, judge, pairs)
    session = Session(client, meter, waves_of(aggregator))

    async def settle(pair: Any) -> tuple[list[Review], Verdict]:
        reviews = await judge.review(pair, session)
        require(
            isinstance(reviews, Sequence)
            and all(isinstance(r, Review) and r.pair_id == pair.id for r in reviews),
            f"{type(judge).__name__}.review must return a list of Reviews with the pair's id.",
        )
        verdict = aggregator.decide(pair.id, reviews)
        require(
            isinstance(verdict, Verdict) and verdict.id == pair.id,
            f"{type(aggregator).__name__}.decide must return a Verdict with the pair's id.",
        )
        progress.advance()
        return reviews, verdict

    started = time.monotonic()
    settled = await each(pairs, settle, workers=items_at_once(models_of(judge), len(pairs)))
    seconds = time.monotonic() - started

    reviews = [review for own, _ in settled for review in own]
    verdicts = [verdict for _, verdict in settled]
    extras = judge.extras(pairs, reviews, verdicts) if isinstance(judge, HasExtras) else Extras()
    metrics = {
        **identity,
        **job.quality(reviews, verdicts),
        **spending(meter, seconds),
        **extras.metrics,
        "tables": dict(extras.tables),
    }
    files = {name: list(parts) for name, parts in extras.files.items()}
    return Result(cast(Metrics, metrics), pairs, verdicts, reviews, files, job.config)


def identified(pairs: Iterable[AnyItem]) -> list[AnyItem]:
    """The items, each with an id of its own. One without gets its position, from 1."""
    named = [pair if pair.id else replace(pair, id=str(n)) for n, pair in enumerate(pairs, 1)]
    require(named, "There are no pairs to judge.")
    repeated, times = Counter(pair.id for pair in named).most_common(1)[0]
    require(times == 1, f"{times} pairs have the id {repeated!r}. Ids must be unique.")
    for item in named:
        require(
            kind_for(item) == kind_for(named[0]),
            f"Items {named[0].id} and {item.id} are of different kinds. A run takes only pairs, "
            "only single responses, or only choices among several.",
        )
    return named


def items_for(judge: Judge, items: Sequence[AnyItem]) -> Sequence[AnyItem]:
    """To a judge that picks the best of several, a pair is a choice of two."""
    if not isinstance(judge, BestOf):
        return items
    return [Item.of(item) if isinstance(item, Pair) else item for item in items]


def aggregator_for(choice: Aggregator | str | None, judge: Judge) -> Aggregator:
    """The user's choice, or else the one that belongs to the judge's method."""
    choice = choice or aggregation_of(judge)
    if not isinstance(choice, str):
        return choice
    require(choice in AGGREGATIONS, f"Unknown aggregation. {suggest(choice, AGGREGATIONS)}")
    return AGGREGATIONS[choice]()


def _data_identity(source: Items, pairs: Sequence[AnyItem]) -> tuple[dict[str, str], str]:
    """The config and hash that the command gives the same data."""
    if not isinstance(source, str | Path):
        return {"name": "rows"}, hash_of_pairs(pairs)
    if source in SETS:
        return {"name": str(source)}, short_hash(describe(PublicSet(name=str(source))))
    data = {"name": "demo"} if source == "demo" else {"name": "file", "path": str(source)}
    return data, hash_of_pairs(pairs)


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


def run_to_end(work: Coroutine[Any, Any, T]) -> T:
    """Like `asyncio.run`, but it also works where an event loop is already running."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _run_in_thread(work)
    return asyncio.run(work)


def _run_in_thread(work: Coroutine[Any, Any, T]) -> T:
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)
    try:
        with ThreadPoolExecutor(1) as thread:
            try:
                return thread.submit(loop.run_until_complete, task).result()
            except KeyboardInterrupt:
                loop.call_soon_threadsafe(task.cancel)
                raise
    finally:
        loop.close()
