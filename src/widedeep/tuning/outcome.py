"""What tuning gained, measured on labels that chose nothing."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from widedeep.document import Block, Bullets, Code, Printable, Table
from widedeep.errors import checked
from widedeep.formats import count, counted, dollars, interval, listed, number
from widedeep.judges.base import Judge
from widedeep.panels.held_out import ANY_SIZE, CROSS_VALIDATED_SPREAD
from widedeep.records import AnyItem, Verdict
from widedeep.stats.differences import widened
from widedeep.stats.intervals import Estimate
from widedeep.tuning.choosing import Attempt, Climb, Version
from widedeep.tuning.saved_judge import save_judge
from widedeep.tuning.splitting import Split


class Expense(NamedTuple):
    """For 1,000 items."""

    calls: float
    tokens: float | None
    usd: float | None


@dataclass(frozen=True)
class Step:
    name: str
    outcome: str
    """ "kept", "no help", or why it was not tried."""
    validated: float | None = None
    """What it adds to the steps before it, by cross-validation on the labels that chose."""
    held_out: Estimate = field(default_factory=Estimate)
    """The same on the other labels, where that was measured."""


@dataclass(frozen=True)
class Tuning(Printable):
    judge: Judge = field(repr=False)
    """The tuned judge, or the one that was given if nothing helped."""
    kept: Sequence[str]
    measure: str
    before: Estimate
    after: Estimate
    gain: Estimate
    """Positive is better, also for RMSE."""
    steps: Sequence[Step]
    labels: int
    tested: int
    is_held_out: bool
    """Otherwise the whole choice was cross-validated."""
    newly_failed: int
    """The tested items that only the tuned judge gave no verdict."""
    cost_before: Expense
    cost_after: Expense
    spent_usd: float | None
    examples: Sequence[str]
    """Their ids."""
    guidelines: Sequence[str]
    roles: Sequence[str]
    rubric: str | None

    @checked
    def save(self, path: str | Path) -> Path:
        """Write the judge, for `load_judge` and `judge=saved`."""
        return save_judge(self.judge, path)

    def to_dict(self) -> dict[str, Any]:
        return {
            "measure": self.measure.lower(),
            "before": self.before.value,
            "after": self.after.value,
            "gain": self.gain.value,
            "low": self.gain.low,
            "high": self.gain.high,
            "kept": list(self.kept),
            "steps": list(map(asdict, self.steps)),
            "labels": self.labels,
            "tested": self.tested,
            "test": "held_out" if self.is_held_out else "cross_validated",
            "per_1000": {"before": self.cost_before._asdict(), "after": self.cost_after._asdict()},
            "spent_usd": self.spent_usd,
            **{name: list(getattr(self, name)) for name in ("examples", "guidelines", "roles")},
            "rubric": self.rubric,
        }

    def blocks(self) -> Iterator[Block]:
        yield self._finding()
        judges = {"untuned": (self.before, self.cost_before)}
        if self.kept:
            judges["tuned"] = self.after, self.cost_after
        yield Table(
            ["judge", f"held-out {self.measure} [95%]", "calls", "tokens", "cost"],
            [
                [name, interval(figure), count(calls), count(tokens), dollars(usd)]
                for name, (figure, (calls, tokens, usd)) in judges.items()
            ],
            note="Calls, tokens and cost are for 1,000 items.",
        )
        yield self._steps()
        for title, lines in (("Guidelines:", self.guidelines), ("Roles:", self.roles)):
            if lines:
                yield from (title, Bullets(lines))
        if self.rubric:
            yield from ("Rubric:", Code(self.rubric))
        if self.examples:
            yield f"The examples are the items {listed(self.examples)}."
        if self.is_held_out:
            yield f"{self.labels:,} labels chose the steps, and {self.tested:,} others tested them."
        else:
            yield (
                f"{self.labels:,} labels chose the steps, with too few to spare for a test. So the "
                "choice was repeated five times, each time tested on questions left out of it."
            )

    def remarks(self) -> Iterator[str]:
        if self.newly_failed:
            lost = counted(self.newly_failed, "tested item")
            yield f"Only the tuned judge gave no verdict on {lost}, which the gain leaves out."

    def _finding(self) -> str:
        if not self.kept:
            return "Nothing helped, so the judge is unchanged."
        gain = f"the gain in {self.measure} is {interval(self.gain)}"
        verdict = {
            1: f"The tuned judge is better: {gain}.",
            0: f"The labels can't tell whether the tuned judge is better: {gain}.",
            -1: f"The tuned judge did worse in the test, so keep the untuned one: {gain}.",
        }
        return f"Kept {listed(self.kept)}. {verdict[self.gain.sign]}"

    def _steps(self) -> Table:
        rows = [
            [step.name, number(step.validated), interval(step.held_out), step.outcome]
            for step in self.steps
        ]
        header = ["step", "gain, cross-validated", "gain, held out [95%]", "outcome"]
        note = "Each gain is over the kept steps before it. Squared error decides which stay."
        return Table(header, rows, note=note)


def tested(climb: Climb, split: Split, skipped: Mapping[str, str], usd: float | None) -> Tuning:
    """`skipped` says why each further step could not be tried, and `usd` is what was spent."""
    chosen, measure, untuned = climb.chosen, climb.measure, climb.versions[0]
    items, after = _unbiased_verdicts(climb, split)
    before, taught = untuned.verdicts(items), chosen.version.judge
    rivals = measure.rivals(items, before, after)
    gain = widened(measure.gain(rivals), 1.0 if split.testing else CROSS_VALIDATED_SPREAD, ANY_SIZE)
    tried = [_step(attempt, climb, split) for attempt in climb.attempts]
    return Tuning(
        chosen.judge(split.choosing),
        list(chosen.steps),
        measure.name,
        before=measure.score(rivals, 0),
        after=measure.score(rivals, 1),
        gain=gain if chosen.steps else Estimate(0.0, 0.0, 0.0),
        steps=[*tried, *(Step(name, reason) for name, reason in skipped.items())],
        labels=len(split.choosing),
        tested=len(items),
        is_held_out=bool(split.testing),
        newly_failed=sum(a.decided > b.decided for a, b in zip(before, after, strict=True)),
        cost_before=_expense(untuned),
        cost_after=_expense(chosen.version),
        spent_usd=usd,
        examples=[example.id for example in taught.examples],
        guidelines=taught.guidelines,
        roles=taught.roles if "roles" in chosen.steps else (),
        rubric=taught.rubric["criterion"] if "rubric" in chosen.steps else None,
    )


def _unbiased_verdicts(climb: Climb, split: Split) -> tuple[list[AnyItem], list[Verdict]]:
    """Of the tuned judge, each on an item whose label had no part in making it."""
    if split.testing or not climb.chosen.steps:
        items = split.testing or split.choosing
        return items, climb.chosen.verdicts(split.choosing, items)
    seen = {question for version in climb.versions for question in version.seen}
    items, verdicts = [], []
    for others, left_out in split.folds():
        unseen = [item for item in left_out if item.cluster not in seen]
        items += unseen
        verdicts += replace(climb, items=others).chosen.verdicts(others, unseen)
    return items, verdicts


def _step(attempt: Attempt, climb: Climb, split: Split) -> Step:
    measure, (choosing, testing), both = climb.measure, split, (attempt.before, attempt.after)
    outcome = "kept" if attempt.step in climb.chosen.steps else "no help"
    step = Step(attempt.step, outcome, measure.gain(climb.validated(*both)).value)
    if not (testing and all(testing[0].id in one.version.opinions for one in both)):
        return step
    verdicts = (one.verdicts(choosing, testing) for one in both)
    return replace(step, held_out=measure.gain(measure.rivals(testing, *verdicts)))


def _expense(version: Version) -> Expense:
    usage, share = version.usage, 1000 / max(1, version.paid_items)
    read, written = usage.prompt_tokens, usage.completion_tokens
    tokens = None if read is None or written is None else (read + written) * share
    usd = None if usage.cost_usd is None else usage.cost_usd * share
    return Expense(usage.calls * share, tokens, usd)
