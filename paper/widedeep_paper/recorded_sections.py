"""The sections on recorded judges, each named after its experiment."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from widedeep.document import Table
from widedeep.formats import count, number, percent
from widedeep.judges.longer import Longer
from widedeep.research.published import MATCH, MISMATCH, as_published, check, claims
from widedeep.research.published_figures import OurFigure
from widedeep_paper import plots
from widedeep_paper.directions import Direction, difference, reversed_difference
from widedeep_paper.paired_comparisons import WHOLE_PANEL
from widedeep_paper.parts import (
    NOT_RUN,
    Row,
    Section,
    data_name,
    first_of_each,
    grouped,
    kappa_of,
    score,
    ties_of,
)
from widedeep_paper.tracking import TrackedExperiment


def recorded_width(tracked: TrackedExperiment, singles: TrackedExperiment) -> Section:
    sets = grouped(tracked.rows, "data")
    alone = grouped((row for row in singles.rows if row["members"] != WHOLE_PANEL), "data")
    best = {name: max(alone[name], key=lambda row: row["kappa"]) for name in sets}
    facts: dict[str, dict[str, Any]] = {
        name: _whole_panel(tracked, runs)
        | {
            "best_judge": best[name]["members"].partition("/")[0].replace("gpt", "GPT"),
            "best_kappa": kappa_of(best[name]),
            "against_best": reversed_difference(singles.comparison(best[name]["run"], "members")),
        }
        for name, runs in sets.items()
    }
    rows = []
    for name, of_set in facts.items():
        for title, key in (
            ("a random judge", "against_one"),
            ("the longer response", "against_longer"),
        ):
            rows.append(
                [data_name(name), title, of_set["vote"][key]["by"], of_set["mean"][key]["by"]]
            )
        rows.append(
            [data_name(name), "the best single judge", NOT_RUN, of_set["against_best"]["by"]]
        )
    table = Table(
        ["Set", "Whole panel minus", "Voting", "Averaging"], first_of_each(rows), align="llrr"
    )
    return Section(facts, {"": plots.width(sets, best)}, {"gains": table})


def _whole_panel(tracked: TrackedExperiment, runs: Sequence[Row]) -> dict[str, Any]:
    widest = max(run["width"] for run in runs)
    whole = {run["aggregation"]: run for run in runs if run["width"] == widest}
    rules = {
        rule: {
            "kappa": kappa_of(run),
            "ties": ties_of(run),
            "against_one": difference(tracked.comparison(run["run"], "width")),
            "against_longer": difference(tracked.comparison(run["run"], Longer.name)),
        }
        for rule, run in whole.items()
    }
    return rules | {
        "pairs": count(runs[0]["pairs"]),
        "judges": widest,
        "random_judge": kappa_of(min(runs, key=lambda run: run["width"])),
        "longer": score(whole["mean"]["longer_kappa"]),
        "vote_against_mean": difference(tracked.comparison(whole["vote"]["run"], "aggregation")),
    }


def position_bias(tracked: TrackedExperiment) -> Section:
    rows = tracked.rows
    ranked = sorted(rows, key=lambda row: row["consistent"])
    least, most = (
        {
            "judge": row["judge"],
            "data": data_name(row["data"]),
            "consistent": percent(row["consistent"], 0),
        }
        for row in (ranked[0], ranked[-1])
    )
    facts = {
        "judges": len(rows),
        "least": least,
        "most": most,
        "favour_first": sum(row["lean_low"] > 0 for row in rows),
        "favour_second": sum(row["lean_high"] < 0 for row in rows),
    }
    return Section(facts, {"": plots.position(grouped(rows, "data"))})


def recorded_racing(tracked: TrackedExperiment) -> Section:
    def in_accuracy(run: Row, factor: str) -> Direction:
        return difference(tracked.comparison(run["run"], factor), "accuracy", digits=3)

    by_rule = {(row["samples"] > 1, row["early_stop"]): row for row in tracked.rows}
    one, many, racing = by_rule[False, False], by_rule[True, False], by_rule[True, True]
    facts = {
        name: {"strict": percent(run["accuracy"]), "shared": percent(run["accuracy_shared"])}
        for name, run in (("one", one), ("many", many), ("racing", racing))
    }
    return Section(
        facts
        | {
            "items": count(many["scored"]),
            "samples": many["samples"],
            "share_of_grades": percent(racing["reviews"] / many["reviews"], 0),
            "many_against_one": in_accuracy(many, "samples"),
            "racing_against_many": in_accuracy(racing, "early_stop"),
        }
    )


def debate_rounds(tracked: TrackedExperiment) -> Section:
    criteria = grouped(tracked.rows, "criterion")
    opening, last = criteria["all"][0], criteria["all"][-1]
    facts = {
        "debates": count(last["pairs"]),
        "rounds": last["rounds"],
        "opening": percent(opening["consensus"], 0),
        "final": percent(last["consensus"], 0),
        "overturned": count(last["overturned"]),
        "opening_calls": number(opening["calls_per_pair"], 1),
        "final_calls": number(last["calls_per_pair"], 1),
    }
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
        "narrow": score(narrow),
        "wide": score(wide),
    }
    header = ["Source", "Figure", "Published", "Ours", "Status"]
    return Section(facts, tables={"figures": Table(header, first_of_each(rows), align="llrrl")})


def published_kappas() -> tuple[float, float]:
    """WideDeep's own, for one narrow layer and for two wide ones."""
    values = {claim.key: float(claim.published) for claim in claims() if claim.published}
    return values["narrow"], values["wide"]
