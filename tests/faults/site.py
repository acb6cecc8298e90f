"""This module runs the two servers of a fault run on loopback, each with its bots."""

import asyncio
import shutil
import tempfile
from pathlib import Path

from hearts_arena import Rules
from hearts_arena.client.endpoint import Endpoint
from hearts_server.store.private_redis import private_redis
from hearts_server.store.store import open_store
from hearts_server.system.installation import HEARTS
from tests.faults.bots import Bot, Uploader
from tests.faults.redises import Redises
from tests.support.commands import Processes, descendants, hearts_json
from tests.support.ladders import logged, quick_ladder
from tests.support.organiser import call
from tests.support.relay import Relay
from tests.support.small_disk import SmallDisk

# These are the tables and the kind of the bots that come last. The others answer at once, at 64 tables.
# Each has more tables than the killed victims can hold up, since it would rightly wait 30 s at those.
_OTHER_BOTS = [(12, "compute=0.002"), (12, "sleep=0.01"), (16, "lines"), (16, "lines")]
_DISK_MEBIBYTES = 512


class Node:
    """Bots reach a node through a relay, which is the address that it advertises."""

    def __init__(self, site, relay, hearts):
        self.relay, self._site = relay, site
        self.start(hearts)

    def start(self, hearts=None):
        """This method starts today's code, unless it is given another `hearts` command."""
        site = self._site
        options = (*site.node_flags, "--advertise", self.relay.address)
        self.running = site.processes.serve(*options, env=site.node_env, hearts=hearts or site.node_command)
        self.relay.target = self.running.grpc


class Site:
    """Only `victims` are ever harmed on purpose, so any fault of another bot is the platform's doing.

    The nodes run `first_command` until they are next started. A subclass makes the ladder, and gives the nodes' `data`
    folder, `node_command` and `node_flags`, and the `redis_url`.
    """

    def __init__(self, folder, stack, rng, *, nodes, bots, victims, node_env=None, first_command=None):
        self.folder, self.rng, self.node_env = folder, rng, node_env
        self.processes = Processes(folder)
        stack.callback(self.processes.stop_all)
        self.nodes = [Node(self, stack.enter_context(Relay()), first_command) for _ in range(nodes)]
        self.join_code = self.nodes[0].running.ready()["join_code"]
        self._admin_token = (self.data / "admin-token").read_text().strip()
        self.known_processes, self.problems = set(), []
        self.uploader = Uploader(self)
        stack.callback(self.uploader.stop)
        self.has_uploads = bool(victims and shutil.which("bwrap"))
        kinds = ([(64, "")] * max(1, bots - len(_OTHER_BOTS)) + _OTHER_BOTS)[:bots]
        self.bots = [Bot(self, f"bot-{number}", *kind) for number, kind in enumerate(kinds)]
        self.victims = [Bot(self, f"victim-{number}", 4, ("", "lines")[number % 2]) for number in range(victims)]
        for bot in self.bots + self.victims:
            bot.wait_for_welcome()

    def make_ladder(self, target):
        settings = {"rules": Rules(target=target), "clock": (1, 10), "full_speed_games": 10**9}
        settings |= {"versions_per_hour": 10_000, "uploads_per_hour": 10_000}
        self.ladder = self.ask_store(lambda store: quick_ladder(store, **settings))

    def ask_store(self, question):
        async def ask():
            async with open_store(self.redis_url) as store:
                return await question(store)

        return asyncio.run(ask())

    def results(self):
        return self.ask_store(lambda store: logged(store, self.ladder))

    def as_organiser(self, *arguments):
        return hearts_json(*arguments, "--token", self._admin_token, "--server", self.nodes[0].running.grpc)

    def admin(self, *arguments):
        return self.as_organiser("admin", *arguments)

    def tables(self):
        """This method counts the tables that each node is running, by its address."""
        status = call(Endpoint(self.nodes[0].running.grpc, self._admin_token), "Admin.GetStatus")
        return {node.address: node.tables for node in status.nodes}

    def games(self):
        return self.ask_store(lambda store: store._db.redis.xlen(store._db.keys.ladder(self.ladder.id).results))

    def note_processes(self):
        for node in self.nodes:
            self.known_processes.update(descendants(node.running.pid))


class Cluster(Site):
    """This site has several nodes, and a Redis that can fail over."""

    def __init__(self, folder, stack, rng, *, target, nodes=3, **options):
        self.redises = Redises(folder, stack)
        self.data, self.redis_url = folder / "data", self.redises.url
        self.node_command, self.node_flags = HEARTS, ("--redis", self.redis_url)
        self.make_ladder(target)
        super().__init__(folder, stack, rng, nodes=nodes, **options)


class Machine(Site):
    """This site is one node with a private Redis, on a disk of its own."""

    def __init__(self, folder, stack, rng, *, target, **options):
        short = stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))  # A socket's path must be short.
        self.disk = stack.enter_context(SmallDisk(Path(short, "disk"), _DISK_MEBIBYTES))
        self.data = self.disk.outside / "data"
        self.data.mkdir(mode=0o700)
        self.node_command, self.node_flags = self.disk.hearts, ("--data", self.disk.path / "data")
        with private_redis(self.data) as self.redis_url:
            self.make_ladder(target)
        super().__init__(folder, stack, rng, nodes=1, **options)
