"""ScaleEval's meta-evaluation: how far candidate judges agree with a debate's labels."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import eq
from statistics import fmean
from typing import Any

from widedeep.analysis.shared import Shared, left_out, told_apart
from widedeep.document import Block, Printable, Table
from widedeep.formats import interval, percent, too_few_questions
from widedeep.records import MIRRORED, Outcome, Pair, majority
from widedeep.runs.naming import data_name
from widedeep.runs.result import Result
from widedeep.stats.intervals import Estimate, Resamples


@dataclass(frozen=True)
class Candidate:
    name: str
    example_agreement: Estimate
    """The share of pairs on which it gives the reference's label."""
    system_agreement: float
    """The share of systems in which its most frequent label is the reference's."""
    also_in_reference: list[str]
    """Its models that also sit in the reference, which favours it."""


@dataclass(frozen=True)
class MetaEvaluation(Printable):
    reference: str
    data: str
    pairs: int
    questions: int
    systems: int
    changed_texts: int
    undecided: dict[str, int]
    """The reference's pairs without a label, by reason."""
    candidates: list[Candidate]

    def blocks(self) -> Iterator[Block]:
        yield Table(
            ["candidate", "example level", f"system level (of {self.systems})"],
            [
                [row.name, interval(row.example_agreement), percent(row.system_agreement)]
                for row in self.candidates
            ],
            f"Agreement with {self.reference} on {self.pairs:,} pairs that every run decided",
        )
        for status, pairs in self.undecided.items():
            yield f"Left out: {pairs:,} pairs with no verdict in the reference ({status})."
        for row in self.candidates:
            if models := ", ".join(row.also_in_reference):
                yield f"{row.name} is favoured: {models} also sits in the reference."

    def remarks(self) -> list[str]:
        return [*left_out(self.changed_texts), *too_few_questions(self.data, self.questions)]


def meta_evaluate(sources: Iterable[Result], seed: int = 0) -> MetaEvaluation:
    """Score the candidates against the first run, on the pairs that all of them decided."""
    runs = told_apart(sources)
    reference, *candidates = runs
    shared = Shared.by(runs)
    outcomes = [[verdict.verdict for verdict in of_run] for of_run in shared.verdicts]
    winners = [_system_winners(shared.items, of_run) for of_run in outcomes]
    resamples = Resamples([pair.cluster for pair in shared.items], seed)
    in_reference = _models_of(reference)
    scored = [
        Candidate(
            run.name,
            resamples.mean(list(map(eq, outcomes[at], outcomes[0]))),
            fmean(map(eq, winners[at], winners[0])),
            sorted(_models_of(run) & in_reference),
        )
        for at, run in enumerate(candidates, start=1)
    ]
    undecided = Counter(verdict.status for verdict in reference.verdicts if verdict.verdict is None)
    return MetaEvaluation(
        reference=reference.name,
        data=data_name(reference),
        pairs=len(shared.items),
        questions=resamples.questions,
        systems=len(winners[0]),
        changed_texts=shared.changed_texts,
        undecided=dict(undecided),
        candidates=scored,
    )


def _models_of(run: Result) -> set[str]:
    return {review.model for review in run.stream_reviews() if review.model}


def _system_winners(pairs: Sequence[Pair], outcomes: Sequence[Any]) -> list[Outcome | None]:
    """The most frequent label for each source and two models, whichever was response a."""
    systems = defaultdict(list)
    for pair, outcome in zip(pairs, outcomes, strict=True):
        models = [model or "" for model in pair.models]
        aligned = outcome if models == sorted(models) else MIRRORED[outcome]
        systems[pair.source, *sorted(models)].append(aligned)
    return list(map(majority, systems.values()))
