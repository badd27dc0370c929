"""The contract that every way of running a model meets."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar, Protocol

from widedeep.errors import require
from widedeep.models.messages import Reply, Request, digest, keep_plain
from widedeep.records import Usage

PER_MILLION = 1e-6
_OWN_PARAMETERS = {"model", "messages", "max_tokens", "max_completion_tokens", "n", "stream"}
_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


class Connection(Protocol):
    async def reply(self, request: Request) -> Reply:
        """The model's reply, or a `Fault`. The request has its token limit and own seed."""

    async def close(self) -> None: ...


@dataclass(frozen=True)
class Backend(ABC):
    """Which model to call, who serves it, and what it charges.

    A subclass defines `served_by` and `connect`: docs/extending.md has an example. Fields with
    `compare=False` change how fast replies arrive, never what they say.

    Args:
        model: The model's name.
        max_tokens: The longest reply, including reasoning.
        context: The context window. Overflows are remembered by value, so a new one retries them.
        extra: Further fields of the request body, such as `reasoning_effort`.
        worked_examples: Show examples first. Very small models keep to a format only then.
        price_in, price_out, price_cached, price_date: USD per million tokens, and as of when.
        concurrency, requests_per_minute, tokens_per_minute: Limits on calls.
        timeout, retries: The seconds for one attempt, and the further attempts.
    """

    model: str
    _: KW_ONLY
    max_tokens: int = 1024
    context: int | None = None
    extra: Mapping[str, Any] = field(default_factory=dict, hash=False, repr=False)
    worked_examples: bool = False
    price_in: float | None = None
    price_out: float | None = None
    price_cached: float | None = None
    price_date: str | None = field(default=None, compare=False)
    concurrency: int = field(default=16, compare=False)
    timeout: float = field(default=120, compare=False)
    retries: int = field(default=5, compare=False)
    requests_per_minute: float | None = field(default=None, compare=False)
    tokens_per_minute: float | None = field(default=None, compare=False)

    continues_replies: ClassVar[bool] = False
    """Whether it goes on from a last message that is the assistant's, rather than answer it."""

    @property
    @abstractmethod
    def served_by(self) -> str:
        """Whatever shapes a reply besides the model's name. It is part of every cache key."""

    @abstractmethod
    async def connect(self) -> Connection:
        """Called at the first cache miss, so a replay needs neither the model nor its libraries."""

    @property
    def items_at_once(self) -> int:
        """Enough to keep every slot busy, and few enough that an item's prefix is still cached."""
        return self.concurrency

    def redact(self, text: str) -> str:
        """The text without this backend's secrets."""
        return text

    def __post_init__(self) -> None:
        keep_plain(self, list(vars(self)))
        require(self.model, "model must name a model.")
        rates = ("requests_per_minute", "tokens_per_minute")
        for name in ("max_tokens", "context", "concurrency", "timeout", *rates):
            value = getattr(self, name)
            require(value is None or value > 0, f"{name} must be above 0, not {value}.")
        for name in ("price_in", "price_out", "price_cached", "retries"):
            value = getattr(self, name)
            require(value is None or value >= 0, f"{name} must be 0 or more, not {value}.")
        taken = sorted(_OWN_PARAMETERS & set(self.extra))
        require(not taken, f"extra cannot set {', '.join(taken)}.")

    def cost(self, prompt: int | None, cached: int | None, completion: int | None) -> float | None:
        """The list price of these token counts, or None if a price or a count is unknown."""
        if self.price_in == self.price_out == 0:
            return 0.0
        if self.price_in is None or self.price_out is None or prompt is None or completion is None:
            return None
        discount = 0 if self.price_cached is None else self.price_in - self.price_cached
        charge = prompt * self.price_in - (cached or 0) * discount + completion * self.price_out
        return charge * PER_MILLION

    def estimate(self, prompt: int, completion: int, worst: bool = False) -> float | None:
        """What a call of this size is likely to cost, or can cost at worst."""
        return self.cost(prompt, 0, completion)

    def bill(self, reply: Reply) -> float | None:
        return self.cost(reply.prompt_tokens, reply.cached_tokens, reply.completion_tokens)

    def usage(self, reply: Reply) -> Usage:
        tokens = (reply.prompt_tokens, reply.cached_tokens, reply.completion_tokens)
        return Usage(1, *tokens, self.bill(reply), reply.seconds)

    def token_limit(self, request: Request) -> int:
        return request.max_tokens or self.max_tokens

    def key(self, request: Request) -> str:
        """A digest of everything that shapes the reply. Changing it orphans users' caches."""
        shape = [
            self.model,
            self.served_by,
            dict(self.extra),
            request.messages,
            float(request.temperature),
            self.token_limit(request),
            request.schema,
            request.top_logprobs,
            request.seed if request.temperature else 0,
            request.sample,
            request.attempt,
        ]
        return digest(_CANONICAL.encode(shape))

    def former_key(self, request: Request) -> str | None:
        """Under which an earlier release cached the same reply, if that differs."""
        return None

    def still_holds(self, former: Reply) -> bool:
        """Whether a reply under the former key is what this release would get."""
        return True
