"""A connection to an OpenAI-compatible address, through the `openai` package."""

import asyncio
import json
import os
import re
from base64 import b64encode
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

import aiohttp
import httpx2
import openai

from widedeep.errors import InputError
from widedeep.models import faults
from widedeep.models.backend import Backend
from widedeep.models.faults import Fault, Remedy
from widedeep.models.hosted.dialect import Dialect
from widedeep.models.hosted.model import OPENAI_KEY
from widedeep.models.messages import PROMPT_CUT, Reply, Request
from widedeep.models.secrets import cause_of, mask, secrets_in

Tokens = Callable[[], Awaitable[str]]

_TIMEOUT = openai.Timeout(None, connect=5.0)
_OPENAI_ACCOUNT = ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_CUSTOM_HEADERS")
_ENTRA_SCOPE = "https://ai.azure.com/.default"
# Text averages 4 or 5 characters a token in any script, if padding counts once and CJK thrice.
_IMPLAUSIBLE_PER_TOKEN, _SUSPECT_PER_TOKEN = 9, 6
_PADDING = re.compile(r"([\W_])[\W_]+")
_CJK = re.compile(r"[\u4e00-\u9fff]")


class Transport:
    def __init__(
        self,
        llm: Backend,
        url: str,
        key: str | Tokens,
        key_variable: str | None = None,
        headers: Mapping[str, str] | None = None,
        on_close: Callable[[], None] = lambda: None,
    ) -> None:
        parts = urlsplit(url)
        self.dialect = Dialect(llm)
        self._timeout = llm.timeout
        self._key_variable = key_variable
        self._on_close = on_close
        self._tokens = None if isinstance(key, str) else key
        # A proxy from the environment could not reach this machine's own servers.
        self._http = openai.DefaultAioHttpClient(trust_env=not _is_loopback(parts.hostname))
        has_openai_key = key_variable == OPENAI_KEY and key and not self._tokens
        with _without_variables(() if has_openai_key else _OPENAI_ACCOUNT):
            self.client = client = openai.AsyncOpenAI(
                base_url=parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl(),
                default_headers=_basic_auth(parts) | dict(headers or {}),
                default_query=dict(parse_qsl(parts.query)),
                api_key=key or "none",
                max_retries=0,
                timeout=_TIMEOUT,
                http_client=self._http,
            )
        # Built once: for each call, the package would spend more CPU on these than on the exchange.
        self._url = httpx2.URL(f"{client.base_url}chat/completions", params=parse_qsl(parts.query))
        self._headers = httpx2.Headers(self._http.headers)
        for name, value in [*client.auth_headers.items(), *client.default_headers.items()]:
            if isinstance(value, str):
                self._headers[name] = value

    async def reply(self, request: Request) -> Reply:
        body, sent = self.dialect.write(request)
        try:
            with self.diagnosed():
                async with asyncio.timeout(self._timeout):
                    response = await self._post(body)
            if not response.is_success:
                raise self._fault(response, sent.settings)
            reply = self.dialect.read(response.content, sent)
        except Fault as fault:
            raise self.dialect.learn(fault, sent) from None
        if _was_cut(request, reply):
            return replace(reply, status=faults.CONTEXT_OVERFLOW, notes=(*reply.notes, PROMPT_CUT))
        return reply

    @contextmanager
    def diagnosed(self) -> Iterator[None]:
        """Turn whatever goes wrong in an exchange into a `Fault`."""
        try:
            yield
        except openai.APIStatusError as error:
            raise self._fault(error.response) from None
        except TimeoutError:
            detail = f"no reply within llm.timeout={self._timeout:g} s"
            raise Fault(Remedy.RETRY, faults.TIMEOUT, detail, maybe_billed=True) from None
        except json.JSONDecodeError:
            raise Fault(Remedy.RETRY, faults.MALFORMED_REPLY, "the answer is not JSON") from None
        except (openai.APIError, httpx2.HTTPError, aiohttp.ClientError) as error:
            raise _connection_fault(error) from None

    async def close(self) -> None:
        try:
            await self.client.close()
        finally:
            self._on_close()

    async def _post(self, body: bytes) -> httpx2.Response:
        if self._tokens:
            self._headers["Authorization"] = f"Bearer {await self._tokens()}"
        request = httpx2.Request("POST", self._url, headers=self._headers, content=body)
        request.extensions["timeout"] = _TIMEOUT.as_dict()
        return await self._http.send(request)

    def _fault(self, response: httpx2.Response, parameters: Collection[str] = ()) -> Fault:
        # What was really sent may be a login's encoding, or a token of this hour.
        error = mask(
            response.text, secrets_in({"authorization": self._headers.get("Authorization")})
        )
        fault = faults.diagnose(response.status_code, error, response.headers, parameters)
        if fault.reason == faults.KEY_REFUSED:
            fault.reason += f"; check {self._key_variable or 'llm.api_key_env'}"
        return fault


def entra_tokens() -> Tokens:
    """A source of Microsoft Entra tokens. The library keeps each until it is about to expire."""
    try:
        identity = import_module("azure.identity")
    except ImportError:
        raise InputError("llm.entra=true needs `pip install azure-identity`.") from None
    provider = identity.get_bearer_token_provider(identity.DefaultAzureCredential(), _ENTRA_SCOPE)

    async def token() -> str:
        try:
            return str(await asyncio.to_thread(provider))
        except Exception as error:  # Each kind of credential raises errors of its own.
            raise Fault(Remedy.STOP, "the Entra sign-in failed", cause_of(error)) from None

    return token


@contextmanager
def _without_variables(variables: Collection[str]) -> Iterator[None]:
    """The package reads these for any host, and has no argument that says not to."""
    saved = {name: os.environ.pop(name) for name in variables if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(saved)


def _was_cut(request: Request, reply: Reply) -> bool:
    """Whether the server dropped part of the prompt, as Ollama does without a word."""
    if not (tokens := reply.prompt_tokens):
        return False
    fills_a_window = tokens > 1000 and abs(tokens - round(tokens / 1024) * 1024) <= 4
    plausible = tokens * (_SUSPECT_PER_TOKEN if fills_a_window else _IMPLAUSIBLE_PER_TOKEN)
    if request.size() <= plausible:
        return False
    text = _PADDING.sub(r"\1", "".join(message.content for message in request.messages))
    return len(text) + 2 * len(_CJK.findall(text)) > plausible


def _basic_auth(url: SplitResult) -> dict[str, str]:
    """Credentials in the URL take the key's place: a request has room for only one."""
    if url.username is None:
        return {}
    login = unquote(f"{url.username}:{url.password or ''}")
    return {"Authorization": f"Basic {b64encode(login.encode()).decode()}"}


def _is_loopback(host: str | None) -> bool:
    return host in ("localhost", "127.0.0.1", "::1")


def _connection_fault(error: BaseException) -> Fault:
    # The package reports a dropped connection as a time-out, so look at the cause underneath.
    while not isinstance(error, aiohttp.ClientError) and error.__cause__:
        error = error.__cause__
    if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
        cause = getattr(error, "strerror", None) or "timed out"
        return Fault(Remedy.RETRY, faults.CONNECTION_ERROR, f"cannot connect: {cause}")
    detail = f"the connection was lost: {type(error).__name__}"
    return Fault(Remedy.RETRY, faults.CONNECTION_ERROR, detail, maybe_billed=True)
