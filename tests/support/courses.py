"""This module sets up a course on a node that runs in the test's process."""

import asyncio
import zlib
from pathlib import Path

from hearts_arena.client.endpoint import Endpoint
from hearts_arena.v1 import course_pb2, course_pb2_grpc
from tests.support.organiser import QUICK, organise
from tests.support.waiting import eventually

CLASS = [("Ada Lovelace", "00101", "ada@x.edu"), ("Bo Diddley", "00102", "bo@x.edu"), ("Cy Young", "00103", "cy@x.edu")]


async def course(node, name="cs1", people=CLASS, teams=None, **settings):
    """This function makes a private, members-only ladder with a roster, and returns each new token by first name."""
    usual = {"is_private": True, "members_only": True, "house_bots": {"names": ["low"]}, "records_kept": 50, **QUICK}
    await organise(node, "Admin.CreateLadder", ladder=name, settings=usual | settings)
    return {each.account.owner.split()[0]: each.token for each in (await load(node, name, people, teams)).enrolments}


async def load(node, ladder, people=CLASS, teams=None, **request):
    """`teams` has a team's name for each person."""
    rows = [
        dict(
            zip(
                ("line", "team", "name", "student_id", "email"), (n + 2, teams[n] if teams else "", *each), strict=False
            )
        )
        for n, each in enumerate(people)
    ]
    return await organise(node, "Contest.LoadRoster", ladder=ladder, rows=rows, teams=teams is not None, **request)


async def progress(node, ladder="cs1", token=None):
    """This function returns the rows of a ladder's progress by first name."""
    endpoint = Endpoint(node.grpc, token or Path("data/admin-token").read_text().strip())

    def rows():
        with endpoint.channel() as channel:
            request = course_pb2.GetProgressRequest(ladder=ladder)
            parts = course_pb2_grpc.CourseServiceStub(channel).GetProgress(request, metadata=endpoint.metadata)
            return [row for part in parts for row in part.owners]

    return {row.account.owner.split()[0]: row for row in await asyncio.to_thread(rows)}


async def rows_of(node, ladder="cs1"):
    """This function returns the owner and the name of each bot in the standings, other than the house's."""
    found = (await organise(node, "Ladder.GetStandings", ladder=ladder)).standings
    return sorted((row.owner, row.bot) for row in found if row.owner != "house")


async def shows(node, wanted, ladder="cs1"):
    async def holds():
        return await rows_of(node, ladder) == wanted

    await eventually(holds)


async def everything(store):
    """This function returns the name and the contents of each of a server's keys as text, with records unpacked."""
    redis, prefix, found = store._db.redis, store._db.keys.prefix, {}
    reads = {b"string": "GET", b"hash": "HGETALL", b"set": "SMEMBERS", b"list": "LRANGE", b"zset": "ZRANGE"}
    for key in await redis.keys(f"{prefix}*"):
        kind, name = await redis.type(key), key.decode().removeprefix(prefix)
        if kind == b"stream":
            value = await redis.xrange(key)
        elif kind in reads:
            value = await redis.execute_command(reads[kind], key, *((0, -1) if "RANGE" in reads[kind] else ()))
        else:
            continue
        found[name] = f"{name} {zlib.decompress(value) if value and name.startswith('record:') else value}"
    return found
