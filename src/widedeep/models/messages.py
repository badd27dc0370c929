"""A request to a model, and its reply."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any, Literal, NamedTuple, Self

from widedeep.records import OK

NO_USAGE, PROMPT_CUT = "no_usage", "prompt_cut"
BYTES_PER_TOKEN = 4
# What a chat template may add around a message: role markers, and a default system prompt.
_TEMPLATE_TOKENS = 64


class Message(NamedTuple):
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True, slots=True)
class Request:
    messages: tuple[Message, ...]
    temperature: float = 0.0
    max_tokens: int | None = None
    """None leaves it to the model's setting."""
    schema: Mapping[str, Any] | None = None
    top_logprobs: int | None = None
    seed: int = 0
    sample: tuple[int, ...] = ()
    """Tells apart requests that are otherwise the same, so that each is drawn afresh.

    The last number counts repeats. At temperature 0 these are one call.
    """
    attempt: int = 0
    shared_prefix: int = 0
    """How many characters of the last message other requests begin with too."""

    def __post_init__(self) -> None:
        keep_plain(self, ("temperature", "max_tokens", "seed"))

    def unrepeated(self) -> Self:
        """The request that is sent for this one: without sampling, the first of its repeats."""
        if self.temperature or not (self.sample and self.sample[-1]):
            return self
        *series, _ = self.sample
        return replace(self, sample=(*series, 0) if series else ())

    def size(self) -> int:
        """The prompt's length in UTF-8 bytes."""
        texts = [message.content for message in self.messages]
        if self.schema:
            texts.append(json.dumps(self.schema))
        return sum(len(text.encode(errors="replace")) for text in texts)

    def likely_prompt_tokens(self) -> int:
        return self.size() // BYTES_PER_TOKEN

    def most_prompt_tokens(self) -> int:
        """An upper bound for any tokenizer: no token is shorter than a byte."""
        return self.size() + _TEMPLATE_TOKENS * len(self.messages)


@dataclass(frozen=True, slots=True)
class Reply:
    """What came back, unparsed. `status` is `OK`, or the reason why it holds no whole answer."""

    text: str = ""
    status: str = OK
    logprobs: list[tuple[str, float]] | None = None
    """The likeliest first tokens."""
    prompt_tokens: int | None = 0
    cached_tokens: int | None = 0
    completion_tokens: int | None = 0
    seconds: float | None = 0.0
    served_model: str | None = None
    sent: Mapping[str, Any] = field(default_factory=dict)
    """The sampling settings that were really sent."""
    notes: tuple[str, ...] = ()
    """Doubts that the user should hear of, also on a replay."""
    cache_write_tokens: int = 0
    """The part of `prompt_tokens` that the provider stored for reuse."""
    rate: float = 1.0
    """The share of the list price at which it was bought."""


def keep_plain(record: object, names: Iterable[str]) -> None:
    """Replace NumPy's numbers, which JSON cannot hold, in these fields of a frozen record."""
    for name in names:
        if hasattr(value := getattr(record, name), "ndim"):
            object.__setattr__(record, name, value.tolist())


def digest(text: str) -> str:
    return sha256(text.encode(errors="backslashreplace")).hexdigest()[:32]
