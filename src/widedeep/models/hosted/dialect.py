"""Chat completions as one model speaks them.

The body that it accepts is known from its name, or learnt from its rejections. Nothing is trusted
about the shape of its reply.
"""

import json
import logging
import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from widedeep.models import faults
from widedeep.models.backend import Backend
from widedeep.models.faults import Fault, Remedy
from widedeep.models.hosted.model import FEWEST_REPLY_TOKENS, OPENAI_URL, Model
from widedeep.models.messages import Reply, Request
from widedeep.records import OK

_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens")
_CACHE_OPTIONS, _EXPLICIT = "prompt_cache_options", {"mode": "explicit"}
_FEW_LOGPROBS = 5
_RECORDED = (*faults.ADAPTABLE, "reasoning_effort", "service_tier")
# Left to reason, the default model refuses a temperature and gives no token probabilities.
_DEFAULTS = {"gpt-6-luna": {"reasoning_effort": "none"}}

_WHOLE = ("stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete")
_CUT = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
# Gemini has many names for its filters.
_FILTERED = re.compile(
    r"content.filter|safety|recitation|blocklist|prohibited|spii|guardrail|sensitive|model_armor"
)

log = logging.getLogger(__name__)


class Sent(NamedTuple):
    """What must be known of a request to read its reply. It holds nothing of the prompt."""

    settings: Mapping[str, Any]
    notes: tuple[str, ...] = ()


class Dialect:
    def __init__(self, llm: Backend) -> None:
        hosted = llm if isinstance(llm, Model) else None
        named = re.match(r"gpt-(\d(\.\d+)?)\b", llm.model)
        generation = float(named[1]) if named else 0
        self._model = llm.model
        self._extra = _DEFAULTS.get(llm.model, {}) | dict(llm.extra)
        if hosted and hosted.batch:
            self._extra.pop("service_tier", None)
        self._rates = hosted.tier_rates if hosted else {}
        self._rejected: list[str] = []
        # Old servers ignore the new name without a word, so only OpenAI's models get it first.
        is_modern = llm.served_by == OPENAI_URL or generation >= 5
        self._limit_names = _TOKEN_LIMITS[:: -1 if is_modern else 1]
        self._marks_prefixes = generation >= 5.6 and _CACHE_OPTIONS not in llm.extra
        self._few_logprobs = generation >= 5 or bool(hosted and hosted.is_azure)
        self._needs_room = generation >= 5
        self._takes_schemas = True

    def write(self, request: Request) -> tuple[bytes, Sent]:
        body = self._body(request)
        settings = {name: body[name] for name in _RECORDED if name in body}
        if isinstance(form := settings.get("response_format"), dict):
            settings["response_format"] = form.get("type")
        harmless = (*_TOKEN_LIMITS, _CACHE_OPTIONS)
        notes = tuple(f"without_{name}" for name in self._rejected if name not in harmless)
        # Servers reject the half emoji that text cut in JavaScript can end on.
        return json.dumps(body, ensure_ascii=False).encode(errors="replace"), Sent(settings, notes)

    def read(self, content: bytes | Any, sent: Sent) -> Reply:
        """The reply in a 200 response, or a `Fault`."""
        try:
            completion = json.loads(content) if isinstance(content, bytes) else content
            if completion.get("error") and not completion.get("choices"):
                raise _inner_fault(completion["error"], sent)
            return Reply(
                *_read_choice(completion["choices"][0], sent),
                served_model=str(completion["model"]) if completion.get("model") else None,
                sent=sent.settings,
                notes=tuple(sent.notes),
                rate=self._rates.get(str(completion.get("service_tier")), 1.0),
                **_token_counts(completion.get("usage")),
            )
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            detail = "HTTP 200 without a chat completion; check llm.base_url"
            raise Fault(Remedy.RETRY, faults.MALFORMED_REPLY, detail, maybe_billed=True) from error

    def learn(self, fault: Fault, sent: Sent) -> Fault:
        """Adapt later bodies to a rejection. The result is the fault as it then stands."""
        name, settings = fault.reason, sent.settings
        no_logprobs = Fault(Remedy.STOP, faults.NEEDS_LOGPROBS, fault.detail)
        if name == faults.TRUNCATED and settings.get("logprobs"):
            self._needs_room = True
            again = Fault(Remedy.ADAPT, name, maybe_billed=fault.maybe_billed)
            return again if _token_limit_too_low(sent) else no_logprobs
        if fault.remedy is not Remedy.ADAPT or name in self._rejected:
            return fault
        if name == "top_logprobs" and settings[name] > _FEW_LOGPROBS:
            self._few_logprobs = True
        elif name in ("logprobs", "top_logprobs"):
            return no_logprobs
        elif name == "response_format" and settings[name] == "json_schema":
            if self._takes_schemas:
                log.warning(
                    "%s rejects JSON schemas; asking for any JSON from now on.", self._model
                )
            self._takes_schemas = False
        elif {*self._rejected, name} >= set(_TOKEN_LIMITS):
            return Fault(Remedy.STOP, "no token limit suits", fault.detail)
        else:
            self._rejected.append(name)
            remedy = "using its other name" if name in _TOKEN_LIMITS else "leaving it out"
            log.warning("%s rejects '%s'; %s from now on.", self._model, name, remedy)
        return fault

    def _body(self, request: Request) -> dict[str, Any]:
        limit_name = next(name for name in self._limit_names if name not in self._rejected)
        body: dict[str, Any] = {
            "model": self._model,
            "messages": [message._asdict() for message in request.messages],
            "temperature": request.temperature,
            limit_name: request.max_tokens,
        }
        if request.temperature:
            body["seed"] = request.seed
        if request.schema:
            schema = {"name": "reply", "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if request.top_logprobs:
            body |= {"logprobs": True, "top_logprobs": request.top_logprobs}
        if self._marks_prefixes and _CACHE_OPTIONS not in self._rejected:
            # Left implicit, the provider would charge for caching whole prompts that never recur.
            body[_CACHE_OPTIONS] = _EXPLICIT
            if request.shared_prefix:
                last = body["messages"][-1]
                last["content"] = _with_cache_breakpoint(last["content"], request.shared_prefix)
        body |= self._extra
        if self._few_logprobs and body.get("top_logprobs"):
            body["top_logprobs"] = min(body["top_logprobs"], _FEW_LOGPROBS)
        if self._needs_room and body.get("logprobs"):
            body[limit_name] = max(body[limit_name], FEWEST_REPLY_TOKENS)
        if not self._takes_schemas and "response_format" in body:
            body["response_format"] = {"type": "json_object"}
        return {name: value for name, value in body.items() if name not in self._rejected}


def _with_cache_breakpoint(text: str, prefix: int) -> list[dict[str, Any]]:
    shared = {"type": "text", "text": text[:prefix], "prompt_cache_breakpoint": _EXPLICIT}
    return [shared, {"type": "text", "text": text[prefix:]}] if text[prefix:] else [shared]


def _token_limit_too_low(sent: Sent) -> bool:
    """Whether it asked for token probabilities with a limit at which some models say nothing."""
    limit = max(sent.settings.get(name, 0) for name in _TOKEN_LIMITS)
    return bool(sent.settings.get("logprobs") and limit < FEWEST_REPLY_TOKENS)


def _read_choice(choice: Any, sent: Sent) -> tuple[str, str, list[tuple[str, float]] | None]:
    """A reply's text, status and token probabilities."""
    wants_logprobs = sent.settings.get("logprobs")
    finish = str(choice.get("finish_reason")).lower()
    is_cut, is_filtered = finish in _CUT, _FILTERED.search(finish)
    message = (choice.get("message") or {}) if is_filtered else choice["message"]
    text, refusal = _text(message.get("content")), _text(message.get("refusal"))
    logprobs = _first_token(choice.get("logprobs")) if wants_logprobs else None
    if refusal or finish == "refusal":
        status = faults.REFUSAL
    elif is_filtered:
        status = faults.CONTENT_FILTER
    elif not is_cut and finish not in _WHOLE:
        ending = json.dumps(choice.get("finish_reason"))
        detail = f"the reply broke off, with finish_reason {ending}"
        raise Fault(Remedy.RETRY, faults.SERVER_ERROR, detail, maybe_billed=True)
    elif logprobs:
        status = OK  # The first token was all that we wanted.
    elif not text and _token_limit_too_low(sent):
        raise Fault(Remedy.REMEMBER, faults.TRUNCATED, maybe_billed=True)
    elif wants_logprobs and (text or is_cut):
        status = faults.NO_LOGPROBS
    else:
        status = faults.TRUNCATED if is_cut else OK if text.strip() else faults.EMPTY_REPLY
    return refusal or text, status, logprobs


def _inner_fault(error: Any, sent: Sent) -> Fault:
    """Gateways pass an upstream error on under status 200, often with its own status inside."""
    code = error.get("code") if isinstance(error, dict) else None
    status = code if isinstance(code, int) and code >= 400 else 200
    return faults.diagnose(status, error, {}, sent.settings)


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content if part.get("type") == "text")
    if not isinstance(content, str | None):
        raise TypeError("content is not text")
    return content or ""


def _first_token(logprobs: Any) -> list[tuple[str, float]] | None:
    if not logprobs or not logprobs.get("content"):
        return None
    return [
        (str(entry["token"]), entry["logprob"])
        for entry in logprobs["content"][0].get("top_logprobs") or []
        if entry["logprob"] is not None and math.isfinite(entry["logprob"])
    ] or None


def _token_counts(usage: Any) -> dict[str, Any]:
    """No prompt is empty, so 0 there means unknown."""
    if not isinstance(usage, dict) or not (prompt := _count(usage, "prompt_tokens")):
        return dict.fromkeys(("prompt_tokens", "cached_tokens", "completion_tokens"))
    cached = _count(usage.get("prompt_tokens_details"), "cached_tokens")
    cached = cached and min(cached, prompt)
    written = _count(usage.get("prompt_tokens_details"), "cache_write_tokens") or 0
    completion = _count(usage, "completion_tokens")
    reasoning = _count(usage.get("completion_tokens_details"), "reasoning_tokens") or 0
    # Some providers leave the reasoning, which they bill, out of the completion's count.
    if total := _count(usage, "total_tokens"):
        completion = max(completion or 0, total - prompt)
    if completion is not None and reasoning > completion:
        completion += reasoning
    return {
        "prompt_tokens": prompt,
        "cached_tokens": cached,
        "cache_write_tokens": min(written, prompt - (cached or 0)),
        "completion_tokens": completion,
    }


def _count(counts: Any, name: str) -> int | None:
    value = counts.get(name) if isinstance(counts, dict) else None
    return value if isinstance(value, int) and value >= 0 else None
