"""Which of two responses is better?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import multimode
from typing import Any, ClassVar, cast

from widedeep.aggregation import lead_of
from widedeep.errors import require
from widedeep.formats import count, counted, with_interval
from widedeep.judge_spec import JudgeSpec
from widedeep.kinds.base import Decision, Figures, Kind
from widedeep.kinds.counts import Rows, RunFacts, accuracy_bounds, columns_of, tally
from widedeep.records import (
    OUTCOMES,
    AnyItem,
    GradeScale,
    Outcome,
    Pair,
    Review,
    Verdict,
    by_pair,
    grouped,
    has_texts,
    is_alone,
    majority,
    outcome_of,
)
from widedeep.stats.agreement import SCORES, agreement, confusion
from widedeep.stats.auc import auc
from widedeep.stats.intervals import known
from widedeep.stats.missing import known_mean


class PairsKind(Kind):
    name = contents = "pairs"
    noun = "pair"
    item_type = Pair
    orders = 2
    stored_format = 1
    verdict_keys = ("id", "verdict", "status", "confidence")
    figures: ClassVar = {"kappa": "Kappa", "accuracy": "Accuracy", "macro_f1": "Macro-F1"}
    confidence = "the share of the counted votes that agree with it"
    asks = "better"

    def check(self, items: Sequence[Pair], judge: JudgeSpec) -> None:
        super().check(items, judge)
        require(
            judge.grades_alone or not any(map(is_alone, items)),
            "One model's answers alone can only be graded: use judge=grade.",
        )

    def require_scale(self, scale: GradeScale) -> None:
        require(
            scale == "1-10",
            f"Pairs are scored from 1 to 10. For scale={scale}, use judge=best_of or single "
            "responses.",
        )

    def require_pairs(self, run_name: str) -> None:
        pass

    def pairs_in(self, items: Sequence[AnyItem]) -> Sequence[Pair]:
        return cast(Sequence[Pair], items)

    def identity(self, judge: JudgeSpec) -> dict[str, Any]:
        """The first format had no other kind, and every version reads it."""
        return {"format": self.stored_format}

    def _metrics(self, rows: Rows, run: RunFacts) -> dict[str, Any]:
        measured, reviews_of = self.measured(rows), by_pair(run.reviews)
        labels, outcomes, clusters, weights = columns_of(measured)
        leads = [
            lead_of(run.aggregator, reviews_of[row.item.id], outcome, row.verdict.confidence)
            for row, outcome in zip(measured, outcomes, strict=True)
        ]
        figures = agreement(labels, outcomes, clusters, run.seed, weights)
        longer = _scores(labels, [longer_response(row.item) for row in measured], weights)
        has_lengths = all(has_texts(row.item) for row in rows if not row.is_left_out)
        return {
            "verdicts": tally(row.verdict.verdict for row in rows if row.verdict.verdict),
            "confusion": counted_confusion(rows),
            **figures,
            **auc(labels, leads, clusters, run.seed, weights),
            **accuracy_bounds(figures["accuracy"], [row for row in rows if row.item.label]),
            "longer_accuracy": longer["accuracy"] if has_lengths else None,
            "longer_kappa": longer["kappa"] if has_lengths else None,
            "order_consistency": order_consistency(run.reviews),
        }

    def _figures(self, rows: Rows, run: RunFacts) -> dict[str, Any]:
        labels, outcomes, _, weights = columns_of(self.measured(rows))
        return _scores(labels, outcomes, weights)

    def labels_of(self, item: Pair) -> Sequence[Outcome]:
        """An even split is a tie."""
        return [item.label] if item.label else []

    def is_disputed(self, item: Pair) -> bool:
        return len(multimode(item.human_votes)) > 1

    def by_length(self, items: Sequence[Pair]) -> list[Verdict]:
        if not all(map(has_texts, items)):
            return super().by_length(items)
        return [Verdict(pair.id, longer_response(pair)) for pair in items]

    def decision(self, verdict: Verdict) -> Decision:
        return verdict.verdict

    def answers(self, order: Sequence[int], scale: GradeScale) -> dict[str, Decision]:
        return {"1": OUTCOMES[order[0]], "2": OUTCOMES[order[1]], "tie": "tie"}

    def consensus(self, labels: Sequence[Outcome]) -> Decision:
        return majority(labels)

    def labelled(self, item: Any, by_person: Mapping[str, Any], criteria: Mapping[str, Any]) -> Any:
        votes = tuple(by_person.values())
        return replace(item, label=majority(votes), human_votes=votes if votes[1:] else ())

    def labels_by_person(self, item: Pair) -> Mapping[str, Decision]:
        return {f"#{place}": vote for place, vote in enumerate(item.human_votes, 1)}

    def judged_in_words(self, metrics: Figures) -> str:
        if "scores" in metrics and "win_rates" not in metrics:  # One model's answers alone.
            return ""
        outcomes = ", ".join(f"{n:,} {outcome}" for outcome, n in metrics["verdicts"].items())
        return f"pairs ({outcomes or 'none'})"

    def summed_up(self, metrics: Figures, items: Sequence[Pair]) -> str | None:
        standings = metrics.get("scores") or metrics.get("win_rates") or []
        if measured := [row for row in standings if row["mean"]["value"] is not None]:
            return _leader(measured, "a mean grade" if metrics.get("scores") else "a win rate")
        if not metrics["verdicts"]:
            return None
        matches = {pair.models for pair in items}
        first, second = matches.pop() if len(matches) == 1 else (None, None)
        a, b = (metrics["verdicts"].get(side, 0) for side in "ab")
        return (
            f"prefers {first or 'response A'} in {a:,} of {counted(metrics['judged'], 'pair')} "
            f"and {second or 'response B'} in {b:,}"
        )

    def counts_shown(self, metrics: Figures) -> dict[str, object]:
        outcomes = " / ".join(count(metrics["verdicts"].get(outcome, 0)) for outcome in OUTCOMES)
        return {} if metrics["scored"] else {"A / B / tie": outcomes}

    def blank(self, item_id: str) -> Pair:
        return Pair("", "", "", item_id)

    def labels_shown(self, item: Pair) -> dict[str, Any]:
        return {"votes": item.human_votes}


def longer_response(pair: Pair) -> Outcome:
    return outcome_of(len(pair.response_a) - len(pair.response_b))


def counted_confusion(rows: Rows) -> Any:
    """With each scored pair as one, whatever its label's weight."""
    labels, outcomes, _, _ = columns_of([r for r in rows if r.item.label and r.verdict.verdict])
    return confusion(labels, outcomes).astype(int).tolist() if labels else None


def order_consistency(reviews: Sequence[Review]) -> float | None:
    """The share that voted alike in both orders, of the seats that reviewed both."""
    return known_mean(
        both[0].vote == both[1].vote
        for both in grouped(reviews, lambda review: (review.pair_id, review.seat)).values()
        if len(both) == 2 and both[0].ok and both[1].ok
    )


def _scores(
    labels: Sequence[Outcome], outcomes: Sequence[Outcome], weights: Sequence[float]
) -> dict[str, float | None]:
    matrix = confusion(labels, outcomes, weights)
    return {score.__name__: known(score(matrix)) for score in SCORES}


def _leader(standings: Sequence[Mapping[str, Any]], measure: str) -> str:
    best, *others = standings
    low, highs = best["mean"]["low"], [row["mean"]["high"] for row in others]
    is_clear = low is not None and all(high is not None and high < low for high in highs)
    overlap = "" if is_clear else ", though its interval does not clear the others"
    place = f", the highest of {len(standings)} models{overlap}" if others else ""
    return f"gives {best['model']} {measure} of {with_interval(**best['mean'], digits=2)}{place}"
