"""This module makes gRPC calls by name, as anyone or as the organiser of a node that runs in this process."""

import asyncio
from importlib import import_module
from pathlib import Path

import grpc

from hearts_arena.client.endpoint import Endpoint
from tests.support.waiting import PATIENCE, eventually

FINALS_PATIENCE = 150
QUICK = {"target": 1, "allowance_seconds": 20, "bank_seconds": 20}


def call(endpoint, method, /, **fields):
    """This function calls a method such as "Ladder.GetStandings". A refusal raises `UserError` with its message."""
    service, _, name = method.partition(".")
    module = f"hearts_arena.v1.{'bots' if service == 'Bot' else service.lower()}_pb2"
    request = getattr(import_module(module), f"{name}Request")(**fields)
    with endpoint.channel() as channel:
        stub = getattr(import_module(f"{module}_grpc"), f"{service}ServiceStub")(channel)
        try:
            return getattr(stub, name)(request, metadata=endpoint.metadata, timeout=PATIENCE)
        except grpc.RpcError as error:
            raise endpoint.explain(error) from None


async def ask(node, method, token="", /, **fields):
    return await asyncio.to_thread(call, Endpoint(node.grpc, token), method, **fields)


async def organise(node, method, /, **fields):
    return await ask(node, method, Path("data/admin-token").read_text().strip(), **fields)


async def enrol(node, *people, **request):
    """This function loads a roster. Each person is a name, a student id and perhaps an e-mail address."""
    rows = [dict(zip(("line", "name", "student_id", "email"), (n, *p), strict=False)) for n, p in enumerate(people, 2)]
    return list((await organise(node, "Contest.LoadRoster", rows=rows, **request)).enrolments)


async def finals_when(node, condition, ladder="", patience=FINALS_PATIENCE):
    async def reached():
        finals = (await organise(node, "Contest.GetFinals", ladder=ladder)).finals
        await asyncio.sleep(0.05)
        return condition(finals) and finals

    return await eventually(reached, patience=patience)


async def ended_finals(node, ladder="", patience=FINALS_PATIENCE):
    return await finals_when(node, lambda finals: finals.played == finals.games, ladder, patience)
