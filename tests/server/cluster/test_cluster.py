"""These tests run several nodes on one Redis, as processes."""

import json
import os
import signal
import socket
import subprocess
import urllib.error
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest

from hearts_arena import Rules
from hearts_server.core.model import HostingStatus, NodeStatus
from tests.support.commands import descendants, hearts, hearts_json, is_alive, refusal, write_bot
from tests.support.ladders import quick_ladder
from tests.support.redis_servers import free_port
from tests.support.streams import first_legal, silent
from tests.support.waiting import eventually, until


@pytest.fixture
def serve(processes, redis_url, prefix):
    return lambda *more, **options: processes.serve("--redis", redis_url, "--redis-prefix", prefix, *more, **options)


@pytest.fixture
async def short_games(store):
    await quick_ladder(store, rules=Rules(target=30))


def connect(processes, server, owner, bot="house:low", *more):
    token = hearts_json("join", owner, "--server", server)["token"]
    return processes.start("connect", bot, "--server", server, "--token", token, "--name", owner, "--json", *more)


def nodes(server):
    return hearts_json("admin", "status", "--data", "data", "--server", server)["nodes"]


def fetch(url):
    try:
        with urllib.request.urlopen(url) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def can_listen(port):
    with suppress(OSError), socket.create_server(("127.0.0.1", port)):
        return True
    return False


def command_line(pid):
    return subprocess.run(["ps", "-ww", "-o", "args=", "-p", str(pid)], capture_output=True, check=False).stdout


@pytest.mark.slow
def test_bots_that_dial_different_nodes_meet_and_outlive_the_first(short_games, serve, processes):
    pair = [serve("--no-uploads") for _ in range(2)]
    ada, bob = (connect(processes, node.grpc, owner) for node, owner in zip(pair, ("ada", "bob"), strict=True))
    ada.expect(lambda: any("bob" in game["seats"] for game in ada.json_lines))
    (busy,) = [node["address"] for node in nodes(pair[0].grpc) if node["bots"]]
    home, other = sorted(pair, key=lambda node: node.grpc != busy)
    until(lambda: all(row["online"] for row in json.loads(fetch(f"{other.web}/api/standings")[1])["standings"]))
    home.signal(signal.SIGKILL)
    for bot in (ada, bob):
        bot.expect(lambda bot=bot: "ended meanwhile" in bot.stderr)
    played = len(bob.json_lines)
    bob.expect(lambda: any("ada" in game["seats"] for game in bob.json_lines[played:]))
    assert "--no-uploads" in refusal("submit", write_bot("bot.py"), "--server", other.grpc)


async def test_no_bot_is_sent_to_a_node_that_died_just_before_this_one_started(store, start_node, bots):
    for number in range(20):
        idle = {"draining": False, "hosting": HostingStatus(1), "bots": 0, "tables": 0, "unsettled": 0, "ladders": {}}
        await store.nodes.exchange(NodeStatus(id=str(number), beat=7, address=f"127.0.0.1:{number + 1}", **idle), 60)
    async with start_node() as node:
        bot = await bots.join_and_connect(node.grpc, "ada")
        beat = node.cluster.status().beat
        await eventually(lambda: node.cluster.status().beat > beat + 2)
    assert not bot.all("move") and not bot.all("welcome")[0].fallback_addresses


async def test_a_node_that_stops_just_after_another_has_started_sends_its_bots_there(start_node, bots):
    async with start_node() as old:
        bot = await bots.join_and_connect(old.grpc, "ada")
        async with start_node() as new:
            await old.cluster.drain()
            await old.cluster.leave()
            assert (await eventually(lambda: bot.all("move"), 5))[0].address == new.cluster.address


@pytest.mark.slow
def test_a_rolling_restart_voids_nothing(short_games, serve, processes):
    pair = [serve("--no-uploads") for _ in range(2)]
    bot = connect(processes, pair[0].grpc, "ada", "house:low", "--tables", 16)
    for number in range(2):
        played = len(bot.json_lines)
        bot.expect(lambda played=played: len(bot.json_lines) > played)
        pair[number].signal(signal.SIGTERM)
        assert "game void" not in pair[number].ends().stderr
        pair[number] = serve("--no-uploads")
        until(lambda: len(nodes(pair[1 - number].grpc)) == 2)  # noqa: B023
    played = len(bot.json_lines)
    bot.expect(lambda: len(bot.json_lines) > played)
    bot.signal()
    assert "Moving to" in bot.ends().stderr and "void" not in bot.stderr and "lost" not in bot.stderr
    until(lambda: hearts_json("ladder", "--server", pair[0].grpc)["games"] == len(bot.json_lines))


async def test_a_draining_node_is_not_ready_and_lets_its_own_bots_resume(serve, bots):
    node = serve("--no-uploads", "--log-format", "json")
    assert (fetch(f"{node.web}/readyz")[0], fetch(f"{node.web}/healthz")[0]) == (200, 200)
    bot = await bots.join_and_connect(node.grpc, 'a\\"da', policy=silent)
    await bot.nth("prompt")
    metrics = fetch(f"{node.web}/metrics")[1]
    assert "\nhearts_tables 1.0\n" in metrics and "\nhearts_rated_games_total 0.0\n" in metrics
    node.signal(signal.SIGTERM)
    await eventually(lambda: fetch(f"{node.web}/readyz") == (503, "draining\n"))
    assert "shutting down" in (await (await bots.connect(node.grpc, token=bot.token)).ended())[1]
    await bot.drop()
    bot.policy = first_legal
    await bot.connect()
    await bot.nth("rated")
    await bot.ended()
    log = node.ends().stderr
    (joined,) = [line for line in map(json.loads, log.splitlines()) if line["event"] == "owner joined"]
    assert (joined["level"], joined["owner"]) == ("info", 'a\\"da')
    assert len({game.game_id for game in bot.all("game_started")}) == 1
    assert bot.token not in log and Path("data/admin-token").read_text().strip() not in log


@pytest.mark.slow
def test_workers_take_consecutive_ports_share_a_private_redis_and_come_back(processes):
    port = until(lambda: (first := free_port()) and can_listen(first + 1) and first)
    server = processes.serve("--workers", 2, port=port)
    assert [node["grpc"] for node in server.ready()["nodes"]] == [f"127.0.0.1:{port}", f"127.0.0.1:{port + 1}"]
    before = {node["id"] for node in nodes(server.grpc)}
    workers = [pid for pid in descendants(server.pid) if b"hearts_server.node.workers" in command_line(pid)]
    os.kill(workers[0], signal.SIGKILL)
    server.expect(lambda: server.stderr.count("node ready") == 3)
    assert {node["id"] for node in nodes(server.grpc)} - before
    hearts("join", "ada", "--server", server.grpc)
    hearts("connect", "house:low", "--games", 1, "--server", f"127.0.0.1:{port + 1}")
    children = descendants(server.pid)
    server.signal(signal.SIGTERM)
    server.ends()
    assert len(before) == len(workers) == 2 and not any(map(is_alive, children))
