"""These tests cover who may enter and watch a members-only ladder, its description, and what an invite is for."""

import pytest

from hearts_arena.errors import UserError
from tests.support.courses import CLASS, course, load, progress, shows
from tests.support.organiser import ask, organise
from tests.support.seeding import MARKUP, get, get_json
from tests.support.visitors import Visitor, words_of


async def test_last_terms_student_can_neither_watch_nor_enter_nor_be_graded(start_node, bots):
    async with start_node() as node:
        old = (await course(node, "spring", CLASS[:1]))["Ada"]
        new = (await course(node, "autumn", CLASS[1:]))["Bo"]
        game = await (await bots.connect(node.grpc, token=new, ladder="autumn")).nth("rated")
        await organise(node, "Contest.StartFinals", ladder="autumn", games=4)
        key = (await node.store.ladders.named("autumn")).link_key
        for ladder in ("autumn", "autumn-finals"):
            shown = (await ask(node, "Ladder.GetLadder", new, ladder=ladder)).ladder
            assert shown.members_only and key not in shown.link
            with pytest.raises(UserError, match="autumn is for the people on its roster"):
                await ask(node, "Ladder.GetStandings", old, ladder=ladder)
            # A member's page has just been made, and is not shared with the others.
            visits = [{"Authorization": f"Bearer {token}"} for token in (new, old, "")]
            statuses = [(await get(node.web, f"/?ladder={ladder}&key={key}", **each)).status for each in visits]
            assert statuses == [200, 403, 403]
        with pytest.raises(UserError, match="on its roster"):
            await ask(node, "Ladder.GetRecord", old, game_id=game.game_id)
        assert (await get_json(node.web, "/api/server", Authorization=old))["ladders"] == ["main", "spring"]
        assert "on its roster" in (await (await bots.connect(node.grpc, token=old, ladder="autumn")).ended())[1]
        assert "on its roster" in (await ask(node, "Bot.GetHosting", old, ladder="autumn")).problem
        assert list(await progress(node, "autumn")) == ["Bo", "Cy"]


async def test_closing_an_open_ladder_to_outsiders_can_be_undone(start_node, bots):
    async with start_node() as node:
        await course(node, is_private=False, members_only=False)
        eve = await bots.join_and_connect(node.grpc, "eve", ladder="cs1")
        await eve.nth("rated")
        await organise(node, "Admin.UpdateLadder", ladder="cs1", settings={"members_only": True})
        assert "on its roster" in (await eve.ended())[1]
        assert await ask(node, "Ladder.GetStandings", ladder="cs1")
        await shows(node, [])
        assert len((await organise(node, "Contest.ListGrades", ladder="cs1")).grades) == 3
        await organise(node, "Admin.UpdateLadder", ladder="cs1", settings={"members_only": False})
        await shows(node, [("eve", "raw")])


async def test_an_invite_is_for_the_newest_roster(start_node):
    async def ladder_of(owner):
        return (await organise(node, "Admin.IssueToken", owner=owner)).ladder

    async with start_node() as node:
        await course(node, "spring")
        await course(node, "autumn", CLASS[:1])
        await ask(node, "Ladder.Join", owner="eve")
        assert [each.owner for each in (await load(node, "spring", CLASS[:2])).missing] == ["Cy Young"]
        assert [await ladder_of(each) for each in ("00101", "00102", "eve")] == ["autumn", "spring", "main"]
        await organise(node, "Course.DropOwner", ladder="autumn", owner="00101")
        assert await ladder_of("00101") == "spring"


async def test_a_club_lets_anyone_in_and_says_what_it_is(start_node):
    async with start_node(advertise="127.0.0.1:1") as node:
        await organise(node, "Contest.UpdateJoining", open=False)
        assert not (await organise(node, "Contest.UpdateJoining", without_code=True)).needs_code
        assert await ask(node, "Ladder.Join", owner="ada")
        assert "Join code" not in await Visitor(node.web).words("/login")
        await organise(node, "Contest.UpdateJoining", code="")
        with pytest.raises(UserError, match="needs a join code"):
            await ask(node, "Ladder.Join", owner="bob")

        await organise(node, "Admin.UpdateLadder", settings={"description": f"Fridays\r\n{MARKUP}", "contact": MARKUP})
        for path in ("/", "/enter"):
            page = await get(node.web, path)
            assert all(f"{start} {MARKUP}" in words_of(page) for start in ("Fridays", "Contact:"))
            assert b"<img src=x" not in page.body
        assert (await get_json(node.web, "/api/ladder"))["description"] == f"Fridays\n{MARKUP}"
        with pytest.raises(UserError, match="at most 200 characters"):
            await organise(node, "Admin.UpdateLadder", settings={"contact": "x" * 201})
