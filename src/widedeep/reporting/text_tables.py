"""The tables that a report shows for one data set."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Any, Self

from widedeep.records import OUTCOMES
from widedeep.reporting.role_agreement import RoleAgreement
from widedeep.reporting.runs_on_data import NamedRun, RunsOnData
from widedeep.runs.metrics import metric
from widedeep.runs.sources import verdicts_of
from widedeep.stats import bias
from widedeep.stats.formats import count, dollars, duration, interval, number, percent
from widedeep.stats.intervals import Estimate
from widedeep.sweeps.answer import cell_rows, effect_columns, effect_rows


@dataclass(frozen=True)
class Cell:
    text: str
    value: float | None = None
    """What its column is sorted by, if not by its text."""


@dataclass(frozen=True)
class TextTable:
    title: str
    header: list[str]
    rows: list[list[Cell]]
    note: str = ""

    @classmethod
    def of(cls, title: str, rows: Sequence[Mapping[str, Any]], note: str = "") -> Self:
        """With a column for each key that any row has."""
        keys = list(dict.fromkeys(key for row in rows for key in row))
        return cls(title, keys, [[_cell(row.get(key, "")) for key in keys] for row in rows], note)


def effects(data: RunsOnData) -> TextTable:
    answer, rows = data.answer, []
    for effect, texts in zip(answer.effects, effect_rows(answer), strict=True):
        changes = [effect.kappa.value, effect.calls, effect.seconds, effect.cost_usd]
        rows.append(list(map(Cell, texts, [None, None, None, *changes, None])))
    note = f"Each change is paired on the same {data.noun}s, and averaged over the other keys."
    return TextTable("What each setting does", effect_columns(answer), rows, note)


def standings(data: RunsOnData) -> TextTable:
    words = {
        cell.run: row[-1]
        for cell, row in zip(data.answer.cells, cell_rows(data.answer), strict=True)
    }
    rows = [_standing(data, own, words[own.standing.run]) for own in data.runs]
    return TextTable.of("Runs", rows, "Cost is what a run needs on its own, cached or not.")


def roles(own: NamedRun, generated: bool, found: Sequence[RoleAgreement]) -> TextTable:
    rows = [
        {
            "task": row.task,
            "role": row.role,
            "pairs": row.pairs,
            "of the task's": _shown(row.share, percent),
            "scored": row.scored,
            "kappa": _estimate(row.kappa),
            "accuracy": _shown(row.accuracy, percent),
        }
        for row in found
    ]
    note = (
        f"Each task's commonest roles in {own.name}, by their own votes in the first layer. A role "
        "is scored on the pairs that had it, so two roles' figures are not a paired comparison."
    )
    title = f"{'Generated roles' if generated else 'Roles'} and their agreement with the labels"
    return TextTable.of(title, rows, note)


def breakdown(data: RunsOnData, by: str) -> Iterator[TextTable]:
    """Of the featured run by source, task or criterion, if it has several with a figure."""
    own = data.featured
    parts: Any = own.run.metrics.get(f"by_{by}", {})
    if by == "task" and parts == own.run.metrics["by_source"]:
        return
    if own.kind == "pairs":
        rows = [{by: name, **part} for name, part in parts.items() if part["scored"]]
    else:
        titles = {"kappa": data.answer.measure} | data.headlines
        known = [key for key in titles if any(part[key] is not None for part in parts.values())]
        rows = [
            {by: name, "items": part["pairs"], "scored": part["scored"]}
            | {_heading(titles[key]): _figure(part, key) for key in known}
            for name, part in parts.items()
            if known
        ]
    if len(rows) > 1:
        yield TextTable.of(f"Numbers by {by}", rows, f"For {own.name}.")


def alt_tests(data: RunsOnData) -> Iterator[TextTable]:
    rows = [
        {
            "run": own.name,
            "may replace a person": "yes" if test["passed"] else "no",
            "people beaten": Cell(f"{test['beaten']} of {test['people']}", test["beaten"]),
            "margin": test["margin"],
            "advantage": _figure(test, "advantage"),
        }
        for own in data.runs
        if (test := own.run.metrics.get("alt_test"))
    ]
    if rows:
        note = (
            "Each person is left out in turn. The advantage is the share of items on which the "
            "judge is at least as close to the others as that person."
        )
        yield TextTable.of("The alt-test", rows, note)


def method_tables(data: RunsOnData, own: NamedRun) -> Iterator[TextTable]:
    """What only some methods have, such as grades or how the debates ended."""
    for title, rows in own.run.metrics.get("tables", {}).items():
        if rows:
            yield TextTable.of(f"{title}: {own.name}" if len(data.runs) > 1 else title, rows)


def biases(data: RunsOnData) -> Iterator[TextTable]:
    """Of the featured run. A measure that its reviews can't support is left out."""
    if not (data.noun == "pair" and data.pairs and (reviews := data.featured.votes())):
        return
    positions = [
        {
            "judge": row.judge,
            "pairs": row.pairs,
            "same vote": _shown(row.consistent.value, percent),
            "favours first": _shown(row.first.value, percent),
            "favours second": _shown(row.second.value, percent),
            "lean, points": _points(row.lean),
        }
        for row in bias.position_bias(data.pairs, reviews)
    ]
    if positions:
        note = "Each pair was shown in both orders. A lean whose interval holds 0 may be noise."
        yield TextTable.of("Position", positions, note)
    final = bias.voters_of(data.pairs, reviews, verdicts_of(data.featured.run))[-1:]
    excesses = [
        {
            "response": name,
            "pairs": row.pairs,
            "wins by verdict": _shown(row.by_judge.value, percent),
            "wins by label": _shown(row.by_people.value, percent),
            "excess, points": _points(row.excess),
        }
        for name, measured in (
            ("the longer", bias.length_bias(final)),
            ("the judge's own", bias.self_enhancement(final)),
        )
        for row in measured
    ]
    if excesses:
        yield TextTable.of("Length and authorship", excesses, "A tie counts as half a win.")


def _standing(data: RunsOnData, own: NamedRun, place: str) -> dict[str, Any]:
    metrics = own.run.metrics
    row: dict[str, Any] = {"run": own.name}
    if data.table["scored"].any():
        row[data.answer.measure] = _estimate(own.standing.kappa)
        if metrics.get("auc") is not None:
            row["AUC"] = _figure(metrics, "auc")
        if len(data.runs) > 1:
            row["standing"] = place
    elif own.kind == "pairs":
        row["A / B / tie"] = " / ".join(count(metrics["verdicts"].get(o, 0)) for o in OUTCOMES)
    for key, title in data.headlines.items():
        row[_heading(title)] = _shown(metric(metrics, key), data.written)
    if own.kind == "best_of":
        row |= {"tied tops": metrics["tied"], "reviews": metrics["reviews"]}
    row["judged"] = Cell(f"{metrics['judged']:,} of {metrics['pairs']:,}", metrics["judged"])
    if data.table["order_consistency"].notna().any():
        row["same in both orders"] = _shown(metrics["order_consistency"], percent)
    row[f"cost of 1,000 {data.noun}s"] = _cost(data, own)
    if data.table["model_seconds"].any():
        row["model time"] = _shown(metrics["model_seconds"], duration)
    return row


def _cost(data: RunsOnData, own: NamedRun) -> Cell:
    amount, unit = data.costs[own], data.cost_unit
    return Cell(dollars(amount) if unit == "cost_usd" else f"{count(amount)} {unit}", amount)


def _cell(value: Any) -> Cell:
    if isinstance(value, float | None):
        return _shown(value, number)
    if isinstance(value, int) and not isinstance(value, bool):
        return _shown(value, count)
    return value if isinstance(value, Cell) else Cell(str(value))


def _shown(value: float | None, written: Callable[[float | None], str]) -> Cell:
    return Cell(written(value), value)


def _estimate(figure: Estimate, digits: int = 3) -> Cell:
    return Cell(interval(figure, digits), figure.value)


def _heading(title: str) -> str:
    return title if title.isupper() else title.lower()


def _figure(metrics: Mapping[str, Any], key: str) -> Cell:
    return _estimate(Estimate(metrics[key], metrics[f"{key}_low"], metrics[f"{key}_high"]))


def _points(share: Estimate) -> Cell:
    return _estimate(Estimate(*(part and 100 * part for part in astuple(share))), digits=1)
