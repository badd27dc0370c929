"""`gate`: is a new version good enough, or no worse than the old one?"""

from collections.abc import Iterator, Mapping, Sequence
from math import isfinite
from numbers import Real
from typing import NamedTuple

from widedeep.analysis.entries import FITTED, entries_of
from widedeep.analysis.gate_result import GateResult
from widedeep.analysis.measure import (
    WORST_FIRST,
    Measure,
    Response,
    by_category,
    correcting,
    criteria_in,
    is_graded,
)
from widedeep.analysis.regressions import clearest, losses
from widedeep.analysis.versions import change_of_served_model, matched, require_one_judge
from widedeep.errors import InputError, checked, require, suggest
from widedeep.formats import counted
from widedeep.judges.prompting.rubric_schema import folded
from widedeep.records import DECIMALS, is_alone, is_shuffled
from widedeep.runs.result import Result
from widedeep.runs.sources import RunLike, read_source

MARGIN = 0.05
"""Of a rate, or as a share of a rating's range."""

Minimum = float | Mapping[str | None, float]


class _Demand(NamedTuple):
    measure: Measure
    responses: Sequence[Response]
    bar: float
    margin: float | None = None


@checked
def gate(
    run: RunLike,
    *,
    min: Minimum | None = None,
    baseline: RunLike | None = None,
    margin: float | None = None,
    labels: RunLike | None = None,
) -> GateResult:
    """Test whether a new version is good enough. What was not judged counts against it.

    Args:
        run: A result or a run folder: of pairs with the new version as response B, or of grades.
        min: For grades, the least pass rate or mean rating. Or one for each of some criteria,
            where the key None stands for the whole.
        baseline: For grades, the old version's run on the same questions.
        margin: How far B's win rate may be below one half, or the grades below the baseline's.
            Defaults to 0.05 of a rate, or of a rating's range.
        labels: An earlier run or labelling job, whose labels are reused for the same texts.

    Returns:
        The `outcome` ("pass", "fail" or "undecided"), the `checks` and the `regressions`.

    Example:
        >>> gate(evaluate([Pair("2 + 2?", "4", "It is 4.")], Longer())).outcome
        'undecided'
    """
    source = read_source(run)
    if is_graded(source):
        require(
            min not in (None, {}) or baseline is not None,
            f"{source.name} holds grades, so give --min X, --baseline OLD_RUN or both.",
        )
        require(margin is None or baseline is not None, "For grades, --margin needs --baseline.")
        demands = [] if baseline is None else [_no_worse(source, baseline, margin, labels)]
        demands += [] if min is None else _minimums(source, min, labels)
    else:
        require(
            source.kind.pairs_in(source.items),
            f"The gate needs pairs or single responses, and {source.name} holds "
            f"{source.kind.contents}.",
        )
        require(
            min is None and baseline is None,
            f"--min and --baseline are for graded runs. {source.name} holds pairs, in which "
            "response A is the baseline and --margin sets the bar.",
        )
        demands = [_b_holds_its_own(source, margin, labels)]
    return _decided(source, demands, labels is not None)


def _b_holds_its_own(run: Result, margin: float | None, labels: RunLike | None) -> _Demand:
    margin = MARGIN if margin is None else float(margin)
    require(0 <= margin < 0.5, "The margin must be at least 0 and below 0.5, such as 0.05.")
    _require_fixed_sides(run)
    responses = list(map(Response, entries_of(run, labels)))
    return _Demand(Measure.of(run, responses), responses, round(0.5 - margin, DECIMALS), margin)


def _require_fixed_sides(run: Result) -> None:
    """With mixed sides, any two versions would win half of the pairs each, and pass."""
    need = "The gate needs the old version as response_a and the new as response_b in every pair."
    pairs = run.items
    require(
        not any(map(is_shuffled, pairs)),
        f"{run.name} is of chosen and rejected responses, whose sides were shuffled. {need}",
    )
    require(not any(map(is_alone, pairs)), f"{run.name} holds one model's answers alone. {need}")
    matches = {pair.models for pair in pairs if pair.model_a != pair.model_b}
    if on_both_sides := {a for a, _ in matches if a} & {b for _, b in matches}:
        raise InputError(f"In {run.name}, '{min(on_both_sides)}' appears in both orders. {need}")


def _no_worse(
    new: Result, baseline: RunLike, margin: float | None, labels: RunLike | None
) -> _Demand:
    old = read_source(baseline)
    require_one_judge(new, old)
    change = change_of_served_model(new, old)
    require(not change, f"{change} Grade both again, with an empty cache_dir.")
    responses = matched(new, old, labels)
    measure = Measure.of(new, responses)
    margin = round(MARGIN * measure.span, DECIMALS) if margin is None else float(margin)
    require(
        0 <= margin < measure.span,
        f"The margin must be at least 0 and below {measure.span:g}, such as "
        f"{MARGIN * measure.span:g}.",
    )
    return _Demand(measure, responses, 0 - margin, margin)


def _minimums(run: Result, least: Minimum, labels: RunLike | None) -> Iterator[_Demand]:
    responses = list(map(Response, entries_of(run, labels)))
    whole, criteria = Measure.of(run, responses), criteria_in(responses)
    spelled = {folded(name): name for name in criteria}
    for name, bar in (least if isinstance(least, Mapping) else {None: least}).items():
        require(
            isinstance(bar, Real)
            and isfinite(bar)
            and (not whole.is_bounded or whole.lowest <= bar <= whole.highest),
            f"A minimum must be a number from {whole.lowest:g} to {whole.highest:g}, not {bar!r}.",
        )
        if name is not None:
            name = name if name in criteria else spelled.get(folded(str(name)), name)
            require(
                name in criteria or not any(verdict.decided for verdict in run.verdicts),
                f"{run.name} has no criterion '{name}'. "
                + (suggest(str(name), criteria) if criteria else "Give --min X for the whole."),
            )
        measure = whole.under(name)
        yield _Demand(measure, measure.covered(responses), float(bar))


def _decided(run: Result, demands: Sequence[_Demand], reuses_labels: bool) -> GateResult:
    """All checks must pass, so their number gives a bad version no further chance."""
    checks = [measure.check(responses, bar) for measure, responses, bar, _ in demands]
    worst = min(range(len(checks)), key=lambda at: WORST_FIRST.index(checks[at].outcome))
    measure, responses, bar, _ = demands[worst]
    behind = losses(responses, measure, 0.5 if checks[worst].measure == "win_rate" else bar)
    entries = [entry for response in responses for entry in response.entries]
    labelled = correcting(responses, list(map(measure.rows, responses)))
    reused = sum(entry.reuses_label for entry in labelled)
    fitted = [entry for entry in entries if entry.stratum == FITTED]
    cautions = list(_cautions(run, demands[0].responses, measure))
    if reuses_labels and not (reused or any(entry.reuses_label for entry in fitted)):
        cautions += ["No earlier label was reused: none has the texts of an unlabelled row."]
    if fitted:
        cautions += [
            f"The judge may have been fitted on {counted(len(fitted), 'label')}, which can count "
            "against it but not correct it. Label other rows."
        ]
    return GateResult(
        **vars(checks[worst]),
        margin=demands[0].margin,
        checks=checks,
        reused=reused,
        unjudged=measure.unjudged(responses),
        categories={
            name: measure.check(part, bar) for name, part in by_category(responses).items()
        },
        lost=len(behind),
        regressions=clearest(run, responses, measure, behind),
        cautions=cautions,
    )


def _cautions(run: Result, responses: Sequence[Response], measure: Measure) -> Iterator[str]:
    if len({pair.model_b for pair in run.kind.pairs_in(run.items)} - {None}) > 1:
        yield "Several models gave response B, and together they count as the new version."
    compared = {response.new.item.id for response in responses if response.old}
    if compared and (more := sum(item.id not in compared for item, _ in run.rows(too_long=True))):
        yield f"Not compared with the baseline, which lacks them: {counted(more, 'response')}."
    if not measure.is_bounded:
        yield (
            "These scores have no scale. The interval takes the extremes that were seen for its "
            "ends, and there is none while a row is unjudged."
        )
