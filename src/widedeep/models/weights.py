"""Telling a model on this machine by its content, since its path stays when it is saved over."""

from functools import cache
from hashlib import file_digest
from pathlib import Path

from widedeep.models.backend import Backend
from widedeep.models.hosted.model import Model
from widedeep.models.messages import digest

_MODEL_FILES = (".safetensors", ".gguf", ".json", ".jinja", ".txt", ".model")


def local_weights_hash(llm: object) -> str | None:
    """None unless this is a backend whose model is a file or a folder."""
    if not isinstance(llm, Backend) or isinstance(llm, Model):
        return None
    path = Path(llm.model).expanduser()
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    hashes = [
        _file_hash(file.resolve(), file.stat().st_ctime_ns, file.stat().st_size)
        for file in files
        if file.suffix in _MODEL_FILES and file.is_file()
    ]
    return digest(" ".join(hashes)) if hashes else None


@cache
def _file_hash(file: Path, *version: int) -> str:
    with file.open("rb") as stream:
        return file_digest(stream, "sha256").hexdigest()
