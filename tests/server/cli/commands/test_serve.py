"""These tests cover `hearts serve`, and what the other commands say when they cannot reach it."""

import fcntl
import os
import signal
import socket
import stat
import subprocess
import sys

import pytest
import redis

from hearts_server.store.private_redis import find_server
from tests.support.commands import EXAMPLES, descendants, hearts, hearts_json, is_alive, refusal
from tests.support.waiting import until


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
def test_a_restarted_server_shows_the_same_standings_and_leaves_no_redis(processes, ending):
    node = processes.serve()
    children = descendants(node.pid)
    assert hearts_json("join", "ada", "--server", node.grpc).keys() == {"owner", "token"}
    assert "Left after 3 games" in hearts("connect", EXAMPLES / "ducker.py", "--games", 3).stdout
    before = until(lambda: (found := hearts_json("ladder"))["games"] == 3 and found == hearts_json("ladder") and found)
    node.signal(ending)
    node.ends(0 if ending == signal.SIGINT else -ending)
    again = processes.serve()
    assert hearts_json("ladder", "--server", again.grpc) == before
    assert children and not any(map(is_alive, children))
    hearts("connect", EXAMPLES / "ducker.py", "--games", 1, "--server", again.grpc)


@pytest.mark.skipif(sys.platform != "linux", reason="it uses /proc")
def test_a_restart_stops_a_redis_that_outlived_its_node(processes, tmp_path):
    data = tmp_path / "data"
    data.mkdir()
    with (data / "redis.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        lock.write(f"/proc/{os.getpid()}/cwd/old.sock")  # A socket's path must be short.
        command = [find_server(), "--port", "0", "--unixsocket", "old.sock", "--save", ""]
        orphan = subprocess.Popen(command, pass_fds=[lock.fileno()], stdout=subprocess.DEVNULL)
    try:
        processes.serve()
        assert orphan.wait(10) == 0
    finally:
        orphan.kill()


@pytest.mark.slow
def test_secrets_are_kept_private_and_a_second_server_is_refused(processes, tmp_path):
    node = processes.serve()
    hearts("join", "ada", "--server", node.grpc)
    for secret in ("data/admin-token", "config/logins.json"):
        assert stat.S_IMODE((tmp_path / secret).stat().st_mode) == 0o600
    assert "another `hearts serve` is using" in refusal("serve", "--data", "data", "--port", 0, "--web-port", 0)
    port = node.grpc.rpartition(":")[2]
    for command in (["serve", "--data", "other", "--web-port", 0], ["referee"]):
        assert f"port {port} is already in use" in refusal(*command, "--port", port)


@pytest.mark.slow
def test_a_private_redis_that_dies_is_started_again_with_its_data(processes, tmp_path):
    node = processes.serve()
    hearts("join", "ada", "--server", node.grpc)
    with redis.Redis(unix_socket_path=(tmp_path / "data/redis.lock").read_text()) as client:
        os.kill(client.info()["process_id"], signal.SIGKILL)
    node.expect(lambda: "started again" in node.stderr)
    assert "Left after 1 game" in hearts("connect", "house:low", "--games", 1).stdout
    children = descendants(node.pid)
    node.signal()
    node.ends()
    assert children and not any(map(is_alive, children))


@pytest.mark.slow
def test_a_long_data_path_with_spaces_works(processes, tmp_path):
    data = tmp_path / ("é % " * 30) / "data"
    assert hearts_json("ladder", "--server", processes.serve("--data", data).grpc)["games"] == 0


@pytest.mark.slow
def test_a_named_redis_is_used_and_none_is_started(processes, redis_url, prefix):
    node = processes.serve("--redis", redis_url, "--redis-prefix", prefix, "--no-uploads")  # No sandbox is tried out.
    bots = {row["bot"] for row in hearts_json("ladder", "--server", node.grpc)["standings"]}
    assert bots == {"house:random", "house:low", "house:steady", "house:expert"} and not descendants(node.pid)


@pytest.mark.slow
def test_failures_name_their_cause(processes, tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        nowhere = f"127.0.0.1:{unused.getsockname()[1]}"
        serve = ("serve", "--port", 0, "--web-port", 0)
        message = refusal(*serve, "--redis", f"redis://:hunter2@{nowhere}")
        assert f"Redis at redis://{nowhere} is not available" in message and "hunter2" not in message
        for command in (["ladder"], ["join", "ada"], ["connect", "house:low"]):
            assert f"cannot reach {nowhere}: nothing is listening" in refusal(*command, "--server", nowhere)
    assert "is no Redis URL" in refusal(*serve, "--redis", "localhost")
    assert "Install one with `" in refusal(*serve, env={"PATH": str(tmp_path)})
    assert "is no server address" in refusal("ladder", "--server", "http://x", status=2)
    server = ("--server", processes.serve().grpc)
    assert "no ladder 'nope'" in refusal("ladder", *server, "--ladder", "nope")
    assert "does not know that token" in refusal("connect", "house:low", *server, "--token", "wrong")
    assert "local referee" in refusal("ladder", "--server", processes.referee().grpc)
