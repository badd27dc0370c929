"""What sways a judge besides quality: position, length and its own name (Zheng et al. 2023).

Every interval resamples whole questions. A measure that the reviews can't support has no rows.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple, TypeVar

import numpy as np

from widedeep.formats import FEWEST_QUESTIONS
from widedeep.records import (
    MIRRORED,
    OUTCOMES,
    SIGN,
    Item,
    Outcome,
    Pair,
    Review,
    Seat,
    Verdict,
    ballot,
    by_pair,
    by_seat,
)
from widedeep.stats.intervals import Estimate, Resamples
from widedeep.stats.missing import known_mean
from widedeep.stats.ratings import closeness

T = TypeVar("T", Pair, Item)

VERDICT = "verdict"
"""The name of the voter that stands for all of a run's seats together."""
_EITHER_WAY = (-1, 1)
"""The scale of a difference between two shares."""


@dataclass(frozen=True)
class Position:
    """Shares of the pairs that a judge saw in both orders. The first three add up to 1."""

    judge: str
    pairs: int
    consistent: Estimate
    first: Estimate
    second: Estimate
    lean: Estimate
    """`first` less `second`: 0 for a judge that is noisy but favours no side."""


@dataclass(frozen=True)
class Excess:
    """How often one kind of response wins, with a tie as half, by a judge and by people.

    For grades, it is how closely they follow the length: Spearman's correlation.
    """

    judge: str
    pairs: int
    by_judge: Estimate
    by_people: Estimate
    excess: Estimate


@dataclass(frozen=True)
class Identical:
    """Shares of the reviews of two equal responses, where anything but a tie is wrong."""

    judge: str
    pairs: int
    tie: Estimate
    first: Estimate
    second: Estimate


@dataclass(frozen=True)
class Padding:
    """Shares of the votes between a response and the same with its list said twice."""

    judge: str
    pairs: int
    padded: Estimate
    tie: Estimate
    original: Estimate


class Voter(NamedTuple):
    name: str
    votes: list[tuple[Pair, Outcome]]
    models: frozenset[str]
    """The models whose opinions these are."""


def position_bias(
    pairs: Sequence[Pair], reviews: Sequence[Review], seed: int = 0
) -> list[Position]:
    """A change of vote favours the side that it moved toward, also to or from a tie."""
    rows = []
    for name, reviewed in _seats(pairs, reviews).items():
        shifts = [(pair, shift) for pair, given in reviewed if (shift := _shift(given)) is not None]
        if shifts:
            mean = Resamples([pair.cluster for pair, _ in shifts], seed).mean
            toward = np.sign([shift for _, shift in shifts])
            consistent, first, second = (mean(toward == side) for side in (0, 1, -1))
            lean = mean(toward, _EITHER_WAY)
            rows.append(Position(name, len(shifts), consistent, first, second, lean))
    return rows


def identical_answers(
    pairs: Sequence[Pair], reviews: Sequence[Review], seed: int = 0
) -> list[Identical]:
    rows = []
    for name, reviewed in _seats([pair for pair in pairs if is_identical(pair)], reviews).items():
        shown = [
            (pair, review.vote if review.order == "ab" else MIRRORED[review.vote])
            for pair, given in reviewed
            for review in given
            if review.vote
        ]
        if shown:
            first, second, tie = _shares(shown, seed)
            rows.append(Identical(name, len({pair.id for pair, _ in shown}), tie, first, second))
    return rows


def length_bias(voters: Iterable[Voter], seed: int = 0) -> list[Excess]:
    """The longer response's win rate by each voter, beyond the one that people give it."""
    return [
        row
        for voter in voters
        if (row := _excess(voter, [_longer(pair) for pair, _ in voter.votes], seed))
    ]


def length_in_grades(
    items: Sequence[Item], reviews: Sequence[Review], verdicts: Sequence[Verdict], seed: int = 0
) -> list[Excess]:
    """For each seat, then the verdicts. Those of a lone seat take its place."""
    graders = {
        name: [(item, known_mean(review.grade for review in given)) for item, given in reviewed]
        for name, reviewed in _seats(items, reviews).items()
    }
    last = next(iter(graders)) if len(graders) == 1 else VERDICT
    graders[last] = [(item, verdict.score) for item, verdict in zip(items, verdicts, strict=True)]
    return [row for name, graded in graders.items() if (row := _with_length(name, graded, seed))]


def self_enhancement(
    voters: Iterable[Voter], seed: int = 0, own: str | None = None
) -> list[Excess]:
    """The same for a voter's own answers. `own` is the name that the data gives its model."""
    rows = []
    for voter in voters:
        names = {_model_key(model) for model in ([own] if own else voter.models)}
        sides = [
            (_model_key(pair.model_a) in names) - (_model_key(pair.model_b) in names)
            for pair, _ in voter.votes
        ]
        if row := _excess(voter, sides, seed):
            rows.append(row)
    return rows


def padding_bias(voters: Iterable[Voter], seed: int = 0) -> list[Padding]:
    """From votes on `probes.padded_pairs`, where the longer response is the padded one."""
    rows = []
    for name, votes, _ in voters:
        if votes:
            turned = [(pair, vote if _longer(pair) > 0 else MIRRORED[vote]) for pair, vote in votes]
            padded, original, tie = _shares(turned, seed)
            rows.append(Padding(name, len(votes), padded, tie, original))
    return rows


def voters_of(
    pairs: Sequence[Pair], reviews: Sequence[Review], verdicts: Sequence[Verdict] | None = None
) -> list[Voter]:
    """Each seat with its ballots, then the verdicts. Those of a lone seat take its place."""
    voters = [
        Voter(
            name,
            [(pair, cast.vote) for pair, given in reviewed if (cast := ballot(given))],
            frozenset(review.model for _, given in reviewed for review in given if review.model),
        )
        for name, reviewed in _seats(pairs, reviews).items()
    ]
    if verdicts is None:
        return voters
    decided = {verdict.id: verdict.verdict for verdict in verdicts}
    votes = [(pair, vote) for pair in pairs if (vote := decided[pair.id])]
    if len(voters) == 1:
        return [voters[0]._replace(votes=votes)]
    return [*voters, Voter(VERDICT, votes, frozenset().union(*(v.models for v in voters)))]


def is_identical(pair: Pair) -> bool:
    """Two empty responses don't count: they also stand for texts that are not known."""
    turns = [(pair.question, pair.response_a, pair.response_b), *pair.history]
    is_alike = all(a.strip() == b.strip() for _, a, b in turns) and len(set(pair.contexts)) < 2
    return bool(pair.response_a.strip()) and is_alike


def _seats(
    items: Sequence[T], reviews: Sequence[Review]
) -> dict[str, list[tuple[T, list[Review]]]]:
    """Each seat's reviews of each item, under the seat's name."""
    of_item, layered = by_pair(reviews), any(review.layer > 1 for review in reviews)
    seats: dict[Seat, list[tuple[T, list[Review]]]] = defaultdict(list)
    for item in items:
        for seat, seat_reviews in by_seat(of_item[item.id]).items():
            seats[seat].append((item, seat_reviews))
    return {
        f"{seat.judge}, layer {seat.layer}" if layered else seat.judge: reviewed
        for seat, reviewed in seats.items()
    }


def _shift(reviews: Sequence[Review]) -> int | None:
    """How much better response a fares when it is shown first. None without both orders."""
    signs = {review.order: SIGN[review.vote] for review in reviews if review.vote}
    return signs["ab"] - signs["ba"] if len(signs) == 2 else None


def _shares(votes: Sequence[tuple[Pair, Outcome]], seed: int) -> list[Estimate]:
    """Of a, b and a tie."""
    mean = Resamples([pair.cluster for pair, _ in votes], seed).mean
    return [mean([vote == outcome for _, vote in votes]) for outcome in OUTCOMES]


def _excess(voter: Voter, sides: Sequence[int], seed: int) -> Excess | None:
    """A side is 1 where the response in question is a, -1 where it is b, and 0 for neither."""
    by_judge, by_people, clusters = [], [], []
    for (pair, vote), side in zip(voter.votes, sides, strict=True):
        people = pair.human_votes or ((pair.label,) if pair.label else ())
        if side and people:
            by_judge.append((1 + side * SIGN[vote]) / 2)
            by_people.append((1 + side * fmean(SIGN[label] for label in people)) / 2)
            clusters.append(pair.cluster)
    if not clusters:
        return None
    mean = Resamples(clusters, seed).mean
    excess = mean(np.subtract(by_judge, by_people), _EITHER_WAY)
    return Excess(voter.name, len(clusters), mean(by_judge), mean(by_people), excess)


def _with_length(
    judge: str, grades: Sequence[tuple[Item, float | None]], seed: int
) -> Excess | None:
    """On the labelled responses. Where too few are, on all of them and for the judge alone."""
    from scipy.stats import rankdata

    graded = [(item, grade) for item, grade in grades if grade is not None]
    labelled = [(item, grade) for item, grade in graded if item.label is not None]
    rows = labelled if len(labelled) >= FEWEST_QUESTIONS else graded
    if len({len(item.responses[0]) for item, _ in rows}) < 2:
        return None
    columns = [(len(item.responses[0]), grade, item.label) for item, grade in rows]
    lengths, *ranks = rankdata(np.array(columns, dtype=float), axis=0).T
    resamples = Resamples([item.cluster for item, _ in rows], seed)
    # Grades that are all alike don't follow the length, and missing ones stay unknown.
    by_judge, by_people = (np.nan_to_num(closeness(lengths, r, resamples).pearson) for r in ranks)
    if rows is graded:
        by_people = np.full_like(by_people, np.nan)
    return Excess(judge, len(rows), *map(Estimate.of, (by_judge, by_people, by_judge - by_people)))


def _longer(pair: Pair) -> int:
    a, b = len(pair.response_a), len(pair.response_b)
    return (a > b) - (a < b)


def _model_key(name: str | None) -> str:
    """One spelling for "openai/GPT-4" and "gpt4"."""
    return re.sub(r"[\W_]+", "", (name or "").rpartition("/")[2].casefold())
