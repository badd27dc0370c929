"""The flow of a run: items, judge, reviews, aggregator, verdicts, metrics."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from widedeep.aggregation import (
    Aggregator,
    Fitted,
    Mean,
    Prepares,
    Swap,
    Vote,
    unlabelled,
    verdict_of,
    waves_of,
)
from widedeep.concurrency import each, run_to_end
from widedeep.data.catalogue import SETS, PublicSet
from widedeep.data.loading import Items, load
from widedeep.errors import blaming, checked, require, suggest
from widedeep.intake import Intake, LeftOut
from widedeep.judge_spec import spec_of
from widedeep.judges.base import Extras, HasExtras, Judge, require_fit
from widedeep.judges.best_of import BestOf
from widedeep.judges.consensus import Consensus
from widedeep.judges.criteria import labelled_as_judged
from widedeep.judges.session import Session
from widedeep.kinds import kind_for
from widedeep.models.budget import SHARED_BUDGET, Budget
from widedeep.models.client import DEFAULT_CACHE_DIR, Client, items_at_once
from widedeep.models.meter import Meter
from widedeep.records import AnyItem, Review, Verdict
from widedeep.runs import fitted
from widedeep.runs.diagnosis import diagnose
from widedeep.runs.fingerprint import describe, hash_of_pairs, run_fingerprint, short_hash
from widedeep.runs.identity import identity_of
from widedeep.runs.metrics import spending
from widedeep.runs.progress import Progress
from widedeep.runs.result import InMemory, Result
from widedeep.runs.settings import config_of

AGGREGATIONS: dict[str, Callable[[], Aggregator]] = {
    "vote": Vote,
    "mean": Mean,
    "swap": Swap,
    "consensus": Consensus,
}


@checked
@dataclass(frozen=True)
class Calling:
    """How models are called."""

    cache_dir: str | Path | None = DEFAULT_CACHE_DIR
    budget_usd: float | None = None
    replay: bool = False
    retry_failed: bool = False

    def __post_init__(self) -> None:
        require((self.budget_usd or 0) >= 0, "budget_usd must be 0 or more.")

    def budget(self, ledger: Path | None = None) -> Budget | None:
        fresh = None if self.budget_usd is None else Budget(self.budget_usd, ledger)
        return SHARED_BUDGET.get() or fresh

    def client(self, budget: Budget | None) -> Client:
        folder = None if self.cache_dir is None else Path(self.cache_dir)
        return Client(folder, budget, self.replay, self.retry_failed)


class Task(NamedTuple):
    """A run to make. The cells of a sweep make theirs on one client."""

    judge: Judge
    aggregation: Aggregator
    prepared: Aggregator
    """What `require_runnable` made of the aggregation."""
    items: Intake[Any]
    data: str
    data_hash: str
    seed: int
    config: Mapping[str, Any]

    async def run(self, client: Client, progress: Progress) -> Result:
        spec, items = spec_of(self.judge), self.items
        kind = kind_for(items[0], spec.scale)
        identity = {  # First, since a user's judge may change as it works.
            **kind.identity(spec),
            "fingerprint": run_fingerprint(self.judge, self.aggregation, self.seed, self.data_hash),
            "data": self.data,
            "data_hash": self.data_hash,
            "judge": spec.name,
            "models": list(dict.fromkeys(llm.model for llm in spec.models)),
            "judged_by": identity_of(self.judge, kind),
            "fitted": getattr(self.aggregation, "fitted", False),
        }
        started = time.monotonic()
        settled = await judge_all(self.judge, self.prepared, items, client, progress)
        seconds = time.monotonic() - started

        reviews = [review for item_reviews, _ in settled for review in item_reviews]
        verdicts = [verdict for _, verdict in settled]
        extras = Extras()
        if isinstance(self.judge, HasExtras):
            extras = self.judge.extras(items, reviews, verdicts)
        fitted_on = fitted.ids_among(items, self.aggregation, self.judge)
        measured = fitted.without_labels(items, fitted_on or ())
        metrics = {
            **identity,
            **items.metrics(),
            "fitted_on": None if fitted_on is None else len(fitted_on),
            **kind.metrics(measured, reviews, verdicts, self.aggregation, self.seed, spec.scale),
            "diagnosis": diagnose(measured, reviews, verdicts, spec.generates_roles),
            **spending(progress.meter, seconds),
            **extras.metrics,
            "tables": dict(extras.tables),
        }
        files = {name: list(parts) for name, parts in extras.files.items()}
        files |= fitted.as_files(fitted_on or ())
        name = "{data}-{judge}-{fingerprint}".format_map(identity)
        return Result(metrics, InMemory(items, verdicts, reviews, self.config, files), name)


@checked
def evaluate(
    pairs: Items,
    judge: Judge,
    *,
    aggregation: Aggregator | str | None = None,
    cache_dir: str | Path | None = DEFAULT_CACHE_DIR,
    budget_usd: float | None = None,
    replay: bool = False,
    retry_failed: bool = False,
    seed: int = 0,
) -> Result:
    """Judge some items, and measure the verdicts against the labels that they have.

    It blocks until it is done, also inside a running event loop such as a notebook's.

    Args:
        pairs: Whatever `load` takes: a DataFrame, a path, a public set's name or a list.
        judge: Such as `WideDeep`, `Grade` or your own.
        aggregation: "vote", "mean", "swap", "consensus" or an aggregator. Defaults to the judge's.
        cache_dir: Where replies are kept. With None, none is kept.
        budget_usd: The most to spend on new calls.
        replay: Use cached replies only.
        retry_failed: Ask again where a cached reply is a failure.
        seed: Of the intervals.

    Returns:
        The run. Bad input raises `InputError`, and a run that can't go on `RunStopped`.

    Example:
        >>> evaluate([Pair("2 + 2?", "It is 4.", "5", label="a")], Longer()).metrics["accuracy"]
        1.0
    """
    calling = Calling(cache_dir, budget_usd, replay, retry_failed)
    return run_to_end(_run(_task(pairs, judge, aggregation, calling, seed), calling))


@checked
async def aevaluate(
    pairs: Items,
    judge: Judge,
    *,
    aggregation: Aggregator | str | None = None,
    cache_dir: str | Path | None = DEFAULT_CACHE_DIR,
    budget_usd: float | None = None,
    replay: bool = False,
    retry_failed: bool = False,
    seed: int = 0,
) -> Result:
    """`evaluate`, awaited: it has the same arguments and result, and other tasks go on meanwhile.

    Example:
        >>> asyncio.run(aevaluate("demo", Longer())).metrics["judged"]
        8
    """
    calling = Calling(cache_dir, budget_usd, replay, retry_failed)
    task = await asyncio.to_thread(_task, pairs, judge, aggregation, calling, seed)
    return await _run(task, calling)


def _task(
    source: Items, judge: Judge, aggregation: Aggregator | str | None, calling: Calling, seed: int
) -> Task:
    require(seed >= 0, f"seed must be 0 or more, not {seed}.")
    given, aggregator = identified(load(source)), aggregator_for(aggregation, judge)
    (data, data_hash), items = _data_identity(source, given), items_for(judge, given)
    settings = {name: getattr(calling, name) for name in ("cache_dir", "budget_usd", "replay")}
    config = config_of(
        {"data": data, "judge": judge, "aggregation": aggregator, "seed": seed, **settings}
    )
    prepared = require_runnable(judge, aggregator, items, calling.budget_usd is not None)
    return Task(judge, aggregator, prepared, items, data["name"], data_hash, int(seed), config)


async def _run(task: Task, calling: Calling) -> Result:
    async with calling.client(calling.budget()) as client:
        with Progress(task.judge.name, len(task.items), "items") as progress:
            return await task.run(client, progress)


async def judge_all(
    judge: Judge,
    aggregator: Aggregator,
    items: Sequence[Any],
    client: Client,
    progress: Progress | None = None,
) -> list[tuple[list[Review], Verdict]]:
    """Each item's reviews and verdict. The aggregator is the one from `require_runnable`."""
    session = Session(client, progress.meter if progress else Meter(), waves_of(aggregator))

    async def settle(item: Any) -> tuple[list[Review], Verdict]:
        reviews = await judge.review(item, session)
        require(
            isinstance(reviews, Sequence)
            and all(isinstance(r, Review) and r.pair_id == item.id for r in reviews),
            f"{type(judge).__name__}.review must return a list of Reviews with the pair's id.",
        )
        verdict = verdict_of(aggregator, item, reviews)
        if progress:
            progress.advance()
        return reviews, verdict

    workers = items_at_once(spec_of(judge).models, len(items))
    return await each(items, settle, min(workers, len(items)))


def require_runnable(
    judge: Judge, aggregator: Aggregator, items: Sequence[AnyItem], budgeted: bool = False
) -> Aggregator:
    """Raise whatever is wrong, before any call is paid for. Returns the aggregator to use."""
    spec = spec_of(judge)
    require_fit(judge, items)
    kind = kind_for(items[0], spec.scale)
    require(
        kind.orders > 1 or spec.plays_pairs or not isinstance(aggregator, Consensus),
        "aggregation=consensus decides pairs. For grades, use aggregation=mean.",
    )
    require(
        not isinstance(spec.aggregation, Prepares)
        or aggregator == aggregator_for(None, judge)
        or isinstance(aggregator, Fitted),
        "This judge's aggregation was fitted to labels, and another would undo that. Leave it out.",
    )
    with blaming(type(aggregator)) as culprit:
        applied = kind.aggregator(aggregator, judge, list(map(unlabelled, items)))
    require(isinstance(applied, Aggregator), f"{culprit}.prepare must return an aggregator.")
    for llm in spec.models if budgeted else ():
        Budget.require_prices(llm)
    return applied


def identified(items: Iterable[AnyItem]) -> Intake[Any]:
    """The items, each with an id of its own. One without gets its position, from 1."""
    given = Intake.of(items)
    named = [item if item.id else replace(item, id=str(n)) for n, item in enumerate(given, 1)]
    require(named, "There are no pairs to judge.")
    repeated, times = Counter(item.id for item in named).most_common(1)[0]
    require(times == 1, f"{times} pairs have the id {repeated!r}. Ids must be unique.")
    for item in named:
        require(
            kind_for(item) is kind_for(named[0]),
            f"Items {named[0].id} and {item.id} are of different kinds. A run takes only pairs, "
            "only single responses, or only choices among several.",
        )
    left_out = (
        LeftOut(item if item.id else replace(item, id=f"left-out-{n}"), reason)
        for n, (item, reason) in enumerate(given.left_out, 1)
    )
    return given.holding(named, left_out)


def items_for(judge: Judge, items: Intake[Any]) -> Intake[Any]:
    """To a judge that picks the best of several, a pair is a choice of two."""
    items = items.map(lambda item: item.as_item()) if isinstance(judge, BestOf) else items
    spec = spec_of(judge)
    return items.map(lambda item: labelled_as_judged(item, spec))


def aggregator_for(choice: Aggregator | str | None, judge: Judge) -> Aggregator:
    """The user's choice, or else the one that belongs to the judge's method."""
    choice = choice or spec_of(judge).aggregation
    if not isinstance(choice, str):
        return choice
    require(choice in AGGREGATIONS, f"Unknown aggregation. {suggest(choice, AGGREGATIONS)}")
    return AGGREGATIONS[choice]()


def hash_of_intake(items: Intake[Any]) -> str:
    """The same items with other rows left out are other data."""
    if not items.left_out:
        return hash_of_pairs(items)
    left_out, reasons = zip(*items.left_out, strict=True)
    return short_hash([hash_of_pairs(items), hash_of_pairs(left_out), reasons])


def _data_identity(source: Items, items: Intake[Any]) -> tuple[dict[str, str], str]:
    """The config and hash that the command gives the same data."""
    if not isinstance(source, str | Path):
        return {"name": "rows"}, hash_of_intake(items)
    if source in SETS:
        return {"name": str(source)}, short_hash(describe(PublicSet(name=str(source))))
    config = {"name": "demo"} if source == "demo" else {"name": "file", "path": str(source)}
    return config, hash_of_intake(items)
