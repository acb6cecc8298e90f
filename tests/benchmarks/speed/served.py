"""These measurements use a real `hearts serve` or `hearts referee`, with clocks, records and synced Redis writes."""

import time

from hearts_arena.client.endpoint import Endpoint
from tests.benchmarks.speed.history import copy_history
from tests.benchmarks.speed.setups import cpu_seconds, resident_kib, setup
from tests.support.organiser import call
from tests.support.waiting import until


def bare_grpc(seconds):
    with setup() as on:
        return dict(zip(("bare rate", "bare cpu"), on.bare().run(seconds / 2), strict=True))


def ladder(seconds):
    with setup() as on:
        on.serve().connect(4, 256)
        until(lambda: on.games() > 100, patience=300)  # From here on, games end and start all the time.
        games, node, stored = on.games(), cpu_seconds(on.server.pid), on.redis_cpu()
        rate, cpu = on.run(2 * seconds)
        games, node, stored = on.games() - games, cpu_seconds(on.server.pid) - node, on.redis_cpu() - stored
    per_game = {"ladder game cpu": 1000 * node / games, "redis game cpu": 1000 * stored / games}
    return {"ladder rate": rate, "ladder cpu": cpu} | per_game


def referee(seconds):
    with setup() as on:
        on.referee().connect(4, 256)
        until(lambda: on.server.stdout.count("\n") > 100, patience=300)
        return {"referee rate": on.run(2 * seconds)[0]}


def scaled(name, on, seconds):
    cpu = on.run(seconds)[1]
    assert not on.counts()[2], "a bot faulted"
    return {f"{name} cpu": cpu, f"{name} page": on.page_ms()}


def fill_tables(on, tables):
    """This function seats 20 bots with each other. House bots would give each seat of a newcomer a table of its own."""
    on.configure("--house", "none").swarm(20, tables * 4 // 20)
    until(lambda: on.counts()[0] > 40 * tables, patience=300)
    assert 0.9 < on.metric("hearts_tables") / tables < 1.1, "the bots sit at another number of tables"


def many_tables(seconds):
    figures = {}
    for tables in (256, 2560):
        with setup() as on:
            fill_tables(on.serve(), tables)
            figures |= scaled(f"{tables} tables", on, seconds)
    return figures


def many_bots(seconds):
    figures = {}
    for bots in (100, 1000):
        with setup() as on:
            figures |= scaled(f"{bots} bots", on.serve().swarm(bots, 1), seconds)
    return figures


def many_games(seconds):
    figures = {}
    for games in (100_000, 1_000_000):
        with setup() as on:
            copy_history(games, on.folder / "data")
            on.serve().swarm(4, 64)
            until(lambda: on.games() > games + 64, patience=300)  # noqa: B023
            figures |= scaled(f"{games} games", on, seconds)
    return figures


def memory(seconds):
    """This function measures the node's growth. A ladder seats every bot, so an idle one's share of a table counts."""
    with setup() as on:
        before = resident_kib(on.serve().server.pid)
        fill_tables(on, 2560)
        until(lambda: on.counts()[0] > 2560 * 400, patience=300)  # Most of the way through their games.
        table = (resident_kib(on.server.pid) - before) / 2560
    with setup() as on:
        before = resident_kib(on.serve().server.pid)
        on.swarm(1000, 1, "idle")
        return {"table kib": table, "bot kib": (resident_kib(on.server.pid) - before) / 1000}


def idle_ladders(seconds):
    """This function gives the share of a core, in per cent, that a node and its Redis use with 1,000 open ladders."""
    with setup() as on:
        organiser = Endpoint(on.serve().server.grpc, (on.folder / "data/admin-token").read_text().strip())
        for number in range(999):  # The server starts with one.
            call(organiser, "Admin.CreateLadder", ladder=f"ladder {number}")
        time.sleep(2 * seconds)
        before = cpu_seconds(on.server.pid) + on.redis_cpu()
        time.sleep(3 * seconds)
        return {"idle cpu": 100 * (cpu_seconds(on.server.pid) + on.redis_cpu() - before) / (3 * seconds)}
