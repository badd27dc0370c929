"""The page's server. It answers only those who have the address that it printed."""

import base64
import errno
import ipaddress
import json
import logging
import secrets
import socket
from collections.abc import Callable, Collection
from hashlib import sha256
from importlib import import_module
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import TypeAdapter

from widedeep.errors import InputError, WideDeepError
from widedeep.labelling.page.desk import Desk, Step

log = logging.getLogger(__name__)

USUAL_PORT = 8737
LARGEST_REQUEST = 256 * 1024
ADMITTED = ".admitted"
"""The hash of each token that was given out, so that open pages outlive a restart."""


def serve(folder: Path, host: str, port: int | None, announce: Callable[[str], None]) -> None:
    """Until Ctrl-C. `announce` gets the address once it works."""
    import_module("scipy.special")  # Or the answer that completes the sample would wait for it.
    desk, listener, token = Desk(folder), _listen(host, port), secrets.token_urlsafe(24)
    with (folder / ADMITTED).open("a+") as file:
        file.write(f"{_hash(token)}\n")
        file.seek(0)
        admitted = set(file.read().split())
    address, port = listener.getsockname()[:2]
    bound = ipaddress.ip_address(address)
    names = {"localhost", host.lower()}
    if not bound.is_loopback:
        names |= {socket.gethostname().lower()}
        log.warning("Whoever has the address can read and label, and nothing is encrypted.")
    shown = socket.gethostname() if bound.is_unspecified else f"[{host}]" if ":" in host else host
    app = _application(desk, admitted, lambda name: is_our_host(name, names, bound.is_loopback))

    def started(_: str) -> None:
        announce(f"http://{shown}:{port}/?token={token}")
        log.info("Every answer is saved at once in %s. Stop with Ctrl-C.", folder)

    web.run_app(app, sock=listener, print=started, access_log=None, shutdown_timeout=1)


def is_our_host(name: str, names: Collection[str], only_loopback: bool) -> bool:
    """Another site can point a name of its own at this machine, but can't pose as a number."""
    try:
        return ipaddress.ip_address(name).is_loopback or not only_loopback
    except ValueError:
        return name in names


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, USUAL_PORT if port is None else port), family=family)
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return _listen(host, 0)
        cause = (error.strerror or "").partition(" (while")[0]
        raise InputError(
            f"Cannot listen on {host}: {cause}. Try another --port or --host."
        ) from None


def _application(
    desk: Desk, admitted: Collection[str], is_ours: Callable[[str], bool]
) -> web.Application:
    (html, headers), steps = _page(), TypeAdapter(Step)

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host", "").lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        origin = request.headers.get("Origin", f"http://{host}").lower()
        if not is_ours(name) or origin not in (f"http://{host}", f"https://{host}"):
            raise web.HTTPForbidden(text="This page answers only under its own address.")
        if _hash(request.query.get("token", "")) not in admitted:
            raise web.HTTPForbidden(text="Open the whole address that `widedeep label` printed.")
        return await handler(request)

    async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(headers)

    async def page(_: web.Request) -> web.Response:
        return web.Response(text=html, content_type="text/html")

    async def step(request: web.Request) -> web.Response:
        try:
            taken = steps.validate_python(json.loads(await request.read()))
        except (ValueError, RecursionError, ConnectionError):
            raise web.HTTPBadRequest(text="The request is not a step of this page.") from None
        try:
            # Not in a thread: steps are then taken one at a time, in the order of their arrival.
            return web.json_response(desk.take(taken))
        except WideDeepError as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        except OSError as error:
            log.warning("Cannot save in %s: %s.", desk.job.folder, error.strerror)
            raise web.HTTPServiceUnavailable from None

    app = web.Application(middlewares=[guard], client_max_size=LARGEST_REQUEST)
    app.add_routes([web.get("/", page), web.post("/step", step)])
    app.on_response_prepare.append(add_headers)
    return app


def _page() -> tuple[str, dict[str, str]]:
    """One document, under a policy that lets only its own script and style apply."""
    html, style, *scripts = (
        (Path(__file__).parent / "assets" / name).read_text(encoding="utf-8")
        for name in ("page.html", "page.css", "words.js", "page.js")
    )
    script = "\n".join(scripts)
    policy = (
        f"default-src 'none'; script-src 'sha256-{_hash(script)}'; "
        f"style-src 'sha256-{_hash(style)}'; connect-src 'self'; img-src data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
    return html.format(style=style, script=script), {
        "Content-Security-Policy": policy,
        "Cache-Control": "no-store",
        "Referrer-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
    }


def _hash(text: str) -> str:
    return base64.b64encode(sha256(text.encode(errors="replace")).digest()).decode()
