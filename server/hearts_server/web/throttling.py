"""This module keeps the site's load small, since making pages shares an event loop with the referee."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import replace

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from hearts_server.services.limits import AddressLimits
from hearts_server.services.watching import Watching
from hearts_server.web.requests import caller_of
from hearts_server.web.responses import Body
from hearts_server.web.server import Handler

FRESH_SECONDS = 0.5
PAGES_PER_SECOND = 30
MOVES_PER_SECOND = 100
_BURST_SECONDS = 3.0
_QUEUE_SECONDS = 10.0  # One address may have this many seconds' pages waiting, which is enough for a class.
_LONGEST_WAIT_SECONDS = 30.0


class PageQueue:
    """This queue spaces out the making of pages. The addresses that are waiting take turns, one page each."""

    def __init__(self, limits: AddressLimits, per_second: int) -> None:
        self._limits = limits
        self._per_second = per_second
        self._waiting: dict[str, deque[asyncio.Future[None]]] = {}  # The next to have a turn is first.
        self._next = 0.0
        self._timer: asyncio.TimerHandle | None = None

    def limited(self, handler: Handler) -> Handler:
        async def in_turn(request: Request) -> Body | Response:
            await self._turn_for(request)
            return await handler(request)

        return in_turn

    def cached(self, handler: Callable[[Request], Awaitable[Body]], watching: Watching) -> Handler:
        """This method gives one answer to all who ask for a page at about the same time. The answers expire together.

        The page is made at the first turn that any of them gets, so nobody waits in another address's queue. All who
        see the same ladders share one answer, so `handler` must show nothing of who they are.
        """
        answers: dict[tuple[object, ...], asyncio.Future[Body]] = {}
        turns: dict[tuple[object, ...], set[asyncio.Future[None]]] = {}
        expiry = 0.0

        def is_fresh(key: tuple[object, ...]) -> bool:
            nonlocal expiry
            if (now := time.monotonic()) >= expiry:
                answers.clear()
                expiry = now + FRESH_SECONDS
            return key in answers

        async def from_cache(request: Request) -> Body:
            if (audience := await watching.audience(caller := caller_of(request))).role is None:
                request.scope["caller"] = replace(caller, token="", session="")
            headers = map(request.headers.get, ("host", "x-forwarded-proto"))
            key = (*headers, audience, request.scope["path"], request.scope["query_string"])
            if not is_fresh(key):
                turn = self._turn_for(request)
                turns.setdefault(key, set()).add(turn)
                try:
                    await turn
                finally:
                    for other in turns.pop(key, ()):
                        if not other.done():
                            other.set_result(None)
                if not is_fresh(key):
                    answers[key] = asyncio.ensure_future(handler(request))
            return await asyncio.shield(answers[key])

        return from_cache

    def _turn_for(self, request: Request) -> asyncio.Future[None]:
        """This method returns a future that is done at the caller's turn. One that is done before then uses no turn."""
        address = self._limits.address_of(caller_of(request))
        own = self._waiting.get(address) or deque()
        if len(own) >= _QUEUE_SECONDS * self._per_second:
            self._waiting[address] = own = deque(turn for turn in own if not turn.done())
        ahead = sum(min(len(turns), len(own) + 1) for turns in self._waiting.values())
        if len(own) >= _QUEUE_SECONDS * self._per_second or ahead >= _LONGEST_WAIT_SECONDS * self._per_second:
            raise HTTPException(429, "too many pages are being asked for from your address: try again shortly")
        own.append(turn := asyncio.get_running_loop().create_future())
        self._waiting[address] = own
        if self._timer is None:
            self._give_turns()
        return turn

    def _give_turns(self) -> None:
        now, self._timer = time.monotonic(), None
        self._next = max(self._next, now - _BURST_SECONDS)
        while self._waiting and self._next <= now:
            turns = self._waiting.pop(address := next(iter(self._waiting)))
            while turns and turns[0].done():
                turns.popleft()
            if turns:
                turns.popleft().set_result(None)
                self._next += 1 / self._per_second
            if turns:
                self._waiting[address] = turns
        if self._waiting:
            self._timer = asyncio.get_running_loop().call_later(self._next - now, self._give_turns)


def counted(handler: Handler, limits: AddressLimits) -> Handler:
    """This function counts each request against the limits on its address, as a gRPC call is counted."""

    async def within_limits(request: Request) -> Body | Response:
        with limits.call(caller_of(request)):
            return await handler(request)

    return within_limits
