"""A panel's file. It is JSON, which anyone can read and nothing in which is ever executed."""

import json
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ConfigDict, TypeAdapter, ValidationError

from widedeep.errors import InputError, require
from widedeep.files import write_text
from widedeep.panels.fitted_panel import FittedPanel
from widedeep.records import AnyItem, has_texts, turns_of
from widedeep.runs.fingerprint import short_hash
from widedeep.runs.identity import Identity

FORMAT = 3
"""Format 2 had no `fitted_on`. Format 1 had no `judges` or `norms` either."""
_STRICT = ConfigDict(allow_inf_nan=False, extra="forbid")


class SavedPanel(NamedTuple):
    panel: FittedPanel
    judges: Identity
    """What is known of each member, as it was when the panel was fitted."""
    fitted_on: frozenset[str] = frozenset()
    """The first of `keys_of` each item whose label the panel has seen."""

    def content_hash(self) -> str:
        """As in format 1, so that the runs of a released panel keep their names."""
        content = _json(self.panel, format=1) + "".join(sorted(self.fitted_on))
        return sha256(content.encode()).hexdigest()


def keys_of(item: AnyItem) -> list[str]:
    """Hashes to know an item by: its texts in any order, and for a table without texts its id."""
    by_id = short_hash([item.id, str(item.label).removesuffix(".0")])
    if not has_texts(item):
        return [by_id]
    return [short_hash([sorted(map(str.strip, turn)) for turn in turns_of(item)]), by_id]


def is_among(item: AnyItem, fitted_on: frozenset[str]) -> bool:
    """Also without a label, since a labelling job may bring it back."""
    return not fitted_on.isdisjoint(keys_of(item))


def write_panel(path: Path, saved: SavedPanel) -> None:
    require_replaceable(path)
    fitted_on = sorted(saved.fitted_on)
    write_text(path, _json(saved.panel, format=FORMAT, judges=saved.judges, fitted_on=fitted_on))


def require_replaceable(path: Path) -> None:
    """Only a panel that this version can read is ever overwritten."""
    try:
        if path.exists():
            read_panel(path)
    except InputError as error:
        raise InputError(f"{path} exists and is left as it is. {error}") from None


def read_panel(path: str | Path) -> SavedPanel:
    remedy = "`widedeep recommend` writes one."
    try:
        stored = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read the panel {path}: {error.strerror}. {remedy}") from None
    except ValueError as error:
        raise InputError(f"{path} is not a saved panel: bad JSON ({error}). {remedy}") from None
    require(
        isinstance(stored, dict) and "members" in stored and type(stored.get("format")) is int,
        f"{path} is not a saved panel. {remedy}",
    )
    require(
        (number := stored.pop("format")) in range(1, FORMAT + 1),
        f"{path} has panel format {number!r}, and this version's is {FORMAT}. Upgrade widedeep.",
    )
    try:
        parts = [stored, stored.pop("judges", {}), stored.pop("fitted_on", [])]
        return TypeAdapter(SavedPanel, config=_STRICT).validate_python(parts)
    except ValidationError as error:
        first = error.errors()[0]
        cause = [*map(str, first["loc"][1:]), first["msg"].removeprefix("Value error, ")]
        raise InputError(f"The panel {path} is damaged ({': '.join(cause)}). {remedy}") from None


def _json(panel: FittedPanel, format: int, **further: Any) -> str:
    members = [seat._asdict() for seat in panel.members]
    stored = {"format": format, **asdict(panel), "members": members, **further}
    if not panel.norms:
        del stored["norms"]
    return json.dumps(stored, indent=2) + "\n"
