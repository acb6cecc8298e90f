"""This module connects to Redis, runs commands and Lua scripts there, and checks the format of its data.

The server may be one Redis or Valkey, or the primary that Sentinel names. A reply can be lost after its command has
run, so every write is one command or script that is safe to repeat.
"""

from __future__ import annotations

import asyncio
import re
from collections.abc import Awaitable, Coroutine, Sequence
from contextlib import suppress
from importlib.resources import files
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import redis.asyncio as redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.commands.core import AsyncScript
from redis.exceptions import RedisError, ResponseError

from hearts_arena.errors import UserError
from hearts_server.core.errors import StoreUnavailable, UpgradeNeeded
from hearts_server.store import codec
from hearts_server.store.keys import Keys

FORMAT = "1"
EXTENDED_FORMAT = "1.1"  # This is format 1 with fields that the first release cannot read. That release refuses it.
RESTORING = "restoring"
DEFAULT_PREFIX = "hearts"
_CONNECTIONS = 32
_REPLICA_MILLISECONDS = 2000
_PASSING_TROUBLES = ("BUSY", "OOM", "MISCONF", "READONLY", "LOADING", "MASTERDOWN", "NOREPLICAS", "UNBLOCKED", "WAIT")
_TIMEOUT_SECONDS = 5.0
_SENTINEL_TIMEOUT_SECONDS = 1.0
_SENTINEL_PORT = 26379
_SENTINEL_SCHEMES = ("redis+sentinel", "rediss+sentinel")
_TLS_OPTIONS = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
# RESP2 pins the shapes of replies. Whether to try again is the caller's to decide.
_COMMON: dict[str, Any] = {"protocol": 2, "retry": Retry(NoBackoff(), 0)}


class Database:
    """A database is the connection that all parts of a store share. `replicas` is as of the last `info`."""

    def __init__(self, url: str, prefix: str = DEFAULT_PREFIX) -> None:
        self.keys = Keys(prefix)
        self.address = _without_secrets(url)
        self.redis: Any = _client_for(url)
        self.replicas = 0
        self._connections = asyncio.Semaphore(_CONNECTIONS)  # The library's pools raise when they are full.
        self._scripts: dict[str, AsyncScript] = {}

    async def open(self) -> None:
        """This method checks that Redis answers, and holds data that this release understands."""
        if not await self.call(self.redis.exists(self.keys.format)):
            await self.call(self.redis.set(self.keys.format, FORMAT, nx=True))
        found = await self.format()
        if found == RESTORING:
            raise UserError(f"a restore into {self.address} has not finished: wait for it, or run it again")
        if found not in (FORMAT, EXTENDED_FORMAT):
            raise UserError(
                f"the data at {self.address} has format {found!r:.20}, and this Hearts Arena reads formats {FORMAT} "
                f"and {EXTENDED_FORMAT}. Upgrade Hearts Arena; the data is untouched"
            )
        await self.info()

    async def format(self) -> str:
        stored: bytes = await self.call(self.redis.get(self.keys.format))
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
        await _close_client(self.redis)

    async def call(self, command: Awaitable[Any]) -> Any:
        """This method returns a command's reply, and raises `Unavailable` where trying again may work."""
        try:
            async with self._connections:
                return await command
        except (RedisError, OSError) as error:
            if type(error) is ResponseError and not any(word in str(error) for word in _PASSING_TROUBLES):
                raise
            raise StoreUnavailable(f"Redis at {self.address} is not available: {error!s:.200}") from None
        finally:
            if isinstance(command, Coroutine):
                command.close()  # It never started, if this was cancelled in the queue.

    async def if_allowed(self, command: Awaitable[Any]) -> Any:
        """This method is like `call`, but returns None where the server has renamed the command or forbids it."""

        async def attempt() -> Any:
            try:
                return await command
            except ResponseError:
                return None

        return await self.call(attempt())

    async def info(self, *sections: str) -> dict[str, Any]:
        primary = _primary_of(self.redis)
        info: dict[str, Any] = await self.if_allowed(self.redis.info(*sections)) or {}
        replicas = [info.get(f"slave{number}", {}) for number in range(info.get("connected_slaves", 0))]
        online = sum(replica.get("state") == "online" for replica in replicas)
        # A replica that has gone may have been promoted, and then what the old primary takes alone is lost.
        self.replicas = online if await _follow_sentinels(self.redis, primary) else max(online, self.replicas)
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
        if not (durable and self.replicas):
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


def _without_secrets(url: str) -> str:
    return re.sub(r"\?.*", "", re.sub(r"^([a-z+]+://)?.*@", r"\1", url, flags=re.DOTALL))


def _client_for(url: str) -> Any:
    timeouts = {"socket_timeout": _TIMEOUT_SECONDS, "socket_connect_timeout": _TIMEOUT_SECONDS}
    try:
        if url.startswith(_SENTINEL_SCHEMES):
            return _through_sentinel(url, timeouts)
        pool: Any = redis.ConnectionPool.from_url(url, **_COMMON, **timeouts)
        pool.make_connection()  # An unknown option would otherwise fail at the first command, and obscurely.
        return redis.Redis.from_pool(pool)
    except (ValueError, TypeError):
        # The library's message can quote the password.
        raise UserError(
            f"{_without_secrets(url)!r} is no Redis URL, or has an unknown option. Write "
            "redis://:PASSWORD@HOST:6379/0, rediss://... for TLS, or redis+sentinel://HOST:26379,HOST:26379/SERVICE, "
            "with %-escapes in the password"
        ) from None


def _through_sentinel(url: str, timeouts: dict[str, float]) -> Any:
    parts = urlsplit(url)
    credentials, _, hosts = parts.netloc.rpartition("@")
    username, _, password = map(unquote, credentials.partition(":"))
    service, _, db = parts.path.strip("/").partition("/")
    query = dict(parse_qsl(parts.query))
    tls = {"ssl": True} | {name: query.pop(name) for name in _TLS_OPTIONS if name in query}
    common = _COMMON | (tls if parts.scheme.startswith("rediss") else {})
    sentinel_options = {
        "username": query.pop("sentinel_username", None),
        "password": query.pop("sentinel_password", None),
        **dict.fromkeys(timeouts, _SENTINEL_TIMEOUT_SECONDS),
    }
    addresses = [urlsplit(f"//{host}") for host in hosts.split(",")]
    if query or not service or not all(address.hostname for address in addresses):
        raise ValueError
    sentinel: Any = redis.Sentinel(
        [(address.hostname or "", address.port or _SENTINEL_PORT) for address in addresses],
        sentinel_kwargs=common | sentinel_options,
    )
    login = {"username": username or None, "password": password or None, "db": int(db or 0)}
    return sentinel.master_for(unquote(service), **common, **timeouts, **login)


def _primary_of(client: Any) -> object:
    """This function returns the address that Sentinel last gave, or None if there is no Sentinel."""
    return getattr(client.connection_pool, "master_address", None)


async def _follow_sentinels(client: Any, primary: object) -> bool:
    """This function returns whether `primary` is surely still the primary, and turns the client to any successor.

    The library asks only when a connection breaks, and a replaced primary that lives takes writes for about 10 s.
    """
    if not (sentinels := _sentinels(client)):
        return True
    pool = client.connection_pool
    replies = await asyncio.gather(*(each.sentinel_masters() for each in sentinels), return_exceptions=True)
    views = [reply[pool.service_name] for reply in replies if isinstance(reply, dict) and pool.service_name in reply]
    if any((view["ip"], view["port"]) != primary for view in views):
        with suppress(redis.RedisError):
            await pool.get_master_address()
        return False
    return bool(views) and not any("failover_in_progress" in view["flags"] for view in views)


async def _close_client(client: Any) -> None:
    await client.aclose()
    for sentinel in _sentinels(client):
        await sentinel.aclose()


def _sentinels(client: Any) -> list[Any]:
    manager = getattr(client.connection_pool, "sentinel_manager", None)
    return manager.sentinels if manager else []
