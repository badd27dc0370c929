"""The parts of a document. Their text is plain: nothing in it is markup or a terminal command."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, NamedTuple, Self

from widedeep.formats import count, interval, number, with_interval

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


class Quantity(str):
    """A number as it is shown, with the value by which its column is sorted."""

    value: float | None

    def __new__(cls, text: str, value: float | None = None) -> Self:
        shown = super().__new__(cls, text)
        shown.value = value
        return shown

    @classmethod
    def of(cls, value: float | None, write: Callable[[float | None], str] = number) -> Self:
        return cls(write(value), value)

    @classmethod
    def of_estimate(cls, figure: Any, digits: int = 3) -> Self:
        return cls(interval(figure, digits), figure.value)

    @classmethod
    def of_metric(cls, metrics: Mapping[str, Any], key: str) -> Self:
        """With its interval, if it has one."""
        ends = metrics.get(f"{key}_low"), metrics.get(f"{key}_high")
        return cls(with_interval(metrics[key], *ends), metrics[key])


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    title: str | None = None
    _: KW_ONLY
    note: str = ""
    is_detail: bool = False
    """Few readers will want it, so a page folds it away."""
    align: str = ""
    """For print: an `l` or an `r` for each column. By default only the first is on the left."""

    @classmethod
    def of(
        cls, rows: Sequence[Mapping[str, Any]], title: str | None = None, **options: Any
    ) -> Self:
        """A table with a column for each key that any row has."""
        header = list(dict.fromkeys(key for row in rows for key in row))
        cells = [[_cell(row.get(key, "")) for key in header] for row in rows]
        return cls(header, cells, title, **options)


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 3
    """The document's title is level 1."""


@dataclass(frozen=True)
class Remark:
    """A paragraph that a page sets apart."""

    text: str
    style: Literal["note", "lesson", "caution", "subject", "failure"] = "note"
    about: str = ""
    """What it concerns, such as a run's name."""

    def __str__(self) -> str:
        return f"{self.about}: {self.text}" if self.about and self.text else self.about or self.text


@dataclass(frozen=True)
class Bullets:
    sentences: Sequence[str]


@dataclass(frozen=True)
class Code:
    text: str


class Tile(NamedTuple):
    name: str
    value: str
    detail: str


@dataclass(frozen=True)
class Tiles:
    """Headline figures."""

    tiles: Sequence[Tile]


class Chart(NamedTuple):
    title: str
    caption: str
    image: Callable[[str], bytes]
    """Draws it as "svg" or "png"."""


@dataclass(frozen=True)
class Charts:
    charts: Sequence[Chart]


class Plot(NamedTuple):
    title: str
    metric: str
    against: str | None = None
    """The metric along the other axis. Without one, each group is one run, and gets a bar."""


@dataclass(frozen=True)
class Plots:
    """For a viewer that holds the runs, and can plot them itself. Other media leave it out."""

    runs: Mapping[str, Sequence[str]]
    """The names of runs, in groups by what the viewer is to call them."""
    plots: Sequence[Plot]
    columns: Sequence[str] = ()
    """The metrics for its table of these runs. With none, it shows no table."""


Block = str | Table | Heading | Remark | Bullets | Code | Tiles | Charts | Plots


@dataclass(frozen=True)
class Section:
    key: str
    """Neighbours with the same key are one part of the document."""
    label: str
    """For a table of contents."""
    blocks: Sequence[Block]
    data: str | None = None
    """The data set that it is about."""


@dataclass(frozen=True)
class Document:
    name: str
    finding: str
    cautions: list[str]
    """What a reader must know before trusting the finding."""
    sections: Sequence[Section]

    @property
    def charts(self) -> list[Chart]:
        groups = [b for section in self.sections for b in section.blocks if isinstance(b, Charts)]
        return [chart for group in groups for chart in group.charts]


def plain(value: object) -> str:
    """The value as text that cannot steer a terminal."""
    return _CONTROL_CHARACTERS.sub("\ufffd", str(value))


def _cell(value: object) -> object:
    if isinstance(value, float | None):
        return Quantity.of(value)
    return Quantity.of(value, count) if type(value) is int else value
