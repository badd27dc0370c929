"""The two figures that carry the paper's argument."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter, ScalarFormatter

from widedeep.reporting.figures.style import (
    BLUE,
    GREEN,
    GREY,
    INK,
    MARKERS,
    PALETTE,
    SIZE,
    VERMILION,
    styled,
)
from widedeep_paper.parts import LONGER, Row, data_name
from widedeep_paper.plots import column, legend, side_by_side

SINGLE, ONE_LAYER, DEEPER = "One judge", "Roles, one layer", "Two or three layers"
OTHER_MODEL, TUNED = "Granite, or both models", "Tuned on 100 labels"
_LOOKS: dict[str, dict[str, Any]] = {
    SINGLE: {"color": INK, "marker": "s", "zorder": 4},
    ONE_LAYER: {"color": BLUE, "marker": "o"},
    DEEPER: {"color": VERMILION, "marker": "^"},
    OTHER_MODEL: {"color": PALETTE[4], "marker": "v"},
    TUNED: {"color": GREEN, "marker": "o", "ms": 9, "mfc": "none", "mew": 1.2},
}
_PANEL = {"color": VERMILION, "ms": 6.5, "mec": "white", "mew": 0.5, "zorder": 5}
_MEASURES = {"auc": "Gain in AUC", "kappa": "Gain in kappa"}
_RIVALS = {"typical": "Over its typical member", "best": "Over its best member"}


class Priced(NamedTuple):
    kind: str
    tokens: float | None
    kappa: float
    low: float | None = None
    high: float | None = None


@styled()
def independence(ours: Sequence[Row], panels: Sequence[Row], smaller: Sequence[Row]) -> Figure:
    figure = Figure(figsize=(SIZE[0], 4.6), layout="constrained")
    grid = figure.subplots(2, 2, sharex=True)
    kinds: list[tuple[str, Sequence[Row], dict[str, Any]]] = [
        ("Our networks", ours, {"color": BLUE, "marker": "o", "ms": 4, "zorder": 4}),
        *(
            (
                f"{data_name(panel['data'])}, {panel['neurons']} judges",
                [panel],
                {**_PANEL, "marker": marker},
            )
            for panel, marker in zip(panels, MARKERS[1:], strict=False)
        ),
        (
            "Two to four of those judges",
            smaller,
            {"color": "#BBBBBB", "marker": ".", "ms": 4, "zorder": 1},
        ),
    ]
    for row, (measure, ylabel) in zip(grid, _MEASURES.items(), strict=True):
        for axes, (rival, title) in zip(row, _RIVALS.items(), strict=True):
            gain = f"{measure}_over_{rival}"
            axes.axhline(0, color=INK, lw=0.6)
            for label, rows, look in kinds:
                axes.plot(column(rows, "effective"), column(rows, gain), ls="", label=label, **look)
            axes.set_title(title if measure == "auc" else "")
        row[0].set_ylabel(ylabel)
    axes.set(xscale="log", xticks=[1, 1.5, 2, 3, 4], xlim=(0.96, 4.6))
    axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
    for axes in grid[1]:
        axes.set_xlabel("Effective number of judges")
    legend(figure, columns=3)
    return figure


@styled()
def cost(parts: Mapping[str, Sequence[Priced]], lengths: Mapping[str, float]) -> Figure:
    figure, panels = side_by_side(len(parts), height=3.0)
    for axes, (title, points) in zip(panels, parts.items(), strict=True):
        for kind, look in _LOOKS.items():
            if rows := [point._asdict() for point in points if point.kind == kind]:
                tokens, kappas, lows, highs = (column(rows, key) for key in Priced._fields[1:])
                axes.vlines(tokens, lows, highs, look["color"], lw=0.6, alpha=0.4)
                axes.plot(tokens, kappas, ls="", label=kind, **{"ms": 4.5, **look})
        axes.axhline(lengths[title], color=GREY, ls="--", lw=1)
        axes.plot(0, lengths[title], "X--", color=GREY, lw=1, label=LONGER, clip_on=False)
        axes.set_title(title, size=9)
        axes.set(xlabel="Tokens for a pair", xlim=(0, None))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    panels[0].set_ylabel("Kappa with human labels")
    legend(figure, columns=3)
    return figure
