"""What an endpoint's error means, and so what to do about it."""

import json
import math
import re
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from functools import partial

CONTENT_FILTER = "content_filter"
CONTEXT_OVERFLOW = "context_overflow"
REFUSAL = "refusal"
EMPTY_REPLY = "empty_reply"
TRUNCATED = "truncated"
NO_LOGPROBS = "no_logprobs"
REJECTED = "rejected"
TOO_LARGE = "over_token_limit"
SERVER_ERROR = "server_error"
TIMEOUT = "timeout"
CONNECTION_ERROR = "connection_error"
MALFORMED_REPLY = "malformed_reply"

KEY_REFUSED = "the API key was refused"
NEEDS_LOGPROBS = (
    "it gives no token probabilities; use judge.readout=text, or for a reasoning model "
    "llm.extra.reasoning_effort=none"
)

TRANSIENT = frozenset({SERVER_ERROR, TIMEOUT, CONNECTION_ERROR, MALFORMED_REPLY})
"""Failures that say nothing about the request: the next run may well succeed."""


class Remedy(Enum):
    """What to do about a `Fault`, as in `Fault(Remedy.RETRY, "timeout")`."""

    RETRY = auto()
    SLOW_DOWN = auto()
    ADAPT = auto()
    """Send it again: the connection has changed the parameter that `reason` names."""
    REMEMBER = auto()
    """This request will always be refused, so the refusal is cached."""
    GIVE_UP = auto()
    STOP = auto()
    """No request can succeed until the user does something."""


@dataclass
class Fault(Exception):
    """What a backend's connection raises when a call fails.

    Args:
        remedy: What to do about it.
        reason, detail: The failed review's status, and the provider's own words.
        retry_after: The seconds that the provider asks to wait.
        maybe_billed: Count the call against the budget all the same.

    Example:
        >>> fault = Fault(Remedy.SLOW_DOWN, "rate_limit", retry_after=20)
    """

    remedy: Remedy
    reason: str
    detail: str = ""
    retry_after: float | None = None
    maybe_billed: bool = False


# Not "quota" alone: Azure and Google use that word for limits that lift within a minute.
_SPENT_QUOTA = r"insufficient.(quota|balance|credit)|billing_(hard|not)|credit balance"
_UNKNOWN_MODEL = (
    r"model_not_found|DeploymentNotFound|(invalid|unknown) model|model.{0,80}(not found|not exist)"
)
_OVERFLOW = (
    r"context.(length|size|window)|maximum (context|model length)|string_above_max_length|"
    r"(prompt|input) is too long|too many (input )?tokens|input token count"
)
_FILTERED = r"content.(filter|policy|management)|usage polic|moderation|request blocked:"
_UNSUPPORTED = (
    r"unsupported|not support|n't support|unknown|unrecognized|unexpected|extra|deprecated|"
    r"not (allowed|permitted)|only .{0,20}(default|supported|allowed)|invalid param|"
    r"unavailable|must contain the word|top_logprobs.{0,60}(less than|at most|between|<=)"
)
ADAPTABLE = (
    "max_tokens",
    "max_completion_tokens",
    "temperature",
    "seed",
    "top_p",
    "response_format",
    "top_logprobs",
    "logprobs",
    "prompt_cache_options",
)


def diagnose(
    status: int, error: object, headers: Mapping[str, str], sent: Collection[str]
) -> Fault:
    """The fault behind an error body. `sent` names the request's parameters."""
    message, clues, param = _unpack(error)
    remedy, reason = _classify(status, clues, param, sent)
    return Fault(remedy, reason, f"HTTP {status}: {message}", _retry_after(headers))


def _unpack(error: object) -> tuple[str, str, str]:
    """An error's message, all the words that hint at its cause, and the parameter it blames."""
    with suppress(ValueError, RecursionError):
        error = json.loads(error) if isinstance(error, str) else error
    if isinstance(error, list) and error:  # Gemini wraps it in a list.
        error = error[0]
    if not isinstance(error, dict):
        return str(error or ""), str(error or ""), ""
    if isinstance(error.get("error"), dict) or (error.get("error") and "message" not in error):
        return _unpack(error["error"])
    metadata = error["metadata"] if isinstance(error.get("metadata"), dict) else {}
    message = str(error.get("message") or error.get("detail") or error)
    codes = [error.get("code"), error.get("type"), metadata.get("limit_source")]
    clues = " ".join([message, *map(str, filter(None, codes))])
    if not (upstream := metadata.get("raw")):  # Where OpenRouter keeps the provider's own error.
        return message, clues, str(error.get("param"))
    cause, more_clues, param = _unpack(upstream)
    return f"{message}: {cause}", f"{clues} {more_clues}", param


def _classify(status: int, clues: str, param: str, sent: Collection[str]) -> tuple[Remedy, str]:
    mentions = partial(re.search, string=clues, flags=re.IGNORECASE)
    # Limits that pass, though DashScope and OpenRouter report them as a spent quota.
    if status == 498 or mentions("#token-limit|in_flight_budget"):
        return Remedy.SLOW_DOWN, "rate limit"
    if status == 402 or mentions(_SPENT_QUOTA):
        return Remedy.STOP, "the account's quota is spent"
    # Azure blames its content policy for this, as it does for one filtered prompt.
    if mentions("resource has been temporarily blocked"):
        return Remedy.STOP, "the provider has blocked the account"
    if (
        mentions("token_limit_exceeded|enqueued token limit")
        or (status == 429 and mentions("request too large"))
        or (status == 413 and "rate_limit" in clues)
    ):
        return Remedy.GIVE_UP, TOO_LARGE
    if status == 429:
        return Remedy.SLOW_DOWN, "rate limit"
    if "batch_expired" in clues:
        return Remedy.RETRY, TIMEOUT
    if mentions("output limit was reached"):
        return Remedy.REMEMBER, TRUNCATED
    if status >= 500:
        # llama.cpp's slots share one context, and Ollama has a queue.
        is_crowded = mentions("context size has been exceeded|KV cache|maximum pending requests")
        return Remedy.SLOW_DOWN if is_crowded else Remedy.RETRY, SERVER_ERROR
    if status == 413 or mentions(_OVERFLOW):
        return Remedy.REMEMBER, CONTEXT_OVERFLOW
    if status in (408, 409):
        return Remedy.RETRY, SERVER_ERROR
    if status not in (401, 403) and mentions("content_filter|ResponsibleAI|data_inspection"):
        return Remedy.REMEMBER, CONTENT_FILTER
    if status != 401 and mentions(_FILTERED):  # A ban of the whole account may be worded so too.
        return Remedy.GIVE_UP, CONTENT_FILTER
    if mentions(_UNKNOWN_MODEL):
        return Remedy.STOP, "the model is unknown there; check llm.model"
    if mentions(_UNSUPPORTED) and (parameter := _blamed_parameter(clues, param, sent)):
        return Remedy.ADAPT, parameter
    if status in (401, 403) or mentions("(invalid|incorrect).api.key|api.key.(not valid|invalid)"):
        return Remedy.STOP, KEY_REFUSED
    if status in (404, 405) or 300 <= status < 400:
        return Remedy.STOP, "nothing answers there; check llm.base_url and llm.model"
    if status == 200:
        return Remedy.RETRY, MALFORMED_REPLY
    return Remedy.GIVE_UP, REJECTED


def _blamed_parameter(clues: str, param: str, sent: Collection[str]) -> str | None:
    """The parameter that the error's own field names, or else the first that its message does."""
    clues = re.sub(r"\b(json_schema|json_object)\b", "response_format", clues)
    words = re.findall(r"\w+", clues.replace("prompt_cache_breakpoint", "prompt_cache_options"))
    return next((word for word in (param, *words) if word in ADAPTABLE and word in sent), None)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    milliseconds, header = headers.get("retry-after-ms"), headers.get("retry-after", "")
    try:
        seconds = float(milliseconds) / 1000 if milliseconds else float(header)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(header).timestamp() - time.time()
        except ValueError:
            return None
    return seconds if 0 < seconds < math.inf else None
