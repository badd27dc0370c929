"""A connection to an OpenAI-compatible address.

A direct call is one POST, made with `aiohttp`: importing the `openai` package would take a third
of a run's start-up. Batches do use that package.
"""

import asyncio
from base64 import b64encode
from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import replace
from importlib import import_module
from ssl import SSLContext
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

from widedeep.errors import InputError
from widedeep.models import faults
from widedeep.models.backend import Backend
from widedeep.models.faults import Fault, Remedy
from widedeep.models.hosted import cuts
from widedeep.models.hosted.dialect import Dialect
from widedeep.models.messages import PROMPT_CUT, Reply, Request
from widedeep.models.secrets import cause_of, mask, secrets_in

Tokens = Callable[[], Awaitable[str]]

CONNECT_SECONDS = 5.0
_IDLE_SECONDS = 4.0
"""Many servers close a connection after five."""
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_ENTRA_SCOPE = "https://ai.azure.com/.default"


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
        self._address = parts._replace(
            netloc=parts.netloc.rpartition("@")[2], path=parts.path.rstrip("/"), fragment=""
        )
        self._proxy = _proxy_for(self._address)
        self._llm = llm
        self._key = key or "none"
        self._key_variable = key_variable
        self._on_close = on_close
        further = _basic_auth(parts) | dict(headers or {})
        self._further_headers = {name.title(): value for name, value in further.items()}
        bearer = "" if callable(self._key) else self._key
        self._headers = {"Authorization": f"Bearer {bearer}"} | self._further_headers
        self._chat_url = self._url(f"{self._address.path}/chat/completions")
        self._http = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0, keepalive_timeout=_IDLE_SECONDS, ssl=_certificates(parts.scheme)
            ),
            headers={"Content-Type": "application/json", "User-Agent": "widedeep"},
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
            proxy=self._proxy,
        )

    async def reply(self, request: Request) -> Reply:
        body, sent = self.dialect.write(request)
        try:
            content = await self._send(self._chat_url, body, sent.settings)
            reply = self.dialect.read(content, sent)
        except Fault as fault:
            raise self.dialect.learn(fault, sent) from None
        if cuts.looks_cut(self._llm, request, reply) or (
            cuts.OLLAMA in content
            and await cuts.ollama_has_cut(self._llm, request, reply, self._ask_ollama)
        ):
            return replace(reply, status=faults.CONTEXT_OVERFLOW, notes=(*reply.notes, PROMPT_CUT))
        return reply

    async def close(self) -> None:
        try:
            await self._http.close()
        finally:
            self._on_close()

    def _refusal(
        self, status: int, error: str, headers: Mapping[str, str], parameters: Collection[str] = ()
    ) -> Fault:
        # What was really sent may be a login's encoding, or a token of this hour.
        error = mask(error, secrets_in({"authorization": self._headers["Authorization"]}))
        fault = faults.diagnose(status, error, headers, parameters)
        if fault.reason == faults.KEY_REFUSED:
            fault.reason += f"; check {self._key_variable or 'llm.api_key_env'}"
        return fault

    def _breakdown(self, error: BaseException) -> Fault:
        """The fault of an exchange that broke off."""
        if type(error) is TimeoutError:
            detail = f"no reply within llm.timeout={self._llm.timeout:g} s"
            return Fault(Remedy.RETRY, faults.TIMEOUT, detail, maybe_billed=True)
        # The `openai` package reports a dropped connection as a time-out, so look at the cause.
        while not isinstance(error, aiohttp.ClientError) and error.__cause__:
            error = error.__cause__
        if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            cause = getattr(error, "strerror", None) or "timed out"
            return Fault(Remedy.RETRY, faults.CONNECTION_ERROR, f"cannot connect: {cause}")
        detail = f"the connection was lost: {type(error).__name__}"
        return Fault(Remedy.RETRY, faults.CONNECTION_ERROR, detail, maybe_billed=True)

    def _url(self, path: str) -> str:
        return self._address._replace(path=path).geturl()

    async def _send(self, url: str, body: bytes | None, parameters: Collection[str] = ()) -> bytes:
        method, headers = "POST" if body else "GET", self._headers
        try:
            async with asyncio.timeout(self._llm.timeout):
                if callable(self._key):
                    headers["Authorization"] = f"Bearer {await self._key()}"
                async with self._http.request(method, url, data=body, headers=headers) as response:
                    content = await response.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            raise self._breakdown(error) from None
        if response.status >= 300:
            text = content.decode(errors="replace")
            raise self._refusal(response.status, text, response.headers, parameters)
        return content

    async def _ask_ollama(self, route: str, body: bytes | None) -> bytes:
        """Ollama's own API stands beside its `/v1`."""
        root = self._address.path.removesuffix("/v1")
        return await self._send(self._url(f"{root}/api/{route}"), body)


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


def _basic_auth(url: SplitResult) -> dict[str, str]:
    """Credentials in the URL take the key's place: a request has room for only one."""
    if url.username is None:
        return {}
    login = unquote(f"{url.username}:{url.password or ''}")
    return {"Authorization": f"Basic {b64encode(login.encode()).decode()}"}


def _proxy_for(url: SplitResult) -> str | None:
    """The environment's proxy, which could not reach this machine's own servers."""
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or url.hostname in _LOOPBACK or proxy_bypass(url.netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _certificates(scheme: str) -> SSLContext | bool:
    """Those that the `openai` package trusts. Python's own store is empty on some systems."""
    if scheme != "https":
        return True
    import httpx2

    return httpx2.create_ssl_context()
