"""The files that an experiment reads, and what Git will do with each."""

import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from widedeep.data.fetching import all_pins
from widedeep.sweeps.sweep import Sweep
from widedeep_paper.provenance import inside_clone, named_files
from widedeep_paper.replies import CACHE
from widedeep_paper.tracking import RUNS

_PROMPTS = "src/widedeep/judges/prompts"
_NO_INPUTS = ("src/widedeep", "paper/widedeep_paper", "conf/tracker", "conf/launcher")

_watchers: list[set[str]] = []


@contextmanager
def noting_reads(files: set[str]) -> Iterator[None]:
    """Add each file that Python opens meanwhile: a rubric or a plug-in may read any other."""
    _listen()
    _watchers.append(files)
    try:
        yield
    finally:
        _watchers.pop()


def inputs_of(sweep: Sweep, opened: Iterable[str], outputs: Iterable[Path]) -> list[str]:
    """The files that its settings name, and those of the clone that it opened or imported.

    Public sets are pinned and fetched when needed, so they are left out.
    """
    named = [Path(file).expanduser().as_posix() for file in named_files(sweep.cells)]
    if any(cell.models for cell in sweep.cells) and Path(_PROMPTS).is_dir():
        named.append(_PROMPTS)
    modules = [getattr(module, "__dict__", {}) for module in list(sys.modules.values())]
    imported = [module["__file__"] for module in modules if module.get("__file__")]
    pinned = [pin.file for pin in all_pins()]
    apart = [*map(Path, [*_NO_INPUTS, *named]), RUNS, CACHE, *outputs, *pinned]
    covered = set(map(inside_clone, apart))
    others = {
        file.as_posix()
        for path in {*opened, *imported}
        if (file := inside_clone(Path(path))) and file.is_file()
        if not covered.intersection([file, *file.parents[:-1]])
        if not any(part.startswith((".", "__pycache__")) for part in file.parts)
    }
    return sorted({*named, *others})


def is_carried(path: str) -> bool:
    """Whether a commit can take it to another clone, under the name that the settings use."""
    is_inside = not Path(path).is_absolute() and inside_clone(Path(path))
    return bool(is_inside and _git("ls-files", "--cached", "--others", "--exclude-standard", path))


def is_uncommitted(path: str) -> bool:
    return bool(_git("status", "--porcelain", "--untracked-files=all", path))


def _git(*words: str) -> bytes:
    command = ["git", "--literal-pathspecs", *words]
    return subprocess.run(command, capture_output=True, check=False).stdout


@cache
def _listen() -> None:
    """Once, since an audit hook cannot be removed."""

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if _watchers and event == "open":
            path, _, flags = arguments
            if not isinstance(path, int) and not flags & (os.O_WRONLY | os.O_RDWR):
                _watchers[-1].add(os.fsdecode(path))

    sys.addaudithook(note)
