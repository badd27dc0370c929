"""The content of a report, which the HTML page and the W&B Report both show."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import floor, inf
from typing import NamedTuple, Self, cast

import pandas as pd
from matplotlib.figure import Figure

from widedeep.errors import InputError
from widedeep.reporting import text_tables
from widedeep.reporting.figures import runs as figures
from widedeep.reporting.outcomes import in_words, said_by
from widedeep.reporting.role_agreement import RoleAgreement, role_agreement
from widedeep.reporting.runs_on_data import NamedRun, RunsOnData, runs_by_data
from widedeep.reporting.table import confusion_table, network_grids, runs_table
from widedeep.reporting.text_tables import TextTable
from widedeep.runs.folder import RunFolder
from widedeep.runs.metrics import metric
from widedeep.runs.sources import is_fitted
from widedeep.runs.summary import doubts, remarks
from widedeep.stats.formats import count, counted, dollars, listed, number, with_interval
from widedeep.sweeps.answer import Answer, answer, diagnosis, evidence, finding, headline, outcome
from widedeep.sweeps.run_set import RunSet

_SIZE = (4.7, 3.0)
"""Inches: small, so that the type can still be read at the width of a phone."""
_COMMON_ROLE = 5
"""Questions. A rarer generated role may quote one of them, and these tables go to W&B."""
_MOST_GRIDS, _MOST_PARTS, _MOST_CLASSES = 16, 40, 11


class Tile(NamedTuple):
    name: str
    value: str
    detail: str


class Chart(NamedTuple):
    title: str
    caption: str
    figure: Figure


class _RoleUsage(NamedTuple):
    run: NamedRun
    generated: bool
    roles: list[RoleAgreement]


@dataclass(frozen=True)
class DataSection:
    """Everything about one data set."""

    data: RunsOnData
    finding: str
    evidence: list[str]
    effects: TextTable
    tiles: list[Tile]
    charts: list[Chart]
    tables: list[TextTable]
    details: list[TextTable]
    """Tables that few readers will want."""
    biases: list[TextTable]
    failures: list[tuple[str, str]]
    """Each with the runs that it befell."""

    @classmethod
    def of(cls, data: RunsOnData) -> Self:
        featured, *others = data.runs
        usages = sorted(_role_usage(data), key=lambda usage: not usage.generated)
        return cls(
            data,
            " ".join([*_without_labels(data), finding(data.answer)]),
            list(evidence(data.answer)),
            text_tables.effects(data),
            list(_tiles(data)),
            [*_charts(data), *(_role_chart(usage) for usage in usages if usage.generated)],
            [
                text_tables.standings(data),
                *text_tables.breakdown(data, "criterion"),
                *text_tables.alt_tests(data),
                *text_tables.method_tables(data, featured),
                *(text_tables.roles(*usage) for usage in usages),
            ],
            [
                *text_tables.breakdown(data, "source"),
                *text_tables.breakdown(data, "task"),
                *(table for own in others for table in text_tables.method_tables(data, own)),
            ],
            list(text_tables.biases(data)),
            _failures(data),
        )

    @property
    def command(self) -> str | None:
        """The line that runs the recommended cell, where there was a choice."""
        chosen = self.data.answer.recommended
        return chosen.command if chosen and len(self.data.runs) > 1 else None


@dataclass(frozen=True)
class Content:
    runs: RunSet
    answer: Answer
    sections: list[DataSection]
    studies: list[TextTable]

    @classmethod
    def of(cls, runs: RunSet) -> Self:
        try:
            table, found = runs_table(runs.folders), answer(runs)
            sections = [
                DataSection.of(data) for data in runs_by_data(runs, found, table)
            ]
            return cls(runs, found, sections, list(_studies(runs)))
        except KeyError as error:
            raise InputError(f"A metrics.json lacks {error}. Repeat the run.") from None

    @property
    def finding(self) -> str:
        if len(self.sections) == 1:
            return self.sections[0].finding
        if self.sections or not self.studies:
            return headline(self.answer)
        names = list(dict.fromkeys(table.title for table in self.studies))
        rows = counted(sum(len(table.rows) for table in self.studies), "row")
        kind = "study" if len(names) == 1 else "studies"
        return f"The {listed(names)} {kind} gave {rows} of results."

    @property
    def noun(self) -> str:
        return "item" if any(own.data.noun == "item" for own in self.sections) else "pair"

    @property
    def cautions(self) -> list[str]:
        """What a reader must know before trusting the finding."""
        named = [own for section in self.sections for own in section.data.runs]
        found = [
            f"{counted(len(table.rows), 'cell')} of the sweep {what}, so the answer is incomplete."
            for what, table in self.unfinished.items()
        ]
        found += self.answer.remarks()
        found += [sentence for own in self.answer.sets for sentence in diagnosis(own)]
        # The answer has warned of a small sample, once for each data set.
        found += [doubt for own in named for doubt in doubts({**own.run.metrics, "scored": 0})]
        if any(is_fitted(own.run) for own in named):
            found.append(
                "A fitted panel's kappa is too high on pairs whose labels it was fitted on."
            )
        found += [
            f"The runs on {section.data.name} came without pairs.jsonl, so there are no texts, "
            "paired tests or bias measures. Repeat the runs to restore it."
            for section in self.sections
            if not section.data.items
        ]
        return list(dict.fromkeys(found))

    @property
    def unfinished(self) -> dict[str, TextTable]:
        """The cells without a result, by what became of them."""
        rows = defaultdict(list)
        for cell in self.runs.unfinished:
            rows[outcome(cell)].append({"cell": cell.name, "cause": cell.error})
        return {what: TextTable.of(what.capitalize(), own) for what, own in rows.items()}

    @property
    def folders(self) -> TextTable:
        rows = [
            {"run": own.name, "data": section.data.name, "folder": own.run.name}
            for section in self.sections
            for own in section.data.runs
        ]
        note = "Each folder's config.yaml has all of the run's settings."
        return TextTable.of("Run folders", rows, note)


def _without_labels(data: RunsOnData) -> Iterator[str]:
    """What the judge made of the responses, where nothing says whether it is right."""
    metrics = data.featured.run.metrics
    name = f"The run {data.featured.name}" if len(data.runs) > 1 else "The judge"
    if metrics["scored"] or not metrics["judged"]:
        return
    if data.featured.kind != "pairs":
        yield f"{name} {_on_items(data)}."
        return
    rows = metrics.get("scores") or metrics.get("win_rates") or []
    if known := [row for row in rows if row["mean"]["value"] is not None]:
        best, *others = known
        measure = "a mean grade" if metrics.get("scores") else "a win rate"
        low, highs = best["mean"]["low"], [row["mean"]["high"] for row in others]
        clear = low is not None and all(high is not None and high < low for high in highs)
        overlap = "" if clear else ", though its interval does not clear the others"
        place = f", the highest of {len(known)} models{overlap}" if others else ""
        figure = with_interval(**best["mean"], digits=2)
        yield f"{name} gives {best['model']} {measure} of {figure}{place}."
    elif metrics["verdicts"]:
        models = {(pair.model_a, pair.model_b) for pair in data.pairs}
        first, second = models.pop() if len(models) == 1 else (None, None)
        a, b = (metrics["verdicts"].get(side, 0) for side in "ab")
        yield (
            f"{name} prefers {first or 'response A'} in {a:,} of "
            f"{counted(metrics['judged'], 'pair')} and {second or 'response B'} in {b:,}."
        )


def _on_items(data: RunsOnData) -> str:
    metrics = data.featured.run.metrics
    items = counted(metrics["judged"], "item")
    if data.answer.kind == "best_of":
        return f"finds one best response for {metrics['judged'] - metrics['tied']:,} of {items}"
    key, title = next(iter(data.headlines.items()))
    return f"gives a {title.lower()} of {data.written(metric(metrics, key))} on {items}"


def _tiles(data: RunsOnData) -> Iterator[Tile]:
    metrics, kappa = data.featured.run.metrics, data.featured.standing.kappa
    if metrics["scored"]:
        yield _tile(data.answer.measure.capitalize(), number, kappa.value, kappa.low, kappa.high)
    for key, title in data.headlines.items():
        estimate = (metric(metrics, key + end) for end in ("", "_low", "_high"))
        yield _tile(title, data.written, *estimate)
    yield Tile("Judged", count(metrics["judged"]), f"of {counted(metrics['pairs'], data.noun)}")
    cost, unit = data.costs[data.featured], data.cost_unit
    if unit == "cost_usd":
        yield Tile("Cost", dollars(cost), f"for 1,000 {data.noun}s")
    else:
        yield Tile(unit.capitalize(), count(cost), f"for 1,000 {data.noun}s")


def _tile(name: str, written: Callable[[float | None], str], *figure: float | None) -> Tile:
    value, low, high = figure
    span = "no interval" if low is None else f"{written(low)} to {written(high)}"
    return Tile(name, written(value), span)


def _charts(data: RunsOnData) -> Iterator[Chart]:
    featured, answered, measure = data.featured, data.answer, data.answer.measure.capitalize()
    if featured.standing.kappa.value is not None:
        picks = {
            f"the highest {data.answer.measure}": answered.best,
            "recommended": answered.recommended,
        }
        marked = {cell.name: words for words, cell in picks.items() if cell}
        figure = figures.kappa_against_cost(data.table, _SIZE, marked)
        yield Chart(f"{measure} against cost", "Higher and further left is better.", figure)
    if grids := network_grids(data.table):
        caption = f"{measure}, on one scale of colours that spans the 95% intervals."
        if len(grids) > _MOST_GRIDS:
            caption += f" {len(grids) - _MOST_GRIDS} of the {len(grids)} grids are left out."
        yield Chart(
            "Width by depth", caption, figures.width_by_depth(grids[:_MOST_GRIDS], _SIZE[0])
        )
    metrics = featured.run.metrics
    for by, parts in (("source", metrics["by_source"]), ("task", metrics["by_task"])):
        if 1 < sum(bool(part["scored"]) for part in parts.values()) <= _MOST_PARTS:
            caption = (
                f"Scored {data.noun}s are in brackets. Where they are few, it is mostly noise."
            )
            yield Chart(f"By {by}", caption, figures.per_source(data.table[:2], by, _SIZE[0]))
            break
    if not (counts := _confusion(data)).empty:
        rounded = " Ratings are rounded." * (featured.kind == "rating")
        caption = f"{data.noun.capitalize()}s, and their share of each label.{rounded}"
        figure = figures.confusion_matrix(counts, _SIZE)
        yield Chart("Confusion matrix", f"{caption} Run: {featured.name}.", figure)


def _confusion(data: RunsOnData) -> pd.DataFrame:
    """The featured run's labels in rows, and its verdicts in columns. Empty if too large."""
    own = data.featured
    if own.kind == "pairs":
        counts = own.run.metrics["confusion"]
        return confusion_table(counts) if counts else pd.DataFrame()
    verdicts = own.verdicts()
    both = [(item.label, said_by(verdicts.get(item.id))) for item in data.items]
    cells: Counter[tuple[float, float]] = Counter(
        (floor(label + 0.5), inf if isinstance(said, str) else floor(said + 0.5))
        for label, said in both
        if isinstance(label, int | float) and said is not None
    )
    classes = sorted({value for cell in cells for value in cell})
    if len(classes) > _MOST_CLASSES:
        return pd.DataFrame()
    names = {value: "tie" if value == inf else in_words(value, own.kind) for value in classes}
    table = pd.DataFrame([[cells[row, to] for to in classes] for row in classes], classes, classes)
    return table.drop(index=inf, errors="ignore").rename(index=names, columns=names)


def _role_usage(data: RunsOnData) -> Iterator[_RoleUsage]:
    """Of the widest network for each source of roles. A narrower one has a part of its roles."""
    networks = data.table.dropna(subset="depth").query("roles != 'none'")
    widest = networks.sort_values("width", ascending=False, kind="stable")
    for at, source in widest.drop_duplicates(["roles", "models"])["roles"].items():
        own = data.runs[cast(int, at)]
        fewest = _COMMON_ROLE if source == "generated" else 1
        if own.kind == "pairs" and (found := role_agreement(data.pairs, own.votes(), fewest)):
            yield _RoleUsage(own, source == "generated", found)


def _role_chart(usage: _RoleUsage) -> Chart:
    caption = f"Each task's commonest, as shares of its pairs. Run: {usage.run.name}."
    return Chart("Generated roles by task", caption, figures.roles_by_task(usage.roles, _SIZE[0]))


def _failures(data: RunsOnData) -> list[tuple[str, str]]:
    befell = defaultdict(list)
    for own in data.runs:
        for remark in remarks(own.run.metrics):
            if remark not in doubts(own.run.metrics):
                befell[remark].append(own.name)
    return [("; ".join(names), remark) for remark, names in befell.items()]


def _studies(runs: RunSet) -> Iterator[TextTable]:
    for folder in runs.folders:
        if isinstance(folder, RunFolder) and "study" in folder.metrics:
            settings = ", ".join(
                f"{key}={value}"
                for key, value in folder.config.get("study", {}).items()
                if key not in ("_target_", "name") and isinstance(value, str | int | float)
            )
            note = f"{folder.name}: {settings}" if settings else folder.name
            yield TextTable.of(folder.metrics["study"], folder.metrics["rows"], note)
