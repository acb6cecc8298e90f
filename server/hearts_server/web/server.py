"""This module makes a web application of handlers, with static files and error pages, and serves it."""

import asyncio
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Generator, Mapping
from contextlib import asynccontextmanager, contextmanager
from functools import cache
from importlib.resources import files

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from hearts_arena.errors import UserError
from hearts_server.core.errors import Forbidden, NotFound, Unauthenticated, Unavailable, UpgradeNeeded
from hearts_server.system import network
from hearts_server.system.network import Tls
from hearts_server.web.responses import Body, as_json, page

Handler = Callable[[Request], Awaitable[Body]]

# Not left to `mimetypes`, which on Windows asks the registry and may call a script plain text.
_MEDIA_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_TITLES = {403: "Private", 404: "Not found", 503: "Back in a moment"}


def application(handlers: Mapping[str, Handler], **frame: object) -> Starlette:
    """This function serves each handler at its path, read-only. `frame` has what base.html needs to show an error."""

    def refusal(request: Request, error: Exception) -> Response:
        status, message = _explained(error)
        if request.url.path.startswith("/api/"):
            return as_json({"error": message}).response(request, status)
        title = _TITLES.get(status, "That cannot be shown")
        return page("error.html", title=title, message=message, **frame).response(request, status)

    routes = [_route(path, handler) for path, handler in {**handlers, "/static/{name}": _static}.items()]
    return Starlette(routes=routes, exception_handlers={UserError: refusal, HTTPException: refusal})


def whole_number(request: Request, name: str, default: int, least: int = 1) -> int:
    text = request.query_params.get(name, "")
    if not text:
        return default
    if not (text.isascii() and text.isdigit() and len(text) < 16 and int(text) >= least):
        raise UserError(f"{name} must be a whole number from {least}, and {text[:20]!r} is not")
    return int(text)


def _route(path: str, handler: Handler) -> Route:
    async def endpoint(request: Request) -> Response:
        return (await handler(request)).response(request)

    return Route(path, endpoint)


def _explained(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.status_code, "there is nothing at this address" if error.status_code == 404 else error.detail
    if isinstance(error, Unavailable) and not isinstance(error, UpgradeNeeded):
        # Its own message gives Redis's address, which is no visitor's business.
        return 503, "the server cannot reach its data just now: try again shortly"
    if isinstance(error, Unauthenticated | Forbidden):
        return 403, str(error)
    return 404 if isinstance(error, NotFound) else 400, str(error)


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


@asynccontextmanager
async def web_server(app: ASGIApp, listener: socket.socket, tls: Tls | None = None) -> AsyncIterator[str]:
    """This function serves until the block ends, and yields the address at which this machine reaches the site."""
    config = uvicorn.Config(
        app,
        log_config=None,
        log_level="error",
        lifespan="off",
        proxy_headers=False,  # A caller could otherwise claim any address, and so any number of shares of the site.
        ws="none",
        timeout_graceful_shutdown=1,
        ssl_certfile=tls.certificate if tls else None,
        ssl_keyfile=tls.key if tls else None,
    )
    server = _Server(config)
    serving = asyncio.create_task(server.serve([listener]))
    try:
        yield site_address(listener, tls)
    finally:
        server.should_exit = True
        await serving
