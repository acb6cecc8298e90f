"""These tests cover a ladder's settings, privacy and deadline."""

import re
import time
from html import unescape
from urllib.parse import urlsplit

import grpc
import pytest

from hearts_arena import Rules
from hearts_arena.errors import UserError
from hearts_server.core.errors import Unavailable
from tests.support.ladders import quick_ladder
from tests.support.organiser import QUICK, ask, organise
from tests.support.seeding import Seeder, get, get_json
from tests.support.streams import join, standings


async def change(node, **settings):
    return (await organise(node, "Admin.UpdateLadder", settings=settings)).ladder


async def test_rules_change_until_there_is_a_game_and_the_clock_at_any_time(store, start_node, bots):
    old = await quick_ladder(store, rules=Rules())
    async with start_node() as node:
        await change(node, players=3, target=1, house_bots={"names": ["Low"]})
        with pytest.raises(Unavailable, match="the rules have changed"):  # As from a node that has not yet heard.
            await store.games.claim(node.lease.node_id, old, "game", [])
        ada = await bots.join_and_connect(node.grpc, "ada")
        assert len((await ada.nth("game_over")).seats) == 3
        assert {row.bot for row in (await standings(node.grpc)).standings} - {"raw"} == {"house:low", "house:steady"}
        with pytest.raises(UserError, match="has games under its rules"):
            await change(node, target=50, bank_seconds=1)
        assert (await change(node, allowance_seconds=7)).clock.bank_seconds == 20
        assert (await ada.ended())[0] is grpc.StatusCode.UNAVAILABLE
        assert (await ada.connect()).all("welcome")[-1].clock.allowance_seconds == 7
        await change(node, takes_remote=False)
        assert "only uploads" in (await ada.ended())[1] and "only uploads" in (await (await ada.connect()).ended())[1]


async def test_nonsense_makes_no_ladder(start_node):
    async with start_node() as node:
        for name, settings, cause in [
            ("MAIN", {}, "already"),
            (" ", {}, "cannot be empty"),
            ("x", {"players": 7}, "from 3 to 6"),
            ("x", {"allowance_seconds": float("nan")}, "allowance"),
            ("x", {"takes_remote": False, "takes_uploads": False}, "or both"),
            ("x", {"house_bots": {"names": ["house:best"]}}, "no house bot"),
            ("x", {"bots_per_owner": 0}, "at least 1"),
        ]:
            with pytest.raises(UserError, match=cause):
                await organise(node, "Admin.CreateLadder", ladder=name, settings=settings)
        assert [each.name for each in (await organise(node, "Admin.ListLadders")).ladders] == ["main"]


async def test_the_searching_house_bot_plays_in_a_process_of_its_own(start_node, bots, monkeypatch):
    monkeypatch.delattr("hearts_arena.house.Search.play")
    async with start_node() as node:
        await change(node, **QUICK, house_bots={"names": ["house:search"]})
        over = await (await bots.join_and_connect(node.grpc, "ada")).nth("game_over")
        assert "house:search" in [seat.bot for seat in over.seats] and not any(seat.faults for seat in over.seats)


async def test_a_private_ladder_needs_its_link_or_a_token_everywhere(store, start_node):
    seeder = Seeder(store, await quick_ladder(store, "secret cup", link_key="k" * 24))
    table = await seeder.table()
    game, bot = (await seeder.play(table)).id, table[0].id
    paths = ["/", "/enter", f"/bots/{bot}", f"/games/{game}", "/api/ladder", "/api/standings", "/api/games"]
    paths += [f"/api/bots/{bot}", f"/api/bots/{bot}/games", f"/api/games/{game}", f"/api/games/{game}/record"]
    async with start_node() as node:
        token = await join(node.grpc, "ada")
        for path in (f"{path}?ladder=secret+cup" for path in paths):
            assert (await get(node.web, path, Authorization=f"Bearer {token}")).status == 200, path
            assert [(await get(node.web, path + key)).status for key in ("", "&key=k", "&key=%C3%A9")] == [403] * 3
            page = await get(node.web, f"{path}&key={'k' * 24}")
            links = map(unescape, re.findall(r'href="(/(?:\?|bots|games|api|enter)[^"]*)"', page.body.decode()))
            assert page.status == 200 and all("key=kkk" in link for link in links), path
        for method, request in [
            *((name, {"ladder": "secret cup"}) for name in ("GetStandings", "ListGames", "GetLadder")),
            ("GetRecord", {"game_id": game}),
        ]:
            assert await ask(node, f"Ladder.{method}", token, **request)
            with pytest.raises(UserError, match="is private"):
                await ask(node, f"Ladder.{method}", **request)
        assert (await get_json(node.web, "/api/server"))["ladders"] == ["main"]
        assert b"secret" not in (await get(node.web, "/")).body + (await get(node.web, "/?ladder=nope")).body

        changed = await organise(node, "Admin.UpdateLadder", ladder="secret cup", settings={"new_link": True})
        assert (await get(node.web, f"/enter?{urlsplit(changed.ladder.link).query}")).status == 200
        assert (await get(node.web, f"/enter?ladder=secret+cup&key={'k' * 24}")).status == 403


async def test_past_the_deadline_a_bot_plays_on_and_nothing_about_it_changes(store, start_node, bots):
    await quick_ladder(store)
    async with start_node() as node:
        ada = await bots.join_and_connect(node.grpc, "ada", version="1", capacity=0)
        await bots.connect(node.grpc, token=ada.token, version="2", capacity=0)
        now = int(time.time())
        await organise(node, "Contest.SetDeadline", deadline={"at": now, "time_zone": "Asia/Kolkata"})
        for hello in ({"version": "1"}, {"version": "3"}, {"version": "2", "bot": "other"}):
            code, message = await (await bots.connect(node.grpc, token=ada.token, **hello)).ended()
            assert code is grpc.StatusCode.FAILED_PRECONDITION and "Asia/Kolkata (UTC+05:30)" in message
        for method, request in (("ActivateVersion", {"number": 1}), ("RetireBot", {})):
            with pytest.raises(UserError, match="deadline"):
                await ask(node, f"Bot.{method}", ada.token, name={"bot": "raw"}, **request)
        await (await bots.connect(node.grpc, token=ada.token, version="2")).nth("rated")

        with pytest.raises(UserError, match="must end after"):
            await organise(node, "Contest.SetDeadline", owner="ada", deadline={"at": now - 1})
        await organise(node, "Contest.SetDeadline", owner="ada", deadline={"at": now + 999})
        assert (await ask(node, "Ladder.GetLadder", ada.token)).ladder.deadline.at == now + 999
        assert (await get_json(node.web, "/api/ladder"))["deadline"] == {"at": now, "time_zone": "Asia/Kolkata"}
        assert (await bots.connect(node.grpc, token=ada.token, version="3")).all("welcome")
        assert not (await bots.join_and_connect(node.grpc, "bob")).all("welcome")
