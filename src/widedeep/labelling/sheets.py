"""The blind spreadsheet that people fill in: no verdict, id or model's name, and a random order."""

import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from widedeep.data.labels import known_label, label_key
from widedeep.data.spreadsheet import write_table
from widedeep.data.tables import Row, read_table
from widedeep.data.tables.table import is_blank, listed, quoted
from widedeep.data.user.column_names import NAMES
from widedeep.errors import InputError, require
from widedeep.records import Outcome, Pair

BETTER = "better (1, 2, tie or skip)"
COLUMNS = ("key", "question", "response 1", "response 2", BETTER, "labeller")
_MARKS: dict[str, Outcome | None] = {"1": "a", "2": "b", "skip": None, "跳过": None}


class NotASheet(InputError):
    """A file that is no table, lacks a sheet's columns, or is another job's."""


class FilledRow(NamedTuple):
    """One filled row. "a" is the response that was shown first, and None is a skip."""

    key: str
    choice: Outcome | None
    labeller: str


def person(labeller: str) -> str:
    """One spelling for names that differ only in case, spacing or character width."""
    return " ".join(unicodedata.normalize("NFKC", labeller).casefold().split())


def write_sheet(path: Path, shown: Mapping[str, Pair]) -> None:
    write_table(path, COLUMNS, [[key, *_texts(pair), None, None] for key, pair in shown.items()])


def read_sheet(path: Path, shown: Mapping[str, Pair]) -> list[FilledRow]:
    """The filled rows, in any order. `shown` holds every pair that could be on the sheet."""
    try:
        table = read_table(path, (*COLUMNS, "better"))
    except InputError as error:
        raise NotASheet(str(error)) from None
    key_column, better = table.find("key"), table.find(BETTER, "better")
    if not (key_column and better):
        columns = listed(table.columns)
        raise NotASheet(f"{path} needs the columns 'key' and '{BETTER}'. It has {columns}.")
    if table.rows and not any(_key(row, key_column) in shown for row in table.rows):
        raise NotASheet(f"{path}: its keys are not from this queue.")
    labeller = table.find("labeller", *NAMES["annotator"])
    responses = [table.find(name) for name in ("response 1", "response 2")]
    issued = {_texts(pair)[1:] for pair in shown.values()}
    marks: dict[tuple[str, str], FilledRow] = {}
    for row in table.rows:
        if is_blank(row.get(better)):
            continue
        key = _key(row, key_column)
        require(key in shown, f"{row.place}: the key {quoted(key)} is not from this queue.")
        texts = tuple(map(row.text, responses))
        # Spreadsheets alter text, so only another row's exact text shows that rows came apart.
        require(
            texts == _texts(shown[key])[1:] or texts not in issued or not any(texts),
            f"{row.place}: the responses belong to another key. Were only some columns sorted?",
        )
        mark = FilledRow(key, _choice(row, better), row.text(labeller).strip())
        require(
            marks.setdefault((key, person(mark.labeller)), mark).choice == mark.choice,
            f"{row.place}: the key {key} has another answer further up. Keep one, or name "
            "the two labellers.",
        )
    return list(marks.values())


def _key(row: Row, column: str) -> str:
    return row.text(column).strip().lower()


def _choice(row: Row, column: str | None) -> Outcome | None:
    cell = row.get(column)
    if label_key(cell) in _MARKS:
        return _MARKS[label_key(cell)]
    choice = known_label(cell)
    # A letter may mean the source's own order, which the sheet does not show.
    if choice is None or (choice != "tie" and label_key(cell) in ("a", "b")):
        raise InputError(f"{row.place}: {quoted(cell)} is not 1, 2, tie or skip.")
    return choice


def _texts(pair: Pair) -> tuple[str, ...]:
    """The question and both responses. A conversation's turns are numbered in each cell."""
    last = (pair.question, pair.response_a, pair.response_b)
    if not pair.history:
        return last
    return tuple(
        "\n\n".join(f"[Turn {number}]\n{text}" for number, text in enumerate(texts, start=1))
        for texts in zip(*pair.history, last, strict=True)
    )
