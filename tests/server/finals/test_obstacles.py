"""What goes wrong around finals costs no entry a game, and the organiser is told."""

import asyncio
import errno
import time

import pytest

from hearts_arena.errors import UserError
from hearts_server.core.errors import Unavailable
from hearts_server.core.model import HostingStatus, Ladder, LadderLoad, NodeStatus, VersionKind
from hearts_server.finals import runner
from hearts_server.finals.plan import FinalsRequest, plan_finals
from hearts_server.finals.progress import failing_everywhere, gathering_place, obstacles
from hearts_server.hosting.limits import HostingOptions
from tests.support.ladders import quick_ladder
from tests.support.organiser import ended_finals, organise
from tests.support.seeding import Seeder
from tests.support.uploads import Author, needs_sandbox, refused
from tests.support.waiting import eventually

NO_UPLOADS = HostingOptions(is_wanted=False)


@pytest.fixture(autouse=True)
def quick_to_learn(monkeypatch):
    monkeypatch.setattr(runner, "_LEARNING_SECONDS", 0)


async def warned(node, text):
    async def found():
        return any(text in each for each in (await organise(node, "Contest.GetFinals")).warnings)

    await eventually(found)


@needs_sandbox
@pytest.mark.parametrize(
    "step",
    [
        "hearts_server.hosting.workspace._open_folder",
        "hearts_arena.loading.archive._make",
        "hearts_server.hosting.sandbox.bubblewrap.Sandbox.start",
    ],
)
@pytest.mark.slow
async def test_finals_wait_for_a_full_disk(store, start_node, monkeypatch, step):
    failures = []

    def fail(*arguments):
        failures.append(step)
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("hearts_server.hosting.upload_run._OUTAGE_SECONDS", 0.02)
    await quick_ladder(store, house=(), full_speed_games=1)
    async with start_node() as node:
        author = await Author.joining(node, "ada")
        await author.enter()
        with monkeypatch.context() as full:
            full.setattr(step, fail)
            await organise(node, "Contest.StartFinals", games=4, wait_seconds=0)
            await warned(node, "No space left on device")
            await eventually(lambda: len(failures) > 30)
            assert "No space left on device" in " ".join((await organise(node, "Admin.GetStatus")).warnings)
            if "archive" not in step:
                assert "No space left" in await refused(author.submit(top="# new"), "UNAVAILABLE")
        assert [each.missed for each in (await ended_finals(node)).finalists] == [0]
        assert "No space" not in " ".join((await organise(node, "Admin.GetStatus")).warnings)


@needs_sandbox
async def test_finals_with_no_host_say_so(store, start_node):
    await quick_ladder(store, house=(), full_speed_games=1)
    async with start_node(hosting=NO_UPLOADS) as node:
        async with start_node() as host:
            await (await Author.joining(host, "ada")).enter()
            await organise(host, "Contest.StartFinals", games=4000)
        await warned(node, "no node runs uploads")


@needs_sandbox
@pytest.mark.slow
async def test_uploads_from_before_the_deadline_enter_in_order_and_are_waited_for(store, start_node):
    ladder = await quick_ladder(store, house=(), full_speed_games=1)
    async with start_node() as node:
        author = await Author.joining(node, "ada")

        def on_trial():
            return node.cluster.status().hosting.on_trial.get(ladder.id)

        slow = asyncio.create_task(author.enter(top="import time; time.sleep(2)"))
        await eventually(lambda: on_trial() == 1)
        quick = asyncio.create_task(author.enter())
        await eventually(lambda: on_trial() == 2)
        await organise(node, "Contest.SetDeadline", deadline={"at": int(time.time()), "time_zone": "UTC"})
        with pytest.raises(UserError, match="2 uploads from before the deadline"):
            await organise(node, "Contest.StartFinals")
        assert [(await each).number for each in (slow, quick)] == [1, 2]
        (entry,) = (await organise(node, "Contest.StartFinals", plan_only=True)).finals.finalists
        assert entry.version_number == 2


@needs_sandbox
@pytest.mark.slow
async def test_faults_in_finals_reach_the_log(store, start_node):
    await quick_ladder(store, house=(), full_speed_games=1)
    async with start_node() as node:
        author = await Author.joining(node, "ada")
        # The trial seats it first.
        await author.enter(play="return 1 / 0 if view.seat == 3 and len(view.hand) == 13 else view.legal[0]")
        await organise(node, "Contest.StartFinals", games=4)
        await ended_finals(node)
        finals = await store.ladders.named("main-finals")
        games = {result.game_id for result in await store.games.results(finals.id, 0, 10)}

        async def is_logged():
            return any(each.game_id in games and "trick 1" in each.text for each in (await author.logs()).entries)

        await eventually(is_logged)


async def test_a_bot_disqualified_while_finals_are_planned_stays_out(store, start_node):
    seeder = Seeder(store, ladder := await quick_ladder(store))
    await seeder.enter("cheat", "cy")
    async with start_node(hosting=NO_UPLOADS) as node:
        plan = await plan_finals(store, await node.ladders.get("main"), [], FinalsRequest())
        await store.ladders.mark(ladder.id, plan.entrants[0][0].id, "disqualified")
        with pytest.raises(Unavailable, match="try again"):
            await plan.start(store.finals)


@pytest.mark.slow
async def test_time_without_redis_is_no_part_of_the_wait(store, start_node, bots, monkeypatch):
    await quick_ladder(store, house=())
    async with start_node(hosting=NO_UPLOADS) as node:
        ada = await bots.join_and_connect(node.grpc, "ada")
        await ada.leave()
        slots, reads = node.store.finals.slots, []

        async def with_an_outage(ladder_id):
            reads.append(ladder_id)
            if 1 < len(reads) < 8:  # Each is half a second.
                raise Unavailable("Redis is away")
            return await slots(ladder_id)

        monkeypatch.setattr(node.store.finals, "slots", with_an_outage)
        await organise(node, "Contest.StartFinals", games=4, wait_seconds=3)
        await eventually(lambda: len(reads) > 8)
        await bots.connect(node.grpc, token=ada.token)
        assert [each.missed for each in (await ended_finals(node)).finalists] == [0]


async def test_a_caller_that_gives_up_leaves_the_scoreboard_running(store, start_node, monkeypatch):
    seeder = Seeder(store, await quick_ladder(store))
    async with start_node(hosting=NO_UPLOADS) as node:
        board, has_begun, may_end = (await node.ladders.get("main")).scoreboard, asyncio.Event(), asyncio.Event()
        fit_of = board.fit_of

        async def slow_fit(*arguments):
            has_begun.set()
            await may_end.wait()
            return await fit_of(*arguments)

        monkeypatch.setattr(board, "fit_of", slow_fit)
        await seeder.finish(table := await seeder.table())
        await has_begun.wait()
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(board.catch_up(), 0.2)
        may_end.set()
        await seeder.finish(table)
        await eventually(lambda: board.tally.games == 2)


def report(name, address="", bots=0, **hosting):
    return NodeStatus(
        id=name,
        beat=1,
        address=address,
        draining=False,
        bots=bots,
        tables=0,
        unsettled=0,
        ladders={"id": LadderLoad(bots, bots)},
        hosting=HostingStatus(**hosting),
    )


def test_an_upload_is_absent_only_if_no_sound_host_can_start_it():
    nodes = [report("a", cores=1, failing=["x", "y"]), report("b", cores=1, failing=["y"]), report("c")]
    assert failing_everywhere([*nodes, report("d", cores=1, trouble="full")]) == {"y"}


def test_remote_bots_that_cannot_be_gathered_are_reported():
    ladder, remote = Ladder("id", "main"), [VersionKind.REMOTE]
    assert not obstacles([report("a", "a:1", 3), report("b", "b:1", 1), report("c")], ladder, remote)
    for address in ("", "a:1"):
        nodes = [report("a", "a:1", 3), report("b", address, 1)]
        assert "--advertise" in obstacles(nodes, ladder, remote)[0] and gathering_place(nodes, ladder) == "a"
