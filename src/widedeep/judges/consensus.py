"""ScaleEval's rule: a verdict needs every voter of the last round."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from widedeep.aggregation import TOO_FEW_REVIEWS, share_of
from widedeep.errors import checked
from widedeep.records import Review, Seat, Verdict, ballot, by_seat

NO_CONSENSUS = "no_consensus"
SPEAKER_FAILED = "speaker_failed"


@checked
@dataclass(frozen=True)
class Consensus:
    """The last layer's vote if it is unanimous, and otherwise no verdict.

    The confidence is the share of all layers' ballots that agree, so a pair that needed talking
    over has less than one that did not.
    """

    layers: Literal["first", "last"] = "last"
    """With "first", only the opening vote is heard."""

    def decide(self, pair_id: str, reviews: Sequence[Review]) -> Verdict:
        if self.layers == "first":
            reviews = [review for review in reviews if review.layer == 1]
        if not reviews:
            return Verdict(pair_id, None, TOO_FEW_REVIEWS)
        ballots = {seat: ballot(seat_reviews) for seat, seat_reviews in by_seat(reviews).items()}
        last = max(seat.layer for seat in ballots)
        # One who spoke earlier and is missing from the last round has not agreed either.
        final = [ballots.get(Seat(seat.judge, last)) for seat in ballots]
        if None in final:
            return Verdict(pair_id, None, SPEAKER_FAILED)
        agreed, *others = {cast.vote for cast in final if cast}
        if others:
            return Verdict(pair_id, None, NO_CONSENSUS)
        confidence = share_of([cast.vote == agreed for cast in ballots.values() if cast])
        return Verdict(pair_id, agreed, confidence=confidence)

    def next_wave(
        self, reviews: Sequence[Review], waiting: Sequence[Seat], early_stop: bool
    ) -> Sequence[Seat]:
        """With early stop, one seat after another until one fails or dissents."""
        if not early_stop:
            return waiting
        layer_reviews = [review for review in reviews if review.layer == waiting[0].layer]
        if not layer_reviews:
            return waiting[:2]
        return waiting[:1] if Consensus().decide("", layer_reviews).verdict else ()
