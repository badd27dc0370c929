"""Every word in the paper that gives a result's direction, beside the numbers that decide it."""

from widedeep_paper.parts import Row, estimate, score

Direction = dict[str, str]

_RELATIONS = {
    "better": "higher than",
    "worse": "lower than",
    "too_close": "not distinguishable from",
    "same_verdicts": "the same as",
}
_REVERSED = {"better": "worse", "worse": "better"}


def difference(comparison: Row | None, measure: str = "kappa", digits: int = 2) -> Direction:
    """`relation` completes "its kappa is ... the baseline's", and `shows` "it shows ..."."""
    if comparison is None:
        return {"relation": "not compared with", "by": "not tracked", "shows": "nothing"}
    call, lead = comparison["call"], comparison[measure]
    if call not in _RELATIONS or lead["high"] is None:
        return {"relation": "not comparable with", "by": "undefined", "shows": "nothing"}
    # An end that prints as zero would seem to belie "a gain" or "a loss".
    nearest = min(abs(lead["low"]), abs(lead["high"]))
    while call in _REVERSED and nearest and not round(nearest, digits):
        digits += 1
    shows = {"better": "a gain", "worse": "a loss", "same_verdicts": "the same verdicts"}
    return {
        "relation": _RELATIONS[call],
        "by": estimate(**lead, digits=digits),
        "shows": shows.get(call, f"no gain above {score(max(0, lead['high']), digits)}"),
    }


def reversed_difference(comparison: Row | None) -> Direction:
    """The baseline minus the run."""
    if comparison is None:
        return difference(None)
    value, low, high = (end and -end for end in comparison["kappa"].values())
    call = _REVERSED.get(comparison["call"], comparison["call"])
    return difference({"call": call, "kappa": {"value": value, "low": high, "high": low}})


def against_chance(run: Row) -> Direction:
    low, high = run["kappa_low"] or 0, run["kappa_high"] or 0
    call = "better" if low > 0 else "worse" if high < 0 else "too_close"
    kappa = {"value": run["kappa"], "low": run["kappa_low"], "high": run["kappa_high"]}
    return difference({"call": call, "kappa": kappa})


def placed(value: float | None, other: float | None) -> Direction:
    """For means that have no interval. It goes by the digits that are printed."""
    if value is None or other is None:
        return {"relation": "not compared with", "value": score(value), "other": "unknown"}
    gap = round(value, 2) - round(other, 2)
    relation = "above" if gap > 0 else "below" if gap < 0 else "level with"
    return {"relation": relation, "value": score(value), "other": score(other)}
