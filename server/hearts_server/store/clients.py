"""This module makes a client of a Redis URL, which names one Redis or Valkey, or the Sentinels of one."""

import asyncio
import re
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import redis.asyncio as redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from hearts_arena.errors import UserError

_TIMEOUT_SECONDS = 5.0
_SENTINEL_TIMEOUT_SECONDS = 1.0
_PROMOTABLE_PERIODS = 10  # Sentinel passes over a replica whose link has been down for longer than this many periods.
_SENTINEL_PORT = 26379
_SENTINEL_SCHEMES = ("redis+sentinel", "rediss+sentinel")
_TLS_OPTIONS = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
# RESP2 pins the shapes of replies. Whether to try again is the caller's to decide.
_COMMON: dict[str, Any] = {"protocol": 2, "retry": Retry(NoBackoff(), 0)}


def without_secrets(url: str) -> str:
    return re.sub(r"\?.*", "", re.sub(r"^([a-z+]+://)?.*@", r"\1", url, flags=re.DOTALL))


def client_for(url: str) -> Any:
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
            f"{without_secrets(url)!r} is no Redis URL, or has an unknown option. Write "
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


def primary_of(client: Any) -> object:
    """This function returns the address that Sentinel last gave, or None if there is no Sentinel."""
    return getattr(client.connection_pool, "master_address", None)


async def follow_sentinels(client: Any, primary: object) -> bool:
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


async def may_promote_a_replica(client: Any) -> bool:
    """This function tells whether a Sentinel knows a replica that it would promote, even one that is behind.

    That includes one which lost its link a short while ago, as it does when the primary is restarted.
    """
    asked = (each.sentinel_slaves(client.connection_pool.service_name) for each in _sentinels(client))
    replies = await asyncio.gather(*asked, return_exceptions=True)
    return any(
        not (replica["is_sdown"] or replica["is_disconnected"])
        and replica["slave-priority"] != 0
        and 0 <= replica["master-link-down-time"] < _PROMOTABLE_PERIODS * replica["down-after-milliseconds"]
        for reply in replies
        if isinstance(reply, list)
        for replica in reply
    )


async def close_client(client: Any) -> None:
    await client.aclose()
    for sentinel in _sentinels(client):
        await sentinel.aclose()


def _sentinels(client: Any) -> list[Any]:
    manager = getattr(client.connection_pool, "sentinel_manager", None)
    return manager.sentinels if manager else []
