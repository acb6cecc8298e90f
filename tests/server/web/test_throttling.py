"""These tests call one site from several loopback addresses."""

import asyncio
import sys
from urllib.parse import urlsplit

import pytest

from hearts_server.web import throttling
from tests.support.waiting import eventually

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has more than one loopback address")
SCRIPT, CLASS = "127.0.0.2", "127.0.0.3"


async def status_of(node, source, path, header=""):
    site = urlsplit(node.web)
    reader, writer = await asyncio.open_connection(site.hostname, site.port, local_addr=(source, 0))
    try:
        writer.write(f"GET {path} HTTP/1.1\r\nHost: site\r\n{header}\r\n".encode())
        return int((await reader.readline()).split()[1])
    finally:
        writer.close()


@pytest.mark.slow
async def test_a_script_waits_and_is_refused_while_others_are_served(start_node, monkeypatch):
    monkeypatch.setattr(throttling, "PAGES_PER_SECOND", 5)
    monkeypatch.setattr(throttling, "_BURST_SECONDS", 0)
    monkeypatch.setattr(throttling, "_QUEUE_SECONDS", 4)
    async with start_node() as node:
        flood = [
            asyncio.create_task(status_of(node, SCRIPT, f"/?unique={n}", f"X-Forwarded-For: 127.0.1.{n}\r\n"))
            for n in range(60)
        ]
        await eventually(lambda: sum(each.done() and each.result() == 429 for each in flood) > 20)
        # The script asks for the same page first, and is refused it or waits for it.
        flood.append(asyncio.create_task(status_of(node, SCRIPT, "/api/standings")))
        others = [status_of(node, CLASS, path) for path in ("/api/standings", "/enter", "/healthz")]
        assert await asyncio.gather(*others) == [200] * 3
        assert sum(not each.done() for each in flood) > 5
        assert (await asyncio.gather(*flood)).count(200) >= 20


async def test_a_class_behind_one_router_can_all_ask_at_once(start_node, monkeypatch):
    monkeypatch.setattr(throttling, "PAGES_PER_SECOND", 300)
    monkeypatch.setattr(throttling, "_BURST_SECONDS", 0)
    monkeypatch.setattr(throttling, "_QUEUE_SECONDS", throttling._QUEUE_SECONDS / 10)
    async with start_node() as node:
        statuses = await asyncio.gather(*(status_of(node, CLASS, f"/api/ladder?seat={n}") for n in range(200)))
    assert statuses == [200] * 200
