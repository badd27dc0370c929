"""The tables that only a report has room for."""

from collections.abc import Iterator
from dataclasses import astuple, replace
from typing import Any, NamedTuple, cast

from widedeep.analysis.answer import place_of
from widedeep.analysis.role_agreement import RoleAgreement, role_agreement
from widedeep.analysis.set_answer import EXPENSES, WRITTEN_TOKEN_WORK
from widedeep.document import Quantity, Table
from widedeep.formats import duration, percent
from widedeep.judges.debate_results import ENDINGS
from widedeep.reporting.runs_on_data import NamedRun, RunsOnData
from widedeep.runs.summary import heading_of, method_tables
from widedeep.stats import bias
from widedeep.stats.intervals import Estimate

_COMMON_ROLE = 5
"""Questions. A rarer generated role may quote one of them, and these tables go to W&B."""


class RoleUsage(NamedTuple):
    run: NamedRun
    is_generated: bool
    roles: list[RoleAgreement]


def standings(data: RunsOnData) -> Table:
    rows = [_standing(data, named) for named in data.runs]
    note = f"Cost is what a run needs on its own, cached or not. {expense_note(data)}"
    return Table.of(rows, "Runs", note=note.strip())


def expense_note(data: RunsOnData) -> str:
    if data.answer.expense != "work":
        return ""
    return f"As work, a written token counts as {WRITTEN_TOKEN_WORK} read ones."


def of_method(named: NamedRun) -> Iterator[Table]:
    """For a run that is not the featured one."""
    for table in (*method_tables(named.run.metrics), *replayed_debates(named)):
        yield replace(table, title=f"{table.title}: {named.name}", is_detail=True)


def replayed_debates(named: NamedRun) -> Iterator[Table]:
    """A debate that was held here has this table among its metrics."""
    if named.endings and "undecided" not in named.run.metrics:
        yield Table.of(
            [{"ending": words, "pairs": n} for words, n in named.endings.items()], ENDINGS
        )


def role_usage(data: RunsOnData) -> Iterator[RoleUsage]:
    """Of the widest network for each source of roles. A narrower one has a part of its roles."""
    networks = data.table.dropna(subset="depth").query("roles != 'none'")
    widest = networks.sort_values("width", ascending=False, kind="stable")
    for at, source in widest.drop_duplicates(["roles", "models"])["roles"].items():
        named, is_generated = data.runs[cast(int, at)], source == "generated"
        fewest = _COMMON_ROLE if is_generated else 1
        if data.pairs and (agreement := role_agreement(data.pairs, named.votes(), fewest)):
            yield RoleUsage(named, is_generated, agreement)


def roles(usage: RoleUsage) -> Table:
    rows = [
        {
            "task": row.task,
            "role": row.role,
            "pairs": row.pairs,
            "of the task's": Quantity.of(row.share, percent),
            "scored": row.scored,
            "kappa": Quantity.of_estimate(row.kappa),
            "accuracy": Quantity.of(row.accuracy, percent),
        }
        for row in usage.roles
    ]
    note = (
        f"Each task's commonest roles in {usage.run.name}, by their own votes in the first layer. "
        "A role is scored on the pairs that had it, so two roles' figures are not a paired "
        "comparison."
    )
    title = "Generated roles" if usage.is_generated else "Roles"
    return Table.of(rows, f"{title} and their agreement with the labels", note=note)


def biases(data: RunsOnData) -> Iterator[Table]:
    """Of the featured run. A measure that its reviews can't support is left out."""
    if not (data.pairs and (reviews := data.featured.votes())):
        return
    positions = [
        {
            "judge": row.judge,
            "pairs": row.pairs,
            "same vote": Quantity.of(row.consistent.value, percent),
            "favours first": Quantity.of(row.first.value, percent),
            "favours second": Quantity.of(row.second.value, percent),
            "lean, points": _points(row.lean),
        }
        for row in bias.position_bias(data.pairs, reviews)
    ]
    if positions:
        note = "Each pair was shown in both orders. A lean whose interval holds 0 may be noise."
        yield Table.of(positions, "Position", note=note)
    final = bias.voters_of(data.pairs, reviews, data.featured.run.verdicts)[-1:]
    excesses = [
        {
            "response": name,
            "pairs": row.pairs,
            "wins by verdict": Quantity.of(row.by_judge.value, percent),
            "wins by label": Quantity.of(row.by_people.value, percent),
            "excess, points": _points(row.excess),
        }
        for name, measured in (
            ("the longer", bias.length_bias(final)),
            ("the judge's own", bias.self_enhancement(final)),
        )
        for row in measured
    ]
    if excesses:
        yield Table.of(excesses, "Length and authorship", note="A tie counts as half a win.")


def _standing(data: RunsOnData, named: NamedRun) -> dict[str, Any]:
    metrics, kind = named.run.metrics, data.kind
    row: dict[str, Any] = {"run": named.name}
    if data.table["scored"].any():
        row[kind.measure] = Quantity.of_estimate(named.standing.kappa)
        if metrics.get("auc") is not None:
            row["AUC"] = Quantity.of_metric(metrics, "auc")
        if len(data.runs) > 1:
            row["standing"] = place_of(named.standing, data.answer)
    for key, title in data.headlines.items():
        row[heading_of(title)] = Quantity.of(metrics.get(key), kind.written)
    row |= kind.counts_shown(metrics)
    row["judged"] = Quantity(f"{metrics['judged']:,} of {metrics['pairs']:,}", metrics["judged"])
    if data.table["order_consistency"].notna().any():
        row["same in both orders"] = Quantity.of(metrics["order_consistency"], percent)
    row[f"{EXPENSES[data.answer.expense]} for 1,000 {kind.noun}s"] = data.expense_of(named)
    # Where tokens are known they are the fairer measure: the first run pays for shared prefixes.
    if data.table["work"].isna().any() and data.table["model_seconds"].any():
        row["model time"] = Quantity.of(named.standing.seconds, duration)
    return row


def _points(share: Estimate) -> Quantity:
    return Quantity.of_estimate(
        Estimate(*(part and 100 * part for part in astuple(share))), digits=1
    )
