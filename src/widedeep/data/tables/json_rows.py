"""JSON Lines, a JSON array, and the other ways in which JSON holds a table."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from widedeep.data.tables.expressions import search
from widedeep.data.tables.limits import TOO_DEEP, check_rows
from widedeep.data.tables.table import (
    DataTable,
    Row,
    TableRequest,
    is_blank,
    listed,
    normalise_header,
    spelled,
)
from widedeep.errors import InputError, require

_BETWEEN_VALUES = re.compile(r"[\s,]*")
_HASH = re.compile(r"[0-9a-f-]{8,}")
_NO_ID = re.compile(r"^[^0]+$|judge|model|rater|annotator|reviewer|gpt|claude|llama", re.IGNORECASE)


def _number(spelling: str) -> float | str:
    number = float(spelling)
    if not math.isfinite(number):
        return spelling
    return number if repr(number) == spelling else spelled(number, spelling)


def _object(items: list[tuple[str, Any]]) -> dict[str, Any]:
    values = dict(items)
    if len(values) < len(items):
        key = Counter(key for key, _ in items).most_common(1)[0][0]
        raise ValueError(f"the key {key!r:.40} appears twice in one object")
    return values


_DECODER = json.JSONDecoder(
    object_pairs_hook=_object,
    parse_float=_number,
    # Python writes a missing value of pandas as NaN.
    parse_constant=lambda word: None if word == "NaN" else word,
)


def read_json(text: str, request: TableRequest, *, named_as_lines: bool = False) -> DataTable:
    values = list(_values(text, request.name))
    is_document = len(values) == 1 and not (named_as_lines and isinstance(values[0][1], dict))
    if is_document and (records := _records(values[0][1], request)) is not None:
        return from_records(enumerate(records, start=1), request, "JSON", unit="item")
    return from_records(values, request, "JSON Lines", unit="line")


def read_document(document: Any, request: TableRequest) -> DataTable:
    """A list of rows, or any other table that one JSON value can hold."""
    records = _records(document, request)
    return from_records(enumerate([document] if records is None else records, 1), request, "rows")


def from_records(
    records: Iterable[tuple[int, Any]], request: TableRequest, format: str, unit: str = "row"
) -> DataTable:
    """A table of numbered objects. A key keeps the spelling that it had first."""
    spellings: dict[str, str] = {}
    rows: list[Row] = []
    for number, record in records:
        check_rows(len(rows) + 1, request.name)
        place = f"{request.name}, {unit} {number}"
        if not isinstance(record, dict | None):
            raise InputError(f"{place}: expected an object with named values: {record!r:.40}.")
        if not record or all(map(is_blank, record.values())):
            continue
        values = {spellings.setdefault(normalise_header(k), k): v for k, v in record.items()}
        if len(values) < len(record):
            values = record  # Keys such as "id" and "_id" are different columns.
        rows.append(Row(number, place, values))
    return DataTable(request.name, rows, format)


def _values(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """Each top-level value, with the line that it starts on."""
    line, start, end = 1, 0, 0
    while (gap := _BETWEEN_VALUES.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            cause = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
            raise InputError(f"{name}, line {line}: broken JSON ({cause}).") from None
        except RecursionError:
            raise InputError(f"{name}, line {line}: {TOO_DEEP}") from None
        except ValueError as error:
            raise InputError(f"{name}, line {line}: {str(error).partition(';')[0]}.") from None
        yield line, value


def _records(document: Any, request: TableRequest) -> list[Any] | None:
    """The rows of a document, or None if it is itself one row."""
    if isinstance(document, list):
        return document
    if not isinstance(document, dict) or not document:
        return None
    for path in [request.part] if request.part else request.rows_at:
        if _holds_objects(rows := document.get(path) or search(path, document)):
            return list(rows)
    match document:
        case {"columns": [*names], "data": [[*_], *_] as data} if all(
            isinstance(row, list) and len(row) == len(names) for row in data
        ):
            return [dict(zip(map(str, names), row, strict=True)) for row in data]
    values = list(document.values())
    if all(isinstance(value, dict) for value in values):
        return _from_nested_objects(document, request)
    if request.recognised(document) >= 2:
        lengths = {len(value) if isinstance(value, list) else None for value in values}
        if len(lengths) > 1 or None in lengths or _holds_objects(values[0]):
            return None
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    return _wrapped_records(document, request)


def _from_nested_objects(
    document: dict[str, dict[str, Any]], request: TableRequest
) -> list[Any] | None:
    """Rows under their ids, or columns of values under ids or, as pandas writes them, numbers."""
    inner = dict.fromkeys(key for value in document.values() for key in value)
    if request.recognised(document) and request.recognised(inner):
        return None
    across = ({name: column.get(key) for name, column in document.items()} for key in inner)
    if request.recognised(document) >= 2 or all(key.isdigit() for key in inner):
        return list(across)
    if request.recognised(inner) or not _ids_are_inside(list(document), list(inner), request):
        return [{"id": key, **row} for key, row in document.items()]
    return [{"id": key, **row} for key, row in zip(inner, across, strict=True)]


def _ids_are_inside(outer: list[str], inner: list[str], request: TableRequest) -> bool:
    """Judges' names are unknown, so only the look of the keys tells them from ids."""
    if request.recognised(outer) or _look_like_ids(inner) != _look_like_ids(outer):
        return bool(request.recognised(outer)) or _look_like_ids(inner)
    require(
        len(inner) <= len(outer),
        f"{request.name}: which keys are the judges or columns, {listed(outer, most=3)} or "
        f"{listed(inner, most=3)}? Write a list of rows, each with an id.",
    )
    return False


def _look_like_ids(keys: list[str]) -> bool:
    """Hashes, or one stem with a number."""
    stems = {"" if _HASH.fullmatch(key) else re.sub(r"\d+", "0", key) for key in keys}
    return len(stems) == 1 and not _NO_ID.search(stems.pop())


def _wrapped_records(document: dict[str, Any], request: TableRequest) -> list[Any] | None:
    lists = {key: value for key, value in document.items() if _holds_objects(value)}
    known = [key for key, rows in lists.items() if request.recognised(rows[0])]
    if request.recognised(document) and not known:
        return None
    choices = known or list(lists)
    return list(lists[request.only_one(choices, "lists")]) if choices else None


def _holds_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)
