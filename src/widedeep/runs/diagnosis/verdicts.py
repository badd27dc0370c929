"""Checks on a judge as a whole: does it measure length, tie wrongly, or only tell sources apart?"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import sqrt
from typing import Any

import numpy as np

from widedeep.aggregation import Mean
from widedeep.records import AnyItem, Review, Verdict, by_pair
from widedeep.runs.diagnosis.findings import (
    FEWEST_QUESTIONS,
    Finding,
    correlation,
    least_correlation,
    least_share,
)
from widedeep.runs.diagnosis.opinions import Opinions
from widedeep.stats.agreement import accuracy, confusion, kappa

FOLLOWS_LENGTH = 0.6
MANY_TIES = 0.1
"""Of the labelled pairs. Fewer can't cost much."""
_MORE_THAN_PEOPLE = 0.25
_LEAST_POOLED_KAPPA = 0.1
_SHARE_LEFT = 1 / 3
_AS_OUTCOME: dict[Any, Any] = {"a": "a", "b": "b", "tie": "tie", 1: "a", 0: "b"}


def length(opinions: Opinions) -> Iterator[Finding]:
    """Where people follow length nearly as much, the judge is right to."""
    means = opinions.mean()
    follows, people = (correlation(opinions.lengths, values) for values in (means, opinions.labels))
    is_measured = opinions.questions(np.isfinite(opinions.labels)) >= FEWEST_QUESTIONS
    if is_measured and follows - people < _MORE_THAN_PEOPLE:
        return
    if least_correlation(follows, opinions.questions(np.isfinite(means))) > FOLLOWS_LENGTH:
        beside = f", against {people:z.2f} for the labels" if is_measured and people < 1 else ""
        text = (
            f"The judge follows length: its opinions correlate with it at {follows:.2f}{beside}; "
            "try showing a reference answer, a rubric or a stronger model."
        )
        yield Finding(check="length", value=follows, text=text)


def ties(
    items: Sequence[AnyItem], reviews: Sequence[Review], verdicts: Sequence[Verdict]
) -> Iterator[Finding]:
    scored = [(i, v.verdict) for i, v in zip(items, verdicts, strict=True) if i.label and v.verdict]
    tied = [item for item, verdict in scored if verdict == "tie"]
    if not tied or len(tied) < MANY_TIES * len(scored):
        return
    wrong = sum(item.label != "tie" for item in tied)
    if least_share(wrong / len(tied), len({item.cluster for item in tied})) > 0.5:
        of_pair = by_pair(reviews)
        settled = sum(Mean().decide(i.id, of_pair[i.id]).verdict in ("a", "b") for i in tied)
        remedy = "aggregation=mean" if settled > len(tied) / 2 else "a second judge"
        text = f"{wrong:,} of the {len(tied):,} ties are wrong; try {remedy} to break them."
        yield Finding(check="ties", value=wrong / len(tied), text=text)


def pooled(items: Sequence[AnyItem], verdicts: Sequence[Verdict]) -> Iterator[Finding]:
    """Kappa within sources takes the agreement by chance from each source's own shares."""
    by_source, questions = defaultdict(list), set()
    for item, verdict in zip(items, verdicts, strict=True):
        if item.label is not None and verdict.decided:
            both = _AS_OUTCOME.get(item.label), _AS_OUTCOME.get(verdict.verdict or verdict.score)
            if None in both:  # Ratings and choices have no such kappa.
                return
            by_source[item.source].append(both)
            questions.add(item.cluster)
    if len(by_source) < 2 or len(questions) < max(FEWEST_QUESTIONS, 10 * len(by_source)):
        return
    matrices = np.array([confusion(*zip(*rows, strict=True)) for rows in by_source.values()])
    expected = (matrices.sum(axis=1) * matrices.sum(axis=2)).sum(axis=1) / matrices.sum(axis=(1, 2))
    by_chance, together = expected.sum() / matrices.sum(), matrices.sum(axis=0)
    whole = float(kappa(together))
    within = float((accuracy(together) - by_chance) / (1 - by_chance)) if by_chance < 1 else 0.0
    # Were the sources dealt at random, the two kappas would differ by about this much.
    by_luck = sqrt(len(by_source) - 1) / len(questions)
    if whole >= _LEAST_POOLED_KAPPA and within < min(_SHARE_LEFT * whole, whole - 5 * by_luck):
        text = (
            f"Kappa is {whole:.2f} over all sources but {within:z.2f} within them, so the judge "
            "mostly tells the sources apart; go by each source's kappa, and try a stronger model."
        )
        yield Finding(check="pooled", value=within, text=text)
