"""This script is a slow bot that takes all the games it asks for, as one would that calls a remote model.

sleeper.py ADDRESS NAME CAPACITY SECONDS_A_MOVE
"""

import asyncio
import secrets
import sys
import time

import grpc

from hearts_arena.v1 import ladder_pb2, ladder_pb2_grpc, referee_pb2_grpc
from hearts_arena.v1 import referee_pb2 as pb


def answer_to(prompt):
    cards = prompt.view.legal[: 3 if prompt.decision == pb.DECISION_PASS else 1]
    return pb.Answer(game_id=prompt.game_id, decision_id=prompt.decision_id, cards=cards)


async def main(address, name, capacity, seconds):
    due = asyncio.Queue()

    async def requests():
        yield pb.PlayRequest(hello=pb.Hello(bot=name, capacity=int(capacity)))
        while True:
            moment, answers = await due.get()
            await asyncio.sleep(moment - time.monotonic())
            yield pb.PlayRequest(answers=pb.Answers(answers=answers))

    async with grpc.aio.insecure_channel(address) as channel:
        request = ladder_pb2.JoinRequest(owner=secrets.token_hex(8))
        token = (await ladder_pb2_grpc.LadderServiceStub(channel).Join(request)).token
        call = referee_pb2_grpc.RefereeServiceStub(channel).Play(requests(), metadata=[("authorization", token)])
        async for response in call:
            if answers := [answer_to(event.prompt) for event in response.events if event.HasField("prompt")]:
                due.put_nowait((time.monotonic() + float(seconds), answers))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
