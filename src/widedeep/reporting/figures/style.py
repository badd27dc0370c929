"""One look for every figure: restrained, safe for colour-blind readers, and fit for print."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any, Literal

import matplotlib
import numpy as np
import pandas as pd
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.text import Text
from matplotlib.ticker import EngFormatter, NullFormatter, StrMethodFormatter
from numpy.typing import ArrayLike

from widedeep.errors import require

# Okabe and Ito's colours, without the yellow that vanishes on white.
BLUE, VERMILION, GREEN = "#0072B2", "#D55E00", "#009E73"
PALETTE = (BLUE, VERMILION, GREEN, "#E69F00", "#CC79A7", "#56B4E9", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
"""Vary the marker with the colour, so that a figure survives greyscale."""
INK, GREY, FAINT = "#222222", "#8A8A8A", "#E6E6E6"

SIZE = (6.0, 3.7)
"""Inches: the text width of a page, so that type prints at its stated size."""

_LOG_SCALE_FROM = 30
"""The ratio of the highest cost to the lowest."""

# Without dates, the same figure is always the same bytes.
_METADATA: dict[str, dict[str, None]] = {
    ".png": {},
    ".svg": {"Date": None},
    ".pdf": {"CreationDate": None},
}

_CHINESE_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "PingFang SC",
    "Hiragino Sans GB",
    "Microsoft YaHei",
    "WenQuanYi Zen Hei",
)

_SETTINGS: Any = {
    "font.family": "DejaVu Sans",
    "font.size": 9,
    "text.color": INK,
    "text.parse_math": False,  # A dollar sign in a label is a dollar sign.
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.axisbelow": True,
    "axes.grid": True,
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "lines.linewidth": 1.4,
    "lines.markersize": 5,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "savefig.dpi": 200,
    "svg.hashsalt": "widedeep",
    "pdf.fonttype": 42,
}


@contextmanager
def styled() -> Iterator[None]:
    """Draw inside this, as a `with` block or a decorator. It leaves no global setting changed."""
    with matplotlib.rc_context(_SETTINGS):
        yield


def new_axes(size: tuple[float, float] = SIZE) -> tuple[Figure, Axes]:
    figure = Figure(figsize=size, layout="constrained")
    return figure, figure.add_subplot()


def cost_axis(axes: Axes, costs: "pd.Series[float]", is_priced: bool) -> None:
    if 0 < _LOG_SCALE_FROM * costs.min() < costs.max():
        axes.set_xscale("log")
        axes.xaxis.set_minor_formatter(NullFormatter())
    elif costs.any():
        axes.set_xlim(-0.03 * costs.max(), 1.1 * costs.max())
    else:
        axes.set_xticks([0])
    formatter = StrMethodFormatter("${x:,g}") if is_priced else EngFormatter(sep="")
    axes.xaxis.set_major_formatter(formatter)


def heat_map(
    axes: Axes,
    values: ArrayLike,
    texts: Sequence[Sequence[str]],
    span: tuple[float, float],
    colours: str = "Blues",
    size: float = 8,
) -> None:
    """Cell (row, column) is centred on those coordinates, the first row on top. NaN is blank."""
    cells = axes.imshow(np.array(values, float), colours, vmin=span[0], vmax=span[1], aspect="auto")
    shades = np.asarray(cells.to_rgba(np.array(values, float)))
    for (row, column), text in np.ndenumerate(np.array(texts)):
        *colour, opacity = shades[row, column]
        ink = "white" if opacity and np.mean(colour) < 0.5 else INK
        axes.text(column, row, text, ha="center", va="center", size=size, color=ink)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.grid(visible=False)


@styled()
def save(figure: Figure, path: Path) -> None:
    """Write the figure in the format that the path's suffix names."""
    suffix = path.suffix.lower()
    require(suffix in _METADATA, f"{path}: a figure's name must end in {', '.join(_METADATA)}.")
    _use_installed_fonts(figure)
    figure.savefig(path, metadata=_METADATA[suffix])


@styled()
def image(figure: Figure, kind: Literal["svg", "png"]) -> bytes:
    """An SVG keeps its text as text, so the reader's fonts draw what this machine's cannot."""
    _use_installed_fonts(figure)
    buffer = BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(buffer, format=kind, metadata={"Date": None} if kind == "svg" else None)
    return buffer.getvalue()


def _use_installed_fonts(figure: Figure) -> None:
    for text in figure.findobj(Text):
        text.set_fontfamily(_fonts())


@cache
def _fonts() -> list[str]:
    installed = set(fontManager.get_font_names())
    return ["DejaVu Sans", *(name for name in _CHINESE_FONTS if name in installed), "sans-serif"]
