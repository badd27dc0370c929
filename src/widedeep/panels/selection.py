"""Choosing a panel: first the recipe that the labels support, then a cheaper equal.

A path is an order in which members join. A recipe takes its first few, and a family to fit.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from widedeep.errors import require
from widedeep.panels.costs import Costs
from widedeep.panels.fitted_panel import FittedPanel, levels, predict
from widedeep.panels.fitting import (
    CELL_PRIOR,
    FAMILIES,
    families_for,
    fit,
    regret_against,
    table_edges,
    with_stopping,
)
from widedeep.panels.norms import Norms, centred
from widedeep.panels.vote_matrix import Indices, Votes, filled, folds, kappa, squared_errors
from widedeep.records import DECIMALS, ROUNDING_ERROR, Seat
from widedeep.stats.intervals import Floats, standard_error

SIZES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
TOLERANCE = 0.0005
"""The share of pairs that a cheaper panel may be expected to get wrong, beyond the dearer one."""
COLD_START = 64
"""With this many labels or fewer, the default stands unless it loses by both standard errors."""
UPSET = 3.0
"""The standard errors by which the best of a hundred recipes must win for it not to be luck."""
LENGTH_SLACK = 0.02
"""The kappa that length may lose on the labels, by luck, and still join."""


class Recipe(NamedTuple):
    path: str
    size: int
    family: str


class Selection(NamedTuple):
    panel: FittedPanel
    recipe: Recipe
    validation_mse: float
    strongest: FittedPanel
    """The panel that the labels support best, before price is considered."""

    @property
    def instead_of(self) -> tuple[Seat, ...] | None:
        """The judges of a dearer panel that the labels could not tell from this one."""
        judges = self.strongest.judges
        return None if set(judges) == set(self.panel.judges) else judges


@dataclass(frozen=True)
class Search:
    """What a selection may choose from."""

    costs: Costs
    max_usd: float | None = None
    """Per thousand pairs."""
    tolerance: float = TOLERANCE
    seed: int = 0

    def __post_init__(self) -> None:
        require(0 <= self.tolerance <= 1, "The tolerance must be between 0 and 1.")
        require(self.seed >= 0, "The seed must be 0 or more.")
        if self.max_usd is not None:
            unpriced = ", ".join(self.costs.unpriced)
            require(not unpriced, f"A limit on cost needs a price for {unpriced}.")
            cheapest = min(self.costs.rank([seat])[0] for seat in self.costs.each if seat.layer)
            require(
                cheapest <= self.max_usd,
                f"The limit buys no judge: the cheapest costs ${cheapest:g} per 1,000 pairs.",
            )

    def orders(self, labelled: Votes) -> dict[str, list[Seat]]:
        """The paper's three paths, and the cheapest members first if some are cheaper."""
        labelled = centred(labelled)
        seats, shuffled = labelled.seats, np.random.default_rng(self.seed).permutation
        orders = {
            "best_first": best_first(labelled),
            "greedy": greedy(labelled),
            "random": [seats[member] for member in shuffled(len(seats))],
        }
        ranks = {seat: self.costs.rank([seat]) for seat in seats}
        if len(set(ranks.values())) > 1:
            orders["cheapest_first"] = sorted(orders["best_first"], key=ranks.__getitem__)
        return {path: self.costs.affordable(order, self.max_usd) for path, order in orders.items()}


def select_panel(votes: Votes, search: Search | None = None) -> Selection:
    """Choose by cross-validation on the labelled rows, then refit on all of them."""
    search = search or Search(Costs.equal(votes.seats))
    require(votes.labelled_questions > 1, "Choosing a panel takes labels on several questions.")
    if votes.free and not _length_helps(votes, search.tolerance):
        votes = replace(votes, length=None)
    validation = _Validation(votes.labelled(), search)
    orders, rank = search.orders(votes.labelled()), cache(search.costs.rank)

    def members(recipe: Recipe) -> list[Seat]:
        return [*votes.free, *orders[recipe.path][: recipe.size]]

    def cost(recipe: Recipe) -> tuple[float, float]:
        return rank(tuple(members(recipe)))

    strongest = validation.strongest()
    reference = fit(votes, members(strongest), strongest.family)
    cheaper = [
        recipe
        for recipe in validation.errors
        if cost(recipe) < cost(strongest)
        and not validation.beats(strongest, recipe, standard_errors=1)
    ]
    cheaper.sort(key=lambda recipe: (cost(recipe), validation.mse(recipe)))
    loss = _loss_from_replacing(reference, votes)
    good_enough = (r for r in cheaper if loss(fit(votes, members(r), r.family)) <= search.tolerance)
    chosen = next(good_enough, strongest)
    panel = _adaptive_panel(votes, members(chosen), chosen.family, search.costs)
    return Selection(panel, chosen, validation.mse(chosen), reference)


def sizes_up_to(members: int) -> list[int]:
    return [*(size for size in SIZES if size < members), members]


def best_first(votes: Votes) -> list[Seat]:
    """By each member's own squared error, once its votes are scaled to fit the labels."""
    cast = filled(votes.margins)
    merit = votes.labels @ cast / np.maximum(np.linalg.norm(cast, axis=0), ROUNDING_ERROR)
    return [votes.seats[at] for at in np.argsort(-merit.round(DECIMALS), kind="stable")]


def greedy(votes: Votes) -> list[Seat]:
    """By the fall in the joint table's risk, less a charge for the patterns that a member adds."""
    columns = dict(zip(votes.seats, levels(votes.margins, table_edges(votes)).T, strict=True))
    cells = np.zeros(len(votes), dtype=np.intp)
    order: list[Seat] = []
    left = best_first(votes)
    while left:
        variety = _variety(cells)
        options = {member: 4 * cells + columns[member] for member in left}
        losses = {
            member: _risk(split, votes.labels) + max(0, _variety(split) - variety) / len(votes)
            for member, split in options.items()
        }
        chosen = min(left, key=lambda member: round(losses[member], DECIMALS))
        order.append(chosen)
        left.remove(chosen)
        cells = np.unique(options[chosen], return_inverse=True)[1]
    return order


def _risk(cells: Indices, labels: Floats) -> float:
    totals = np.bincount(cells, labels) + CELL_PRIOR * labels.mean()
    fitted = totals / (np.bincount(cells) + CELL_PRIOR)
    return float(squared_errors(fitted[cells], labels).mean())


def _variety(cells: Indices) -> float:
    """The effective number of patterns: the exponential of their entropy."""
    counts = np.bincount(cells)
    shares = counts[counts > 0] / len(cells)
    return float(np.exp(-shares @ np.log(shares)))


class _Validation:
    """Each recipe's error on each row, with the order and the fit made on other questions."""

    def __init__(self, labelled: Votes, search: Search) -> None:
        self._votes, self._is_cold = labelled, len(labelled) <= COLD_START
        self.errors: dict[Recipe, Floats] = {}
        for left_out in folds(labelled, search.seed):
            tested = labelled.rows(left_out)
            for recipe, predicted in _predictions(labelled.rows(~left_out), tested, search):
                errors = self.errors.setdefault(recipe, np.empty(len(labelled)))
                errors[left_out] = squared_errors(predicted, tested.labels)

    def mse(self, recipe: Recipe) -> float:
        return round(float(self.errors[recipe].mean()), 12)

    def beats(self, one: Recipe, other: Recipe, standard_errors: float) -> bool:
        noise = standard_error(self.errors[one] - self.errors[other], self._votes.clusters)
        return self.mse(other) - self.mse(one) > standard_errors * noise + ROUNDING_ERROR

    def strongest(self) -> Recipe:
        """All members under the default family, unless its rival or the best of all beats it."""
        votes = self._votes
        simple = Recipe("best_first", len(votes.seats), "one_coin" if votes.pairwise else "mean")
        ridge, lowest = simple._replace(family="ridge"), min(self.errors, key=self.mse)
        holder, rival = (simple, ridge) if self._is_cold else (ridge, simple)
        for challenger, standard_errors in ((rival, 1.0), (lowest, UPSET)):
            both = sum(standard_error(self.errors[r], votes.clusters) for r in (challenger, holder))
            is_guarded = self._is_cold and self.mse(holder) - self.mse(challenger) <= both
            if not is_guarded and self.beats(challenger, holder, standard_errors):
                holder = challenger
        return holder


def _predictions(spent: Votes, tested: Votes, search: Search) -> Iterator[tuple[Recipe, Floats]]:
    orders, norms = search.orders(spent), None if spent.pairwise else Norms.of(spent)
    if norms:
        spent, tested = norms.centred(spent), norms.centred(tested)
    known: dict[tuple[object, str], Floats] = {}
    for path, order in orders.items():
        for size in sizes_up_to(len(spent.seats)):
            members = [*spent.free, *order[:size]]
            votes, margins = spent.members(members), tested.margins_for(members)
            for name in families_for(size, votes.pairwise):
                # Paths often reach the same members, and only back-off depends on their order.
                key = ((tuple if name == "table_backoff" else frozenset)(members), name)
                if key not in known:
                    labels = predict(FAMILIES[name].fit(votes), margins)
                    known[key] = norms.restored(labels, tested.task_names) if norms else labels
                yield Recipe(path, size, name), known[key]


def _length_helps(votes: Votes, tolerance: float) -> bool:
    """It must matter beside all the judges, and do no harm: it can break ties that were right."""
    labelled = votes.labelled()
    family = "one_coin" if len(labelled) <= COLD_START else "ridge"
    without, beside = (fit(votes, (*free, *votes.seats), family) for free in ((), votes.free))
    before, after = (kappa(p.verdicts(labelled), labelled.labels) for p in (without, beside))
    matters = _loss_from_replacing(beside, votes)(without) > tolerance
    return matters and after >= before - LENGTH_SLACK


def _loss_from_replacing(panel: FittedPanel, votes: Votes) -> Callable[[FittedPanel], float]:
    """What another panel would lose in this one's place, on all pairs, labelled or not."""
    if votes.pairwise:
        regret = regret_against(panel, votes)
        return lambda other: regret(other.verdicts(votes))
    expected, span = panel.predict(votes), float(np.ptp(votes.labelled().labels)) or 1.0

    def squared_shift(other: FittedPanel) -> float:
        """As a share of the labels' range. A rating that is lost has moved by half of it."""
        shifts = np.nan_to_num((other.predict(votes) - expected) / span, nan=0.5)
        return float(np.mean(np.where(np.isnan(expected), 0, shifts) ** 2))

    return squared_shift


def _adaptive_panel(votes: Votes, members: list[Seat], family: str, costs: Costs) -> FittedPanel:
    """Fit these members, put the most useful first, and find the lead at which to stop."""
    if weights := fit(votes, members, family).weights:
        spoken = np.abs(filled(votes.margins_for(members))).mean(axis=0)
        sway = dict(zip(members, (np.abs(weights) * spoken).round(DECIMALS), strict=True))
        members = sorted(members, key=lambda seat: -sway[seat] / _price(seat, costs))
    # A layer is asked only after those before it.
    members = sorted(members, key=lambda seat: seat.layer)
    return with_stopping(fit(votes, members, family), votes)


def _price(seat: Seat, costs: Costs) -> float:
    usd, calls = costs.each.get(seat, (0, 0))
    return (calls if usd is None or costs.unpriced else usd) + ROUNDING_ERROR
