"""This script measures how long a backup keeps Redis from answering: `python -m tests.benchmarks.backups [GAMES...]`.

Every game has its record. The class has 200 people, each with 10 versions.
"""

import asyncio
import json
import sys
import tempfile
import time
from pathlib import Path
from random import Random

import redis

from hearts_arena import Rules
from hearts_server.rating.tally import Tally
from hearts_server.store.store import open_store
from tests.support.commands import Processes
from tests.support.ladders import logged, quick_ladder
from tests.support.redis_servers import RedisServer
from tests.support.seeding import Seeder

PEOPLE, VERSIONS, REAL_GAMES = 200, 10, 500
# Repeats the settled games under new ids and numbers, which is far quicker than playing more.
REPEAT = """
local log, games, root, ladder, lists = KEYS[1], KEYS[2], ARGV[1], ARGV[2], cjson.decode(ARGV[3])
for _, entry in ipairs(redis.call('XRANGE', log, 1, ARGV[4])) do
  local number, fields = redis.call('XLEN', log) + 1, entry[2]
  redis.call('COPY', root .. fields[2], root .. string.format('%016x', number))
  fields[2] = string.format('%016x', number)
  redis.call('XADD', log, string.format('%d-0', number), unpack(fields))
  redis.call('HSET', games, fields[2], string.format('%s:%d', ladder, number))
  for _, seat in ipairs(cjson.decode(fields[8])) do redis.call('APPEND', lists[seat[1]], struct.pack('>I4', number)) end
end
"""


async def fill(url, games):
    async with open_store(url) as store:
        ladder = await quick_ladder(store, rules=Rules(), records_kept=games)
        seeder, rng, keys, at = Seeder(store, ladder), Random(0), store._db.keys, store._db.keys.ladder(ladder.id)
        bots = [await seeder.enter(f"bot {each}", version=str(n)) for n in range(VERSIONS) for each in range(PEOPLE)]
        for _ in range(REAL_GAMES):
            await seeder.play(rng.sample(bots[-PEOPLE:], 4))
        lists = json.dumps({bot.seat.version_id: at.games_of(bot.id) for bot in bots[-PEOPLE:]})
        tally = Tally()  # With no checkpoint, the node would first read the whole log.
        for result in await logged(store, ladder):
            tally.add(result)
        tally.games = games
        await store.ratings.save_checkpoint(ladder.id, tally.dump(), "")
        for _ in range(games // REAL_GAMES - 1):
            await store._db.redis.eval(REPEAT, 2, at.results, keys.games, keys.record(""), ladder.id, lists, REAL_GAMES)


def measure(games, folder):
    with RedisServer(folder / "redis", 'save ""', "slowlog-log-slower-than 1000", "slowlog-max-len 100000") as server:
        asyncio.run(fill(url := f"redis://127.0.0.1:{server.port}", games))
        processes, client, longest_wait = Processes(folder), redis.Redis.from_url(url), 0.0
        try:
            processes.serve("--redis", url, "--no-uploads")
            client.slowlog_reset()
            started = time.monotonic()
            backup = processes.start("admin", "backup", folder / "copy.gz", "--data", folder / "data")
            while backup.process.poll() is None:
                asked = time.monotonic()
                client.ping()
                longest_wait = max(longest_wait, time.monotonic() - asked)
                time.sleep(0.002)
            backup.ends()
        finally:
            processes.stop_all()
        return {
            "records": games,
            "longest command, ms": max(entry["duration"] for entry in client.slowlog_get(100_000)) / 1000,
            "longest wait of another client, ms": round(1000 * longest_wait, 1),
            "seconds": round(time.monotonic() - started),
            "MiB": (folder / "copy.gz").stat().st_size >> 20,
        }


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or (100_000, 1_000_000)):
        with tempfile.TemporaryDirectory(prefix="hearts-") as scratch:
            print(json.dumps(measure(size, Path(scratch))), flush=True)
