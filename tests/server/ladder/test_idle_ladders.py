import asyncio
from dataclasses import replace

import pytest

from hearts_server.core.model import Ladder, new_id
from hearts_server.ladder import ladders
from hearts_server.services import Caller
from tests.support.ladders import quick_ladder
from tests.support.waiting import eventually


@pytest.mark.slow
async def test_idle_ladders_cost_redis_no_calls_of_their_own(store, start_node, monkeypatch):
    async with start_node() as node:
        for number in range(50):
            await store.ladders.add(Ladder(new_id(), f"idle {number}"))
            await node.ladders.get(f"idle {number}")
        reads, polls, marks = [], [], node.store.ladders.marks
        monkeypatch.setattr(node.store.ladders, "marks", lambda ids: polls.append(ids) or marks(ids))
        await eventually(lambda: len(polls) > 4)
        revision = node.store.ladders.revision
        monkeypatch.setattr(node.store.ladders, "revision", lambda ladder: reads.append(ladder) or revision(ladder))
        await eventually(lambda: len(polls) > 8)
        assert not reads
        live = await node.ladders.get("idle 7")
        await store.ladders.update("idle 7", lambda ladder: replace(ladder, games_per_owner=3))
        await eventually(lambda: live.settings.games_per_owner == 3)
        assert set(reads) == {live.settings.id}


async def test_an_unused_ladder_is_closed_and_opens_again_as_it_was(store, start_node, bots, monkeypatch):
    await quick_ladder(store)
    await store.ladders.add(Ladder(new_id(), "watched"))
    await store.ladders.add(Ladder(new_id(), "unused"))
    monkeypatch.setattr(ladders, "_REFRESHES_PER_IDLE_ONE", 1)
    async with start_node() as node:
        bot = await bots.join_and_connect(node.grpc, "ada", policy=lambda prompt: None)
        watched, unused = await node.watching.ladder(Caller(), "watched"), await node.ladders.get("unused")
        standings = unused.scoreboard.standings.rows
        monkeypatch.setattr(ladders, "CLOSE_AFTER_SECONDS", 1.5)
        await eventually(lambda: watched.standings and unused not in node.ladders.live)
        assert {ladder.settings.name for ladder in node.ladders.live} == {"main", "watched"} and not bot.status
        await asyncio.wait([unused.seating])
        assert (await node.ladders.get("unused")).scoreboard.standings.rows == standings


async def test_an_idle_ladder_is_up_to_date_when_it_is_next_asked_for(store, start_node, monkeypatch):
    monkeypatch.setattr(ladders, "_ACTIVE_SECONDS", 0)
    monkeypatch.setattr(ladders, "_REFRESHES_PER_IDLE_ONE", 10**6)
    async with start_node() as node:
        await store.ladders.update("main", lambda ladder: replace(ladder, games_per_owner=3))
        assert (await node.ladders.get("")).settings.games_per_owner == 3


async def test_redis_sends_only_the_ladders_whose_finals_are_running(store):
    await store.ladders.add(Ladder(new_id(), "idle"))
    await store.ladders.add(paused := Ladder(new_id(), "paused", running_finals="its finals"))
    db = store.ladders._db
    assert len(await db.run("ladders_in_finals", [db.keys.ladders], [])) == 1
    assert await store.ladders.in_finals() == [paused]
