"""Where a labelling job stands: its labels so far, their agreement and the next step."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from widedeep.document import Printable
from widedeep.formats import percent
from widedeep.labelling.guarantee import Goal, Route, Triage, fewest_labels
from widedeep.labelling.label_queue import LABELS, Queue
from widedeep.labelling.rehearsal import Savings, savings
from widedeep.records import Outcome
from widedeep.stats.agreement import Share, among_people, with_people

_ROUTES: dict[Route, str] = {
    "stored": "came with a label",
    "sample": "to people: the random sample that sets the threshold",
    "waiting": "wait until the sample is complete",
    "accepted": "keep the model's verdict",
    "audit": "to people: a random audit of the accepted verdicts",
    "hard": "to people: not safe enough to accept",
    "no_verdict": "to people: no verdict (a deadlocked debate or failed calls)",
}


@dataclass(frozen=True)
class Agreement:
    """How many comparisons agreed. Hard cases are no random sample, so they stand apart."""

    evidence: Share
    """The labels that set the threshold, at or above it."""
    audit: Share
    hard: Share
    model_with_people: Share
    """This and the next cover the same pairs: those that several people labelled."""
    people_with_each_other: Share


@dataclass(frozen=True)
class JobStatus(Printable):
    source: str
    goal: Goal
    stage: Literal["sampling", "labelling", "done"]
    target_met: bool | None
    threshold: float | None
    pairs: int
    routes: dict[Route, int]
    by_model: int
    by_people: int
    skipped: int
    open: int
    sheet: str | None
    labels: str
    agreement: Agreement
    audit_contradicts_target: bool
    savings: Savings | None

    def to_dict(self) -> dict[str, Any]:
        shares = {name: share._asdict() for name, share in vars(self.agreement).items()}
        return asdict(self) | {"agreement": shares}

    def blocks(self) -> list[str]:
        routes = [
            f"{self.routes[route]:>7,}  {meaning}"
            for route, meaning in _ROUTES.items()
            if route in self.routes
        ]
        saved = self.savings.sentences() if self.savings else ()
        paragraphs = (self._headline(), routes, self._agreement(), saved, self._next_step())
        return [line for lines in map(list, paragraphs) if lines for line in ("", *lines)][1:]

    def _headline(self) -> Iterator[str]:
        if self.target_met is None:
            yield f"Target: {self.goal}. People first label a random sample."
        elif self.target_met:
            yield f"The accepted verdicts meet the target: {self.goal}."
            if not self.goal.sample:
                yield (
                    "That rests on the stored labels being a random choice of pairs or questions, "
                    "and not used to choose the judge. If in doubt, add --sample 200."
                )
        else:
            yield f"The target cannot be met: the labels vouch for no verdicts at {self.goal}."
            fewest = fewest_labels(self.goal.target, self.goal.confidence)
            if self.agreement.evidence.compared < fewest:
                yield f"Even a perfect judge needs about {fewest:,} labels, and pairs to spare."
            yield "People get every pair."
            yield "Try a lower --target, a larger --sample or a better judge."

    def _agreement(self) -> Iterator[str]:
        shares = self.agreement
        scope = "above the threshold" if self.target_met else "at any confidence"
        for name, share in (
            (f"Model with people, on the labels {scope}", shares.evidence),
            ("Model with people, in the audit", shares.audit),
            ("Model with people, on the hard cases", shares.hard),
            ("Model with people, where several labelled a pair", shares.model_with_people),
            ("People with each other, on those pairs", shares.people_with_each_other),
        ):
            if share.compared:
                yield f"{name}: {percent(share.value)} ({share.agreeing:,} of {share.compared:,})"
        if shares.evidence.compared and not shares.people_with_each_other.compared:
            yield "People with each other: unknown until two named labellers answer the same rows."
        if self.audit_contradicts_target:
            yield "The audit is clearly below the target. Do not rely on the accepted verdicts."

    def _next_step(self) -> Iterator[str]:
        skipped = f", and {self.skipped:,} skipped" if self.skipped else ""
        yield (
            f"{self.labels} has {self.by_people:,} labels by people and "
            f"{self.by_model:,} by the model{skipped}, of {self.pairs:,} pairs."
        )
        if self.sheet:
            folder = shlex.quote(str(Path(self.sheet).parent))
            yield f"Next, fill in the {self.open:,} open rows of {self.sheet}, and run:"
            yield f"  widedeep label {folder}"
        else:
            yield "Nothing is left for people."


def status_of(
    queue: Queue, routed: Triage, due: int, sheet: Path | None, folder: Path
) -> JobStatus:
    answers, pairs = queue.answers(), len(queue.cases)
    givers = Counter(giver for _, giver in queue.final_labels(routed))
    sampling = bool(routed.ids("waiting"))
    agreement = _agreement(queue, routed)
    saved = savings(pairs, pairs - givers["model"], queue.rates, queue.judge_usd)
    return JobStatus(
        source=queue.source,
        goal=queue.goal,
        stage="sampling" if sampling else "labelling" if due else "done",
        target_met=None if sampling else routed.threshold is not None,
        threshold=routed.threshold,
        pairs=pairs,
        routes=dict(Counter(routed.routes.values())),
        by_model=givers["model"],
        by_people=givers["person"],
        skipped=sum(label is None for label in answers.values()),
        open=due,
        sheet=str(sheet) if sheet else None,
        labels=str(folder / LABELS),
        agreement=agreement,
        audit_contradicts_target=_contradicts(agreement.audit, queue.goal.target),
        savings=None if sampling else saved,
    )


def agreement_where_people_overlap(
    verdicts: Sequence[Outcome | None], votes: Sequence[Sequence[Outcome]]
) -> tuple[Share, Share]:
    """The model with each person, and people with each other, where several labelled a pair."""
    overlap = [
        (verdict, cast)
        for verdict, cast in zip(verdicts, votes, strict=True)
        if verdict and cast[1:]
    ]
    several = [cast for _, cast in overlap]
    return (
        with_people([verdict for verdict, _ in overlap], several, ties=True),
        among_people(several, ties=True),
    )


def _agreement(queue: Queue, routed: Triage) -> Agreement:
    answers, votes = queue.answers(), queue.votes()

    def on(route: Route) -> Share:
        checked = [c for c in queue.cases if routed.routes[c.pair.id] == route]
        agreed = [answers[c.pair.id] == c.verdict for c in checked if c.pair.id in answers]
        return Share(sum(agreed), len(agreed))

    above = [agreed for score, agreed in routed.evidence if score >= (routed.threshold or 0)]
    overlap = agreement_where_people_overlap(
        [case.verdict for case in queue.cases],
        [(*pair.human_votes, *votes.get(pair.id, {}).values()) for pair, _, _ in queue.cases],
    )
    return Agreement(Share(sum(above), len(above)), on("audit"), on("hard"), *overlap)


def _contradicts(audit: Share, target: float) -> bool:
    from scipy.special import bdtr

    return bool(audit.compared and bdtr(audit.agreeing, audit.compared, target) < 0.05)
