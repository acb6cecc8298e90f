"""This module looks for trouble that builds up while nobody watches, and logs it in good time."""

import asyncio
import logging
import re
import socket
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from hearts_server.cluster.membership import Cluster
from hearts_server.core.errors import Unavailable
from hearts_server.core.wording import size_in_words
from hearts_server.hosting.storage import UploadStorage
from hearts_server.services.operating import Operating
from hearts_server.store.store import Store
from hearts_server.system.resources import free_disk_bytes
from hearts_server.system.tls import Tls

_CHECK_SECONDS = 5.0
_REPEAT_SECONDS = 24 * 3600.0
_SPARE_DISK_BYTES = 1 << 30
_log = logging.getLogger(__name__)


def disk_warning(folder: Path, redis_bytes: int) -> str:
    """This function allows for a private Redis of `redis_bytes`, which now and then writes all its data afresh."""
    free, wanted = free_disk_bytes(folder), _SPARE_DISK_BYTES + redis_bytes
    if free >= wanted:
        return ""
    return (
        f"The disk of {folder} on {socket.gethostname()} has {size_in_words(free)} free, "
        f"and should have {size_in_words(wanted)}: make room on it"
    )


class Upkeep:
    """Upkeep logs each warning when it arises and then once a day, and keeps those that stand for `status`.

    `data` holds a private Redis if `has_redis`.
    """

    def __init__(
        self,
        store: Store,
        storage: UploadStorage,
        cluster: Cluster,
        operating: Operating,
        tls: Tls | None,
        data: Path,
        has_redis: bool,
    ) -> None:
        self._store = store
        self._storage = storage
        self._cluster = cluster
        self._operating = operating
        self._tls = tls
        self._data = data
        self._has_redis = has_redis
        self._of_server: list[str] = []
        self._redis_bytes = 0
        self._logged_at: dict[str, float] = {}

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_CHECK_SECONDS)
            await self.check()

    async def check(self) -> None:
        with suppress(Unavailable):
            redis = await self._store.nodes.redis_status()
            storage = await self._storage.use(redis)
            self._of_server = [*redis.warnings, storage.warning]
            self._redis_bytes = redis.used_bytes if self._has_redis else 0
        own = [self._tls.trouble, self._tls.certificate.warning(datetime.now(UTC))] if self._tls else []
        with suppress(OSError):
            own.append(await asyncio.to_thread(disk_warning, self._data, self._redis_bytes))
        self._cluster.warnings = list(filter(None, own))
        self._operating.standing_warnings = list(filter(None, own + self._of_server))
        for warning in self._operating.standing_warnings:
            kind = re.sub(r"[\d,.]+ (bytes?|[KMG]iB)", "", warning)  # A change of its sizes is no news.
            if kind not in self._logged_at or time.monotonic() - self._logged_at[kind] > _REPEAT_SECONDS:
                self._logged_at[kind] = time.monotonic()
                _log.warning(warning)
