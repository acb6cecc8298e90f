"""These tests drop and erase people and delete ladders, and then look at all that Redis holds."""

import re
from pathlib import Path

import grpc
import pytest

from hearts_arena.errors import UserError
from hearts_arena.records import record_from_json
from hearts_server.store.private_redis import private_redis
from hearts_server.store.restore import restore_into
from hearts_server.store.store import open_store
from tests.support.courses import CLASS, course, everything, load, progress, rows_of, shows
from tests.support.organiser import ask, ended_finals, organise
from tests.support.seeding import Seeder
from tests.support.uploads import TAKES_PARAMS, Author, needs_sandbox
from tests.support.waiting import PATIENCE, eventually


async def keys_with(store, pattern):
    return sorted(name for name, text in (await everything(store)).items() if re.search(pattern, text, re.IGNORECASE))


@needs_sandbox
@pytest.mark.slow
async def test_dropping_frees_a_persons_uploads_and_leaves_a_teams(store, start_node):
    async with start_node() as node:
        tokens = await course(node, teams=["Owls", "Owls", ""])
        ada, bo, cy = (Author(node.grpc, token, ladder="cs1") for token in tokens.values())
        await ada.enter(top="# the team's code")
        await cy.enter(pass_cards="print('what cy wrote'); return view.hand[:3]")
        await cy.logged("what cy wrote")
        await organise(node, "Contest.SetDeadline", ladder="cs1", deadline={"at": 2**31})
        await organise(node, "Contest.SetDeadline", ladder="cs1", owner="00103", deadline={"at": 2**32})

        plan = (await organise(node, "Course.DropOwner", ladder="cs1", owner="00103", plan_only=True)).removal
        assert "retires 1 bot, and deletes their logs and 1 upload" in plan.description[1]
        assert await keys_with(store, "what cy wrote")
        await organise(node, "Course.DropOwner", ladder="cs1", owner="00103")
        kept = (await organise(node, "Course.DropOwner", ladder="cs1", owner="00101")).removal
        assert "Owls, keeps its bots" in kept.description[1]
        assert await rows_of(node) == [("Owls", "bot")] and list(await progress(node)) == ["Bo"]
        assert not await keys_with(store, "what cy wrote") and not await ada.versions()
        assert not (await organise(node, "Contest.SetDeadline", ladder="cs1")).extensions
        with pytest.raises(UserError, match="on its roster"):
            await ask(node, "Ladder.GetStandings", cy.token, ladder="cs1")

        await organise(node, "Course.DropOwner", ladder="cs1", owner="00102")
        assert not await keys_with(store, "^archive") and not await progress(node)
        await load(node, "cs1", CLASS[2:])
        assert (await cy.enter(pass_cards="print('what cy wrote'); return view.hand[:3]")).number == 1
        await cy.logged("what cy wrote")
        assert (await bo.versions())[0].dropped


@needs_sandbox
@pytest.mark.slow
async def test_erasing_leaves_no_trace_and_the_ratings_sound(store, start_node, bots):
    async def elos():
        found = (await organise(node, "Ladder.GetStandings", ladder="cs1-finals")).standings
        return {row.bot_id: row.elo for row in found if row.owner in ("Bo Diddley", "house")}

    async with start_node() as node:
        tokens = await course(node, people=[("Zelda Quux", "77123", "zq@x.edu"), *CLASS[1:]])
        await course(node, "cs2", [("Zelda Quux", "77123"), CLASS[1]], teams=["Quux and Bo"] * 2)
        zelda, bo = (Author(node.grpc, tokens[name], ladder="cs1") for name in ("Zelda", "Bo"))
        await ask(node, "Ladder.SetAlias", zelda.token, alias="Xanadu")
        await zelda.enter("zeldas", params={"zelda": "1"}, top="print('zelda says')", members=TAKES_PARAMS)
        await zelda.logged("zelda says", "zeldas")
        assert (await zelda.submit("zelda2", top="import zelda")).refusal
        await bo.enter()
        for ladder, name in (("cs2", "77123-bot"), ("cs2", "shared"), ("main", "quuxbot")):
            remote = await bots.connect(node.grpc, name, token=zelda.token, ladder=ladder, version="zelda 1")
            await remote.nth("rated")
        await organise(node, "Contest.StartFinals", ladder="cs1", games=4)
        await ended_finals(node, "cs1", PATIENCE)
        await organise(node, "Admin.IssueToken", owner="77123")
        before, traces = await elos(), r"zelda|quux|xanadu|zq@x|\b77123\b"
        assert len(await keys_with(store, traces)) > 15

        done = (await organise(node, "Course.EraseOwner", owner="xanadu")).removal
        assert (done.ladders, done.bots, done.uploads) == (["cs1", "cs2", "main"], 2, 1)
        assert await keys_with(store, traces) == []
        assert await elos() == pytest.approx(before, abs=1)
        assert [bot for _, bot in await rows_of(node, "cs2")][1:] == ["shared"]
        games = (await organise(node, "Ladder.ListGames", ladder="cs1-finals", include_records=True)).games
        owners = {seat.owner for game in games for seat in record_from_json(game.record).seats}
        assert owners == {"house", "Bo Diddley", f"player-{done.account.owner_id[:6]}"}
        assert (await organise(node, "Admin.RebuildRatings", ladder="cs1")).corrected == 0
        assert len((await organise(node, "Contest.ListOwners")).accounts) == 2
        with pytest.raises(UserError, match="no owner '77123'"):
            await organise(node, "Admin.IssueToken", owner="77123")


@needs_sandbox
@pytest.mark.slow
async def test_deleting_a_busy_ladder_leaves_nothing_on_any_node_and_frees_its_name(store, start_node, bots):
    async with start_node() as node, start_node(advertise=node.grpc) as other:
        tokens = await course(node, teams=["Owls", "Owls", ""])
        await course(node, "cs2")
        tam = (await organise(node, "Course.UpdateAssistants", ladder="cs1", name="Tam")).token
        for ladder in ("cs1", "cs2"):  # The two share one archive.
            await Author(node.grpc, tokens["Ada"], ladder=ladder).enter(top="print('hello')")
        cy = await bots.connect(other.grpc, token=tokens["Cy"], ladder="cs1")
        game = await cy.nth("rated")
        await organise(node, "Contest.StartFinals", ladder="cs1", games=5000)
        ids = [(await store.ladders.named(name)).id for name in ("cs1", "cs1-finals")]
        await eventually(lambda: store.games.count(ids[1]))
        for name, cause in (("main", "cannot be deleted"), ("cs1-finals", "cancel them first")):
            with pytest.raises(UserError, match=cause):
                await organise(node, "Course.DeleteLadder", ladder=name)

        done = (await organise(node, "Course.DeleteLadder", ladder="CS1")).removal
        assert (done.ladders, done.bots, done.uploads) == (["cs1", "cs1-finals"], 2, 1) and done.games
        assert await cy.ended() == (grpc.StatusCode.NOT_FOUND, "the organiser has deleted this ladder")
        left = {name.partition(":")[0] for name in await keys_with(store, "|".join([*ids, game.game_id, "Owls"]))}
        assert left <= {"removed", "removals", "closed-log", "nodes", "presence"}
        with pytest.raises(UserError, match="does not know that token"):
            await ask(other, "Ladder.GetLadder", tam)
        assert not (await Author(node.grpc, tokens["Ada"], ladder="cs2").versions())[0].dropped

        await course(other, people=CLASS[2:])
        await (await bots.connect(other.grpc, token=tokens["Cy"], ladder="cs1")).nth("rated")
        await shows(node, [("Cy Young", "raw")])
        await organise(node, "Course.DeleteLadder", ladder="cs2")
        assert not await keys_with(store, "^archive")


@pytest.mark.slow
async def test_a_removal_that_was_cut_short_is_finished_by_the_next_node(store, start_node, redis_url, prefix):
    async with start_node() as node:
        await course(node, members_only=False, records_kept=1000)
        await course(node, "cs2", members_only=False)
    gone, kept = [Seeder(store, await store.ladders.named(name)) for name in ("cs1", "cs2")]
    await gone.finish(await gone.table("abcd"), 600)
    await kept.play([await kept.enter("zeldas", "Zelda"), *await kept.table("xyz")])
    (zelda,) = await store.accounts.owners_named("Zelda")
    await store.removals.delete_ladder(gone.ladder)
    await store.removals.begin_erasing(zelda.id)
    # A backup of that moment has the unfinished work too.
    Path("backup").write_bytes(b"".join([part async for part in store.backup()]))
    await restore_into(redis_url, f"{prefix}-2", Path("backup"))

    for each in (prefix, f"{prefix}-2"):
        async with open_store(redis_url, each) as opened, start_node(prefix=each):

            async def is_done(opened=opened):
                return not await opened.removals.due_jobs()

            await eventually(is_done)
            assert await keys_with(opened, f"zelda|{gone.ladder.id}") == ["removals", "removed"]
            assert len(await keys_with(opened, "^record:")) == 1


@pytest.mark.slow
async def test_removals_work_on_a_full_redis_and_reach_its_files(start_node, tmp_path):
    (folder := tmp_path / "redis").mkdir()
    with private_redis(folder) as url:
        async with start_node(redis=url) as node:
            await course(node, members_only=False, records_kept=10_000)
            seeder, redis = Seeder(node.store, await node.store.ladders.named("cs1")), node.store._db.redis
            await seeder.finish(await seeder.table(), 5000)
            full = (await redis.info("memory"))["used_memory"]
            await redis.config_set("maxmemory", full - 300_000)
            await organise(node, "Course.DropOwner", ladder="cs1", owner="00102")
            await organise(node, "Course.DeleteLadder", ladder="cs1")
            assert (await redis.info("memory"))["used_memory"] < full - 500_000
            await organise(node, "Course.EraseOwner", owner="00101")

            def on_disk():
                try:
                    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
                except FileNotFoundError:
                    return b"ada@x.edu"

            await eventually(lambda: b"ada@x.edu" not in on_disk())
