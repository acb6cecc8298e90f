"""These tests run many uploads on few cores."""

import asyncio
import os
import sys
import time
from contextlib import ExitStack

import pytest

from hearts_arena.processes.child import Child
from hearts_server.hosting import rotation, scheduler
from hearts_server.hosting.limits import HostingOptions
from tests.support.ladders import logged, quick_ladder
from tests.support.uploads import Author, games_of, needs_sandbox
from tests.support.waiting import eventually

BURN = """
    import os, time

    def burn(seconds):
        end = time.process_time() + seconds
        while time.process_time() < end:
            pass
"""


async def enter_many(node, count, **parts):
    authors = [await Author.joining(node, f"owner {number}") for number in range(count)]
    return await asyncio.gather(*(author.enter(**parts) for author in authors))


@needs_sandbox
@pytest.mark.slow
async def test_two_nodes_share_out_more_bots_than_they_have_places_for(store, start_node, monkeypatch):
    monkeypatch.setattr(scheduler, "SHORT_RUN_GAMES", 3)
    ladder = await quick_ladder(store)
    options = HostingOptions(bots_at_once=2)
    async with start_node(hosting=options) as one:
        first = await one.ladders.get("")
        first.queue.games_to_start = 0
        versions = await enter_many(one, 5)
        async with start_node(hosting=options) as two:
            second, first.queue.games_to_start, hosts = await two.ladders.get(""), 1000, set()

            def all_have_played():
                here, there = first.queue.connected_versions, second.queue.connected_versions
                assert len(here) <= 2 and len(there) <= 2 and not here & there
                hosts.update(live for live in (first, second) if live.queue.connected_versions)
                return all(games_of(first, version) for version in versions) and len(hosts) == 2

            await eventually(all_have_played, patience=150)
    assert not any(seat.faults or seat.forfeited for result in await logged(store, ladder) for seat in result.seats)


@needs_sandbox
@pytest.mark.slow
async def test_waiting_for_the_core_is_off_the_clock(store, start_node):
    ladder = await quick_ladder(store, clock=(1, 0))
    slow_pass = "os.environ['HEARTS_TABLES'] == '1' or burn(0.4); return view.hand[:3]"
    async with start_node(hosting=HostingOptions(cores=1)) as node:
        live = await node.ladders.get("")
        live.queue.games_to_start = 0
        await enter_many(node, 4, top=BURN, pass_cards=slow_pass)
        live.queue.games_to_start = 6
        await eventually(lambda: live.scoreboard.tally.games == 6)
    seats = [seat for result in await logged(store, ladder) for seat in result.seats]
    # The last of four to pass has waited for longer than its whole allowance.
    assert not any(seat.faults for seat in seats) and sum(seat.milliseconds >= 400 for seat in seats) >= 6


@needs_sandbox
@pytest.mark.slow
async def test_time_that_other_programs_take_from_a_bot_is_not_its_own(store, start_node):
    await quick_ladder(store, clock=(0.7, 0))
    think = """
        if not view.round_number:
            began, end = time.monotonic(), time.process_time() + 0.2
            while time.process_time() < end:
                pass
            self.took = time.monotonic() - began
        return view.hand[:3]
    """
    async with start_node(hosting=HostingOptions(cores=1)) as node:
        ada = await Author.joining(node, "ada")
        with ExitStack() as stack:
            for _ in range(4):
                burner = Child([sys.executable, "-c", "import time\nwhile time.process_time() < 20: pass"])
                stack.callback(burner.stop)
                os.sched_setaffinity(burner.pid, {max(os.sched_getaffinity(0))})
            response = await ada.submit(top="import time", pass_cards=think, play="raise Exception(self.took)")
    assert "trick 1: Exception" in response.refusal and float(response.refusal.split()[-1]) > 0.7


@needs_sandbox
@pytest.mark.slow
async def test_a_version_that_has_had_its_games_is_stopped_until_a_newcomer_needs_it(store, start_node, monkeypatch):
    monkeypatch.setattr(scheduler, "_IDLE_SECONDS", 1)
    ladder = await quick_ladder(store, full_speed_games=3)
    async with start_node() as node:
        live = await node.ladders.get("")
        veteran = await (await Author.joining(node, "ada")).enter()
        await eventually(lambda: games_of(live, veteran) >= 3 and not live.queue.connected_versions)
        slow = {"top": "import time", "play": "time.sleep(0.05); return view.legal[0]"}
        newcomer = await (await Author.joining(node, "bob")).enter(**slow)

        async def met():
            tables = [{seat.version for seat in result.seats} for result in await logged(store, ladder)]
            return any({veteran.version_id, newcomer.version_id} <= table for table in tables)

        await eventually(met)


@needs_sandbox
@pytest.mark.slow
async def test_a_bot_that_sleeps_gives_up_its_core_and_its_clock_runs_on(store, start_node):
    ladder = await quick_ladder(store, clock=(60, 0))
    asleep = "os.environ['HEARTS_TABLES'] == '1' or time.sleep(3600); return view.hand[:3]"
    async with start_node(hosting=HostingOptions(cores=1)) as node:
        live = await node.ladders.get("")
        sleeper = await (await Author.joining(node, "ada")).enter(top="import os, time", pass_cards=asleep)
        (session,) = await eventually(lambda: [each for each in live.queue.sessions if each.is_thinking])
        quick = await (await Author.joining(node, "bob")).enter()
        await eventually(lambda: games_of(live, quick) >= 20)
        (seat,) = session.seats.values()
        assert seat.seat.decisions == 1 and seat.elapsed(node.referee.clock.now()) > 0.1
        assert not games_of(live, sleeper)
    assert not any(seat.faults for result in await logged(store, ladder) for seat in result.seats)


@needs_sandbox
@pytest.mark.slow
async def test_a_bot_that_dozes_before_it_thinks_takes_none_of_anothers_time(store, start_node):
    ladder = await quick_ladder(store, clock=(0.3, 0))
    async with start_node(hosting=HostingOptions(cores=1)) as node:
        live = await node.ladders.get("")
        live.queue.games_to_start = 0
        await enter_many(node, 3, top=BURN, pass_cards="time.sleep(0.01); burn(0.15); return view.hand[:3]")
        live.queue.games_to_start = 12
        await eventually(lambda: live.scoreboard.tally.games >= 12)
    results = await logged(store, ladder)
    # Three at once on one core would each take 0.45 s.
    assert not any(seat.faults for result in results for seat in result.seats)
    assert sum(seat.milliseconds > 150 for result in results for seat in result.seats) >= 12


@needs_sandbox
@pytest.mark.slow
async def test_a_newcomer_starts_although_slow_bots_wait_for_every_place(store, start_node, monkeypatch):
    monkeypatch.setattr(rotation, "NEWCOMER_SECONDS", -60)
    await quick_ladder(store, clock=(3600, 0))
    asleep = "os.environ['HEARTS_TABLES'] == '1' or time.sleep(3600); return view.hand[:3]"
    async with start_node(hosting=HostingOptions(bots_at_once=7)) as node:
        live = await node.ladders.get("")
        await enter_many(node, 7, top="import os, time", pass_cards=asleep)
        await eventually(lambda: sum(bool(session.seats) for session in live.queue.sessions) == 6)
        live.queue.games_to_start, newest = 0, max(v.created for v in live.scoreboard.directory.versions.values())
        await eventually(lambda: time.time() > newest + 1)
        version = await (await Author.joining(node, "ada")).enter()
        await eventually(lambda: version.version_id in live.scoreboard.directory.versions)
        monkeypatch.setattr(rotation, "NEWCOMER_SECONDS", 3600)
        live.queue.games_to_start = 1000
        await eventually(lambda: games_of(live, version) > scheduler.SHORT_RUN_GAMES + 50)
        assert len(live.queue.sessions) <= 7


@needs_sandbox
@pytest.mark.slow
async def test_an_upload_that_is_taken_off_before_its_first_game_can_come_back_at_once(store, start_node, monkeypatch):
    monkeypatch.setattr(scheduler, "_PLAN_SECONDS", 3600)  # The run ends before the scheduler hears why.
    monkeypatch.setattr(scheduler, "_RETRY_SECONDS", 3600)
    await quick_ladder(store, house=())
    async with start_node() as node:
        live, ada = await node.ladders.get(""), await Author.joining(node, "ada")

        def is_started():
            if not live.queue.connected_versions:
                node.scheduler.look_at(live)
            return live.queue.connected_versions

        await ada.enter()
        await eventually(is_started)
        await ada.retire()
        await eventually(lambda: not live.queue.connected_versions and not node.scheduler._held)
        await ada.activate(1)
        await eventually(is_started)
