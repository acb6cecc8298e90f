"""These measurements put quick bots beside slow ones, on rated ladders."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import fmean

from hearts_arena.client.endpoint import Endpoint
from tests.benchmarks.speed.setups import cpu_seconds, setup
from tests.benchmarks.speed.turns import in_turns
from tests.support.commands import descendants
from tests.support.organiser import call
from tests.support.waiting import until

SLOW = 0.2
SLEEPY = 0.9
PLACED_MARGIN = 25


def quick_remote_bots(seconds):
    """Six quick bots have 8 tables each. Time runs from the moment that the slow bot is started."""
    with setup() as alone, setup() as beside_8, setup() as beside_64:
        ladders = [on.serve().connect(6, 8) for on in (alone, beside_8, beside_64)]
        until(lambda: all(on.games() > 30 for on in ladders), patience=300)
        beside_8.connect_sleeper("slow", 8, SLOW)
        beside_64.connect_sleeper("slow", 64, SLOW)
        rates = in_turns(4 * seconds, *((on.server.pid, on.decisions) for on in ladders))
    return dict(zip(("remote alone", "remote beside 8", "remote beside 64"), rates, strict=True))


def quick_uploads(seconds):
    with setup() as alone, setup() as beside:
        for on in (alone.serve(), beside.serve()):
            for _ in range(5):
                on.upload("quick")
        for _ in range(2):
            beside.upload("sleepy", sleep=SLEEPY)
        rates = in_turns(5 * seconds, *((on.server.pid, partial(on.games_of, "quick")) for on in (alone, beside)))
    return dict(zip(("uploads alone", "uploads beside"), rates, strict=True))


def mixed_field(seconds):
    """Remote bots and uploads of 0, 2 and 20 ms play, and then three of 200 ms arrive, with a quick newcomer.

    The slow ones also play among house bots alone, on other servers at the same time. They only sleep, so they hardly
    notice how busy the machine is.
    """
    arrivals = {
        "slow remote": lambda on: on.connect_thinker("slow remote", 8, sleep=SLOW),
        "slow with 64": lambda on: on.connect_sleeper("slow with 64", 64, SLOW),
        "slow upload": lambda on: on.upload("slow upload", sleep=SLOW),
    }
    with ExitStack() as stack:
        field = stack.enter_context(setup()).serve()
        for thinking in ({}, {}, {}, {"burn": 0.002}, {"sleep": 0.02}):
            field.connect_thinker("other", 8, **thinking)
            field.upload("other", **thinking)
        arrived = {}
        for name, arrive in arrivals.items():
            for where, on in (("in field", field), ("among house", stack.enter_context(setup()).serve())):
                arrive(on)
                arrived[name, where] = on, time.time()
        field.upload("newcomer")
        time.sleep(20 * seconds)
        figures = {}
        for (name, where), (on, moment) in arrived.items():
            games = on.results_of(name)
            # A game has from 5 to 16 rounds, so its decisions are a far steadier measure than games are.
            figures[f"{name} {where}"] = sum(seat.decisions for _, seat in games) / (games[-1][0] - moment)
            if on is field:
                figures[f"{name} first"] = games[0][0] - moment
                figures[f"{name} thinking"] = games[0][1].decisions * SLOW
        assert not field.metric("hearts_faults_total"), "a bot faulted"
    return figures


def cpu_shares(seconds):
    """Five uploads compute for 2 to 50 ms a move. The figure is the furthest that one's CPU time is from the mean."""
    with setup() as on:
        on.serve()
        for burn in (0.05, 0.02, 0.01, 0.005, 0.002):
            on.upload("busy", burn=burn)
        time.sleep(2 * seconds)
        before = _cpu_of_uploads(on)
        time.sleep(6 * seconds)
        used = [cpu - before[pid] for pid, cpu in _cpu_of_uploads(on).items()]
    assert len(used) == 5
    return {"cpu spread": max(abs(each / fmean(used) - 1) for each in used)}


def _cpu_of_uploads(on):
    commands = {pid: Path(f"/proc/{pid}/cmdline") for pid in descendants(on.server.pid)}
    commands = {pid: path.read_text() for pid, path in commands.items() if path.exists()}
    return {pid: cpu_seconds(pid) for pid, text in commands.items() if "client.hosted" in text and "bwrap" not in text}


def newcomer(seconds):
    """A quick upload joins 50, of which 6 compute for 2 ms a move, 2 for 20 ms, and 2 sleep for 200 ms."""
    field = [{"sleep": SLOW}] * 2 + [{"burn": 0.02}] * 2 + [{"burn": 0.002}] * 6 + [{}] * 40
    with setup() as on, ThreadPoolExecutor(4) as pool:
        on.serve()
        list(pool.map(lambda thinking: on.upload("other", **thinking), field))
        time.sleep(3 * seconds)
        author, accepted = Endpoint(on.server.grpc, on.upload("newcomer")), time.time()
        until(lambda: on.rows("newcomer"))
        while (row := on.rows("newcomer")[0]).high - row.low > 2 * PLACED_MARGIN and time.time() < accepted + 300:
            time.sleep(0.5)
        placed = time.time()
        (printed,) = call(author, "Bot.ListLogs", name={"bot": "newcomer"}).entries[-1:]
        return {"newcomer first": float(printed.text) - accepted, "newcomer placed": placed - accepted}
