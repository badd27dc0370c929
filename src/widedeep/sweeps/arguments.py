"""The arguments of `plan` and `sweep` as the command line that they stand for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from os import PathLike, fspath
from pathlib import Path
from types import NoneType
from typing import Any

from widedeep.config.overrides import literal
from widedeep.data.loading import load
from widedeep.data.sampling import Sampled
from widedeep.errors import require
from widedeep.evaluation import identified
from widedeep.records import AnyItem
from widedeep.sweeps.sweep import Sweep

_TAKE_OBJECTS = ("data", "judge", "llm", "aggregation", "roles", "judge.wiring")
_IN_A_JUDGE = ("llm", "roles", "models")
_PLAIN = (str, PathLike, Real, NoneType)


@dataclass(frozen=True)
class Rows(Sampled):
    """Data that is already in memory."""

    items: Sequence[AnyItem]
    name: str = "rows"

    def load(self) -> list[AnyItem]:
        return self.select(self.items)


def sweep_of(arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Sweep:
    words = [word for value in arguments for word in _overrides(value)]
    objects = [value for value in arguments if not _overrides(value)]
    positional = dict(zip(("data", "judge"), objects, strict=False))
    require(
        len(positional) == len(objects) and not positional.keys() & keywords,
        "Give the data, then the judge, each once. Any other argument is 'KEY=VALUE' or a keyword.",
    )
    settings = positional | dict(keywords)
    config_dir = settings.pop("config_dir", None)
    given: dict[tuple[str, ...], object] = {}
    chosen = [word for key, value in settings.items() for word in _words(key, value, given)]
    line = [*chosen, *words]
    has_judge = any(group == "judge" for group, _ in given)
    for key in [word.partition("=")[0] for word in line if has_judge]:
        require(
            key.partition(".")[0] not in _IN_A_JUDGE,
            f"{key} would not reach a judge that is given as an object. Set it on the judge.",
        )
    return Sweep.parse(line, True, config_dir and Path(config_dir), given)


def _overrides(value: Any) -> list[str]:
    """The KEY=VALUE words that the argument consists of, if any."""
    words: list[Any] = list(value) if isinstance(value, list | tuple) else [value]
    is_word = [isinstance(word, str) and ("=" in word or word[:1] == "~") for word in words]
    return words if all(is_word) else []


def _words(key: str, value: Any, given: dict[tuple[str, ...], object]) -> Iterator[str]:
    """One keyword as overrides. Its objects are added to `given`, under the names used here."""
    several = isinstance(value, list | tuple | range) and len(value) > 0
    values = list(value) if several else [value]
    if key == "data" and _is_file(value):
        yield from ("data=file", f"data.path={literal(fspath(value))}")
    elif all(isinstance(item, _PLAIN) for item in values):
        listed = ",".join(map(_written, values))
        yield f"models=[{listed}]" if key == "models" and several else f"{key}={listed}"
    elif key == "data":
        given[key, "rows"] = Rows(identified(load(value)))
        yield from ("data=rows", "data.name=rows", "data.seed=${seed}")
    else:
        require(key in _TAKE_OBJECTS, f"{key} takes text or a number. For more, write 'KEY=VALUE'.")
        named = value if isinstance(value, Mapping) else _named(values)
        require(named, f"{key} is empty.")
        given |= {(key, str(n)): item for n, item in named.items() if not isinstance(item, str)}
        yield f"{key}=" + ",".join(literal(str(name)) for name in named)


def _is_file(value: object) -> bool:
    """A bare word is an option of the `data` group, such as a public set."""
    return isinstance(value, PathLike) or (isinstance(value, str) and not value.isidentifier())


def _written(value: Any) -> str:
    if isinstance(value, str | PathLike):
        return literal(fspath(value))
    return "null" if value is None else str(value).lower()


def _named(values: Sequence[Any]) -> dict[str, Any]:
    """Each by its own name, with its place added where several have the same."""
    names = [value if isinstance(value, str) else _name(value) for value in values]
    return {
        name if names.count(name) == 1 or isinstance(value, str) else f"{name}-{place}": value
        for place, (name, value) in enumerate(zip(names, values, strict=True), 1)
    }


def _name(value: object) -> str:
    return str(getattr(value, "name", getattr(value, "model", type(value).__name__.lower())))
