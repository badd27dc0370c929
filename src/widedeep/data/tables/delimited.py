"""CSV and TSV, whichever separator they use, and finding the header in any grid of cells."""

import csv
import io
import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from statistics import median_high
from typing import Any, NamedTuple

from widedeep.data.tables.limits import MAX_BYTES, check_rows
from widedeep.data.tables.table import DataTable, Row, TableRequest, is_blank, normalise_header
from widedeep.errors import InputError, require

HEADER_WITHIN = 50

DELIMITERS = ",\t;|"
_SEP_LINE = re.compile(r'"?sep=([^\n"])"?[,;\t ]*\n', re.IGNORECASE)
_SAMPLE = 2**20
_FORMULA = re.compile(r"'*(?:\s*[=+\-@＝＋－＠]|[\t\r])")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")

logger = logging.getLogger(__name__)


class Line(NamedTuple):
    number: int
    cells: Sequence[Any]

    @property
    def filled(self) -> int:
        return sum(not is_blank(cell) for cell in self.cells)


def read_delimited(text: str, request: TableRequest, *, for_spreadsheets: bool) -> DataTable:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    if declared := _SEP_LINE.match(text):
        text, delimiter = text[declared.end() :], declared[1]
    else:
        delimiter = max(DELIMITERS, key=lambda choice: _delimiter_score(text, choice, request))
    lines = _parse_dialect(text, delimiter, request)
    if for_spreadsheets:
        lines = _without_formula_guards(lines, request)
    table = to_table(lines, request, "TSV" if delimiter == "\t" else "CSV")
    return replace(table, delimiter=delimiter)


def _first_lines(text: str, delimiter: str) -> list[Line]:
    reader = csv.reader(io.StringIO(text[:_SAMPLE]), delimiter=delimiter)
    lines = (Line(number, cells) for number, cells in enumerate(reader, start=1))
    return list(islice((line for line in lines if line.filled), HEADER_WITHIN))


def _delimiter_score(text: str, delimiter: str, request: TableRequest) -> tuple[int, float, int]:
    """Known names count most, then rows as wide as the header, then the header's width."""
    if not (lines := _first_lines(text, delimiter)):
        return 0, 0, 0
    start = find_header(lines, request)
    header = lines[start]
    if len(header.cells) == 1:
        return 0, 0, 1
    # After an odd number of quotation marks, this "header" is part of some quoted cell.
    if sum(cell.count('"') for line in lines[: start + 1] for cell in line.cells) % 2:
        return 0, 0, 2
    even = sum(len(line.cells) == len(header.cells) for line in lines[start:]) / len(lines)
    return request.recognised(header.cells), even, header.filled


def _parse_dialect(text: str, delimiter: str, request: TableRequest) -> list[Line]:
    top = _first_lines(text, delimiter)
    names = top[find_header(top, request)].cells[1:] if top else []
    padded = bool(names) and all(name.startswith(" ") for name in names if name)
    try:
        return _parse(text, request, delimiter=delimiter, skipinitialspace=padded)
    except InputError:
        if delimiter == "\t":  # Scripts quote nothing, so a quotation mark is just text.
            with suppress(InputError):
                return _parse(text, request, delimiter=delimiter, quoting=csv.QUOTE_NONE)
        raise


def _parse(text: str, request: TableRequest, **dialect: Any) -> list[Line]:
    lines: list[Line] = []
    number = 0
    try:
        for number, cells in enumerate(csv.reader(io.StringIO(text), strict=True, **dialect), 1):
            check_rows(number, request.name)
            if any(map(str.strip, cells)):
                lines.append(Line(number, cells))
    except csv.Error:
        raise InputError(
            f"{request.name}, row {number + 1}: a quoted cell is not closed properly. "
            'Inside a quoted cell, a quotation mark is written twice ("").'
        ) from None
    require(lines, f"{request.name} is empty.")
    _check_widths(lines[find_header(lines, request) :], request)
    return lines


def _check_widths(lines: Sequence[Line], request: TableRequest) -> None:
    header = lines[0].cells
    named = max(index for index, name in enumerate(header, start=1) if name.strip())
    for number, cells in lines:
        if len(cells) < named or not all(map(is_blank, cells[len(header) :])):
            raise InputError(
                f"{request.name}, row {number}: found {len(cells)} cell(s) under a header of "
                f"{named}. Give every row all its cells, and put quotes around text that holds a "
                "separator or a line break."
            )


def _without_formula_guards(lines: list[Line], request: TableRequest) -> list[Line]:
    """Undo `write_table`'s apostrophes, if every cell that would need one has one."""
    risky = [cell for line in lines for cell in line.cells if looks_like_formula(cell)]
    if not risky or not all(cell.startswith("'") for cell in risky):
        return lines
    logger.info("%s: removed the apostrophe before %d formula(s).", request.name, len(risky))
    return [Line(n, [c[1:] if looks_like_formula(c) else c for c in cells]) for n, cells in lines]


def looks_like_formula(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _NUMBER.fullmatch(text)


def guard(text: str) -> str:
    """For CSV, which has no other way to say that a cell is text."""
    return f"'{text}" if looks_like_formula(text) else text


def find_header(lines: Sequence[Line], request: TableRequest) -> int:
    """The header's index among lines that are not empty."""
    top = lines[:HEADER_WITHIN]
    usual = median_high(line.filled for line in top)
    # pandas leaves its index column without a name.
    first_full = next(
        index for index, line in enumerate(top) if line.filled + is_blank(line.cells[0]) >= usual
    )
    recognised = [request.recognised(line.cells) for line in top]
    best = recognised.index(max(recognised))
    # Far down, names such as "a" and "question" are more likely data under an unknown header.
    full_above = sum(line.filled >= top[best].filled for line in top[:best])
    return best if recognised[best] >= 2 and full_above <= 1 else first_full


def to_table(lines: Sequence[Line], request: TableRequest, format: str) -> DataTable:
    start = find_header(lines, request)
    header, body = lines[start], lines[start + 1 :]
    if start:
        logger.info("%s: skipped the text above the header in row %d.", request.name, header.number)
    names = _column_names(header, body, request)
    rows = [
        Row(n, f"{request.name}, row {n}", {name: _cell(cells, at) for at, name in names.items()})
        for n, cells in body
        if cells != header.cells
    ]
    if repeats := len(body) - len(rows):
        logger.info("%s: skipped %d row(s) that repeat the header.", request.name, repeats)
    return DataTable(request.name, rows, format, list(names.values()))


def _cell(cells: Sequence[Any], index: int) -> Any:
    return cells[index] if index < len(cells) else None


def _column_names(header: Line, body: Sequence[Line], request: TableRequest) -> dict[int, str]:
    """By index. A column with neither a name nor a value is left out."""
    names: dict[int, str] = {}
    taken: set[str] = set()
    filled = {at for line in (header, *body) for at, c in enumerate(line.cells) if not is_blank(c)}
    for index in sorted(filled):
        cell = _cell(header.cells, index)
        name = f"column {index + 1}" if is_blank(cell) else str(cell).strip()
        if normalise_header(name) in taken and request.recognised([name]):
            place = f"{request.name}, row {header.number}"
            raise InputError(f"{place}: two columns are named {name!r}. Rename one.")
        taken.add(normalise_header(name))
        names[index] = f"{name} (column {index + 1})" if name in names.values() else name
    return names
