"""The connection to Redis, and its Lua scripts.

A reply can be lost after its command has run, so every write is one command or script that is safe to repeat.
"""

from __future__ import annotations

import re
from collections.abc import Awaitable, Sequence
from importlib.resources import files
from typing import Any

import redis.asyncio as redis
from redis.commands.core import AsyncScript
from redis.exceptions import AuthenticationError, RedisError, ResponseError

from hearts_arena.errors import UserError
from hearts_server.errors import Unavailable
from hearts_server.store.keys import Keys

FORMAT = 1
DEFAULT_PREFIX = "hearts"
_CONNECTIONS = 32
_TIMEOUT_SECONDS = 5.0
_PASSING_TROUBLES = ("BUSY", "OOM", "MISCONF", "READONLY", "LOADING", "MASTERDOWN", "NOREPLICAS", "maxmemory")


class Database:
    def __init__(self, url: str, prefix: str = DEFAULT_PREFIX) -> None:
        self.keys = Keys(prefix)
        self.address = re.sub(r"(?<=//).*@|\?.*", "", url)  # With no password in it.
        try:
            # This pool waits for a free connection where the default one raises. RESP2 pins the shapes of replies.
            pool = redis.BlockingConnectionPool.from_url(
                url,
                max_connections=_CONNECTIONS,
                protocol=2,
                socket_timeout=_TIMEOUT_SECONDS,
                socket_connect_timeout=_TIMEOUT_SECONDS,
            )
        except ValueError as error:
            raise UserError(f"{self.address!r} is no Redis URL, as redis://HOST:6379/0 is: {error}") from None
        self.redis: Any = redis.Redis.from_pool(pool)
        self._scripts: dict[str, AsyncScript] = {}

    async def open(self) -> None:
        """Checks that Redis answers and holds data that this version understands."""
        await self.call(self.redis.set(self.keys.format, FORMAT, nx=True))
        found = (await self.call(self.redis.get(self.keys.format))).decode(errors="replace")
        if found != str(FORMAT):
            raise UserError(
                f"the data at {self.address} has format {found!r:.20}, and this Hearts Arena reads format {FORMAT}. "
                "Upgrade Hearts Arena; the data is untouched"
            )

    async def close(self) -> None:
        await self.redis.aclose()

    async def call(self, command: Awaitable[Any]) -> Any:
        """A command's reply. Raises `Unavailable` where trying again may work."""
        try:
            return await command
        except AuthenticationError as error:
            raise UserError(f"Redis at {self.address} refused the password: {error}") from None
        except (RedisError, OSError) as error:
            if type(error) is ResponseError and not any(word in str(error) for word in _PASSING_TROUBLES):
                raise
            raise Unavailable(f"Redis at {self.address} is not available: {error}") from None

    async def run(self, script: str, keys: Sequence[str], args: Sequence[str | bytes | float]) -> Any:
        """Runs scripts/`script`.lua, whose first lines say what it guarantees."""
        if script not in self._scripts:
            folder = files(__package__) / "scripts"
            source = "".join((folder / f"{name}.lua").read_text(encoding="utf-8") for name in ("_shared", script))
            self._scripts[script] = self.redis.register_script(source)
        return await self.call(self._scripts[script](keys, args))
