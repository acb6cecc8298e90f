"""This module runs commands and Lua scripts in Redis, explains its failures, and checks the format of its data.

A reply can be lost after its command has run, so every write is one command or script that is safe to repeat.
"""

from __future__ import annotations

import asyncio
import math
import re
import time
from collections.abc import AsyncIterator, Awaitable, Coroutine, Sequence
from hashlib import sha1
from importlib.resources import files
from pathlib import Path
from typing import Any

from redis.commands.core import AsyncScript
from redis.exceptions import NoPermissionError, NoScriptError, RedisError, ResponseError

from hearts_arena.errors import UserError
from hearts_server.core.errors import DiskFull, StoreUnavailable, UpgradeNeeded
from hearts_server.store import clients, codec, permissions
from hearts_server.store.keys import Keys
from hearts_server.system.resources import is_disk_full

FORMAT = "1"
EXTENDED_FORMAT = "1.1"  # This is format 1 with fields that the first release cannot read. That release refuses it.
RESTORING = "restoring"
DEFAULT_PREFIX = "hearts"
_CONNECTIONS = 32
_REPLICA_MILLISECONDS = 2000
_PASSING_TROUBLES = (
    *("BUSY", "OOM", "MISCONF", "READONLY", "LOADING", "MASTERDOWN", "NOREPLICAS", "UNBLOCKED", "WAIT"),
    *("The user executing the script", "ACL failure"),  # A right has been taken away since the node started.
)
_DISK_TRIAL_SECONDS = 1.0
_KEYS_PER_SCAN = 2000


class Database:
    """A database is the connection that all parts of a store share. `replicas` were online at the last `info`.

    A private Redis has its files in `folder`.
    """

    def __init__(self, url: str, prefix: str = DEFAULT_PREFIX, folder: Path | None = None) -> None:
        self.folder = folder
        self.keys = Keys(prefix)
        self.address = clients.without_secrets(url)
        self.redis: Any = clients.client_for(url)
        self.replicas = 0
        self._awaits_replica = False
        self._connections = asyncio.Semaphore(_CONNECTIONS)  # The library's pools raise when they are full.
        self._scripts: dict[str, AsyncScript] = {}
        self._is_disk_full, self._disk_tried_at = False, -math.inf

    async def open(self) -> None:
        """This method checks that Redis answers, and holds data that this release understands."""
        await self.require_rights()
        if not await self.format():
            await self.call(self.redis.set(self.keys.format, FORMAT, nx=True))
        await self.require_known_format()
        await self.info()

    async def require_rights(self) -> None:
        """This method names what the user may not do. A script that met a refusal halfway would leave half a change."""
        source, key = _source_of("missing_rights"), self.keys.format
        digest = sha1(source.encode(), usedforsecurity=False).hexdigest()
        missing = []

        async def attempt(*command: object) -> Any:
            try:
                return await self.redis.execute_command(*command)
            except NoPermissionError as error:
                missing.append(permissions.rule_for(str(error), self.keys.prefix))
            except NoScriptError:
                pass

        await self.call(attempt("SCRIPT LOAD", source))
        await self.call(attempt("SCRIPT EXISTS", digest))
        refused = await self.call(attempt("EVALSHA", digest, 1, key, *permissions.NEEDED))
        if missing := missing + [f"+{command.decode()}" for command in refused or ()]:
            raise UserError(permissions.refusal(self.address, missing))

    async def require_known_format(self) -> None:
        found = await self.format() or FORMAT
        if found == RESTORING:
            raise UserError(f"a restore into {self.address} has not finished: wait for it, or run it again")
        if found not in (FORMAT, EXTENDED_FORMAT):
            raise UserError(
                f"the data at {self.address} has format {found!r:.20}, and this Hearts Arena reads formats {FORMAT} "
                f"and {EXTENDED_FORMAT}. Upgrade Hearts Arena; the data is untouched"
            )

    async def format(self) -> str:
        """This method returns nothing if there is no data yet."""
        stored: bytes = await self.call(self.redis.get(self.keys.format)) or b""
        return stored.decode(errors="replace")

    async def encode(self, value: object, replacing: bytes | None = None, *, compact: bool = False) -> str:
        """This method is `codec.encode` for a value that is about to be stored.

        If the value uses a field that the first release cannot read, that release's nodes are locked out first. While
        one of them is running, this raises `UpgradeNeeded` instead.
        """
        if added := codec.added_fields(value):
            await self.extend_format(f"read `{added[0]}`")
        return codec.encode(value, replacing, compact=compact)

    async def extend_format(self, ability: str) -> None:
        """This method locks out the first release's nodes, which lack that `ability`, or raises `UpgradeNeeded`."""
        keys = [self.keys.format, self.keys.leases, self.keys.tolerant_leases, self.keys.nodes]
        if strict := await self.run("extend_format", keys, [FORMAT, EXTENDED_FORMAT]):
            names = b", ".join(sorted(strict)).decode()
            raise UpgradeNeeded(
                f"nothing was changed, since this server still has nodes of the first release, which cannot "
                f"{ability}. One that has just stopped counts until its lease runs out, within seconds. "
                f"Upgrade or stop them, and try again: {names}"
            )

    async def aclose(self) -> None:
        await clients.close_client(self.redis)

    async def call(self, command: Awaitable[Any]) -> Any:
        """This method returns a command's reply, and raises `Unavailable` where trying again may work."""
        try:
            async with self._connections:
                return await command
        except (RedisError, OSError) as error:
            if type(error) is ResponseError and not any(word in str(error) for word in _PASSING_TROUBLES):
                raise
            raise self._explained(error) from None
        finally:
            if isinstance(command, Coroutine):
                command.close()  # It never started, if this was cancelled in the queue.

    def _explained(self, error: Exception) -> StoreUnavailable:
        if self.folder is not None and time.monotonic() - self._disk_tried_at > _DISK_TRIAL_SECONDS:
            self._is_disk_full, self._disk_tried_at = is_disk_full(self.folder), time.monotonic()
        # A private Redis has no replica, and so refuses in those words only while it waits for room.
        if self._is_disk_full or (self.folder is not None and "NOREPLICAS" in str(error)):
            return DiskFull(f"the disk of {self.folder} is full, so nothing can be stored: make room on it")
        if "No space left on device" in str(error):
            return DiskFull(f"the disk of Redis at {self.address} is full, so nothing can be stored: make room on it")
        return StoreUnavailable(f"Redis at {self.address} is not available: {error!s:.200}")

    async def scan(self, pattern: str, skipped: str = "") -> AsyncIterator[list[bytes]]:
        """This method yields the keys that match, but for those that start with `skipped`. Both follow the prefix.

        It takes many short steps. A key may come twice, and one that is made meanwhile may be missed.
        """
        cursor, prefix = b"0", self.keys.prefix
        while True:
            args: list[str | bytes | int] = [cursor, prefix + pattern, _KEYS_PER_SCAN, skipped and prefix + skipped]
            cursor, found = await self.run("scan", [self.keys.format], args)
            if found:
                yield found
            if cursor == b"0":
                return

    async def if_allowed(self, command: Awaitable[Any]) -> Any:
        """This method is like `call`, but returns None where the server has renamed the command or forbids it."""

        async def attempt() -> Any:
            try:
                return await command
            except ResponseError:
                return None

        return await self.call(attempt())

    async def info(self, *sections: str) -> dict[str, Any]:
        primary = clients.primary_of(self.redis)
        info: dict[str, Any] = await self.if_allowed(self.redis.info(*sections)) or {}
        replicas = [info.get(f"slave{number}", {}) for number in range(info.get("connected_slaves", 0))]
        online = sum(replica.get("state") == "online" for replica in replicas)
        is_still_primary = await clients.follow_sentinels(self.redis, primary)
        # What the primary takes alone is lost if Sentinel promotes a replica that is catching up, or has just done so.
        could_be_replaced = bool(info and primary and not online) and (
            bool(replicas) or await clients.may_promote_a_replica(self.redis)
        )
        self._awaits_replica = bool(online) or could_be_replaced or (self._awaits_replica and not is_still_primary)
        self.replicas = online
        return info

    async def read_together(self, *reads: tuple[str, str]) -> list[Any]:
        """This method takes pairs of a command and its key. A hash comes as one list, of its fields and values."""
        replies: list[Any] = await self.run("read_together", [key for _, key in reads], [name for name, _ in reads])
        return replies

    async def run(
        self, script: str, keys: Sequence[str], args: Sequence[str | bytes | float], *, durable: bool = False
    ) -> Any:
        """This method runs scripts/`script`.lua, whose first lines say what it guarantees.

        A `durable` script returns only once a replica has its writes too, where there is one, so that they outlive a
        failover.
        """
        if script not in self._scripts:
            self._scripts[script] = self.redis.register_script(_source_of("_shared") + _source_of(script))
        if not (durable and self._awaits_replica):
            return await self.call(self._scripts[script](keys, args))
        # Without `with`, a pipeline that fails while it loads its script keeps its connection for good.
        async with self.redis.pipeline(transaction=False) as batch:
            await self._scripts[script](keys, args, client=batch)
            # WAIT covers its own connection's writes. A repeated script makes none, so it is given one.
            batch.set(self.keys.synced, 1).execute_command("WAIT", 1, _REPLICA_MILLISECONDS)
            reply, _, confirmed = await self.call(batch.execute())
        if not confirmed:
            raise StoreUnavailable(f"no replica of Redis at {self.address} has confirmed a write")
        return reply


def _source_of(script: str) -> str:
    """This function reads a script, with the file that a line such as "-- Needs _owners.lua" names in its place."""
    source = (files(__package__) / "scripts" / f"{script}.lua").read_text(encoding="utf-8")
    return re.sub(r"^-- Needs (\w+)\.lua$", lambda match: _source_of(match[1]), source, flags=re.MULTILINE)
