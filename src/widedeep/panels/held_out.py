"""An honest measure of the selected panel, beside the alternatives that it has to beat."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from widedeep.panels.costs import Cost
from widedeep.panels.fitted_panel import JointTable
from widedeep.panels.fitting import families_for, fit
from widedeep.panels.norms import centred
from widedeep.panels.selection import Search, Selection, best_first, select_panel, sizes_up_to
from widedeep.panels.vote_matrix import FOLDS, Votes, filled, folds, kappa, signs
from widedeep.records import DECIMALS, Seat, outcome_of
from widedeep.stats.differences import Call, RatingRivals, Rivals, call, widened
from widedeep.stats.intervals import Estimate, Floats, Resamples
from widedeep.stats.ratings import closeness

FEWEST_TEST_LABELS = 50
"""Fewer spare labels than this measure a panel worse than cross-validation does."""
CROSS_VALIDATED_SPREAD = 1.3
"""Folds share most of their labels, which a bootstrap can't see. Without this widening, a 95%
interval held about 90% of the time in simulations with 60 labels."""
ANY_SIZE = (-np.inf, np.inf)

Kind = Literal[
    "panel", "early_stop", "best_single", "majority", "length", "no_judge", "prefix", "judge"
]


@dataclass(frozen=True)
class Option:
    """One way to judge, measured on labels that played no part in fitting it."""

    kind: Kind
    members: tuple[Seat, ...]
    cost: Cost
    kappa: Estimate
    """Weighted, for ratings."""
    judged: float
    """The share of the test pairs that it gave a verdict."""
    rmse: Estimate | None
    """For ratings."""


class Contrast(NamedTuple):
    """The panel's kappa or RMSE minus another option's, on the items that both judged."""

    difference: Estimate
    call: Call


@dataclass(frozen=True)
class HeldOut:
    method: Literal["held_out", "cross_validated"]
    pairs: int
    questions: int
    options: list[Option]
    against_best_single: Contrast
    against_majority: Contrast
    unseen_patterns: float | None
    """For a table, the share of pairs in the tests whose pattern it had not seen."""

    def option(self, kind: Kind) -> Option:
        return next(option for option in self.options if option.kind == kind)


class Trial(NamedTuple):
    """A selection, the pairs that it was made on, and pairs of other questions."""

    selection: Selection
    spent: Votes
    test: Votes


def measure(final: Trial, all_pairs: Votes, search: Search) -> HeldOut:
    """Test on the spare labels or, if they are too few, repeat the whole choice on each fold."""
    has_test = len(final.test) >= FEWEST_TEST_LABELS and final.test.labelled_questions >= FOLDS
    trials = [final] if has_test else list(_nested(final.spent, search))
    panel, spread = final.selection.panel, 1.0 if has_test else CROSS_VALIDATED_SPREAD
    verdicts = np.hstack([[o.verdicts for o in _offers(t, search, panel.family)] for t in trials])
    labels = np.hstack([trial.test.labels for trial in trials])
    clusters = [cluster for trial in trials for cluster in trial.test.clusters]
    if panel.norms:
        rivals: Rivals = RatingRivals(labels.tolist(), verdicts.tolist(), clusters, search.seed)
    else:
        outcomes = [[None if np.isnan(v) else outcome_of(v) for v in row] for row in verdicts]
        rivals = Rivals(list(map(outcome_of, labels)), outcomes, clusters, search.seed)

    def measured(at: int, offer: _Offer) -> Option:
        rmse = widened(rivals.score(at, rivals.plain), spread, (0, np.inf)) if panel.norms else None
        agreement, judged = widened(rivals.score(at), spread), np.mean(~np.isnan(verdicts[at]))
        return Option(offer.kind, offer.members, offer.cost, agreement, float(judged), rmse)

    def against(kind: Kind) -> Contrast:
        other = [offer.kind for offer in offers].index(kind)
        if panel.norms:
            gap = _gap_in_rmse(labels, verdicts[[0, other]], Resamples(clusters, search.seed))
            difference, lead = (widened(Estimate.of(g), spread, ANY_SIZE) for g in (gap, -gap))
        else:
            difference = lead = widened(rivals.lead((0, other)), spread)
        differing = rivals.telling_questions(0, other)
        is_same = not differing and lead.value is not None
        return Contrast(difference, "same_verdicts" if is_same else call(lead, differing))

    offers = list(_offers(final._replace(test=all_pairs), search, panel.family))
    return HeldOut(
        "held_out" if has_test else "cross_validated",
        len(labels),
        len(set(clusters)),
        [measured(at, offer) for at, offer in enumerate(offers)],
        against("best_single"),
        against("majority"),
        _unseen_patterns(trials) if isinstance(panel.model, JointTable) else None,
    )


def net_votes(votes: Votes) -> Floats:
    """The response that more judges voted for, however many said "tie". Or the mean rating."""
    if not votes.pairwise:
        return np.asarray(np.ma.masked_invalid(votes.margins).mean(axis=1).filled(np.nan))
    verdicts = signs(signs(filled(votes.margins)).sum(axis=1))
    return np.where(np.isnan(votes.margins).all(axis=1), np.nan, verdicts)


def alone(votes: Votes, seat: Seat) -> Floats:
    margins = votes.margins_for([seat])[:, 0]
    return signs(margins) if votes.pairwise else margins


def best_single(votes: Votes) -> Seat:
    """The member with the highest kappa or lowest RMSE. What it left unjudged counts against it."""
    labelled = votes.labelled()

    def merit(seat: Seat) -> float:
        verdicts = alone(labelled, seat)
        if not votes.pairwise:
            errors = np.nan_to_num(verdicts - labelled.labels, nan=float(np.ptp(labelled.labels)))
            return -float(errors @ errors)
        return float(np.nan_to_num(kappa(verdicts, labelled.labels)) * np.mean(~np.isnan(verdicts)))

    # Rounded, so that the first of equals wins on every processor.
    return max(votes.seats, key=lambda seat: round(merit(seat), DECIMALS))


class _Offer(NamedTuple):
    kind: Kind
    members: tuple[Seat, ...]
    cost: Cost
    verdicts: Floats


def _offers(trial: Trial, search: Search, family: str) -> Iterator[_Offer]:
    """Every way to judge the trial's test pairs, the panel first and always in one order."""
    panel, spent, test = trial.selection.panel, trial.spent, trial.test

    def offer(kind: Kind, members: tuple[Seat, ...], verdicts: Floats) -> _Offer:
        return _Offer(kind, members, search.costs.of(members), verdicts)

    yield offer("panel", panel.judges, panel.verdicts(test))
    if panel.norms:
        yield offer("no_judge", (), panel.norms.usual(test.task_names)[:, -1])
    else:
        early, asked = panel.stop_early(test)
        cost = search.costs.stopping_early(panel.members, asked)
        yield _Offer("early_stop", panel.judges, cost, early)
    best = best_single(spent)
    yield offer("best_single", (best,), alone(test, best))
    yield offer("majority", test.seats, net_votes(test))
    yield from (offer("length", (seat,), alone(test, seat)) for seat in test.free)
    free = [seat for seat in panel.members if seat in test.free]
    order = best_first(centred(spent.labelled()))
    for size in sizes_up_to(len(order)):
        fitting = family if family in families_for(size) else "ridge"
        prefix = fit(spent, [*free, *order[:size]], fitting)
        yield offer("prefix", prefix.judges, prefix.verdicts(test))
    yield from (offer("judge", (seat,), alone(test, seat)) for seat in test.seats)


def _nested(votes: Votes, search: Search) -> Iterator[Trial]:
    for left_out in folds(votes, search.seed):
        spent = votes.rows(~left_out)
        yield Trial(select_panel(spent, search), spent, votes.rows(left_out).labelled())


def _gap_in_rmse(labels: Floats, two_ratings: Floats, resamples: Resamples) -> Floats:
    """The first's less the second's, on the items that both rated."""
    labels = np.where(np.isnan(two_ratings).any(axis=0), np.nan, labels)
    first, second = (closeness(labels, ratings, resamples).rmse for ratings in two_ratings)
    return first - second


def _unseen_patterns(trials: list[Trial]) -> float | None:
    shares = [
        panel.model.unseen_share(panel.inputs(test.margins_for(panel.members), test.task_names))
        for panel, test in ((trial.selection.panel, trial.test) for trial in trials)
        if isinstance(panel.model, JointTable)
    ]
    return float(np.mean(shares)) if shares else None
