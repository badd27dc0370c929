"""A FastChat judgment file, replayed."""

from collections.abc import Sequence
from dataclasses import dataclass

from widedeep.judges.base import Extras
from widedeep.judges.bench_results import Rating, results
from widedeep.judges.recorded import Recorded
from widedeep.records import Pair, Review, Verdict, by_pair, is_alone


@dataclass(frozen=True)
class RecordedJudgments(Recorded):
    aggregation = "swap"

    def extras(
        self, pairs: Sequence[Pair], reviews: Sequence[Review], verdicts: Sequence[Verdict]
    ) -> Extras:
        of_pair = by_pair(reviews)
        ratings = [
            Rating(pair, review.scores and review.scores[0])
            for pair in filter(is_alone, pairs)
            for review in of_pair[pair.id]
        ]
        return results(pairs, verdicts, ratings, self.seed)
