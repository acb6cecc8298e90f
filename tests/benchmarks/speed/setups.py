"""This module sets up what the benchmarks measure: a real server of any release, with its bots."""

import asyncio
import io
import os
import secrets
import signal
import struct
import subprocess
import sys
import tempfile
import time
import urllib.request
import zipfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from urllib.parse import quote, urlencode

import grpc
import redis

from hearts_arena.processes.child import Child
from hearts_arena.v1 import bots_pb2, bots_pb2_grpc, ladder_pb2, ladder_pb2_grpc
from hearts_server.store.store import open_store
from tests.releases.install import TODAY
from tests.support.commands import ROOT, Processes
from tests.support.waiting import until

HERE = Path(__file__).parent
_THINKING_BOT = HERE / "thinking_bot.py"


def cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def resident_kib(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1024


class Setup:
    """A setup is one server and its bots, in a folder of their own."""

    def __init__(self, stack, installation):
        self._stack = stack
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hearts-")))
        self.processes = Processes(self.folder, [installation.hearts])
        stack.callback(self.processes.stop_all)
        self._counters = []
        self._swarms = []
        self.redis = None

    def serve(self, *flags):
        self.server = self.processes.serve(*flags)
        self.configure("--full-speed-games", 10**9)
        self.redis_url = f"unix://{quote((self.folder / 'data/redis.lock').read_text())}"
        self.redis = self._stack.enter_context(redis.Redis.from_url(self.redis_url))
        self.channel = self._stack.enter_context(grpc.insecure_channel(self.server.grpc))
        self.ladder = ladder_pb2_grpc.LadderServiceStub(self.channel)
        return self

    def configure(self, *flags):
        where = ("--data", self.folder / "data", "--server", self.server.grpc)
        self.processes.start("admin", "ladder", *flags, *where).ends()
        return self

    def bare(self):
        """This method starts the two processes of bare gRPC, whose round trips count as decisions."""
        script = [sys.executable, str(HERE / "bare.py")]
        self.server = self._start(script, stdout=subprocess.PIPE)
        self._start([*script, self.server.stdout.readline().strip(), self._counter()])
        until(lambda: self.decisions() > 100)
        return self

    def referee(self):
        self.server = self.processes.referee("--wait", "--record", self.folder / "games.jsonl")
        return self

    def _start(self, command, **options):
        child = Child(command, **options)
        self._stack.callback(child.stop)
        return child

    def _join(self):
        return self.ladder.Join(ladder_pb2.JoinRequest(owner=secrets.token_hex(8))).token if self.redis else "none"

    def _counter(self):
        self._counters.append(self.folder / f"counter-{len(self._counters)}")
        self._counters[-1].write_bytes(bytes(24))
        return self._counters[-1]

    def counts(self):
        """This method counts decisions, connected swarm bots, and swarm faults."""
        return [sum(each) for each in zip(*(struct.unpack("3Q", c.read_bytes()) for c in self._counters), strict=True)]

    def decisions(self):
        return self.counts()[0]

    def connect(self, bots, tables):
        """This method starts bots on the public SDK, each in a process of its own."""
        for _ in range(bots):
            self._connect(f"{ROOT / 'tests/support/counting_bot.py'}?counter={self._counter()}", "instant", tables)
        # By then each has reached its capacity.
        until(lambda: self.counts()[0] > bots * 20 * max(5, tables), patience=300)
        return self

    def connect_thinker(self, name, tables, **thinking):
        """This method starts thinking_bot.py with these parameters, and does not wait for it."""
        self._connect(f"{_THINKING_BOT}?{urlencode(thinking)}", name, tables)

    def _connect(self, bot, name, tables):
        where = ("--server", self.server.grpc, "--token", self._join())
        self.processes.start("connect", bot, "--name", name, "--tables", tables, *where)

    def connect_sleeper(self, name, tables, seconds):
        """This method starts a client that takes so long over each move, however many games it has."""
        self._start([sys.executable, str(HERE / "sleeper.py"), *map(str, (self.server.grpc, name, tables, seconds))])

    def upload(self, name, source=_THINKING_BOT, **params):
        """This method submits a bot for a new owner, and returns the owner's token once it has been accepted."""
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as packed:
            packed.write(source, "bot.py")
        params = {key: str(value) for key, value in params.items()}
        header = bots_pb2.UploadHeader(name=bots_pb2.BotName(bot=name), size=archive.tell(), params=params)
        parts = [bots_pb2.SubmitBotRequest(header=header), bots_pb2.SubmitBotRequest(chunk=archive.getvalue())]
        stub = bots_pb2_grpc.BotServiceStub(self.channel)
        response = stub.SubmitBot(iter(parts), None, [("authorization", token := self._join())])
        assert not response.refusal, f"{response.refusal}\n{response.output}"
        return token

    def swarm(self, bots, capacity, mode="play"):
        before = self.counts()[1] if self._counters else 0
        arguments = (self.server.grpc, self._counter(), bots, capacity, mode)
        self._swarms.append(self._start([sys.executable, str(HERE / "swarm.py"), *map(str, arguments)]))
        until(lambda: self.counts()[1] == before + bots, patience=300)
        return self

    def run(self, seconds):
        """This method returns the decisions a second, and the server's CPU microseconds for each."""
        before = time.perf_counter(), self.counts()[0], cpu_seconds(self.server.pid)
        time.sleep(seconds)
        after = time.perf_counter(), self.counts()[0], cpu_seconds(self.server.pid)
        took, decisions, cpu = (late - early for early, late in zip(before, after, strict=True))
        return decisions / took, 1e6 * cpu / decisions

    def games(self):
        return self.ladder.GetStandings(ladder_pb2.GetStandingsRequest(page_size=1)).games

    def rows(self, name):
        """This method returns the standings of the bots whose names start so."""
        rows = self.ladder.GetStandings(ladder_pb2.GetStandingsRequest(page_size=1000)).standings
        return [row for row in rows if row.bot.startswith(name)]

    def games_of(self, name):
        return sum(row.games for row in self.rows(name))

    def results(self):
        async def read():
            async with open_store(self.redis_url) as store:
                return await store.games.results((await store.ladders.named("main")).id, 0, 10**9)

        return asyncio.run(read())

    def results_of(self, name):
        """This method returns a bot's games, each as the end of the second in which it was rated, and its seat."""
        (version,) = (row.version_id for row in self.rows(name))
        return [(result.at + 1, seat) for result in self.results() for seat in result.seats if seat.version == version]

    def metric(self, name):
        with urllib.request.urlopen(f"{self.server.web}/metrics") as page:
            return next(float(line.split()[-1]) for line in page if line.startswith(name.encode()))

    def redis_cpu(self):
        info = self.redis.info("cpu")
        return info["used_cpu_sys"] + info["used_cpu_user"]

    def page_ms(self):
        """This method times a page of up to 100 standings, with the bots frozen so that it waits behind no game."""
        for swarm in self._swarms:
            swarm.send_signal(signal.SIGSTOP)
        times = []
        for _ in range(200):
            started = time.perf_counter()
            self.ladder.GetStandings(ladder_pb2.GetStandingsRequest())
            times.append(1000 * (time.perf_counter() - started))
        return median(times)


@contextmanager
def setup(installation=TODAY):
    with ExitStack() as stack:
        yield Setup(stack, installation)
