"""This script runs many bots on one node for a long time: `python -m tests.benchmarks.soak --help`.

Each bot has a connection and an owner of its own, and takes `--tables` games at once. It needs Linux, for /proc.
"""

import argparse
import json
import os
import signal
import sys
import time
from collections import Counter
from itertools import combinations
from pathlib import Path

from tests.benchmarks.speed.setups import resident_kib, setup
from tests.support.commands import hearts_json
from tests.support.waiting import until

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--bots", type=int, default=1000)
parser.add_argument("--tables", type=int, default=1)
parser.add_argument("--minutes", type=int, default=7)
parser.add_argument("--target", type=int, default=10, help="that ends a game; short games bring more pairs together")
options = parser.parse_args()


def least_mib_in_a_minute(pid):
    """This function leaves out what a fit of the ratings takes for a moment."""
    sizes = []
    for _ in range(60):
        time.sleep(1)
        sizes.append(resident_kib(pid) / 1024)
    return min(sizes[30:])


def print_growth(node):
    """This function compares the end of the first minute with the end of the run."""
    until(lambda: node.stderr.count("}\n") == 2)
    first, last = (Counter(json.loads(line)) for line in node.stderr.splitlines() if line.startswith("{"))
    print(f"Python's objects grew by {(last.total() - first.total()) / 2**20:.1f} MiB:")
    for holder, size in (last - first).most_common(8):
        print(f"{size / 2**20:6.2f}  {holder}")


with setup() as on:
    on.processes.hearts = [sys.executable, Path(__file__).with_name("_weighed.py")]
    on.serve().configure("--target", options.target).swarm(options.bots, options.tables)
    minutes = []
    for minute in range(1, options.minutes + 1):
        minutes.append((least_mib_in_a_minute(on.server.pid), on.games(), on.counts()[2]))
        if minute in (1, options.minutes):
            os.kill(on.server.pid, signal.SIGUSR2)
    print("minute   games   pairs  faults  node MiB")
    results, pairs, counted = on.results(), set(), 0
    for minute, (mib, games, faults) in enumerate(minutes, 1):
        for result in results[counted:games]:
            pairs.update(combinations(sorted({seat.version for seat in result.seats}), 2))
        counted = games
        print(f"{minute:6} {games:7} {len(pairs):7} {faults:7} {mib:9.1f}")
    rows = hearts_json("ladder", "--server", on.server.grpc)["standings"]
    games = sorted(row["games"] for row in rows if row["owner"] != "house")
    print(f"{len(games)} bots have from {games[0]} to {games[-1]} games each.")
    print_growth(on.server)
