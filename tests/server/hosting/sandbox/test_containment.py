"""These tests run bots that overstep, in real sandboxes. All that they aim at is the test's own."""

import asyncio
import os
import secrets
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import grpc
import pytest

from hearts_server.hosting.limits import OUTPUT_BYTES, HostingOptions
from hearts_server.hosting.sandbox.bubblewrap import _in_private_file
from tests.server.hosting.sandbox import attempts
from tests.support.commands import descendants
from tests.support.ladders import logged, quick_ladder
from tests.support.streams import silent
from tests.support.uploads import Author, games_of, needs_sandbox, refused
from tests.support.waiting import eventually

pytestmark = needs_sandbox

# A trial has one table, so this lets a bot behave until it has been accepted.
IMPORTS = "import os, sys, threading, time\nACCEPTED = os.environ['HEARTS_TABLES'] != '1'"


def once_accepted(statement):
    return {"top": IMPORTS, "play": f"if ACCEPTED:\n    {statement}\nreturn view.legal[0]"}


async def test_what_works_outside_the_sandbox_fails_inside(store, start_node, tmp_path, monkeypatch):
    await quick_ladder(store)
    monkeypatch.setenv("PLANTED_SECRET", "1")
    (tmp_path / "planted").write_text("secret")
    with ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        params = {"planted": str(tmp_path / "planted"), "data": str(tmp_path / "data"), "pid": str(os.getpid())}
        params |= {"comm": Path("/proc/self/comm").read_text(), "port": str(listener.getsockname()[1])}
        params |= {"socket": f"{stack.enter_context(tempfile.TemporaryDirectory())}/s", "abstract": secrets.token_hex()}
        for address in (params["socket"], f"\0{params['abstract']}"):
            stack.enter_context(socket.create_server(address, family=socket.AF_UNIX))
        Path(params["socket"]).chmod(0o777)
        code = Path(attempts.__file__).read_text()
        async with start_node(hosting=HostingOptions(scratch_bytes=8 << 20)) as node:
            control = f"{code}\nprint(*attempt_all({params!r}))"
            outside = subprocess.run([sys.executable, "-c", control], capture_output=True, text=True, check=True)
            assert outside.stdout.split() == [attempt.__name__ for attempt in attempts.ATTEMPTS]
            eve = await Author.joining(node, "eve")
            setup = "def setup(cls, params): print('worked:', attempts.attempt_all(params), numpy.arange(4).sum())"
            version = await eve.enter("bot", {"attempts.py": code}, params, top="import attempts, numpy", members=setup)
            assert (await eve.logged("worked:")).text == "worked: [] 6"
            live = await node.ladders.get("")
            await eventually(lambda: games_of(live, version))


async def test_a_python_that_lacks_linuxs_newer_calls_hosts_bots_and_hides_their_tokens(store, start_node, monkeypatch):
    for name in ("os.memfd_create", "os.pidfd_open", "signal.pidfd_send_signal", "fcntl.F_SETPIPE_SZ"):
        monkeypatch.delattr(name, raising=False)
    await quick_ladder(store)
    async with start_node() as node:
        eve = await Author.joining(node, "eve")
        version = await eve.enter(top="import os; print('token', os.environ['HEARTS_TOKEN'])")
        live = await node.ladders.get("")
        await eventually(lambda: games_of(live, version))
        label, token = (await eve.logged("token")).text.split()
        family = ",".join(map(str, descendants(os.getpid())))
        commands = subprocess.check_output(["ps", "-ww", "-o", "args=", "-p", family], text=True)
        assert label == "token" and "bwrap" in commands and token not in commands


def test_the_file_with_a_token_has_no_name_and_only_its_owner_may_read_it(tmp_path):
    with ExitStack() as stack:
        descriptor = _in_private_file(stack, tmp_path, b"token")
        status = os.fstat(descriptor)
        assert (status.st_nlink, status.st_mode & 0o077, os.read(descriptor, 99)) == (0, 0, b"token")


async def test_a_bots_token_opens_its_one_stream_and_nothing_else(store, start_node, bots, tmp_path):
    await quick_ladder(store)
    async with start_node() as node:
        eve = await Author.joining(node, "eve")
        await eve.enter(top="import os; print('token', os.environ['HEARTS_TOKEN'])")
        token = (await eve.logged("token")).text.split()[1]
        await refused(Author(node.grpc, token).versions(), "UNAUTHENTICATED")
        assert (await (await bots.connect(node.grpc, token=token)).ended())[0] is grpc.StatusCode.UNAUTHENTICATED
        door = f"unix:{next((tmp_path / 'data').rglob('referee.sock')).relative_to(tmp_path)}"

        async def is_refused_a_second_stream():
            """A token ends with its run, which may be over by now, so this takes that of the newest."""
            newest = (await eve.logged("token")).text.split()[1]
            code, _ = await (await bots.connect(door, token=newest)).ended()
            assert code.name in ("PERMISSION_DENIED", "UNAUTHENTICATED")
            return code.name == "PERMISSION_DENIED"

        await eventually(is_refused_a_second_stream)
        assert (await (await bots.connect(door, token=eve.token)).ended())[0].name == "UNAUTHENTICATED"
        await refused(Author(door, eve.token).versions(), "UNIMPLEMENTED")


@pytest.mark.slow
async def test_hogs_are_contained_and_the_other_games_finish(store, start_node):
    ladder = await quick_ladder(store, clock=(1, 2), games_per_owner=4)
    hogs = {
        "spinner": ("end = time.time() + 60\n    while time.time() < end: pass", "no answer within the allowance"),
        "glutton": ("self.kept = [b'x' * (100 << 20) for _ in range(20)]", "MiB of memory"),
        "litterer": ("[open(f'/tmp/{n}', 'w').close() for n in range(3000)]", "limit of 1,000 files in /tmp"),
        "flooder": ("view.tricks or print(('x' * 999 + '\\n') * 300)", "is not kept"),
    }
    async with start_node(hosting=HostingOptions(cores=1)) as node:
        live, authors = await node.ladders.get(""), {name: await Author.joining(node, name) for name in (*hogs, "ada")}
        live.queue.games_to_start = 0
        good = await authors["ada"].enter()
        await asyncio.gather(*(authors[name].enter(**once_accepted(deed)) for name, (deed, _) in hogs.items()))
        live.queue.games_to_start = 1000
        for name, (_, evidence) in hogs.items():
            await authors[name].logged(evidence)
        await eventually(lambda: games_of(live, good) >= 5)
        kept = sum(len(entry.text) for entry in (await authors["flooder"].logs()).entries)
    seats = [seat for result in await logged(store, ladder) for seat in result.seats]
    assert not any(seat.faults or seat.forfeited for seat in seats if seat.version == good.version_id)
    assert OUTPUT_BYTES / 2 < kept < 2 * OUTPUT_BYTES


def cpu_ticks(pid):
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]))


@pytest.mark.slow
async def test_a_bot_that_spins_outside_its_turn_gets_no_cpu(store, start_node, bots):
    await quick_ladder(store, games_per_owner=1)
    spin = "def spin(end=time.time() + 60):\n    while time.time() < end: time.sleep(0)\n"
    spin += "threading.Thread(target=spin, daemon=True).start()"
    async with start_node() as node:
        version = await (await Author.joining(node, "eve")).enter(top=f"import threading, time\n{spin}")
        live = await node.ladders.get("")
        await eventually(lambda: games_of(live, version))  # Until its pace is known, it lends no seat.
        live.queue.games_to_start = 0
        waiting = await bots.join_and_connect(node.grpc, "ada", policy=silent)
        await eventually(lambda: [session.games for session in live.queue.sessions] == [0, 0])
        live.queue.games_to_start = 1000
        for session in live.queue.sessions:
            live.queue.changed(session)
        table = node.referee.tables[(await waiting.nth("prompt")).game_id]
        assert "eve" in [seat.identity.owner for seat in table.seats]
        await eventually(lambda: sum(seat.is_due for seat in table.seats) == 1)
        commands = {pid: Path(f"/proc/{pid}/cmdline") for pid in descendants(os.getpid())}
        inside = [pid for pid, path in commands.items() if path.exists() and b"/bot/bot.py" in path.read_bytes()][-1]
        with subprocess.Popen([sys.executable, "-c", f"import threading, time\n{spin}\ninput()"], stdin=-1) as control:
            before = cpu_ticks(inside)
            await eventually(lambda: cpu_ticks(control.pid) >= 40)
            assert cpu_ticks(inside) - before < 10
            control.communicate(b"\n")
