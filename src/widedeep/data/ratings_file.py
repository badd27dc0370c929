"""Grades of single responses that were given elsewhere: a column for each judge."""

import logging
import re
from math import isfinite
from typing import Any

from widedeep.data.labels import label_key, number_in
from widedeep.data.tables import DataTable, Row, normalise_header
from widedeep.data.tables.table import is_blank, listed, quoted
from widedeep.data.user.column_names import ROLES
from widedeep.data.user.columns import Columns, Layout
from widedeep.errors import require
from widedeep.records import OK, TEXTS_MISSING, Item, Review, Usage

_DETAILS = ("id", "group", "task", "source", "question", "response", "label")
_NO_JUDGE = re.compile(
    r"(annotator|rater|label|human|expert|gold|标注|人工).*|(unnamed|column)\d+|index|length|(.*tokens)?"
)
_NO_JUDGES = {normalise_header(name) for role in (*_DETAILS, "turn") for name in ROLES[role]}
_WORDS = {"pass": 1.0, "fail": 0.0}
_NUMBERED_VOTES = (-1, 0, 1, 2)

logger = logging.getLogger(__name__)


def ratings_layout(table: DataTable) -> Layout | None:
    """None unless the table holds ratings: 1 and 2 alone may as well be votes on a pair."""
    columns = Columns(table, {}, first_will_do=True)
    if columns.has("response_a"):
        return None
    for role in _DETAILS:
        columns.take(role)
    judges = columns.assign("scores", [c for c in table.columns if _holds_grades(table, c)])
    layout = columns.layout()
    cells = (cell for column in (*judges, *layout.all("label")) for cell in table.cells(column))
    is_clear = layout.one("response") or any(map(_is_no_vote, cells))
    return layout if judges and is_clear else None


def read_ratings(
    rows: dict[str, Row], layout: Layout, name: str
) -> tuple[list[Item], list[Review]]:
    judges = layout.all("scores")
    logger.info("%s holds ratings, and the judges are %s.", name, listed(judges))
    items = [
        Item(
            layout.text(row, "question"),
            (layout.text(row, "response"),),
            id,
            _grade(row, layout.one("label")),
            group=layout.text(row, "group") or None,
            task=layout.text(row, "task") or "answer",
            source=layout.text(row, "source") or None,
            extra={} if layout.one("response") else {TEXTS_MISSING: True},
        )
        for id, row in rows.items()
    ]
    return items, [_review(id, row, judge) for id, row in rows.items() for judge in judges]


def _holds_grades(table: DataTable, column: str) -> bool:
    if (name := normalise_header(column)) in _NO_JUDGES or _NO_JUDGE.fullmatch(name):
        return False
    grades = [_number(cell) is not None for cell in table.cells(column)]
    return any(grades) and 2 * sum(grades) >= len(grades)


def _is_no_vote(cell: Any) -> bool:
    return label_key(cell) in _WORDS or number_in(cell) not in (None, *_NUMBERED_VOTES)


def _number(cell: Any) -> float | None:
    number = number_in(cell)
    return number if number is not None and isfinite(number) else _WORDS.get(label_key(cell))


def _grade(row: Row, column: str | None) -> float | None:
    if is_blank(cell := row.get(column)):
        return None
    require(
        (grade := _number(cell)) is not None,
        f"{row.place}, column {quoted(column)}: {quoted(cell)} is no number, pass or fail. "
        "Correct it, or leave the cell empty.",
    )
    return grade


def _review(item_id: str, row: Row, judge: str) -> Review:
    grade = _grade(row, judge)
    status, usage = ("missing", Usage.unknown(calls=0)) if grade is None else (OK, Usage.unknown())
    return Review(item_id, judge, status=status, usage=usage, response=1, grade=grade)
