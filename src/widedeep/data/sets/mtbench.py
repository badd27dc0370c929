"""MT-Bench: six models answer 80 two-turn questions; people and GPT-4 compare each turn."""

import ast
from collections import defaultdict
from dataclasses import replace
from typing import Any

from widedeep.data.labels import known_label
from widedeep.data.sets.reading import Files, Row, recorded_review
from widedeep.records import SET_REFERENCE, TEXTS_MISSING, Pair, Review, Turn, Usage, majority

_Replies = dict[tuple[int, str], list[str]]
"""A model's reply at each turn, by question and model."""


def read(files: Files) -> tuple[list[Pair], list[Review]]:
    """A pair for each of GPT-4's verdicts, with `extra["voters"]` naming who cast each vote."""
    questions = {row["question_id"]: row for row in files.rows("mtbench/question.jsonl")}
    references = {
        row["question_id"]: row["choices"][0]["turns"]
        for row in files.rows("mtbench/reference_answer/gpt-4.jsonl")
    }
    replies, ballots = _replies(files), _human_ballots(files)
    pairs, reviews = [], []
    for row in files.rows("mtbench/gpt4_pair.jsonl"):
        # Upstream puts the weaker model first, which would reward a judge for always saying "b".
        if row["question_id"] % 2:
            row = _swapped(row)
        pair = _pair(row, questions[row["question_id"]], replies, ballots[_id(row)])
        if turns := references.get(row["question_id"]):
            pair = replace(
                pair, reference=turns[row["turn"] - 1], extra={**pair.extra, SET_REFERENCE: True}
            )
        pairs.append(pair)
        # Only the swap rule's outcome over both orders was released: one review, of two calls.
        review = recorded_review(pair.id, "gpt-4", known_label(row["winner"]), row["winner"])
        reviews.append(replace(review, usage=Usage.unknown(calls=2)))
    return pairs, reviews


def _pair(row: Row, question: Row, replies: _Replies, ballots: list[tuple[str, Any]]) -> Pair:
    first, second = (
        replies.get((row["question_id"], row[side])) for side in ("model_a", "model_b")
    )
    extra = {"turn": row["turn"]}
    if first is None or second is None:
        # Both are blanked, so that nothing mistakes the lost one for the shorter one.
        first = second = ["", ""]
        extra[TEXTS_MISSING] = True
    *history, last = list(map(Turn, question["turns"], first, second))[: row["turn"]]
    votes = tuple(vote for _, vote in ballots)
    return Pair(
        *last,
        id=_id(row),
        label=majority(votes),
        group=str(row["question_id"]),
        source=question["category"],
        model_a=row["model_a"],
        model_b=row["model_b"],
        history=tuple(history),
        human_votes=votes,
        extra=extra | {"voters": [voter for voter, _ in ballots]},
    )


def _human_ballots(files: Files) -> dict[str, list[tuple[str, Any]]]:
    """Who voted what, by pair id. People saw either order, so each vote is filed under both."""
    ballots = defaultdict(list)
    for row in files.rows("mtbench/human.jsonl"):
        for seen in (row, _swapped(row)):
            ballots[_id(seen)].append((seen["judge"], known_label(seen["winner"])))
    return ballots


def _swapped(row: Row) -> Row:
    winner = {"model_a": "model_b", "model_b": "model_a"}.get(row["winner"], row["winner"])
    return {**row, "model_a": row["model_b"], "model_b": row["model_a"], "winner": winner}


def _id(row: Row) -> str:
    return "mtbench-{question_id}-{turn}-{model_a}-vs-{model_b}".format_map(row)


def _replies(files: Files) -> _Replies:
    """Only the texts are taken from this table, because its labels are joined wrongly."""
    literals = {
        (int(row["question_id"]), row[f"model_{side}"]): row[f"conversation_{side}_x"]
        for row in files.rows("mtbench/human_gpt_comparison.zip")
        for side in "ab"
    }
    return {
        key: [text for text, speaker in ast.literal_eval(literal) if speaker == "assistant"]
        for key, literal in literals.items()
    }
