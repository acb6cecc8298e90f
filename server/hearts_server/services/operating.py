"""This module lets the organiser check on a server and back it up, and lets machines monitor a node."""

from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import dataclass

from hearts_arena.table.clock import RefereeClock
from hearts_server.cluster.membership import Cluster
from hearts_server.core.errors import DiskFull, StoreUnavailable
from hearts_server.core.model import NodeStatus
from hearts_server.core.wording import capitalised
from hearts_server.finals.progress import troubles
from hearts_server.hosting.storage import StorageUse, UploadStorage
from hearts_server.ladder.rated_games import Settler
from hearts_server.services import Caller
from hearts_server.services.limits import AddressLimits
from hearts_server.services.rights import Rights
from hearts_server.store.nodes import RedisStatus
from hearts_server.store.store import Store


@dataclass(frozen=True)
class ServerStatus:
    """This status covers every live node and Redis. `warnings` has all that the organiser should put right."""

    nodes: list[NodeStatus]
    redis: RedisStatus
    storage: StorageUse
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class NodeHealth:
    """These figures are one node's own. `games` counts its rated and void games, decisions, faults and forfeits.

    `outage` says why the node cannot store anything, in words that anyone may read. `warnings` is how many
    stood at the node's last check.
    """

    is_ready: bool
    outage: str
    warnings: int
    status: NodeStatus
    nodes: int
    games: Counter[str]
    refused_calls: int
    stalled_seconds: float


class Operating:
    """This service is for the organiser alone, except for `health`, which anyone may read."""

    def __init__(
        self,
        store: Store,
        storage: UploadStorage,
        rights: Rights,
        cluster: Cluster,
        settler: Settler,
        limits: AddressLimits,
        clock: RefereeClock,
    ) -> None:
        self.standing_warnings: list[str] = []
        self._store = store
        self._storage = storage
        self._rights = rights
        self._cluster = cluster
        self._settler = settler
        self._limits = limits
        self._clock = clock

    def health(self) -> NodeHealth:
        return NodeHealth(
            is_ready=self._cluster.is_ready,
            outage="the disk is full" if isinstance(self._cluster.outage, DiskFull) else "Redis is not available",
            warnings=len(self.standing_warnings),
            status=self._cluster.status(),
            nodes=len(self._cluster.nodes),
            games=self._settler.counts.copy(),
            refused_calls=self._limits.refused,
            stalled_seconds=self._clock.lost,
        )

    async def status(self, caller: Caller) -> ServerStatus:
        await self._rights.require_organiser(caller)
        warnings = []
        try:
            await self._cluster.beat()
        except StoreUnavailable as error:  # A Redis that is full still answers the rest.
            warnings.append(capitalised(str(error)).removesuffix("."))
        nodes = sorted(self._cluster.reports, key=lambda node: (node.address, node.id))
        redis = await self._store.nodes.redis_status()
        storage = await self._storage.use(redis)
        warnings += [*(each for node in nodes for each in node.warnings), *redis.warnings, storage.warning]
        return ServerStatus(nodes, redis, storage, list(dict.fromkeys(filter(None, [*warnings, *troubles(nodes)]))))

    async def backup(self, caller: Caller) -> AsyncIterator[bytes]:
        """This method yields the bytes of a backup file."""
        staff = await self._rights.require_organiser(caller)
        async for data in self._store.backup():
            yield data
        await staff.did("took a backup")
