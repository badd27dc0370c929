"""The section on the second study: does width pay when neurons know different things?"""

from typing import Any

from widedeep.document import Table
from widedeep.formats import count, number
from widedeep.stats.intervals import Estimate
from widedeep_paper.diversity import CHINESE, ENGLISH
from widedeep_paper.parts import (
    LONGER,
    Row,
    Section,
    estimate,
    facts_of,
    first_of_each,
    grouped,
    score,
)
from widedeep_paper.tracking import TrackedExperiment

_TITLES = {ENGLISH: "English", CHINESE: "Chinese"}
_ARMS = {
    "single": "One judge",
    "fixed": "Fixed roles",
    "generated": "Generated roles",
    "deep": "The same, two layers",
    "no_reference": "The same, no reference",
    "granite": "Granite, fixed roles",
    "both_models": "Both models",
    "length": LONGER,
    "overlap": "Overlap with the reference",
}
_MEASURES = {"auc": "AUC", "kappa": "kappa"}


def second_study(english: TrackedExperiment, chinese: TrackedExperiment) -> Section:
    facts = {"english": _of_part(english), "chinese": _of_part(chinese)}
    committed = [
        [_TITLES[row["experiment"]], row["title"]]
        + [estimate(**row[measure], digits=3) for measure in _MEASURES]
        + [_shows(row)]
        for part in (english, chinese)
        for row in part.analyses["committed"]
    ]
    header = ["Part", "Comparison", "Difference in AUC", "Difference in kappa", "It shows"]
    tables = {
        "committed": Table(header, first_of_each(committed), align="llrrl"),
        "english": _arms(facts["english"]["arms"]),
        "chinese": _arms(facts["chinese"]["arms"]),
    }
    return Section(facts, tables=tables)


def _of_part(tracked: TrackedExperiment) -> dict[str, Any]:
    networks = {
        row["run"]: {**row, "member_auc": row["auc"] - row["auc_over_typical"]}
        for row in tracked.analyses["networks"]
    }
    sources = grouped(tracked.analyses["sources"], "arm")
    arms = {
        arm: {**networks.get(run.name, {}), **facts_of(run.metrics)}
        | {"sources": {row["source"]: row for row in sources.get(arm, ())}}
        for run in tracked.runs
        if (arm := run.config["arm"])
    }
    committed = {f"{row['arm']}-{row['baseline']}": row for row in tracked.analyses["committed"]}
    return {
        "pairs": tracked.rows[0]["pairs"],
        "max_chars": tracked.runs[0].config["data"]["max_chars"],
        "arms": arms,
        "committed": committed,
    }


def _shows(comparison: Row) -> str:
    signs = {name: Estimate(**comparison[measure]).sign for measure, name in _MEASURES.items()}
    shown = [
        f"a {'gain' if sign > 0 else 'loss'} in {name}" for name, sign in signs.items() if sign
    ]
    return ", ".join(shown) or "neither"


def _arms(arms: Row) -> Table:
    """With each source's kappa where that was tracked, and else with the cost."""
    sources = list(arms["single"]["sources"])
    rows = []
    for name, arm in arms.items():
        within = [estimate(**arm["sources"][source]["kappa"]) for source in sources]
        rows.append(
            [
                _ARMS[name],
                number(arm["effective"], 1) if arm["calls"] else "",
                score(arm["auc"]["value"]),
                estimate(**arm["kappa"]),
                *(within or [number(arm["calls"], 1), count(arm["tokens"])]),
                ", ".join(arm["flags"]),
            ]
        )
    beside = [source.replace("_", " ").capitalize() for source in sources] or ["Calls", "Tokens"]
    header = ["Judge", "Worth", "AUC", "Kappa", *beside, "Flagged for"]
    return Table(header, rows, align="l" + "r" * (len(header) - 2) + "l")
