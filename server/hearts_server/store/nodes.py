"""This module stores the notices by which nodes find each other, and reports on Redis itself."""

from dataclasses import dataclass

from hearts_server.core.model import NodeStatus
from hearts_server.core.wording import size_in_words
from hearts_server.store import codec
from hearts_server.store.database import Database

_NEARLY_FULL = 0.75


@dataclass(frozen=True)
class RedisStatus:
    """This status describes the Redis server. `warnings` name what could make it lose or refuse data.

    `most_bytes` is its own limit on memory, or else its machine's memory. It is 0 if Redis does not say.
    """

    version: str
    used_bytes: int
    most_bytes: int
    replicas: int
    warnings: tuple[str, ...]


class NodeStore:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def exchange(self, status: NodeStatus, seconds: float) -> list[NodeStatus]:
        """This method publishes a node's status for `seconds`, and returns those of all live nodes."""
        stored = await self._post(self._db.keys.nodes, status.id, status, seconds)
        return [codec.decode(NodeStatus, each) for each in stored]

    async def exchange_presence(self, node: str, versions: dict[str, list[str]], seconds: float) -> dict[str, set[str]]:
        """This method publishes the versions connected to a node, by ladder, and returns those of all nodes."""
        everywhere: dict[str, set[str]] = {}
        for stored in await self._post(self._db.keys.presence, node, versions, seconds):
            for ladder_id, connected in codec.decode(dict[str, list[str]], stored).items():
                everywhere.setdefault(ladder_id, set()).update(connected)
        return everywhere

    async def withdraw(self, node: str) -> None:
        keys = self._db.keys
        await self._db.call(self._db.redis.pipeline().hdel(keys.nodes, node).hdel(keys.presence, node).execute())

    async def count_replicas(self) -> None:
        """This method renews the count of Redis's replicas, by which durable writes know whether to wait for one."""
        await self._db.info("replication")

    async def redis_status(self) -> RedisStatus:
        info = await self._db.info()
        # Managed servers often forbid CONFIG, and then only INFO is known.
        config = await self._db.if_allowed(self._db.redis.config_get("save", "appendfsync")) or {}
        warnings = []
        if info.get("maxmemory") and info.get("maxmemory_policy") != "noeviction":
            warnings.append(
                "Redis is set to evict keys when it is full, which loses data: set maxmemory-policy noeviction"
            )
        if info.get("aof_enabled") == 0:
            loss = "keeps nothing on disk" if config.get("save") == "" else "keeps at most snapshots on disk"
            warnings.append(f"Redis {loss}, so a restart loses results: set appendonly yes")
        if not info:
            warnings.append("Redis's user may not run INFO, so no result waits for a replica: grant +info")
        if "err" in (info.get("aof_last_write_status"), info.get("aof_last_bgrewrite_status")):
            warnings.append("Redis has failed to write its files, which usually means that its disk is full")
        used, most = info.get("used_memory", 0), info.get("maxmemory") or info.get("total_system_memory", 0)
        if most and used > most * _NEARLY_FULL:
            taken = f"{size_in_words(used)} of its {size_in_words(most)}"
            warnings.append(f"Redis is running out of memory, with {taken} used: give it more, or delete old ladders")
        version = str(info.get("valkey_version") or info.get("redis_version", ""))
        return RedisStatus(version, used, most, self._db.replicas, tuple(warnings))

    async def _post(self, key: str, node: str, value: object, seconds: float) -> list[bytes]:
        stored: list[bytes] = await self._db.run("post_notice", [key], [node, codec.encode(value), int(seconds * 1000)])
        return stored
