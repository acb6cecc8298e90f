"""These tests start a node as servers really start it: on every interface, under limits, and by a service manager."""

import os
import pty
import resource
import signal
import socket
import subprocess
import sys

import pytest

from hearts_server.system.installation import HEARTS
from tests.support.commands import Processes, descendants, hearts_json

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="needs util-linux")]


@pytest.mark.sandbox
@pytest.mark.skipif(not socket.has_dualstack_ipv6(), reason="no IPv6")
def test_both_ports_take_both_families():
    check = """
import subprocess, sys, urllib.request
hearts = sys.argv[1:]
with subprocess.Popen([*hearts, "serve", "--host", "[::]", "--no-uploads"], stdout=subprocess.PIPE) as node:
    try:
        node.stdout.readline()
        for host in ("127.0.0.1", "[::1]"):
            print(urllib.request.urlopen(f"http://{host}:8080/healthz").status)
            subprocess.run([*hearts, "ladder", "--server", f"{host}:50051"], check=True, capture_output=True)
    finally:
        node.terminate()
"""
    alone = ["bwrap", "--unshare-net", "--die-with-parent", "--dev-bind", "/", "/"]  # It has only a loopback.
    done = subprocess.run([*alone, sys.executable, "-c", check, *HEARTS], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, "200\n200\n"), done.stderr


@pytest.mark.parametrize("workers", [1, 2])
def test_a_service_manager_is_told_of_readiness_and_its_limit_on_files_is_raised(tmp_path, workers):
    processes = Processes(tmp_path, ("prlimit", "--nofile=256:5000", *HEARTS))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0hearts-{os.getpid()}")
        manager.settimeout(60)
        try:
            node = processes.serve(
                "--no-uploads", "--workers", workers, env={"NOTIFY_SOCKET": f"@hearts-{os.getpid()}"}
            )
            assert manager.recv(100) == b"READY=1"
            for pid in (node.pid, *descendants(node.pid)):
                assert resource.prlimit(pid, resource.RLIMIT_NOFILE) == (5000, 5000)
            node.signal(signal.SIGHUP)
            assert hearts_json("admin", "status", "--data", "data")["nodes"] and node.process.poll() is None
        finally:
            processes.stop_all()


@pytest.mark.parametrize("workers", [1, 2])
def test_a_node_ends_when_its_terminal_closes(workers):
    window, terminal = pty.openpty()
    serve = [*HEARTS, "serve", "--port", "0", "--web-port", "0", "--no-uploads", "--workers", str(workers)]
    with subprocess.Popen(["setsid", "--ctty", *serve], stdin=terminal, stdout=subprocess.PIPE) as node:
        try:
            assert b"is ready" in node.stdout.readline()
            os.close(window)
            assert node.wait(60) == 0
        finally:
            os.close(terminal)
            node.kill()
