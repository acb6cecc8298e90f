"""Lets all who ask for the same page at about the same time have one answer between them."""

import asyncio
import time

from starlette.requests import Request

from hearts_server.web.responses import Body
from hearts_server.web.shell import View

FRESH_SECONDS = 0.5


def shared(view: View) -> View:
    """All answers are forgotten together, so no more are ever held than can be made in that time."""
    answers: dict[tuple[object, ...], asyncio.Future[Body]] = {}
    expiry = 0.0

    async def sharing(request: Request) -> Body:
        nonlocal expiry
        if (now := time.monotonic()) >= expiry:
            answers.clear()
            expiry = now + FRESH_SECONDS
        key = (request.headers.get("host"), request.scope["path"], request.scope["query_string"])
        if key not in answers:
            answers[key] = asyncio.ensure_future(view(request))
        return await asyncio.shield(answers[key])

    return sharing
