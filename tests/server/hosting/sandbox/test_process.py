"""A sandbox's process group ends with its node, whether or not bubblewrap has tied it together yet."""

import signal
import subprocess
import sys

import pytest

from hearts_arena.processes.child import Child
from hearts_server.hosting.sandbox.process import SandboxProcess
from tests.support.commands import descendants, is_alive
from tests.support.waiting import until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux hosts uploads")

NODE = """
import sys
from hearts_server.hosting.sandbox.process import SandboxProcess

confined = SandboxProcess(["/bin/sh", "-c", "/bin/sleep 100 & echo started; wait"], [], 1)
while not confined.read():
    pass
getattr(confined, sys.argv[1])()
print("ready", flush=True)
input()
"""


@pytest.mark.parametrize("state", ["resume", "pause"])
def test_a_process_with_no_tie_to_its_parent_ends_with_a_killed_node(state):
    with Child([sys.executable, "-c", NODE, state], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as node:
        try:
            assert node.stdout.readline() == b"ready\n"
            family = descendants(node.pid)
            node.send_signal(signal.SIGKILL)
            until(lambda: not any(map(is_alive, family)))
            assert len(family) >= 2
        finally:
            node.stop()


async def test_ending_leaves_no_process_and_no_open_pipe():
    confined = SandboxProcess(["/bin/sleep", "100"], [], 0)
    started = [confined._process, confined._process._guard]
    assert all(process.poll() is None for process in started)
    await confined.end()
    assert [process.returncode for process in started] == [-signal.SIGKILL] * 2
    assert confined._process._guard.stdin.closed
