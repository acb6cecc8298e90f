"""A bot that has gone holds up its own games, and none of its opponents' others."""

import itertools
import time
from contextlib import asynccontextmanager

import grpc
import pytest

from hearts_arena import Rules
from hearts_arena.table.clock import RefereeClock
from hearts_server.core import matchmaking
from hearts_server.core.model import HostingStatus, NodeStatus
from hearts_server.hosting.limits import HostingOptions
from hearts_server.referee import referee
from tests.support.ladders import quick_ladder
from tests.support.streams import first_legal, local_referee, silent
from tests.support.waiting import eventually

HOME = "127.0.0.1:1"
THREE = Rules(players=3, target=1)


@pytest.fixture(autouse=True)
def no_anchor(monkeypatch):
    monkeypatch.setattr(matchmaking, "ANCHOR_SHARE", 0)


@asynccontextmanager
async def one_table(store, start_node, bots):
    """This fixture has a game of three wait for Ada, on a node that the ladder would rather not be on."""
    await quick_ladder(store, rules=THREE, house=())
    async with start_node(hosting=HostingOptions(is_wanted=False)) as node:
        ada = await bots.join_and_connect(node.grpc, "ada", policy=silent)
        others = [await bots.join_and_connect(node.grpc, owner) for owner in ("bob", "cy")]
        await ada.nth("prompt")
        yield node, ada, others


async def beats_pass(node, count):
    beat = node.cluster.status().beat
    await eventually(lambda: node.cluster.status().beat > beat + count)


async def a_better_node_appears(store, node):
    idle = {"draining": False, "hosting": HostingStatus(1), "bots": 0, "tables": 0, "unsettled": 0, "ladders": {}}
    beats = itertools.count()

    async def is_known():
        await store.nodes.exchange(NodeStatus(id="home", beat=next(beats), address=HOME, **idle), 600)
        return node.referee._fallbacks

    await eventually(is_known)


def taking_games(node):
    return sorted(session.identity.owner for session in node.referee.sessions if session.online)


async def play_on(bot):
    bot.policy = first_legal
    await bot.answer(bot.all("prompt")[-1])


@pytest.mark.slow
async def test_a_move_is_put_off_while_an_opponent_is_away(store, start_node, bots):
    async with one_table(store, start_node, bots) as (node, ada, (bob, _)):
        await a_better_node_appears(store, node)
        await eventually(lambda: not taking_games(node))
        await ada.drop()
        await beats_pass(node, 3)
        assert taking_games(node) == ["bob", "cy"] and not bob.all("move")
        await ada.connect()
        await eventually(lambda: not taking_games(node))
        await play_on(ada)
        assert (await bob.ended())[0] is grpc.StatusCode.UNAVAILABLE
    assert [event.WhichOneof("kind") for event in bob.events[-2:]] == ["rated", "move"]
    assert [move.address for move in bob.all("move")] == [HOME]


async def test_the_wait_for_an_absent_bot_does_not_lengthen_the_wait_for_a_table(store, start_node, bots):
    async with one_table(store, start_node, bots) as (node, ada, (bob, _)):
        took, clock, (live,) = [], node.referee.clock, node.ladders.live
        for session in live.queue.sessions:
            live.queue.entrant_of(session).game_took = took.append
        await ada.drop()
        await beats_pass(node, 4)
        await ada.connect()
        await play_on(ada)
        await bob.nth("game_over")
        assert 0 < took[0] < clock.now() - 1.5


async def test_games_that_a_stall_broke_up_are_soon_void_where_bots_can_go_elsewhere(bots, monkeypatch):
    monkeypatch.setattr(RefereeClock, "_LONG_STALL", 0.2)
    monkeypatch.setattr(referee, "_GONE_ELSEWHERE_SECONDS", 0.1)
    async with local_referee(THREE, clock=None, grace=3600, fill=False, games=1) as local:
        lost, other, _ = [await bots.connect(local.address, name, policy=silent) for name in "abc"]
        await lost.nth("prompt")
        time.sleep(0.3)  # The referee shares this event loop.
        await lost.drop()
        later = local.referee.clock.now() + 0.6
        await eventually(lambda: local.referee.clock.now() > later)
        assert local.referee.tables
        local.referee.announce([HOME])
        assert "stalled" in (await other.nth("voided")).message
