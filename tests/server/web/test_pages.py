"""These tests read what the pages say, in the states in which that is easy to get wrong."""

import re
import time
from dataclasses import replace
from pathlib import Path

import pytest

from hearts_arena import Rules
from hearts_server.core.model import ANCHOR, HOUSE_OWNER, Deadline, Finals, Schedule, VersionKind, new_game_id, new_id
from hearts_server.hosting.limits import HostingOptions
from hearts_server.rating.results import SeatResult
from hearts_server.services import Caller
from hearts_server.store import games
from hearts_server.web import throttling
from tests.support.ladders import quick_ladder
from tests.support.organiser import finals_when, organise
from tests.support.seeding import Seeder
from tests.support.streams import silent
from tests.support.uploads import bot_code, needs_sandbox, zip_of
from tests.support.visitors import Visitor, commands_of, links_of, words_of
from tests.support.waiting import eventually


@pytest.fixture(autouse=True)
def nothing_cached(monkeypatch):
    monkeypatch.setattr(throttling, "FRESH_SECONDS", 0)


async def shown(node, path="/", ladder=""):
    await (await node.ladders.get(ladder)).scoreboard.catch_up()
    return await Visitor(node.web).get(path)


async def test_a_key_goes_only_with_its_own_ladder_and_an_error_keeps_both(store, start_node):
    await quick_ladder(store, "class", link_key="secret")
    async with start_node() as node:
        for path in ("/", "/enter", "/rules", "/play", "/login", "/bots/nope", "/games/nope", "/nothing"):
            links = [
                each
                for each in links_of(await shown(node, f"{path}?ladder=class&key=secret"))
                if not re.match("#|/static|/proto|http", each)
            ]
            assert [each for each in links if "ladder=class&key=secret" not in each] == ["/"] * (path == "/"), path
            assert b"secret" not in (await shown(node, f"{path}?key=secret")).body
        replaced = await shown(node, "/?ladder=class&key=old")
        assert "This link has been replaced" in words_of(replaced) and "/login?ladder=class" in links_of(replaced)


async def test_every_command_names_the_pages_own_server_and_ladder(store, start_node):
    bot = await Seeder(store, await quick_ladder(store)).enter("a")
    async with start_node() as node:
        owner = await Visitor.signed_in(node.web, (await node.accounts.join(Caller(), "ada", ""))[1])
        commands = [
            each
            for path in ("/enter", f"/bots/{bot.id}", "/me?ladder=main")
            for each in commands_of(await owner.get(path))
        ]
    online = [each for each in commands if not re.match("pip |hearts (new|login|play mybot --games)", each)]
    assert len(online) == 4 and all(each.endswith(f" --server {node.grpc} --ladder main") for each in online)


async def test_a_void_game_says_why(store, start_node, bots):
    ladder = await quick_ladder(store)
    await store.games.renew_lease("gone", 600)
    await store.games.claim("gone", ladder, lost := new_game_id(), [])
    await store.games.renew_lease("gone", 0)
    await store.games.reap()
    async with start_node() as node:
        await bots.join_and_connect(node.grpc, "ada", "silent", policy=silent)
        (running, *_) = await eventually(lambda: list(node.referee.tables))
        assert "once it is rated" in words_of(await shown(node, f"/games/{running}"))
    await store.games.void(running)  # The sweep of claims gives no reason, and leaves the first.
    async with start_node() as node:
        for game_id, cause in ((lost, "the node that ran it stopped"), (running, "the node is shutting down")):
            assert f"was void, because {cause}" in words_of(await shown(node, f"/games/{game_id}"))
            answer = await shown(node, f"/api/games/{game_id}")
            assert answer.status == 404 and cause in answer.json["error"]


async def test_a_bot_with_three_seats_has_its_change_shown_once(store, start_node):
    seeder = Seeder(store, await quick_ladder(store))
    bot = await seeder.enter("a")
    async with start_node() as node:
        house = (await node.ladders.get("")).scoreboard.directory.house[ANCHOR].id
        seats = [SeatResult(version, place) for place, version in enumerate([house] * 3 + [bot.seat.version_id], 1)]
        await seeder.settle(game_id := new_game_id(), 1, seats, "")
        await store.ladders.update("main", lambda ladder: replace(ladder, records_kept=0))
        assert re.findall(r"[+\N{MINUS SIGN}]16\.0", words_of(await shown(node))) == ["+16.0", "\N{MINUS SIGN}16.0"]
        await store.history.drop_records(replace(seeder.ladder, records_kept=0))
        assert words_of(await shown(node, f"/games/{game_id}")).count("+16.0") == 1


async def test_a_disqualified_bot_and_its_games_say_so(store, start_node):
    seeder = Seeder(store, await quick_ladder(store))
    cheat, honest, *others = await seeder.table()
    record = await seeder.play([cheat, honest, *others])
    await store.ladders.mark(seeder.ladder.id, cheat.id, "disqualified")
    async with start_node() as node:
        own = words_of(await shown(node, f"/bots/{cheat.id}"))
        assert "disqualified" in own and "1 played" in own and not re.search("retired|games by version", own)
        for path in ("/", f"/games/{record.id}", f"/bots/{honest.id}", f"/bots/{cheat.id}"):
            words = words_of(await shown(node, path))
            assert re.search("no longer counts|count for nobody", words) and not re.search(r"\+\d+\.\d", words), path


async def test_a_version_lists_only_its_own_games(store, start_node, monkeypatch):
    monkeypatch.setattr(games, "_SORTED_PER_CALL", 2)
    seeder = Seeder(store, await quick_ladder(store))
    old, b, c, d = await seeder.table()
    new = await seeder.enter("a", version="2")

    async def numbers(query):
        return [game["number"] for game in (await shown(node, f"/api/bots/{old.id}/games?{query}")).json["games"]]

    async with start_node() as node:
        for order in ([old, b, c, d], [new, b, c, d], [b, old, c, d], [b, new, c, d], [old, b, c, d]):
            await seeder.finish(order)
        assert (await numbers("version=1"), await numbers("version=2")) == ([5, 3, 1], [4, 2])
        await seeder.finish([b, c, d, old])
        assert (await numbers("version=1&only=losses"), await numbers("")) == ([6, 3], [6, 5, 4, 3, 2, 1])
        assert await numbers("version=1&page_size=2&page_token=2") == [3, 1]
        page = await shown(node, f"/bots/{old.id}?version=2")
        assert "2 played by version 2" in words_of(page) and page.body.count(b'href="/games/') == 2


@pytest.mark.slow
async def test_only_the_current_finals_have_medals_and_only_for_clear_places_of_entries(store, start_node):
    parent = await quick_ladder(store)
    seeder = Seeder(store, parent)
    a, b, c = await seeder.table("abc")

    async def run_finals(name, is_cancelled=False):
        """The house wins, `a` is second, and the other two are level."""
        directory = await store.ladders.directory(parent)
        entries = [(bot, directory.versions[bot.active]) for bot in directory.listed if bot.name in (*"abc", ANCHOR)]
        plan = Finals(
            of="main",
            games=300 + is_cancelled,
            games_each=300,
            wait_seconds=1,
            estimated_seconds=1,
            started=time.time(),
            cancelled=is_cancelled,
        )
        finals = replace(parent, id=new_id(), name=name, finals=plan)
        await store.finals.start(await store.ladders.named("main"), finals, entries, Schedule([], []))
        await store.ladders.update("main", lambda ladder: replace(ladder, running_finals=""))
        versions = [directory.house[ANCHOR].id, *(bot.seat.version_id for bot in (a, b, c))]
        for _ in range(300):
            await Seeder(store, finals).settle(new_game_id(), 1, list(map(SeatResult, versions, (1, 2, 3, 3))), "{}")

    async def medals_and_words(name):
        page = await shown(node, f"/?ladder={name}", name)
        return re.findall(r"medal-(\d)", page.body.decode()), words_of(page)

    await store.ladders.enter(parent, HOUSE_OWNER, ANCHOR, VersionKind.HOUSE, "1")
    for name, is_cancelled in (("first", False), ("second", False), ("third", True)):
        await run_finals(name, is_cancelled)
    async with start_node() as node:
        first, second, third = [await medals_and_words(name) for name in ("first", "second", "third")]
        assert (first[0], second[0], third[0]) == ([], ["2"], [])
        assert "no longer count: second took their place" in first[1] and "The finals that count are second" in third[1]
        assert "that of its finals: second" in words_of(await shown(node))


async def test_an_empty_or_idle_ladder_says_what_is_so(store, start_node, bots):
    await quick_ladder(store, house=())
    await quick_ladder(store, "late", deadline=Deadline(1, "UTC"))
    await quick_ladder(store, "uploads", takes_remote=False)
    async with start_node() as node:
        assert "Play starts once 4 people have a bot online" in words_of(await shown(node))
        assert re.search("Nobody entered The deadline has passed", words_of(await shown(node, "/?ladder=late")))
        assert "this server cannot run any" in words_of(await shown(node, "/?ladder=uploads"))
        assert "submit" not in words_of(await shown(node, "/enter"))

        bot = await bots.join_and_connect(node.grpc, "ada", "alone")
        await eventually(lambda: node.referee.sessions)
        assert "needs bots of 4 different people, and 1 has one online" in words_of(await shown(node))
        await bot.leave()
        await eventually(lambda: all(session.has_left for session in node.referee.sessions))
        assert "no bot is online" in words_of(await shown(node))
        await store.ladders.mark(
            (await node.ladders.get("")).settings.id, node.referee.sessions[0].admission.bot, "retired"
        )
        assert "No entry is left on this ladder" in words_of(await shown(node))


@pytest.mark.parametrize(
    ("rules", "said", "unsaid"),
    [
        (Rules(), "to the left, then to the right, then across. Then", "variant|jack of diamonds|Left out"),
        (Rules(3, passing=False, target=50), "dealt 17 cards.*Left out.*No cards are passed.*reaches 50", "Pass three"),
        (
            Rules(6, queen_waits=True),
            "2 seats to the right, then across.*4C Whoever.*queen of spades waits",
            "takes 10",
        ),
        (Rules(jack_of_diamonds=True, queen_breaks_hearts=True), "takes 10 off.*breaks them too", "waits"),
    ],
)
async def test_the_rules_are_those_of_the_ladder(store, start_node, rules, said, unsaid):
    await quick_ladder(store, "cup", rules)
    async with start_node() as node:
        words = words_of(await shown(node, "/rules?ladder=cup")).replace("4CWhoever", "4C Whoever")
    assert re.search(said, words) and not re.search(unsaid, words)


@needs_sandbox
@pytest.mark.slow
async def test_an_entry_is_online_in_its_finals_exactly_when_it_can_play(store, start_node, bots):
    async def online(ladder):
        rows = (await shown(node, f"/api/standings?ladder={ladder}", ladder)).json["standings"]
        return {row["bot"]: row["online"] for row in rows if row["owner"] != HOUSE_OWNER}

    ladder = await quick_ladder(store, house=())
    Path("upload.zip").write_bytes(zip_of({"bot.py": bot_code()}))
    async with start_node() as host, start_node(hosting=HostingOptions(is_wanted=False)) as node:
        await bots.join_and_connect(node.grpc, "ada", "remote", policy=silent)
        owner, _ = await node.accounts.join(Caller(), "bob", "")
        async with store.uploads.staged(Path("upload.zip"), "", {}) as staged:
            await store.ladders.enter(ladder, owner.id, "upload", VersionKind.UPLOADED, "1", staged)
        await organise(node, "Contest.StartFinals", games=400)
        await node.cluster.beat()
        assert await online("main-finals") == {"remote": True, "upload": True}
        await host.cluster.leave()
        finals = await finals_when(node, lambda finals: any(each.absent for each in finals.finalists))
        assert {each.bot: each.absent for each in finals.finalists} == {"remote": False, "upload": True}
        assert await online("main-finals") == await online("main") == {"remote": True, "upload": False}
