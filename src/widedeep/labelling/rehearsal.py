"""What sharing the labelling saves, and a rehearsal of it on items that all have labels."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from statistics import fmean
from typing import Any

from widedeep.document import Block, Printable
from widedeep.errors import require
from widedeep.formats import dollars, number, percent
from widedeep.jobs.form import Case, has_label
from widedeep.jobs.guarantee import Goal, triage
from widedeep.jobs.job import Job, Rates
from widedeep.labelling.people import People, people_of
from widedeep.labelling.starting import without_labels
from widedeep.records import ROUNDING_ERROR
from widedeep.runs.result import Result

DRAWS = 200


@dataclass(frozen=True)
class Savings:
    """Against people labelling every item. Time is people's time; cost includes the judge's."""

    share_to_people: float
    speed_up: float | None
    hours: float | None
    hours_without_model: float | None
    cost_usd: float | None
    cost_usd_without_model: float | None
    saving: float | None

    def sentences(self) -> Iterator[str]:
        yield (
            f"Left to people: {percent(self.share_to_people)}, "
            f"a speed-up of {number(self.speed_up, 2)}x in their time."
        )
        if self.hours is not None:
            hours, without = number(self.hours, 1), number(self.hours_without_model, 1)
            yield f"Time: {hours} h in place of {without} h."
        if self.cost_usd_without_model is None:
            return
        alone = dollars(self.cost_usd_without_model)
        if self.saving is None:
            people = dollars(self.share_to_people * self.cost_usd_without_model)
            yield f"Cost: {people} for people in place of {alone}, plus the judge's unknown cost."
        else:
            yield (
                f"Cost: {dollars(self.cost_usd)} with the judge, in place of {alone}, "
                f"a saving of {percent(self.saving)}."
            )


def savings(pairs: int, to_people: float, rates: Rates, judge_usd: float | None) -> Savings:
    hours = None if rates.minutes is None else rates.minutes / 60
    cost = alone = saving = None
    if rates.price_usd is not None:
        alone = pairs * rates.price_usd
        if judge_usd is not None:
            cost = to_people * rates.price_usd + judge_usd
            saving = 1 - cost / alone
    return Savings(
        share_to_people=to_people / pairs,
        speed_up=pairs / to_people if to_people else None,
        hours=hours and to_people * hours,
        hours_without_model=hours and pairs * hours,
        cost_usd=cost,
        cost_usd_without_model=alone,
        saving=saving,
    )


@dataclass(frozen=True)
class Means:
    """Over random samples, with stored labels standing in for people."""

    draws: int
    sample: int
    to_people: float
    accepted_any: float
    """The share of draws in which the sample vouched for some verdicts."""
    held: float
    """The share of draws in which the accepted verdicts, if there were any, met the target."""
    accepted_agreement: float | None
    final_agreement: float
    """Of all final labels, whoever gave them, with the stored ones."""


@dataclass(frozen=True)
class Rehearsal(Printable):
    """What there is to say where every item has a label already."""

    source: str
    goal: Goal
    pairs: int
    means: Means | None
    """None without a target."""
    savings: Savings | None
    people: People

    def to_dict(self) -> dict[str, Any]:
        fields = asdict(self)
        return {"stage": "rehearsal", **(fields.pop("means") or {}), **fields}

    def blocks(self) -> Iterator[Block]:
        yield "Every item has a label. To have people label them afresh, add --relabel."
        yield "To review where a run's judge differs from the labels, add --serve."
        if self.means and self.savings:
            yield from self._outcome(self.means, self.savings)
        else:
            yield "To rehearse a job on these labels, give a judge's run and --target 0.85."
        yield ""
        yield from self.people.blocks()

    def _outcome(self, means: Means, saved: Savings) -> Iterator[str]:
        yield "This is a rehearsal, in which the labels stand in for people."
        yield ""
        yield f"Target: {self.goal}."
        yield f"Over {means.draws} random samples of {means.sample:,}:"
        if not means.accepted_any:
            yield "The target cannot be met: no sample vouched for any verdict."
            return
        yield (
            f"Verdicts were accepted in {percent(means.accepted_any)}, and agreed with people "
            f"{percent(means.accepted_agreement)} of the time on average."
        )
        yield f"The guarantee held in {percent(means.held)}."
        yield from saved.sentences()


def rehearse(job: Job, run: Result | None) -> Rehearsal:
    means, saved = rehearsed(job, run, DRAWS) if run and job.goal.target else (None, None)
    people = people_of(job, _measurable(run) if run else ())
    return Rehearsal(job.source, job.goal, len(job.cases), means, saved, people)


def rehearsed(job: Job, run: Result, draws: int) -> tuple[Means, Savings]:
    """Go through the whole labelling many times, as a user who starts with no labels would."""
    measurable = _measurable(run)
    cases = [case for case in job.cases if case.item.id in measurable]
    require(
        any(case.decision is not None for case in cases),
        "No verdict has a label that the judge was not fitted on. To get some, add --relabel.",
    )
    means = _means(cases, job, draws)
    # The judge's cost covers all of the run's items, and only these take part.
    judge_usd = job.judge_usd and job.judge_usd * len(cases) / len(run.items)
    return means, savings(len(cases), means.to_people, job.rates, judge_usd)


def _measurable(run: Result) -> set[str]:
    """An earlier release's panel did not record its items, and may have been fitted on any."""
    if run.metrics.get("fitted") and run.metrics.get("fitted_on") is None:
        return set()
    return {item.id for item in run.measured_items if has_label(item)}


def share_held(agreements: Sequence[float | None], target: float) -> float:
    """Accepting nothing breaks no promise."""
    return fmean(value is None or value >= target - ROUNDING_ERROR for value in agreements)


def _means(cases: Sequence[Case], job: Job, draws: int) -> Means:
    blank = without_labels(cases, job.form)
    goal = job.goal if job.goal.sample else job.goal.with_usual_sample(blank)
    people = {case.item.id: case.item for case in cases}
    wrong = {case.item.id for case in cases if not case.agrees_with(case.item)}
    agreements, by_model, mistakes = [], [], []
    for draw in range(draws):
        routed = triage(blank, people, replace(goal, seed=goal.seed * draws + draw))
        accepted, safe = routed.ids("accepted"), routed.ids("accepted", "audit")
        agreements.append(fmean(item_id not in wrong for item_id in safe) if safe else None)
        by_model.append(len(accepted))
        mistakes.append(len(wrong.intersection(accepted)))
    reached = [value for value in agreements if value is not None]
    return Means(
        draws=draws,
        sample=len(routed.ids("sample")),
        to_people=len(cases) - fmean(by_model),
        accepted_any=len(reached) / draws,
        held=share_held(agreements, goal.target or 0),
        accepted_agreement=fmean(reached) if reached else None,
        final_agreement=1 - fmean(mistakes) / len(cases),
    )
