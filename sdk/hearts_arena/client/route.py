"""Which node a bot dials."""

from __future__ import annotations

import asyncio
import random
from collections.abc import Iterable
from contextlib import suppress

from hearts_arena.client.endpoint import Endpoint
from hearts_arena.errors import UserError

_PROBE_SECONDS = 1.0
_PROBED_AT_ONCE = 4
_chance = random.Random()  # The shared generator is the author's to seed.


class Route:
    """`current` is the node to dial. The one that the user gave is never forgotten, since it may be a proxy."""

    def __init__(self, given: Endpoint) -> None:
        self.current = self._given = given
        self.moving_to: Endpoint | None = None
        self._others: list[Endpoint] = []

    def learn(self, addresses: Iterable[str]) -> None:
        self._others = [self.current, *filter(None, map(self._at, addresses))]

    def told_to_move(self, address: str) -> None:
        self.moving_to = self._at(address)

    def move(self) -> None:
        self.current, self.moving_to = self.moving_to or self.current, None

    async def reachable_other(self) -> Endpoint | None:
        """Another node that answers now, if there is one."""
        others = [each for each in dict.fromkeys([self._given, *self._others]) if each != self.current]
        probes = [
            asyncio.create_task(_probe(each)) for each in _chance.sample(others, min(len(others), _PROBED_AT_ONCE))
        ]
        try:
            for probe in asyncio.as_completed(probes):
                if reached := await probe:
                    return reached
            return None
        finally:
            for each in probes:
                each.cancel()
            await asyncio.gather(*probes, return_exceptions=True)

    def _at(self, address: str) -> Endpoint | None:
        with suppress(UserError):
            return self._given.at(address)
        return None


def backoff(failures: int) -> float:
    """Spread at random, so that the bots of a node that died do not all dial at once."""
    return min(0.025 * 2.0 ** min(failures, 10), 2.0) * (1 - _chance.random() / 2)


async def _probe(endpoint: Endpoint) -> Endpoint | None:
    async with endpoint.aio_channel() as channel:
        with suppress(TimeoutError):
            async with asyncio.timeout(_PROBE_SECONDS):
                await channel.channel_ready()
            return endpoint
    return None
