"""What an experiment takes from its author's machine, and a colleague's may lack."""

import inspect
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from hashlib import sha256
from importlib.metadata import packages_distributions, version
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self
from unittest.mock import patch

from pydantic import TypeAdapter, ValidationError

from widedeep.config.cell import Cell
from widedeep.errors import InputError, require
from widedeep.models.secrets import REDACTED, cause_of, redact
from widedeep.runs.naming import flatten
from widedeep.sweeps.sweep import Sweep

FORMAT = 1
PROVENANCE = "provenance.json"

_PYTHON = "{}.{}".format(*sys.version_info)
_OF_THE_RESULT = ("data", "llm", "judge", "aggregation", "study")
_KEYS_OF_FOLDERS = ("path", "prompts", "model", "dir", "folder")
_IMPORTABLE = re.compile(r"(\w+)(?:[.:]\w+)+")


@dataclass(frozen=True)
class PlugIn:
    name: str
    """As the config spells it."""
    origin: str
    root: str | None
    """The clone's folder that it is imported from. None if it lies elsewhere."""
    sha256: str
    """Of its source file. Compiled code would differ between versions of Python."""

    @classmethod
    def find(cls, name: str) -> Self:
        module = inspect.getmodule(resolve_name(name))
        assert module is not None
        file = Path(module.__file__ or "").resolve()
        source_hash = sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
        if in_clone := inside_clone(file):
            depth = module.__name__.count(".") + (file.stem == "__init__")
            return cls(name, in_clone.as_posix(), in_clone.parents[depth].as_posix(), source_hash)
        packages = packages_distributions().get(module.__name__.partition(".")[0], [])
        origins = (f"the package {package} {version(package)}" for package in packages)
        return cls(name, next(origins, f"{file.name}, outside the clone"), None, source_hash)

    def __str__(self) -> str:
        return f"the plug-in {self.name} (from {self.origin})"


@dataclass(frozen=True)
class Provenance:
    format: int = FORMAT
    files: list[str] = field(default_factory=list)
    plug_ins: list[PlugIn] = field(default_factory=list)
    python: str | None = None
    """The version that compiled the plug-ins, on which their runs' names depend."""
    variables: dict[str, str | None] = field(default_factory=dict)
    """Of the environment, where the config refers to it. Secrets are left out of the values."""
    runs: dict[str, dict[str, Any]] = field(default_factory=dict)
    """What the paper reads from each run's config, for when that can't be built."""

    @classmethod
    def of(cls, sweep: Sweep, runs: dict[str, dict[str, Any]]) -> Self:
        texts = {text for cell in sweep.cells for _, text in _texts_of(cell)}
        plug_ins = [PlugIn.find(text) for text in sorted(texts) if _names_plug_in(text)]
        variables = {
            name: _storable(os.environ.get(name), sweep) for name in sweep.composition.variables
        }
        python = _PYTHON if plug_ins else None
        return cls(FORMAT, named_files(sweep.cells), plug_ins, python, variables, runs)

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Empty if the experiment needs only what the project ships, or was tracked by 0.2."""
        if not (file := folder / PROVENANCE).is_file():
            return cls()
        try:
            stored = TypeAdapter(cls).validate_json(file.read_bytes())
        except ValidationError:
            raise InputError(f"{file} is damaged. Restore it with Git, or delete it.") from None
        require(
            stored.format == FORMAT,
            f"{file} has format {stored.format}. Upgrade widedeep to read it.",
        )
        return stored

    @property
    def is_needed(self) -> bool:
        has_files = any(not file.startswith("experiments/") for file in self.files)
        return bool(has_files or self.plug_ins or self.variables)

    @contextmanager
    def importable(self) -> Iterator[None]:
        """The clone's plug-ins need no PYTHONPATH."""
        roots = [".", *(plug_in.root for plug_in in self.plug_ins if plug_in.root)]
        with patch.object(sys, "path", [*sys.path, *(str(Path.cwd() / root) for root in roots)]):
            yield

    @contextmanager
    def restored(self) -> Iterator[None]:
        """With the author's variables too, such as the model's address. A secret stays ours."""
        with self.importable(), patch.dict(os.environ):
            for name, value in self.variables.items():
                if value is None:
                    os.environ.pop(name, None)
                elif REDACTED not in value or name not in os.environ:
                    os.environ[name] = value
            yield

    def missing(self) -> list[str]:
        """What this machine lacks, in words."""
        absent = [file for file in self.files if not Path(file).expanduser().exists()]
        lacks = [f"the file {file} is missing" for file in absent]
        for plug_in in self.plug_ins:
            try:
                resolve_name(plug_in.name)
            except Exception as error:  # Importing runs it, and it may raise anything.
                lacks.append(f"{plug_in} cannot be imported: {cause_of(error).rstrip('.')}")
        return lacks

    def changed(self) -> list[str]:
        """The plug-ins whose code differs, in words."""
        changes = []
        for plug_in in self.plug_ins:
            with suppress(Exception):  # Then it is missing.
                if PlugIn.find(plug_in.name).sha256 != plug_in.sha256:
                    changes.append(f"{plug_in} differs from the published code")
        return changes

    def other_causes(self) -> list[str]:
        """Why else an unchanged experiment may give its runs other names here."""
        causes = [
            f"the secret in {name} is not set"
            for name in self.variables
            if REDACTED in os.environ.get(name, "")
        ]
        if self.python not in (None, _PYTHON):
            causes.append(f"its plug-ins were published under Python {self.python}")
        return causes


def named_files(cells: Sequence[Cell], groups: Sequence[str] = _OF_THE_RESULT) -> list[str]:
    """The files and folders that the settings name, such as data, rubrics and templates."""
    files = set()
    for key, text in {setting for cell in cells for setting in _texts_of(cell, groups)}:
        # Unlike Path's methods, these take any sentence, however long.
        path = os.path.expanduser(text)  # noqa: PTH111
        may_be_folder = "/" in text or key.endswith(_KEYS_OF_FOLDERS)
        exists = os.path.exists if may_be_folder else os.path.isfile
        if exists(path) and not Path.cwd().is_relative_to(Path(path).resolve()):
            files.add(Path(text).as_posix())
    return sorted(files)


def inside_clone(file: Path) -> Path | None:
    """Its path from the top. An environment in the clone is no part of it."""
    top, file = Path.cwd(), file.resolve()
    is_installed = "site-packages" in file.parts or file.is_relative_to(Path(sys.prefix).resolve())
    return file.relative_to(top) if file.is_relative_to(top) and not is_installed else None


def _texts_of(cell: Cell, groups: Sequence[str] = _OF_THE_RESULT) -> Iterator[tuple[str, str]]:
    return _texts({group: cell.config.get(group) for group in groups}, "")


def _texts(node: object, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(node, str):
        yield key, node
    elif isinstance(node, Mapping):
        for name, value in node.items():
            yield from _texts(value, str(name))
    elif isinstance(node, list):
        for value in node:
            yield from _texts(value, key)


def _names_plug_in(text: str) -> bool:
    """Whether it names a class or function that building the cells has imported, and not ours."""
    match = _IMPORTABLE.fullmatch(text)
    if not match or match[1] not in sys.modules or match[1] == "widedeep":
        return False
    with suppress(ImportError, AttributeError, ValueError):
        target = resolve_name(text)
        return callable(target) and bool(getattr(inspect.getmodule(target), "__file__", None))
    return False


def _storable(value: str | None, sweep: Sweep) -> str | None:
    """No more of a variable than the stored configs show."""
    if value is None:
        return None
    shown = redact(value, sweep.secrets)
    settings = (str(setting) for cell in sweep.cells for _, setting in flatten(cell.config))
    return shown if any(shown in setting for setting in settings) else REDACTED
