"""Grades of single responses that were given elsewhere: a column for each judge."""

import re
from math import fsum, isfinite
from statistics import median
from typing import Any

from widedeep.data.labels import label_key, number_in
from widedeep.data.tables import DataTable, Row, as_text, normalise_header
from widedeep.data.tables.table import is_blank, quoted
from widedeep.data.user.column_names import NAMES, has_word, matches, spellings
from widedeep.data.user.columns import Columns
from widedeep.data.user.layout import Layout
from widedeep.errors import InputError, require
from widedeep.records import OK, TEXTS_MISSING, Item, Review, Usage

_DETAILS = ("id", "group", "task", "source", "question", "response")
_WORDS = {"pass": 1.0, "fail": 0.0}
_NUMBERED_VOTES = (-1, 0, 1, 2)
_MEANT_AS_A_GRADE = re.compile(r"[+-]?\d+([.,]\d+)?\s*(/\s*\d+|%|分|stars?|points?)?")
_HIGHEST_GRADE = 100


def ratings_layout(table: DataTable) -> Layout | None:
    """None unless the table holds ratings: 1 and 2 alone may as well be votes on a pair."""
    columns = Columns(table, {}, first_will_do=True)
    if columns.has("response_a"):
        return None
    judges = columns.assign("scores", [c for c in table.columns if _holds_grades(table, c)])
    for role in _DETAILS:
        columns.take(role)
    labels = columns.take("label", NAMES["label"], ["gold"])
    layout = columns.layout()
    cells = (cell for column in (*judges, *labels) for cell in table.cells(column))
    no_votes = (_is_meant_as_a_grade(c) and number_in(c) not in _NUMBERED_VOTES for c in cells)
    return layout if judges and (layout.one("response") or any(no_votes)) else None


def refuse_summary_rows(table: DataTable) -> None:
    """A row of totals, means or units would count as an item."""
    *above, last = table.rows
    for row in (table.rows[0], *table.rows[-3:]):
        column, title = next((c, row.text(c)) for c in table.columns if not is_blank(row.get(c)))
        is_titled = matches("summary_row", title) and list(table.cells(column)).count(title) == 1
        if is_titled or (row is last and sum(_sums_up(row, above, c) for c in table.columns) >= 2):
            raise InputError(f"{row.place} holds totals, means or units, and no item. Remove it.")


def read_ratings(rows: dict[str, Row], layout: Layout) -> tuple[list[Item], list[Review]]:
    judges = layout.all("scores")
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


def _sums_up(row: Row, above: list[Row], column: str) -> bool:
    """Whether its cell is their sum or mean as far as it is shown, and no grade like theirs."""
    shown, numbers = _number(row.get(column)), [_number(other.get(column)) for other in above]
    known = [number for number in numbers if number is not None]
    if shown is None or shown in known or len(known) < 3:
        return False
    error = 0.5 * 10.0 ** -len(row.text(column).strip().partition(".")[2])
    return any(abs(fsum(known) / count - shown) <= error for count in (1, len(known)))


def _holds_grades(table: DataTable, column: str) -> bool:
    """A cell such as 4,2 or 80% counts, so that it is refused and its judge is not dropped."""
    name = normalise_header(column)
    has_a_role = name in spellings(*_DETAILS, "label", "turn") and not matches("judge", column)
    is_by_people = name.startswith("label") or (
        has_word("people", column) and not has_word("machine", column)
    )
    if has_a_role or is_by_people or has_word("measure", column):
        return False
    cells = list(table.cells(column))
    numbers = [abs(number) for number in map(_number, cells) if number is not None]
    meant = sum(map(_is_meant_as_a_grade, cells))
    return 2 * meant >= len(cells) > 0 and median(numbers or [0]) <= _HIGHEST_GRADE


def _is_meant_as_a_grade(cell: Any) -> bool:
    return _number(cell) is not None or bool(_MEANT_AS_A_GRADE.fullmatch(as_text(cell).strip()))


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
