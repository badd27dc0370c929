"""The errors that a user is meant to read. The command prints each as one line."""

import inspect
import traceback
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from functools import wraps
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin

Target = TypeVar("Target", bound=Callable[..., Any])

_LISTS = (Iterable, Collection, Sequence, list, tuple)
_ANY_CLASS = (type, Callable, object)
_KINDS: dict[Any, str] = {
    NoneType: "None",
    bool: "True or False",
    int: "a whole number",
    float: "a number",
    str: "text",
}


class WideDeepError(Exception):
    """The base of `InputError` and `RunStopped`. Its message names the cause and what to do."""

    exit_status = 1


class InputError(WideDeepError, ValueError):
    """Bad data or configuration, such as `load("demo", limit=0)`. A command exits with 2."""

    exit_status = 2


class RunStopped(WideDeepError):
    """A run cannot go on, as at its budget. The replies that it paid for are in the cache."""


class BudgetReached(RunStopped):
    """The next call could pass the spending cap."""


def suggest(name: str, valid: Iterable[str]) -> str:
    """A sentence that points from a mistyped name to the nearest valid one."""
    choices = sorted(valid)
    if nearest := get_close_matches(name, choices, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(choices)}."


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)


@contextmanager
def blaming(code: Callable[..., Any]) -> Iterator[str]:
    """Tell what a user's function or class raises in one line, with the place. Yields its name."""
    name, module = getattr(code, "__qualname__", repr(code)), getattr(code, "__module__", "")
    try:
        yield name
    except Exception as error:
        if isinstance(error, WideDeepError) or str(module).startswith("widedeep."):
            raise
        places = [
            f" ({frame.f_code.co_filename}, line {line})"
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_globals.get("__name__") == module
        ]
        cause = traceback.format_exception_only(error)[-1].splitlines()[0].rstrip(".")
        raise InputError(f"{name} raised {cause}{''.join(places[-1:])}.") from error


def checked(target: Target) -> Target:
    """Make a function or class refuse an argument that does not fit its annotation, by name.

    Nothing is converted, since cache keys hold the values as they were given. An annotation in
    quotes is not checked.
    """
    if inspect.isclass(target):
        cast(Any, target).__init__ = checked(target.__init__)
        return target
    signature = inspect.signature(target)

    @wraps(target)
    def checking(*positional: Any, **named: Any) -> Any:
        try:
            arguments = signature.bind(*positional, **named).arguments
        except TypeError as error:
            raise InputError(f"{target.__qualname__.partition('.')[0]}: {error}.") from None
        for name, value in arguments.items():
            parameter = signature.parameters[name]
            hint = parameter.annotation
            if parameter.kind is parameter.VAR_KEYWORD or hint is parameter.empty:
                continue
            for item in value if parameter.kind is parameter.VAR_POSITIONAL else [value]:
                if not _fits(item, hint):
                    raise InputError(f"{name} must be {_in_words(hint)}, not {_briefly(item)}.")
        return target(*positional, **named)

    return cast(Target, checking)


def _fits(value: object, hint: Any) -> bool:
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, UnionType):
        return any(_fits(value, part) for part in parts)
    if kind is Literal:
        return isinstance(value, str | int | None) and value in parts
    if kind in (int, float):
        numeric = isinstance(value, Integral if kind is int else Real)
        return numeric and not isinstance(value, bool) and value == value  # NaN is no number.
    if kind is bool:
        return not isinstance(value, Collection) and value in (True, False)
    if kind is Any or not isinstance(kind, type):
        return True
    if kind in _LISTS and parts:
        if isinstance(value, list | tuple):
            return all(_fits(item, parts[0]) for item in value)
        return isinstance(value, kind) and not isinstance(value, str)
    # A class has the attributes that a protocol asks for, and would pass for its own instance.
    return isinstance(value, kind) and (kind in _ANY_CLASS or not inspect.isclass(value))


def _in_words(hint: Any) -> str:
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, UnionType):
        return " or ".join(map(_in_words, parts))
    if kind is Literal:
        return " or ".join(map(repr, parts))
    if kind in _LISTS and parts:
        return "a list" if parts[0] is Any else f"a list (each {_in_words(parts[0])})"
    name = getattr(kind, "__name__", str(kind))
    return _KINDS.get(kind) or f"{'an' if name[0] in 'AEIOUaeiou' else 'a'} {name}"


def _briefly(value: object) -> str:
    """Text and containers go unquoted: a secret may have been given in the wrong place."""
    if isinstance(value, Real | None):
        return repr(value)
    if inspect.isclass(value):
        return f"the class {value.__name__} itself"
    return "this text" if isinstance(value, str) else f"this {type(value).__name__}"
