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
    Plot,
    Plots,
    Remark,
    Table,
    Tiles,
    plain,
)

FIGURES = "/figures"
"""Stands for the run that holds the figures. No folder can have this name."""

_LONGEST_TITLE = 128
_TIMES = ("seconds", "model_seconds")
"""The cache shortens the first, and shared prefixes the second. They show only if asked for."""
_WIDTH, _HEIGHT = 12, 10
"""Of a panel, of which two fill a row."""


def signature(document: Document) -> str:
    """The end of the description, by which a later call finds the same report."""
    return f"Made by widedeep report for {document.name}."


def figure_keys(document: Document) -> dict[Chart, str]:
    return {chart: f"figures/{number}" for number, chart in enumerate(document.charts, 1)}


def build(document: Document, destination: str, ids: Mapping[str, str]) -> wr.Report:
    """`destination` is ENTITY/PROJECT, and `ids` has the W&B id for each run's name."""
    blocks: list[Block] = [Remark(document.finding, "lesson"), *document.cautions]
    blocks += [block for section in document.sections for block in section.blocks]
    keys = figure_keys(document)
    entity, _, project = destination.partition("/")
    return wr.Report(
        project=project,
        entity=entity,
        title=document.name[:_LONGEST_TITLE],
        description=f"{plain(document.finding)} {signature(document)}",
        blocks=[part for block in blocks for part in _rendered(block, keys, ids)],
        width="fixed",
    )


def _rendered(block: Block, keys: Mapping[Chart, str], ids: Mapping[str, str]) -> Iterator[Any]:
    match block:
        case Remark(style="lesson"):
            yield wr.CalloutBlock(plain(block))
        case str() | Remark():
            yield wr.P(plain(block))
        case Heading(text, level):
            yield (wr.H1 if level <= 2 else wr.H2)(plain(text))
        case Bullets(sentences) if sentences:
            yield wr.UnorderedList([plain(sentence) for sentence in sentences])
        case Tiles(tiles):
            yield wr.UnorderedList([f"{name}: {value} ({detail})" for name, value, detail in tiles])
        case Code(text):
            yield wr.CodeBlock(plain(text), language=None)
        case Table(header, rows, title):
            yield from [wr.H3(plain(title))] if title else []
            yield wr.CodeBlock(_aligned([header, *rows]), language=None)
            yield from [wr.P(plain(block.note))] if block.note else []
        case Charts(charts) if charts:
            panels = [wr.MediaBrowser(title=c.title, media_keys=[keys[c]]) for c in charts]
            yield _grid({"Figures": [ids[FIGURES]]}, panels)
        case Plots(runs, plots, columns):
            groups = {name: [ids[run] for run in group] for name, group in runs.items()}
            yield _grid(groups, [_panel(plot, len(groups)) for plot in plots], columns)


def _panel(plot: Plot, bars: int) -> wr.ScatterPlot | wr.BarPlot:
    """Runs are never grouped, since W&B would average them."""
    title, metric = plain(plot.title), wr.SummaryMetric(plot.metric)
    if plot.against:
        return wr.ScatterPlot(title=title, x=wr.SummaryMetric(plot.against), y=metric)
    return wr.BarPlot(
        title=title, metrics=[metric], legend_template="${runsetName}", max_runs_to_show=bars
    )


def _grid(
    groups: Mapping[str, list[str]], panels: list[Any], columns: Sequence[str] = ()
) -> wr.PanelGrid:
    for number, panel in enumerate(panels):
        row, column = divmod(number, 2)
        panel.layout = wr.Layout(column * _WIDTH, row * _HEIGHT, _WIDTH, _HEIGHT)
    run_sets = [
        wr.Runset(
            name=plain(name),
            filters=f"Metric('ID') in {ids!r}",
            order=[wr.OrderBy(wr.SummaryMetric(columns[0]) if columns else "CreatedTimestamp")],
            visible_columns=[f"summary:{metric}" for metric in columns],
            hidden_columns=[
                f"summary:{time}" for time in _TIMES if columns and time not in columns
            ],
        )
        for name, ids in groups.items()
    ]
    return wr.PanelGrid(run_sets, hide_run_sets=not columns, panels=panels)


def _aligned(table: Sequence[Sequence[object]]) -> str:
    rows = [[plain(" ".join(str(cell).split())) for cell in row] for row in table]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(set_cell_size, row, widths)).rstrip() for row in rows)
