"""A document as the blocks of a W&B Report. Users' text goes only into blocks without markup."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich.cells import cell_len, set_cell_size
from wandb_workspaces.reports.v2 import interface as wr

from widedeep.document import (
    Block,
    Bullets,
    Chart,
    Charts,
    Code,
    Document,
    Heading,
    Remark,
    RunsShown,
    Table,
)

FIGURES = "/figures"
"""Stands for the run that holds the figures. No folder can have this name."""

_LONGEST_TITLE = 128
_COLUMNS = [
    *(f"config:{name}.value" for name in ("judge", "judge_width", "judge_depth")),
    *(f"summary:{name}" for name in ("kappa", "kappa_low", "kappa_high", "accuracy")),
    *(f"summary:{name}" for name in ("judged", "calls", "cost_usd")),
]
_GRID_WIDTH, _PANEL_HEIGHT = 24, 10


def signature(document: Document) -> str:
    """The end of the description, by which a later call finds the same report."""
    return f"Made by widedeep report for {document.name}."


def figure_keys(document: Document) -> dict[Chart, str]:
    return {chart: f"figures/{number}" for number, chart in enumerate(document.charts, 1)}


def build(document: Document, destination: str, ids: Mapping[str, str]) -> wr.Report:
    """`destination` is ENTITY/PROJECT, and `ids` has the W&B id for each run's name."""
    blocks: list[Any] = [wr.CalloutBlock(document.finding), *map(wr.P, document.cautions)]
    keys = figure_keys(document)
    for section in document.sections:
        blocks += [part for block in section.blocks for part in _rendered(block, keys, ids)]
        if section.runs:
            blocks.append(_live_panels(section.data or section.label, section.runs, ids))
    entity, _, project = destination.partition("/")
    return wr.Report(
        project=project,
        entity=entity,
        title=document.name[:_LONGEST_TITLE],
        description=f"{document.finding} {signature(document)}",
        blocks=blocks,
        width="fixed",
    )


def _rendered(block: Block, keys: Mapping[Chart, str], ids: Mapping[str, str]) -> Iterator[Any]:
    """Tiles are left to W&B's own table of runs."""
    match block:
        case str() | Remark():
            yield wr.P(str(block))
        case Heading(text, level):
            yield (wr.H1 if level <= 2 else wr.H2)(text)
        case Bullets(sentences) if sentences:
            yield wr.UnorderedList(list(sentences))
        case Code(text):
            yield wr.CodeBlock(text, language=None)
        case Table(header, rows, title):
            yield from [wr.H3(title)] if title else []
            yield wr.CodeBlock(_aligned([header, *rows]), language=None)
            yield from [wr.P(block.note)] if block.note else []
        case Charts(charts) if charts:
            panels: list[Any] = [
                wr.MediaBrowser(title=chart.title, media_keys=[keys[chart]], layout=_place(number))
                for number, chart in enumerate(charts)
            ]
            holder = _runs("Figures", [ids[FIGURES]])
            yield wr.PanelGrid([holder], hide_run_sets=True, panels=panels)


def _live_panels(name: str, shown: RunsShown, ids: Mapping[str, str]) -> wr.PanelGrid:
    cost, kappa = wr.SummaryMetric(shown.cost_metric), wr.SummaryMetric("kappa")
    panels: list[Any] = []
    if measure := (shown.measure or "").capitalize():
        panels = [
            wr.ScatterPlot(title=f"{measure} against cost", x=cost, y=kappa, layout=_place(0)),
            wr.BarPlot(title=measure, metrics=[kappa], layout=_place(1)),
        ]
    columns = [f"summary:{metric}" for metric in shown.metrics]
    return wr.PanelGrid([_runs(name, [ids[run] for run in shown.names], columns)], panels=panels)


def _runs(name: str, ids: list[str], figures: Sequence[str] = ()) -> wr.Runset:
    return wr.Runset(
        name=name,
        filters=f"Metric('ID') in {ids!r}",
        order=[wr.OrderBy(wr.SummaryMetric("kappa"))],
        visible_columns=list(dict.fromkeys([*_COLUMNS, *figures])),
    )


def _place(number: int) -> wr.Layout:
    row, column = divmod(number, 2)
    half = _GRID_WIDTH // 2
    return wr.Layout(x=column * half, y=row * _PANEL_HEIGHT, w=half, h=_PANEL_HEIGHT)


def _aligned(table: Sequence[Sequence[object]]) -> str:
    rows = [[" ".join(str(cell).split()) for cell in row] for row in table]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(set_cell_size, row, widths)).rstrip() for row in rows)
