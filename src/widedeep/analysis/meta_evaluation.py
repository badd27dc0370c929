"""ScaleEval's meta-evaluation: how far candidate judges agree with a debate's labels."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from widedeep.analysis.comparison import (
    SharedPair,
    changed_texts,
    left_out,
    shared_pairs,
    spending_of,
    told_apart,
)
from widedeep.document import Block, Printable, Table
from widedeep.formats import interval, percent, too_few_questions
from widedeep.records import MIRRORED, Outcome, majority
from widedeep.runs.naming import data_name
from widedeep.runs.result import Result
from widedeep.stats.intervals import Estimate, Resamples

System = tuple[str | None, ...]
"""A source of questions, and the two models that answered them."""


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
    shared = shared_pairs(runs)
    resamples = Resamples([row.pair.cluster for row in shared], seed)
    winners = _system_winners(shared)
    in_reference = spending_of(reference).models
    scored = [
        Candidate(
            run.name,
            resamples.mean([row.verdicts[at].verdict == row.verdicts[0].verdict for row in shared]),
            sum(row[at] == row[0] for row in winners) / len(winners),
            sorted(spending_of(run).models & in_reference),
        )
        for at, run in enumerate(candidates, start=1)
    ]
    undecided = Counter(verdict.status for verdict in reference.verdicts if verdict.verdict is None)
    return MetaEvaluation(
        reference=reference.name,
        data=data_name(reference),
        pairs=len(shared),
        questions=resamples.questions,
        systems=len(winners),
        changed_texts=changed_texts(runs),
        undecided=dict(undecided),
        candidates=scored,
    )


def _system_winners(shared: Sequence[SharedPair]) -> list[list[Outcome | None]]:
    """For each system, every run's most frequent label, whichever model was response a."""
    systems: dict[System, list[Sequence[Outcome]]] = defaultdict(list)
    for pair, decided in shared:
        verdicts = [verdict.verdict for verdict in decided if verdict.verdict]
        models = [pair.model_a or "", pair.model_b or ""]
        aligned = verdicts if models == sorted(models) else [MIRRORED[side] for side in verdicts]
        systems[pair.source, *sorted(models)].append(aligned)
    return [[majority(of_run) for of_run in zip(*rows, strict=True)] for rows in systems.values()]
