"""Peer Rank and Discussion: five models answer 80 questions, and each judges every pair."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from widedeep.data.sets.reading import Files, Row, recorded_review, shown_in
from widedeep.records import SIGN, Outcome, Pair, Review, outcome_of

_MODELS = {
    "bard": "bard",
    "claude": "claude",
    "gpt35": "gpt-3.5-turbo",
    "gpt4": "gpt-4",
    "vicuna-13b": "vicuna-13b",
}
_VOTES: dict[int, Outcome] = {1: "a", 2: "b", 3: "tie"}
_ANSWERER = re.compile(f"answer_({'|'.join(_MODELS)})")


class _Showing(NamedTuple):
    """A question, and two models' answers in the order shown."""

    question: int
    first: str
    second: str

    @property
    def id(self) -> str:
        return f"prd-{self.question}-{self.first}-{self.second}"

    def swapped(self) -> "_Showing":
        return _Showing(self.question, self.second, self.first)


def read(files: Files) -> tuple[list[Pair], list[Review]]:
    """People saw each pair in one order, which becomes the pair's own."""
    human_votes = defaultdict(list)
    for showing, row in _ratings(files, "human"):
        human_votes[showing].append(_VOTES[row["score"]])
    reviews = []
    for rater, judge in _MODELS.items():
        for showing, row in _ratings(files, rater):
            human_showing = showing if showing in human_votes else showing.swapped()
            review = recorded_review(human_showing.id, judge, _VOTES.get(row["score"]), row["text"])
            reviews.append(shown_in("ab" if human_showing == showing else "ba", review))
    return list(_pairs(files, human_votes)), reviews


def _pairs(files: Files, human_votes: dict[_Showing, list[Outcome]]) -> Iterator[Pair]:
    questions = {
        row["question_id"]: row for row in files.rows("prd/prompts/vicuna_questions.jsonl")
    }
    answers = {
        model: files.texts_by_question(f"prd/generations/answer_{model}.jsonl") for model in _MODELS
    }
    for showing, votes in sorted(human_votes.items()):
        number, first, second = showing
        yield Pair(
            questions[number]["text"],
            answers[first][number],
            answers[second][number],
            id=showing.id,
            label=outcome_of(sum(SIGN[vote] for vote in votes)),
            group=str(number),
            source=questions[number]["category"],
            model_a=_MODELS[first],
            model_b=_MODELS[second],
            human_votes=tuple(votes),
        )


def _ratings(files: Files, rater: str) -> Iterator[tuple[_Showing, Row]]:
    for path in files.under(f"prd/ratings-{rater}/"):
        first, second = _ANSWERER.findall(path)
        for row in files.rows(path):
            yield _Showing(row["question_id"], first, second), row
