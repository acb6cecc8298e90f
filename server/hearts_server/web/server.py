"""This module makes a web application of handlers, with static files and error pages, and serves it."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Generator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import cache
from importlib.resources import files

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from hearts_arena.errors import UserError
from hearts_server.core import errors
from hearts_server.system import network
from hearts_server.system.tls import Tls
from hearts_server.web.address import SiteAddress
from hearts_server.web.requests import caller_of
from hearts_server.web.responses import Body, as_json, page

Handler = Callable[[Request], Awaitable[Body | Response]]

# Not left to `mimetypes`, which on Windows asks the registry and may call a script plain text.
_MEDIA_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_DISCARD_SECONDS = 2.0
_TITLES = {
    403: "Not open to you",
    404: "Not found",
    410: "This game was void",
    429: "Too busy",
    503: "Back in a moment",
}
_STATUSES: dict[type[UserError], int] = {
    errors.Unauthenticated: 403,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.NotPossible: 409,
    errors.TooLarge: 413,
    errors.OverLimit: 429,
    errors.Unavailable: 503,
}


def application(
    handlers: Mapping[str, Handler], address: SiteAddress, frame: Callable[[Request], Awaitable[Mapping[str, object]]]
) -> Starlette:
    """This function serves each handler at its path, for GET unless that starts with "POST ".

    No POST from another site reaches its handler. `frame` returns what base.html needs to show an error.
    """

    async def refusal(request: Request, error: Exception) -> Response:
        status, message = explained(error)
        await _discard_body(request)
        if request.url.path.startswith("/api/") or request.headers.get("accept") == "application/json":
            return as_json({"error": message}).private(status).response(request)
        status = 410 if isinstance(error, errors.GameVoid) else status
        title, may_sign_in = _TITLES.get(status, "That cannot be done"), isinstance(error, errors.Unauthenticated)
        shown = page("error.html", title=title, message=message, may_sign_in=may_sign_in, **await frame(request))
        return shown.private(status).response(request)

    def route(name: str, handler: Handler) -> Route:
        method, _, path = name.rpartition(" ")

        async def endpoint(request: Request) -> Response:
            if method:
                address.require_own_origin(request, has_session=bool(caller_of(request).session))
            answer = await handler(request)
            return answer.response(request) if isinstance(answer, Body) else answer

        return Route(path, endpoint, methods=[method or "GET"])

    routes = [route(name, handler) for name, handler in {**handlers, "/static/{name}": _static}.items()]
    return Starlette(
        routes=routes, exception_handlers=dict.fromkeys((UserError, HTTPException, ClientDisconnect), refusal)
    )


async def _discard_body(request: Request) -> None:
    """This function reads on for a moment, since a proxy that is still sending would lose an early answer."""
    waits_to_send = "expect" in request.headers and "x-forwarded-for" not in request.headers  # A proxy does not wait.
    if request.method == "POST" and not waits_to_send:
        with suppress(TimeoutError, ClientDisconnect, RuntimeError):  # The last means that it has all been read.
            async with asyncio.timeout(_DISCARD_SECONDS):
                async for _ in request.stream():
                    pass


def explained(error: Exception) -> tuple[int, str]:
    """This function returns the status of a refusal, and what a visitor is told."""
    if isinstance(error, HTTPException):
        return error.status_code, "there is nothing at this address" if error.status_code == 404 else error.detail
    if isinstance(error, errors.StoreUnavailable):
        return 503, f"{error.in_public}: try again shortly"
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400), str(error)


async def _static(request: Request) -> Body:
    if body := _static_files().get(request.path_params["name"]):
        return body
    raise HTTPException(404)


@cache
def _static_files() -> dict[str, Body]:
    return {
        file.name: Body(file.read_bytes(), media_type)
        for file in (files(__package__) / "static").iterdir()
        if (media_type := _MEDIA_TYPES.get(file.name.rpartition(".")[2]))
    }


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Generator[None, None, None]:
        yield  # The node decides when to stop.


def site_address(listener: socket.socket, tls: Tls | None, host: str = "") -> str:
    """This function returns the site's URL on `host`, or else as this machine reaches it."""
    own, port = listener.getsockname()[:2]
    return f"{'https' if tls else 'http'}://{network.join_address(host or network.reachable_host(own), port)}"


def _context_that_follows(tls: Tls) -> ssl.SSLContext:
    """This function returns a context that hands each new connection to the certificate of the moment."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.sni_callback = lambda connection, name, first: setattr(connection, "context", tls.certificate.context)
    return context


@asynccontextmanager
async def web_server(app: ASGIApp, listener: socket.socket, tls: Tls | None = None) -> AsyncIterator[str]:
    """This function serves until the block ends, and yields the address at which this machine reaches the site."""
    config = uvicorn.Config(
        app,
        log_config=None,
        log_level="error",
        lifespan="off",
        proxy_headers=False,  # `AddressLimits` decides whom to believe, for gRPC and the site alike.
        ws="none",
        timeout_graceful_shutdown=1,
    )
    config.load()
    config.ssl = _context_that_follows(tls) if tls else None
    server = _Server(config)
    serving = asyncio.create_task(server.serve([listener]))
    try:
        yield site_address(listener, tls)
    finally:
        server.should_exit = True
        await serving
