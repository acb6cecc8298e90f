"""This module limits what one network address may do. The limits allow for a large class behind one router."""

import ipaddress
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

from hearts_server.core.errors import Forbidden, OverLimit, Unauthenticated
from hearts_server.core.rate_limit import RateLimit
from hearts_server.services import Caller
from hearts_server.system.network import Network

OPEN_CALLS = 4096
CALLS_PER_SECOND = 1000
JOINS_PER_HOUR = 2000
FAILURES_PER_HOUR = 2000
_BURST_SECONDS = 5
_HOUR = 3600
_SWEEP_SECONDS = 60
_HOUSEHOLD_BITS = 64  # One household has a whole IPv6 network of this size.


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
    """These are one node's limits on each address. They raise `OverLimit`, and `refused` counts how often.

    Only the `proxies` are believed about whom they call for.
    """

    def __init__(self, proxies: Sequence[Network] = ()) -> None:
        self.refused = 0
        self._proxies = proxies
        self._usage: dict[str, _Usage] = {}
        self._swept = time.monotonic()

    def address_of(self, caller: Caller) -> str:
        """This method returns the address that a caller counts as.

        Each proxy adds its peer at the end of the header, so whatever stands before the last stranger may be made up.
        """
        address, claimed = _parsed(caller.address), caller.forwarded_for.split(",")
        while address and claimed and any(address in proxy for proxy in self._proxies):
            if (earlier := _parsed(claimed.pop())) is None:
                break
            address = earlier
        if address is None:
            return caller.address
        return str(address if address.version == 4 else ipaddress.ip_network((address, _HOUSEHOLD_BITS), strict=False))

    @contextmanager
    def call(self, caller: Caller) -> Iterator[None]:
        """This method counts the block as one call, and as a failure too if the caller is refused its rights."""
        now = time.monotonic()
        usage = self._usage_of(caller, now)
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

    def count_join(self, caller: Caller) -> None:
        now = time.monotonic()
        usage = self._usage_of(caller, now)
        # Only the join code is short enough to guess. Good tokens go on working, so no one can lock a class out.
        if usage.failures.left(now) < 1:
            self._refuse(f"give {FAILURES_PER_HOUR:,} wrong codes or tokens an hour")
        if not usage.joins.spend(now):
            self._refuse(f"join {JOINS_PER_HOUR:,} times an hour")

    def wrong_code(self, caller: Caller, message: str) -> Forbidden:
        """This method counts a wrong join code, by whatever way it came, and returns the error to raise."""
        now = time.monotonic()
        self._usage_of(caller, now).failures.spend(now)
        return _WrongCode(message)

    def _refuse(self, limit: str) -> NoReturn:
        self.refused += 1
        raise OverLimit(f"one address may {limit}, and this one has reached that: try again later")

    def _usage_of(self, caller: Caller, now: float) -> _Usage:
        if now - self._swept > _SWEEP_SECONDS:
            self._swept = now
            self._usage = {key: each for key, each in self._usage.items() if not each.is_forgettable(now)}
        address = self.address_of(caller)
        if address not in self._usage:
            self._usage[address] = _Usage(now)
        return self._usage[address]


def _parsed(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    """This function reads an IP address, to which some proxies add a port. It returns None for anything else."""
    with_port = re.fullmatch(r"\[(.*)\](?::\d+)?|([\d.]+):\d+", text := text.strip())
    try:
        address = ipaddress.ip_address((with_port[1] or with_port[2] or "" if with_port else text).partition("%")[0])
    except ValueError:
        return None
    return address.ipv4_mapped or address if address.version == 6 else address
