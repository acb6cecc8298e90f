import asyncio
import os

import pytest

from hearts_arena.client.endpoint import Endpoint
from hearts_server.hosting.limits import HostingOptions
from hearts_server.hosting.storage import UploadStorage
from hearts_server.store.store import open_store
from tests.support.ladders import quick_ladder
from tests.support.organiser import call
from tests.support.redis_servers import RedisServer
from tests.support.uploads import Author, bot_code, refused, zip_of
from tests.support.waiting import eventually


@pytest.mark.slow
@pytest.mark.sandbox
async def test_the_server_warns_and_then_refuses_and_loses_nothing(store, start_node, tmp_path, caplog):
    await quick_ladder(store)
    archives = [zip_of({"bot.py": bot_code(), "weights": os.urandom(size)}) for size in (1_100_000, *[600_000] * 2)]
    async with start_node(hosting=HostingOptions(storage_bytes=2 << 20)) as node:
        organiser = Endpoint(node.grpc, (tmp_path / "data/admin-token").read_text().strip())
        ada, bob, eve = [await Author.joining(node, name) for name in ("ada", "bob", "eve")]

        async def status():
            found = await asyncio.to_thread(call, organiser, "Admin.GetStatus")
            return found.upload_bytes, [each for each in found.warnings if "--upload-storage" in each]

        assert (await ada.send(archives[0])).is_new
        assert await status() == (len(archives[0]), [])
        # Each has room when it starts, and only one can have it.
        outcomes = await asyncio.gather(bob.send(archives[1]), eve.send(archives[2]), return_exceptions=True)
        assert sorted(isinstance(each, Exception) for each in outcomes) == [False, True]
        used, (warning,) = await status()
        assert used == len(archives[0]) + len(archives[1]) and "1.6 MiB of the 2 MiB" in warning
        await eventually(lambda: warning in caplog.messages)

        assert "all uploads together may take 2 MiB" in await refused(ada.send(archives[2]), "RESOURCE_EXHAUSTED")
        assert [(each.active, each.dropped) for each in await ada.versions()] == [(True, False)]
        assert (await ada.enter("small")).active


async def test_the_usual_limit_follows_the_memory_of_redis(tmp_path):
    with RedisServer(tmp_path / "redis", "maxmemory 400mb") as server:
        async with open_store(f"redis://127.0.0.1:{server.port}") as store:
            assert await UploadStorage(store, None).use(await store.nodes.redis_status()) == (0, 100 << 20)
