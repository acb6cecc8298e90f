"""These tests run clients that ask too much, on loopback and in bounded numbers."""

import asyncio
from contextlib import suppress
from random import Random

import grpc
import pytest

from hearts_arena.v1 import referee_pb2 as pb
from hearts_server.referee import session
from hearts_server.rpc import play
from hearts_server.services import limits, playing
from tests.support.ladders import quick_ladder
from tests.support.streams import join, local_referee, silent, standings
from tests.support.waiting import eventually

PLAY = "/hearts_arena.v1.RefereeService/Play"
EXHAUSTED = grpc.StatusCode.RESOURCE_EXHAUSTED
CUT_WHILE_WRITING = grpc.StatusCode.INTERNAL  # grpc.aio puts this in place of the status that the server sent.


async def status_of(call):
    try:
        await call
    except grpc.RpcError as error:
        return error.code(), error.details()
    return grpc.StatusCode.OK, ""


@pytest.mark.slow
async def test_a_class_of_200_behind_one_address_is_not_refused(store, start_node, bots):
    await quick_ladder(store)
    async with start_node(advertise="127.0.0.1:1") as node:

        async def student(number):
            for _ in range(3):
                assert (await status_of(join(node.grpc, f"s{number}", "typo")))[0] is grpc.StatusCode.PERMISSION_DENIED
            token = await join(node.grpc, f"s{number}", (await node.store.accounts.joining()).code)
            await standings(node.grpc)
            return await bots.connect(node.grpc, token=token, policy=silent)

        assert all(bot.all("welcome") for bot in await asyncio.gather(*map(student, range(200))))


async def test_guessing_the_code_is_stopped_and_good_tokens_still_work(start_node, bots, monkeypatch):
    monkeypatch.setattr(limits, "FAILURES_PER_HOUR", 3)
    async with start_node(advertise="127.0.0.1:1") as node:
        code = (await node.store.accounts.joining()).code
        token = await join(node.grpc, "ada", code)
        codes = [(await status_of(join(node.grpc, "eve", guess)))[0].name for guess in ("a", "b", "c", code)]
        assert codes == ["PERMISSION_DENIED"] * 3 + ["RESOURCE_EXHAUSTED"]
        assert (await bots.connect(node.grpc, token=token)).all("welcome")


@pytest.mark.parametrize(
    ("limit", "value", "said"),
    [("JOINS_PER_HOUR", 3, "join 3 times an hour"), ("CALLS_PER_SECOND", 0.6, "calls a second")],
)
async def test_joins_and_calls_are_limited(start_node, monkeypatch, limit, value, said):
    monkeypatch.setattr(limits, limit, value)
    async with start_node() as node:
        statuses = await asyncio.gather(*(status_of(join(node.grpc, f"owner {number}")) for number in range(12)))
    assert 3 <= statuses.count((grpc.StatusCode.OK, "")) < 12
    assert all(code is EXHAUSTED and said in details for code, details in statuses if details)


async def test_streams_that_never_say_hello_are_few_and_short(start_node, monkeypatch):
    monkeypatch.setattr(limits, "OPEN_CALLS", 4)
    monkeypatch.setattr(play, "HELLO_SECONDS", 1.5)
    async with start_node() as node, grpc.aio.insecure_channel(node.grpc) as channel:
        calls = [channel.stream_stream(PLAY)() for _ in range(6)]
        said = sorted([await call.details() for call in calls])
        assert [text[:13] for text in said] == ["no Hello came"] * 4 + ["one address m"] * 2
        await standings(node.grpc)


async def test_an_owners_streams_are_limited_and_those_that_left_make_room(store, start_node, bots, monkeypatch):
    monkeypatch.setattr(playing, "STREAMS_PER_OWNER", 2)
    await quick_ladder(store)
    async with start_node() as node:
        token = await join(node.grpc, "ada")
        first, _, third = [await bots.connect(node.grpc, token=token) for _ in range(3)]
        assert third.status[0] is EXHAUSTED and "2 streams" in third.status[1]
        await first.leave()
        assert (await third.connect()).all("welcome")


@pytest.mark.parametrize("flood", ["one huge message", "many small ones", "an oversized one"])
async def test_a_flood_is_cut_off_and_other_games_go_on(store, start_node, bots, flood):
    await quick_ladder(store)
    async with start_node() as node:
        bystander = await bots.join_and_connect(node.grpc, "bystander", capacity=8)
        bot = await bots.join_and_connect(node.grpc, "flood")
        if flood == "many small ones":
            for _ in range(20_000):
                if bot.status is None:
                    await bot.send(capacity=pb.Capacity(games=1))
        else:
            await bot.send(
                answers=pb.Answers.FromString(b"\n\0" * (500_000 if flood == "one huge message" else 2_200_000))
            )
        assert (await bot.ended())[0] in (EXHAUSTED, grpc.StatusCode.UNAVAILABLE, CUT_WHILE_WRITING)
        assert len(bot.all("answer_refused")) < 3000
        await bystander.nth("rated", len(bystander.all("rated")) + 3)
        assert not bystander.all("fault") and not bystander.all("voided")


async def test_a_bot_that_never_reads_is_cut_off(monkeypatch):
    monkeypatch.setattr(session, "_STUCK_WRITE_SECONDS", 0.5)
    small_window = [("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", 1024)]
    async with local_referee() as local, grpc.aio.insecure_channel(local.address, small_window) as channel:
        call = channel.stream_stream(PLAY)()
        await call.write(pb.PlayRequest(hello=pb.Hello(bot="deaf", capacity=2000)).SerializeToString())
        (deaf,) = await eventually(lambda: local.referee.sessions)
        outbox = deaf.outbox
        await eventually(lambda: deaf.outbox is None)
        assert "stopped reading" in str(outbox.error)


def mangled(rng, prompts):
    """This function makes a request that is nearly right, or not right at all."""
    prompt = rng.choice(prompts)
    answer = pb.Answer(game_id=prompt.game_id, decision_id=prompt.decision_id + rng.choice([0, 0, 1]))
    answer.cards.extend(
        rng.choice([*prompt.view.legal, -1, 0, 53, 2**31 - 1]) for _ in range(rng.choice([0, 1, 1, 3, 500]))
    )
    request = rng.choice([pb.PlayRequest(answers={"answers": [answer] * 2}), pb.PlayRequest(capacity={"games": 3})])
    data = bytearray(request.SerializeToString())
    for _ in range(rng.choice([0, 0, 1, 4])):
        data[rng.randrange(len(data))] = rng.randrange(256)
    return bytes(data)


async def test_malformed_messages_never_break_the_referee(bots, caplog):
    rng, statuses = Random(0), set()
    async with local_referee(grace=0.1) as local, grpc.aio.insecure_channel(local.address) as channel:
        bystander = await bots.connect(local.address, "bystander", capacity=4)
        for _ in range(60):
            call, prompts = channel.stream_stream(PLAY)(), []
            await call.write(pb.PlayRequest(hello=pb.Hello(bot="fuzz", capacity=1)).SerializeToString())
            while not prompts:
                prompts += [
                    e.prompt for e in pb.PlayResponse.FromString(await call.read()).events if e.HasField("prompt")
                ]
            with suppress(grpc.RpcError, asyncio.InvalidStateError):
                for data in [mangled(rng, prompts) for _ in range(6)] + [pb.PlayRequest(resign={}).SerializeToString()]:
                    await call.write(data)
            with suppress(grpc.RpcError):
                while await call.read() is not grpc.aio.EOF:
                    pass
            statuses.add((await call.code()).name)
        await bystander.nth("game_over", len(bystander.all("game_over")) + 1)
    assert (
        statuses - {CUT_WHILE_WRITING.name} == {"OK", "INVALID_ARGUMENT"}
        and not bystander.all("fault")
        and "Traceback" not in caplog.text
    )
