"""These tests cover trials, versions, quotas and logs, on a node with real sandboxes."""

import asyncio

import grpc
import pytest

from hearts_arena.v1 import bots_pb2 as pb
from hearts_server.core.errors import Unavailable
from hearts_server.hosting import trial
from hearts_server.hosting.limits import HostingOptions
from tests.support.ladders import logged, quick_ladder
from tests.support.streams import illegal, standings
from tests.support.uploads import Author, bot_code, games_of, needs_sandbox, refused, zip_of
from tests.support.waiting import eventually

pytestmark = needs_sandbox


async def test_a_broken_upload_is_refused_with_its_cause_and_the_last_good_version_plays_on(store, start_node):
    await quick_ladder(store)
    async with start_node() as node:
        ada, live = await Author.joining(node, "ada"), await node.ladders.get("")
        good = await ada.enter(play="time.sleep(0.01); return view.legal[0]", top="import time")
        raising = await ada.submit(play="return view.legal[0] if len(view.tricks) < 5 else 1 / 0")
        assert raising.refusal == "it faulted in round 1, trick 6: ZeroDivisionError: division by zero"
        assert raising.output.count('File "/bot/bot.py", line 9, in play') == 1 and "hearts_arena" not in raising.output
        cheating = await ada.submit(pass_cards="return view.hand[:1] * 3")
        assert cheating.refusal.startswith("it faulted in round 1, the pass")
        missing = await ada.submit(top="import absent_library")
        assert "status 1 before it connected" in missing.refusal and "`hearts hosting` lists" in missing.output
        crashing = await ada.submit(top="import os", play="os.abort()")
        assert crashing.refusal == "its process ended by the signal SIGABRT"
        assert "no zip or tar.gz" in await refused(ada.send(b"not an archive"), "INVALID_ARGUMENT")
        assert "ended after 2 of" in await refused(ada.send(b"PK", size=3), "INVALID_ARGUMENT")
        assert "longer than" in await refused(ada.send(b"PK", size=1), "INVALID_ARGUMENT")
        assert "64 MiB" in await refused(ada.send(b"PK", size=1 << 30), "RESOURCE_EXHAUSTED")
        for program, cause in ((b"MZ", "built for Windows"), (b"#!/bin/sh\r\n", "Windows line endings")):
            assert cause in await refused(
                ada.send(zip_of({"bot.toml": 'run = ["./it"]', "it": program})), "INVALID_ARGUMENT"
            )
        assert "house" in await refused(ada.submit("house:steady"), "INVALID_ARGUMENT")
        assert [(each.version_id, each.active) for each in await ada.versions()] == [(good.version_id, True)]
        before = games_of(live, good)
        await eventually(lambda: games_of(live, good) > before)


async def test_a_slow_bot_is_not_kept_waiting_for_a_whole_trial_game(store, start_node, monkeypatch):
    monkeypatch.setattr(trial, "THINKING_SECONDS", 0.2)
    await quick_ladder(store)
    async with start_node() as node:
        ada = await Author.joining(node, "ada")
        await ada.enter(top="import time", play="time.sleep(0.1); assert len(view.tricks) < 12; return view.legal[0]")


@pytest.mark.slow
async def test_a_bot_that_never_connects_is_refused_at_the_limit(start_node):
    async with start_node(hosting=HostingOptions(start_seconds=0.5)) as node:
        response = await (await Author.joining(node, "ada")).submit(top="import time; time.sleep(100)")
    assert response.refusal == "it did not connect within the limit of 0.5 s"


@pytest.mark.slow
async def test_versions_keep_their_own_results_and_an_owner_can_go_back_or_retire(store, start_node):
    ladder = await quick_ladder(store, games_per_owner=2)
    code = {
        "members": "def setup(cls, params): cls.mark = params['mark']",
        "play": "print(self.mark); return view.legal[0]",
    }
    async with start_node() as node:
        ada, live = await Author.joining(node, "ada"), await node.ladders.get("")

        async def plays(version):
            before = games_of(live, version)
            await eventually(
                lambda: games_of(live, version) > before and live.queue.connected_versions == {version.version_id}
            )

        first = await ada.enter(params={"mark": "one"}, **code)
        await plays(first)
        repacked = await ada.send(zip_of({"wrapper/bot.py": bot_code(**code)}), "BOT", params={"mark": "one"})
        assert (repacked.is_new, repacked.version.number) == (False, 1)
        second = await ada.enter(params={"mark": "two"}, **code)
        await plays(second)
        assert live.scoreboard.directory.versions[second.version_id].predecessor == first.version_id
        (row,) = [row for row in (await standings(node.grpc)).standings if row.owner == "ada"]
        assert row.version_id == second.version_id
        played_by = {result.game_id: {seat.version for seat in result.seats} for result in await logged(store, ladder)}
        for version, mark in ((first, "one"), (second, "two")):
            await ada.logged(mark)
            entries = [each for each in (await ada.logs()).entries if mark in each.text]
            assert {each.version_number for each in entries} == {version.number}
            assert all(version.version_id in played_by[each.game_id] for each in entries if each.game_id in played_by)

        await ada.activate(1)
        await plays(first)
        assert "1 to 2" in await refused(ada.activate(3), "NOT_FOUND")
        await ada.retire()
        await eventually(lambda: not live.queue.connected_versions)
        await live.scoreboard.catch_up()
        assert {row.owner for row in (await standings(node.grpc)).standings} == {"house"}
        listed = await ada.versions()
        assert [(each.number, each.active, each.retired) for each in listed] == [(1, False, True), (2, False, True)]
        assert all(each.games and each.low < each.elo < each.high and not each.faults for each in listed)
        await ada.activate(2)
        await plays(second)


async def test_a_remote_bots_faults_are_for_its_owner_and_the_organiser_alone(store, start_node, bots, tmp_path):
    await quick_ladder(store)
    async with start_node() as node:
        ada, eve = await Author.joining(node, "ada"), await Author.joining(node, "eve")
        bot = await bots.connect(node.grpc, "bot", token=ada.token, version="v1", policy=illegal)
        await bot.nth("benched")
        game_id = (await bot.nth("rated")).game_id

        async def whole():
            entries = (await ada.logs(game_id=game_id)).entries
            return len(entries) == 4 and entries

        entries = await eventually(whole)
        await ada.logged("Benched")
        assert entries[0].text == "Forfeit: 3 faults in one game." and "round 1, the pass" in entries[-1].text
        page = await ada.logs(game_id=game_id, page_size=3)
        rest = await ada.logs(game_id=game_id, page_token=page.next_page_token)
        assert [*page.entries, *rest.entries] == list(entries) and not rest.next_page_token

        admin_token = (tmp_path / "data" / "admin-token").read_text().strip()
        assert (await Author(node.grpc, admin_token, "ADA").logs("", game_id=game_id)).entries == entries
        assert "--owner" in await refused(Author(node.grpc, admin_token).logs(), "INVALID_ARGUMENT")
        await refused(eve.logs(), "NOT_FOUND")
        for token, code in ((eve.token, "PERMISSION_DENIED"), ("", "UNAUTHENTICATED")):
            other = Author(node.grpc, token, "ada")
            for call in (other.logs, other.versions, other.retire, other.submit, lambda it=other: it.activate(1)):
                await refused(call(), code)
        (version,) = await ada.versions()
        assert (version.label, version.kind, version.active) == ("v1", pb.VERSION_KIND_REMOTE, True)


async def test_a_connected_bot_that_is_retired_finishes_and_is_told(store, start_node, bots):
    await quick_ladder(store)
    async with start_node() as node:
        ada = await Author.joining(node, "ada")
        bot = await bots.connect(node.grpc, "bot", token=ada.token)
        await bot.nth("rated")
        await ada.retire()
        code, message = await bot.ended()
        assert code is grpc.StatusCode.PERMISSION_DENIED and "retired" in message
        assert len(bot.all("game_started")) == len(bot.all("rated"))
        await (await bots.connect(node.grpc, "bot", token=ada.token)).nth("rated", 3)


async def test_refused_uploads_count_toward_the_hourly_quota(store, start_node):
    await quick_ladder(store, uploads_per_hour=2)
    async with start_node() as node:
        ada, bob = await Author.joining(node, "ada"), await Author.joining(node, "bob")
        for author in (ada, ada, bob):
            await refused(author.send(b"?"), "INVALID_ARGUMENT")
        assert "2 times an hour" in await refused(ada.submit(), "RESOURCE_EXHAUSTED")


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (None, "bubblewrap is not installed"),
        ("echo bubblewrap 0.4.1", "0.4.1 is too old: install bubblewrap 0.8"),
        (
            '[ "$1" = --version ] && echo bubblewrap 0.9.0 && exit; echo "bwrap: No permissions" >&2; exit 1',
            "(bwrap: No permissions). Allow user namespaces",
        ),
    ],
)
async def test_with_no_sandbox_a_node_refuses_uploads_and_serves_remote_bots(
    script, cause, store, start_node, bots, tmp_path, monkeypatch, caplog
):
    if script:
        (tmp_path / "bwrap").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    await quick_ladder(store)
    async with start_node() as node:
        ada = await Author.joining(node, "ada")
        assert cause in await refused(ada.submit(top=f"open({str(tmp_path / 'ran')!r}, 'w')"), "FAILED_PRECONDITION")
        assert cause in (await ada.call("GetHosting", pb.GetHostingRequest())).problem
        await (await bots.connect(node.grpc, token=ada.token)).nth("rated")
    assert cause in caplog.text and not (tmp_path / "ran").exists()


@pytest.mark.sandbox
@pytest.mark.parametrize("drains", [True, False])
@pytest.mark.slow
async def test_a_node_that_stops_never_blames_the_upload_on_trial(store, start_node, drains):
    await quick_ladder(store)
    async with start_node() as node:
        author = await Author.joining(node, "ada")
        sending = asyncio.create_task(author.submit(top="import time; time.sleep(0.5)"))
        await eventually(lambda: node.pool.on_trial)
        if drains:
            await node.cluster.drain()
        node.referee.dismiss(Unavailable("the node is shutting down"))
        if drains:
            assert (await sending).is_new
        else:
            assert "no fault of the bot" in await refused(sending, "UNAVAILABLE")
