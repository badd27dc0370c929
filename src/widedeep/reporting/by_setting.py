"""Agreement, time and cost by each swept key: as a table, and as plots for a viewer of runs."""

from collections.abc import Iterator, Mapping, Sequence

from widedeep.analysis.answer import WORK
from widedeep.analysis.contrasts import DEPTH, WIDTH
from widedeep.analysis.set_answer import Standing, Step
from widedeep.document import Block, Plot, Plots, Quantity, Remark, Table
from widedeep.formats import count, dollars, duration
from widedeep.reporting.runs_on_data import NamedRun, RunsOnData
from widedeep.reporting.tables import expense_note
from widedeep.runs.naming import spelled

_NAMES = {WIDTH: "width", DEPTH: "depth", "llm.model": "model"}
_LOGGED_EXPENSES = {
    "cost_usd": ("cost_usd", "cost"),
    "work": ("prompt_tokens", "tokens read"),
    "calls": ("calls", "calls"),
}
"""For each measure of cheapness, the nearest metric that a run has, and its name."""
_SINGLE = "a single judge"
_ABOUT = (
    "Each row is one cell, so nothing is averaged. A table's cells are as alike as the sweep has "
    "them, and as near as can be to the single judge, or else to the cheapest cell. A change is "
    "paired with the first row, and its interval allows for the number of cells. Calls, time and "
    "cost are those of running alone."
)
_NO_TIME = (
    "The cells' own time is unknown, since a local model reads a prefix once for all the cells "
    "that share it. Work in tokens stands for it."
)


def by_setting(data: RunsOnData) -> Iterator[Block]:
    if not data.answer.ladders:
        return
    is_shared = any(
        named.standing.seconds is None and named.run.metrics["model_seconds"] for named in data.runs
    )
    yield Remark(f"{_ABOUT} {_NO_TIME} {expense_note(data)}".strip() if is_shared else _ABOUT)
    run_of = {named.name: named for named in data.runs}
    for key, steps in data.answer.ladders.items():
        by = f"by {_NAMES.get(key, key)}"
        runs = {spelled({key: step.value} | step.also): run_of[step.cell.name] for step in steps}
        if len(runs) < len(steps):  # Long values were shortened to the same words.
            runs = {step.cell.name: run_of[step.cell.name] for step in steps}
        single = data.answer.single
        if single and single not in [step.cell for step in steps]:
            runs[_SINGLE] = run_of[single.name]
        yield _table(data, key, steps, runs, by.capitalize())
        groups = {name: [named.run.name] for name, named in runs.items()}
        yield Plots(groups, list(_bars(data, list(runs.values()), by)))


def plots_of_runs(data: RunsOnData) -> Plots:
    """A point whose kappa or cost is unknown is left out by the viewer."""
    metrics = ["kappa", "kappa_low", "kappa_high", *data.headlines, "judged", "calls", "cost_usd"]
    known = [key for key in metrics if any(n.run.metrics.get(key) is not None for n in data.runs)]
    cost, unit = _LOGGED_EXPENSES[data.answer.expense]
    plot = Plot(f"{data.kind.measure.capitalize()} against {unit}", "kappa", against=cost)
    names = [named.run.name for named in data.runs]
    return Plots({data.name: names}, [plot] if "kappa" in known else [], known)


def _table(
    data: RunsOnData, key: str, steps: Sequence[Step], runs: Mapping[str, NamedRun], title: str
) -> Table:
    answer, cells = data.answer, [named.standing for named in runs.values()]
    changes = {step.cell.name: step.change for step in steps}
    rows = []
    for name, cell in zip(runs, cells, strict=True):
        row: dict[str, object] = {key: name}
        if cell == answer.single and name != _SINGLE:
            row[key] = f"{name} ({_SINGLE})"
        if answer.best:
            change = changes.get(cell.name)
            row[answer.measure] = Quantity.of_estimate(cell.kappa)
            row["change"] = Quantity.of_estimate(change.kappa) if change else ""
            row["what it shows"] = change.outcome if change else ""
        rows.append(row | _expenses(cell, cells))
    if answer.longer.value is not None:
        longer = {key: "the longer response", answer.measure: Quantity.of_estimate(answer.longer)}
        rows.append({**longer, "calls": 0})
    note = f"The first row is {cells[0].name}."
    if answer.single and _SINGLE in runs:
        note += f" The single judge is {answer.single.name}."
    return Table.of(rows, title, note=note)


def _expenses(cell: Standing, cells: Sequence[Standing]) -> dict[str, Quantity]:
    expenses = {"calls": Quantity.of(cell.calls, count)}
    if any(other.seconds for other in cells):
        expenses["model time"] = Quantity.of(cell.seconds, duration)
    if any(other.work for other in cells):
        expenses[WORK] = Quantity.of(cell.work, count)
    return expenses | {"cost": Quantity.of(cell.cost_usd, dollars)}


def _bars(data: RunsOnData, runs: Sequence[NamedRun], by: str) -> Iterator[Plot]:
    """Only of what every run knows, since a missing bar would read as 0."""

    def known(key: str) -> bool:
        values = [named.run.metrics.get(key) for named in runs]
        return None not in values and any(values)

    if known("kappa"):
        yield Plot(f"{data.kind.measure.capitalize()} {by}", "kappa")
    if known("model_seconds") and all(named.standing.seconds is not None for named in runs):
        yield Plot(f"Model time {by}, in seconds", "model_seconds")
    else:
        for key, verb in (("prompt_tokens", "read"), ("completion_tokens", "written")):
            if known(key):
                yield Plot(f"Tokens {verb} {by}, in place of time", key)
    if known("cost_usd"):
        yield Plot(f"Cost {by}, in dollars", "cost_usd")
    elif known("calls"):
        yield Plot(f"Calls {by}, in place of cost", "calls")
