"""These tests claim and settle games on a real Redis."""

import asyncio
from random import Random

import pytest

from hearts_arena.errors import UserError
from hearts_server.core.errors import OverLimit, Unavailable
from hearts_server.core.model import Ladder
from hearts_server.ladder.lease import Lease
from hearts_server.rating.results import START_ELO, SeatResult, running_changes
from hearts_server.store.store import open_store
from tests.support.ladders import quick_ladder
from tests.support.seeding import Seeder
from tests.support.waiting import eventually

LADDER = Ladder("L", "main")
SEATS = [SeatResult("a", 1), SeatResult("b", 2), SeatResult("c", 3), SeatResult("d", 4)]


@pytest.fixture
async def games(store):
    await store.games.renew_lease("node", 600)
    return store.games


async def play(games, game_id, seats=SEATS):
    await games.claim("node", LADDER, game_id, ["owner"])
    return await games.settle("L", game_id, 9, seats, "{}")


async def held(store):
    return await store._db.redis.hlen(store._db.keys.claims), await store._db.redis.hgetall(store._db.keys.holders)


async def test_a_game_is_settled_once_however_often_it_is_sent(store, games):
    await games.claim("node", LADDER, "g", ["owner"])
    await games.claim("node", LADDER, "g", ["owner"])
    assert await held(store) == (1, {b"L:owner": b"1"})
    answers = await asyncio.gather(*(games.settle("L", "g", 9, SEATS, '{"id": "g"}') for _ in range(20)))
    await games.void("g")
    assert len(set(answers)) == 1 and answers[0].result.changes == (16, 5.33, -5.33, -16)
    assert await games.results("L", 0, 10) == [answers[0].result]
    assert await store.history.records(["g"]) == ['{"id": "g"}'] and await held(store) == (0, {})
    with pytest.raises(Unavailable, match="ended"):
        await games.claim("node", LADDER, "g", ["owner"])


async def test_games_that_end_together_lose_no_update(games):
    rng = Random(0)
    tables = [[SeatResult(rng.choice("abcdef"), rng.randint(1, 4)) for _ in range(4)] for _ in range(200)]
    await asyncio.gather(*(play(games, f"g{number}", seats) for number, seats in enumerate(tables)))
    log, ratings = await games.results("L", 0, 1000), {}
    assert [result.number for result in log] == list(range(1, 201))
    for result in log:
        for version, change in running_changes(ratings, result.seats).items():
            ratings[version] = ratings.get(version, START_ELO) + change
        assert result.running == pytest.approx([ratings[seat.version] for seat in result.seats], abs=0.006)
    assert sum(ratings.values()) == pytest.approx(6 * START_ELO)


async def test_a_void_game_cannot_be_settled_or_claimed_again(store, games):
    await games.claim("node", LADDER, "g", ["owner"])
    await games.void("g")
    assert await games.settle("L", "g", 9, SEATS, "{}") is None
    with pytest.raises(Unavailable, match="ended"):
        await games.claim("node", LADDER, "g", ["owner"])
    assert await games.results("L", 0, 10) == [] and await held(store) == (0, {})


async def test_a_claim_past_an_owners_limit_takes_no_seat(store, games):
    small = Ladder("L", "main", games_per_owner=1)
    await games.claim("node", small, "g1", ["busy"])
    with pytest.raises(OverLimit):
        await games.claim("node", small, "g2", ["free", "busy"])
    assert await held(store) == (1, {b"L:busy": b"1"})


async def test_an_expired_lease_voids_nothing_until_it_is_reaped(store, games):
    for game_id in ("early", "late"):
        await games.claim("node", LADDER, game_id, ["owner"])
    await games.renew_lease("alive", 600)
    await games.claim("alive", LADDER, "other", ["owner"])
    await games.renew_lease("node", 0)
    with pytest.raises(Unavailable, match="lease"):
        await games.claim("node", LADDER, "new", ["owner"])
    assert await games.settle("L", "early", 9, SEATS, "{}") is not None
    assert await games.reap() == 1
    assert await games.settle("L", "late", 9, SEATS, "{}") is None
    assert await held(store) == (1, {b"L:owner": b"1"})


async def test_a_node_reaps_only_after_a_full_lease_in_touch_with_redis(store, games):
    await games.claim("node", LADDER, "g", ["owner"])
    await games.renew_lease("node", 0)
    reaper = Lease("reaper", store, lambda: None, seconds=0.5)
    await reaper.renew()
    assert (await held(store))[0] == 1

    async def reaped():
        await reaper.renew()
        return await held(store) == (0, {})

    await eventually(reaped)


async def test_a_lease_that_is_given_up_is_not_renewed(store):
    lease = Lease("leaver", store, lambda: None)
    await lease.renew()
    await asyncio.gather(lease.renew(), lease.give_up(), lease.renew())
    with pytest.raises(UserError, match="lease of this node has run out"):
        await store.games.claim("leaver", LADDER, "g", ["owner"])


async def test_three_forfeits_in_a_row_bench_a_version(games):
    forfeit = [*SEATS[:3], SeatResult("d", 4, forfeited=True)]
    for number, seats in enumerate([forfeit, forfeit, SEATS, forfeit, forfeit]):
        assert (await play(games, f"g{number}", seats)).benched_for == (0, 0, 0, 0)
    assert (await play(games, "third", forfeit)).benched_for == pytest.approx((0, 0, 0, 60), abs=5)


async def test_data_of_a_newer_format_is_refused(store, redis_url, prefix):
    await store._db.redis.set(store._db.keys.format, 2)
    with pytest.raises(UserError, match=r"format '2'.*Upgrade"):
        async with open_store(redis_url, prefix):
            pass


async def test_a_damaged_record_counts_as_dropped(store, caplog):
    seeder = Seeder(store, await quick_ladder(store))
    table = await seeder.table()
    sound, damaged = [(await seeder.play(table)).id for _ in range(2)]
    await store._db.redis.setrange(store._db.keys.record(damaged), 20, bytes(50))
    assert list(map(bool, await store.history.records([sound, damaged]))) == [True, False]
    assert [record.game for record in caplog.records] == [damaged]
