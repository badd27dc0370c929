"""From a source to the reader for its format. The content decides, since suffixes often lie."""

import codecs
import gzip
import io
import logging
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import IO, Any

from widedeep.data.tables.arrow import (
    HUB_PREFIX,
    as_json,
    is_frame,
    read_dataset,
    read_frame,
    read_hub,
    read_parquet,
    read_saved_folder,
)
from widedeep.data.tables.delimited import read_delimited
from widedeep.data.tables.excel import read_excel
from widedeep.data.tables.json_rows import read_document, read_json
from widedeep.data.tables.table import (
    MAX_BYTES,
    DataTable,
    TableRequest,
    check_size,
    normalise_header,
)
from widedeep.errors import InputError, require, suggest

MAX_ARCHIVE_DEPTH = 2

_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password",
    b"%PDF-": "a PDF",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"7z\xbc\xaf": "a 7-Zip archive",
    b"Rar!\x1a": "a RAR archive",
    b"\xfd7zXZ": "an xz archive",
    b"\x28\xb5\x2f\xfd": "a Zstandard archive",
    b"SQLite format 3\0": "an SQLite database",
    b"version https://git-lfs": "a Git LFS pointer, not the data (run `git lfs pull`)",
}
_CODE_FENCE = re.compile(r"\A\s*```\w*(\n.*\n)```\s*\Z", re.DOTALL)
_STARTS_AS_JSON = re.compile(r'\s*(\{|\[\s*[\[\]{"])')
_GZIP, _ZIP = b"\x1f\x8b", b"PK\x03\x04"
_TABLE_SUFFIXES = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xlsx", ".parquet", ".gz"}
_CHUNK = 2**22
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a]")
_SAMPLE_LINES = 2000

logger = logging.getLogger(__name__)


def read_table(
    source: Any,
    expected: Iterable[str] = (),
    *,
    encoding: str | None = None,
    part: str | None = None,
) -> DataTable:
    """Read CSV, JSON, JSON Lines, Excel, Parquet, a Hugging Face data set, a DataFrame or rows.

    `expected` holds column names that the caller has a use for. None is required; they help to find
    the header under a title, and the sheet among several. `part` names a sheet, a file in a zip
    or a data set's split. A table may have no rows.
    """
    is_path = isinstance(source, str | PathLike)
    name = str(source) if is_path else type(source).__name__
    request = TableRequest(name, frozenset(map(normalise_header, expected)), encoding, part)
    if encoding is not None:
        _check_encoding(encoding)
    if hasattr(source, "iloc"):
        return read_frame(source, request)
    if is_frame(source):
        return read_dataset(source, request)
    if not is_path:
        return read_document(as_json(source), request)
    if name.startswith(HUB_PREFIX):
        return read_hub(request, _read_file)
    file = Path(source).expanduser()
    return read_saved_folder(file, request) if file.is_dir() else _read_file(file, request)


def read_bytes(content: bytes, file_name: str, request: TableRequest, depth: int = 0) -> DataTable:
    if content.startswith(b"PAR1"):
        return read_parquet(content, request)
    if _is_workbook(content, request.name):
        return read_excel(content, request)
    if content.startswith((_GZIP, _ZIP)):
        require(
            depth < MAX_ARCHIVE_DEPTH,
            f"{request.name} is packed more than {MAX_ARCHIVE_DEPTH} times. Unpack it.",
        )
        packing = "gzip" if content.startswith(_GZIP) else "zip"
        with _reporting_damage(request.name):
            content, member = _unpack(content, file_name, request)
        inside = replace(request, part=None) if request.part == member else request
        table = read_bytes(content, member, inside, depth + 1)
        return replace(table, format=f"{table.format} in {packing}")
    for signature, kind in _UNSUPPORTED.items():
        require(
            not content.startswith(signature),
            f"{request.name} is {kind}. Use CSV, JSON, JSON Lines, .xlsx or Parquet.",
        )
    require(content[257:262] != b"ustar", f"{request.name} is a tar archive. Unpack it.")
    return _read_text(content, Path(file_name).suffix.lower(), request)


def decode(content: bytes, request: TableRequest) -> tuple[str, str]:
    """The text, and the name of its encoding."""
    encoding = request.encoding or _detect(content)
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content[: error.start].decode(encoding, errors="replace").count("\n") + 1
        raise InputError(
            f"{request.name}, line {line}: the text is not valid {encoding} here. "
            "The file is cut short, mixes encodings, or is no text."
        ) from None
    require(
        len(_CONTROL.findall(text[:4000])) <= 4 + len(text[:4000]) // 20,
        f"{request.name} is neither text nor a known kind of table.",
    )
    if not request.encoding and not encoding.startswith("utf"):
        logger.warning(
            "%s is read as %s. If its text looks wrong, set data.encoding or save it as UTF-8.",
            *(request.name, encoding),
        )
    # Joining files leaves a byte-order mark at the start of each.
    return text.lstrip("\ufeff").replace("\n\ufeff", "\n"), encoding


def _detect(content: bytes) -> str:
    import chardet

    # Lines of plain ASCII would outweigh, or crowd out, the few that show the encoding.
    non_ascii = (line for line in io.BytesIO(content) if not line.isascii() or line.count(0) > 2)
    sample = b"".join(islice(non_ascii, _SAMPLE_LINES))
    if sample and not sample.startswith(header := io.BytesIO(content).readline()):
        sample = header + sample
    sample = sample.replace(b"\x1b", b" ")  # A terminal's colour codes would pass for binary data.
    encoding = chardet.detect(sample, prefer_superset=True)["encoding"]
    if encoding is None or _is_damaged_utf8(sample):
        return "utf-8"
    return encoding.lower().removesuffix("-sig")


def _is_damaged_utf8(content: bytes) -> bool:
    """It is to be refused at its bad line: another encoding would garble it throughout."""
    text = content.decode(errors="replace")
    return len(text) - len(text.encode("ascii", errors="ignore")) > 3 * text.count("\ufffd") > 0


def _read_file(file: Path, request: TableRequest) -> DataTable:
    return read_bytes(_content(file), file.name, request)


def _check_encoding(encoding: str) -> None:
    try:
        "a".encode(codecs.lookup(encoding).name)
    except (LookupError, ValueError):
        raise InputError(
            f"{encoding!r} is not an encoding. Try utf-8, gb18030 or cp1252."
        ) from None


def _content(file: Path) -> bytes:
    try:
        check_size(file.stat().st_size, str(file))
        with file.open("rb") as stream:
            return _read_within_limit(stream, str(file))
    except FileNotFoundError:
        raise InputError(f"{file} does not exist.{_nearest_file(file)}") from None
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from None


def _nearest_file(file: Path) -> str:
    if not file.parent.is_dir():
        looks_like_a_name = len(file.parts) == 2 and not file.suffix
        hint = f" For a Hugging Face data set, write {HUB_PREFIX}{file}."
        return hint if looks_like_a_name else ""
    advice = suggest(file.name, (other.name for other in file.parent.iterdir()))
    return f" {advice}" if advice.startswith("Did") else ""


def _read_text(content: bytes, suffix: str, request: TableRequest) -> DataTable:
    text, encoding = decode(content, request)
    require(re.search(r"[^\s,;]", text), f"{request.name} is empty.")
    text = _CODE_FENCE.sub(r"\1", text.replace("\r\n", "\n").replace("\r", "\n"))
    require(
        not text[:200].lstrip().lower().startswith(("<!doctype", "<html", "<?xml")),
        f"{request.name} is a web page or XML, not a table. If it was downloaded, that failed.",
    )
    if suffix in (".json", ".jsonl", ".ndjson") or _STARTS_AS_JSON.match(text):
        table = read_json(text, request, named_as_lines=suffix in (".jsonl", ".ndjson"))
    else:
        table = read_delimited(text, request, for_spreadsheets=content.startswith(codecs.BOM_UTF8))
    return replace(table, encoding=encoding)


def _unpack(content: bytes, file_name: str, request: TableRequest) -> tuple[bytes, str]:
    """The content and the name of the file inside."""
    if content.startswith(_GZIP):
        with gzip.open(io.BytesIO(content)) as packed:
            # Gzip states no reliable size. Seeking measures it without keeping anything.
            check_size(packed.seek(MAX_BYTES + 1), request.name, "unpacks to")
        return gzip.decompress(content), file_name.lower().removesuffix(".gz")
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        entry = archive.getinfo(_choose_member(archive, request))
        require(not entry.flag_bits & 1, f"{request.name} has a password. Unpack it.")
        check_size(entry.file_size, request.name, "unpacks to")
        with archive.open(entry) as stream:
            return _read_within_limit(stream, request.name), entry.filename


def _is_workbook(content: bytes, name: str) -> bool:
    if not content.startswith(_ZIP):
        return False
    with _reporting_damage(name), zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.namelist()
        if "xl/workbook.xml" in members:
            check_size(sum(e.file_size for e in archive.infolist()), name, "unpacks to")
            return True
    require(
        not {"[Content_Types].xml", "content.xml", "Index/Document.iwa"}.intersection(members),
        f"{name} is an office document, but not an .xlsx workbook. Save it as .xlsx or CSV.",
    )
    return False


def _read_within_limit(stream: IO[bytes], name: str) -> bytes:
    buffer = io.BytesIO()
    while chunk := stream.read(_CHUNK):
        check_size(buffer.tell() + len(chunk), name, "unpacks to")
        buffer.write(chunk)
    return buffer.getvalue()


def _choose_member(archive: zipfile.ZipFile, request: TableRequest) -> str:
    files = [name for name in archive.namelist() if not _is_clutter(name)]
    if request.part in files:
        return request.part
    tables = [name for name in files if PurePosixPath(name).suffix.lower() in _TABLE_SUFFIXES]
    choices = tables or files
    require(choices, f"{request.name} holds no file.")
    return request.only_one(choices, "files")


def _is_clutter(member: str) -> bool:
    hidden = PurePosixPath(member).name.startswith((".", "~$"))
    return hidden or member.endswith("/") or member.startswith("__MACOSX/")


@contextmanager
def _reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError) as error:
        raise InputError(f"{name} is damaged or cut short, and cannot be unpacked.") from error
