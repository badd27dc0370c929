"""The baseline that any judge should beat."""

from dataclasses import dataclass

from widedeep.judges.session import Session
from widedeep.kinds.pairs import longer_response
from widedeep.records import Pair, Review


@dataclass(frozen=True)
class Longer:
    """Prefers the response with more characters. Equal lengths tie.

    Example:
        >>> evaluate([Pair("2 + 2?", "4", "It is 5.")], Longer()).verdicts[0].verdict
        'b'
    """

    name = "longer"
    models = ()
    aggregation = "vote"
    reads_texts = True

    async def review(self, pair: Pair, session: Session) -> list[Review]:
        return [Review(pair.id, self.name, vote=longer_response(pair))]
