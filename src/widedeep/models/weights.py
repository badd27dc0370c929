"""Telling a model on this machine by its content, since its path stays when it is saved over."""

import re
from contextlib import suppress
from functools import cache
from hashlib import file_digest
from pathlib import Path

from widedeep.errors import RunStopped
from widedeep.files import write_text
from widedeep.models.backend import Backend
from widedeep.models.cache import ReplyCache
from widedeep.models.hosted.model import Model
from widedeep.models.messages import Request, digest

_MODEL_FILE = re.compile(r".*\.(safetensors|gguf|json|jinja|txt|model)|pytorch_model.*\.bin")
_HUB_NAME = re.compile(r"(?!.*\.gguf$)\w[\w.-]*(/[\w.-]+)?")
_BYTES_WORTH_REMEMBERING = 2**22


class PinnedWeights:
    """Cache keys that cover a model's files as they were when a client first met them.

    So a model that is saved over in mid-run mixes no replies. The cache records the weights that
    each path last held, by which it replays once they are gone.
    """

    def __init__(self, cache: ReplyCache, replay: bool) -> None:
        self._cache = cache
        self._replay = replay
        self._hashes: dict[str, str | None] = {}

    def key(self, llm: Backend, request: Request) -> str:
        key, weights = llm.key(request), self._pinned(llm)
        return digest(f"{key} {weights}") if weights else key

    def require_unchanged(self, llm: Backend) -> None:
        if local_weights_hash(llm) not in (None, self._pinned(llm)):
            raise RunStopped(f"{llm.model} was saved over during the run. Run it again.")

    def _pinned(self, llm: Backend) -> str | None:
        if isinstance(llm, Model):
            return None
        if llm.model not in self._hashes:
            self._hashes[llm.model] = self._present_or_recorded(llm)
        return self._hashes[llm.model]

    def _present_or_recorded(self, llm: Backend) -> str | None:
        recorded = self._cache.recorded_weights(llm.model)
        if not (present := local_weights_hash(llm)):
            may_be_downloaded = not self._replay and _HUB_NAME.fullmatch(llm.model)
            return None if may_be_downloaded else recorded
        if present != recorded and not self._replay:
            self._cache.record_weights(llm.model, present)
        return present


def local_weights_hash(llm: object) -> str | None:
    """None unless this is a backend whose model is a file or a folder."""
    if not isinstance(llm, Backend) or isinstance(llm, Model):
        return None
    return content_hash(Path(llm.model).expanduser())


def content_hash(path: Path) -> str | None:
    """Of a model's file, or of those in its folder. None if there are none."""
    files = [path]
    if path.is_dir():
        inside = sorted([*path.iterdir(), *path.glob("*/*.gguf")])
        files = [file for file in inside if _MODEL_FILE.fullmatch(file.name)]
    hashes = [_file_hash(file) for file in files if file.is_file()]
    return digest(" ".join(hashes)) if hashes else None


def _file_hash(file: Path) -> str:
    if (stat := file.stat()).st_size < _BYTES_WORTH_REMEMBERING:
        return _sha256(file)
    stamp = f"{stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
    return _remembered_hash(file.resolve(), stamp)


@cache
def _remembered_hash(file: Path, stamp: str) -> str:
    """Gigabytes are read once for each saving, if the Hub's folder can be written to."""
    from huggingface_hub.constants import HF_ASSETS_CACHE

    memo = Path(HF_ASSETS_CACHE, "widedeep", "sha256-format1", digest(f"{file} {stamp}"))
    with suppress(OSError):
        return memo.read_text()
    file_hash = _sha256(file)
    with suppress(OSError):
        write_text(memo, file_hash)
    return file_hash


def _sha256(file: Path) -> str:
    with file.open("rb") as stream:
        return file_digest(stream, "sha256").hexdigest()
