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
    """One turn of a conversation, such as `Message("user", "Which is better?")`."""

    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True, slots=True)
class Request:
    """One call to a model. Equal requests share one reply.

    Attributes:
        max_tokens: Defaults to the model's setting.
        schema, top_logprobs: A JSON schema for the reply, and how many likely tokens to report.
        sample: Tells apart requests that are otherwise the same, so that each is drawn afresh.
            The last number counts repeats. At temperature 0 these are one call.
        shared_prefix: How many characters of the last message other requests begin with too.

    Example:
        >>> request = Request((Message("user", "Name a colour."),), temperature=0.7, sample=(1,))
    """

    messages: tuple[Message, ...]
    temperature: float = 0.0
    max_tokens: int | None = None
    schema: Mapping[str, Any] | None = None
    top_logprobs: int | None = None
    seed: int = 0
    sample: tuple[int, ...] = ()
    attempt: int = 0
    shared_prefix: int = 0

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
    """What came back, unparsed.

    Attributes:
        status: "ok", or the reason why `text` holds no whole answer.
        logprobs: The likeliest first tokens.
        prompt_tokens, cached_tokens, completion_tokens: As in `Usage`. None means unknown.
        cache_write_tokens: The part of `prompt_tokens` that the provider stored for reuse.
        sent: The sampling settings that were really sent.
        notes: Doubts that the user should hear of, also on a replay.
        rate: The share of the list price at which it was bought.

    Example:
        >>> reply = Reply("The first. [[1]]", prompt_tokens=120, completion_tokens=6)
    """

    text: str = ""
    status: str = OK
    logprobs: list[tuple[str, float]] | None = None
    prompt_tokens: int | None = 0
    cached_tokens: int | None = 0
    completion_tokens: int | None = 0
    seconds: float | None = 0.0
    served_model: str | None = None
    sent: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    cache_write_tokens: int = 0
    rate: float = 1.0


def keep_plain(record: object, names: Iterable[str]) -> None:
    """Replace NumPy's numbers, which JSON cannot hold, in these fields of a frozen record."""
    for name in names:
        if hasattr(value := getattr(record, name), "ndim"):
            object.__setattr__(record, name, value.tolist())


def digest(text: str) -> str:
    return sha256(text.encode(errors="backslashreplace")).hexdigest()[:32]
