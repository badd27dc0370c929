"""The roles that a network took on each kind of task, and how well each agrees with the labels."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from widedeep.judges.roles import name_in
from widedeep.records import Outcome, Pair, Review, ballot, by_pair, by_seat
from widedeep.stats.agreement import agreement
from widedeep.stats.intervals import Estimate

ROLES_PER_TASK = 8


@dataclass(frozen=True)
class RoleAgreement:
    task: str
    role: str
    pairs: int
    """Those on which a neuron had the role."""
    share: float
    """Of the task's pairs."""
    scored: int
    kappa: Estimate
    accuracy: float | None


def role_agreement(
    pairs: Sequence[Pair], reviews: Iterable[Review], fewest_questions: int = 1
) -> list[RoleAgreement]:
    """Each task's commonest roles. Only the first layer counts: later neurons share their roles."""
    of_pair = by_pair(review for review in reviews if review.layer == 1 and review.role)
    votes: dict[str, dict[str, dict[Pair, Outcome | None]]] = defaultdict(lambda: defaultdict(dict))
    spellings: dict[str, str] = {}
    for pair in pairs:
        for role, vote in _votes(of_pair[pair.id]):
            votes[pair.task][spellings.setdefault(role.casefold(), role)].setdefault(pair, vote)
    return [
        _role_row(task, role, size, votes[task][role])
        for task, size in Counter(pair.task for pair in pairs).most_common()
        for role in sorted(votes[task], key=lambda role: -len(votes[task][role]))[:ROLES_PER_TASK]
        if len({pair.cluster for pair in votes[task][role]}) >= fewest_questions
    ]


def _votes(reviews: Sequence[Review]) -> Iterator[tuple[str, Outcome | None]]:
    for both_orders in by_seat(reviews).values():
        if role := both_orders[0].role:
            cast = ballot(both_orders)
            yield name_in(role), cast.vote if cast else None


def _role_row(task: str, role: str, size: int, votes: dict[Pair, Outcome | None]) -> RoleAgreement:
    scored = [(p.label, vote, p.cluster) for p, vote in votes.items() if p.label and vote]
    labels, verdicts, clusters = zip(*scored, strict=True) if scored else ((), (), ())
    metrics = agreement(labels, verdicts, clusters, seed=0)
    kappa = Estimate(metrics["kappa"], metrics["kappa_low"], metrics["kappa_high"])
    share = len(votes) / size
    return RoleAgreement(task, role, len(votes), share, len(scored), kappa, metrics["accuracy"])
