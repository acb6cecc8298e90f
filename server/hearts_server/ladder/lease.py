"""This module renews the node's lease on its games, and voids the games of nodes whose leases have lapsed."""

import asyncio
import logging
import time
from collections.abc import Callable

from hearts_server.core.errors import Unavailable
from hearts_server.store.store import Store

LEASE_SECONDS = 10.0
LEASE_LOST = "the node lost touch with the ladder for too long"
_RENEWALS_PER_LEASE = 10
_log = logging.getLogger(__name__)


class Lease:
    """A lease shows that a node is alive. `on_lost` is called if the node was taken for dead, and lost its claims."""

    def __init__(self, node_id: str, store: Store, on_lost: Callable[[], None], seconds: float = LEASE_SECONDS) -> None:
        self._on_lost = on_lost
        self.node_id = node_id
        self.outage: Unavailable | None = None
        self._store = store
        self._seconds = seconds
        self._renewed_at = float("-inf")
        self._unbroken_since: float | None = None
        self._is_given_up = False
        self._writing = asyncio.Lock()  # A renewal that overtook `give_up` would bring the lease back.

    @property
    def is_held(self) -> bool:
        return self._unbroken_since is not None and time.monotonic() - self._renewed_at < self._seconds / 2

    async def renew(self) -> None:
        await self._store.nodes.count_replicas()
        async with self._writing:
            if self._is_given_up:
                return
            if not await self._store.games.renew_lease(self.node_id, self._seconds):
                self._on_lost()
        now = time.monotonic()
        if self._unbroken_since is None or now - self._renewed_at > self._seconds / 2:
            self._unbroken_since = now
        self._renewed_at = now
        # While Redis was away nobody could renew, so the others get a full lease in which to do so.
        if now - self._unbroken_since >= self._seconds and (voided := await self._store.games.reap()):
            _log.warning("voided the games of a node that has stopped", extra={"games": voided})

    async def run(self) -> None:
        while True:
            await asyncio.sleep(self._seconds / _RENEWALS_PER_LEASE)
            was_away = self._unbroken_since is None
            try:
                await self.renew()
            except Unavailable as error:
                is_news = not was_away or type(error) is not type(self.outage)
                self._unbroken_since, self.outage = None, error
                if is_news:
                    _log.warning(
                        "Redis is away: running games go on, and their results wait", extra={"cause": str(error)}
                    )
            else:
                if self._is_given_up:
                    return
                self.outage = None
                if was_away:
                    _log.info("Redis is back")

    async def give_up(self) -> None:
        """This method ends the lease for good."""
        self._is_given_up = True
        async with self._writing:
            await self._store.games.renew_lease(self.node_id, 0)
