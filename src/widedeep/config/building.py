"""From config to typed objects. A target's own signature is the schema of its config."""

import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import is_dataclass
from functools import cache
from pkgutil import resolve_name
from typing import Any, Literal, TypeGuard, get_args, get_origin, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from widedeep.errors import InputError, blaming, require, suggest
from widedeep.runs.settings import TARGET, config_of, settings_of

Given = Mapping[tuple[str, ...], object]
"""Objects that the user made, by config group and name."""
GIVEN = "_given_"
"""In place of a target, it names such an object. The keys beside it change its settings."""

_LENIENCE = ConfigDict(
    arbitrary_types_allowed=True, coerce_numbers_to_str=True, allow_inf_nan=False, extra="forbid"
)


class Builder:
    """Equal configs give one object, so the cells of a sweep share their data and judges."""

    def __init__(self, given: Given | None = None) -> None:
        self._given = given or {}
        self._built: dict[str, Any] = {}

    def construct(
        self, target: Callable[..., Any], node: Mapping[str, Any], path: str = "", /, **held: Any
    ) -> Any:
        """Call the target with the node's keys, checked. Those in `held` need no check."""
        parameters = inspect.signature(target).parameters
        held = {name: value for name, value in held.items() if name in parameters}
        prefix = f"{path}." if path else ""
        for key in node:
            if key not in parameters:
                valid = [prefix + name for name in parameters]
                advice = suggest(f"{prefix}{key}", valid) if valid else f"This {path} has no keys."
                raise InputError(f"Unknown key '{prefix}{key}'. {advice}")
        for name, parameter in parameters.items():
            if name not in {*node, *held} and parameter.default is parameter.empty:
                raise InputError(f"Set {prefix}{name}.")
        hints = get_type_hints(target.__init__ if _is_plain_class(target) else target)
        arguments = {
            key: _checked(self.build(value, prefix + key), hints.get(key, Any), prefix + key)
            for key, value in node.items()
        }
        try:
            with blaming(target):
                return target(**held | arguments)
        except InputError as error:
            about_a_key = str(error).split(" ", 1)[0] in parameters
            raise InputError(f"{prefix}{error}" if about_a_key else str(error)) from None

    def build(self, node: Any, path: str) -> Any:
        if isinstance(node, list):
            return [self.build(item, f"{path}.{index}") for index, item in enumerate(node)]
        if not isinstance(node, dict):
            return node
        if TARGET not in node and GIVEN not in node:
            return {key: self.build(value, f"{path}.{key}") for key, value in node.items()}
        identity = repr(node)
        if identity not in self._built:
            self._built[identity] = self._make(node, path)
        return self._built[identity]

    def spelled_out(self, node: Any) -> Any:
        """The built config, with the settings of each given object in place of its name."""
        if isinstance(node, list):
            return [self.spelled_out(item) for item in node]
        if not isinstance(node, dict):
            return node if isinstance(node, str | int | float | None) else config_of(node)
        if GIVEN in node and isinstance(config := config_of(self.build(node, "")), dict):
            return config
        return {key: self.spelled_out(value) for key, value in node.items() if key != GIVEN}

    def _make(self, node: Mapping[str, Any], path: str) -> Any:
        settings = {key: value for key, value in node.items() if key not in (TARGET, GIVEN)}
        if TARGET in node:
            return self.construct(locate(node[TARGET], path), settings, path)
        given = self._given[tuple(node[GIVEN])]
        if not settings:
            return given
        return self.construct(type(given), settings, path, **settings_of(given))


def _is_plain_class(target: Callable[..., Any]) -> TypeGuard[type[Any]]:
    return inspect.isclass(target) and not is_dataclass(target)


def locate(name: str, path: str) -> Callable[..., Any]:
    try:
        target: Callable[..., Any] = resolve_name(name)
    except Exception as error:  # Importing runs a user's module, which may raise anything.
        raise InputError(f"Cannot import {path}.{TARGET} '{name}': {error}.") from None
    require(callable(target), f"{path}.{TARGET} '{name}' is no class or function.")
    return target


def _checked(value: Any, hint: Any, path: str) -> Any:
    options = _options(hint)
    try:
        if isinstance(value, bool) and not {bool, Any} & set(options):
            raise InputError(f"{path} cannot be {json.dumps(value)}.")
        return _adapter(hint).validate_python([value])[0]
    except ValidationError as error:
        if value is None:
            raise InputError(f"Set {path}.") from None
        if not isinstance(value, str | int | float | list | dict):
            raise InputError(
                f"{path} cannot be this {type(value).__name__}, which lacks the methods for it. "
                "docs/extending.md lists them."
            ) from None
        names = [str(n) for kind in options if get_origin(kind) is Literal for n in get_args(kind)]
        problem = error.errors()[0]["msg"].replace("Input should", "It should")
        advice = suggest(str(value), names) if names else f"{problem}."
        shown = "that" if isinstance(value, dict | list) else json.dumps(value)
        raise InputError(f"{path} cannot be {shown}. {advice}") from None


def _options(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if type(hint).__name__.strip("_").startswith("Union") else (hint,)


@cache
def _adapter(hint: Any) -> TypeAdapter[Any]:
    # Wrapped, because pydantic takes no config beside a bare dataclass.
    return TypeAdapter(list[hint], config=_LENIENCE)
