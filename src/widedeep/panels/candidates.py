"""Every way to build a panel, and how each does when validated.

A path is an order in which members join. A recipe takes its first few, and a family to fit.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from widedeep.errors import require
from widedeep.panels.costs import Costs
from widedeep.panels.fitted_panel import levels, predict
from widedeep.panels.fitting import CELL_PRIOR, FAMILIES, table_edges
from widedeep.panels.norms import Norms, centred
from widedeep.panels.vote_matrix import Indices, Votes, filled, folds, squared_errors
from widedeep.records import DECIMALS, ROUNDING_ERROR, Seat
from widedeep.stats.intervals import Floats

SIZES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
MOST_INTERACTING = 8
"""Products and tables of more members than this would need many thousands of labels."""
TOLERANCE = 0.0005
"""The share of pairs that a cheaper panel may be expected to get wrong, beyond the dearer one."""


class Recipe(NamedTuple):
    path: str
    size: int
    family: str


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
        best = [seats[member] for member in best_first(labelled)]
        orders = {
            "best_first": best,
            "greedy": [seats[member] for member in greedy(labelled)],
            "random": [seats[member] for member in shuffled(len(seats))],
        }
        ranks = {seat: self.costs.rank([seat]) for seat in seats}
        if len(set(ranks.values())) > 1:
            orders["cheapest_first"] = sorted(best, key=ranks.__getitem__)
        return {path: self.costs.affordable(order, self.max_usd) for path, order in orders.items()}


def sizes_up_to(members: int) -> list[int]:
    return [*(size for size in SIZES if size < members), members]


def families_for(size: int, pairwise: bool = True) -> list[str]:
    return [
        name
        for name, family in FAMILIES.items()
        if (pairwise or family.rates) and (not family.interacts or 1 < size <= MOST_INTERACTING)
    ]


def cross_validate(labelled: Votes, search: Search) -> dict[Recipe, Floats]:
    """Each recipe's error on each row, with the order and the fit made on other questions."""
    predictions: dict[Recipe, Floats] = {}
    for left_out in folds(labelled, search.seed):
        fold = _predictions(labelled.rows(~left_out), labelled.rows(left_out), search)
        for recipe, predicted in fold.items():
            predictions.setdefault(recipe, np.empty(len(labelled)))[left_out] = predicted
    return {
        recipe: squared_errors(predicted, labelled.labels)
        for recipe, predicted in predictions.items()
    }


def _predictions(calibration: Votes, validation: Votes, search: Search) -> dict[Recipe, Floats]:
    predictions: dict[Recipe, Floats] = {}
    known: dict[tuple[object, str], Floats] = {}
    orders, norms = search.orders(calibration), None
    if not calibration.pairwise:
        norms = Norms.of(calibration)
        calibration, validation = norms.centred(calibration), norms.centred(validation)
    for path, order in orders.items():
        for size in sizes_up_to(len(calibration.seats)):
            members = [*calibration.free, *order[:size]]
            votes, margins = calibration.members(members), validation.margins_for(members)
            for name in families_for(size, votes.pairwise):
                # Paths often reach the same members, and only back-off depends on their order.
                key = ((tuple if name == "table_backoff" else frozenset)(members), name)
                if key not in known:
                    known[key] = predict(FAMILIES[name].fit(votes), margins)
                predictions[Recipe(path, size, name)] = known[key]
    if norms:
        return {
            r: norms.restored(values, validation.task_names) for r, values in predictions.items()
        }
    return predictions


def best_first(votes: Votes) -> list[int]:
    """By each member's own squared error, once its votes are scaled to fit the labels."""
    cast = filled(votes.margins)
    merit = votes.labels @ cast / np.maximum(np.linalg.norm(cast, axis=0), ROUNDING_ERROR)
    return list(np.argsort(-merit.round(DECIMALS), kind="stable").tolist())


def greedy(votes: Votes) -> list[int]:
    """By the fall in the joint table's risk, less a charge for the patterns that a member adds."""
    columns = levels(votes.margins, table_edges(votes)).T
    cells = np.zeros(len(votes), dtype=np.intp)
    order: list[int] = []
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
    fitted = (np.bincount(cells, labels) + CELL_PRIOR * labels.sum() / len(labels)) / (
        np.bincount(cells) + CELL_PRIOR
    )
    return float(squared_errors(fitted[cells], labels).sum() / len(labels))


def _variety(cells: Indices) -> float:
    """The effective number of patterns: the exponential of their entropy."""
    counts = np.bincount(cells)
    shares = counts[counts > 0] / len(cells)
    return float(np.exp(-shares @ np.log(shares)))
