"""Which labels choose the steps, and which test them. A question is never on both sides."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, zip_longest
from typing import NamedTuple

from widedeep.data.sampling import draw
from widedeep.errors import require
from widedeep.formats import counted
from widedeep.panels.vote_matrix import FOLDS
from widedeep.records import AnyItem, grouped

FEWEST_LABELS, FEWEST_QUESTIONS, FEWEST_UNUSUAL = 20, 10, 5
_USUAL_LABELS, _WORTH_A_TEST, _AMPLE_QUESTIONS = 100, 50, 30


class Split(NamedTuple):
    choosing: list[AnyItem]
    """In a random order of their questions."""
    testing: list[AnyItem]
    """Empty where the other labels are too few, and the choice is cross-validated instead."""

    @property
    def teaching(self) -> list[AnyItem]:
        """The third of the choosing questions that a prompt may learn from."""
        questions = _by_question(self.choosing)
        return list(chain(*questions[: len(questions) // 3]))

    def folds(self) -> Iterator["Split"]:
        questions = _by_question(self.choosing)
        for fold in range(FOLDS):
            others = (items for at, items in enumerate(questions) if at % FOLDS != fold)
            yield Split(list(chain(*others)), list(chain(*questions[fold::FOLDS])))


def split(items: Sequence[AnyItem], labels: int | None, seed: int) -> Split:
    """By default half of the labels choose, but at least 100, and all if under 50 would be left."""
    labelled = [item for item in items if item.label is not None]
    _require_enough(labelled, "There are")
    if labels is None:
        is_ample = len(labelled) >= _USUAL_LABELS + _WORTH_A_TEST
        labels = max(_USUAL_LABELS, len(labelled) // 2) if is_ample else len(labelled)
    require(labels >= FEWEST_LABELS, f"Tuning needs at least {FEWEST_LABELS} labels, not {labels}.")
    questions = sorted(_by_question(labelled), key=lambda items: draw(seed, items[0].cluster))
    # Many labels on few questions teach little, so they are spread over more.
    enough = bisect_left(list(accumulate(map(len, questions))), labels) + 1
    cut = max(enough, min(len(questions) // 2, _AMPLE_QUESTIONS))
    shuffled = (sorted(items, key=lambda item: draw(seed, item.id)) for items in questions[:cut])
    choosing = in_turns(shuffled)[:labels]
    _require_enough(choosing, "Those that are to choose the steps are")
    testing = list(chain(*questions[cut:]))
    can_test = len(testing) >= FEWEST_LABELS and len(_by_question(testing)) >= FOLDS
    return Split(choosing, testing if can_test else [])


def in_turns(groups: Iterable[Sequence[AnyItem]]) -> list[AnyItem]:
    """The first of each group, then the second of each, and so on."""
    return [item for turn in zip_longest(*groups) for item in turn if item]


def _require_enough(labelled: Sequence[AnyItem], these_are: str) -> None:
    questions = len(_by_question(labelled))
    require(
        len(labelled) >= FEWEST_LABELS and questions >= FEWEST_QUESTIONS,
        f"Tuning needs at least {FEWEST_LABELS} labels on {FEWEST_QUESTIONS} questions, and about "
        f"{_USUAL_LABELS} to show a gain. {these_are} {len(labelled)} on "
        f"{counted(questions, 'question')}. `widedeep label` collects more.",
    )
    [(_, usual)] = Counter(item.label for item in labelled).most_common(1)
    require(
        (unusual := len(labelled) - usual) >= FEWEST_UNUSUAL,
        f"{usual} of {len(labelled)} labels are the same. Tuning needs at least {FEWEST_UNUSUAL} "
        f"that differ from those, so {FEWEST_UNUSUAL - unusual} more.",
    )


def _by_question(items: Sequence[AnyItem]) -> list[list[AnyItem]]:
    return list(grouped(items, lambda item: item.cluster).values())
