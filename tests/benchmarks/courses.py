"""This benchmark times `progress`, `grades` and `export` for each person, with 200 on the server and with 2,000.

Everyone has an upload of their own, and 10 games. The time that Python takes to start is left out, since it would
flatter the larger class.
"""

import asyncio
import json
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from random import Random
from types import SimpleNamespace

from hearts_arena.records import SeatRecord
from hearts_server.cli import admin
from hearts_server.core.model import Person, VersionKind
from hearts_server.hosting.limits import HostingOptions
from hearts_server.node.node import running_node
from hearts_server.node.options import NodeOptions
from hearts_server.services import Caller
from hearts_server.services.ladders import SettingsChange
from hearts_server.services.matching import Row
from hearts_server.services.rosters import Loading
from tests.support.seeding import Seeder
from tests.support.uploads import zip_of

SERVERS = {"200": [200], "2,000 in one class": [2000], "2,000 in ten classes": [200] * 10}
GAMES_EACH, TIMING_SECONDS = 10, 5


async def fill(node, organiser, name, first, size, folder):
    change = SettingsChange(rules={"target": 1}, members_only=True)
    ladder = (await node.contest.ladders.create(organiser, name, change)).settings
    rows = [Row(n, f"Student {n}", Person(f"{7_000_000 + n}", f"s{n}@example.edu")) for n in range(first, first + size)]
    loaded, bots, seeder = (
        await node.contest.rosters.load(organiser, name, rows, Loading()),
        [],
        Seeder(node.store, ladder),
    )
    for owner in (each.account.owner for each in loaded.enrolments):
        (archive := folder / "bot.zip").write_bytes(zip_of({"bot.py": f"# {owner.name}\n" + "pass\n" * 500}))
        async with node.store.uploads.staged(archive, "", {}) as staged:
            entry = await node.store.ladders.enter(ladder, owner.id, "bot", VersionKind.UPLOADED, owner.id, staged)
        bots.append(SimpleNamespace(seat=SeatRecord("bot", owner.id, owner.name, entry.version.id)))
    rng = Random(1)
    for _ in range(size * GAMES_EACH // 4):
        await seeder.play(rng.sample(bots, 4))


def quickest(folder, *arguments):
    """This function runs a command again and again in a process of its own, and returns its least time."""
    with Path(os.devnull).open("w") as nowhere:
        for descriptor in (1, 2):
            os.dup2(nowhere.fileno(), descriptor)
    times = []
    while sum(times) < TIMING_SECONDS or len(times) < 2:
        (folder / "out.zip").unlink(missing_ok=True)
        began = time.perf_counter()
        admin.app([*map(str, arguments), "--data", str(folder / "data"), "--json"], standalone_mode=False)
        times.append(time.perf_counter() - began)
    return min(times)


async def measure(classes, folder):
    """This function returns each command's milliseconds for each person of the first class."""
    async with running_node(NodeOptions(data=folder / "data", hosting=HostingOptions(is_wanted=False))) as node:
        organiser = Caller((folder / "data/admin-token").read_text().strip())
        for number, size in enumerate(classes):
            await fill(node, organiser, f"class{number}", number * size, size, folder)
        costs = {}
        with ProcessPoolExecutor(1, get_context("spawn")) as client:
            for command, *rest in (["progress"], ["grades"], ["export", folder / "out.zip"]):
                seconds = await asyncio.wrap_future(
                    client.submit(quickest, folder, command, *rest, "--ladder", "class0")
                )
                costs[command] = 1000 * seconds / classes[0]
        return costs


if __name__ == "__main__":
    costs = {}
    for server, classes in SERVERS.items():
        with tempfile.TemporaryDirectory(prefix="hearts-") as scratch:
            costs[server] = asyncio.run(measure(classes, Path(scratch)))
        ratios = {f"{command} / with 200": cost / costs["200"][command] for command, cost in costs[server].items()}
        print(
            json.dumps({"people": server} | {key: round(value, 3) for key, value in (costs[server] | ratios).items()})
        )
