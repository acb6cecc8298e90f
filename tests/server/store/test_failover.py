"""These tests check what a node does when Redis's primary changes, or comes back without its newest writes."""

import signal
from contextlib import suppress

import pytest

from hearts_server.core.errors import Unavailable
from hearts_server.ladder import rated_games
from hearts_server.store import database
from hearts_server.store.store import open_store
from tests.support.ladders import logged, quick_ladder
from tests.support.redis_servers import RedisServer
from tests.support.relay import Relay
from tests.support.seeding import Seeder
from tests.support.streams import first_legal, silent
from tests.support.waiting import eventually, until


@pytest.fixture
def pair(tmp_path):
    with (
        RedisServer(tmp_path / "a") as primary,
        RedisServer(tmp_path / "b", f"replicaof 127.0.0.1 {primary.port}") as replica,
    ):
        until(primary.has_replica)
        yield primary, replica


async def test_a_result_counts_only_once_a_replica_has_it(pair, monkeypatch):
    primary, replica = pair
    async with open_store(f"redis://127.0.0.1:{primary.port}") as store:
        seeder = Seeder(store, ladder := await quick_ladder(store))
        monkeypatch.setattr(database, "_REPLICA_MILLISECONDS", 20_000)
        table = await seeder.table()
        monkeypatch.setattr(database, "_REPLICA_MILLISECONDS", 300)
        replica.process.send_signal(signal.SIGSTOP)
        with pytest.raises(Unavailable, match="no replica"):
            await seeder.finish(table)
        (result,) = await logged(store, ladder)
        with pytest.raises(Unavailable, match="no replica"):
            await store.games.settle(ladder.id, result.game_id, 1, result.seats, "{}")
        replica.process.send_signal(signal.SIGCONT)
        monkeypatch.setattr(database, "_REPLICA_MILLISECONDS", 20_000)
        assert (await store.games.settle(ladder.id, result.game_id, 1, result.seats, "{}")).result == result


@pytest.mark.slow
async def test_nothing_is_rated_on_a_replaced_primary_that_lives_on(pair, tmp_path, prefix, start_node, bots):
    """Sentinel takes about 10 s to make a replica of the old primary, which accepts writes until then."""
    old, new = pair
    with RedisServer(tmp_path / "sentinel", f"sentinel monitor arena 127.0.0.1 {old.port} 1", sentinel=True) as watch:
        until(lambda: any(each["master-link-status"] == "ok" for each in watch.client.sentinel_slaves("arena")))
        async with start_node(redis=f"redis+sentinel://127.0.0.1:{watch.port}/arena") as node:
            ladder = (await node.ladders.get("")).settings
            bot = await bots.join_and_connect(node.grpc, "ada", capacity=4)
            await bot.nth("rated")
            watch.client.sentinel_failover("arena")
            await eventually(lambda: watch.client.sentinel_master("arena")["port"] == new.port)
            await bot.nth("rated", len(bot.all("rated")) + 10)
            await bot.leave()
            async with open_store(f"redis://127.0.0.1:{new.port}", prefix) as store:
                kept = {result.game_id for result in await logged(store, ladder)}
    assert {rated.game_id for rated in bot.all("rated")} <= kept


@pytest.mark.slow
@pytest.mark.parametrize("lag", ["catching up", "cut off"])
async def test_a_result_waits_for_a_replica_that_is_behind_and_could_be_promoted(pair, tmp_path, monkeypatch, lag):
    primary, replica = pair
    settings = f"sentinel monitor arena 127.0.0.1 {primary.port} 1", "sentinel down-after-milliseconds arena 3000"
    with RedisServer(tmp_path / "sentinel", *settings, sentinel=True) as watch:
        until(lambda: any(each["master-link-status"] == "ok" for each in watch.client.sentinel_slaves("arena")))
        async with open_store(f"redis+sentinel://127.0.0.1:{watch.port}/arena") as store:
            seeder = Seeder(store, await quick_ladder(store))
            table = await seeder.table()
            monkeypatch.setattr(database, "_REPLICA_MILLISECONDS", 300)
            primary.kill()
            if lag == "cut off":
                replica.client.config_set("masterauth", "wrong", "masteruser", "nobody")
            primary.start("--repl-diskless-sync-delay", 600)
            until(lambda: primary.client.info()["connected_slaves"] or lag == "cut off")
            await eventually(lambda: _is_counted(store))
            with pytest.raises(Unavailable, match="no replica"):
                await seeder.finish(table)

            replica.kill()
            until(lambda: watch.client.sentinel_slaves("arena")[0]["is_sdown"])
            until(lambda: not primary.client.info()["connected_slaves"])
            await store.nodes.count_replicas()
            await seeder.finish(table)


async def _is_counted(store):
    with suppress(Unavailable):
        await store.nodes.count_replicas()
        return True


async def test_a_node_frees_the_seats_of_ended_games_that_come_back(store, start_node, bots, monkeypatch):
    monkeypatch.setattr(rated_games, "_SWEEP_SECONDS", 0.01)
    ladder = await quick_ladder(store)
    await store.games.renew_lease("another", 600)
    await store.games.claim("another", ladder, "elsewhere", ["bob"])
    async with start_node() as node:
        bot = await bots.join_and_connect(node.grpc, "ada", policy=silent)
        prompt = await bot.nth("prompt")
        await store.games.claim(node.lease.node_id, ladder, "ended", ["cy"])

        async def only_running_games_are_claimed():
            return set(await store._db.redis.hkeys(store._db.keys.claims)) == {b"elsewhere", prompt.game_id.encode()}

        await eventually(only_running_games_are_claimed)
        assert not await store._db.redis.hexists(store._db.keys.holders, f"{ladder.id}:cy")
        bot.policy = first_legal
        await bot.answer(prompt)
        await bot.nth("rated", 20)
        assert not bot.all("voided")


async def test_durable_writes_that_are_cut_off_use_up_no_connection(pair):
    with Relay(f"127.0.0.1:{pair[0].port}") as relay:
        async with open_store(f"redis://{relay.address}") as store:
            for _ in range(store._db.redis.connection_pool.max_connections):
                relay.lose_reply_to = b"SCRIPT"
                with pytest.raises(Unavailable):
                    await store.games.settle("ladder", "game", 1, [], "{}")
            assert await store.games.count("ladder") == 0
