"""This module bounds all of a server's uploads together. They are kept in Redis, and so in memory."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

from hearts_server.core.errors import OverLimit
from hearts_server.core.wording import size_in_words
from hearts_server.store.nodes import RedisStatus
from hearts_server.store.store import Store
from hearts_server.system.resources import memory_bytes

_SHARE_OF_MEMORY = 0.25
_NEARLY_FULL = 0.75


class StorageUse(NamedTuple):
    """This is the bytes that the uploads take, and the most that they may."""

    used: int
    limit: int

    @property
    def warning(self) -> str:
        if self.used < self.limit * _NEARLY_FULL:
            return ""
        return (
            f"Uploads take {size_in_words(self.used)} of the {size_in_words(self.limit)} that the server allows: "
            "raise --upload-storage, or delete old ladders"
        )


class UploadStorage:
    """This is the room for uploads. With no `limit` in bytes, it is a quarter of the memory that Redis can have."""

    def __init__(self, store: Store, limit: int | None) -> None:
        self._store = store
        self._limit = limit
        self._adding = asyncio.Lock()

    async def use(self, redis: RedisStatus) -> StorageUse:
        memory = redis.most_bytes or memory_bytes()
        return StorageUse(await self._store.uploads.total_bytes(), self._limit or int(memory * _SHARE_OF_MEMORY))

    async def require_room(self, size: int) -> None:
        used, limit = await self.use(await self._store.nodes.redis_status())
        if used + size > limit:
            raise OverLimit(
                f"the server has no room for an upload of {size_in_words(size)}, since all uploads together may take "
                f"{size_in_words(limit)} and they take {size_in_words(used)}. Your bots play on as they are. "
                "Ask the organiser to raise --upload-storage"
            )

    @asynccontextmanager
    async def adding(self, size: int) -> AsyncIterator[None]:
        """This method lets one upload at a time be stored, so that two on this node cannot take the same room."""
        async with self._adding:
            await self.require_room(size)
            yield
