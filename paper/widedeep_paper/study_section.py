"""The section on the first study: what width, depth, roles and aggregation do."""

from collections.abc import Sequence
from typing import Any

from widedeep.document import Table
from widedeep.formats import count, number
from widedeep_paper import original_layout, plots
from widedeep_paper.parts import (
    ABSENT,
    LONGER,
    Section,
    estimate,
    facts_of,
    first_of_each,
    grouped,
    kappa_of,
    score,
)
from widedeep_paper.study_design import COMMITTED, UNDER_MEAN, Committed
from widedeep_paper.study_parts import Part
from widedeep_paper.timings import Timings
from widedeep_paper.tracking import TrackedExperiment

_RULES = ("vote", "mean", "swap")


def local_study(*experiments: TrackedExperiment) -> Section:
    timings = Timings.read()
    mixed, chinese, written = parts = [Part(tracked, timings) for tracked in experiments]
    compared = [(row, part) for row in COMMITTED for part in parts if part.has(row)]
    facts = {
        "mixed": _of_part(mixed),
        "chinese": _of_part(chinese),
        "written": _of_part(written),
        "committed": [
            {"key": f"{row.key}-{part.title}", **part.comparison(row)["kappa"]}
            for row, part in compared
        ],
        "timed_pairs": timings.pairs,
        "machine": timings.machine,
    }
    # The set has a few Chinese pairs, and the report must not need a font for their roles.
    roles = grouped((r for r in mixed.tracked.analyses["roles"] if r["role"].isascii()), "width")
    figures = {
        "neurons": original_layout.neurons([mixed, chinese]),
        "roles": plots.roles(roles[max(roles)]),
    }
    tables = {
        "committed": _committed(compared),
        "networks": _networks(parts),
        "methods": original_layout.methods(mixed),
        "grid": original_layout.grid(mixed),
    }
    return Section(facts, figures, tables)


def _of_part(part: Part) -> dict[str, Any]:
    """A network goes by a name such as generated-2x2, and holds its run under each rule."""
    analysed = {row["run"]: row for row in part.tracked.analyses["networks"]}
    networks: dict[str, dict[str, Any]] = {}
    for run in (run for run in part.tracked.rows if run["layers"] == "all"):
        network = networks.setdefault("{roles}-{width}x{depth}".format(**run), {})
        network |= analysed.get(run["run"], {})
        network |= {run["aggregation"]: facts_of(run), "seconds": part.seconds(run)}
    comparisons = [row for row in (*COMMITTED, *UNDER_MEAN) if part.has(row)]
    return {
        "pairs": part.fullest["pairs"],
        "max_chars": part.tracked.runs[0].config["data"]["max_chars"],
        "longer_kappa": part.fullest["longer_kappa"],
        "networks": networks,
        "differences": {row.key: part.comparison(row)["kappa"] for row in comparisons},
        "differing": {row.key: part.comparison(row)["differing_verdicts"] for row in comparisons},
    }


def _committed(compared: Sequence[tuple[Committed, Part]]) -> Table:
    rows = []
    for committed, part in compared:
        is_averaged = (averaged := committed.under_mean()) in UNDER_MEAN
        rows.append(
            [
                committed.title,
                part.title,
                estimate(**part.comparison(committed)["kappa"], digits=3),
                estimate(**part.comparison(averaged)["kappa"], digits=3) if is_averaged else "",
            ]
        )
    header = ["Comparison", "Part", "As committed", "Both averaged"]
    return Table(header, first_of_each(rows), align="llrr")


def _networks(parts: Sequence[Part]) -> Table:
    rows = []
    for part in parts:
        worth = {row["run"]: row["effective"] for row in part.tracked.analyses["networks"]}
        for run in (run for run in part.tracked.rows if run["run"] in worth):
            shape = {name: run[name] for name in ("roles", "width", "depth")}
            under_rules = [part.run({**shape, "aggregation": rule}) for rule in _RULES]
            facts = facts_of(run)
            rows.append(
                [
                    part.title,
                    "{roles}, {width} × {depth}".format(**shape),
                    number(worth[run["run"]], 1),
                    *(kappa_of(ruled) if ruled else ABSENT for ruled in under_rules),
                    *(number(facts["calls"], 1), count(facts["tokens"]), count(part.seconds(run))),
                ]
            )
        longer = score(part.fullest["longer_kappa"])
        rows.append([part.title, LONGER, "", *[longer] * len(_RULES), "0", "0", "0"])
    header = ["Part", "Roles, network", "Worth", *map(str.capitalize, _RULES)]
    return Table([*header, "Calls", "Tokens", "Seconds"], first_of_each(rows), align="llrrrrrrr")
