"""Studies of fitted panels, as means over splits by question."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from widedeep.errors import require
from widedeep.panels.costs import Costs
from widedeep.panels.fitted_panel import FittedPanel, JointTable, Model, predict
from widedeep.panels.fitting import FAMILIES, families_for
from widedeep.panels.held_out import Trial, alone, best_single, net_votes
from widedeep.panels.joining import join, load_sources
from widedeep.panels.recommendation import FEWEST_LABELS
from widedeep.panels.selection import TOLERANCE, Search, select_panel, sizes_up_to
from widedeep.panels.vote_matrix import (
    FOLDS,
    Votes,
    hold_out,
    kappa,
    shuffled_places,
    squared_errors,
)
from widedeep.records import DECIMALS
from widedeep.research.studies.synthetic import STRUCTURES, synthetic_votes
from widedeep.runs.sources import source_hash
from widedeep.stats.intervals import Floats, known

Row = dict[str, Any]
Figures = dict[str, float]

SYNTHETIC_PAIRS = 1400
SHARES = (0.15, 0.4, 0.2, 0.25)
"""Of the questions, for selection, calibration, validation and test."""


@dataclass(frozen=True)
class PanelData:
    name: str
    votes: Votes
    costs: Costs
    longer: Floats | None = None
    """The longer response's votes, as a baseline, whether or not they may join a panel."""

    @classmethod
    def load(cls, name: str, seed: int, length: bool) -> Self:
        """A structure of synthetic labels, or any source that `widedeep recommend` takes."""
        if name not in STRUCTURES:
            votes, costs = join(load_sources([name]))
            return cls(name, votes if length else replace(votes, length=None), costs, votes.length)
        votes = synthetic_votes(name, SYNTHETIC_PAIRS, seed)
        return cls(name, votes, Costs.equal(votes.seats))

    def row(self, trials: Sequence[Figures], **setting: object) -> Row:
        """The mean of each figure over the splits where it is defined."""
        means = {name: _mean([trial[name] for trial in trials]) for name in trials[0]}
        return {"data": self.name, "synthetic": self.name in STRUCTURES, **setting, **means}


@dataclass(frozen=True)
class PanelStudy(ABC):
    name: str
    sources: tuple[str, ...]
    labels: tuple[int, ...]
    splits: int = 30
    seed: int = 0
    length: bool = False
    """Whether length may join a recommended panel, as it may in `recommend`."""

    def __post_init__(self) -> None:
        require(self.sources, "sources must name at least one source.")
        require(
            min(self.labels, default=0) >= FEWEST_LABELS,
            f"labels must list budgets of {FEWEST_LABELS} or more.",
        )
        require(self.splits > 0, "splits must be 1 or more.")
        require(self.seed >= 0, "seed must be 0 or more.")

    def content_hash(self) -> str:
        return "".join(source_hash(name) for name in self.sources if name not in STRUCTURES)

    def run(self) -> list[Row]:
        datasets = [PanelData.load(name, self.seed, self.length) for name in self.sources]
        return [row for data in datasets for row in self._rows(data)]

    @abstractmethod
    def _rows(self, data: PanelData) -> Iterator[Row]: ...

    @property
    def _seeds(self) -> range:
        """One for each split. Studies with different seeds share none."""
        return range(self.seed * self.splits, (self.seed + 1) * self.splits)

    def _row(self, data: PanelData, trials: Sequence[Figures], labels: int) -> Row:
        length = {"length": True} if self.length else {}
        return data.row(trials, labels=labels, judges=len(data.votes.seats), **length)

    def _trials(self, data: PanelData, labels: int, tolerance: float) -> Iterator[Trial]:
        too_few = f"{data.name} has too few labelled questions to spend {labels} and test."
        require(data.votes.is_labelled.sum() > labels, too_few)
        for seed in self._seeds:
            spent, test = hold_out(replace(data.votes, length=data.longer), labels, seed)
            spent = spent if self.length else replace(spent, length=None)
            require(len(test) and spent.labelled_questions >= FOLDS, too_few)
            search = Search(data.costs, tolerance=tolerance, seed=seed)
            yield Trial(select_panel(spent, search), spent, test)


@dataclass(frozen=True)
class PanelSelectionStudy(PanelStudy):
    """Does the panel that `recommend` picks beat the majority and the best single judge?"""

    name: str = "panel_selection"
    sources: tuple[str, ...] = ("llmbar", "prd", "llmbar_llmeval2")
    labels: tuple[int, ...] = (20, 50, 100)
    tolerance: float = TOLERANCE

    def _rows(self, data: PanelData) -> Iterator[Row]:
        for labels in self.labels:
            trials = list(map(_quality, self._trials(data, labels, self.tolerance)))
            yield self._row(data, trials, labels)


def _quality(trial: Trial) -> Figures:
    panel, test = trial.selection.panel, trial.test
    name, measure = _measure(panel)
    return {
        "judges_kept": len(panel.judges),
        name: measure(panel.verdicts(test), test.labels),
        **_baselines(trial),
        "table_chosen": isinstance(panel.model, JointTable),
    }


def _baselines(trial: Trial) -> Figures:
    selection, spent, test = trial
    name, measure = _measure(selection.panel)
    verdicts = {"majority": net_votes(test), "best_single": alone(test, best_single(spent))}
    if test.length is not None:
        verdicts["longer"] = test.length
    return {f"{way}_{name}": measure(votes, test.labels) for way, votes in verdicts.items()}


def _measure(panel: FittedPanel) -> tuple[str, Callable[[Floats, Floats], float]]:
    return ("rmse", _rmse) if panel.norms else ("kappa", kappa)


def _rmse(ratings: Floats, labels: Floats) -> float:
    return float(np.sqrt(np.nanmean((ratings - labels) ** 2)))


@dataclass(frozen=True)
class AdaptiveWidthStudy(PanelStudy):
    """How many calls does stopping early save on a whole panel, and what does it cost in kappa?"""

    name: str = "adaptive_width"
    sources: tuple[str, ...] = ("prd", "llmbar", "llmbar_llmeval2")
    labels: tuple[int, ...] = (100,)

    def _rows(self, data: PanelData) -> Iterator[Row]:
        require(data.votes.pairwise, f"{data.name} holds ratings, and only pairs stop early.")
        for labels in self.labels:
            trials = [_saving(trial, data.costs) for trial in self._trials(data, labels, TOLERANCE)]
            yield self._row(data, trials, labels)


def _saving(trial: Trial, costs: Costs) -> Figures:
    selection, _, test = trial
    verdicts, asked = selection.panel.stop_early(test)
    calls = costs.stopping_early(selection.panel.members, asked).calls
    return {
        "share_of_calls": calls / costs.of(test.seats).calls,
        "kappa": kappa(verdicts, test.labels),
        "full_panel_kappa": kappa(selection.strongest.verdicts(test), test.labels),
        **_baselines(trial),
    }


@dataclass(frozen=True)
class RegimeMapStudy(PanelStudy):
    """Which family wins at each label budget and panel size? By the paper's own four blocks."""

    name: str = "regime_map"
    sources: tuple[str, ...] = ("llmbar", "prd", "additive", "mixed", "parity")
    labels: tuple[int, ...] = (16, 64, 128, 256)
    """For calibration alone, as in the paper. A budget that the block can't fill is left out."""
    path: Literal["best_first", "greedy", "random"] = "best_first"

    def _rows(self, data: PanelData) -> Iterator[Row]:
        require(data.votes.pairwise, f"{data.name} holds ratings, and this map is of pairs.")
        too_few = f"{data.name} has too few labelled questions to fill four blocks."
        require(data.votes.labelled_questions >= 1 / min(SHARES), too_few)
        trials = defaultdict(list)
        for seed in self._seeds:
            for cell, figures in self._split(data, seed):
                trials[cell].append(figures)
        complete = {cell: splits for cell, splits in trials.items() if len(splits) == self.splits}
        require(complete, too_few)
        for (labels, size, family), splits in complete.items():
            yield data.row(splits, labels=labels, size=size, family=family)

    def _split(self, data: PanelData, seed: int) -> Iterator[tuple[tuple[int, int, str], Figures]]:
        selection, calibration, validation, test = _blocks(data.votes.labelled(), seed)
        order = Search(data.costs, seed=seed).orders(selection)[self.path]
        for labels in (budget for budget in self.labels if budget <= len(calibration)):
            errors, figures = {}, {}
            for size in sizes_up_to(len(order)):
                spent = calibration.rows(np.arange(labels)).members(order[:size])
                checked, tested = validation.members(order[:size]), test.members(order[:size])
                for family in families_for(size):
                    model, cell = FAMILIES[family].fit(spent), (labels, size, family)
                    errors[cell] = round(_mse(model, checked), DECIMALS)
                    figures[cell] = _figures(model, tested)
            chosen = min(errors, key=errors.__getitem__)
            yield from ((cell, {**row, "chosen": cell == chosen}) for cell, row in figures.items())


def _figures(model: Model, test: Votes) -> Figures:
    unseen = model.unseen_share(test.margins) if isinstance(model, JointTable) else np.nan
    return {"test_mse": _mse(model, test), "unseen_patterns": unseen}


def _mse(model: Model, votes: Votes) -> float:
    return float(squared_errors(predict(model, votes.margins), votes.labels).mean())


def _blocks(votes: Votes, seed: int) -> list[Votes]:
    """Disjoint blocks with their `SHARES` of the questions, each with its rows in random order."""
    random = np.random.default_rng(seed)
    places = shuffled_places(votes.clusters, random)
    block_of = np.searchsorted(np.cumsum(SHARES), (places + 0.5) / (places.max() + 1))
    return [
        votes.rows(random.permutation(np.flatnonzero(block_of == block)))
        for block in range(len(SHARES))
    ]


def _mean(values: Sequence[float]) -> float | None:
    defined = [value for value in values if known(value) is not None]
    return round(float(np.mean(defined)), 6) if defined else None
