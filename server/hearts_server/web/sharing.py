"""Keeps the site's share of the node small, however many ask and whatever for."""

import asyncio
import time

from starlette.exceptions import HTTPException
from starlette.requests import Request

from hearts_server.web.responses import Body
from hearts_server.web.shell import View

FRESH_SECONDS = 0.5
PAGES_PER_SECOND = 30
_BURST_SECONDS = 3.0
_LONGEST_WAIT_SECONDS = 10.0


class Pace:
    """Spaces out the making of pages, which shares an event loop with the referee."""

    def __init__(self) -> None:
        self._next = 0.0

    def __call__(self, view: View) -> View:
        async def paced(request: Request) -> Body:
            now = time.monotonic()
            turn = max(self._next, now - _BURST_SECONDS)
            if turn - now > _LONGEST_WAIT_SECONDS:
                raise HTTPException(429, "too many pages are being asked for: try again shortly")
            self._next = turn + 1 / PAGES_PER_SECOND
            await asyncio.sleep(max(0, turn - now))
            return await view(request)

        return paced


def shared(view: View) -> View:
    """All who ask for one page at about the same time get one answer. All answers are forgotten together."""
    answers: dict[tuple[object, ...], asyncio.Future[Body]] = {}
    expiry = 0.0

    async def sharing(request: Request) -> Body:
        nonlocal expiry
        if (now := time.monotonic()) >= expiry:
            answers.clear()
            expiry = now + FRESH_SECONDS
        key = (
            *map(request.headers.get, ("host", "authorization")),
            request.scope["path"],
            request.scope["query_string"],
        )
        if key not in answers:
            answers[key] = asyncio.ensure_future(view(request))
        return await asyncio.shield(answers[key])

    return sharing
