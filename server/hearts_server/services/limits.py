"""This module limits what one network address may do. The limits allow for a large class behind one router."""

import ipaddress
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from hearts_server.core.errors import Forbidden, OverLimit, Unauthenticated
from hearts_server.core.rate_limit import RateLimit

OPEN_CALLS = 4096
CALLS_PER_SECOND = 1000
JOINS_PER_HOUR = 2000
FAILURES_PER_HOUR = 2000
_BURST_SECONDS = 5
_HOUR = 3600
_SWEEP_SECONDS = 60


class _WrongCode(Forbidden):
    """A wrong join code has been counted as a failure already."""


class _Usage:
    """This is what one address has used of each limit."""

    def __init__(self, now: float) -> None:
        self.open_calls = 0
        self.calls = RateLimit(CALLS_PER_SECOND * _BURST_SECONDS, CALLS_PER_SECOND, now)
        self.joins = RateLimit(JOINS_PER_HOUR, JOINS_PER_HOUR / _HOUR, now)
        self.failures = RateLimit(FAILURES_PER_HOUR, FAILURES_PER_HOUR / _HOUR, now)

    def is_forgettable(self, now: float) -> bool:
        return not self.open_calls and all(each.is_full(now) for each in (self.calls, self.joins, self.failures))


class AddressLimits:
    """These are one node's limits on each address. They raise `OverLimit`, and `refused` counts how often."""

    def __init__(self) -> None:
        self.refused = 0
        self._usage: dict[str, _Usage] = {}
        self._swept = time.monotonic()

    @contextmanager
    def call(self, address: str) -> Iterator[None]:
        """This method counts the block as one call, and as a failure too if the caller is refused its rights."""
        now = time.monotonic()
        usage = self._usage_of(address, now)
        if usage.open_calls >= OPEN_CALLS:
            self._refuse(f"have {OPEN_CALLS:,} calls open")
        if not usage.calls.spend(now):
            self._refuse(f"make {CALLS_PER_SECOND:,} calls a second")
        usage.open_calls += 1
        try:
            yield
        except (Unauthenticated, Forbidden) as error:
            if not isinstance(error, _WrongCode):
                usage.failures.spend(time.monotonic())
            raise
        finally:
            usage.open_calls -= 1

    def count_join(self, address: str) -> None:
        now = time.monotonic()
        usage = self._usage_of(address, now)
        # Only the join code is short enough to guess. Good tokens go on working, so no one can lock a class out.
        if usage.failures.left(now) < 1:
            self._refuse(f"give {FAILURES_PER_HOUR:,} wrong codes or tokens an hour")
        if not usage.joins.spend(now):
            self._refuse(f"join {JOINS_PER_HOUR:,} times an hour")

    def wrong_code(self, address: str, message: str) -> Forbidden:
        """This method counts a wrong join code, by whatever way it came, and returns the error to raise."""
        now = time.monotonic()
        self._usage_of(address, now).failures.spend(now)
        return _WrongCode(message)

    def _refuse(self, limit: str) -> NoReturn:
        self.refused += 1
        raise OverLimit(f"one address may {limit}, and this one has reached that: try again later")

    def _usage_of(self, address: str, now: float) -> _Usage:
        if now - self._swept > _SWEEP_SECONDS:
            self._swept = now
            self._usage = {key: each for key, each in self._usage.items() if not each.is_forgettable(now)}
        address = network_of(address)
        if address not in self._usage:
            self._usage[address] = _Usage(now)
        return self._usage[address]


def network_of(address: str) -> str:
    """This function returns what counts as one address. All of an IPv6 /64 is one household's."""
    if ":" not in address:
        return address
    own = ipaddress.IPv6Address(address.partition("%")[0])
    return str(own.ipv4_mapped or ipaddress.ip_network((own, 64), strict=False))
