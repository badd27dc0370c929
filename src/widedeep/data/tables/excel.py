"""Excel workbooks, read as their cells are shown."""

import datetime
import io
import logging
import re
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from decimal import ROUND_HALF_UP, Decimal, localcontext
from functools import cache
from itertools import product
from typing import Any

from widedeep.data.tables.delimited import Line, find_header, to_table
from widedeep.data.tables.limits import check_rows
from widedeep.data.tables.table import DataTable, TableRequest, as_text, spelled
from widedeep.errors import InputError, require, suggest

logger = logging.getLogger(__name__)

MAX_CELLS = 50_000_000
"""Of a sheet, counting the empty ones to the left of each row's last."""

_MERGED_RANGE = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_XML_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_CONTINUATION = re.compile(r"(.*) \(continued \d+\)", re.DOTALL)
_FORMAT_TOKEN = re.compile(
    r""""(?P<quoted>[^"]*)" | \\(?P<escaped>.) | \[\$(?P<currency>[^-\]]*)[^\]]*\]
    | (?P<unseen>[_*]. | \[[^\]]*\])
    | (?P<code>[#0?,]*\.?[#0?]+,*(?:E[+-]0+)? | General | AM/PM | y+ | m+ | d+ | h+ | s+)
    | (?P<plain>.)""",
    re.VERBOSE | re.IGNORECASE,
)
_DATE_CODES = {"yyyy": "%Y", "yy": "%y", "mmmm": "%B", "mmm": "%b", "mm": "%m", "dddd": "%A"}
_DATE_CODES |= {"ddd": "%a", "dd": "%d", "hh": "%H", "minutes": "%M", "ss": "%S", "am/pm": "%p"}
_READERS_OWN_DATES = ("mm-dd-yy", "m/d/yy h:mm", "yyyy-mm-dd h:mm:ss")
"""Formats that stand for "a date", and that each computer shows in its own way."""


def read_excel(content: bytes, request: TableRequest) -> DataTable:
    try:
        with warnings.catch_warnings(action="ignore"):  # openpyxl lists the styling that it drops.
            sheets = {title: lines for title, lines in _sheets(content, request) if lines}
    except InputError:
        raise
    except Exception as error:  # A damaged workbook fails in openpyxl in many different ways.
        raise InputError(f"{request.name} is a damaged workbook. Save it again.") from error
    require(sheets, f"{request.name} is empty.")
    title = _choose_sheet(sheets, request)
    if len(sheets) > 1:
        logger.info("%s: reading the sheet %r.", request.name, title)
    return _join_continued(to_table(sheets[title], request, "Excel"))


def _sheets(content: bytes, request: TableRequest) -> Iterator[tuple[str, list[Line]]]:
    from openpyxl import load_workbook

    book = load_workbook(io.BytesIO(content), read_only=True)
    if request.part is not None and request.part not in book.sheetnames:
        advice = suggest(request.part, book.sheetnames)
        raise InputError(f"{request.name} has no sheet {request.part!r}. {advice}")
    for sheet in book.worksheets:
        if sheet.title == request.part or (request.part is None and sheet.sheet_state == "visible"):
            cells = _cells(sheet, request)
            if formulas := [at for at, cell in cells.items() if cell.data_type == "f"]:
                saved = load_workbook(io.BytesIO(content), read_only=True, data_only=True)
                results = _cells(saved[sheet.title], request)
                cells.update({at: results[at] for at in formulas if at in results})
            # A pasted answer that starts with "-" or "=" is shown, and saved, as #NAME?.
            errors = [
                f"{c.value!r} in {c.coordinate}" for c in cells.values() if c.data_type == "e"
            ]
            if errors:
                logger.warning("%s has %s (%d in all).", request.name, errors[0], len(errors))
            values = {at: _shown(cell) for at, cell in cells.items()}
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                _fill_merged(values, archive.read(sheet._worksheet_path))
            yield sheet.title, _lines(values)


def _cells(sheet: Any, request: TableRequest) -> dict[tuple[int, int], Any]:
    """By row and column. A formula that was never computed is text that a script wrote."""
    sheet.reset_dimensions()  # Some writers state them wrongly, which would cut rows off.
    cells, seen = {}, 0
    for number, row in enumerate(sheet.iter_rows(), start=1):
        check_rows(number, request.name)
        if (seen := seen + len(row)) > MAX_CELLS:
            raise InputError(
                f"{request.name} spans more than the limit of {MAX_CELLS:,} cells. "
                "Delete the columns far to the right."
            )
        for column, cell in enumerate(row, start=1):
            if cell.value is not None or cell.data_type == "str":
                cells[number, column] = cell
    return cells


def _shown(cell: Any) -> Any:
    match value := cell.value:
        case str():
            return _XML_ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)
        case bool() | None:
            return value
        case int() | float():
            return _shown_number(int(value) if value == int(value) else value, cell.number_format)
        case datetime.date() | datetime.time() if cell.number_format not in _READERS_OWN_DATES:
            return _shown_date(value, cell.number_format)
        case datetime.datetime() if value.time() == datetime.time():
            return value.date().isoformat()
    return str(getattr(value, "text", value))


@cache
def _sections(number_format: str) -> list[list[tuple[str, str]]]:
    """A format's parts for positive numbers, negative ones and zero, as kinds and texts."""
    sections: list[list[tuple[str, str]]] = [[]]
    for token in _FORMAT_TOKEN.finditer(number_format):
        if token["plain"] == ";":
            sections.append([])
        elif (kind := str(token.lastgroup)) != "unseen":
            sections[-1].append((kind, token[kind]))
    return sections


def _shown_number(value: float, number_format: str) -> float | str:
    """Excel stores 007 as 7 and $5.00 as 5, with a format that restores them."""
    sections = _sections(number_format or "General")
    index = 1 if value < 0 else 2 if value == 0 else 0
    tokens = sections[index if index < len(sections) else 0]
    codes = [text for kind, text in tokens if kind == "code"]
    # Fractions, conditions and digits in several groups are left as the plain number.
    if len(codes) != 1 or number_format == "General" or re.search(r"\[[<>=]", number_format):
        return value
    size = abs(Decimal(str(value))) * 100 ** tokens.count(("plain", "%"))
    digits = str(abs(value)) if codes[0].lower() == "general" else _digits(size, codes[0])
    sign = "-" if value < 0 and len(sections) == 1 else ""
    text = sign + "".join(digits if kind == "code" else text for kind, text in tokens).strip()
    # 007 and 50% are text to whoever typed them.
    return text if re.fullmatch(r"0\d+|.*%", text) else spelled(value, text)


def _digits(size: Decimal, code: str) -> str:
    code, _, exponent = code.upper().partition("E")
    whole, _, fraction = code.rstrip(",").partition(".")
    if exponent:
        return f"{float(size):.{len(fraction)}E}"
    size /= 1000 ** (len(code) - len(code.rstrip(",")))
    with localcontext(rounding=ROUND_HALF_UP):
        before, _, after = f"{size:{',' if ',' in whole else ''}.{len(fraction)}f}".partition(".")
    after = after.rstrip("0").ljust(fraction.count("0"), "0")
    return before.lstrip("0").zfill(whole.count("0")) + ("." + after if after else "")


def _shown_date(value: datetime.date | datetime.time, number_format: str) -> str:
    tokens = _sections(number_format)[0]
    codes = [text.lower() for kind, text in tokens if kind == "code"]
    shown = []
    for before, code, after in zip(["", *codes], codes, [*codes[1:], ""], strict=False):
        is_minutes = code in ("m", "mm") and (before[:1] == "h" or after[:1] == "s")
        name = "minutes" if is_minutes else code * 2 if len(code) == 1 else code
        if name not in _DATE_CODES:
            return str(value)
        text = value.strftime("%I" if name == "hh" and "am/pm" in codes else _DATE_CODES[name])
        shown.append(str(int(text)) if len(code) == 1 else text)
    return "".join(shown.pop(0) if kind == "code" else text for kind, text in tokens)


def _fill_merged(values: dict[tuple[int, int], Any], sheet_xml: bytes) -> None:
    """A cell merged over several rows, such as their shared question, belongs to each of them."""
    from openpyxl.utils import range_boundaries

    used_rows = {row for row, _ in values}
    last_row = max(used_rows, default=0)
    for merged in _MERGED_RANGE.findall(sheet_xml):
        column, top, _, bottom = range_boundaries(merged.decode())
        for row in used_rows.intersection(range(top + 1, min(bottom, last_row) + 1)):
            values[row, column] = values.get((top, column))


def _lines(values: dict[tuple[int, int], Any]) -> list[Line]:
    rows: dict[int, list[Any]] = {}
    for row, column in sorted(values):
        cells = rows.setdefault(row, [])
        cells += [None] * (column - 1 - len(cells)) + [values[row, column]]
    return [line for line in map(Line._make, rows.items()) if line.filled]


def _choose_sheet(sheets: dict[str, list[Line]], request: TableRequest) -> str:
    known = {
        title: request.recognised(lines[find_header(lines, request)].cells)
        for title, lines in sheets.items()
    }
    best = max(known.values())
    choices = [title for title, count in known.items() if count >= min(best, 3)]
    return request.only_one(choices, "sheets that may hold the table")


def _join_continued(table: DataTable) -> DataTable:
    """Put together the long texts that `write_table` spread over several columns."""
    continued = filter(None, map(_CONTINUATION.fullmatch, table.columns))
    firsts = {match[0]: match[1] for match in continued if match[1] in table.columns}
    for row, (column, first) in product(table.rows, firsts.items()):
        if rest := row.values.pop(column):
            row.values[first] = as_text(row.values[first]) + as_text(rest)
    return replace(table, headings=[name for name in table.headings if name not in firsts])
