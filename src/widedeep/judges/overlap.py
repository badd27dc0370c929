"""A free judge: how much of the reference answer a response holds."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from widedeep.errors import checked, require
from widedeep.judges.base import require_scale
from widedeep.judges.scorer import as_reviews
from widedeep.judges.session import Answer, Session
from widedeep.records import OK, SCALES, AnyItem, GradeScale, Review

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

    Args:
        scale: For single responses. None gives the share itself, and to pass takes more than half.

    Example:
        >>> evaluate([Item("Who?", ("Ada",), reference="Ada Byron")], Overlap()).verdicts[0].score
        0.5
    """

    scale: GradeScale | None = None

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
        shares = [share_held(item.reference, response) for response in item.responses]
        answers = [
            Answer(None, NO_REFERENCE, "")
            if share is None
            else Answer(_on_scale(share, self.scale), OK, f"{share:.0%} of the reference")
            for share in shares
        ]
        reviews = as_reviews(item, self.name, answers)
        # Unlike a scorer's numbers, shares have a range, so a pair's review can say by how much.
        scores = [_on_scale(share, "1-10") for share in shares if share is not None]
        return [replace(r, scores=(scores[0], scores[1])) if r.vote else r for r in reviews]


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
