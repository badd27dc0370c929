"""The headline figures and charts that a report shows for one data set."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from math import floor, inf

import pandas as pd
from matplotlib.figure import Figure

from widedeep.analysis.set_answer import EXPENSES
from widedeep.document import Chart, Tile, Tiles
from widedeep.formats import count, counted, number
from widedeep.records import OUTCOMES
from widedeep.reporting.figures import runs as figures
from widedeep.reporting.figures.style import image
from widedeep.reporting.runs_on_data import RunsOnData
from widedeep.reporting.table import network_grids
from widedeep.reporting.tables import RoleUsage, expense_note

_SIZE = (4.7, 3.0)
"""Inches: small, so that the type can still be read at the width of a phone."""
_MOST_GRIDS, _MOST_PARTS, _MOST_CLASSES = 16, 40, 11
_OUTCOMES = [outcome.capitalize() for outcome in OUTCOMES]
_CLASSES = {"rating": " Ratings are rounded.", "best_of": " A number names a response."}


def tiles(data: RunsOnData) -> Tiles:
    metrics, kappa, kind = data.featured.run.metrics, data.featured.standing.kappa, data.kind
    shown = []
    if metrics["scored"]:
        shown.append(_tile(kind.measure.capitalize(), number, kappa.value, kappa.low, kappa.high))
    for key, title in data.headlines.items():
        estimate = (metrics.get(key + end) for end in ("", "_low", "_high"))
        shown.append(_tile(title, kind.written, *estimate))
    judged = Tile("Judged", count(metrics["judged"]), f"of {counted(metrics['pairs'], kind.noun)}")
    unit, expense = EXPENSES[data.answer.expense], data.expense_of(data.featured)
    return Tiles([*shown, judged, Tile(unit.capitalize(), expense, f"for 1,000 {kind.noun}s")])


def charts(data: RunsOnData) -> Iterator[Chart]:
    featured, answer, noun = data.featured, data.answer, data.kind.noun
    measure = data.kind.measure.capitalize()
    picks = {f"the highest {data.kind.measure}": answer.best, "recommended": answer.recommended}
    marked = {cell.name: f"{words}: {cell.name}" for words, cell in picks.items() if cell}
    runs = data.table.replace({"label": marked}) if len(data.runs) > 1 else data.table
    if featured.standing.kappa.value is not None:
        caption = f"Higher and further left is better. {expense_note(data)}".strip()
        figure = figures.kappa_against_cost(runs, _SIZE, answer.expense)
        yield _chart(f"{measure} against cost", caption, figure)
    if grids := network_grids(data.table):
        caption = f"{measure}, on one scale of colours that spans the 95% intervals."
        if len(grids) > _MOST_GRIDS:
            caption += f" {len(grids) - _MOST_GRIDS} of the {len(grids)} grids are left out."
        figure = figures.width_by_depth(grids[:_MOST_GRIDS], _SIZE[0])
        yield _chart("Width by depth", caption, figure)
    for by in ("source", "task"):
        parts = featured.run.metrics[f"by_{by}"].values()
        if 1 < sum(bool(part["scored"]) for part in parts) <= _MOST_PARTS:
            caption = f"Scored {noun}s are in brackets. Where they are few, it is mostly noise."
            yield _chart(f"By {by}", caption, figures.per_source(runs[:2], by, _SIZE[0]))
            break
    if data.has_fair_labels and not (counts := _confusion(data)).empty:
        classes = _CLASSES.get(data.kind.name, "")
        caption = f"{noun.capitalize()}s, and their share of each label.{classes}"
        figure = figures.confusion_matrix(counts, _SIZE)
        yield _chart("Confusion matrix", f"{caption} Run: {featured.name}.", figure)


def role_chart(usage: RoleUsage) -> Chart:
    caption = f"Each task's commonest, as shares of its pairs. Run: {usage.run.name}."
    return _chart("Generated roles by task", caption, figures.roles_by_task(usage.roles, _SIZE[0]))


def _chart(title: str, caption: str, figure: Figure) -> Chart:
    return Chart(title, caption, partial(image, figure))


def _tile(name: str, written: Callable[[float | None], str], *figure: float | None) -> Tile:
    value, low, high = figure
    span = "no interval" if low is None else f"{written(low)} to {written(high)}"
    return Tile(name, written(value), span)


def _confusion(data: RunsOnData) -> pd.DataFrame:
    """The featured run's labels in rows, and its verdicts in columns. Empty if too large."""
    if stored := data.featured.run.metrics.get("confusion"):
        return pd.DataFrame(stored, _OUTCOMES, _OUTCOMES)
    run, verdicts, kind = data.featured.run, data.featured.verdicts(), data.kind
    items = run.measured_items if run.has("pairs") else data.items
    both = [(data.label_of(i), kind.decision(verdicts[i.id])) for i in items if i.id in verdicts]
    cells: Counter[tuple[float, float]] = Counter(
        (floor(label + 0.5), inf if isinstance(decision, str) else floor(decision + 0.5))
        for label, decision in both
        if isinstance(label, int | float) and decision is not None
    )
    classes = sorted({value for cell in cells for value in cell})
    if len(classes) > _MOST_CLASSES:
        return pd.DataFrame()
    names = {value: "tie" if value == inf else kind.in_words(value) for value in classes}
    table = pd.DataFrame([[cells[row, to] for to in classes] for row in classes], classes, classes)
    return table.drop(index=inf, errors="ignore").rename(index=names, columns=names)
