"""From a source to the reader for its format. The content decides, since suffixes often lie."""

import codecs
import gzip
import io
import logging
import re
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path, PurePosixPath
from typing import Any

from widedeep.data.tables import arrow
from widedeep.data.tables.delimited import read_delimited
from widedeep.data.tables.excel import read_excel
from widedeep.data.tables.json_rows import read_document, read_json
from widedeep.data.tables.limits import MAX_BYTES, check_size, check_value
from widedeep.data.tables.table import DataTable, TableRequest, normalise_header
from widedeep.errors import InputError, require, suggest

MAX_ARCHIVE_DEPTH = 2

_STARTS_AS_JSON = re.compile(r'\s*(\{|\[\s*[\[\]{"])')
_GZIP, _ZIP = b"\x1f\x8b", b"PK\x03\x04"
_TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xlsx", ".parquet", ".gz")
_LIKE_ASCII = ("utf-7", "hz", "iso2022_jp_2", "iso2022_jp_2004", "iso2022_jp_ext", "iso2022_kr")
_CLUTTER = re.compile(r"^__MACOSX/|(^|/)(\.|~\$)[^/]*$|/$")

logger = logging.getLogger(__name__)


def read_table(
    source: Any,
    expected: Iterable[str] = (),
    *,
    encoding: str | None = None,
    part: str | None = None,
    rows_at: Sequence[str] = (),
) -> DataTable:
    """Read CSV, JSON, JSON Lines, Excel, Parquet, a Hugging Face data set, a DataFrame or rows.

    `expected` holds column names that the caller has a use for. None is required; they help to find
    the header under a title, and the sheet among several. `part` names a sheet, a file in a zip
    or a data set's split, and `rows_at` says where in a JSON document the rows may be.
    """
    is_path = isinstance(source, str | PathLike)
    kind = "the rows" if isinstance(source, list) else type(source).__name__
    name = fspath(source) if is_path else kind
    request = TableRequest(name, set(map(normalise_header, expected)), encoding, part, rows_at)
    table = _read_path(request) if is_path else _read_object(source, request)
    for row in table.rows:
        check_value(row.values, row.place)
    return table


def _read_object(source: Any, request: TableRequest) -> DataTable:
    if not arrow.is_frame(source):
        return read_document(arrow.as_json(source), request)
    return (arrow.read_frame if hasattr(source, "iloc") else arrow.read_dataset)(source, request)


def _read_path(request: TableRequest) -> DataTable:
    if request.name.startswith(arrow.HUB_PREFIX):
        return arrow.read_hub(request, _read_file)
    file = Path(request.name).expanduser()
    return arrow.read_saved_folder(file, request) if file.is_dir() else _read_file(file, request)


def _read_bytes(content: bytes, file_name: str, request: TableRequest, depth: int = 0) -> DataTable:
    if content.startswith(b"PAR1"):
        return arrow.read_parquet(content, request)
    if not content.startswith((_GZIP, _ZIP)):
        return _read_text(content, Path(file_name).suffix.lower(), request)
    try:
        if content.startswith(_GZIP):
            packing, member = "gzip", file_name.lower().removesuffix(".gz")
            # Gzip states no reliable size. Seeking measures it without keeping anything.
            size = gzip.GzipFile(fileobj=io.BytesIO(content)).seek(MAX_BYTES + 1)
            check_size(size, request.name, "unpacks to")
            content = gzip.decompress(content)
        else:
            archive = zipfile.ZipFile(io.BytesIO(content))
            is_workbook = "xl/workbook.xml" in archive.namelist()
            members = archive.namelist() if is_workbook else [_choose_member(archive, request)]
            size = sum(archive.getinfo(name).file_size for name in members)
            check_size(size, request.name, "unpacks to")
            if is_workbook:
                return read_excel(content, request)
            packing, member = "zip", members[0]
            content = archive.open(member).read(size + 1)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError) as error:
        raise InputError(f"{request.name} is damaged or cut short, or has a password.") from error
    require(
        depth < MAX_ARCHIVE_DEPTH,
        f"{request.name} is packed more than {MAX_ARCHIVE_DEPTH} times. Unpack it.",
    )
    inside = replace(request, part=None) if request.part == member else request
    table = _read_bytes(content, member, inside, depth + 1)
    return replace(table, format=f"{table.format} in {packing}")


def decode(content: bytes, request: TableRequest) -> tuple[str, str]:
    """The text, and the name of its encoding."""
    from chardet import detect

    guess = (
        request.encoding
        or detect(content, max_bytes=len(content) + 1, exclude_encodings=_LIKE_ASCII)["encoding"]
    )
    encoding = (guess or "ascii").lower().removesuffix("-sig")
    encoding = "utf-8" if encoding == "ascii" else encoding
    try:
        text = content.decode(encoding)
    except LookupError:
        raise InputError(f"{guess!r} is not an encoding. Try utf-8, gb18030 or cp1252.") from None
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"{request.name} is not {encoding} text at line {line}. Mend that line, or save it as "
            "UTF-8, or a table as .xlsx."
        ) from None
    if not request.encoding and not encoding.startswith("utf"):
        lines = enumerate(content.splitlines(), 1)
        line = next((n for n, raw in lines if raw.decode(errors="ignore").encode() != raw), 1)
        logger.warning(
            "%s is read as %s, since line %d is not UTF-8. If its text looks wrong, mend that "
            "line, set data.encoding, or save it as UTF-8.",
            *(request.name, encoding, line),
        )
    # Joining files leaves a byte-order mark at the start of each.
    return text.lstrip("\ufeff").replace("\n\ufeff", "\n"), encoding


def _read_file(file: Path, request: TableRequest) -> DataTable:
    try:
        check_size(file.stat().st_size, str(file))
        with file.open("rb") as stream:
            content = stream.read(file.stat().st_size or MAX_BYTES + 1)  # A pipe has no size.
    except FileNotFoundError:
        raise InputError(f"{file} does not exist.{_nearest_file(file)}") from None
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from None
    check_size(len(content), str(file))
    return _read_bytes(content, file.name, request)


def _nearest_file(file: Path) -> str:
    if file.parent.is_dir():
        advice = suggest(file.name, (other.name for other in file.parent.iterdir()))
        return f" {advice}" if advice.startswith("Did") else ""
    is_a_name = len(file.parts) == 2 and not file.suffix
    return f" For a Hugging Face data set, write {arrow.HUB_PREFIX}{file}." if is_a_name else ""


def _read_text(content: bytes, suffix: str, request: TableRequest) -> DataTable:
    text, encoding = decode(content, request)
    require(re.search(r"[^\s,;]", text), f"{request.name} is empty.")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if suffix in (".json", ".jsonl", ".ndjson") or _STARTS_AS_JSON.match(text):
        table = read_json(text, request, named_as_lines=suffix in (".jsonl", ".ndjson"))
    else:
        table = read_delimited(text, request, for_spreadsheets=content.startswith(codecs.BOM_UTF8))
    return replace(table, encoding=encoding)


def _choose_member(archive: zipfile.ZipFile, request: TableRequest) -> str:
    files = [name for name in archive.namelist() if not _CLUTTER.search(name)]
    require(files, f"{request.name} holds no file.")
    if request.part in files:
        return request.part
    tables = [name for name in files if PurePosixPath(name).suffix.lower() in _TABLE_SUFFIXES]
    return request.only_one(tables or files, "files")
