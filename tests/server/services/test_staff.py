"""These tests cover what an assistant may do, and the log of who did what."""

import pytest

from hearts_arena.errors import UserError
from hearts_server.services import rights
from tests.support.courses import CLASS, course, load, progress
from tests.support.organiser import ask, organise
from tests.support.visitors import Visitor

LATER = {"at": 2**32}


async def assistant(node, ladder="cs1", name="Tam"):
    return (await organise(node, "Course.UpdateAssistants", ladder=ladder, name=name)).token


async def test_an_assistant_works_on_one_ladder_and_is_logged(start_node, monkeypatch):
    async with start_node() as node:
        await course(node, people=CLASS[:2])
        await course(node, "cs2", CLASS[1:])
        tam = await assistant(node)
        await organise(node, "Contest.SetDeadline", ladder="cs1", deadline={"at": 2**31})
        assert list(await progress(node, "", tam)) == ["Ada", "Bo"]
        assert (await ask(node, "Contest.SetDeadline", tam, owner="00101", deadline=LATER)).extensions
        assert (await ask(node, "Ladder.GetLadder", tam)).assistant == "Tam"
        for method, fields, cause in [
            ("Contest.SetDeadline", {"deadline": LATER}, "organiser alone"),
            ("Contest.SetDeadline", {"remove": True}, "organiser alone"),
            ("Contest.SetDeadline", {"ladder": "cs2", "owner": "00102", "deadline": LATER}, "cs1 alone"),
            ("Contest.SetDeadline", {"owner": "00103", "deadline": LATER}, "no owner '00103' on the ladder cs1"),
            ("Admin.IssueToken", {"owner": "00103"}, "no owner '00103' on the ladder cs1"),
            ("Admin.IssueToken", {"owner": "00102", "ladder": "cs2"}, "cs1 alone"),
            ("Bot.ListLogs", {"name": {"ladder": "cs2", "owner": "00102"}}, "cs1 alone"),
            ("Ladder.GetStandings", {"ladder": "cs2"}, "cs1 alone"),
        ]:
            with pytest.raises(UserError, match=cause):
                await ask(node, method, tam, **fields)

        log = await organise(node, "Course.ListActions", ladder="cs1", page_size=3)
        assert [(each.by, each.what.split(" to ")[0], each.account.owner) for each in log.actions] == [
            ("the assistant Tam", "gave an extension", "Ada Lovelace"),
            ("the organiser", "set the deadline", ""),
            ("the organiser", "made a token for the assistant Tam", ""),
        ]
        rest = await organise(node, "Course.ListActions", ladder="cs1", page_token=log.next_page_token)
        assert [each.what[:6] for each in rest.actions] == ["loaded", "made t"] and not rest.next_page_token

        monkeypatch.setattr(rights, "ASSISTANTS_CHANGES_PER_HOUR", 1)
        uma = (await ask(node, "Ladder.ReplaceToken", await assistant(node, name="Uma"))).token
        with pytest.raises(UserError, match="changes an hour"):
            await ask(node, "Admin.IssueToken", uma, owner="00101")
        assert (await organise(node, "Course.UpdateAssistants", ladder="cs1", name="UMA", remove=True)).names == ["Tam"]
        with pytest.raises(UserError, match="does not know that token"):
            await ask(node, "Ladder.GetLadder", uma)


async def test_an_invite_that_an_assistant_made_gains_nothing_elsewhere(start_node, bots):
    async with start_node() as node:
        await course(node)
        await course(node, "cs2", CLASS[1:2])
        await course(node, "open", CLASS[2:], members_only=False)
        issued = await ask(node, "Admin.IssueToken", await assistant(node), owner="00102")
        assert (issued.ladder, issued.only_that_ladder) == ("cs1", True)
        replaced = (await ask(node, "Ladder.ReplaceToken", issued.token)).token
        browser = await Visitor.signed_in(node.web, replaced)
        assert (await bots.connect(node.grpc, token=replaced, ladder="cs1")).all("welcome")
        for ladder in ("cs2", "open", "main"):
            assert (
                "one ladder alone" in (await (await bots.connect(node.grpc, token=replaced, ladder=ladder)).ended())[1]
            )
            with pytest.raises(UserError, match="one ladder alone"):
                await ask(node, "Bot.ListVersions", replaced, name={"ladder": ladder})
            assert (await browser.get(f"/me?ladder={ladder}")).status == 403
        statuses = [
            (await browser.get(f"/api/standings?ladder={each}")).status for each in ("cs1", "cs2", "open", "main")
        ]
        assert statuses == [200, 403, 403, 200]
        with pytest.raises(UserError, match="an alias shows on all your ladders"):
            await ask(node, "Ladder.SetAlias", replaced, alias="Rude")
        await browser.post("/me/invite")
        assert (await browser.get("/?ladder=cs2")).status == 403

        (again,) = (await load(node, "cs2", CLASS[1:2])).enrolments
        assert await ask(node, "Ladder.GetStandings", again.token, ladder="cs2")
