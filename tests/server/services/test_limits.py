"""These tests call the services with no gRPC in between, as the site does."""

from contextlib import nullcontext
from ipaddress import ip_network

import pytest

from hearts_server.core.errors import Forbidden, OverLimit
from hearts_server.services import Caller, limits


@pytest.mark.parametrize("is_in_a_call", [False, True])
async def test_each_wrong_join_code_counts_once_against_its_address(start_node, monkeypatch, is_in_a_call):
    monkeypatch.setattr(limits, "FAILURES_PER_HOUR", 2)
    async with start_node(advertise="localhost:1") as node:

        async def join(address, code):
            with node.limits.call(Caller(address=address)) if is_in_a_call else nullcontext():
                return await node.accounts.join(Caller(address=address), "ada", code)

        code = (await node.store.accounts.joining()).code
        for address in ("2001:db8::1", "2001:db8::2"):
            with pytest.raises(Forbidden):
                await join(address, "wrong")
        with pytest.raises(OverLimit, match="2 wrong codes"):
            await join("2001:db8::3", code)
        assert (await join("2001:db8:1::1", code))[0].name == "ada"


def test_a_household_is_one_address_however_it_is_written():
    def counted(address):
        return limits.AddressLimits().address_of(Caller(address=address))

    assert counted("2001:db8::1") == counted("2001:db8::2%eth0") != counted("2001:db8:0:1::1")
    assert counted("::ffff:192.0.2.1") == counted("192.0.2.1") != counted("::ffff:192.0.2.2")


@pytest.mark.parametrize(
    ("peer", "claimed", "counted"),
    [
        ("192.0.2.7", "198.51.100.1", "192.0.2.7"),
        ("10.0.0.1", "198.51.100.1", "198.51.100.1"),
        ("::ffff:10.0.0.1", "198.51.100.1:4711", "198.51.100.1"),
        ("10.0.0.1", "203.0.113.9, 198.51.100.1, 10.0.0.2", "198.51.100.1"),
        ("10.0.0.1", "[2001:db8::1]:4711", "2001:db8::/64"),
        ("10.0.0.1", "", "10.0.0.1"),
        ("10.0.0.1", "198.51.100.1, un:known", "10.0.0.1"),
        ("unix", "198.51.100.1", "unix"),
    ],
)
def test_only_a_trusted_proxy_is_believed_and_only_about_its_own_peer(peer, claimed, counted):
    behind_proxies = limits.AddressLimits([ip_network("10.0.0.0/8")])
    assert behind_proxies.address_of(Caller(address=peer, forwarded_for=claimed)) == counted
