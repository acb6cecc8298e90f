"""This script measures the cost of storage and of watching: python -m tests.benchmarks.watching [--games N]

It needs Linux, where it reads the node's processor time from /proc.
"""

import argparse
import asyncio
import http.client
import os
import tempfile
import time
from pathlib import Path
from random import Random
from statistics import median

from hearts_arena import Rules
from hearts_server.core.model import new_game_id
from hearts_server.rating.results import SeatResult
from hearts_server.store.private_redis import private_redis
from hearts_server.store.store import open_store
from hearts_server.web.throttling import FRESH_SECONDS
from tests.support.commands import Processes, hearts
from tests.support.ladders import quick_ladder
from tests.support.seeding import Seeder, get

BOTS, WATCHERS, WATCH_SECONDS, POLL_SECONDS = 50, 100, 20, 2
CLOCK_SKEW = 0.2  # Browsers ask on the even second, each by its own clock.


async def add_results(seeder, bots, games, rng):
    """This function adds results whose figures are as long as a real game's."""

    async def one():
        seats = [
            SeatResult(bot.seat.version_id, place, 25 * place, 0, False, 3, 0, 167, rng.randrange(100, 2000))
            for place, bot in enumerate(rng.sample(bots, 4), 1)
        ]
        await seeder.settle(new_game_id(), 11, seats, "")

    for _ in range(games // 20):
        await asyncio.gather(*(one() for _ in range(20)))


async def memory(store):
    return (await store._db.redis.info("memory"))["used_memory"]


async def drop_all_records(store):
    keys = [key async for key in store._db.redis.scan_iter(store._db.keys.record("*"), count=10_000)]
    for start in range(0, len(keys), 1000):
        await store._db.redis.delete(*keys[start : start + 1000])


def processor_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


async def page_times(node, bot):
    for name, path in (
        ("ladder", "/"),
        ("bot", f"/bots/{bot.id}"),
        ("old games", f"/api/bots/{bot.id}/games?page_token=50"),
    ):
        seconds = []
        for _ in range(7):
            await asyncio.sleep(FRESH_SECONDS)
            started = time.perf_counter()
            assert (await get(node.web, path)).status == 200
            seconds.append(time.perf_counter() - started)
        print(f"  {name}: {median(seconds) * 1000:.1f} ms")


def load_while_watched(node, watchers):
    connections = [http.client.HTTPConnection(node.web.removeprefix("http://")) for _ in range(watchers)]
    before, started = processor_seconds(node.pid), time.monotonic()
    for turn in range(watchers * WATCH_SECONDS // POLL_SECONDS):
        poll, watcher = divmod(turn, watchers)
        time.sleep(max(0, started + poll * POLL_SECONDS + watcher * CLOCK_SKEW / watchers - time.monotonic()))
        connections[watcher].request("GET", "/", headers={"Accept-Encoding": "gzip"})
        connections[watcher].getresponse().read()
    time.sleep(max(0, started + WATCH_SECONDS - time.monotonic()))
    print(f"{watchers} watchers: {(processor_seconds(node.pid) - before) / (time.monotonic() - started):.1%} of a core")


async def measure(url, processes, data, games):
    async with open_store(url) as store:
        seeder, rng = Seeder(store, await quick_ladder(store, rules=Rules())), Random(0)
        bots = await seeder.table([f"bot{number}" for number in range(BOTS)])
        for _ in range(300):
            await seeder.play(rng.sample(bots, 4))
        with_records = await memory(store)
        await drop_all_records(store)
        print(f"a record: {(with_records - await memory(store)) / 300:,.0f} bytes")

        await add_results(seeder, bots, 700, rng)
        node = processes.serve("--redis", url)
        print("1,000 games:")
        await page_times(node, bots[0])
        await drop_all_records(store)
        before = await memory(store)
        await add_results(seeder, bots, games - 1000, rng)
        await drop_all_records(store)
        print(f"a result: {(await memory(store) - before) / (games - 1000):,.0f} bytes\n{games:,} games:")
        await page_times(node, bots[0])
        for watchers in (0, WATCHERS):
            load_while_watched(node, watchers)
        started = time.perf_counter()
        said = hearts("admin", "rebuild", "--server", node.grpc, "--data", data).stdout
        print(f"{said.strip()} {time.perf_counter() - started:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=100_000)
    with tempfile.TemporaryDirectory(prefix="hearts-") as folder, private_redis(Path(folder)) as redis_url:
        started = Processes(Path(folder))
        try:
            asyncio.run(measure(redis_url, started, Path(folder) / "data", parser.parse_args().games))
        finally:
            started.stop_all()
