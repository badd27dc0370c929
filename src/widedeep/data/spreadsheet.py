"""Writing a table that opens safely in a spreadsheet, and that `read_table` reads back."""

import csv
import json
import logging
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from widedeep.data.tables.delimited import guard
from widedeep.data.tables.table import as_text
from widedeep.errors import InputError, require
from widedeep.files import replacing, write_text

logger = logging.getLogger(__name__)

Cells = Sequence[Any]
EXCEL_CELL_LIMIT = 32_767
_EXCEL_ROW_LIMIT = 1_048_576
_EXCEL_DIGITS = 15
_NARROWEST, _WIDEST = 10, 60
_NOT_FOR_XML = re.compile(
    r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}(?![ -^`-~]))"
)


def write_table(
    path: str | Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any] | Cells]
) -> None:
    """Write .csv, .xlsx or .jsonl. The file appears whole or not at all, and replaces any other.

    A row holds JSON values, by column name or in the columns' order.
    """
    target = Path(path)
    writers = {".csv": _write_csv, ".xlsx": _write_excel, ".jsonl": _write_json_lines}
    if (write := writers.get(target.suffix.lower())) is None:
        raise InputError(f"Cannot write {path}: its name must end in .csv, .xlsx or .jsonl.")
    cells = [[row.get(c) for c in columns] if isinstance(row, Mapping) else row for row in rows]
    try:
        with replacing(target) as draft:
            write(draft, columns, [list(map(_known, row)) for row in cells])
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def _write_json_lines(file: Path, columns: Sequence[str], rows: Sequence[Cells]) -> None:
    records = (dict(zip(columns, row, strict=True)) for row in rows)
    write_text(file, (json.dumps(record, ensure_ascii=False) + "\n" for record in records))


def _write_csv(file: Path, columns: Sequence[str], rows: Sequence[Cells]) -> None:
    texts = [[guard(as_text(cell)) for cell in row] for row in (columns, *rows)]
    # Without the byte-order mark, Excel reads the file in the system's own code page.
    with file.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as stream:
        csv.writer(stream).writerows(texts)
    if too_long := sum(len(text) > EXCEL_CELL_LIMIT for row in texts for text in row):
        logger.warning(
            "%d cell(s) are longer than Excel's limit of %s characters. The CSV file holds them "
            "whole, but Excel would break them up: to open it there, write .xlsx instead.",
            too_long,
            f"{EXCEL_CELL_LIMIT:,}",
        )


def _write_excel(file: Path, columns: Sequence[str], rows: Sequence[Cells]) -> None:
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter

    require(len(rows) < _EXCEL_ROW_LIMIT, "Excel cannot hold this many rows. Write .csv or .jsonl.")
    book = Workbook()
    sheet = book.active
    wrapped = Alignment(wrap_text=True, vertical="top")
    spread = [
        part
        for index, name in enumerate(columns)
        for part in _excel_columns(name, [row[index] for row in rows])
    ]
    for column, values in enumerate(spread, start=1):
        width = max(len(as_text(value)) for value in values) + 2
        letter = get_column_letter(column)
        sheet.column_dimensions[letter].width = min(max(width, _NARROWEST), _WIDEST)
        for row, value in enumerate(values, start=1):
            cell = sheet.cell(row, column, value)
            cell.alignment = wrapped
            if isinstance(value, str):
                cell.data_type = "s"  # Neither a formula nor an error, whatever it starts with.
                cell.quotePrefix = guard(value) != value
        sheet.cell(1, column).font = Font(bold=True)
    sheet.freeze_panes = "A2"
    book.save(file)


def _excel_columns(name: str, values: Sequence[Any]) -> list[list[Any]]:
    """One column with its header, and further ones if some text does not fit into a cell."""
    pieces = list(map(_excel_pieces, values))
    count = max(map(len, pieces), default=1)
    names = [name, *(f"{name} (continued {number})" for number in range(1, count))]
    if count > 1:
        logger.warning("Text in %r is longer than an Excel cell, and goes on in %r.", *names[:2])
    return [
        [_escaped(header), *(row[index] if index < len(row) else None for row in pieces)]
        for index, header in enumerate(names)
    ]


def _excel_pieces(value: Any) -> list[Any]:
    if value is None or value == "":
        return [None]
    if isinstance(value, int | float) and abs(value) < 10**_EXCEL_DIGITS:
        return [value]
    text, pieces = as_text(value), []
    while text:
        size = EXCEL_CELL_LIMIT
        # Excel counts an emoji as two characters, and openpyxl counts an escape as seven.
        while (used := _utf16_length(_escaped(text[:size]))) > EXCEL_CELL_LIMIT:
            size = min(size, len(text)) * EXCEL_CELL_LIMIT // used
        pieces.append(_escaped(text[:size]))
        text = text[size:]
    return pieces


def _escaped(text: str) -> str:
    return _NOT_FOR_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def _utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def _known(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value
