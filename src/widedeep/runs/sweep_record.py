"""The file that says what became of each cell of a sweep. It lies beside their run folders."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from widedeep.errors import InputError, require
from widedeep.files import write_text
from widedeep.models.messages import digest
from widedeep.runs import migrations
from widedeep.runs.naming import slug

FORMAT = 1


@dataclass(frozen=True)
class CellRecord:
    varied: dict[str, str] = field(default_factory=dict)
    """The overrides that tell it from the other cells, in the order of the sweep's keys."""
    command: str | None = None
    """The line that runs this cell alone. A sweep over Python objects has none."""
    run: str | None = None
    """The name of the run folder, unless the cell ended before it had one."""
    error: str | None = None
    stopped: bool = False
    """Whether the budget ended it, which is no failure."""
    exit_status: int = 0
    spent_usd: float | None = 0.0
    wandb_id: str | None = None


@dataclass(frozen=True)
class SweepRecord:
    name: str
    experiment: str | None
    command: str
    cells: list[CellRecord]

    @classmethod
    def read(cls, path: Path) -> Self:
        stored = _stored(path)
        require({"format", "cells"} <= set(stored), f"{path} is not the record of a sweep.")
        require_known_format(path)
        try:
            cells = [_cell(migrations.current_cell(cell, stored)) for cell in stored["cells"]]
            return cls(str(stored["name"]), stored.get("experiment"), str(stored["command"]), cells)
        except (KeyError, TypeError, ValueError):
            raise InputError(f"{path} is damaged. Repeat the sweep to restore it.") from None

    def write(self, path: Path) -> None:
        require_known_format(path)
        write_text(path, json.dumps(self.to_dict(), indent=2, ensure_ascii=False) + "\n")

    def to_dict(self) -> dict[str, Any]:
        return {"format": FORMAT, **asdict(self)}


def require_known_format(path: Path) -> None:
    """A record that a later version wrote is neither read nor replaced."""
    version = _stored(path).get("format", FORMAT) if path.exists() else FORMAT
    require(version == FORMAT, f"{path} has sweep format {version}. Upgrade widedeep to read it.")


def _stored(path: Path) -> dict[str, Any]:
    """Empty if the file is not a JSON object."""
    with suppress(ValueError, TypeError):
        return {**json.loads(path.read_bytes())}
    return {}


def _cell(stored: dict[str, Any]) -> CellRecord:
    require(isinstance(stored["run"], str | None), "A run is named by text.")
    fields: dict[str, Any] = {**stored, "varied": {**stored["varied"]}}
    return CellRecord(**fields)


def sweep_name(kind: str, fingerprints: Sequence[str]) -> str:
    return f"{slug(kind)}-{digest(' '.join(sorted(fingerprints)))[:8]}"
