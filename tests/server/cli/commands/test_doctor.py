import json
import shutil
import socket
from pathlib import Path

import pytest

from hearts_server.store import redis_log
from tests.support.certificates import certificate
from tests.support.commands import hearts
from tests.support.redis_servers import RedisServer, add_least_user

pytestmark = pytest.mark.slow
ANY_PORTS = ("--port", 0, "--web-port", 0)


def findings(*flags, verdict="problem", **options):
    """This function returns the texts that have one verdict, by their check."""
    done = hearts("doctor", *flags, "--json", status=None, **options)
    report, texts = json.loads(done.stdout), {}
    assert report["ok"] == (done.returncode == 0) == all(each["verdict"] != "problem" for each in report["findings"])
    for each in report["findings"]:
        if each["verdict"] == verdict:
            texts[each["check"]] = texts.get(each["check"], "") + each["text"]
    return texts


@pytest.mark.sandbox
def test_a_sound_machine_passes_every_check_and_is_left_unchanged(tmp_path):
    checks = {"redis", "sandbox", "ports", "open_files", "disk", "memory", "certificate"}
    assert findings(*ANY_PORTS, "--upload-memory", 256, verdict="ok").keys() >= checks
    assert "Found 0 problems" in hearts("doctor", *ANY_PORTS).stdout and not list(tmp_path.iterdir())


@pytest.mark.sandbox
def test_each_problem_comes_with_its_remedy(tmp_path):
    pem, key = certificate(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        flags = ("--port", taken.getsockname()[1], "--web-port", 0, "--tls-cert", pem, "--tls-key", key)
        found = findings(
            *(*flags, "--advertise", "arena.example:1"),
            env={"PATH": str(tmp_path)},
            within=(shutil.which("prlimit"), "--nofile=256:256"),
        )
    remedies = {"redis": "Install one", "sandbox": "package `bubblewrap`", "ports": "with --port"}
    remedies |= {"open_files": "LimitNOFILE", "certificate": "not for arena.example"}
    assert found.keys() == remedies.keys() and all(remedies[check] in found[check] for check in found), found


@pytest.mark.sandbox
def test_warnings(tmp_path):
    (tmp_path / "bin").mkdir()
    for program in ("bwrap", "redis-server"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    flags = ("--upload-processes", 100_000, "--host", "192.0.2.1")
    found = findings(*ANY_PORTS, *flags, verdict="warning", env={"PATH": str(tmp_path / "bin")})
    assert "`nodejs`" in found["runtimes"] and "--upload-memory" in found["memory"] and "TLS" in found["certificate"]


def test_a_running_server_is_no_problem_and_a_damaged_log_is(processes):
    node = processes.serve("--no-uploads")
    flags = ("--no-uploads", "--port", node.grpc.rpartition(":")[2], "--web-port", node.web.rpartition(":")[2])
    assert findings(*flags, "--data", "data") == {} and findings(*flags, "--data", "other").keys() == {"ports"}
    node.signal()
    node.ends()
    log = redis_log.newest_file(Path("data"))
    log.write_bytes(log.read_bytes() + bytes(99))
    assert "mends when it starts" in findings(*flags, "--data", "data", verdict="warning")["redis"]
    log.write_bytes(bytes(9) + log.read_bytes())
    assert "Restore a backup" in findings(*flags, "--data", "data")["redis"]


def test_another_redis_is_checked_and_not_written_to(tmp_path):
    with RedisServer(tmp_path / "redis") as server:
        url = f"redis://127.0.0.1:{server.port}?{add_least_user(server.client, 'hearts')}"
        flags = (*ANY_PORTS, "--no-uploads", "--redis", url)
        assert "set appendonly yes" in findings(*flags, verdict="warning")["redis"] and not server.client.dbsize()
        assert "~{other}:*" in findings(*flags, "--redis-prefix", "other")["redis"]
