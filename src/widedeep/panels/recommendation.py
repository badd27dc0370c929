"""`recommend`: which judges to keep, how to combine them, and how good that is."""

import logging
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from widedeep.document import Block, Printable, Table
from widedeep.errors import checked, require
from widedeep.formats import count, dollars, interval, listed, number, percent
from widedeep.panels.costs import Cost
from widedeep.panels.fitted_panel import FittedPanel, member_name
from widedeep.panels.fitting import FAMILIES
from widedeep.panels.held_out import Contrast, HeldOut, Kind, Option, Trial, measure
from widedeep.panels.joining import identities, join, load_sources
from widedeep.panels.saved_panel import SavedPanel, write_panel
from widedeep.panels.selection import COLD_START, TOLERANCE, Search, Selection, select_panel
from widedeep.panels.vote_matrix import FOLDS, LENGTH, Votes, hold_out
from widedeep.records import Seat
from widedeep.runs.identity import Identity
from widedeep.runs.sources import RunLike
from widedeep.stats.intervals import Estimate, flat

log = logging.getLogger(__name__)

FEWEST_LABELS = 10


@checked
def recommend(
    *sources: RunLike,
    labels: int | None = None,
    price: Mapping[str, float] | None = None,
    max_cost: float | None = None,
    tolerance: float = TOLERANCE,
    length: bool = True,
    seed: int = 0,
) -> "Recommendation":
    """Choose and fit a panel of the sources' judges, then measure it. No model is called.

    Args:
        sources: Results, run folders, recorded sets' names, or tables of votes or ratings.
        labels: The most labels to choose and fit on. Defaults to all.
        price: Dollars per 1,000 items, by a judge's name or a pattern such as "gpt-4*".
        max_cost: The most that the panel may cost, in dollars per 1,000 items.
        tolerance: The extra mistakes per item to accept for a cheaper panel.
        length: Let a free vote for the longer response join the panel.
        seed: Of the splits and the intervals.

    Returns:
        The `panel` and its `held_out` figures. Its `save(path)` writes it for `Calibrated`.

    Example:
        >>> recommend("llmbar", labels=100).save("panel.json").name
        'panel.json'
    """
    runs = load_sources(sources)
    votes, costs = join(runs)
    votes = votes if length else replace(votes, length=None)
    search = Search(costs.with_prices(price or {}), max_cost, tolerance, seed)
    spent, spare = _split_labels(votes, labels, seed)
    selection = select_panel(spent, search)
    held_out = measure(Trial(selection, spent, spare), votes, search)
    judges = identities(runs, selection.panel.judges)
    keys = spent.labelled().keys
    assert keys is not None, "`join` gives them"
    return Recommendation(selection, len(keys), held_out, judges, frozenset(keys.tolist()))


def _split_labels(votes: Votes, labels: int | None, seed: int) -> tuple[Votes, Votes]:
    least = f"Choosing a panel takes at least {FEWEST_LABELS} labels on {FOLDS} questions, and"
    judged = "pairs" if votes.pairwise else "items"
    usable = int((~np.isnan(votes.labelled().margins)).any(axis=1).sum())
    require(usable >= FEWEST_LABELS, f"{least} only {usable} {judged} have a label and a vote.")
    require(labels is None or labels >= FEWEST_LABELS, f"{least} the budget is {labels}.")
    spent, spare = hold_out(votes, labels or len(votes), seed)
    questions = spent.labelled_questions
    require(questions >= FOLDS, f"{least} these share only {questions} questions or groups.")
    if (used := spent.is_labelled.sum()) < (labels or 0):
        log.warning("Only %d %s have a label, so all of them are used.", used, judged)
    return spent, spare


@dataclass(frozen=True)
class Recommendation(Printable):
    selection: Selection
    labels: int
    """How many the panel was chosen and fitted on."""
    held_out: HeldOut
    judges: Identity
    fitted_on: frozenset[str] = field(repr=False)

    @property
    def panel(self) -> FittedPanel:
        return self.selection.panel

    @property
    def _measure(self) -> str:
        return "RMSE" if self.panel.norms else "kappa"

    @property
    def _items(self) -> str:
        return "items" if self.panel.norms else "pairs"

    @property
    def _pooled(self) -> str:
        return "plain mean" if self.panel.norms else "majority"

    @property
    def _judge_count(self) -> int:
        return len(self.held_out.option("majority").members)

    @checked
    def save(self, path: str | Path) -> Path:
        """Write the panel, for `Calibrated(path)`. Only an earlier panel is ever replaced."""
        write_panel(Path(path), SavedPanel(self.panel, self.judges, self.fitted_on))
        return Path(path)

    def overrides(self, saved: Path) -> str:
        """The words that apply the saved panel to a run."""
        words = ["aggregation=calibrated", shlex.quote(f"aggregation.path={saved}")]
        if self.panel.stop_at:
            words.append("judge.early_stop=true")
        depth = max(seat.layer for seat in self.panel.members)
        if depth < max(seat.layer for seat in self.held_out.option("majority").members):
            words.append(f"judge.depth={depth}")
        return " ".join(words)

    def to_dict(self) -> dict[str, Any]:
        selection, held_out = self.selection, self.held_out
        panel, single = held_out.option("panel"), held_out.option("best_single")
        name = self._measure.lower()
        return {
            "panel": _names(panel.members),
            "length": LENGTH in self.panel.members,
            "family": selection.recipe.family,
            "path": selection.recipe.path,
            **_figures(panel, "test_"),
            "best_single": _names(single.members)[0],
            f"best_single_{name}": _main_figure(single).value,
            f"majority_{name}": _main_figure(held_out.option("majority")).value,
            "against_best_single": _contrast_row(held_out.against_best_single, name),
            "against_majority": _contrast_row(held_out.against_majority, name),
            "usd_per_1000": panel.cost.usd,
            "calls_per_1000": panel.cost.calls,
            "instead_of": selection.instead_of and _names(selection.instead_of),
            "labels": self.labels,
            "validation_mse": selection.validation_mse,
            "test": held_out.method,
            "test_pairs": held_out.pairs,
            "test_questions": held_out.questions,
            "unseen_patterns": held_out.unseen_patterns,
            "options": [_option_row(option) for option in held_out.options],
        }

    def blocks(self) -> list[Block]:
        return [*self._choice(), self._table(), *self._findings()]

    def _choice(self) -> Iterator[str]:
        """Whom to keep and how to combine them."""
        panel, judges = self.panel, self._judge_count
        names, weights = _names(panel.members), panel.weights
        if len(names) == 1:
            yield (
                f"Keep 1 of the {judges} judges: {names[0]}." if judges > 1 else f"Keep {names[0]}."
            )
        else:
            size = len(panel.judges)
            kept = f"all {judges} judges" if size == judges else f"{size} of the {judges} judges"
            kept = kept if judges > 1 else "the judge and length"
            how, order = FAMILIES[panel.family].description, " ask them in this order,"
            if panel.norms:
                how, order = how.replace("vote", "rating"), ""
            yield f"Keep {kept},{order} and combine them by {how}:"
            shown = [f"{weight:+z.2f}  " for weight in weights] or [""] * len(names)
            yield from (f"  {weight}{name}" for weight, name in zip(shown, names, strict=True))
        if panel.norms and len(tasks := [task for task in panel.norms.means if task]) > 1:
            yield f"Each task has an offset of its own: {listed(tasks)}."
        if LENGTH in panel.members:
            yield "Length is a free vote for the longer response. To leave it out, add --no-length."
        if min(weights, default=0) < 0:
            yield "A negative weight counts in reverse, which may not hold on other data."
        if panel.tie_band:
            yield f"A score within {number(panel.tie_band, 2)} of zero is a tie."
        if dearer := self.selection.instead_of:
            yield (
                f"The labels can't tell this choice from a dearer panel of {len(dearer)}, "
                "so the cheaper is picked."
            )
        if self.labels <= COLD_START:
            yield f"With only {self.labels} labels, the default stands unless clearly beaten."

    def _table(self) -> Table:
        single = _names(self.held_out.option("best_single").members)[0]
        titles: dict[Kind, str] = {
            "panel": "this panel",
            "early_stop": "this panel, stopping early",
            "best_single": f"best single judge ({single})",
            "majority": f"{self._pooled} of all judges",
            "no_judge": "people's usual rating, with no judge",
            "length": "the longer response",
        }
        if not self.panel.stop_at:
            del titles["early_stop"]
        if self._judge_count == 1:
            titles["best_single"] = f"{single} as it is"
            del titles["majority"]
        per_1000 = [f"{unit} per 1,000 {self._items}" for unit in ("calls", "cost")]
        header = ["", f"held-out {self._measure} [95%]", "judged", *per_1000]
        rows = [[titles[o.kind], *_cells(o)] for o in self.held_out.options if o.kind in titles]
        return Table(header, rows)

    def _findings(self) -> Iterator[str]:
        """Whether the panel beats the alternatives, and how that was measured."""
        test, name, items = self.held_out, self._measure, self._items
        panel, single = test.option("panel"), test.option("best_single")
        rival = "the best single judge"
        if panel.members == single.members:
            rival = f"{member_name(single.members[0])} as it is"
        yield _against(rival, test.against_best_single, name)
        if test.against_best_single.call == "too_close" and _is_cheaper(single.cost, panel.cost):
            yield "That judge is cheaper, but lost in the fit. Raise --tolerance to favour price."
        if self._judge_count > 1:
            yield _against(f"the {self._pooled}", test.against_majority, name)
        if self._judge_count > 1 and self.panel.norms:
            one = test.option("prefix")
            yield (
                f"Those two are uncalibrated. Calibrated alone, {_names(one.members)[0]} gets "
                f"{interval(_main_figure(one))}."
            )
        free = [option.kappa.value for option in test.options if option.kind == "length"]
        if any(0 < (kappa or 0) >= (panel.kappa.value or 0) for kappa in free):
            yield "On the test pairs, the longer response did as well as this panel, with no call."
        fitted = f"Chosen and fitted on {self.labels:,} labels"
        tested = f"{test.pairs:,} labelled {items} from {test.questions:,}"
        if test.method == "held_out":
            yield f"{fitted}; tested on {tested} other questions."
        else:
            yield f"{fitted}, with too few to spare for a test."
            yield (
                f"So the whole choice was repeated {FOLDS} times, each time tested on questions "
                f"left out of it: {tested} questions in all."
            )
        if test.unseen_patterns is not None:
            unseen = percent(test.unseen_patterns)
            yield f"{unseen} of test {items} had a pattern new to the table."
        if any(option.cost.usd is None for option in test.options):
            yield "Some prices are unknown, so cost is counted in calls. Give them with --price."


def _option_row(option: Option) -> dict[str, Any]:
    return {
        "kind": option.kind,
        "members": _names(option.members),
        **option.cost._asdict(),
        **_figures(option),
        "judged": option.judged,
    }


def _main_figure(option: Option) -> Estimate:
    return option.rmse or option.kappa


def _figures(option: Option, prefix: str = "") -> dict[str, float | None]:
    rmse = {f"{prefix}rmse": option.rmse} if option.rmse else {}
    return flat(rmse | {f"{prefix}kappa": option.kappa})


def _contrast_row(contrast: Contrast, name: str) -> dict[str, Any]:
    return {name: asdict(contrast.difference), "call": contrast.call}


def _against(rival: str, contrast: Contrast, name: str) -> str:
    gap = f"the difference in {name} is {interval(contrast.difference)}"
    return {
        "better": f"It beats {rival}: {gap}.",
        "worse": f"It does worse than {rival}: {gap}.",
        "too_close": f"The labels can't tell whether it beats {rival}: {gap}.",
        "same_verdicts": f"It gave the same verdicts as {rival}.",
    }[contrast.call]


def _is_cheaper(one: Cost, other: Cost) -> bool:
    if one.usd is None or other.usd is None or one.usd == other.usd:
        return one.calls < other.calls
    return one.usd < other.usd


def _cells(option: Option) -> list[str]:
    usd, calls = option.cost
    return [interval(_main_figure(option)), percent(option.judged), count(calls), dollars(usd)]


def _names(seats: Sequence[Seat]) -> list[str]:
    return [member_name(seat) for seat in seats]
