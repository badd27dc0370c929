"""`tune`: try the cheap steps first, keep only what helps, and measure that on other labels."""

from collections.abc import Sequence
from dataclasses import fields
from math import isfinite
from os import PathLike
from pathlib import Path
from types import EllipsisType
from typing import cast

from widedeep.aggregation import Aggregator, Fitted
from widedeep.concurrency import run_to_end
from widedeep.config.probing import is_run_of, judge_of
from widedeep.data.loading import Items, load
from widedeep.errors import InputError, checked, require, suggest
from widedeep.evaluation import Calling, aggregator_for, identified, items_for, require_runnable
from widedeep.jobs.job import RUN
from widedeep.judge_spec import spec_of
from widedeep.judges.base import Judge
from widedeep.judges.best_of import BestOf
from widedeep.kinds import BEST_OF, kind_for
from widedeep.models.backend import Backend
from widedeep.models.client import DEFAULT_CACHE_DIR
from widedeep.records import AnyItem, Usage, by_pair
from widedeep.runs.folder import METRICS
from widedeep.runs.result import Result
from widedeep.runs.sources import open_run
from widedeep.tuning.choosing import FREE_STEPS, Climb, Measure, Version
from widedeep.tuning.outcome import Tuning, tested
from widedeep.tuning.rewriting import require_gepa
from widedeep.tuning.splitting import split
from widedeep.tuning.teaching import PAID_STEPS, Teacher
from widedeep.tuning.tuned import Tuned
from widedeep.tuning.workshop import Workshop

USUAL_STEPS = ("free", "examples", "guidelines", "roles")


@checked
def tune(
    data: "Result | Items",
    judge: Judge | None = None,
    *,
    labels: int | None = None,
    steps: Sequence[str] = USUAL_STEPS,
    writer: Backend | None = None,
    budget_usd: float | None = None,
    aggregation: Aggregator | str | None = None,
    cache_dir: str | Path | EllipsisType | None = ...,
    replay: bool = False,
    test_every_step: bool = False,
    seed: int = 0,
) -> Tuning:
    """Turn labels into a better judge, and say what was gained.

    Args:
        data: A run with labels, or whatever `load` takes. A column `note` holds people's reasons.
        judge, aggregation, budget_usd: As for `evaluate`. They default to the run's.
        cache_dir: Where replies are kept, by default with the run's. With None, none is kept.
        labels: How many choose the steps. The others test them.
        steps: Any of "free", "examples", "guidelines", "roles" and "rubric", which needs gepa.
        writer: The model that writes guidelines, roles and rubrics. Defaults to the judge's.
        replay: Use cached replies only.
        test_every_step: Also pay to test the steps that were dropped.
        seed: Of the split and the intervals.

    Returns:
        The `judge`, the steps that were `kept` and their `gain`. Its `save(path)` writes the judge.

    Example:
        >>> tune("nq301", Overlap(scale="pass_fail"), labels=100).gain.sign
        1
    """
    known = ("free", *FREE_STEPS, *PAID_STEPS)
    for step in steps:
        require(step in known, f"Unknown step '{step}'. {suggest(step, known)}")
    require(seed >= 0, f"seed must be 0 or more, not {seed}.")
    if "rubric" in steps:
        require_gepa()
    run = _run_in(data)
    if judge is None:
        if run is None:
            raise InputError("Give the judge to tune, or in place of the data a run's folder.")
        judge, of_run = judge_of(run, {})
        aggregation = aggregation or of_run
    given = run.items if run else load(cast(Items, data))
    spec, items = spec_of(judge), items_for(judge, identified(given))
    untuned = _untuned(judge, aggregator_for(aggregation, judge), items, run)
    measure = Measure(kind_for(items[0], spec.scale), seed, _label_weights(run) if run else {})
    halves = split(items, labels, seed)
    free_steps = [step for step in FREE_STEPS if step in steps or "free" in steps]

    settings = run.config if run else {}
    budget_usd = settings.get("budget_usd") if budget_usd is None else budget_usd
    folder = settings.get("cache_dir", DEFAULT_CACHE_DIR) if cache_dir is ... else cache_dir
    calling = Calling(folder, budget_usd, replay)

    async def search() -> Tuning:
        async with calling.client(calling.budget()) as client:
            workshop = Workshop(client, budget_usd, halves)
            await workshop.start(untuned)
            climb = Climb([untuned], halves.choosing, free_steps, measure)
            if spec.models:
                model = writer or spec.models[0]
                teacher = Teacher(halves.teaching, items, measure.kind, untuned, model)
                climb = await workshop.with_paid_steps(climb, teacher, steps)
            for version in climb.versions if test_every_step else [climb.chosen.version]:
                await workshop.hear(version, halves.testing)
        return tested(climb, halves, workshop.skipped, workshop.spent_usd)

    return run_to_end(search())


def _run_in(data: object) -> Result | None:
    """A labelling job that was made from a run holds a copy of it."""
    if not isinstance(data, str | PathLike):
        return data if isinstance(data, Result) else None
    is_run = Path(data, METRICS).is_file() or Path(data, RUN, METRICS).is_file()
    return open_run(data) if is_run else None


def _untuned(
    judge: Judge, aggregator: Aggregator, items: Sequence[AnyItem], run: Result | None
) -> Version:
    """With whatever the run has already paid for."""
    require(
        not any(isinstance(part, Fitted) for part in (judge, aggregator)),
        "This judge is tuned or calibrated already. Tune the original, with all the labels.",
    )
    require(
        kind_for(items[0]) is not BEST_OF and not isinstance(judge, BestOf),
        "Tuning takes pairs, pass or fail, and ratings, and not the best of several.",
    )
    require_runnable(judge, aggregator, items)
    is_usual = aggregator == aggregator_for(None, judge)
    untuned = Version(Tuned(judge, untuned_aggregation=None if is_usual else aggregator))
    if run and is_run_of(run, judge, aggregator):  # Reviews of other prompts would mislead the fit.
        reviews = by_pair(run.votes)
        for item, verdict in zip(run.items, run.verdicts, strict=True):
            if item.label is not None:
                untuned.hear(item, reviews[item.id], verdict)
        untuned.usage = Usage(**{field.name: run.metrics[field.name] for field in fields(Usage)})
        untuned.paid_items = len(run.items)
    return untuned


def _label_weights(run: Result) -> dict[str, float]:
    weights = run.kind.label_weights(run.items, [run.verdicts])
    labelled = {i.id: w for i, w in zip(run.items, weights, strict=True) if i.label is not None}
    require(
        not labelled or any(map(isfinite, labelled.values())),
        f"The labels of {run.name} are on only some of the judge's verdicts, so they can't show "
        "what it misses. Label a random sample too: `widedeep label` draws one.",
    )
    return labelled
