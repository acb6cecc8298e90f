"""These tests cover the compiled engine in the sandbox."""

import pytest

from hearts_arena import fast
from hearts_arena.v1 import bots_pb2 as pb
from hearts_server.hosting.limits import HostingOptions
from hearts_server.hosting.sandbox import engine
from tests.support.ladders import quick_ladder
from tests.support.uploads import Author, needs_sandbox
from tests.support.waiting import eventually

pytestmark = [needs_sandbox, pytest.mark.slow, pytest.mark.skipif(not fast.compiled, reason="no fast extra")]

SEARCHER = {
    "top": """
        from hearts_arena import fast
        from hearts_arena.engine.rollouts import by_rules
        from hearts_arena.house import Expert

        @fast.policy
        def low(turn):
            return fast.lowest(turn.legal)

        print("engine:", fast.compiled, fast.compiled and sum(by_rules._machine_code.stats.cache_hits.values()))
    """,
    "play": "fast.rollouts(view, self.rng, 2, low)\nreturn Expert().play(view)",
}


async def test_an_upload_finds_the_engine_ready_on_a_server_that_starts_with_no_cache(store, start_node, monkeypatch):
    monkeypatch.setattr(engine, "cache_folder", lambda: None)
    await quick_ladder(store, clock=(0.5, 0))
    async with start_node() as node:
        ada = await Author.joining(node, "ada")
        assert (await ada.call("GetHosting", pb.GetHostingRequest())).compiled_engine
        await ada.enter(**SEARCHER)
        await ada.logged("engine: True 1")


async def test_uploads_interpret_the_engine_where_numba_does_not_fit_their_memory(store, start_node):
    await quick_ladder(store, clock=(0.5, 5))
    async with start_node(hosting=HostingOptions(memory_bytes=48 << 20)) as node:
        ada = await Author.joining(node, "ada")

        async def is_withdrawn():
            return not (await ada.call("GetHosting", pb.GetHostingRequest())).compiled_engine

        await eventually(is_withdrawn, 90)
        await ada.enter(**SEARCHER)
        await ada.logged("engine: False")
