"""Figures of the table of runs. Give each the rows of one data set."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from math import ceil, inf
from textwrap import fill

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter, StrMethodFormatter
from rich.cells import cell_len, set_cell_size

from widedeep.analysis.role_agreement import RoleAgreement
from widedeep.kinds import KINDS
from widedeep.reporting.figures.style import (
    GREY,
    MARKERS,
    PALETTE,
    SIZE,
    heat_map,
    new_axes,
    styled,
)
from widedeep.reporting.table import breakdown_table, cost_column

Size = tuple[float, float]

_COST_NAMES = {"cost_usd": "Dollars", "tokens": "Tokens", "calls": "Calls"}
_OUTCOME_NAMES = {"a": "A", "b": "B", "tie": "Tie"}
_LOG_SCALE_FROM = 30
"""The ratio of the dearest run to the cheapest."""
_MOST_LINES = 4
_MOST_ROLES = 14
_LARGE_TYPE_ROWS = 5
_LINE_HEIGHT = 0.19
_CHARACTERS_PER_INCH = 13
_LONGEST_PART = 28


@styled()
def kappa_against_cost(
    table: pd.DataFrame, size: Size = SIZE, marked: Mapping[str, str] | None = None
) -> Figure:
    """Runs that differ only in width are joined, and each point then shows its width.

    Many lines would tangle, so then the runs are points, and the `marked` labels stand out.
    """
    column = cost_column(table)
    data = table.assign(cost=1000 * table[column] / table["pairs"]).dropna(subset="kappa")
    figure, axes = new_axes(size)
    if data["series"].nunique() <= _MOST_LINES:
        for (name, rows), style in zip(data.groupby("series"), _point_styles(), strict=False):
            _points(axes, rows.sort_values("cost"), str(name), *style, line="-")
            if len(rows) > 1:
                _mark_widths(axes, rows, style[0])
    else:
        _points(axes, data, "a run", "#BBBBBB", ".")
        for (label, words), style in zip((marked or {}).items(), _point_styles(), strict=False):
            _points(axes, data[data["label"] == label], f"{words}: {label}", *style)
    if not (measured := data.dropna(subset="longer_kappa")).empty:
        _mark_baseline(axes, measured.sort_values("scored")["longer_kappa"].iloc[-1])
    if 0 < _LOG_SCALE_FROM * data["cost"].min() < data["cost"].max():
        axes.set_xscale("log")
        axes.xaxis.set_minor_formatter(NullFormatter())
    elif data["cost"].any():
        axes.set_xlim(-0.03 * data["cost"].max(), 1.1 * data["cost"].max())
    else:
        axes.set_xticks([0])
    priced = column == "cost_usd"
    axes.xaxis.set_major_formatter(
        StrMethodFormatter("${x:,g}") if priced else EngFormatter(sep="")
    )
    per = f"per 1,000 {KINDS[table['kind'].iloc[0]].noun}s"
    axes.set_xlabel(f"{_COST_NAMES[column]} {per}{_why_not_dollars(table, column)}")
    axes.set_ylabel(fill(f"{_measure(table)}, with 95% intervals", _LONGEST_PART))
    _legend_below(figure, axes)
    return figure


@styled()
def width_by_depth(grids: Sequence[pd.DataFrame], width: float = SIZE[0]) -> Figure:
    """A heat map of kappa for each of the `network_grids`, on common axes. Seeds are averaged."""
    everything = pd.concat(grids).fillna({"judge.width": inf})
    widths, depths = sorted(set(everything["judge.width"])), sorted(set(everything["depth"]))[::-1]
    # The colours span the intervals, so that a difference within the noise looks small.
    ends = everything[["kappa", "kappa_low", "kappa_high"]]
    columns = min(2, len(grids))
    rows = ceil(len(grids) / columns)
    height = 0.5 + rows * (0.6 + len(depths) * (0.3 if columns > 1 else 0.6))
    figure = Figure(figsize=(width, height), layout="constrained")
    for at, grid in enumerate(grids):
        kappas = everything.loc[grid.index].groupby(["depth", "judge.width"])["kappa"].mean()
        cells = kappas.unstack().reindex(index=depths, columns=widths)
        axes = figure.add_subplot(rows, columns, at + 1)
        texts = cells.map(lambda kappa: "" if pd.isna(kappa) else f"{kappa:z.2f}").to_numpy()
        heat_map(axes, cells, texts.tolist(), (ends.min().min(), ends.max().max()))
        axes.set_xticks(range(len(widths)), map(_width_name, widths))
        axes.set_yticks(range(len(depths)), map("{:g}".format, depths))
        room = int(width * _CHARACTERS_PER_INCH / columns)
        axes.set_title(fill(_printable(grid["grid"].iloc[0]), room), size=7.5)
    figure.supxlabel("Width (neurons in a layer)", size=9)
    figure.supylabel("Depth (layers)", size=9)
    return figure


@styled()
def roles_by_task(roles: Sequence[RoleAgreement], width: float = SIZE[0]) -> Figure:
    """The commonest roles. A cell is blank where the role is not among that task's commonest."""
    frame = pd.DataFrame([(r.role, r.task, r.share) for r in roles], columns=["role", "task", "x"])
    shares = frame.pivot_table("x", "role", "task", sort=False)
    shares = shares.loc[shares.sum(axis="columns").nlargest(_MOST_ROLES).index]
    figure, axes = new_axes((width, 0.9 + 1.2 * _LINE_HEIGHT * len(shares)))
    texts = shares.map(lambda share: "" if pd.isna(share) else f"{share:.0%}").to_numpy()
    heat_map(axes, shares, texts.tolist(), (0, 1), size=7)
    axes.set_xticks(range(shares.shape[1]), map(_cut, shares.columns), rotation=30, ha="right")
    axes.set_yticks(range(len(shares)), map(_cut, shares.index))
    return figure


@styled()
def per_source(table: pd.DataFrame, by: str = "source", width: float = SIZE[0]) -> Figure:
    """Each run's kappa by source or task, in the first run's order. It suits up to four runs."""
    parts = breakdown_table(table, by).query("scored > 0")
    first = parts.drop_duplicates("part").sort_values("kappa", ascending=False)
    parts["row"] = parts["part"].map({name: row for row, name in enumerate(first["part"])})
    runs = parts.groupby("label", sort=False)
    figure, axes = new_axes((width, 0.7 + 1.15 * _LINE_HEIGHT * len(first)))
    for at, ((name, rows), (colour, marker)) in enumerate(zip(runs, _point_styles(), strict=False)):
        dodged = rows["row"] + 0.6 * ((at + 0.5) / len(runs) - 0.5)
        axes.plot(rows["kappa"], dodged, marker, color=colour, ms=6, zorder=3, label=name)
    names = [f"{_cut(p)} ({n:,})" for p, n in zip(first["part"], first["scored"], strict=True)]
    axes.set_yticks(range(len(names)), names)
    axes.set(ylim=(len(names) - 0.5, -0.5), xlabel=_measure(table), ylabel=None)
    axes.axvline(0, color=GREY, lw=0.8)
    axes.tick_params(axis="y", length=0)
    axes.locator_params(axis="x", nbins=5)
    axes.spines["left"].set_visible(False)
    if len(runs) > 1:
        _legend_below(figure, axes)
    return figure


@styled()
def confusion_matrix(counts: pd.DataFrame, size: Size = (3.4, 3.0)) -> Figure:
    """Takes a `confusion_table`. Colour is the share of the row, so a rare label shows too."""
    counts = counts.rename(index=_OUTCOME_NAMES, columns=_OUTCOME_NAMES)
    totals = counts.sum(axis="columns")
    shares = counts.div(totals.clip(lower=1), axis="index")
    notes = [
        [f"{n:,}\n{n / total:.0%}" if total else "–" for n in row]
        for row, total in zip(counts.to_numpy(), totals, strict=True)
    ]
    figure, axes = new_axes(size)
    heat_map(axes, shares, notes, (0, 1), size=9 if len(counts) <= _LARGE_TYPE_ROWS else 5.5)
    axes.set_xticks(range(counts.shape[1]), counts.columns)
    axes.set_yticks(range(len(counts)), counts.index)
    axes.set(xlabel="Verdict", ylabel="Label")
    return figure


def _measure(table: pd.DataFrame) -> str:
    return KINDS[table["kind"].iloc[0]].measure.capitalize()


def _point_styles() -> "zip[tuple[str, str]]":
    """The cycles differ in length, so a colour returns with another marker."""
    return zip(cycle(PALETTE), cycle(MARKERS[:-1]), strict=False)


def _points(
    axes: Axes, rows: pd.DataFrame, label: str, colour: str, marker: str, line: str = "none"
) -> None:
    axes.vlines(rows["cost"], rows["kappa_low"], rows["kappa_high"], colour, lw=1, alpha=0.5)
    axes.plot(rows["cost"], rows["kappa"], ls=line, c=colour, marker=marker, ms=6.5, label=label)


def _width_name(width: float) -> str:
    return "all" if pd.isna(width) or width == inf else f"{width:g}"


def _mark_widths(axes: Axes, rows: pd.DataFrame, colour: str) -> None:
    for width, cost, kappa in zip(rows["judge.width"], rows["cost"], rows["kappa"], strict=True):
        place = {"xytext": (4, -9), "textcoords": "offset points"}
        axes.annotate(_width_name(width), (cost, kappa), color=colour, size=7.5, **place)  # type: ignore[arg-type]


def _mark_baseline(axes: Axes, kappa: float) -> None:
    """One far from the runs would squash them, and so is only named."""
    low, high = axes.get_ylim()
    label = f"the longer response: {kappa:z.2f}"
    if 2 * low - high <= kappa <= 2 * high - low:
        axes.axhline(kappa, color=GREY, lw=1, ls="--", label=label)
    else:
        axes.plot([], [], ls="none", label=f"{label}, off the scale")


def _why_not_dollars(table: pd.DataFrame, column: str) -> str:
    if column == "cost_usd":
        return ""
    return " (dollars unknown)" if table["cost_usd"].isna().any() else " (nothing is billed)"


def _legend_below(figure: Figure, axes: Axes) -> None:
    """The figure grows to make room for it."""
    handles, labels = axes.get_legend_handles_labels()
    if not labels:
        return
    room = int(figure.get_figwidth() * _CHARACTERS_PER_INCH)
    labels = [fill(_printable(label), room) for label in labels]
    columns = max(1, min(3, room // (max(map(cell_len, labels)) + 3)))
    lines = sum(label.count("\n") + 1 for label in labels) / columns
    figure.set_figheight(figure.get_figheight() + _LINE_HEIGHT * lines)
    figure.legend(handles, labels, loc="outside lower center", ncols=columns)


def _cut(name: str) -> str:
    name = _printable(name)
    if cell_len(name) <= _LONGEST_PART:
        return name
    return f"{set_cell_size(name, _LONGEST_PART - 1).rstrip()}…"


def _printable(text: str) -> str:
    """On one line, and without the control characters that no font or SVG can hold."""
    return "".join(c if c.isprintable() else "\ufffd" for c in " ".join(text.split()))
