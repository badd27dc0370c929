"""The reply cache: a folder of append-only JSON Lines segments, one for each writer.

No two clients write one file, so a killed run can tear only its own last line, and DVC can
merge two people's caches by taking the union of their files.
"""

import asyncio
import json
import logging
import math
import os
import time
import uuid
from collections.abc import AsyncIterator, Callable, Collection, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from functools import lru_cache
from io import FileIO
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from widedeep.errors import InputError, RunStopped
from widedeep.files import write_text
from widedeep.models import locks
from widedeep.models.index import Index, Location, RecentPlaces, Stamp
from widedeep.models.messages import Reply, digest

FORMAT = 1
LINES_WORTH_AN_INDEX = 5000
_OPEN_SEGMENTS = 32
_LONGEST_POLL = 0.25
_WEIGHTS = ".weights-format1"

_NUMBER = int | float
_FIELDS: dict[str, Any] = {
    "text": str,
    "status": str,
    "logprobs": list | None,
    "prompt_tokens": int | None,
    "cached_tokens": int | None,
    "completion_tokens": int | None,
    "seconds": _NUMBER | None,
    "served_model": str | None,
    "sent": dict,
    "notes": list,
    "cache_write_tokens": int,
    "rate": _NUMBER,
}
_DEFAULTS = {"cache_write_tokens": 0, "rate": 1.0, "retry": 0}
"""Of the fields that a line may lack."""

log = logging.getLogger(__name__)


class Line(NamedTuple):
    key: str
    reply: Reply
    retry: int
    """How many failures under this key it replaces."""


class ReplyCache:
    """Only places are held. Of two lines for one key, a retry wins, or else the older."""

    def __init__(self, folder: Path, only: Collection[str] | None = None) -> None:
        """With `only`, it starts from the segments of those names alone."""
        if folder.exists() and not folder.is_dir():
            raise InputError(f"cache_dir must be a folder, and {folder} is a file.")
        self.folder = folder
        self._reader = lru_cache(_OPEN_SEGMENTS)(lambda name: FileIO(folder / name))
        self._writer: tuple[str, FileIO] | None = None
        self._claims: locks.ByteLocks | None = None
        self._claims_size = -1
        self._growing: dict[str, int] = {}
        """How far each segment has been read whose writer may still be at work."""
        self._recent = RecentPlaces()
        self._earlier: dict[str, list[Location]] = {}
        stamps = {entry.name: _stamp(entry) for entry in self._segments()}
        stamps = {name: stamp for name, stamp in stamps.items() if only is None or name in only}
        self._known = set(stamps)
        self._index = Index(folder, stamps)
        self._read_unindexed(sorted(self._known.difference(self._index.segments)))

    def get(self, key: str, recent: bool = False) -> Reply | None:
        """With `recent`, only a reply that has arrived since the cache was opened."""
        line = self._line(key) if not recent or self._recent.find(key) else None
        return line.reply if line else None

    def put(self, key: str, reply: Reply) -> None:
        before = self._line(key)
        if before and before.reply == reply and self._recent.find(key):
            return
        data = encode(Line(key, reply, before.retry + 1 if before else 0))
        with self.writing():
            name, stream = self._writer = self._writer or self._new_segment()
            start, written = stream.tell(), 0
            try:
                while written < len(data):
                    written += stream.write(data[written:])
            except OSError:
                self._writer = None  # Nothing may follow a torn line.
                stream.close()
                raise
        self._recent.add(key, Location(name, start, len(data)))

    def note_failure(self, key: str, reply: Reply) -> None:
        """Hear of a call that failed for now. It is not stored, so the next run tries again."""

    def refresh(self) -> None:
        """Take in what other clients have written since the last look."""
        # Each new segment makes the claims file longer, which spares a listing for every call.
        if (size := os.fstat(self._claims_file().descriptor).st_size) != self._claims_size:
            self._claims_size = size
            added = {entry.name for entry in self._segments()} - self._known
            self._known |= added
            self._growing |= dict.fromkeys(added, 0)
        for name in list(self._growing):
            for key, place in self._read_on(name):
                self._recent.add(key, place)

    @asynccontextmanager
    async def claim(self, key: str) -> AsyncIterator[None]:
        """Wait until no other thread or process is fetching this reply, and keep them waiting."""
        claims, position, pause = self._claims_file(), int(key[:15], 16), 0.01
        while not claims.take(position):
            await asyncio.sleep(pause := min(2 * pause, _LONGEST_POLL))
        try:
            self.refresh()
            yield
        finally:
            claims.release(position)

    def recorded_weights(self, model: str) -> str | None:
        """The hash of the files that last lay at this model's path."""
        record = weights_record(self.folder, model)
        return record.read_text() if record.is_file() else None

    def record_weights(self, model: str, weights_hash: str) -> None:
        with self.writing():
            self._create()
            write_text(weights_record(self.folder, model), weights_hash)

    def flush(self) -> None:
        if self._writer:
            with self.writing():
                os.fsync(self._writer[1].fileno())

    def close(self) -> None:
        try:
            self.flush()
        finally:
            self._reader.cache_clear()
            self._recent.close()
            if self._writer:
                self._writer[1].close()
            self._writer = self._claims = None

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise RunStopped(
                f"Cannot write to the reply cache {self.folder}: {error.strerror}. "
                "Once that is fixed, the same command resumes."
            ) from error

    def lines(self, key: str) -> list[Line]:
        """All that are stored under the key, the oldest first."""
        places = [*self._index.find(key), *self._earlier.get(key, ()), *self._recent.find(key)]
        lines = []
        for name, start, length in sorted(places):
            stream = self._reader(name)
            stream.seek(start)
            if (line := self._decode(stream.read(length))) and line.key == key:
                lines.append(line)
        return lines

    def _line(self, key: str) -> Line | None:
        return winner(self.lines(key))

    def _segments(self) -> list[os.DirEntry[str]]:
        entries = os.scandir(self.folder) if self.folder.is_dir() else ()
        return [e for e in entries if e.name.endswith(".jsonl") and not e.name.startswith(".")]

    def _read_unindexed(self, names: list[str]) -> None:
        self._growing = dict.fromkeys(names, 0)
        entries = [entry for name in names for entry in self._read_on(name)]
        for key, place in entries:
            self._earlier.setdefault(key, []).append(place)
        finished = [(key, place) for key, place in entries if place.segment not in self._growing]
        if len(finished) >= LINES_WORTH_AN_INDEX:
            self._index.save([name for name in names if name not in self._growing], finished)

    def _read_on(self, name: str) -> Iterator[tuple[str, Location]]:
        start, damaged = self._growing[name], 0
        with (self.folder / name).open("rb") as stream:
            writer_is_gone = not locks.is_held(stream.fileno())
            stream.seek(start)
            for data in stream:
                if not data.endswith(b"\n"):
                    break
                if line := self._decode(data):
                    yield line.key, Location(name, start, len(data))
                else:
                    damaged += 1
                start += len(data)
        self._growing[name] = start
        if writer_is_gone and start:  # An empty segment's writer may have yet to lock it.
            del self._growing[name]
        if damaged:
            log.warning("Skipped %d damaged line(s) of %s.", damaged, self.folder / name)

    def _decode(self, data: bytes) -> Line | None:
        try:
            row = _DEFAULTS | json.loads(data)
            if row["format"] <= FORMAT:
                return Line(str(row["key"]), _reply(row), int(row["retry"]))
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
            return None
        raise InputError(
            f"{self.folder} has cache format {row['format']}. Upgrade widedeep to read it."
        )

    def _create(self) -> None:
        if not self.folder.is_dir() or not any(self.folder.iterdir()):
            self.folder.mkdir(parents=True, exist_ok=True)
            (self.folder / ".gitignore").write_text("# Replies may quote private text.\n*\n")

    def _claims_file(self) -> locks.ByteLocks:
        if self._claims is None:
            with self.writing():
                self._create()
                self._claims = locks.ByteLocks.of(self.folder / ".claims")
        return self._claims

    def _new_segment(self) -> tuple[str, FileIO]:
        claims = self._claims_file()
        name = f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime())}-{uuid.uuid4().hex[:12]}.jsonl"
        stream = FileIO(self.folder / name, "x")
        locks.hold_file(stream.fileno())
        self._known.add(name)
        os.write(claims.descriptor, b"\n")
        return name, stream


class NoCache(ReplyCache):
    """What `cache_dir=None` gives: it holds nothing, and touches no file."""

    def __init__(self) -> None:
        self.folder = Path(os.devnull)

    def get(self, key: str, recent: bool = False) -> None:
        return None

    def put(self, key: str, reply: Reply) -> None:
        pass

    @asynccontextmanager
    async def claim(self, key: str) -> AsyncIterator[None]:
        yield

    def record_weights(self, model: str, weights_hash: str) -> None:
        pass

    def close(self) -> None:
        pass


OPEN_CACHE: ContextVar[Callable[[Path], ReplyCache]] = ContextVar("open_cache", default=ReplyCache)
"""What a client makes of its cache_dir. Publishing sets one that also reads other folders."""


def winner(lines: list[Line]) -> Line | None:
    """The last retry, or else the first."""
    return max(lines, key=attrgetter("retry"), default=None)


def weights_record(folder: Path, model: str) -> Path:
    return folder / _WEIGHTS / digest(model)


def _stamp(entry: os.DirEntry[str]) -> Stamp:
    return entry.stat().st_size, entry.stat().st_mtime_ns


def encode(line: Line) -> bytes:
    values = {name: getattr(line.reply, name) for name in _FIELDS} | {"retry": line.retry}
    row = {name: value for name, value in values.items() if value != _DEFAULTS.get(name, ...)}
    head = {"format": FORMAT, "key": line.key}
    text = json.dumps(head | row, ensure_ascii=False, separators=(",", ":"))
    return f"{text}\n".encode(errors="backslashreplace")


def _reply(row: dict[str, Any]) -> Reply:
    """Raises `ValueError` or `TypeError` unless every field holds what we would write there."""
    values = {name: row[name] for name in _FIELDS}
    for name, value in values.items():
        is_number = isinstance(value, _NUMBER)
        if not isinstance(value, _FIELDS[name]) or (is_number and not 0 <= value < math.inf):
            raise ValueError(name)
    logprobs = values["logprobs"] and [(token, logprob) for token, logprob in values["logprobs"]]
    if not all(isinstance(t, str) and logprob < math.inf for t, logprob in logprobs or ()):
        raise ValueError("logprobs")
    if not all(isinstance(note, str) for note in values["notes"]):
        raise ValueError("notes")
    values.update(logprobs=logprobs, notes=tuple(values["notes"]))
    return Reply(**values)
