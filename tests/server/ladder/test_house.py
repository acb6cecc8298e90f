"""These tests cover `house:expert` on ladders, in finals and in grades."""

import time
from random import Random

import pytest

from hearts_arena import Rules
from hearts_server.core.visits import Visits
from hearts_server.ladder.house_process import HouseBotProcess
from hearts_server.system.lifetime import background
from tests.support.games import random_round
from tests.support.ladders import quick_ladder
from tests.support.organiser import QUICK, ended_finals, organise
from tests.support.streams import standings
from tests.support.waiting import eventually

EXPERT = "house:expert"


async def listed(node, ladder=""):
    return {row.bot: row for row in (await standings(node.grpc, ladder=ladder)).standings}


async def graded_against(node):
    sheet = await organise(node, "Contest.ListGrades")
    return list(sheet.house_bots), sheet.grades[0]


async def test_new_ladders_list_it_until_their_house_bots_are_chosen(store, start_node):
    await quick_ladder(store, "older")
    async with start_node() as node:
        await organise(node, "Admin.CreateLadder", ladder="new", settings={"players": 3})
        await organise(node, "Admin.CreateLadder", ladder="chosen", settings={"house_bots": {"names": ["low"]}})
        await organise(node, "Admin.UpdateLadder", ladder="new", settings={"bank_seconds": 3})
        found = {name: EXPERT in await listed(node, name) for name in ("main", "new", "chosen", "older")}
        assert found == {"main": True, "new": True, "chosen": False, "older": False}
        await organise(node, "Admin.UpdateLadder", settings={"house_bots": {"names": []}})
    async with start_node() as node:
        assert EXPERT not in await listed(node) and EXPERT in await listed(node, "new")


@pytest.mark.slow
@pytest.mark.parametrize("is_named", [False, True])
async def test_it_visits_and_counts_in_finals_and_grades_only_if_named(start_node, bots, is_named):
    async with start_node() as node:
        node.house.visits = Visits(1.0, first_wait=0.0)
        named = {"house_bots": {"names": ["low", "expert"]}} if is_named else {}
        await organise(node, "Admin.UpdateLadder", settings=QUICK | named)
        ada = await bots.join_and_connect(node.grpc, "ada")

        async def has_played():
            return (await listed(node))[EXPERT].games >= 3

        await eventually(has_played, 90)
        assert not any(seat.faults for over in ada.all("game_over") for seat in over.seats)
        house, grade = await graded_against(node)
        assert (EXPERT in house) == is_named and grade.standing.worst_rank <= len(house) + 1
        await organise(node, "Contest.StartFinals", games=4)
        finals = await ended_finals(node)
        assert (EXPERT in await listed(node, finals.name)) == is_named
        assert (EXPERT in (await graded_against(node))[0]) == is_named


@pytest.mark.slow
async def test_it_searches_less_once_its_share_of_a_core_runs_short():
    views = [random_round(Random(seed), Rules(passing=True)).view(0) for seed in range(24)]
    views = [view for view in views if view.passing]
    async with background() as tasks:
        process = HouseBotProcess(EXPERT, tasks, core_share=1.0)
        try:
            passes = []
            for is_short in (False, False, True):
                passes.append([])
                for view in views:
                    process._rested_at = time.monotonic() if is_short else 0.0
                    passes[-1].append(await process.advise(view, seed=1))
        finally:
            process.close()
    assert all(len(cards) == 3 and set(cards) <= set(view.hand) for cards, view in zip(passes[2], views, strict=True))
    assert passes[0] == passes[1] != passes[2]
