"""What the readers share. They can trust their input, because every file is pinned by its hash."""

import csv
import json
from collections.abc import Mapping
from dataclasses import replace
from hashlib import sha256
from io import BytesIO, StringIO
from typing import Any
from zipfile import ZipFile

from widedeep.records import MIRRORED, OK, AnyItem, Order, Outcome, Review, Usage, turns_of

Row = Mapping[str, Any]

UNREADABLE = "unreadable"
DEBATE = "debate"
"""The role of a review that was given in a debate."""
_ONE_CALL = Usage.unknown()


class Files(dict[str, bytes]):
    """Each file's content, by its path."""

    def under(self, prefix: str) -> list[str]:
        return sorted(path for path in self if path.startswith(prefix))

    def rows(self, path: str) -> list[Row]:
        """Of a table or of JSON, zipped or not. A suffix doesn't tell an array from lines."""
        content = self[path]
        if path.endswith(".zip"):
            archive = ZipFile(BytesIO(content))
            path = archive.namelist()[0]
            content = archive.read(path)
        if path.endswith((".csv", ".tsv")):
            text = StringIO(content.decode("utf-8-sig"), newline="")
            return list(csv.DictReader(text, delimiter="," if path.endswith(".csv") else "\t"))
        if content.startswith(b"["):
            return list(json.loads(content))
        return [json.loads(line) for line in content.splitlines()]

    def texts_by_question(self, path: str) -> dict[int, str]:
        return {row["question_id"]: row["text"] for row in self.rows(path)}


def shown_texts(item: AnyItem) -> list[str]:
    """All that every judge is shown of it."""
    setting = item.system or "", item.context or "", *item.contexts
    return [*setting, *(text for turn in turns_of(item) for text in turn)]


def group_of(question: str) -> str:
    """A short name for a question that has none upstream."""
    return sha256(question.strip().encode()).hexdigest()[:12]


def recorded_review(pair_id: str, judge: str, vote: Outcome | None, text: str = "") -> Review:
    """A review in the order "ab" by the model named `judge`. Without a vote, it is a failure."""
    status = OK if vote else UNREADABLE
    return Review(pair_id, judge, status=status, vote=vote, model=judge, text=text, usage=_ONE_CALL)


def recorded_grade(id: str, judge: str, response: int, grade: float | None) -> Review:
    """By a judge named MODEL or MODEL/PROMPT. Without a grade, it is a failure."""
    status, model = UNREADABLE if grade is None else OK, judge.partition("/")[0]
    return Review(
        id, judge, status=status, model=model, usage=_ONE_CALL, response=response, grade=grade
    )


def shown_in(order: Order, review: Review) -> Review:
    """Turn a review whose vote names a position into one whose vote names a response."""
    if order == "ab":
        return review
    return replace(review, order=order, vote=MIRRORED[review.vote] if review.vote else None)
