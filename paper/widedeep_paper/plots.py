"""The paper's figures, each at the size at which it is printed."""

from collections.abc import Mapping, Sequence
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from widedeep.reporting.figures.style import (
    BLUE,
    GREEN,
    GREY,
    INK,
    MARKERS,
    PALETTE,
    SIZE,
    VERMILION,
    heat_map,
    new_axes,
    styled,
)
from widedeep.stats.intervals import Floats
from widedeep_paper.parts import LONGER, Row, data_name, grouped, score

Groups = Mapping[str, Sequence[Row]]

_HALF = (2.9, 2.7)
_ROW_HEIGHT = 0.15
_PAGE_HEIGHT = 8.5
_ROLES = 10
_BEST_SINGLE = "Best single judge"
_RULES = {"mean": ("Averaging", BLUE, "o", -1), "vote": ("Voting", VERMILION, "s", 1)}
_CHOICES = {
    "kappa": ("Calibrated panel", BLUE, "o", "-"),
    "best_single_kappa": (_BEST_SINGLE, VERMILION, "s", "-"),
    "majority_kappa": ("Majority of all judges", INK, "", ":"),
}


@styled()
def width(sets: Groups, best: Mapping[str, Row]) -> Figure:
    figure, panels = side_by_side(len(sets), height=2.4)
    for axes, (name, runs) in zip(panels, sets.items(), strict=True):
        widths = sorted(grouped(runs, "width"))
        for rule, of_rule in grouped(runs, "aggregation").items():
            label, colour, marker, side = _RULES[rule]
            across = column(of_rule, "width") + side * widths[-1] / 100
            axes.vlines(across, *_bounds(of_rule, "kappa"), colour, lw=1)
            axes.plot(across, column(of_rule, "kappa"), color=colour, marker=marker, label=label)
        axes.axhline(best[name]["kappa"], color=GREEN, ls="-.", lw=1, label=_BEST_SINGLE)
        _longer(axes, runs[0]["longer_kappa"])
        title = f"{data_name(name)}, {runs[0]['pairs']:,} pairs"
        axes.set(title=title, xticks=widths, xlabel="Judges drawn at random")
    panels[0].set(ylabel="Kappa with human labels", ylim=(0, None))
    legend(figure)
    return figure


@styled()
def position(sets: Groups) -> Figure:
    sizes = [len(rows) for rows in sets.values()]
    figure = Figure(figsize=(SIZE[0], 1.2 + _ROW_HEIGHT * sum(sizes)), layout="constrained")
    grid = figure.subplots(
        len(sets), 2, sharex="col", sharey="row", height_ratios=sizes, squeeze=False
    )
    for (left, right), (name, rows) in zip(grid, sets.items(), strict=True):
        ranked = sorted(rows, key=lambda row: row["consistent"])
        for axes, key in ((left, "consistent"), (right, "lean")):
            _forest(axes, np.arange(len(ranked), dtype=float), ranked, key)
            axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        left.set_yticks(range(len(ranked)), [row["judge"] for row in ranked], size=7.5)
        left.set(title=data_name(name), ylim=(-0.7, len(ranked) - 0.3), xlim=(0, 1))
        right.axvline(0, color=GREY, lw=0.8)
    grid[-1, 0].set_xlabel("Same vote in both orders")
    grid[-1, 1].set_xlabel("Lean toward the first")
    return figure


@styled()
def selection(sets: Groups) -> Figure:
    figure, panels = side_by_side(len(sets), height=2.6)
    for axes, (name, rows) in zip(panels, sets.items(), strict=True):
        labels = column(rows, "labels")
        for key, (label, colour, marker, line) in _CHOICES.items():
            axes.plot(labels, column(rows, key), color=colour, marker=marker, ls=line, label=label)
        _longer(axes, rows[0].get("longer_kappa"))
        axes.set_title(f"{data_name(name)}\n{rows[0]['judges']} recorded judges", size=9)
        axes.set(xticks=labels, xlabel="Human labels spent", xmargin=0.1)
    panels[0].set(ylabel="Held-out kappa", ylim=(0, None))
    legend(figure)
    return figure


@styled()
def regimes(grids: Mapping[str, Mapping[tuple[int, int], float]]) -> Figure:
    """Each grid gives the joint table's lead by panel size and labels."""
    cells = [cell for grid in grids.values() for cell in grid]
    sizes, budgets = (sorted(set(values)) for values in zip(*cells, strict=True))
    reach = max(abs(lead) for grid in grids.values() for lead in grid.values())
    figure, panels = side_by_side(len(grids), height=2.3)
    for axes, (name, grid) in zip(panels, grids.items(), strict=True):
        leads = [[grid.get((size, labels), np.nan) for labels in budgets] for size in sizes[::-1]]
        texts = [["" if np.isnan(lead) else score(100 * lead, 1) for lead in row] for row in leads]
        heat_map(axes, leads, texts, (-reach, reach), "RdBu", size=6)
        axes.set_title(name.replace(" ", "\n"), size=9)
        axes.set_xticks(range(len(budgets)), map(str, budgets), size=7)
        axes.set_yticks(range(len(sizes)), map(str, sizes[::-1]), size=7)
    panels[0].set_ylabel("Judges on the panel")
    figure.supxlabel("Calibration labels", size=9)
    return figure


@styled()
def labelling(rows: Sequence[Row]) -> Figure:
    figure, axes = new_axes(_HALF)
    targets = column(rows, "target")
    axes.plot(targets, column(rows, "share_to_people"), "o-", c=BLUE, label="Left to people")
    axes.plot(targets, column(rows, "held"), "s-", c=GREEN, label="Guarantee held")
    axes.axhline(rows[0]["stated"], color=GREY, ls="--", lw=1, label="Stated confidence")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set(xlabel="Target agreement with people", ylabel="Share", ylim=(0, 1.04))
    axes.legend(loc="lower right")
    return figure


@styled()
def debate(criteria: Groups) -> Figure:
    figure, axes = new_axes(_HALF)
    overall = criteria["all"]
    rounds = column(overall, "rounds")
    axes.fill_between(rounds, *_bounds(overall, "consensus"), color=BLUE, alpha=0.15, lw=0)
    axes.plot(rounds, column(overall, "consensus"), "o-", c=BLUE, zorder=3, label="All debates")
    for at, rows in enumerate(rows for name, rows in criteria.items() if name != "all"):
        label = None if at else "One criterion"
        axes.plot(rounds, column(rows, "consensus"), c=GREY, lw=0.7, label=label)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set(xticks=rounds, xlabel="Rounds of debate", ylabel="Unanimous", ylim=(0, 1.04))
    axes.legend(loc="upper left")
    return figure


@styled()
def roles(rows: Sequence[Row]) -> Figure:
    tasks, given = grouped(rows, "task"), grouped(rows, "role")
    names = sorted(given, key=lambda name: -sum(row["pairs"] for row in given[name]))[:_ROLES]
    by_cell = {(row["task"], row["role"]): row["share"] for row in rows}
    shares = [[by_cell.get((task, name), np.nan) for name in names] for task in tasks]
    texts = [["" if np.isnan(share) else f"{100 * share:.0f}" for share in row] for row in shares]
    figure, axes = new_axes((SIZE[0], 0.7 + _ROW_HEIGHT * len(tasks)))
    heat_map(axes, shares, texts, (0, 1), size=7)
    axes.set_xticks(range(len(names)), names, size=7, rotation=25, ha="right")
    sizes = {task: of_task[0]["pairs"] / of_task[0]["share"] for task, of_task in tasks.items()}
    labels = [f"{task.replace('_', ' ')} ({size:.0f})" for task, size in sizes.items()]
    axes.set_yticks(range(len(tasks)), labels, size=7)
    return figure


@styled()
def neurons(sets: Groups, baselines: Mapping[str, Mapping[str, float]]) -> Figure:
    """Accuracy against width times depth. Each set has its baselines' accuracies, by name."""
    figure, panels = side_by_side(len(sets), height=2.6)
    for axes, (name, runs) in zip(panels, sets.items(), strict=True):
        for depth, of_depth in grouped(runs, "depth").items():
            across = depth * column(of_depth, "width") + (depth - 2) / 10
            colour = PALETTE[depth - 1]
            axes.vlines(across, *_bounds(of_depth, "accuracy"), colour, lw=0.7)
            look: dict[str, Any] = {"color": colour, "marker": MARKERS[depth - 1], "ms": 4}
            axes.plot(across, column(of_depth, "accuracy"), **look, label=f"Depth {depth}")
        for label, accuracy in baselines.get(name, {}).items():
            axes.axhline(accuracy, c=GREY, ls="--" if label == LONGER else ":", lw=1, label=label)
        axes.set_title(name, size=9)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, nbins=6))
        axes.set(xlabel="Neurons")
    panels[0].set(ylabel="Accuracy")
    legend(figure, columns=5)
    return figure


@styled()
def cells(sets: Groups) -> Figure:
    """Each run needs the name of its `cell`, and of its `measure`."""
    sizes = [len(runs) for runs in sets.values()]
    height = min(_PAGE_HEIGHT, 0.3 + sum(0.8 + 1.6 * _ROW_HEIGHT * size for size in sizes))
    figure = Figure(figsize=(SIZE[0], height), layout="constrained")
    panels = figure.subplots(len(sets), height_ratios=sizes, squeeze=False)[:, 0]
    for axes, (name, runs) in zip(panels, sets.items(), strict=True):
        _forest(axes, np.arange(len(runs), dtype=float), runs, "kappa")
        axes.axvline(0, color=GREY, lw=0.8)
        if (longer := max(runs, key=lambda run: run["scored"]).get("longer_kappa")) is not None:
            axes.axvline(longer, color=GREY, ls="--", lw=1, label=LONGER)
        axes.set_yticks(range(len(runs)), [fill(run["cell"], 64) for run in runs], size=6.5)
        axes.set(title=name, xlabel=runs[0]["measure"].capitalize(), ylim=(len(runs) - 0.5, -0.5))
    legend(figure)
    return figure


def _longer(axes: Axes, kappa: float | None) -> None:
    """On an axis that starts at zero."""
    if kappa is None:
        return
    if kappa >= 0:
        axes.axhline(kappa, color=GREY, ls="--", lw=1, label=LONGER)
    else:
        note = f"{LONGER}: {score(kappa)}"
        axes.text(0.97, 0.02, note, ha="right", size=7.5, transform=axes.transAxes)


def side_by_side(count: int, height: float) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(SIZE[0], height), layout="constrained")
    return figure, list(figure.subplots(1, count, sharey=True, squeeze=False)[0])


def _forest(axes: Axes, places: Floats, rows: Sequence[Row], key: str) -> None:
    axes.hlines(places, *_bounds(rows, key), BLUE, lw=1)
    axes.plot(column(rows, key), places, "o", color=BLUE, ms=3.5)
    axes.tick_params(axis="y", length=0)


def legend(figure: Figure, columns: int = 4) -> None:
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(
        entries.values(), entries, loc="outside lower center", ncols=columns, columnspacing=1.2
    )


def column(rows: Sequence[Row], key: str) -> Floats:
    """None becomes NaN, which is not drawn."""
    return np.array([row.get(key) for row in rows], dtype=float)


def _bounds(rows: Sequence[Row], key: str) -> tuple[Floats, Floats]:
    return column(rows, f"{key}_low"), column(rows, f"{key}_high")
