"""These tests play rated games on a node, with real sockets and a real Redis."""

import asyncio
import itertools
import os
import signal
from collections import Counter

import grpc
import pytest
import redis

from hearts_arena.records import record_from_json
from hearts_arena.v1 import ladder_pb2
from hearts_arena.v1 import referee_pb2 as pb
from hearts_server.ladder import scoreboard
from tests.support.ladders import logged, quick_ladder
from tests.support.streams import first_legal, illegal, join, ladder_call, silent, standings
from tests.support.waiting import eventually


async def settled_standings(node):
    await (await node.ladders.get("")).scoreboard.catch_up()
    return await standings(node.grpc)


async def test_one_bot_alone_plays_rated_games_against_the_house(store, start_node, bots):
    ladder = await quick_ladder(store)
    async with start_node() as node:
        bot = await bots.join_and_connect(node.grpc, "Zoë", "mine", capacity=4)
        await bot.nth("rated", 12)
        await bot.leave()
        rated, log = bot.all("rated"), await logged(store, ladder)

        async def counted():
            return (await standings(node.grpc)).games == len(log)

        await eventually(counted)
        rows = {row.bot: row for row in (await settled_standings(node)).standings}
        stored = await ladder_call(node.grpc, "GetRecord", ladder_pb2.GetRecordRequest(game_id=rated[0].game_id))
    assert sorted(each.game_id for each in rated) == sorted(result.game_id for result in log)
    assert set(rows) == {"mine", "house:random", "house:low", "house:steady"}
    mine = rows["mine"]
    assert (mine.owner, mine.version, mine.games, mine.provisional) == ("Zoë", "1", len(log), True)
    assert mine.low < mine.elo < mine.high and rows["house:steady"].elo == 1500
    assert mine.running_elo == pytest.approx(1500 + sum(each.change for each in rated), abs=0.3)
    assert sum(row.running_elo for row in rows.values()) == pytest.approx(6000, abs=0.3)
    over = next(each for each in bot.all("game_over") if each.game_id == rated[0].game_id)
    assert record_from_json(stored.record).secret == over.secret
    assert not await store._db.redis.exists(store._db.keys.claims, store._db.keys.holders)


@pytest.mark.slow
async def test_eight_bots_that_take_one_game_each_all_meet_evenly(store, start_node, bots):
    ladder = await quick_ladder(store)
    async with start_node() as node:
        tokens = [await join(node.grpc, f"owner {number}") for number in range(8)]
        await asyncio.gather(*(bots.connect(node.grpc, token=token) for token in tokens))
        board = (await node.ladders.get("")).scoreboard
        await eventually(lambda: board.tally.games >= 120, patience=150)
        house = {row.version_id for row in board.standings.rows if row.owner == "house"}
    tables = [sorted({seat.version for seat in result.seats} - house) for result in await logged(store, ladder)]
    met = Counter(pair for table in tables for pair in itertools.combinations(table, 2))
    assert len(met) == 28 and min(met.values()) >= 0.65 * max(met.values())


async def test_a_game_is_credited_to_the_version_that_played_it(store, start_node, bots):
    await quick_ladder(store)
    async with start_node() as node:
        token = await join(node.grpc, "ada")
        old = await bots.connect(node.grpc, "bot", token=token, version="old", policy=silent)
        prompt = await old.nth("prompt")
        await bots.connect(node.grpc, "bot", token=token, version="new", policy=silent)
        old.policy = first_legal
        await old.send(capacity=pb.Capacity(games=0))
        await old.answer(prompt)
        await old.nth("rated")
        (row,) = [row for row in (await settled_standings(node)).standings if row.owner == "ada"]
        assert (row.version, row.version_number, row.games) == ("new", 2, 0)
        await bots.connect(node.grpc, "BOT", token=token, version="old", policy=silent)
        (row,) = [row for row in (await settled_standings(node)).standings if row.owner == "ada"]
        assert (row.bot, row.version, row.version_number, row.games) == ("bot", "old", 1, 1)


async def test_a_bot_that_always_times_out_is_benched_and_told(store, start_node, bots):
    ladder = await quick_ladder(store, clock=(0.05, 0))
    async with start_node() as node:
        token = await join(node.grpc, "slow")
        slow = await bots.connect(node.grpc, token=token, policy=silent)
        benched = await slow.nth("benched")
        assert "3 games in a row" in benched.message and benched.seconds > 50
        await slow.drop()
        again = await bots.connect(node.grpc, token=token)
        await again.nth("benched")
        mended = await bots.connect(node.grpc, token=token, version="2", policy=illegal)
        await mended.nth("rated", 2)
    assert not again.all("game_started")
    assert all(seat.place == 4 for result in await logged(store, ladder) for seat in result.seats if seat.forfeited)


async def test_a_version_is_told_when_it_slows_to_a_trickle(store, start_node, bots):
    await quick_ladder(store, full_speed_games=2)
    async with start_node() as node:
        bot = await bots.join_and_connect(node.grpc, "ada")
        assert "its 2 games at full speed" in (await bot.nth("notice")).message
        await (await bots.connect(node.grpc, token=bot.token)).nth("notice")
    assert len(bot.all("notice")) == 1


async def test_an_owners_games_are_limited_across_its_bots(store, start_node, bots):
    await quick_ladder(store, games_per_owner=3)
    async with start_node() as node:
        token = await join(node.grpc, "ada")
        first = await bots.connect(node.grpc, "a", token=token, capacity=100, policy=silent)
        await first.nth("game_started", 3)
        second = await bots.connect(node.grpc, "b", token=token, capacity=100, policy=silent)
        await (await bots.join_and_connect(node.grpc, "other")).nth("rated")
    assert first.all("welcome")[0].max_capacity == 3
    assert (len(first.all("game_started")), second.all("game_started")) == (3, [])


async def test_a_node_that_stops_voids_its_games_and_keeps_its_standings(store, start_node, bots, monkeypatch):
    monkeypatch.setattr(scoreboard, "_GAMES_PER_CHECKPOINT", 5)
    ladder = await quick_ladder(store)
    async with start_node() as node:
        bot = await bots.join_and_connect(node.grpc, "ada", capacity=4)
        await eventually(lambda: store.ratings.checkpoint(ladder.id))
        await bot.leave()
        stuck = await bots.join_and_connect(node.grpc, "stuck", policy=silent)
        await stuck.nth("prompt")
        before = await settled_standings(node)
    assert "shutting down" in (await stuck.nth("voided")).message
    assert (await stuck.ended())[0] is grpc.StatusCode.UNAVAILABLE
    assert not await store._db.redis.exists(store._db.keys.claims)
    async with start_node() as node:
        assert await standings(node.grpc) == before


async def test_a_result_waits_while_redis_is_away_and_a_bot_can_still_resume(processes, bots, tmp_path):
    node = processes.serve()
    bot = await bots.join_and_connect(node.grpc, "ada", policy=silent)
    await bot.nth("prompt")
    with redis.Redis(unix_socket_path=(tmp_path / "data" / "redis.lock").read_text()) as client:
        server = client.info()["process_id"]
    os.kill(server, signal.SIGSTOP)
    try:
        await bot.drop()
        bot.policy = first_legal
        await bot.connect()
        over = await bot.nth("game_over")
        assert not bot.all("rated")
    finally:
        os.kill(server, signal.SIGCONT)
    assert (await bot.nth("rated")).game_id == over.game_id
