"""How many independent judges a network is worth, and what its mean gains over one of them."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from widedeep.config.cell import Cell
from widedeep.records import Outcome, outcome_of
from widedeep.runs.diagnosis.findings import correlation
from widedeep.runs.diagnosis.opinions import Opinions
from widedeep.runs.sources import open_run
from widedeep.stats.agreement import confusion, kappa
from widedeep.stats.auc import resampled_auc
from widedeep.stats.intervals import Floats, Resamples, known
from widedeep_paper.paired_comparisons import Row, factors_of

_SMALLER_WIDTHS = (2, 3, 4)
_DRAWN_AT_EACH_WIDTH = 20


def networks(cells: Sequence[Cell]) -> list[Row]:
    """A row for each network that averages all its layers."""
    return [
        {"run": cell.path.name, **_gains(opinions, range(len(opinions.seats))), **_habits(opinions)}
        for cell, opinions in _averaging(cells)
    ]


def smaller_panels(cells: Sequence[Cell]) -> list[Row]:
    """Seeded draws from each run's judges, to compare panels of the same width."""
    rows = []
    for cell, opinions in _averaging(cells):
        random, judges = np.random.default_rng(cell.settings.seed), len(opinions.seats)
        for width in (width for width in _SMALLER_WIDTHS if width < judges):
            panels = random.permutation(list(combinations(range(judges), width)))
            drawn = panels[:_DRAWN_AT_EACH_WIDTH].tolist()
            rows += [{"run": cell.path.name, **_gains(opinions, seats)} for seats in drawn]
    return rows


def effective_number(leads: Floats) -> float:
    """The participation ratio of the columns' correlations: 1 for copies, and n for n strangers."""
    alike = np.nan_to_num([correlation(*both) for both in combinations(leads.T, 2)])
    columns = leads.shape[1]
    return float(columns**2 / (columns + 2 * np.square(alike).sum()))


def _averaging(cells: Sequence[Cell]) -> Iterator[tuple[Cell, Opinions]]:
    for cell in cells:
        factors = factors_of(cell)
        if (factors["aggregation"], factors["layers"]) == ("mean", "all"):
            yield cell, Opinions.of(cell.pairs, open_run(cell.path).votes)


def _gains(opinions: Opinions, seats: Sequence[int]) -> Row:
    """On the labelled pairs that every seat judged. Only the first layer's seats judge alone."""
    leads = opinions.by_seat[:, seats]
    whole = np.isfinite(leads).all(axis=1) & np.isfinite(opinions.labels)
    leads, labels = leads[whole], _outcomes(opinions.labels[whole])
    members = leads[:, opinions.in_layer(opinions.layers[0])[seats]].T
    row = {"pairs": len(labels), "neurons": len(seats), "effective": effective_number(leads)}
    for name, measure in (("kappa", _kappa), ("auc", _auc)):
        together, alone = measure(labels, leads.mean(axis=1)), [measure(labels, m) for m in members]
        row |= {
            name: together,
            f"{name}_over_typical": together - np.mean(alone),
            f"{name}_over_best": together - max(alone),
            f"{name}_spread": max(alone) - min(alone),
        }
    return row


def _habits(opinions: Opinions) -> Row:
    """The dull explanations: following length, and a last layer that repeats the first."""
    first, last = (opinions.mean(layer) for layer in (opinions.layers[0], opinions.layers[-1]))
    is_right, was_right, ends_right = (
        np.sign(leads) == opinions.labels for leads in (opinions.mean(), first, last)
    )
    shorter_wins = opinions.lengths * opinions.labels < 0
    habits = {
        "follows_length": known(correlation(opinions.lengths, opinions.mean())),
        "people_follow_length": known(correlation(opinions.lengths, opinions.labels)),
        "shorter_wins": int(shorter_wins.sum()),
        "shorter_wins_right": int((shorter_wins & is_right).sum()),
    }
    both_known = np.isfinite(first + last)
    of_depth = {
        "follows_first_layer": known(correlation(first, last)),
        "mended": int((both_known & ends_right & ~was_right).sum()),
        "broken": int((both_known & was_right & ~ends_right).sum()),
    }
    return habits | of_depth if len(opinions.layers) > 1 else habits


def _outcomes(leads: Floats) -> list[Outcome]:
    return [outcome_of(lead) for lead in leads]


def _kappa(labels: Sequence[Outcome], leads: Floats) -> float:
    return float(kappa(confusion(labels, _outcomes(leads))))


def _auc(labels: Sequence[Outcome], leads: Floats) -> float:
    unsampled = Resamples(range(len(labels)), seed=0, count=0)
    return float(resampled_auc(labels, leads.tolist(), unsampled)[0])
