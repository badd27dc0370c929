"""The settings of a judge, aggregator or model, also one of the user's own."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import Field, fields, is_dataclass
from pathlib import PurePath
from types import FunctionType
from typing import Any

from widedeep.models.backend import Backend
from widedeep.models.secrets import redact

TARGET = "_target_"
_CONTRACTS = ("review", "decide", "connect", "peers_of", "make_roles")


def settings_of(value: Any) -> dict[str, Any]:
    """An object's arguments, if it keeps each under its name. Otherwise all that it holds."""
    settings = {field.name: getattr(value, field.name) for field in fields_of(value)}
    if "__dataclass_fields__" in vars(type(value)):
        return settings
    slots = [name for name in getattr(value, "__slots__", ()) if hasattr(value, name)]
    held = {name: getattr(value, name) for name in [*getattr(value, "__dict__", ()), *slots]}
    by_argument = {name.lstrip("_"): item for name, item in held.items()}
    arguments = list(inspect.signature(type(value).__init__).parameters)[1:]
    if all(name in by_argument for name in arguments):
        return settings | {name: by_argument[name] for name in arguments}
    return settings | held


def config_of(value: Any) -> Any:
    """The object as a config, without secrets. It may not build again."""
    return redact(_node(value, str))


def is_component(value: Any) -> bool:
    """Whether it is a judge, an aggregator, a backend, a wiring or a role maker."""
    return any(hasattr(value, method) for method in _CONTRACTS)


def fields_of(value: Any) -> tuple[Field[Any], ...]:
    return fields(value) if is_dataclass(value) else ()


def native(value: Any) -> Any:
    """A NumPy scalar as Python's own."""
    return value.item() if getattr(value, "ndim", None) == 0 else value


def _node(value: Any, hide: Callable[[str], str]) -> Any:
    if isinstance(value := native(value), int | float | None):
        return value
    if isinstance(value, str | PurePath):
        return hide(str(value))
    if isinstance(value, Mapping):
        return {str(key): _node(item, hide) for key, item in value.items()}
    if isinstance(value, Sequence):
        return [_node(item, hide) for item in value]
    if not is_component(value):
        return _path_of(value if isinstance(value, FunctionType | type) else type(value))
    derived = [field.name for field in fields_of(value) if not field.init]
    settings = {name: item for name, item in settings_of(value).items() if name not in derived}
    hide = value.redact if isinstance(value, Backend) else hide
    return {TARGET: _path_of(type(value)), **_node(settings, hide)}


def _path_of(kind: Any) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"
