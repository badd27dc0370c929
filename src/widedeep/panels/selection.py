"""Choosing among the recipes: first the one that the labels support, then a cheaper equal."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from widedeep.errors import require
from widedeep.panels.candidates import Recipe, Search, cross_validate
from widedeep.panels.costs import Costs
from widedeep.panels.fitted_panel import FittedPanel, WeightedSum
from widedeep.panels.fitting import fit, regret_against, with_stopping
from widedeep.panels.vote_matrix import Indices, Votes, filled, kappa
from widedeep.records import DECIMALS, ROUNDING_ERROR, Seat
from widedeep.stats.intervals import Floats, standard_error

COLD_START = 64
"""With this many labels or fewer, the default stands unless it loses by both standard errors."""
UPSET = 3.0
"""The standard errors by which the best of a hundred recipes must win for it not to be luck."""
LENGTH_SLACK = 0.02
"""The kappa that length may lose on the labels, by luck, and still join."""


@dataclass(frozen=True)
class Selection:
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


def select_panel(votes: Votes, search: Search | None = None) -> Selection:
    """Choose by cross-validation on the labelled rows, then refit on all of them."""
    search = search or Search(Costs.equal(votes.seats))
    require(votes.labelled_questions > 1, "Choosing a panel takes labels on several questions.")
    if votes.free and not _length_helps(votes, search.tolerance):
        votes = replace(votes, length=None)
    labelled = votes.labelled()
    record = _Record(cross_validate(labelled, search), labelled.clusters)
    orders, rank = search.orders(labelled), cache(search.costs.rank)

    def members(recipe: Recipe) -> list[Seat]:
        return [*votes.free, *orders[recipe.path][: recipe.size]]

    def cost(recipe: Recipe) -> tuple[float, float]:
        return rank(tuple(members(recipe)))

    strongest = _strongest(record, votes)
    reference = fit(votes, members(strongest), strongest.family)
    cheaper = [
        recipe
        for recipe in record.errors
        if cost(recipe) < cost(strongest) and not record.beats(strongest, recipe, standard_errors=1)
    ]
    cheaper.sort(key=lambda recipe: (cost(recipe), record.mse(recipe)))
    loss = _loss_from_replacing(reference, votes)
    good_enough = (r for r in cheaper if loss(fit(votes, members(r), r.family)) <= search.tolerance)
    chosen = next(good_enough, strongest)
    return Selection(
        _adaptive_panel(votes, members(chosen), chosen.family, search.costs),
        chosen,
        record.mse(chosen),
        reference,
    )


def _length_helps(votes: Votes, tolerance: float) -> bool:
    """It must matter beside all the judges, and do no harm: it can break ties that were right."""
    labelled = votes.labelled()
    family = "one_coin" if len(labelled) <= COLD_START else "ridge"
    without, beside = (fit(votes, (*free, *votes.seats), family) for free in ((), votes.free))
    before, after = (kappa(p.verdicts(labelled), labelled.labels) for p in (without, beside))
    matters = _loss_from_replacing(beside, votes)(without) > tolerance
    return matters and after >= before - LENGTH_SLACK


def _adaptive_panel(votes: Votes, members: list[Seat], family: str, costs: Costs) -> FittedPanel:
    """Fit these members, put the most useful first, and find the lead at which to stop."""
    model = fit(votes, members, family).model
    if isinstance(model, WeightedSum) and not model.products:
        spoken = np.abs(filled(votes.margins_for(members))).mean(axis=0)
        sway = dict(zip(members, (np.abs(model.weights) * spoken).round(DECIMALS), strict=True))
        members = sorted(members, key=lambda seat: -sway[seat] / _price(seat, costs))
    # A layer is asked only after those before it.
    members = sorted(members, key=lambda seat: seat.layer)
    return with_stopping(fit(votes, members, family), votes)


def _price(seat: Seat, costs: Costs) -> float:
    usd, calls = costs.each.get(seat, (0, 0))
    return (calls if usd is None or costs.unpriced else usd) + ROUNDING_ERROR


@dataclass(frozen=True)
class _Record:
    """Each recipe's validation error on each labelled row."""

    errors: dict[Recipe, Floats]
    clusters: Indices

    @property
    def is_cold(self) -> bool:
        return len(self.clusters) <= COLD_START

    def mse(self, recipe: Recipe) -> float:
        return round(float(self.errors[recipe].mean()), 12)

    def beats(self, one: Recipe, other: Recipe, standard_errors: float) -> bool:
        noise = standard_error(self.errors[one] - self.errors[other], self.clusters)
        return self.mse(other) - self.mse(one) > standard_errors * noise + ROUNDING_ERROR

    def displaces(self, challenger: Recipe, holder: Recipe, standard_errors: float) -> bool:
        both = sum(standard_error(self.errors[one], self.clusters) for one in (challenger, holder))
        if self.is_cold and self.mse(holder) - self.mse(challenger) <= both:
            return False
        return self.beats(challenger, holder, standard_errors)


def _strongest(record: _Record, votes: Votes) -> Recipe:
    """All members under the default family, unless its rival or the best of all displaces it."""
    simple = Recipe("best_first", len(votes.seats), "one_coin" if votes.pairwise else "mean")
    ridge, lowest = simple._replace(family="ridge"), min(record.errors, key=record.mse)
    holder, rival = (simple, ridge) if record.is_cold else (ridge, simple)
    for challenger, standard_errors in ((rival, 1.0), (lowest, UPSET)):
        if record.displaces(challenger, holder, standard_errors):
            holder = challenger
    return holder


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
