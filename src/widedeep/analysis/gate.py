"""`gate`: is the new version, which gave response B, no worse than the old one?"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from widedeep.analysis.gate_result import GateResult, Regression
from widedeep.errors import checked, require
from widedeep.formats import too_few_questions
from widedeep.labelling import label_queue
from widedeep.labelling.guarantee import Route, triage
from widedeep.records import Outcome, Pair, has_texts, majority
from widedeep.runs.cases import cases_of
from widedeep.runs.result import Result
from widedeep.runs.sources import RunLike, read_pairs
from widedeep.stats.no_worse import no_worse
from widedeep.stats.win_rates import Case

MARGIN = 0.05
MOST_REGRESSIONS = 10

_DRAWN_FROM: dict[Route, Route] = {"sample": "waiting", "audit": "accepted"}


class _Seen(NamedTuple):
    label: Outcome | None
    stratum: str


@checked
def gate(run: RunLike, *, margin: float = MARGIN, labels: RunLike | None = None) -> GateResult:
    """Test whether the new version, which gave response B, is no worse than the old one.

    Args:
        run: A result or a run folder. Its labels correct the judge, so must be a random sample.
        margin: How far below one half B's win rate may be.
        labels: An earlier run or labelling job, whose labels are reused for the same texts.

    Returns:
        The `outcome` ("pass", "fail" or "undecided"), B's `win_rate` and the `regressions`.

    Example:
        >>> gate(evaluate([Pair("2 + 2?", "4", "It is 4.")], Longer())).outcome
        'undecided'
    """
    require(0 <= margin < 0.5, "The margin must be at least 0 and below 0.5, such as 0.05.")
    source, bar = read_pairs(run), 0.5 - float(margin)
    _require_fixed_sides(source)
    changed = [pair for pair in source.pairs if not _is_identical(pair)]
    seen = {} if labels is None else _seen_before(changed, labels)
    reused = sum(pair.id in seen and seen[pair.id].label != pair.label for pair in changed)
    # Texts that stayed the same are no random choice, so their labels do not speak for the others.
    strata = {pair.id: seen[pair.id].stratum if pair.id in seen else "new" for pair in changed}
    cases = [_with_known_outcome(case, seen) for case in cases_of(source)]

    categories = {name: no_worse(part, strata, bar) for name, part in _by_category(cases).items()}
    lost = [case for case in cases if (case.pair.label or case.verdict) == "a"]
    return GateResult(
        **vars(no_worse(cases, strata, bar)),
        margin=float(margin),
        identical=len(cases) - len(changed),
        reused=reused,
        categories=categories,
        lost=len(lost),
        regressions=list(map(Regression.of, sorted(lost, key=_loss_order)[:MOST_REGRESSIONS])),
        cautions=list(_cautions(source, nothing_reused=labels is not None and not reused)),
    )


def _require_fixed_sides(source: Result) -> None:
    """With shuffled sides, any two versions would win half of the pairs each, and pass."""
    matches = {(pair.model_a, pair.model_b) for pair in source.pairs}
    shuffled = len(matches) == 2 and any(a != b and (b, a) in matches for a, b in matches)
    require(
        not shuffled,
        f"In {source.name}, two models appear in both orders. The gate needs the old version as "
        "response_a and the new one as response_b in every pair.",
    )


def _texts(pair: Pair) -> Hashable:
    return pair.question, pair.history, pair.response_a, pair.response_b


def _is_identical(pair: Pair) -> bool:
    return has_texts(pair) and _texts(pair) == _texts(pair.mirrored())


def _with_known_outcome(case: Case, seen: Mapping[str, _Seen]) -> Case:
    """As a tie if its responses are identical, and else with any earlier label."""
    pair = case.pair
    if _is_identical(pair):
        return Case(replace(pair, label=None), "tie", 1)
    return case._replace(pair=replace(pair, label=seen[pair.id].label)) if pair.id in seen else case


def _seen_before(pairs: Sequence[Pair], earlier: RunLike) -> dict[str, _Seen]:
    """By id, the pairs whose texts the earlier run had, in either order."""
    stratum_of: dict[Hashable, str] = {}
    votes: dict[Hashable, list[Outcome]] = defaultdict(list)
    for pair, stratum in _earlier_pairs(earlier):
        for shown in (pair, pair.mirrored()) if has_texts(pair) else ():
            stratum_of[_texts(shown)] = stratum
            votes[_texts(shown)] += [shown.label] if shown.label else []
    return {
        pair.id: _Seen(pair.label or majority(votes[texts]), stratum_of[texts])
        for pair in pairs
        if (texts := _texts(pair)) in stratum_of
    }


def _earlier_pairs(earlier: RunLike) -> list[tuple[Pair, str]]:
    """With people's labels and their strata. A job's hard cases say nothing of its easy ones."""
    if not (isinstance(earlier, str | Path) and Path(earlier, label_queue.FILE).is_file()):
        return [(pair, "earlier") for pair in read_pairs(earlier).pairs]
    queue = label_queue.load(Path(earlier))
    answers = queue.answers()
    routes = triage(queue.cases, answers, queue.goal).routes
    drawn_from = {pair_id: _DRAWN_FROM.get(route, route) for pair_id, route in routes.items()}
    return [
        (replace(pair, label=pair.label or answers.get(pair.id)), drawn_from[pair.id])
        for pair, _, _ in queue.cases
    ]


def _by_category(cases: Sequence[Case]) -> dict[str, list[Case]]:
    """By source, or else by task if there are several."""
    sourced = any(case.pair.source for case in cases)
    parts = defaultdict(list)
    for case in cases:
        parts[(case.pair.source or "(none)") if sourced else case.pair.task].append(case)
    return dict(sorted(parts.items())) if sourced or len(parts) > 1 else {}


def _loss_order(case: Case) -> tuple[bool, bool, float]:
    """Losses by a person's label come first, and of those the ones that the judge saw too."""
    return case.pair.label is None, case.verdict != "a", -case.confidence


def _cautions(source: Result, nothing_reused: bool) -> Iterator[str]:
    yield from too_few_questions("this run", len({pair.cluster for pair in source.pairs}))
    if nothing_reused:
        yield "No earlier label was reused: none has the texts of an unlabelled pair of this run."
    if len({(pair.model_a, pair.model_b) for pair in source.pairs}) > 1:
        yield "The pairs name several matches of models. Whichever gave response B counts as new."
    if source.metrics.get("fitted") and any(pair.label for pair in source.pairs):
        yield "If the panel was fitted on these labels, the interval is too narrow."
