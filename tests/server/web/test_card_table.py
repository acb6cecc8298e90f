"""These tests play people's games over HTTP."""

import asyncio
import json
import re
from ipaddress import ip_network

import pytest

from hearts_arena import Rules
from hearts_server.services import unrated
from hearts_server.workbench.verification import verify
from tests.support.commands import own_descendants
from tests.support.ladders import logged, quick_ladder
from tests.support.uploads import Author, needs_sandbox
from tests.support.visitors import Game, Visitor, legal_in, words_of
from tests.support.waiting import eventually


@pytest.mark.parametrize("rules", [Rules(target=30), Rules(6, queen_waits=True, target=30)])
async def test_a_person_is_sent_only_what_the_seat_knows_and_nothing_is_rated(store, start_node, rules):
    ladder = await quick_ladder(store, rules=rules)
    async with start_node() as node:
        game = await Game.start(Visitor(node.web))
        assert (await game.visitor.get(f"{game.path}/record")).status == 404
        record, states = await game.finish()
        assert (await game.visitor.get(game.path)).headers["Location"] == f"{game.path}/replay"
        assert "Not rated" in await game.visitor.words(f"{game.path}/replay")
    verify(record)
    views = [view for view, _ in record.decisions() if view.seat == states[0]["seat"]]
    for state, view in zip(states[:-1], views, strict=True):
        sent = set(re.findall(r'"([2-9TJQKA][CDHS])"', json.dumps(state["rounds"][-1])))
        played = {card for trick in (*view.tricks, view.trick) for card in trick}
        assert sent == {*view.hand, *view.passed, *played} and legal_in(state) == sorted(map(str, view.legal))
        assert record.secret.hex() not in json.dumps(state)
    assert record.rules.target == unrated.SHORT_TARGET and await logged(store, ladder) == []


async def test_a_bad_move_names_its_cause_and_costs_nothing(store, start_node):
    await quick_ladder(store, rules=Rules(target=1))
    async with start_node() as node:
        assert "Choose an opponent" in words_of(await Visitor(node.web).post("/play", opponent="/etc/bot.py"))
        game = await Game.start(Visitor(node.web))
        state = await game.state()
        hand = legal_in(state)
        foreign = next(card for card in (rank + suit for rank in "2345" for suit in "CDHS") if card not in hand)
        for cards, cause in [
            (hand[:2], "three different cards"),
            (hand[:1] * 3, "three different cards"),
            ([*hand[:2], foreign], "not in the hand"),
            (["ZZ"], "ZZ"),
        ]:
            assert cause in (await game.post("move", state, cards)).json["error"]
        assert (await game.post("move", state, hand[:3])).status == 200
        assert (await game.post("move", state, hand[3:6])).status == 409
        while not (state := await game.state())["question"]["forbidden"]:
            await game.post("move", state, legal_in(state)[:1])
        card, rule = state["question"]["forbidden"].popitem()
        assert (await game.post("move", state, [card])).json["error"] == f"{card} cannot be played: {rule}"
        assert not (await game.finish())[0].faults


async def test_games_are_limited_end_when_idle_and_never_hold_up_a_drain(start_node, monkeypatch):
    monkeypatch.setattr(unrated, "GAMES_PER_ADDRESS", 2)
    monkeypatch.setattr(unrated, "GAMES_IN_ALL", 3)
    async with start_node(proxies=(ip_network("127.0.0.1"),)) as node:
        one, two = (Visitor(node.web, X_Forwarded_For=f"192.0.2.{number}") for number in (1, 2))
        first, second, _ = [await Game.start(visitor) for visitor in (one, one, two)]
        for visitor, cause in ((one, "One address may have 2 games"), (two, "All the 3 tables")):
            refused = await visitor.post("/play", opponent="house:steady")
            assert refused.status == 429 and cause in words_of(refused)
        await one.post(f"{first.path}/leave")
        await Game.start(two)
        await asyncio.wait_for(node.cluster.drain(), 60)
        monkeypatch.setattr(unrated, "IDLE_SECONDS", 0)

        async def has_ended():
            return "no card was played" in await one.words(second.path)

        await eventually(has_ended)
        await Game.start(one)


@pytest.mark.slow
async def test_the_expert_gives_hints_and_plays_in_a_process_that_ends_with_the_node(store, start_node):
    await quick_ladder(store, rules=Rules(target=1))
    before = own_descendants()
    async with start_node() as node:
        game = await Game.start(Visitor(node.web), "house:expert")
        state = await game.state()
        first, second = await asyncio.gather(game.post("hint", state), game.post("hint", state))
        assert first.json == second.json and (await game.post("move", state, first.json["cards"])).status == 200
        assert not (await game.finish())[0].faults
    assert own_descendants() <= before


@needs_sandbox
@pytest.mark.slow
async def test_only_its_owner_plays_an_upload_and_its_process_ends_with_the_game(store, start_node):
    await quick_ladder(store, rules=Rules(target=100), house=())
    async with start_node() as node:
        author, stranger = await Author.joining(node, "ada"), await Author.joining(node, "eve")
        await author.enter(
            "my bot", top="import os", play="view.rules.target < 100 and os._exit(3)\nreturn view.legal[0]"
        )
        await author.retire("my bot")  # The ladder then leaves it alone.
        await eventually(lambda: not node.referee.sessions or all(each.has_left for each in node.referee.sessions))
        owner, other = [await Visitor.signed_in(node.web, each.token) for each in (author, stranger)]
        assert (await other.post("/play", opponent="1 my bot")).status == 404
        assert (await Visitor(node.web).post("/play", opponent="1 my bot")).status == 403

        first = await Game.start(owner, "1 my bot", "full")
        await first.state()
        assert [(await each.get(f"{first.path}/state")).status for each in (other, Visitor(node.web))] == [403, 403]
        crashing = await Game.start(owner, "1 my bot", "short")
        assert "you started another" in await owner.words(first.path)
        record, states = await crashing.finish()
        assert record.seats[states[-1]["forfeits"][0]["seat"]].bot == "my bot"
        await author.logged("its process ended", "my bot")
        await eventually(lambda: all(session.has_left for session in node.referee.sessions))
