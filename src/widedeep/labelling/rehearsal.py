"""What sharing the labelling saves, and a rehearsal of it on pairs that all have labels."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from statistics import fmean
from typing import Any

from widedeep.document import Printable
from widedeep.errors import require
from widedeep.formats import dollars, number, percent
from widedeep.labelling.guarantee import Goal, triage, without_labels
from widedeep.records import ROUNDING_ERROR
from widedeep.runs.result import Result
from widedeep.stats.win_rates import Case

DRAWS = 200


@dataclass(frozen=True)
class Rates:
    """What one person's label takes. None is unknown."""

    minutes: float | None = None
    price_usd: float | None = None

    def __post_init__(self) -> None:
        for value in (self.minutes, self.price_usd):
            require(
                value is None or 0 < value < 1e9, "A label's minutes and price must be above 0."
            )


@dataclass(frozen=True)
class Savings:
    """Against people labelling every pair. Time is people's time; cost includes the judge's."""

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
    source: str
    goal: Goal
    pairs: int
    means: Means
    savings: Savings

    def to_dict(self) -> dict[str, Any]:
        fields = asdict(self)
        return {"stage": "rehearsal", **fields.pop("means"), **fields}

    def blocks(self) -> Iterator[str]:
        means = self.means
        yield "Every pair has a label, so this is a rehearsal: those labels stand in for people."
        yield "To queue the pairs for real, add --relabel."
        yield ""
        yield f"Target: {self.goal}."
        yield f"Over {means.draws} random samples of {means.sample:,} pairs:"
        if not means.accepted_any:
            yield "The target cannot be met: no sample vouched for any verdict."
            return
        yield (
            f"Verdicts were accepted in {percent(means.accepted_any)}, and agreed with people "
            f"{percent(means.accepted_agreement)} of the time on average."
        )
        yield f"The guarantee held in {percent(means.held)}."
        yield from self.savings.sentences()


def rehearse(
    source: Result, cases: Sequence[Case], goal: Goal, rates: Rates, draws: int = DRAWS
) -> Rehearsal:
    """Go through the whole labelling many times, as a user who starts with no labels would."""
    require(any(case.verdict for case in cases), "No labelled pair has a verdict.")
    means = _means(cases, goal, draws)
    # The judge's cost covers all of the source's pairs, and only these take part.
    cost = source.metrics.get("cost_usd")
    judge_usd = cost and cost * len(cases) / len(source.pairs)
    saved = savings(len(cases), means.to_people, rates, judge_usd)
    return Rehearsal(source.name, goal, len(cases), means, saved)


def share_held(agreements: Sequence[float | None], target: float) -> float:
    """Accepting nothing breaks no promise."""
    return fmean(value is None or value >= target - ROUNDING_ERROR for value in agreements)


def _means(cases: Sequence[Case], goal: Goal, draws: int) -> Means:
    blank = without_labels(cases)
    goal = goal if goal.sample else goal.with_usual_sample(blank)
    people = {case.pair.id: case.pair.label for case in cases}
    wrong = {case.pair.id for case in cases if case.verdict != case.pair.label}
    agreements, by_model, mistakes = [], [], []
    for draw in range(draws):
        routed = triage(blank, people, replace(goal, seed=goal.seed * draws + draw))
        accepted, safe = routed.ids("accepted"), routed.ids("accepted", "audit")
        agreements.append(fmean(pair_id not in wrong for pair_id in safe) if safe else None)
        by_model.append(len(accepted))
        mistakes.append(len(wrong.intersection(accepted)))
    reached = [value for value in agreements if value is not None]
    return Means(
        draws=draws,
        sample=len(routed.ids("sample")),
        to_people=len(cases) - fmean(by_model),
        accepted_any=len(reached) / draws,
        held=share_held(agreements, goal.target),
        accepted_agreement=fmean(reached) if reached else None,
        final_agreement=1 - fmean(mistakes) / len(cases),
    )
