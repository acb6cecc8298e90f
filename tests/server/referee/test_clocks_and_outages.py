"""These tests cover slow, dead and absent bots, and a referee that stalls. Sleeps here are the slowness under test."""

import asyncio
import time

import grpc

from hearts_arena import Rules
from hearts_arena.table.clock import RefereeClock
from hearts_arena.v1 import referee_pb2 as pb
from tests.support.streams import first_legal, local_referee, silent
from tests.support.waiting import eventually


async def referee_time_passes(local, seconds):
    until = local.referee.clock.now() + seconds
    await eventually(lambda: local.referee.clock.now() > until)


async def test_a_bot_that_never_answers_forfeits_and_the_others_finish(bots):
    async with local_referee(Rules(players=3, target=1), clock=(0.4, 0.2), fill=False, games=1) as local:
        mute = await bots.connect(local.address, "mute", policy=silent)
        other, _ = [await bots.connect(local.address, name) for name in "ab"]
        over = await other.nth("game_over")
        await mute.nth("game_over")
    assert {seat.bot: seat.place for seat in over.seats if seat.forfeited} == {"mute": 3}
    assert [(fault.kind, fault.forfeited) for fault in mute.all("fault")] == [
        (pb.FAULT_KIND_TIMEOUT, forfeited) for forfeited in (False, False, True)
    ]
    assert [round(prompt.seconds_left, 3) for prompt in mute.all("prompt")] == [0.6, 0.4, 0.4]


async def test_a_dead_bot_forfeits_after_its_grace_and_the_others_finish(bots):
    async with local_referee(Rules(players=3, target=1), grace=0.3, fill=False, games=1) as local:
        dead = await bots.connect(local.address, "dead", policy=silent)
        other, _ = [await bots.connect(local.address, name) for name in "ab"]
        await dead.nth("prompt")
        await dead.drop()
        over = await other.nth("game_over")
    assert {seat.bot: (seat.place, seat.faults) for seat in over.seats if seat.forfeited} == {"dead": (3, 0)}
    assert [forfeit.kind for forfeit in local.finished[0].record().forfeits] == ["disconnected"]


async def test_lag_beyond_the_allowance_comes_out_of_the_bank(bots):
    async with local_referee(clock=(0.1, 30), games=1) as local:
        bot = await bots.connect(local.address, policy=silent)
        prompt = await bot.nth("prompt")
        await referee_time_passes(local, 0.4)
        await bot.answer(prompt)
        assert (await bot.nth("prompt", 2)).seconds_left < prompt.seconds_left - 0.29
        assert not bot.all("fault")


async def test_the_referees_own_stall_is_charged_to_nobody(bots):
    async with local_referee(clock=(0.6, 0), games=1) as local:
        bot = await bots.connect(local.address, policy=silent)
        prompt = await bot.nth("prompt")
        time.sleep(1.2)  # The referee shares this event loop.
        await referee_time_passes(local, 0.15)
        await bot.answer(prompt)
        await bot.nth("prompt", 2)
        assert not bot.all("fault")


async def test_a_forfeit_that_a_stall_caused_voids_the_game(bots, monkeypatch):
    monkeypatch.setattr(RefereeClock, "_LONG_STALL", 0.2)
    async with local_referee(Rules(players=3), grace=0.2, fill=False, games=1) as local:
        lost, other, _ = [await bots.connect(local.address, name, policy=silent) for name in "abc"]
        await lost.nth("prompt")
        time.sleep(0.3)
        await lost.drop()
        assert "stalled" in (await other.nth("voided")).message
    assert not local.finished


async def test_a_stall_while_a_bot_is_away_does_not_save_it_from_its_forfeit(bots, monkeypatch):
    monkeypatch.setattr(RefereeClock, "_LONG_STALL", 0.5)
    async with local_referee(Rules(players=3, target=1), grace=1, fill=False, games=1) as local:
        quitter, other, _ = [await bots.connect(local.address, "a", policy=silent), *await two_players(bots, local)]
        await quitter.nth("prompt")
        await quitter.drop()
        await eventually(lambda: any(session.outbox is None for session in local.referee.sessions))
        time.sleep(0.7)
        assert [seat.bot for seat in (await other.nth("game_over")).seats if seat.forfeited] == ["a"]


async def test_a_bot_that_has_outlived_a_stall_forfeits_if_it_then_quits(bots, monkeypatch):
    monkeypatch.setattr(RefereeClock, "_LONG_STALL", 0.5)
    async with local_referee(Rules(players=3, target=1), grace=0.2, fill=False, games=1) as local:
        quitter, other, _ = [await bots.connect(local.address, "a", policy=silent), *await two_players(bots, local)]
        prompt = await quitter.nth("prompt")
        time.sleep(0.7)
        await referee_time_passes(local, 0.7)
        await quitter.answer(prompt)
        await quitter.nth("prompt", 2)
        await quitter.drop()
        assert [seat.bot for seat in (await other.nth("game_over")).seats if seat.forfeited] == ["a"]


async def two_players(bots, local):
    return [await bots.connect(local.address, name) for name in "bc"]


async def test_an_outage_pauses_the_clock_and_the_bot_resumes(bots):
    async with local_referee(Rules(target=30), clock=(0.7, 0), games=1) as local:
        bot = await bots.connect(local.address, policy=lambda p: None if p.decision_id == 15 else first_legal(p))
        open_prompt = await bot.nth("prompt", 15)
        await bot.drop()
        await referee_time_passes(local, 1)
        bot.events.clear()
        bot.policy = first_legal
        await bot.connect()
        await bot.nth("game_over")
    assert [event.WhichOneof("kind") for event in bot.events[:4]] == ["welcome", "game_started", "round_over", "prompt"]
    assert bot.events[0].welcome.game_ids == [open_prompt.game_id]
    assert (bot.events[3].prompt.decision_id, bot.events[3].prompt.view) == (15, open_prompt.view)
    assert not local.finished[0].record().faults


async def test_the_grace_is_for_the_whole_game_and_brings_no_new_game(bots):
    async with local_referee(grace=1.0) as local:
        bot = await bots.connect(local.address, policy=silent)
        game_id = (await bot.nth("prompt")).game_id
        await bot.drop()
        await referee_time_passes(local, 0.6)
        await bot.connect()
        assert bot.all("welcome")[-1].game_ids == [game_id]
        await bot.drop()
        await referee_time_passes(local, 0.9)
        assert len(local.finished) == 1 and not local.referee.tables
        bot.hello.game_ids.append(game_id)
        await bot.connect()
        over = await bot.nth("game_over")
    assert over.game_id == game_id and over.seats[over.seat].forfeited
    assert bot.all("welcome")[-1].game_ids == [] and len(bot.all("round_over")[-1].tricks) == 13


async def test_only_the_same_instance_resumes_and_its_newer_stream_wins(bots):
    async with local_referee(games=1) as local:
        old = await bots.connect(local.address, policy=silent, instance_id="one")
        await old.nth("prompt")
        stranger = await bots.connect(local.address, instance_id="two")
        assert stranger.all("welcome")[0].game_ids == []
        new = await bots.connect(local.address, instance_id="one")
        assert (await old.ended())[0] is grpc.StatusCode.ABORTED
        await new.nth("game_over")
    assert not stranger.all("prompt")


async def test_resigning_keeps_nobody_waiting(bots):
    async with local_referee(Rules(players=3), fill=False, games=1) as local:
        quitter = await bots.connect(local.address, "quitter", policy=silent)
        other, _ = [await bots.connect(local.address, name) for name in "ab"]
        await quitter.nth("prompt")
        await quitter.send(resign=pb.Resign())
        over = await asyncio.wait_for(other.nth("game_over"), 19)
    assert {seat.bot: seat.place for seat in over.seats if seat.forfeited} == {"quitter": 3}


async def test_with_no_clock_nobody_times_out(bots):
    async with local_referee(clock=None, games=1) as local:
        bot = await bots.connect(local.address, policy=silent)
        prompt = await bot.nth("prompt")
        await referee_time_passes(local, 1.3)
    assert not prompt.HasField("seconds_left") and not bot.all("welcome")[0].HasField("clock") and not bot.all("fault")


async def test_replies_that_pile_up_end_the_stream(bots, monkeypatch):
    monkeypatch.setattr("hearts_server.referee.outbox.MAX_WAITING_EVENTS", 500)
    async with local_referee(fill=False) as local:
        bot = await bots.connect(local.address)
        await bot.send(answers=pb.Answers(answers=[pb.Answer(game_id="x")] * 2000))
        assert "without reading" in (await bot.ended())[1]
