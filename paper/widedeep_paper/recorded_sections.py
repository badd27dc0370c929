"""The sections on recorded judges, each named after its experiment."""

from collections import Counter
from typing import Any

from widedeep.document import Table
from widedeep.research.published import MATCH, MISMATCH, as_published, check, claims
from widedeep.research.published_figures import OurFigure
from widedeep_paper import plots
from widedeep_paper.paired_comparisons import WHOLE_PANEL
from widedeep_paper.parts import (
    Row,
    Section,
    first_of_each,
    grouped,
)
from widedeep_paper.tracking import TrackedExperiment


def recorded_width(tracked: TrackedExperiment, singles: TrackedExperiment) -> Section:
    sets = grouped(tracked.rows, "data")
    alone = grouped((row for row in singles.rows if row["members"] != WHOLE_PANEL), "data")
    best = {name: max(alone[name], key=lambda row: row["kappa"]) for name in sets}
    facts = {}
    for name, runs in sets.items():
        widest = max(run["width"] for run in runs)
        whole = {run["aggregation"]: run for run in runs if run["width"] == widest}
        facts[name] = {
            "kappa": whole["mean"]["kappa"],
            "best_kappa": best[name]["kappa"],
            "longer_kappa": whole["mean"]["longer_kappa"],
            "best_minus_all": _lead(singles, best[name], "members"),
            "vote_minus_mean": _lead(tracked, whole["vote"], "aggregation"),
        }
    return Section(facts, {"": plots.width(sets, best)})


def _lead(tracked: TrackedExperiment, run: Row, factor: str, measure: str = "kappa") -> Any:
    """Of the run over its baseline in that factor."""
    return (tracked.comparison(run["run"], factor) or {})[measure]


def position_bias(tracked: TrackedExperiment) -> Section:
    rows = tracked.rows
    facts = {
        "judges": len(rows),
        "least_consistent": min(row["consistent"] for row in rows),
        "most_consistent": max(row["consistent"] for row in rows),
        "favour_first": sum(row["lean_low"] > 0 for row in rows),
        "favour_second": sum(row["lean_high"] < 0 for row in rows),
    }
    return Section(facts, {"": plots.position(grouped(rows, "data"))})


def recorded_racing(tracked: TrackedExperiment) -> Section:
    by_rule = {(row["samples"] > 1, row["early_stop"]): row for row in tracked.rows}
    one, many, racing = by_rule[False, False], by_rule[True, False], by_rule[True, True]
    facts = {
        name: {key: run[key] for key in ("accuracy", "accuracy_shared", "reviews", "samples")}
        for name, run in (("one", one), ("many", many), ("racing", racing))
    }
    leads = {
        "many_minus_one": _lead(tracked, many, "samples", "accuracy"),
        "racing_minus_many": _lead(tracked, racing, "early_stop", "accuracy"),
    }
    return Section({**facts, **leads, "items": many["scored"]})


def debate_rounds(tracked: TrackedExperiment) -> Section:
    criteria = grouped(tracked.rows, "criterion")
    opening, last = criteria["all"][0], criteria["all"][-1]
    facts = {**last, "opening": opening}
    return Section(facts, {"": plots.debate(criteria)})


def published(tracked: TrackedExperiment) -> Section:
    ours = {(row["computation"], row["key"]): row["ours"] for row in tracked.rows}
    computed = {None, *(computation for computation, _ in ours)}
    compared = [
        check(claim, OurFigure(ours[claim.computation, claim.key] if claim.computation else None))
        for claim in claims()
        if claim.published and claim.computation in computed
    ]
    statuses = Counter(row.status for row in compared)
    rows = [
        [row.source, row.claim, str(row.published), as_published(row.ours) or "–", row.status]
        for row in compared
    ]
    narrow, wide = published_kappas()
    facts = {
        "matched": statuses[MATCH],
        "matchable": statuses[MATCH] + statuses[MISMATCH],
        "inputs_differ": statuses["inputs differ"],
        "not_reproduced": statuses["not reproduced"],
        "narrow": narrow,
        "wide": wide,
    }
    header = ["Source", "Figure", "Published", "Ours", "Status"]
    return Section(facts, tables={"figures": Table(header, first_of_each(rows), align="llrrl")})


def published_kappas() -> tuple[float, float]:
    """WideDeep's own, for one narrow layer and for two wide ones."""
    values = {claim.key: float(claim.published) for claim in claims() if claim.published}
    return values["narrow"], values["wide"]
