"""These tests cover public names: those that pass for others, those that give away an id, and those of the banned."""

import pytest

from hearts_arena.errors import UserError
from hearts_server.core.model import Owner, Person
from hearts_server.store.accounts import OwnerChange
from tests.support.courses import CLASS, course, load, rows_of, shows
from tests.support.organiser import ask, enrol, organise
from tests.support.seeding import get

CYRILLIC_ADA = "\u0430da"


async def in_public(node, game_id, bot_id):
    paths = ("/", "/api/standings", "/api/games", f"/bots/{bot_id}", f"/api/bots/{bot_id}")
    paths += (f"/games/{game_id}", f"/api/games/{game_id}", f"/api/games/{game_id}/record")
    pages = [await get(node.web, f"{path}?ladder=cs1") for path in paths]
    assert {page.status for page in pages} == {200}
    games = await ask(node, "Ladder.ListGames", ladder="cs1", include_records=True)
    return "".join(page.body.decode() for page in pages) + str(games)


async def test_a_name_may_be_in_any_script_and_pass_for_no_other(start_node):
    async with start_node() as node, start_node() as other:
        await ask(node, "Ladder.Join", owner="ada")
        token = (await ask(other, "Ladder.Join", owner="Bob")).token
        for name, cause in [
            *((each, "server's own") for each in ("admin", "Organiser", "0rganizer", "ADM\u0399N", "player-0a1b2c")),
            *((each, "server's own") for each in ("house:steady", "House : x", "h\u043euse")),
            *((each, "only blank") for each in ("\u2800", "\u3164", "\u115f\u1160", "\u0301")),
            *(
                (each, "looks like one that is taken")
                for each in (CYRILLIC_ADA, "ada\u3164", "a\u034fda", "\u0391D\u0391")
            ),
        ]:
            with pytest.raises(UserError, match=cause):
                await ask(other, "Ladder.Join", owner=name)
            with pytest.raises(UserError, match=cause):
                await ask(node, "Ladder.SetAlias", token, alias=name)
        for name in (
            "Мария",
            "محمد",
            "山田 太郎",
            "한글",
            "Zoë",
            "Zoe",
            "Ian",
            "Lan",
            "household",
            "🂡",
            "\u0645\u06cc\u200c\u0631\u0648\u0645",
        ):
            assert (await ask(node, "Ladder.Join", owner=name)).owner == name


async def test_ones_own_id_is_never_public_and_anothers_tells_nothing(start_node, bots):
    async with start_node() as node:
        tokens = await course(node, is_private=False)
        bo = await bots.connect(node.grpc, "hw_00102", token=tokens["Bo"], ladder="cs1", version="bo@x.edu")
        game = await bo.nth("rated")
        (own,) = (await ask(node, "Bot.ListVersions", tokens["Bo"], name={"ladder": "cs1"})).versions
        assert own.bot == "hw_00102"
        await shows(node, [("Bo Diddley", own.public_name)])
        shown = await in_public(node, game.game_id, own.bot_id) + str(bo.all("game_over"))
        assert own.public_name in shown and "hw_00102" not in shown and "bo@x.edu" not in shown

        for alias in ("00101", "Ada 101", "ada@x.edu"):
            with pytest.raises(UserError, match="cannot hold your student id"):
                await ask(node, "Ladder.SetAlias", tokens["Ada"], alias=alias)
        for alias in ("00999", "00101"):
            assert (await ask(node, "Ladder.SetAlias", tokens["Cy"], alias=alias)).alias == alias
        assert (await organise(node, "Admin.IssueToken", owner="00101")).owner == "Ada Lovelace"


async def test_a_banned_owners_names_give_way_to_neutral_ones(start_node, bots):
    async with start_node() as node:
        tokens = await course(node, is_private=False)
        await ask(node, "Ladder.SetAlias", tokens["Bo"], alias="Rude alias")
        bo = await bots.connect(node.grpc, "Rude bot", token=tokens["Bo"], ladder="cs1", version="Rude label")
        game = await bo.nth("rated")
        (own,) = (await ask(node, "Bot.ListVersions", tokens["Bo"], name={"ladder": "cs1"})).versions
        banned = (await organise(node, "Contest.BanOwner", owner="rude alias")).account
        shown = await in_public(node, game.game_id, own.bot_id)
        await organise(node, "Ladder.SetAlias", owner="00102")
        shown += str(await ask(node, "Ladder.ListGames", ladder="cs1"))
        assert f"player-{banned.owner_id[:6]}" in shown and "Rude" not in shown and "Diddley" not in shown
        await organise(node, "Contest.BanOwner", owner="00102", undo=True)
        assert await rows_of(node) == [("Bo Diddley", "Rude bot")]


async def test_a_list_may_lack_names_or_ids(start_node):
    def ids(enrolments):
        return [each.account.owner_id for each in enrolments]

    async with start_node() as node:
        (nameless,) = await enrol(node, ("", "", "ada@x.edu"))
        assert nameless.account.owner == f"player-{nameless.account.owner_id[:6]}"
        assert ids(await enrol(node, CLASS[0])) == ids([nameless])
        assert (await enrol(node, ("", "101")))[0].account.owner == "Ada Lovelace"

        await course(node, people=[("Ada Lovelace",), ("Bo Diddley",)])
        first = (await load(node, "cs1", [("ada lovelace",), ("Bo Diddley",)])).enrolments
        assert not any(each.added for each in first) and ids(first)[0] != nameless.account.owner_id
        assert ids((await load(node, "cs1", CLASS[1:2])).enrolments) == ids(first)[1:]
        with pytest.raises(UserError, match="rows 2 and 3 both have the name Cy, and nothing tells"):
            await load(node, "cs1", [("Cy",), ("Cy",)])


async def test_an_id_that_was_stored_with_a_hash_sign_still_matches(store, start_node):
    change = OwnerChange(None, Owner("fay", "Fay Fir"), Person("#01500001"))
    await store.accounts.save(await store.accounts.stamp(), [change])
    async with start_node() as node:
        for spelling in ("01500001", "#01500001", "1500001"):
            assert (await organise(node, "Admin.IssueToken", owner=spelling)).owner == "Fay Fir"
        (fay,) = await enrol(node, ("Fay Fir", "01500001"))
        assert (fay.added, fay.account.student_id) == (False, "01500001")
