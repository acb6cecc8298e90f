"""These functions each break something, and mend it before they return. The sleeps are the faults' own lengths."""

import os
import signal
import time
from contextlib import suppress

import redis

from hearts_server.ladder.lease import LEASE_SECONDS
from hearts_server.store import redis_log
from tests.support.commands import descendants, is_alive
from tests.support.waiting import until

_SHUT_DOWN_ON = "the node is shutting down"  # A node logs this with each game that it voids as it stops.
_UNSYNCED = b"*1\r\n$5\r\nMULTI\r\n*1\r\n$8\r\nFLUSHALL\r\n*1\r\n$4\r\nEXEC\r\n"


def _a_busy_node(site):
    tables = site.tables()
    return site.rng.choices(site.nodes, [0.01 + tables.get(node.relay.address, 0) for node in site.nodes])[0]


def kill_node(site):
    """This function returns the seconds until every bot had made a move that a living node took."""
    node = _a_busy_node(site)
    site.note_processes()
    node.running.signal(signal.SIGKILL)
    died = time.monotonic()
    node.running.process.wait()
    resumed = _when_all_have_moved(site) - died
    node.start()
    return resumed


def _when_all_have_moved(site):
    since = time.monotonic()
    until(lambda: all(bot.moved_at > since for bot in site.bots))
    return time.monotonic()


def upgrade(site):
    """This function drains each node in turn, and starts it again on today's code."""
    for node in site.nodes:
        site.note_processes()
        logged = len(node.running.stderr)
        node.running.signal(signal.SIGTERM)
        if node.running.process.wait(180) or _SHUT_DOWN_ON in node.running.stderr[logged:]:
            site.problems.append(f"a node did not drain cleanly: {node.running.stderr[-300:]}")
        node.start()
    _when_all_have_moved(site)


def fill_disk(site):
    site.disk.fill()
    until(lambda: any("is full" in warning for warning in _warnings(site)))
    time.sleep(site.rng.uniform(0, 4))
    site.disk.make_room()


def _warnings(site):
    with suppress(AssertionError):  # Redis is away for a moment.
        return site.admin("status")["warnings"]
    return []


def cut_power(site):
    """This function returns the seconds from the node's new start until every bot had made a move."""
    (node,) = site.nodes
    site.note_processes()
    doomed = [node.running.pid, *descendants(node.running.pid)]
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for pid in doomed:
            with suppress(ProcessLookupError):
                os.kill(pid, number)
    node.running.process.wait()
    until(lambda: not any(map(is_alive, doomed)))
    log = redis_log.newest_file(site.data)
    if not redis_log.torn_bytes(log):
        with log.open("ab") as file:
            file.write(_UNSYNCED[: site.rng.randrange(len(_UNSYNCED))] + bytes(site.rng.choice([1, 4096, 100_000])))
    started = time.monotonic()
    node.start()
    (copy,) = site.data.glob("damaged-*")
    copy.unlink()
    return _when_all_have_moved(site) - started


def kill_private_redis(site):
    with redis.Redis.from_url(site.redis_url) as client:
        pid = client.info()["process_id"]
    assert pid in descendants(site.nodes[0].running.pid)
    os.kill(pid, signal.SIGKILL)


def freeze_node(site):
    node = _a_busy_node(site)
    node.running.signal(signal.SIGSTOP)
    time.sleep(LEASE_SECONDS + site.rng.uniform(1.5, 3))
    node.running.signal(signal.SIGCONT)


def restart_redis(site):
    server = site.redises.servers[site.redises.primary]
    server.kill()
    server.start()
    until(site.redises.are_whole)


def lose_replies(site):
    """This function drops the replies to a settlement and a claim, so each happens without its node knowing."""
    relay = site.redises.relays[site.redises.primary]
    for marker in (b":record:", b":voided:"):
        relay.lose_reply_to, lost = marker, relay.lost_replies
        until(lambda: relay.lost_replies > lost)  # noqa: B023


def fail_over(site):
    redises = site.redises
    until(redises.are_whole)
    old = redises.primary
    redises.servers[old].kill()
    until(lambda: redises.primary != old)
    redises.servers[old].start("--replicaof", "127.0.0.1", redises.relays[1 - old].port)
    until(redises.are_whole)


def cut_bots(site):
    _a_busy_node(site).relay.cut()


def stall_bot(site):
    victim = site.rng.choice(site.victims)
    victim.running.signal(signal.SIGSTOP)
    time.sleep(site.rng.uniform(1, 3))
    victim.running.signal(signal.SIGCONT)


def kill_bot(site):
    victim = site.rng.choice(site.victims)
    victim.running.signal(signal.SIGKILL)
    victim.start()
    victim.wait_for_welcome()


OF_CLUSTER = (upgrade, kill_bot, freeze_node, kill_node, restart_redis, lose_replies, fail_over, cut_bots, stall_bot)
OF_MACHINE = (fill_disk, cut_power, kill_private_redis, upgrade, kill_bot, cut_bots, stall_bot)
