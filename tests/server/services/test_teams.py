"""These tests cover teams: what their members share, and where bots go when people move."""

import time

import pytest

from hearts_arena.errors import UserError
from hearts_arena.v1 import contest_pb2 as pb
from tests.support.courses import CLASS, course, load, shows
from tests.support.organiser import ask, organise
from tests.support.uploads import Author, needs_sandbox, refused


@needs_sandbox
async def test_members_share_bots_limits_a_deadline_and_a_grade(start_node):
    async with start_node() as node:
        tokens = await course(node, teams=["Owls", "owls", ""], bots_per_owner=1)
        ada, bo, cy = (Author(node.grpc, token, ladder="cs1") for token in tokens.values())
        await ada.enter()
        await ask(node, "Ladder.SetAlias", ada.token, alias="Countess")
        await refused(bo.submit("another"), "RESOURCE_EXHAUSTED")
        await organise(node, "Contest.SetDeadline", ladder="cs1", deadline={"at": int(time.time()) - 1})
        await organise(node, "Contest.SetDeadline", ladder="cs1", owner="00101", deadline={"at": 2**32})
        await refused(cy.submit(), "FAILED_PRECONDITION")
        assert (await bo.enter(play="return max(view.legal)")).number == 2
        assert (await ask(node, "Ladder.GetLadder", bo.token, ladder="cs1")).ladder.deadline.at == 2**32
        assert [(each.team, each.sent_by) for each in await bo.versions()] == [
            ("Owls", "Countess"),
            ("Owls", "Bo Diddley"),
        ]
        seen = await organise(node, "Bot.ListVersions", name={"ladder": "cs1", "owner": "owls"})
        assert seen.versions[0].sent_by == "Ada Lovelace" and not await cy.versions()
        await shows(node, [("Owls", "bot")])
        plan = await organise(node, "Contest.StartFinals", ladder="cs1", plan_only=True)
        assert [each.account.owner for each in plan.finals.finalists] == ["Owls"]
        grades = (await organise(node, "Contest.ListGrades", ladder="cs1")).grades
        assert [(each.team, each.standing.version_number) for each in grades] == [("Owls", 2), ("Owls", 2), ("", 0)]
        assert len((await organise(node, "Contest.ListOwners")).accounts) == 3


async def test_a_team_has_one_seat_at_a_table(start_node, bots):
    async with start_node() as node:
        tokens = await course(node, teams=["Owls", "Owls", ""])
        ada, *_ = [await bots.connect(node.grpc, name, token=token, ladder="cs1") for name, token in tokens.items()]
        await ada.nth("game_over", 10)
        assert {[seat.owner for seat in over.seats].count("Owls") for over in ada.all("game_over")} == {1}


async def test_bots_join_a_team_stay_with_it_and_go_with_its_last_member(start_node, bots):
    async with start_node() as node:
        tokens = await course(node)
        ada, bo = [await bots.connect(node.grpc, "bot", token=tokens[name], ladder="cs1") for name in ("Ada", "Bo")]
        await ada.nth("rated")
        preview = await load(node, "cs1", teams=["Owls", "Owls", ""], preview=True)
        assert preview.enrolments[0].correction == "joined the team Owls"
        await shows(node, [("Ada Lovelace", "bot"), ("Bo Diddley", "bot")])

        await load(node, "cs1", teams=["Owls", "Owls", ""])
        await shows(node, [("Owls", "bot"), ("Owls", "bot-2")])
        assert "your team on this ladder has changed" in (await bo.ended())[1]
        versions = await Author(node.grpc, tokens["Bo"], ladder="cs1").versions()
        assert [each.sent_by for each in versions] == ["Ada Lovelace", "Bo Diddley"] and versions[0].games
        assert [each.team for each in (await load(node, "cs1")).enrolments] == ["Owls", "Owls", ""]

        moved = await load(node, "cs1", teams=["Cats", "Owls", "Cats"])
        assert moved.enrolments[0].correction == "left the team Owls and joined the team Cats"
        await shows(node, [("Owls", "bot"), ("Owls", "bot-2")])
        await load(node, "cs1", CLASS[1:2], teams=["Cats"])
        await shows(node, [("Cats", "bot"), ("Cats", "bot-2")])
        await load(node, "cs1", teams=["", "", ""])
        assert len([owner for owner in (await node.store.accounts.owners()).values() if owner.is_team]) == 0
        assert sum([len(await Author(node.grpc, token, ladder="cs1").versions()) for token in tokens.values()]) == 2


async def test_a_team_is_of_one_ladder_and_outlasts_a_ban(start_node, bots):
    async with start_node() as node:
        tokens = await course(node, teams=["Owls", "Owls", ""])
        await course(node, "cs2", teams=["Owls", "", "Owls"])
        ada = await bots.connect(node.grpc, token=tokens["Ada"], ladder="cs1")
        await ada.nth("rated")
        assert not await Author(node.grpc, tokens["Cy"], ladder="cs2").versions()
        await organise(node, "Contest.BanOwner", owner="00101")
        assert "banned" in (await ada.ended())[1]
        await shows(node, [("Owls", "raw")])
        grades = (await organise(node, "Contest.ListGrades", ladder="cs1")).grades
        assert grades[0].status == pb.GRADE_STATUS_BANNED and grades[1].standing.games
        await organise(node, "Contest.BanOwner", owner="00102")
        await shows(node, [])
        with pytest.raises(UserError, match="would pass for the house"):
            await load(node, "cs1", teams=["House", "", ""])
