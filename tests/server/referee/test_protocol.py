"""These tests speak the Play stream over real sockets."""

import asyncio
from hashlib import sha256

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from hearts_arena import Game, Rules, wire
from hearts_arena.v1 import referee_pb2 as pb
from hearts_server.core.matchmaking import MIN_PATIENCE
from hearts_server.referee import session
from tests.support.streams import first_legal, local_referee, silent
from tests.support.waiting import eventually


async def test_a_whole_game_with_deals_that_were_fixed_before_it(bots):
    async with local_referee(Rules(target=40), games=1) as local:
        bot = await bots.connect(local.address)
        over, started = await bot.nth("game_over"), await bot.nth("game_started")
    first, record = bot.all("prompt")[0], local.finished[0].record()
    assert bot.events[0].HasField("welcome") and sha256(over.secret).digest() == started.commitment
    assert wire.cards_from(first.view.hand) == Game(Rules(), over.secret).round.view(over.seat).hand
    assert (first.decision, first.seconds_left) == (pb.DECISION_PASS, 40)
    assert [prompt.decision_id for prompt in bot.all("prompt")] == list(range(1, len(bot.all("prompt")) + 1))
    assert [len(each.tricks) for each in bot.all("round_over")] == [13] * len(record.rounds)
    assert [seat.total for seat in over.seats] == list(record.totals) and not record.faults


async def test_many_games_share_a_stream_and_a_message(bots):
    async with local_referee(games=40) as local:
        bot = await bots.connect(local.address, capacity=20)
        await bot.nth("game_over", 40)
    assert max(sum(event.HasField("prompt") for event in response.events) for response in bot.responses) == 20


async def test_capacity_zero_finishes_the_games_and_ends_the_stream(bots):
    async with local_referee() as local:
        bot = await bots.connect(local.address, capacity=3)
        await bot.nth("game_started", 3)
        await bot.leave()
        assert len(bot.all("game_started")) == len(bot.all("game_over"))
        assert not any(table.record().forfeits for table in local.finished)


@pytest.mark.parametrize(
    ("cards", "error", "kind", "reason"),
    [
        (lambda view: [view.hand[0]] * 3, "", pb.FAULT_KIND_ILLEGAL, "names one twice"),
        (
            lambda view: [n for n in range(1, 53) if n not in view.hand][:3],
            "",
            pb.FAULT_KIND_ILLEGAL,
            "not in the hand",
        ),
        (lambda view: [0, 99, -5], "", pb.FAULT_KIND_ILLEGAL, "is no card"),
        (lambda view: [], "", pb.FAULT_KIND_ILLEGAL, "three cards, not 0"),
        (lambda view: [], "my secret strategy broke", pb.FAULT_KIND_ERROR, "failed to decide"),
    ],
)
async def test_a_bad_answer_is_a_fault_and_the_game_goes_on(bots, cards, error, kind, reason):
    async with local_referee(games=1) as local:
        bot = await bots.connect(local.address, policy=lambda p: None if p.decision_id == 1 else first_legal(p))
        prompt = await bot.nth("prompt")
        await bot.answer(prompt, cards(prompt.view), error=error)
        over = await bot.nth("game_over")
    (fault,) = bot.all("fault")
    assert (fault.kind, fault.cards, fault.forfeited) == (kind, prompt.view.hand[:3], False)
    assert reason in fault.message and over.seats[over.seat].faults == 1
    assert "strategy" not in repr(local.finished[0].record().faults)


async def test_stray_answers_are_refused_and_harm_nobody(bots):
    async with local_referee(games=2) as local:
        other = await bots.connect(local.address, "other", policy=silent)
        theirs = await other.nth("prompt")
        bot = await bots.connect(local.address, policy=silent)
        prompt = await bot.nth("prompt")
        await bot.answer(theirs)
        await bot.answer(prompt, decision_id=2)
        await bot.answer(prompt)
        await bot.answer(prompt)
        await bot.nth("answer_refused", 3)
        assert [
            (each.reason, word in each.message)
            for each, word in zip(bot.all("answer_refused"), ["another's", "out of turn", "past"], strict=True)
        ] == [
            (pb.REFUSAL_REASON_UNKNOWN_GAME, True),
            (pb.REFUSAL_REASON_OUT_OF_TURN, True),
            (pb.REFUSAL_REASON_PAST_DECISION, True),
        ]
        await bot.nth("prompt", 2)
        for each in (bot, other):
            each.policy = first_legal
            await each.answer(each.all("prompt")[-1])
            await each.nth("game_over")
    assert not other.all("answer_refused") and not any(table.record().faults for table in local.finished)


@pytest.mark.parametrize(
    ("hello", "reason"),
    [
        ({"bot": ""}, "cannot be empty"),
        ({"bot": "a\x1b[2J"}, "control characters"),
        ({"version": "v" * 65}, "at most 64"),
    ],
)
async def test_a_bad_hello_is_refused_with_the_cause(bots, hello, reason):
    async with local_referee() as local:
        code, message = await (await bots.connect(local.address, **hello)).ended()
    assert code is grpc.StatusCode.INVALID_ARGUMENT and reason in message


@pytest.mark.parametrize(
    ("sent", "reason"),
    [
        ([pb.PlayRequest(capacity=pb.Capacity(games=1)).SerializeToString()], "must be a Hello"),
        ([pb.PlayRequest(hello=pb.Hello(bot="a")).SerializeToString()] * 2, "a second"),
        ([b"\xff\xff\xff"], "could not be read"),
        ([pb.PlayRequest(hello=pb.Hello(bot="a")).SerializeToString(), b"\xff\xff\xff"], "could not be read"),
    ],
)
async def test_a_stream_that_breaks_the_protocol_is_ended_with_the_cause(sent, reason):
    async with local_referee() as local, grpc.aio.insecure_channel(local.address) as channel:
        call = channel.stream_stream("/hearts_arena.v1.RefereeService/Play")()
        for message in sent:
            await call.write(message)
        with pytest.raises(grpc.RpcError) as raised:
            while await call.read() is not grpc.aio.EOF:
                pass
    assert raised.value.code() is grpc.StatusCode.INVALID_ARGUMENT and reason in raised.value.details()


async def test_an_idle_bot_that_pings_stays_connected_and_gets_heartbeats(bots, monkeypatch):
    monkeypatch.setattr(session, "HEARTBEAT_SECONDS", 1.2)
    pings = [("grpc.keepalive_time_ms", 50), ("grpc.http2.max_pings_without_data", 0)]
    async with local_referee(fill=False) as local:
        bot = await bots.connect(local.address, options=pings)
        await bot.nth("heartbeat", 10)
        assert bot.status is None and not bot.all("game_started")


async def test_a_referee_that_waits_starts_only_a_full_table(bots):
    async with local_referee(fill=False, games=1) as local:
        early = [await bots.connect(local.address, name) for name in "abc"]
        entrants, now = local.lobby.seater.entrants.values(), local.referee.clock.now
        await eventually(lambda: all(now() - each.free_since[0] > 2 * MIN_PATIENCE for each in entrants))
        assert not local.referee.tables
        await bots.connect(local.address, "d")
        overs = await asyncio.gather(*(bot.nth("game_over") for bot in early))
    assert sorted(seat.bot for seat in overs[0].seats) == ["a", "b", "c", "d"]


async def test_health_and_reflection_are_on():
    async with local_referee() as local, grpc.aio.insecure_channel(local.address) as channel:
        health = await health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
        asked = iter([reflection_pb2.ServerReflectionRequest(list_services="")])
        (listed,) = [
            each async for each in reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo(asked)
        ]
    assert health.status == health_pb2.HealthCheckResponse.SERVING
    assert "hearts_arena.v1.RefereeService" in [service.name for service in listed.list_services_response.service]
