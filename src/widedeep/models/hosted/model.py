"""`llm=openai` and its like: a model that somebody else serves."""

import os
import re
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, Self
from urllib.parse import urlsplit

from widedeep.errors import RunStopped, checked, require
from widedeep.models.backend import PER_MILLION, Backend, Connection
from widedeep.models.messages import Reply, Request
from widedeep.models.secrets import (
    REDACTED,
    address_of,
    is_pasted_key,
    is_secret_field,
    mask,
    secrets_in,
)

OPENAI_URL = "https://api.openai.com/v1"
OPENAI_KEY = "OPENAI_API_KEY"
BATCH_RATE = 0.5
FEWEST_REPLY_TOKENS = 16
"""Recent models give no token probabilities with a limit of one token."""

_TIER_RATES = {"flex": 0.5, "priority": 2.0, "fast": 2.0}
_CACHE_WRITE_RATE = 1.25
_LONGEST_AT_LIST_PRICE = 272_000
"""Past so many prompt tokens, OpenAI adds a surcharge that depends on the model."""
_FLEX_TIMEOUT = 900
_HOSTS_THAT_NEED_A_KEY = ("api.openai.com", ".azure.com")
_DOUBLED_AZURE_PATH = re.compile(r"(?<![:/])(/+openai(/v1)?)*/+openai/v1/*$")


@checked
@dataclass(frozen=True)
class Model(Backend):
    """A model behind any OpenAI-compatible endpoint. It also takes `Backend`'s arguments.

    Args:
        base_url, headers: The endpoint, and further headers to send it.
        api_key_env: The environment variable that holds the key, or None to send no key.
        entra: Sign in to Azure with Microsoft Entra ID, in place of a key.
        price_cache_write: Of prompt tokens stored for reuse. Defaults to 1.25 times `price_in`.
        batch, poll_seconds: Use the Batch API, and how often to ask whether a batch is done.

    Example:
        >>> llm = Model("my-model", "http://localhost:8000/v1", api_key_env=None, concurrency=64)
    """

    base_url: str = field(default=OPENAI_URL, repr=False)
    _: KW_ONLY
    api_key_env: str | None = field(default=OPENAI_KEY, compare=False)
    entra: bool = field(default=False, compare=False)
    headers: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    price_cache_write: float | None = None
    batch: bool = field(default=False, compare=False)
    poll_seconds: float = field(default=30, compare=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            _is_web_address(self.base_url),
            "base_url must be a web address such as http://localhost:8000/v1.",
        )
        require(
            self.api_key_env is None or not is_pasted_key(self.api_key_env),
            "api_key_env must be the name of an environment variable, not the key itself.",
        )
        require(
            all(_is_header(name, value) for name, value in self.headers.items()),
            "headers must map plain names to single lines of ASCII text.",
        )
        require((self.price_cache_write or 0) >= 0, "price_cache_write must be 0 or more.")
        require(self.poll_seconds > 0, f"poll_seconds must be above 0, not {self.poll_seconds}.")
        if self.extra.get("service_tier") == "flex" and self.timeout == Backend.timeout:
            object.__setattr__(self, "timeout", _FLEX_TIMEOUT)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle leaves the key in the environment."""
        cached = ("_secrets", "_plain")
        return {name: value for name, value in vars(self).items() if name not in cached}

    @cached_property
    def served_by(self) -> str:
        """The endpoint's address without its key, so that a new key keeps the cache."""
        return address_of(self.base_url, self._key)

    @property
    def is_azure(self) -> bool:
        has_azure_key = (self.api_key_env or "").startswith("AZURE_")
        return self.entra or has_azure_key or self._host.endswith(".azure.com")

    async def connect(self) -> Connection:
        from widedeep.models.hosted.transport import Transport, entra_tokens

        if REDACTED in str([self.base_url, self.extra, self.headers]):
            raise RunStopped(
                f"A secret of {self.model} was not stored. Give llm.base_url, llm.headers or "
                "llm.extra again."
            )
        key = entra_tokens() if self.entra else self._checked_key()
        has_openai_key = self.api_key_env == OPENAI_KEY and self._key and not self.entra
        headers = (_account_headers() if has_openai_key else {}) | dict(self.headers)
        if self.batch:
            from widedeep.models.hosted.batch_api import BatchApi

            return BatchApi(self, self._plain.base_url, key, self.api_key_env, headers)
        return Transport(self, self._plain.base_url, key, self.api_key_env, headers)

    def redact(self, text: str) -> str:
        return mask(text, self._secrets)

    def key(self, request: Request) -> str:
        return Backend.key(self._plain, request)

    def former_key(self, request: Request) -> str | None:
        """The key under which version 0.1.0 stored the reply, if that was another."""
        return None if self._plain is self else Backend.key(self, request)

    @property
    def tier_rates(self) -> Mapping[str, float]:
        """The share of the list price that each service tier costs."""
        return {} if self._host.endswith("groq.com") else _TIER_RATES

    def bill(self, reply: Reply) -> float | None:
        if self.served_by == OPENAI_URL and (reply.prompt_tokens or 0) > _LONGEST_AT_LIST_PRICE:
            return None
        listed = super().bill(reply)
        return listed and (listed + self._surcharge(reply.cache_write_tokens)) * reply.rate

    def estimate(self, prompt: int, completion: int, worst: bool = False) -> float | None:
        asked = self.tier_rates.get(str(self.extra.get("service_tier")), 1.0)
        if not worst:
            listed = self.cost(prompt, 0, completion)
            return listed and listed * (BATCH_RATE if self.batch else asked)
        # A provider that is short of flex capacity may serve the call at the full price.
        listed = self.cost(prompt, 0, max(completion, FEWEST_REPLY_TOKENS))
        rate = BATCH_RATE if self.batch else max(asked, 1.0)
        return listed and (listed + max(self._surcharge(prompt), 0)) * rate

    def _surcharge(self, written: int) -> float:
        plain, given = self.price_in or 0, self.price_cache_write
        write_price = plain * _CACHE_WRITE_RATE if given is None else given
        return written * (write_price - plain) * PER_MILLION

    @cached_property
    def _plain(self) -> Self:
        """The model without whatever leaves its replies the same."""
        url = _DOUBLED_AZURE_PATH.sub("/openai/v1", self.base_url)
        idle = [name for name in self.extra if name == "service_tier" or is_secret_field(name)]
        extra = {name: value for name, value in self.extra.items() if name not in idle}
        return replace(self, base_url=url, extra=extra) if idle or url != self.base_url else self

    @cached_property
    def _secrets(self) -> list[str]:
        shown = ("base_url", "api_key_env", "extra", "headers")
        settings = {name: getattr(self, name) for name in shown}
        return secrets_in(settings | {"account_headers": _account_headers()})

    @property
    def _host(self) -> str:
        return str(urlsplit(self.base_url).hostname)

    @property
    def _key(self) -> str:
        return os.environ.get(self.api_key_env or "", "").strip()

    def _checked_key(self) -> str:
        if not self._key and not self.headers and self._host.endswith(_HOSTS_THAT_NEED_A_KEY):
            variable = self.api_key_env or "api_key_env"
            raise RunStopped(f"{self.model} needs an API key: set {variable}.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise RunStopped(f"The API key in {self.api_key_env} holds characters that no key has.")
        return self._key


def _account_headers() -> dict[str, str]:
    """What the `openai` package would send from the environment."""
    lines = [
        f"OpenAI-Organization: {os.environ.get('OPENAI_ORG_ID', '')}",
        f"OpenAI-Project: {os.environ.get('OPENAI_PROJECT_ID', '')}",
        *os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines(),
    ]
    fields = (line.partition(":") for line in lines)
    return {name.strip(): value.strip() for name, _, value in fields if value.strip()}


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _is_header(name: object, value: object) -> bool:
    is_line = isinstance(value, str) and value.isascii() and value.isprintable()
    return is_line and bool(re.fullmatch(r"[\w.-]+", str(name), re.ASCII))
