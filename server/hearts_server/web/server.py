"""Serves a site on the running event loop."""

import asyncio
import socket
from collections.abc import AsyncIterator, Generator
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from starlette.types import ASGIApp

from hearts_server.system import ports


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Generator[None, None, None]:
        yield  # The node decides when to stop.


@asynccontextmanager
async def web_server(app: ASGIApp, listener: socket.socket) -> AsyncIterator[str]:
    """Yields the address at which this machine reaches the site."""
    config = uvicorn.Config(
        app, log_config=None, log_level="error", lifespan="off", ws="none", timeout_graceful_shutdown=1
    )
    server = _Server(config)
    host, port = listener.getsockname()[:2]
    serving = asyncio.create_task(server.serve([listener]))
    try:
        yield f"http://{ports.join_address(ports.reachable_host(host), port)}"
    finally:
        server.should_exit = True
        await serving
