"""What a file is read into, and how its cells are read and named in messages."""

import ast
import json
import re
import shlex
import unicodedata
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from widedeep.data.tables.limits import check_value
from widedeep.errors import InputError

_NOT_A_LETTER_OR_DIGIT = re.compile(r"[\W_]+")
_LONGEST_NAME = 200
_STARTS_AS_DATA = re.compile(r"\s*[\[{]")
_PLAIN = re.compile(r"(?!(?i:null|true|false|inf|nan)$)[^\W\d][\w./-]*|-?(0|[1-9]\d*)")
_ABSENT = object()


@dataclass(frozen=True, slots=True)
class Row:
    number: int
    """As the user's editor shows it: a spreadsheet's row, or a line of JSON Lines."""
    place: str
    """The start of an error message, such as "votes.csv, row 7"."""
    values: dict[str, Any]
    """JSON values by column. Every cell of a CSV file is text; a row of JSON may lack a column."""
    made: dict[str, Any] = field(default_factory=dict, compare=False)
    """The cells of the columns that expressions made."""

    @property
    def spot(self) -> str:
        """The place without the file's name: "row 7"."""
        return self.place.rpartition(", ")[2]

    def get(self, column: str | None) -> Any:
        """A cell, or with a path such as "data.prompt" or "responses.0", something inside one."""
        value = None if column is None else self._cell(column)
        return None if value is _ABSENT else value

    def has(self, column: str) -> bool:
        return self._cell(column) is not _ABSENT

    def _cell(self, column: str) -> Any:
        value = self.made[column] if column in self.made else _inside(self.values, column)
        return _inside(self.made, column) if value is _ABSENT else value

    def text(self, column: str | None) -> str:
        return as_text(self.get(column))


@dataclass(frozen=True)
class DataTable:
    name: str
    rows: Sequence[Row]
    format: str
    headings: Sequence[str] = ()
    """The columns that the file declares. They count only if it has no rows."""
    encoding: str | None = None
    delimiter: str | None = None
    frame: Any = None
    """The DataFrame that was read, if one was. A row's number counts its rows from 1."""
    made_from: dict[str, list[str]] = field(default_factory=dict)
    """Each column that an expression made, with those that it read."""

    @cached_property
    def columns(self) -> tuple[str, ...]:
        names = dict.fromkeys(column for row in self.rows for column in row.values)
        return tuple(names or self.headings)

    def header(self, name: str) -> str | None:
        """The column of this name, whatever its case, spaces and punctuation."""
        alike = (c for c in self.columns if normalise_header(c) == normalise_header(name))
        return name if name in self.columns else next(alike, None)

    def find(self, *names: str) -> str | None:
        """The first of these that is a column, or a path into one."""
        for name in names:
            if column := name if name in self.made_from else self.header(name):
                return column
            if "." in name and any(row.has(name) for row in self.rows):
                return name
        return None

    def cells(self, column: str) -> Iterator[Any]:
        """Those that are not blank."""
        return (cell for row in self.rows if not is_blank(cell := row.get(column)))

    def inside(self, column: str) -> list[str]:
        """The paths of the fields in a column of objects, or of the items in one of lists."""
        keys = dict.fromkeys(key for cell in self.cells(column) for key in members(cell))
        return [f"{column}.{key}" for key in keys]


@dataclass(frozen=True)
class TableRequest:
    """What a reader is told about the table that it is to find."""

    name: str
    expected: Collection[str] = frozenset()
    """Normalised names that the caller has a use for."""
    encoding: str | None = None
    part: str | None = None
    rows_at: Sequence[str] = ()

    def recognised(self, names: Iterable[object]) -> int:
        short = (name for name in names if isinstance(name, str) and len(name) < _LONGEST_NAME)
        return len({normalise_header(name) for name in short}.intersection(self.expected))

    def only_one(self, parts: Sequence[str], kind: str) -> str:
        if len(parts) > 1:
            advice = f"Keep one, or for data=file choose with {setting('part', parts[0])}"
            raise InputError(f"{self.name} has several {kind}: {listed(parts)}. {advice}")
        return parts[0]


@lru_cache(maxsize=4096)
def normalise_header(name: str) -> str:
    """One spelling for "Response A", "response_a" and "responseA": "responsea"."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return _NOT_A_LETTER_OR_DIGIT.sub("", folded) or folded.strip()


def as_text(value: Any) -> str:
    """A cell as it was written. A missing one is empty, and a nested one is JSON."""
    if value is None:
        return ""
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(value, ensure_ascii=False)
    return str(value)


class _Spelled:
    spelling: str

    def __str__(self) -> str:
        return self.spelling


class _SpelledInt(_Spelled, int): ...


class _SpelledFloat(_Spelled, float): ...


def spelled(number: float, spelling: str) -> float:
    """A number that remembers how it was written: as an answer, 1.10 is not 1.1, nor $5.00 5."""
    written = _SpelledInt(number) if isinstance(number, int) else _SpelledFloat(number)
    written.spelling = spelling
    return written


def unpacked(cell: Any) -> Any:
    """A list or object that a CSV file holds as JSON, or as Python or NumPy prints it."""
    if not isinstance(cell, str) or not _STARTS_AS_DATA.match(cell):
        return cell
    try:
        try:
            value = json.loads(cell)
        except ValueError:
            with warnings.catch_warnings(action="ignore"):
                value = json.loads(json.dumps(ast.literal_eval(cell.replace("}\n {", "}, {"))))
        check_value(value, "")
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return cell
    return value


def members(cell: Any) -> Mapping[str, Any]:
    """An object's fields, or a list's items by their position from 0."""
    if isinstance(cell := unpacked(cell), list):
        return {str(position): item for position, item in enumerate(cell)}
    return cell if isinstance(cell, dict) else {}


def _inside(values: Mapping[str, Any], path: str) -> Any:
    if path in values:
        return values[path]
    head = path
    while head := head.rpartition(".")[0]:
        if head in values:
            return _inside(members(values[head]), path[len(head) + 1 :])
    return _ABSENT


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def quoted(value: Any, longest: int = 40) -> str:
    """A user's value as it may stand in a one-line message."""
    text = as_text(value)
    return repr(text if len(text) <= longest else text[:longest] + "...")


def listed(values: Iterable[Any], most: int = 20) -> str:
    items = list(values)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(quoted(item, longest=80) for item in items[:most]) + rest


def setting(key: str, value: str) -> str:
    """A setting, written so that it can be pasted from a message into a shell."""
    if _PLAIN.fullmatch(value):
        return f"data.{key}={value}"
    # One pair of quotes is for the shell and one for Hydra.
    text = "".join(character if character.isprintable() else " " for character in value)
    escaped = text.replace('"', '\\"').replace("${", "\\${")
    return f"data.{key}=" + shlex.quote(f'"{escaped}"')
