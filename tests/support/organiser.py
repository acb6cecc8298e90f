"""The organiser of a node that runs in this process."""

import asyncio
from pathlib import Path

from hearts_arena.client.endpoint import Endpoint
from hearts_server.cli.remote import call
from tests.support.waiting import eventually

QUICK = {"target": 1, "allowance_seconds": 20, "bank_seconds": 20}


async def ask(node, method, token="", /, **fields):
    """A refusal is a `UserError` with the server's message."""
    return await asyncio.to_thread(call, Endpoint(node.grpc, token), method, **fields)


async def organise(node, method, /, **fields):
    return await ask(node, method, Path("data/admin-token").read_text().strip(), **fields)


async def enrol(node, *people, **request):
    """Each person is a name, a student id and perhaps an e-mail address."""
    rows = [dict(zip(("line", "name", "student_id", "email"), (n, *p), strict=False)) for n, p in enumerate(people, 2)]
    return list((await organise(node, "Contest.LoadRoster", rows=rows, **request)).enrolments)


async def finals_when(node, condition):
    async def reached():
        finals = (await organise(node, "Contest.GetFinals")).finals
        await asyncio.sleep(0.05)
        return condition(finals) and finals

    return await eventually(reached, patience=150)


async def ended_finals(node):
    return await finals_when(node, lambda finals: finals.played == finals.games)
