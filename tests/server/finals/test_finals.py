from collections import Counter

import pytest

from hearts_arena.errors import UserError
from hearts_arena.v1 import contest_pb2 as pb
from hearts_server.core.errors import Conflict
from hearts_server.finals import runner
from hearts_server.hosting.limits import HostingOptions
from tests.support.ladders import logged, quick_ladder
from tests.support.organiser import ask, ended_finals, enrol, finals_when, organise
from tests.support.seeding import Seeder
from tests.support.streams import silent, standings
from tests.support.uploads import Author, needs_sandbox

NO_UPLOADS = HostingOptions(is_wanted=False)


@pytest.fixture(autouse=True)
def quick_to_learn(monkeypatch):
    monkeypatch.setattr(runner, "_LEARNING_SECONDS", 0)


@pytest.mark.slow
async def test_an_absent_bot_holds_nobody_up_and_is_reported(store, start_node, bots):
    seeder = Seeder(store, await quick_ladder(store))
    weak, strong, gone = (
        await seeder.enter("weak", "cy"),
        await seeder.enter("strong", "cy"),
        await seeder.enter("x", "di"),
    )
    await seeder.finish([strong, gone, weak, await seeder.enter("y", "di")], 3)
    async with start_node(hosting=NO_UPLOADS) as node:
        ada = await bots.join_and_connect(node.grpc, "ada", capacity=4)
        await bots.join_and_connect(node.grpc, "bob", capacity=4)
        started = (await organise(node, "Contest.StartFinals", games=7, wait_seconds=0.5)).finals
        assert [(f.account.owner, f.bot, f.absent) for f in started.finalists] == [
            *[("ada", "raw", False), ("bob", "raw", False), ("cy", "strong", True), ("di", "x", True)]
        ]
        ended = await ended_finals(node)
        assert (ended.state, ended.games_each, ended.games) == (pb.FINALS_STATE_ENDED, 8, 14)
        assert [each.missed for each in ended.finalists] == [0, 0, 8, 8]
        rows = (await standings(node.grpc, ladder="main-finals")).standings
        assert [(row.games, row.absent, row.provisional) for row in rows] == [(8, False, False)] * 5 + [
            (8, True, False)
        ] * 2
        results = await logged(store, await store.ladders.named("main-finals"))
        is_whole = [not any(seat.forfeited for seat in result.seats) for result in results]
        assert is_whole == sorted(is_whole, reverse=True)
        grades = (await organise(node, "Contest.ListGrades")).grades
        assert [each.status for each in grades] == [pb.GRADE_STATUS_RANKED] * 2 + [pb.GRADE_STATUS_ABSENT] * 2
        await ada.nth("rated", len(ada.all("rated")) + 10)  # The ladder plays again, and the finals stay as they are.
        assert (await standings(node.grpc, ladder="main-finals")).standings == rows


async def test_the_entry_is_the_bot_with_the_highest_elo_even_if_it_is_provisional(store, start_node):
    seeder = Seeder(store, await quick_ladder(store))
    old, new, _ = [await seeder.enter(name, "ada") for name in ("old", "new", "unplayed")]
    others = await seeder.table("abc")
    await seeder.finish([*others, old], 100)
    await seeder.finish([new, *others], 10)
    async with start_node(hosting=NO_UPLOADS) as node:
        plan = await organise(node, "Contest.StartFinals", plan_only=True)
    assert plan.finals.finalists[0].bot == "new" and "1 owner rests on few games" in plan.warnings[0]


async def test_a_latecomer_gets_all_its_games(store, start_node, bots):
    await quick_ladder(store, house=())
    async with start_node(hosting=NO_UPLOADS) as node:
        ada = await bots.join_and_connect(node.grpc, "ada")
        await ada.leave()
        await organise(node, "Contest.StartFinals", games=4)
        with pytest.raises(UserError, match="still running, with 0 of 4 games"):
            await organise(node, "Contest.ListGrades")
        with pytest.raises(UserError, match="are running"):
            await organise(node, "Contest.StartFinals")
        assert (
            "connect, on main"
            in (await (await bots.connect(node.grpc, token=ada.token, ladder="main-finals")).ended())[1]
        )
        await bots.connect(node.grpc, token=ada.token)
        assert [each.missed for each in (await ended_finals(node)).finalists] == [0]


async def test_cancelled_finals_void_their_games_and_give_no_grades(store, start_node, bots):
    await quick_ladder(store, house=())
    async with start_node(hosting=NO_UPLOADS) as node:
        with pytest.raises(UserError, match="no bots for finals"):
            await organise(node, "Contest.StartFinals")
        ada = await bots.join_and_connect(node.grpc, "ada", policy=silent)
        await organise(node, "Contest.StartFinals")
        await ada.nth("prompt")
        assert (await organise(node, "Contest.CancelFinals")).finals.state == pb.FINALS_STATE_CANCELLED
        assert (await ada.nth("voided")).message == "the finals were cancelled"
        assert (await organise(node, "Contest.ListGrades")).ladder == "main"
        short, long = [(await organise(node, "Contest.StartFinals", hours=h, plan_only=True)).finals for h in (1, 10)]
        assert short.name == "main-finals-2" and not (await store.ladders.named("main")).running_finals
        assert 1800 < short.estimated_seconds <= 3600 and long.games_each > 9 * short.games_each


async def test_a_slot_is_one_games_at_a_time_and_is_rated_once(store):
    seeder = Seeder(store, ladder := await quick_ladder(store))
    await store.games.renew_lease("node", 600)
    await store.games.claim("node", ladder, "first", [], 9)
    with pytest.raises(Conflict):
        await store.games.claim("node", ladder, "rival", [], 9)
    assert (await store.finals.slots(ladder.id)).running == [9]
    await store.games.void("first")
    assert (await store.finals.slots(ladder.id)).running == []
    await store.games.claim("node", ladder, "again", [], 9)
    await store.games.settle(ladder.id, "again", 1, seeder.in_order(await seeder.table()), "{}")
    assert (await store.finals.slots(ladder.id)).played == b"\0\x40"
    with pytest.raises(Conflict):
        await store.games.claim("node", ladder, "late", [], 9)


@needs_sandbox
@pytest.mark.slow
async def test_two_nodes_with_few_places_play_each_game_once_with_frozen_code(store, start_node):
    ladder, few = await quick_ladder(store, full_speed_games=1), HostingOptions(bots_at_once=1)
    async with start_node(hosting=few) as node, start_node(hosting=few) as other:
        authors = [Author(node.grpc, each.token) for each in await enrol(node, *[(f"s {n}", f"{n}") for n in range(6)])]
        versions = [await author.enter(top=f"# {author.token}") for author in authors]
        # The last one's files are gone, so it cannot start.
        broken = await store.uploads.upload(ladder.id, versions[-1].version_id)
        await store._db.redis.delete(store._db.keys.archive(broken.digest))
        await organise(node, "Contest.StartFinals", games=8, wait_seconds=0)
        await authors[0].enter(play="return max(view.legal)")
        await finals_when(other, lambda finals: finals.played)
        ended = await ended_finals(other)
        assert [(each.version_number, each.missed) for each in ended.finalists] == [(1, 0)] * 5 + [(1, 8)]
        results = await logged(store, await store.ladders.named("main-finals"))
        seats = Counter((seat.version, index) for result in results for index, seat in enumerate(result.seats))
        assert len(seats) == 9 * 4 and set(seats.values()) == {2}
        assert sum(seat.forfeited + seat.faults for result in results for seat in result.seats) == 8
        with pytest.raises(UserError, match="entries are frozen"):
            await ask(node, "Bot.RetireBot", authors[0].token, name={"ladder": "main-finals", "bot": "bot"})
