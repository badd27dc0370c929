"""The section on the frozen study: what width, depth, roles and aggregation do."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from widedeep.document import Table
from widedeep.formats import UNKNOWN, count, listed, number, percent
from widedeep_paper import original_layout, plots
from widedeep_paper.directions import against_chance
from widedeep_paper.parts import (
    LONGER,
    NOT_RUN,
    Row,
    Section,
    first_of_each,
    grouped,
    kappa_of,
    score,
    ties_of,
)
from widedeep_paper.study_design import COMMITTED, PLANNED_PAIRS, Committed
from widedeep_paper.study_parts import Part
from widedeep_paper.timings import Timings
from widedeep_paper.tracking import TrackedExperiment

_RULES = ("vote", "mean", "swap")


def local_study(*experiments: TrackedExperiment) -> Section:
    timings = Timings.read()
    english, chinese, _ = parts = [Part(tracked, timings) for tracked in experiments]
    compared = [
        (comparison, part)
        for comparison in COMMITTED
        for part in parts
        if part.tracked.name in comparison.parts
    ]
    facts = {part.title.lower(): _of_part(part) for part in parts} | {
        "model": listed(dict.fromkeys(p.fullest["model"].rpartition("/")[2] for p in parts)),
        "is_complete": all(p.fullest["pairs"] >= PLANNED_PAIRS[p.tracked.name] for p in parts),
        "timed_pairs": timings.pairs,
        "machine": timings.machine,
        **_tally(compared),
    }
    figures = {"neurons": original_layout.neurons([english, chinese])}
    # The set has a few Chinese pairs, and the report must not need a font for their roles.
    if roles := grouped(
        (row for row in english.tracked.analyses["roles"] if row["role"].isascii()), "width"
    ):
        figures["roles"] = plots.roles(roles[max(roles)])
    tables = {
        "committed": _committed(compared),
        "networks": _networks(parts),
        "methods": original_layout.methods([english, chinese]),
        "grid": original_layout.grid([english, chinese]),
    }
    return Section(facts, figures, tables)


def _of_part(part: Part) -> dict[str, Any]:
    tracked = part.tracked
    committed = [comparison for comparison in COMMITTED if tracked.name in comparison.parts]
    main = part.run({}) or part.run(committed[0].run) or part.fullest
    return {
        **{comparison.key: _of_comparison(comparison, part) for comparison in committed},
        "pairs": count(main["pairs"]),
        "planned": count(PLANNED_PAIRS[tracked.name]),
        "max_chars": count(tracked.runs[0].config["data"]["max_chars"]),
        "main": against_chance(main),
        "longer_kappa": score(part.fullest["longer_kappa"]),
        "consistent": percent(main["order_consistency"], 0),
        "ties": ties_of(main),
        "failed_reviews": percent(
            max(sum(run["failed_reviews"].values()) / run["reviews"] for run in tracked.rows)
        ),
        "first_role": _first_role(tracked.analyses["roles"], main["pairs"]),
    }


def _of_comparison(committed: Committed, part: Part) -> dict[str, str]:
    run, baseline = part.sides(committed)
    kappas = {
        "kappa": score(run["kappa"] if run else None),
        "baseline": score(baseline["kappa"] if baseline else None),
    }
    return part.difference(committed) | _dearer(committed, part) | kappas


def _first_role(roles: Sequence[Row], pairs: int) -> dict[str, str]:
    """The role that most often heads the list, and so is a narrowest network's only one."""
    heads: Counter[str] = Counter()
    for row in grouped(roles, "width").get(1, ()):
        heads[row["role"]] += row["pairs"]
    name, times = next(iter(heads.most_common()), (UNKNOWN, None))
    return {"name": name, "share": percent(times and times / pairs, 0)}


def _dearer(committed: Committed, part: Part) -> dict[str, str]:
    """The run's calls, tokens and time as multiples of its baseline's."""
    run, baseline = part.sides(committed)
    if not (run and baseline):
        return dict.fromkeys(("calls", "tokens", "time"), "–")
    ours, theirs = part.costs(run), part.costs(baseline)
    return {
        name: f"{number(cost / other, 1)}×" if cost and (other := theirs[name]) else NOT_RUN
        for name, cost in ours.items()
    }


def _tally(compared: Sequence[tuple[Committed, Part]]) -> dict[str, Any]:
    def showing(outcome: str) -> list[str]:
        return [
            f"{comparison.title[0].lower()}{comparison.title[1:]} ({part.title})"
            for comparison, part in compared
            if part.difference(comparison)["shows"] == outcome
        ]

    gains, losses = showing("a gain"), showing("a loss")
    rest = len(compared) - len(gains) - len(losses)

    def clause(titles: Sequence[str], outcome: str) -> str:
        verb = "show" if len(titles) > 1 else "shows"
        return f"{len(titles) or 'none'} {verb} {outcome}"

    return {
        "comparisons": len(compared),
        "tally": f"{clause(gains, 'a gain')}, {clause(losses, 'a loss')}, and {rest} neither",
        "found": [
            f"{title} for {listed(titles)}."
            for title, titles in (("There is a gain", gains), ("There is a loss", losses))
            if titles
        ],
    }


def _committed(compared: Sequence[tuple[Committed, Part]]) -> Table:
    rows = []
    for comparison, part in compared:
        difference = part.difference(comparison)
        rows.append(
            [
                comparison.title,
                part.title,
                difference["by"],
                difference["shows"],
                *_dearer(comparison, part).values(),
            ]
        )
    header = ["Comparison", "Part", "Difference in kappa", "It shows", "Calls", "Tokens", "Time"]
    return Table(header, first_of_each(rows), align="llrlrrr")


def _networks(parts: Sequence[Part]) -> Table:
    rows = []
    for part in parts:
        shapes = {(run["roles"], run["width"], run["depth"]): run for run in part.tracked.rows}
        for (roles, width, depth), any_run in shapes.items():
            shape = {"roles": roles, "width": width, "depth": depth}
            runs = [part.run({**shape, "aggregation": rule}) for rule in _RULES]
            calls, tokens, time = part.costs(any_run).values()
            costs = [number(calls, 1), count(tokens), count(time) if time else NOT_RUN]
            kappas = [kappa_of(run) if run else NOT_RUN for run in runs]
            rows.append([part.title, f"{roles}, {width} × {depth}", *kappas, *costs])
        longer = score(part.fullest["longer_kappa"])
        rows.append([part.title, LONGER, *[longer] * len(_RULES), "0", "0", "0"])
    header = ["Part", "Roles, network", *map(str.capitalize, _RULES), "Calls", "Tokens", "Seconds"]
    return Table(header, first_of_each(rows), align="llrrrrrr")
