"""Everything that a run reports about itself."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any, NotRequired, TypedDict, cast

from widedeep.aggregation import Aggregator, lead_of
from widedeep.data.sets.reading import has_texts
from widedeep.judges.longer import longer_response
from widedeep.models.meter import Meter
from widedeep.records import GradeScale, Kind, Outcome, Pair, Review, Verdict, by_pair, by_seat
from widedeep.runs.diagnosis.findings import Finding
from widedeep.stats.agreement import accuracy, agreement, confusion, kappa, macro_f1
from widedeep.stats.auc import auc
from widedeep.stats.intervals import Floats, known

OF_THIS_EXECUTION = ("spent_usd", "seconds", "cached_calls", "unanswered_requests")
"""The metrics that a replay does not repeat."""

Scored = list[tuple[Pair, Outcome, Outcome]]
"""The pairs that have both a label and a verdict, with those two."""


class Part(TypedDict):
    """The figures of one source or task."""

    pairs: int
    scored: int
    accuracy: float | None
    macro_f1: float | None
    kappa: float | None


class Metrics(TypedDict):
    """The content of metrics.json, as docs/results.md explains it. None means unknown.

    A run on other items than pairs has the figures of its `kind` in place of a pair's own.
    """

    format: int
    kind: NotRequired[Kind]
    fingerprint: str
    data: str
    data_hash: str
    judge: str
    models: list[str]
    judged_by: NotRequired[dict[str, Mapping[str, str]]]
    fitted: NotRequired[bool]

    pairs: int
    judged: int
    failed: int
    coverage: float
    labelled: int
    scored: int
    questions: NotRequired[int]
    accuracy: float | None
    accuracy_low: float | None
    accuracy_high: float | None
    macro_f1: float | None
    macro_f1_low: float | None
    macro_f1_high: float | None
    kappa: float | None
    kappa_low: float | None
    kappa_high: float | None
    auc: NotRequired[float | None]
    auc_low: NotRequired[float | None]
    auc_high: NotRequired[float | None]
    accuracy_worst: float | None
    accuracy_best: float | None
    longer_accuracy: float | None
    longer_kappa: float | None
    order_consistency: float | None
    verdicts: dict[str, int]
    confusion: list[list[int]] | None
    by_source: dict[str, Part]
    by_task: dict[str, Part]
    reviews: int
    failed_reviews: dict[str, int]
    failed_pairs: dict[str, int]
    diagnosis: NotRequired[list[Finding]]

    calls: int
    prompt_tokens: int | None
    cached_tokens: int | None
    completion_tokens: int | None
    cost_usd: float | None
    model_seconds: float | None
    served_models: list[str]
    changed_models: NotRequired[dict[str, dict[str, int]]]
    notes: dict[str, int]
    cached_calls: int
    unanswered_requests: int
    spent_usd: float | None
    seconds: float

    # Of other items than pairs. Most have a `_low` and a `_high` too.
    scale: NotRequired[GradeScale | None]
    grades: NotRequired[int]
    mean_score: NotRequired[float | None]
    pearson: NotRequired[float | None]
    spearman: NotRequired[float | None]
    rmse: NotRequired[float | None]
    weighted_kappa: NotRequired[float | None]
    sensitivity: NotRequired[float | None]
    specificity: NotRequired[float | None]
    pass_rate: NotRequired[float | None]
    corrected_pass_rate: NotRequired[float | None]
    by_criterion: NotRequired[dict[str, dict[str, Any]]]
    alt_test: NotRequired[dict[str, Any] | None]
    accuracy_shared: NotRequired[float | None]
    tied: NotRequired[int]

    # Of some methods only.
    tables: dict[str, list[dict[str, Any]]]
    scores: NotRequired[list[dict[str, Any]]]
    win_rates: NotRequired[list[dict[str, Any]]]
    consensus_rate: NotRequired[float]
    undecided: NotRequired[int]


def metric(metrics: Mapping[str, object], name: str) -> float | None:
    """A number whose name is known only at run time."""
    return cast(float | None, metrics.get(name))


def kind_of(metrics: Mapping[str, Any]) -> Kind:
    kind: Kind = metrics.get("kind", "pairs")
    return kind


def noun_of(kind: Kind) -> str:
    return "pair" if kind == "pairs" else "item"


def quality(
    pairs: Sequence[Pair],
    reviews: Sequence[Review],
    verdicts: Sequence[Verdict],
    aggregator: Aggregator,
    seed: int,
) -> dict[str, Any]:
    """Coverage, agreement with the labels and consistency."""
    scored = _scored(pairs, verdicts)
    labels, said = [row[1] for row in scored], [row[2] for row in scored]
    clusters = [pair.cluster for pair, _, _ in scored]
    labelled = sum(pair.label is not None for pair in pairs)
    correct = sum(label == verdict for _, label, verdict in scored)
    longer = _scores([(pair, label, longer_response(pair)) for pair, label, _ in scored])
    measurable = all(map(has_texts, pairs))
    return {
        **verdict_counts(verdicts),
        "coverage": sum(verdict.verdict is not None for verdict in verdicts) / len(pairs),
        **label_counts(pairs, verdicts),
        "questions": len(set(clusters)),
        **agreement(labels, said, clusters, seed),
        **auc(labels, scored_leads(pairs, reviews, verdicts, aggregator), clusters, seed),
        "accuracy_worst": correct / labelled if labelled else None,
        "accuracy_best": (correct + labelled - len(scored)) / labelled if labelled else None,
        "longer_accuracy": longer["accuracy"] if measurable else None,
        "longer_kappa": longer["kappa"] if measurable else None,
        "by_source": _breakdown(pairs, scored, lambda pair: pair.source),
        "by_task": _breakdown(pairs, scored, lambda pair: pair.task),
        **review_counts(reviews),
    }


def scored_leads(
    pairs: Sequence[Pair],
    reviews: Sequence[Review],
    verdicts: Sequence[Verdict],
    aggregator: Aggregator,
) -> list[float]:
    """Response a's lead on each pair that has both a label and a verdict."""
    of_pair = by_pair(reviews)
    return [
        lead_of(aggregator, of_pair[pair.id], verdict.verdict, verdict.confidence)
        for pair, verdict in zip(pairs, verdicts, strict=True)
        if pair.label and verdict.verdict
    ]


def counts_of(reviews: Sequence[Review], verdicts: Sequence[Verdict]) -> dict[str, Any]:
    """What a run of any kind counts."""
    return _decisions(verdicts) | _failures(reviews)


def verdict_counts(verdicts: Sequence[Verdict]) -> dict[str, Any]:
    outcomes = [verdict.verdict for verdict in verdicts if verdict.verdict]
    return _decisions(verdicts) | {"verdicts": _tally(outcomes)}


def label_counts(pairs: Sequence[Pair], verdicts: Sequence[Verdict]) -> dict[str, Any]:
    scored = _scored(pairs, verdicts)
    return {
        "labelled": sum(pair.label is not None for pair in pairs),
        "scored": len(scored),
        "confusion": _confusion(scored).astype(int).tolist() if scored else None,
    }


def review_counts(reviews: Sequence[Review]) -> dict[str, Any]:
    return _failures(reviews) | {"order_consistency": _order_consistency(reviews)}


def spending(meter: Meter, seconds: float) -> dict[str, Any]:
    needed = meter.total()
    return {
        **asdict(needed),
        "served_models": sorted(meter.served_models),
        "changed_models": meter.changed_models,
        "notes": dict(sorted(meter.notes.items())),
        "cached_calls": max(0, needed.calls - meter.fresh_calls),
        "unanswered_requests": meter.unanswered,
        "spent_usd": meter.spent_usd,
        "seconds": round(seconds, 3),
    }


def repeatable(metrics: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in metrics.items() if name not in OF_THIS_EXECUTION}


def _decisions(verdicts: Sequence[Verdict]) -> dict[str, Any]:
    failed = [verdict.status for verdict in verdicts if not verdict.decided]
    return {
        "pairs": len(verdicts),
        "judged": len(verdicts) - len(failed),
        "failed": len(failed),
        "failed_pairs": _tally(failed),
    }


def _failures(reviews: Sequence[Review]) -> dict[str, Any]:
    failed = [review.status for review in reviews if not review.ok]
    return {"reviews": len(reviews), "failed_reviews": _tally(failed)}


def _tally(values: Sequence[str]) -> dict[str, int]:
    return dict(sorted(Counter(values).items()))


def _scored(pairs: Sequence[Pair], verdicts: Sequence[Verdict]) -> Scored:
    return [
        (pair, pair.label, verdict.verdict)
        for pair, verdict in zip(pairs, verdicts, strict=True)
        if pair.label and verdict.verdict
    ]


def _confusion(scored: Scored) -> Floats:
    return confusion([row[1] for row in scored], [row[2] for row in scored])


def _scores(scored: Scored) -> dict[str, float | None]:
    matrix = _confusion(scored)
    return {score.__name__: known(score(matrix)) for score in (accuracy, macro_f1, kappa)}


def _breakdown(
    pairs: Sequence[Pair], scored: Scored, part_of: Callable[[Pair], str | None]
) -> dict[str, dict[str, float | None]]:
    parts: dict[str | None, Scored] = defaultdict(list)
    for row in scored:
        parts[part_of(row[0])].append(row)
    sizes = _tally([name for pair in pairs if (name := part_of(pair))])
    return {
        name: {"pairs": size, "scored": len(parts[name]), **_scores(parts[name])}
        for name, size in sizes.items()
    }


def _order_consistency(reviews: Sequence[Review]) -> float | None:
    """Of the seats that reviewed both orders, the share that voted alike in both."""
    alike = [
        both[0].vote == both[1].vote
        for own in by_pair(reviews).values()
        for both in by_seat(own).values()
        if len(both) == 2 and both[0].ok and both[1].ok
    ]
    return sum(alike) / len(alike) if alike else None
