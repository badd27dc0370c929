"""Making and trying the versions of a judge, through one client and within one budget."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from math import inf

from widedeep.aggregation import Aggregator, waves_of
from widedeep.errors import BudgetReached, require
from widedeep.evaluation import judge_all, require_runnable
from widedeep.formats import counted, dollars
from widedeep.judge_spec import spec_of
from widedeep.judges.session import Session
from widedeep.models.client import Client
from widedeep.models.meter import Meter
from widedeep.records import AnyItem, Usage
from widedeep.runs.progress import Progress
from widedeep.sweeps.rehearsal import Rehearsal, RehearsalPass
from widedeep.tuning.choosing import Climb, Version
from widedeep.tuning.rewriting import TRIES_FOR_EACH_ITEM, rewritten
from widedeep.tuning.splitting import Split
from widedeep.tuning.teaching import PAID_STEPS, NothingToTry, Teacher

log = logging.getLogger(__name__)


@dataclass
class Workshop:
    client: Client
    budget_usd: float | None
    split: Split
    skipped: dict[str, str] = field(default_factory=dict)
    """Why each step that was wanted could not be tried."""
    _meters: list[Meter] = field(default_factory=list)

    @property
    def spent_usd(self) -> float | None:
        return Usage.total(Usage(cost_usd=meter.spent_usd) for meter in self._meters).cost_usd

    async def start(self, untuned: Version) -> None:
        choosing, items = self.split.choosing, [*self.split.choosing, *self.split.testing]
        needs = await self._needs(untuned, items)
        if needs.calls:
            log.info("The untuned judge needs %s.", _in_words(needs))
        if not self._affords(needs):
            raise BudgetReached(
                f"The untuned judge alone needs {_in_words(needs)}, and the budget is "
                f"{dollars(self.budget_usd)}. Nothing was sent."
            )
        await self.hear(untuned, items)
        decided = sum(verdict.decided for verdict in untuned.verdicts(choosing))
        require(
            2 * decided >= len(choosing),
            f"The judge gave a verdict on only {decided} of {len(choosing)} labelled items. Mend "
            "its failures first: a run of it says how.",
        )

    async def with_paid_steps(self, climb: Climb, teacher: Teacher, wanted: Sequence[str]) -> Climb:
        paid = [step for step in PAID_STEPS if step in wanted and teacher.can_try(step)]
        for step in await self._affordable(teacher, paid):
            self._meters.append(meter := Meter())
            session = Session(self.client, meter, waves_of(teacher.untuned.judge.aggregation))
            try:
                if step == "rubric":
                    hear = partial(self.hear, shown=False)
                    version = await rewritten(teacher, climb.top.version, session, hear)
                else:
                    version = await getattr(teacher, step)(climb.top.version, session)
            except NothingToTry as reason:
                self.skipped[step] = str(reason)
                continue
            await self.hear(version, version.unseen(climb.items))
            climb = replace(climb, versions=[*climb.versions, version])
        return climb

    async def hear(self, version: Version, items: Sequence[AnyItem], shown: bool = True) -> None:
        """Have the version judge those of the items that it has not judged yet."""
        if not (items := [item for item in items if item.id not in version.opinions]):
            return
        judge, aggregator = version.judge, self._aggregator(version, items)
        title = version.steps[-1] if version.steps else "untuned"
        with Progress(title, len(items), "items", shown) as progress:
            self._meters.append(progress.meter)
            judged = await judge_all(judge, aggregator, items, self.client, progress)
        for item, (reviews, verdict) in zip(items, judged, strict=True):
            version.hear(item, reviews, verdict)
        version.usage = Usage.total([version.usage, progress.meter.total()])
        version.paid_items += len(items)

    async def _affordable(self, teacher: Teacher, steps: Sequence[str]) -> list[str]:
        """Rehearse each step as if those before it were kept. Only the last kept is tested."""
        affordable, version, planned, test = [], teacher.untuned, Usage(), Usage()
        for step in steps:
            tally = RehearsalPass(fewest=False)
            rehearsal = Rehearsal(self.client, Meter(), waves_of(version.judge.aggregation), tally)
            try:
                stand_in = "guidelines" if step == "rubric" else step
                made = await getattr(teacher, stand_in)(version, rehearsal)
            except NothingToTry as reason:
                self.skipped[step] = str(reason)
                continue
            parts = [*tally.expected.values(), await self._needs(made, self.split.choosing)]
            if step == "rubric":
                parts *= 1 + TRIES_FOR_EACH_ITEM // 2
            needs, its_test = Usage.total(parts), await self._needs(made, self.split.testing)
            if self._affords(Usage.total([planned, needs, its_test])):
                if needs.calls:
                    log.info("The step '%s' needs %s.", step, _in_words(needs))
                affordable.append(step)
                version, planned, test = made, Usage.total([planned, needs]), its_test
            else:
                self.skipped[step] = f"over budget: {_in_words(Usage.total([needs, its_test]))}"
        if test.calls:
            log.info("If one of them is kept, its test needs %s.", _in_words(test))
        return affordable

    async def _needs(self, version: Version, items: Sequence[AnyItem]) -> Usage:
        """The new calls, as `plan` expects them."""
        tally, judge = RehearsalPass(fewest=False), version.judge
        items = [item for item in version.unseen(items) if item.id not in version.opinions]
        if items and spec_of(judge).models:
            next_wave = waves_of(self._aggregator(version, items))
            for item in items:
                await judge.review(item, Rehearsal(self.client, Meter(), next_wave, tally))
        return Usage.total(tally.expected.values())

    def _aggregator(self, version: Version, items: Sequence[AnyItem]) -> Aggregator:
        """A budget of 0 needs no prices, since it buys nothing at any."""
        judge = version.judge
        return require_runnable(judge, judge.aggregation, items, budgeted=bool(self.budget_usd))

    def _affords(self, needs: Usage) -> bool:
        cost = inf if needs.cost_usd is None else needs.cost_usd
        return self.budget_usd is None or (self.spent_usd or 0) + cost <= self.budget_usd


def _in_words(needs: Usage) -> str:
    price = "at an unknown price" if needs.cost_usd is None else f"and {dollars(needs.cost_usd)}"
    return f"about {counted(needs.calls, 'new call')} {price}"
