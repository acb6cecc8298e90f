"""This script times finals against their estimate: `python -m tests.benchmarks.finals BOTS MILLISECONDS GAMES`.

BOTS uploads on a ladder of the class preset each spin for MILLISECONDS a move, and play GAMES in the finals.
"""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor

from hearts_arena.client.endpoint import Endpoint
from tests.benchmarks.speed.setups import setup
from tests.support.commands import hearts, hearts_json, write_bot
from tests.support.organiser import call
from tests.support.waiting import until

parser = argparse.ArgumentParser(description=__doc__)
for name, kind in (("bots", int), ("milliseconds", float), ("games", int)):
    parser.add_argument(name, type=kind)
options = parser.parse_args()
SPIN = f"end = time.process_time() + {options.milliseconds / 1000}\nwhile time.process_time() < end: pass\n"

with setup() as on:
    admin = ("--data", on.folder / "data")
    server = Endpoint(on.processes.serve().grpc, (on.folder / "data/admin-token").read_text().strip())
    hearts("admin", "create", "class", "--preset", "class", "--full-speed-games", 2, *admin)
    rows = [{"name": f"student {number}", "student_id": str(number)} for number in range(1, options.bots + 1)]
    call(server, "Contest.LoadRoster", rows=rows)

    def submit(row):
        bot = write_bot(on.folder / row["student_id"] / "bot.py", f"{SPIN}return view.legal[0]", top="import time")
        hearts("admin", "submit", bot, "--owner", row["student_id"], "--ladder", "class", *admin)

    def is_at_rest():
        time.sleep(1)
        standings = call(server, "Ladder.GetStandings", ladder="class", page_size=1000).standings
        is_measured = all(row.games for row in standings if row.owner != "house")
        return is_measured and not call(server, "Admin.GetStatus").nodes[0].tables

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(submit, rows))
    until(is_at_rest, patience=3600)
    started = time.monotonic()
    finals = call(server, "Contest.StartFinals", ladder="class", games=options.games).finals
    while call(server, "Contest.GetFinals", ladder="class").finals.played < finals.games:
        time.sleep(1)
    took = time.monotonic() - started
    faults = sum(row["faults"] for row in hearts_json("admin", "grades", "--ladder", "class", *admin)["grades"])
    print(f"{finals.games:,} games: estimated {finals.estimated_seconds:.0f} s, took {took:.0f} s, {faults} faults")
