"""These tests fetch the site's routes over HTTP."""

import asyncio
import gzip
import io
import socket
import zipfile
from dataclasses import replace

import pytest

from hearts_arena.errors import UserError
from hearts_arena.records import SeatRecord, record_from_json
from hearts_server.web import frame, throttling
from hearts_server.web.local import RecordedGames, replay_site
from hearts_server.web.server import web_server
from tests.support.commands import ROOT
from tests.support.ladders import quick_ladder
from tests.support.seeding import Seeder, get, get_json
from tests.support.tables import new_table, played_out
from tests.support.waiting import eventually


@pytest.fixture
async def seeder(store):
    return Seeder(store, await quick_ladder(store))


async def test_a_bots_games_are_paged_steadily_and_filter_to_losses(seeder, start_node):
    a, b, c, d, e = await seeder.table("abcde")
    for _ in range(4):
        await seeder.finish([a, b, c, d])
        await seeder.finish([b, a, c, d], 2)
        await seeder.finish([e, b, c, d])
    async with start_node() as node:
        path, numbers, token = f"/api/bots/{a.id}/games?page_size=5&page_token=", [], ""
        while token or not numbers:
            found = await get_json(node.web, path + token)
            numbers, token = numbers + [game["number"] for game in found["games"]], found["next_page_token"]
            await seeder.finish([a, b, c, d])
        assert numbers == [number for number in range(16, 0, -1) if number % 4]
        losses = await get_json(node.web, f"/api/bots/{a.id}/games?only=losses")
        assert losses["total"] == 8 and [game["number"] for game in losses["games"]] == [15, 14, 11, 10, 7, 6, 3, 2]
        assert (await get(node.web, f"/bots/{a.id}?only=losses")).body.count(b'href="/games/') == 8
        assert (await get_json(node.web, f"/api/bots/{e.id}/games?only=losses"))["games"] == []
        feed = await get_json(node.web, "/api/games?page_size=2")
        assert ([game["number"] for game in feed["games"]], feed["next_page_token"]) == ([19, 18], "17")


async def test_a_bot_has_its_versions_history_and_head_to_head(seeder, start_node):
    old, b, c, d = await seeder.table()
    async with start_node() as node:
        board = (await node.ladders.get("")).scoreboard
        for _ in range(2):
            await seeder.finish([b, old, c, d], 6)
            await board.catch_up()
        new = await seeder.enter("a", version="2")
        for order, games in (([new, b, c, d], 6), ([b, c, d, new], 2)):
            await seeder.finish(order, games)
            await board.catch_up()
        bot = await get_json(node.web, f"/api/bots/{new.id}")
        first = await get_json(node.web, f"/api/bots/{new.id}?version=1")
        html = (await get(node.web, f"/bots/{new.id}")).body.decode()
        row = next(r for r in (await get_json(node.web, "/api/standings"))["standings"] if r["bot"] == "a")
    assert [(each["version"], each["games"]) for each in bot["versions"]] == [("2", 8), ("1", 12)]
    assert (row["win_rate"], row["points_per_round"], len(row["form"])) == (0.75, 3.5, 8) and row == bot["standing"]
    assert {each["bot"]: (each["meetings"], each["score"]) for each in bot["opponents"]} == dict.fromkeys(
        "bcd", (8, 0.75)
    )
    assert {each["bot"]: each["score"] for each in first["opponents"]} == {"b": 0, "c": 1, "d": 1}
    numbers = [point["version_number"] for point in bot["history"]]
    assert numbers == sorted(numbers) and set(numbers) == {1, 2} and bot["history"][-1]["games"] == 20
    assert ">v2</text>" in html


async def test_a_dropped_record_says_so_and_its_result_stays(store, seeder, start_node):
    table = await seeder.table()
    records = [await seeder.play(table) for _ in range(3)]
    async with start_node() as node:
        await store.ladders.update("main", lambda ladder: replace(ladder, records_kept=2))

        async def dropped():
            return (await get(node.web, f"/api/games/{records[0].id}/record")).status == 404

        await eventually(dropped)
        assert "has been dropped" in (await get_json(node.web, f"/api/games/{records[0].id}/record", 404))["error"]
        game = await get_json(node.web, f"/api/games/{records[0].id}")
        assert game["replay"] is None and tuple(seat["total"] for seat in game["seats"]) == records[0].totals
        assert b"has been dropped" in (await get(node.web, f"/games/{records[0].id}")).body
        assert record_from_json((await get(node.web, f"/api/games/{records[1].id}/record")).body) == records[1]


async def test_bad_requests_name_their_cause(seeder, start_node):
    bot = await seeder.enter("a")
    async with start_node() as node:
        for path, status, cause in [
            ("/api/standings?ladder=nope", 404, "no ladder 'nope'"),
            ("/api/standings?page_size=-1", 400, "whole number"),
            (f"/api/games?page_token={'9' * 5000}", 400, "whole number"),
            ("/api/games?only=losses", 400, "which bot"),
            ("/api/games?only=wins", 400, "can be losses"),
            ("/api/bots/%00%ff", 404, "no bot"),
            (f"/api/bots/{bot.id}?version=2", 404, "no version 2"),
            ("/api/games/0123456789abcdef", 404, "once it is rated"),
            ("/api/nothing", 404, "nothing at this address"),
        ]:
            assert cause in (await get_json(node.web, path, status))["error"]
        for path in ("/static/..%2fapp.py", "/proto/../../pyproject.toml", "/?ladder=%3Cscript%3Ealert()"):
            response = await get(node.web, path)
            assert response.status == 404 and b"<script>" not in response.body
            assert response.headers["Content-Security-Policy"].startswith("default-src 'none'")
        assert (await get(node.web, "/", method="POST")).status == 405
        assert (await get(node.web, f"/bots/{bot.id}?page_token=999")).status == 200


async def test_how_to_enter_gives_the_address_and_the_protocol_but_never_the_code(store, start_node):
    await quick_ladder(store, "spring cup")
    async with start_node(advertise="hearts.example:443") as node:
        html = (await get(node.web, "/enter?ladder=spring+cup")).body.decode()
        assert "--server hearts.example:443 --code CODE" in html and "--ladder &#39;spring cup&#39;" in html
        assert (await node.store.accounts.joining()).code not in html and 'href="/?ladder=spring+cup"' in html
        server = await get_json(node.web, "/api/server")
        assert server["ladders"] == ["main", "spring cup"]
        archive = zipfile.ZipFile(io.BytesIO((await get(node.web, "/proto.zip")).body))
        assert "/proto/hearts_arena/v1/referee.proto" in server["protos"]
        for path in server["protos"]:
            source = (ROOT / path[1:]).read_bytes()
            assert (await get(node.web, path)).body == archive.read(path.removeprefix("/proto/")) == source


async def test_a_node_open_to_a_network_gives_the_name_by_which_it_was_reached(start_node):
    async with start_node() as node:
        assert (await get_json(node.web, "/api/server", Host="lab.example:8080"))["grpc"] == node.grpc
    async with start_node(advertise="127.0.0.1:50051") as node:  # One on every interface knows no more than this.
        server = await get_json(node.web, "/api/server", Host="lab.example:8080")
        assert server["grpc"] == "lab.example:50051" and server["install"].startswith("http://lab.example:8080/")
        server = await get_json(node.web, "/api/server", Host="$(odd)")
        assert server["grpc"] == "127.0.0.1:50051" and server["install"].startswith(node.web)


async def test_a_hundred_watchers_share_one_page(seeder, start_node, monkeypatch):
    made, real = [], frame.page
    monkeypatch.setattr(throttling, "FRESH_SECONDS", 600)
    monkeypatch.setattr(frame, "page", lambda *template, **values: made.append(1) or real(*template, **values))
    await seeder.finish(await seeder.table())
    async with start_node() as node:
        responses = await asyncio.gather(*(get(node.web, "/", Accept_Encoding="gzip") for _ in range(100)))
        assert (await get(node.web, "/", If_None_Match=responses[0].headers["ETag"])).status == 304
    assert len(made) == 1 and all(b"Latest results" in gzip.decompress(each.body) for each in responses)


GAME = played_out(new_table()).record()
FIRST = GAME.rounds[0]


def with_first_round(**changes):
    return replace(GAME, rounds=(replace(FIRST, **changes), *GAME.rounds[1:]))


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (with_first_round(plays=FIRST.plays[::-1]), "in round 1, cannot play"),
        (with_first_round(plays=FIRST.plays[:-1]), "stops before the last trick"),
        (with_first_round(dealt=(FIRST.dealt[0],) * 4), "dealt twice"),
        (with_first_round(passed=()), "the pass comes first"),
        (with_first_round(points=(1, 2, 3, 4)), "the play scores"),
        (replace(GAME, rounds=()), "0 rounds"),
        (replace(GAME, totals=(0, 0, 0, 0)), "add up to"),
        (replace(GAME, places=(9, 9, 9, 9)), "give the places"),
    ],
)
def test_a_record_that_breaks_the_rules_is_refused(record, cause):
    with pytest.raises(UserError, match=f"cannot be replayed: .*{cause}"):
        replay_site(RecordedGames({1: record}, "games.jsonl"))


async def test_one_bad_game_in_a_file_leaves_the_others_to_be_seen():
    odd = replace(GAME, id='\ud800"\n', seats=(SeatRecord("\ud800\x1b[2J", "1"),) * 4)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        async with web_server(
            replay_site(RecordedGames({1: odd, 2: replace(GAME, rounds=())}, "-file")), listener
        ) as url:
            statuses = [(await get(url, path)).status for path in ("/", "/games/1/record", "/games/2", "/games/3")]
            assert statuses == [200, 200, 400, 404] and b"/-file --game 1" in (await get(url, "/games/1")).body
            assert (await get(url, "/", Host="elsewhere.example")).status == 400
