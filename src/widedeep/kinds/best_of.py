"""Which of several responses is the best?"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, ClassVar

from widedeep.aggregation import TOO_FEW_REVIEWS, Aggregator, Prepares, Tally, verdict_of, waves_of
from widedeep.errors import require
from widedeep.formats import counted
from widedeep.judge_spec import spec_of
from widedeep.kinds.base import Decision, Figures
from widedeep.kinds.counts import Rows, RunFacts, accuracy_bounds, columns_of
from widedeep.kinds.graded import GradedKind, grades_of
from widedeep.records import (
    ROUNDING_ERROR,
    SCALES,
    SIGN,
    GradeScale,
    Item,
    Review,
    Seat,
    Verdict,
    grouped,
    has_texts,
)
from widedeep.stats.differences import ChoiceRivals
from widedeep.stats.intervals import Resamples, flat
from widedeep.stats.missing import known_mean


class BestOfKind(GradedKind):
    name = "best_of"
    contents = "choices among several responses"
    verdict_keys = ("id", "best", "status", "confidence", "leaders", "scores")
    measure = "accuracy above chance"
    figures: ClassVar = {
        "accuracy": "Accuracy, ties wrong",
        "accuracy_shared": "Accuracy, ties shared",
    }
    rivals_type = ChoiceRivals
    beside_kappa = ("accuracy", "accuracy_shared")
    plain_figure = ("accuracy", "accuracy, ties shared")
    confidence = "the lead over the runner-up as a share of the greatest possible"
    asks = "best"
    other_judges = "For several responses, use judge=best_of judge.by={judge}."

    def aggregator(self, chosen: Aggregator, judge: Any, items: Sequence[Item]) -> Aggregator:
        spec = spec_of(judge)
        if spec.plays_pairs:
            require(not isinstance(chosen, Prepares), "judge.by cannot use a fitted panel.")
            return _Tournament(chosen)
        if isinstance(chosen, Tally):
            return _HighestGrade(chosen, spec.scale)
        return super().aggregator(chosen, judge, items)

    def labels_of(self, item: Item) -> Sequence[Any]:
        """Of a response that is there twice, the first copy."""
        return [_first_copies(item).get(label, label) for label in super().labels_of(item)]

    def _target(self, item: Item) -> Decision:
        return 1 / len(item.responses)

    def _attempt(self, item: Item, verdict: Verdict) -> Decision:
        return _credit(item, verdict)

    def by_length(self, items: Sequence[Item]) -> list[Verdict]:
        if not all(map(has_texts, items)):
            return super().by_length(items)
        return list(map(_longest, items))

    def decision(self, verdict: Verdict) -> Decision:
        if len(verdict.leaders) > 1:
            return f"tie of {', '.join(map(str, verdict.leaders))}"
        return verdict.best

    def answers(self, order: Sequence[int], scale: GradeScale) -> dict[str, Decision]:
        return {str(place): position + 1 for place, position in enumerate(order, 1)}

    def judged_in_words(self, metrics: Figures) -> str:
        return f"items ({metrics['tied']:,} with a tied top)"

    def summed_up(self, metrics: Figures, items: Sequence[Item]) -> str:
        decided, judged = metrics["judged"] - metrics["tied"], counted(metrics["judged"], "item")
        return f"finds one best response for {decided:,} of {judged}"

    def counts_shown(self, metrics: Figures) -> dict[str, object]:
        return {"tied tops": metrics["tied"], "reviews": metrics["reviews"]}

    def _metrics(self, rows: Rows, run: RunFacts) -> dict[str, Any]:
        metrics = super()._metrics(rows, run)
        measured, labelled = self.measured(rows), [r for r in rows if self.labels_of(r.item)]
        items, weights = [row.item for row in measured], [row.weight for row in measured]
        credits: Any = list(map(_credit, items, self.by_length(items)))
        return metrics | {
            "responses": sum(len(row.item.responses) for row in rows if not row.is_left_out),
            "tied": sum(len(row.verdict.leaders) > 1 for row in rows),
            **accuracy_bounds(metrics["accuracy"], labelled),
            "longer_accuracy": fmean(credits, weights) if credits and None not in credits else None,
        }

    def _figures(self, rows: Rows, run: RunFacts) -> dict[str, Any]:
        measured = self.measured(rows)
        _, _, clusters, weights = columns_of(measured)
        resamples = Resamples(clusters, run.seed, weights=weights)
        credits = [_credit(row.item, row.verdict) or 0 for row in measured]
        figures = {
            "accuracy": resamples.mean([credit == 1 for credit in credits]),
            "accuracy_shared": resamples.mean(credits),
        }
        return flat(figures | {"kappa": self._against_labels(rows, run.seed)[0]})


@dataclass(frozen=True)
class _HighestGrade:
    """The highest mean grade, among the responses that stayed in the race to its end.

    An ungraded response might have been the best, so it leaves no winner unless the quorum is 0.
    """

    tally: Tally
    scale: GradeScale | None

    def decide(self, pair_id: str, reviews: Sequence[Review], item: Item | None = None) -> Verdict:
        """Only the item can show that two responses are copies."""
        of_response = grouped(reviews, lambda review: review.response or 0)
        means = {
            number: known_mean(review.grade for review in self.tally.graded(of_response[number]))
            for number in sorted(of_response)
        }
        graded = {number: mean for number, mean in means.items() if mean is not None}
        scores = tuple(means.values())
        if not graded or (len(graded) < len(means) and self.tally.quorum):
            return Verdict(pair_id, status=TOO_FEW_REVIEWS, scores=scores)
        longest = max(len(of_response[number]) for number in graded)
        finishers = {n: mean for n, mean in graded.items() if len(of_response[n]) == longest}
        span = self.scale and SCALES[self.scale][1] - SCALES[self.scale][0]
        is_repeated = len(grades_of(reviews)) > len(graded)
        return _verdict_among(pair_id, finishers, scores, span if is_repeated else None, item)


@dataclass(frozen=True)
class _Tournament:
    """Each two responses are decided as a pair. The most wins is best, and a tie is half a win."""

    of_pairs: Aggregator

    def decide(self, pair_id: str, reviews: Sequence[Review], item: Item) -> Verdict:
        games = grouped(reviews, lambda review: (review.response or 0, review.against or 0))
        wins: dict[int, float] = defaultdict(float)
        is_measured = False
        for (first, second), game_reviews in games.items():
            game = verdict_of(self.of_pairs, item.as_pair(first, second), game_reviews)
            if game.verdict is None:
                return Verdict(pair_id, status=game.status)
            is_measured |= game.confidence is not None
            wins[first] += (1 + SIGN[game.verdict]) / 2
            wins[second] += (1 - SIGN[game.verdict]) / 2
        if not wins:
            return Verdict(pair_id, status=TOO_FEW_REVIEWS)
        scores, span = tuple(wins[n] for n in sorted(wins)), len(wins) - 1 if is_measured else None
        return _verdict_among(pair_id, wins, scores, span, item)

    def next_wave(
        self, reviews: Sequence[Review], waiting: Sequence[Seat], early_stop: bool
    ) -> Sequence[Seat]:
        return waves_of(self.of_pairs)(reviews, waiting, early_stop)


def _credit(item: Item, verdict: Verdict) -> float | None:
    """The chance of being right if a tied top were settled by lot."""
    return (item.label in verdict.leaders) / len(verdict.leaders) if verdict.leaders else None


def _first_copies(item: Item) -> dict[int, int]:
    """For each response, the number of the first with its text. If all are alike, they tie."""
    if len(set(item.responses)) == 1:
        return {number: number for number in item.numbers}
    return {n: item.responses.index(text) + 1 for n, text in enumerate(item.responses, 1)}


def _longest(item: Item) -> Verdict:
    lengths = list(map(len, item.responses))
    longest = {first for n, first in _first_copies(item).items() if lengths[n - 1] == max(lengths)}
    return Verdict(item.id, leaders=tuple(sorted(longest)))


def _verdict_among(
    item_id: str,
    finishers: dict[int, float],
    scores: tuple[float | None, ...],
    span: int | None,
    item: Item | None,
) -> Verdict:
    """The confidence is the lead over the runner-up, as a share of the greatest possible."""
    firsts, copies = _first_copies(item) if item else {}, defaultdict(list)
    for number, merit in finishers.items():
        copies[firsts.get(number, number)].append(merit)
    finishers = {number: fmean(merits) for number, merits in copies.items()}
    top, *rest = sorted(finishers.values(), reverse=True)
    leaders = tuple(n for n in sorted(finishers) if top - finishers[n] < ROUNDING_ERROR)
    confidence = (top - rest[0]) / span if span and rest else None
    return Verdict(item_id, confidence=confidence, leaders=leaders, scores=scores)
