"""These tests cover resting versions, the dropping of old records and the rebuild, on a running node."""

import time
from dataclasses import replace
from types import SimpleNamespace

import grpc
import pytest

from hearts_arena.v1 import admin_pb2, admin_pb2_grpc, ladder_pb2
from hearts_server.ladder import scoreboard
from hearts_server.rating.tally import Tally
from tests.support.ladders import logged, quick_ladder
from tests.support.seeding import Seeder
from tests.support.streams import ladder_call, standings
from tests.support.waiting import eventually


@pytest.fixture
def admin(tmp_path):
    async def call(node, method, token=None, **request):
        token = (tmp_path / "data" / "admin-token").read_text().strip() if token is None else token
        async with grpc.aio.insecure_channel(node.grpc) as channel:
            message = getattr(admin_pb2, f"{method}Request")(**request)
            stub = admin_pb2_grpc.AdminServiceStub(channel)
            return await getattr(stub, method)(message, metadata=[("authorization", f"Bearer {token}")])

    return call


@pytest.mark.slow
async def test_a_version_rests_until_a_newer_one_needs_it_or_the_organiser_wakes_it(store, start_node, bots, admin):
    await quick_ladder(store, full_speed_games=3)
    async with start_node() as node:
        board = (await node.ladders.get("")).scoreboard

        async def all_at_rest(count):
            await eventually(lambda: sum(row.resting for row in board.standings.rows) == count)
            await eventually(lambda: not node.referee.tables and len(old.all("game_started")) == len(old.all("rated")))
            return len(old.all("rated"))

        old = await bots.join_and_connect(node.grpc, "old")
        alone = await all_at_rest(1)
        new = await bots.join_and_connect(node.grpc, "new")
        together = await all_at_rest(2)
        # One game may have been on its way as the old one came to rest.
        assert alone < together <= alone + len(new.all("game_started")) + 1
        entrants = (await node.ladders.get("")).queue._seater.entrants.values()
        assert [entrant.resting for entrant in entrants] == [True, True]
        await admin(node, "UpdateLadder", settings={"full_speed_games": 10_000})
        await old.nth("rated", together + 5)


async def test_only_the_newest_records_are_kept_and_every_result(store, start_node, admin, monkeypatch):
    monkeypatch.setattr("hearts_server.store.games._DROPS_PER_CALL", 4)
    seeder = Seeder(store, await quick_ladder(store))
    await seeder.finish(await seeder.table(), 14)
    async with start_node() as node:
        changed = (await admin(node, "UpdateLadder", settings={"records_kept": 5})).ladder
        assert (changed.records_kept, changed.full_speed_games) == (5, 5000)

        async def kept():
            page = await ladder_call(node.grpc, "ListGames", ladder_pb2.ListGamesRequest(include_records=True))
            return [bool(game.record) for game in page.games] == [True] * 5 + [False] * 9

        await eventually(kept)
        oldest = ladder_pb2.GetRecordRequest(game_id=(await logged(store, seeder.ladder))[0].game_id)
        with pytest.raises(grpc.aio.AioRpcError, match="has been dropped"):
            await ladder_call(node.grpc, "GetRecord", oldest)
        assert (await admin(node, "RebuildRatings")).games == 14


async def test_a_rebuild_during_play_gets_the_same_numbers(store, start_node, bots, admin):
    await quick_ladder(store)
    async with start_node() as node:
        bot = await bots.join_and_connect(node.grpc, "ada", capacity=4)
        await bot.nth("rated", 20)
        assert (await admin(node, "RebuildRatings")).corrected == 0
        await bot.leave()
        await (await node.ladders.get("")).scoreboard.catch_up()
        before = await standings(node.grpc)
        rebuilt = await admin(node, "RebuildRatings")
        assert (rebuilt.games, rebuilt.versions, rebuilt.corrected) == (len(bot.all("rated")), 4, 0)
        assert await standings(node.grpc) == before


async def test_a_rebuild_mends_damaged_sums_on_every_node(store, start_node, admin):
    seeder = Seeder(store, await quick_ladder(store))
    table = await seeder.table()
    await seeder.finish(table, 10)
    ladder_id, ratings = seeder.ladder.id, store.ratings
    await ratings.save_checkpoint(ladder_id, b"not a tally", "")
    async with start_node() as node:
        right, running = await standings(node.grpc), await ratings.running(ladder_id)
    assert right.games == 10
    wrong = Tally()
    for result in await logged(store, seeder.ladder):
        wrong.add(replace(result, seats=tuple(seat._replace(place=5 - seat.place) for seat in result.seats)))
    await ratings.save_checkpoint(ladder_id, wrong.dump(), "")
    await store._db.redis.hset(store._db.keys.ladder(ladder_id).running, table[0].seat.version_id, 9000)
    async with start_node() as first, start_node() as second:
        assert await standings(second.grpc) != right
        assert (await admin(first, "RebuildRatings")).corrected >= 4

        async def mended():
            return await standings(first.grpc) == await standings(second.grpc) == right

        await eventually(mended)
        await ratings.save_checkpoint(ladder_id, wrong.dump(), "")
    assert (await ratings.running(ladder_id))[1] == pytest.approx(running[1])
    async with start_node() as node:
        assert await standings(node.grpc) == right


async def test_a_node_that_froze_in_the_middle_of_a_fit_fits_again_at_once(store, start_node, monkeypatch):
    seeder = Seeder(store, await quick_ladder(store))
    table, real_fit, frozen = await seeder.table(), scoreboard.fit, [0]

    def fit_with_a_freeze(*arguments):
        frozen[0] += 3600
        return real_fit(*arguments)

    clock = SimpleNamespace(monotonic=lambda: time.monotonic() + frozen[0], thread_time=time.thread_time)
    monkeypatch.setattr(scoreboard, "time", clock)
    monkeypatch.setattr(scoreboard, "fit", fit_with_a_freeze)
    async with start_node() as node:
        board = (await node.ladders.get("")).scoreboard
        await seeder.finish(table, 10)
        await eventually(lambda: board.estimates[table[0].seat.version_id].elo > 1600)


async def test_nonsense_changes_no_setting(start_node, admin):
    async with start_node() as node:
        with pytest.raises(grpc.aio.AioRpcError, match="at least 1"):
            await admin(node, "UpdateLadder", settings={"full_speed_games": 7, "records_kept": 0})
        assert (await admin(node, "UpdateLadder")).ladder.full_speed_games == 5000
