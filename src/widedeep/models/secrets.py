"""Keeping credentials out of everything that is stored or shown."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, TypeVar, cast
from urllib.parse import parse_qsl, quote, unquote, urlsplit

T = TypeVar("T")

REDACTED = "REDACTED"
# Shorter keys are placeholders such as "EMPTY", and replacing them would damage ordinary text.
_SHORTEST_SECRET = 8
_SHORTEST_TOKEN = 16
_SECRET_VARIABLES = ("_KEY", "_TOKEN", "_SECRET", "_PASSWORD")
# Not `max_tokens`, `eos_token` or `prompt_cache_key`: those are settings.
_SECRET_FIELD = re.compile(
    r"(?:api|access|secret|private|license|subscription|virtual)[-_]?key(?:[-_]?id)?$|"
    r"(?:^|[-.]|(?:api|access|auth|bearer|session|refresh|id|ad|hf|user)_?)token$|"
    r"(?:secret|password|passwd|credentials?|authorization|cookie|(?:\b|_)auth)$",
    re.IGNORECASE,
)
# Released cache keys hold what these two leave of an address, so they cannot change.
_SECRET_PARAMETER = re.compile(r"key|token|secret|pass|sig|auth|code|credential", re.IGNORECASE)
_KEY_IN_PATH = re.compile(r"(?<=/)sk-[\w-]{8,}")

_URL = re.compile(r"https?://[^\s'\"]+")
_ASSIGNMENT = re.compile(r"(?<![\w.-])([\w.-]+)=('[^']*'|\"[^\"]*\"|\{.*\}|\S+)")
_WORD = re.compile(r"([A-Z]?[a-z]{1,15}|[A-Z]{1,15}|([A-Z][a-z]{2,15})+)\d{0,4}|\d{1,8}[A-Za-z]?")


def redact(value: T, known: Collection[str] = ()) -> T:
    """Text, or a tree of settings, without its own secrets, the environment's or the known ones."""
    ambient = [text for name, text in os.environ.items() if name.endswith(_SECRET_VARIABLES)]
    return cast(T, _redacted(value, "", _forms([*_secrets_at(value, ""), *ambient, *known])))


def secrets_in(settings: object) -> list[str]:
    """The secrets that a tree of settings holds or names, longest first."""
    return _forms(list(_secrets_at(settings, "")))


def mask(text: str, secrets: Collection[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, REDACTED)
    return text


def cause_of(error: BaseException | str) -> str:
    """Another library's error as one line that is safe to show."""
    return redact(str(error) or repr(error)).strip().partition("\n")[0]


def address_of(url: str, key: str = "") -> str:
    """The URL without its login and keys. A gateway's token stays: it may choose the model."""
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2].lower()
    query = "&".join(
        f"{k}={v}" for k, v in parse_qsl(parts.query) if not _SECRET_PARAMETER.search(k)
    )
    address = f"{parts.scheme}://{host}{parts.path.rstrip('/')}" + (f"?{query}" if query else "")
    return mask(address, _forms([key, *_credentials(url)]))


def is_secret_field(name: str) -> bool:
    return bool(_SECRET_FIELD.search(name))


def is_pasted_key(variable: str) -> bool:
    """Whether what should name an environment variable is a key instead."""
    return not variable.isidentifier() or (variable not in os.environ and _is_token(variable))


def _is_token(text: str) -> bool:
    """Whether it reads as random characters, where a name is made of words and short numbers."""
    pieces = [piece for piece in re.split(r"[\W_]", text) if len(piece) > 5]
    return len(text) >= _SHORTEST_TOKEN and not all(map(_WORD.fullmatch, pieces))


def _is_hidden(path: str) -> bool:
    """Any header may carry a credential, whatever it is called."""
    return any(name.endswith("headers") or is_secret_field(name) for name in path.split("."))


def _secrets_at(node: object, path: str) -> Iterator[str]:
    if isinstance(node, Mapping):
        for name, value in node.items():
            yield from _secrets_at(value, f"{path}.{name}")
    elif isinstance(node, list | tuple):
        for value in node:
            yield from _secrets_at(value, path)
    elif isinstance(node, str):
        yield from _secrets_in_text(node.strip(), path)


def _secrets_in_text(text: str, path: str) -> Iterator[str]:
    if path.endswith("api_key_env"):
        yield text if is_pasted_key(text) and "$" not in text else os.environ.get(text, "")
    # A header's plain word, such as an application's name, must survive in other text.
    elif _is_hidden(path) and (is_secret_field(path) or not re.fullmatch(r"\D{,19}", text)):
        yield from (text, re.sub(r"(?i)^(bearer|basic|token) ", "", text))
    for name, value in _ASSIGNMENT.findall(text):
        yield from _secrets_in_text(value.strip("'\""), name)
    for url in _URL.findall(text):
        try:
            parts = urlsplit(url)
            values = [*parts.path.split("/"), *(value for _, value in parse_qsl(parts.query))]
            yield from (*_credentials(url), *filter(_is_token, map(unquote, values)))
        except ValueError:
            yield url


def _credentials(url: str) -> list[str]:
    parts = urlsplit(url)
    return [
        unquote(parts.password or parts.username or ""),
        *(value for name, value in parse_qsl(parts.query) if _SECRET_PARAMETER.search(name)),
        *_KEY_IN_PATH.findall(parts.path),
    ]


def _forms(secrets: Collection[str]) -> list[str]:
    forms = {form for text in secrets for form in (text.strip(), quote(text.strip(), safe=""))}
    return sorted((form for form in forms if len(form) >= _SHORTEST_SECRET), key=len, reverse=True)


def _redacted(node: Any, path: str, secrets: Collection[str]) -> Any:
    if isinstance(node, Mapping):
        return {name: _redacted(value, f"{path}.{name}", secrets) for name, value in node.items()}
    if isinstance(node, list | tuple):
        return [_redacted(value, path, secrets) for value in node]
    if node and _is_hidden(path):
        return REDACTED
    if not isinstance(node, str):
        return node
    text = _ASSIGNMENT.sub(_without_value, _URL.sub(_without_login, node))
    return mask(text, secrets)


def _without_value(assignment: re.Match[str]) -> str:
    return f"{assignment[1]}={REDACTED}" if _is_hidden(assignment[1]) else assignment[0]


def _without_login(url: re.Match[str]) -> str:
    try:
        address = address_of(url[0])
    except ValueError:
        return REDACTED
    return url[0] if address == url[0].rstrip("/") else address
