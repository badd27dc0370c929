"""Figures of the table of runs. Give each the rows of one data set.

A run has its label as its name, and a colour by its place in the table, in every figure alike.
"""

import re
from collections import ChainMap, defaultdict
from collections.abc import Sequence
from math import ceil, inf
from textwrap import fill
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from rich.cells import cell_len, set_cell_size

from widedeep.analysis.role_agreement import RoleAgreement
from widedeep.analysis.set_answer import EXPENSES
from widedeep.kinds import KINDS
from widedeep.reporting.figures.style import (
    GREY,
    INK,
    MARKERS,
    PALETTE,
    SIZE,
    cost_axis,
    heat_map,
    new_axes,
    styled,
)
from widedeep.reporting.table import WITHOUT, cost_column

Size = tuple[float, float]

_COST_NAMES = EXPENSES | {"cost_usd": "dollars"}
_LINE_STYLES = ("-", ":", "-.", (0, (3, 1, 1, 1, 1, 1)))
_MOST_COLOURS = 5
_PALE = "#B0B0B0"
_MOST_ROLES = 14
_LARGE_TYPE_ROWS = 5
_LINE_HEIGHT = 0.19
_CHARACTERS_PER_INCH = 13
_LONGEST_PART = 28


@styled()
def kappa_against_cost(table: pd.DataFrame, size: Size = SIZE, unit: str | None = None) -> Figure:
    """Of many runs, the first two have a colour. A few lines join runs that differ only in width.

    `unit` is "cost_usd", "work" or "calls". It defaults to the first of these that is known.
    """
    column = unit or cost_column(table)
    everything = table.assign(cost=1000 * table[column] / table["pairs"])
    coloured = len(table) if len(table) <= _MOST_COLOURS else 2
    figure, axes = new_axes(size)
    for at in range(coloured):
        _points(axes, everything[at : at + 1], table["label"].iloc[at], PALETTE[at], MARKERS[at])
    if coloured < len(table):
        _points(axes, everything[coloured:], "another run", _PALE, ".")
    data = everything.dropna(subset="kappa")
    series = [
        rows.sort_values("cost")
        for _, rows in data.groupby("series")
        if "judge.width" in rows and rows["judge.width"].nunique(dropna=False) > 1
    ]
    if len(series) <= len(_LINE_STYLES):
        for rows, line_style in zip(series, _LINE_STYLES, strict=False):
            _join_widths(axes, rows, line_style)
    if not (measured := data.dropna(subset="longer_kappa")).empty:
        _mark_baseline(axes, measured.sort_values("scored")["longer_kappa"].iloc[-1])
    cost_axis(axes, data["cost"], is_priced=column == "cost_usd")
    per = f"per 1,000 {KINDS[table['kind'].iloc[0]].noun}s"
    axes.set_xlabel(f"{_COST_NAMES[column].capitalize()} {per}{_why_not_dollars(table, column)}")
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
        axes.set_title(fill(_printable(_shared_name(grid, "grid")), room), size=7.5)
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
    runs = [{name: p for name, p in parts.items() if p["scored"]} for parts in table[f"by_{by}"]]
    first = pd.DataFrame(dict(ChainMap(*runs))).T.astype({"kappa": float, "scored": int})
    first = first.sort_values("kappa", ascending=False, kind="stable")
    figure, axes = new_axes((width, 0.7 + 1.15 * _LINE_HEIGHT * len(first)))
    for at, (name, parts) in enumerate(zip(table["label"], runs, strict=True)):
        kappas = [parts.get(part, {}).get("kappa") for part in first.index]
        dodged = [row + 0.6 * ((at + 0.5) / len(table) - 0.5) for row in range(len(first))]
        axes.plot(kappas, dodged, MARKERS[at], c=PALETTE[at], ms=6, zorder=3, label=name)
    names = [f"{_cut(str(part))} ({scored:,})" for part, scored in first["scored"].items()]
    axes.set_yticks(range(len(names)), names)
    axes.set(ylim=(len(names) - 0.5, -0.5), xlabel=_measure(table), ylabel=None)
    axes.axvline(0, color=GREY, lw=0.8)
    axes.tick_params(axis="y", length=0)
    axes.locator_params(axis="x", nbins=5)
    axes.spines["left"].set_visible(False)
    if len(table) > 1:
        _legend_below(figure, axes)
    return figure


@styled()
def confusion_matrix(counts: pd.DataFrame, size: Size = (3.4, 3.0)) -> Figure:
    """Labels are in rows. Colour is the share of the row, so a rare label shows too."""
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


def _points(axes: Axes, rows: pd.DataFrame, label: str, colour: str, marker: str) -> None:
    layer = 2 if colour == _PALE else 3
    ends = rows["kappa_low"], rows["kappa_high"]
    axes.vlines(rows["cost"], *ends, colour, lw=1, alpha=0.5, zorder=layer)
    axes.plot(rows["cost"], rows["kappa"], marker, c=colour, ms=6.5, zorder=layer, label=label)


def _shared_name(rows: pd.DataFrame, group: str) -> str:
    """A series or a grid, in the words of its runs' labels, so that no run gets a second name."""
    values = defaultdict[str, list[str]](list)
    for key, value in dict.fromkeys(re.findall(r"([\w.]+)=(\S*)", " ".join(rows["label"]))):
        if key not in WITHOUT[group]:
            values[key].append(value)
    name = " ".join(f"{key}={'/'.join(of_key)}" for key, of_key in values.items())
    return name or str(rows[group].iloc[0])


def _width_name(width: float) -> str:
    return "all" if pd.isna(width) or width == inf else f"{width:g}"


def _join_widths(axes: Axes, rows: pd.DataFrame, line_style: Any) -> None:
    label = f"by width: {_shared_name(rows, 'series')}"
    axes.plot(rows["cost"], rows["kappa"], ls=line_style, c=GREY, lw=1, zorder=1, label=label)
    for width, cost, kappa in zip(rows["judge.width"], rows["cost"], rows["kappa"], strict=True):
        name = _width_name(width)
        axes.annotate(name, (cost, kappa), xytext=(4, -9), textcoords="offset points", size=7.5)


def _mark_baseline(axes: Axes, kappa: float) -> None:
    """One far from the runs would squash them, and so is only named."""
    low, high = axes.get_ylim()
    label = f"the longer response: {kappa:z.2f}"
    if 2 * low - high <= kappa <= 2 * high - low:
        axes.axhline(kappa, color=INK, lw=0.7, ls=(0, (6, 3)), label=label)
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
