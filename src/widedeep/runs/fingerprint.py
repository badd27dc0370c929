"""What identifies a result: what its judge does, the settings of all that made it, and its data."""

import inspect
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import MISSING, Field, is_dataclass
from enum import Enum
from functools import cached_property, partial
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from widedeep.files import json_line
from widedeep.judge_spec import FORMER_DEFAULT, spec_of
from widedeep.judges.base import Judge
from widedeep.judges.prompting.probes import Prompted
from widedeep.models.hosted.model import Model
from widedeep.models.messages import digest
from widedeep.models.weights import local_weights_hash
from widedeep.records import AnyItem
from widedeep.runs.settings import fields_of, is_component, native, settings_of

Behaviour = Callable[[Any], dict[str, Any]]
"""What shapes an object's results besides its settings."""

_PLAIN_VALUES = (int, float, Sequence, Mapping, Set, re.Pattern)
_GENERATED = ("__repr__", "__eq__", "__hash__", "__setattr__", "__delattr__", "__replace__")
"""By `dataclass`, as is its `__init__`."""
_MEMORY_ADDRESS = re.compile(r" at 0x\w+")


def behaviour_of(value: Any) -> dict[str, Any]:
    """Our own judges are put to fixed items. A user's code is never run for this, only read."""
    parts = {
        "requests": value.requests_hashes if isinstance(value, Prompted) else None,
        "code": code_of(value),
        "weights": weights_of(value),
    }
    content = {"content_hash": value.content_hash()} if hasattr(value, "content_hash") else {}
    return content | {name: part for name, part in parts.items() if part}


def run_fingerprint(
    judge: object,
    aggregator: object,
    seed: int,
    data_hash: str,
    behaviour: Behaviour = behaviour_of,
) -> str:
    return short_hash(describe([judge, aggregator, seed, data_hash], behaviour))


def hash_of_pairs(pairs: Iterable[AnyItem]) -> str:
    return short_hash([digest(json_line(pair)) for pair in pairs])


def short_hash(shape: Any) -> str:
    return digest(json.dumps(shape, sort_keys=True))[:12]


def describe(value: Any, behaviour: Behaviour = behaviour_of, holders: tuple[int, ...] = ()) -> Any:
    """What of an object shapes a result, as JSON values. Changing it renames users' runs.

    A dataclass's fields at their defaults are left out, so a new setting makes no run stale.
    """
    if isinstance(value := native(value), int | float | None):
        return value
    if isinstance(value, str | PurePath | Enum | type):
        return str(value)
    if id(value) in holders:
        return "a circular reference"
    inner = partial(describe, behaviour=behaviour, holders=(*holders, id(value)))
    if isinstance(value, Mapping):
        return [[str(key), inner(item)] for key, item in value.items()]
    if isinstance(value, Sequence):
        return [inner(item) for item in value]
    if isinstance(value, Set):
        return sorted(map(inner, value), key=str)
    if (parts := _parts(value)) is not None:
        return inner(parts)
    if not (is_dataclass(value) or hasattr(value, "__dict__") or hasattr(value, "__slots__")):
        return _MEMORY_ADDRESS.sub("", str(value))
    left_out = [field.name for field in fields_of(value) if not _shapes_result(value, field)]
    shape = {name: item for name, item in settings_of(value).items() if name not in left_out}
    if isinstance(value, Model):
        shape["base_url"] = value.served_by
    shape |= behaviour(value)
    return {type(value).__name__: {name: inner(item) for name, item in shape.items()}}


def weights_of(value: Any) -> list[str]:
    """Of the models on this machine that a judge calls."""
    models = spec_of(value).models if isinstance(value, Judge) else ()
    return list(filter(None, map(local_weights_hash, models)))


def code_of(value: Any) -> list[Any]:
    """The methods and constants of a user's component or callable object."""
    if not (is_component(value) or callable(value)):
        return []
    package = type(value).__module__.partition(".")[0]
    classes = [c for c in type(value).__mro__ if c.__module__.partition(".")[0] == package]
    if package in ("widedeep", "builtins"):
        return []
    return [[name, part] for c in classes for name, part in _definitions(c, value)]


def _definitions(cls: type, instance: Any) -> Iterable[tuple[str, Any]]:
    settings = {field.name for field in fields_of(instance)}
    for name, member in sorted(vars(cls).items()):
        if isinstance(member, property):
            member = member.fget
        elif isinstance(member, cached_property):
            member = member.func
        elif isinstance(member, staticmethod | classmethod):
            member = member.__func__
        if isinstance(member, FunctionType):
            if not (name in _GENERATED or (name == "__init__" and settings)):
                yield name, member
        elif isinstance(member, _PLAIN_VALUES) and not (name.startswith("__") or name in settings):
            yield name, member


def _parts(value: Any) -> list[Any] | None:
    """What tells apart two functions or arrays, which keep no settings under names."""
    match value:
        case FunctionType():
            defaults = [value.__defaults__, value.__kwdefaults__]
            captured = inspect.getclosurevars(value).nonlocals
            return [value.__code__, defaults, captured, _globals_used(value, value.__code__)]
        case CodeType():
            return [value.co_code.hex(), value.co_names, value.co_consts]
        case MethodType():
            return [value.__func__, value.__self__]
        case partial():
            return [value.func, value.args, value.keywords]
        case ModuleType():
            return [value.__name__]
    return [digest(value.tobytes().hex())] if hasattr(value, "tobytes") else None


def _globals_used(function: FunctionType, code: CodeType) -> dict[str, Any]:
    """The plain values and the helpers of its own module that the code names."""
    home = function.__globals__
    # The module's folder differs between clones, and says nothing of what the code does.
    folder = str(PurePath(file).parent) if (file := home.get("__file__")) else ""
    used = {
        name: value.removeprefix(folder) if isinstance(value, str) else value
        for name in code.co_names
        if isinstance(value := home.get(name), _PLAIN_VALUES)
        or (isinstance(value, FunctionType) and value.__globals__ is home)
    }
    for nested in code.co_consts:
        used |= _globals_used(function, nested) if isinstance(nested, CodeType) else {}
    return used


def _shapes_result(value: Any, field: Field[Any]) -> bool:
    default = field.default if field.default_factory is MISSING else field.default_factory()
    setting, former = (
        native(getattr(value, field.name)),
        field.metadata.get(FORMER_DEFAULT, default),
    )
    return field.compare and all((setting == usual) is not True for usual in (default, former))
