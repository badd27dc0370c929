"""A free judge: how much of the reference answer a response holds."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from widedeep.errors import checked, require
from widedeep.judges.base import require_scale
from widedeep.judges.session import Session
from widedeep.records import SCALES, AnyItem, GradeScale, Pair, Review, outcome_of

NO_REFERENCE = "no_reference"
# Thai, Lao, Tibetan, Burmese, Khmer, Japanese, Chinese and Korean: a space ends no single word.
_UNSPACED = re.compile(
    "([\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]+)"
)


@checked
@dataclass(frozen=True, kw_only=True)
class Overlap:
    """Scores each response by the share of the reference's words that it holds.

    It calls no model, and knows no synonym or negation. An item without a reference fails.
    """

    scale: GradeScale | None = None
    """For single responses. None gives the share itself, and to pass takes more than half."""

    name = "overlap"
    models = ()
    reads_texts = True
    grades_alone = False

    def require_fit(self, items: Sequence[AnyItem]) -> None:
        require_scale(self.scale or "1-10", items)
        require(
            any(item.reference for item in items),
            "judge=overlap needs reference answers, and this data has none. In your own file, "
            "name their column with data.columns.reference.",
        )

    async def review(self, item: AnyItem, session: Session) -> list[Review]:
        if isinstance(item, Pair):
            return [self._compare(item)]
        return [
            self._grade(item.id, n, item.reference, item.responses[n - 1]) for n in item.numbers
        ]

    def _compare(self, pair: Pair) -> Review:
        a, b = (share_held(pair.reference, text) for text in (pair.response_a, pair.response_b))
        if a is None or b is None:
            return Review(pair.id, self.name, status=NO_REFERENCE)
        scores = _on_scale(a, "1-10"), _on_scale(b, "1-10")
        return Review(pair.id, self.name, vote=outcome_of(a - b), scores=scores)

    def _grade(self, item_id: str, number: int, reference: str | None, response: str) -> Review:
        if (share := share_held(reference, response)) is None:
            return Review(item_id, self.name, status=NO_REFERENCE, response=number)
        return Review(item_id, self.name, response=number, grade=_on_scale(share, self.scale))


def share_held(reference: str | None, response: str) -> float | None:
    """From 0 to 1, or None if the reference has no word."""
    wanted = _words(reference or "")
    return len(wanted & _words(response, with_letters=True)) / len(wanted) if wanted else None


def _words(text: str, with_letters: bool = False) -> set[str]:
    """In a script without spaces, every two neighbouring characters stand for a word."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    # Not \w, which would cut Hindi or Thai at every vowel sign.
    plain = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in folded)
    words = set(_UNSPACED.sub(" ", plain).split())
    for run in _UNSPACED.findall(plain):
        words.update(map("".join, pairwise(run)))
        if with_letters or len(run) == 1:
            words.update(run)
    return words


def _on_scale(share: float, scale: GradeScale | None) -> float:
    if scale is None:
        return share
    lowest, highest = SCALES[scale]
    return float(share > 0.5) if scale == "pass_fail" else lowest + (highest - lowest) * share
