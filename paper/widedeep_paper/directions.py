"""A paired difference in words, for tables and for the sections that no author writes."""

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
