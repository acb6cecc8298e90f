"""This module has a fault run's remote bots, and an author who uploads through the site."""

import asyncio
import json
import struct
import sys
import threading
import urllib.request
from contextlib import suppress
from http.client import HTTPException
from itertools import count
from pathlib import Path
from random import Random
from urllib.error import HTTPError

from tests.support.commands import EXAMPLES
from tests.support.streams import join
from tests.support.uploads import zip_of

HERE = Path(__file__).parent
_SECONDS_BETWEEN_UPLOADS = 15


class Bot:
    """Its `kind` is "lines", or else the parameters of the Python bot, such as "sleep=0.02"."""

    def __init__(self, site, name, tables, kind=""):
        self.name, self._site, self._tables, self.runs = name, site, tables, []
        self._token = asyncio.run(join(site.nodes[0].running.grpc, name, site.join_code))
        self._notes = site.folder / f"{name}.moved"
        self._notes.write_bytes(bytes(8))
        self._source = f"{HERE / 'witness_bot.py'}?file={self._notes}" + (kind and f"&{kind}")
        if kind == "lines":
            self._source = site.folder / name
            self._source.mkdir()
            command = json.dumps([sys.executable, str(HERE / "witness_lines.py"), str(self._notes)])
            (self._source / "bot.toml").write_text(f'protocol = "lines"\nrun = {command}\n')
        self.start()

    def start(self):
        """Each bot is given one node, and has to learn of the others."""
        node = self._site.rng.choice(self._site.nodes)
        options = ("--server", node.relay.address, "--token", self._token, "--tables", self._tables, "--json")
        self.running = self._site.processes.start("connect", self._source, "--name", self.name, *options)
        self.runs.append(self.running)

    def wait_for_welcome(self):
        """Until its welcome a bot knows of one node only, and rightly gives up if that fails."""
        self.running.expect(lambda: "is playing" in self.running.stderr)

    @property
    def moved_at(self):
        """This is when the bot made the latest move that a node took, by `time.monotonic`."""
        return struct.unpack("d", self._notes.read_bytes())[0]


class Uploader:
    """It sends new versions of a Python bot and a line bot in turn, to any node, whatever is broken at the time.

    `accepted` has the ids of the versions that it was told of. `wrongly_refused` has each answer that blamed its bot,
    or that was a crash of the site.
    """

    def __init__(self, site):
        self.accepted, self.wrongly_refused = [], []
        self.token = asyncio.run(join(site.nodes[0].running.grpc, "uploader", site.join_code))
        self._site, self._rng, self._ended = site, Random(site.rng.random()), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self):
        if self._thread.ident is None:
            self._thread.start()

    def stop(self):
        self._ended.set()
        if self._thread.is_alive():
            self._thread.join()

    def _run(self):
        lines = {"bot.toml": 'protocol = "lines"\nrun = ["python", "lines.py"]\n'}
        lines["lines.py"] = (HERE / "witness_lines.py").read_text()
        starter = {"bot.py": (EXAMPLES / "starter.py").read_text()}
        for number in count():
            name, files = ("lines", lines) if number % 2 else ("starter", starter)
            self._send(name, zip_of(files | {"number.txt": str(number)}))
            if self._ended.wait(self._rng.uniform(0, 2 * _SECONDS_BETWEEN_UPLOADS)):
                return

    def _send(self, name, archive):
        url = f"{self._rng.choice(self._site.nodes).running.web}/api/bots?name={name}"
        request = urllib.request.Request(url, archive, {"Authorization": f"Bearer {self.token}"})
        with suppress(OSError, HTTPException):
            try:
                with urllib.request.urlopen(request, timeout=120) as answer:
                    self.accepted.append(json.load(answer)["version_id"])
            except HTTPError as refusal:
                if refusal.status != 503:
                    self.wrongly_refused.append(f"{refusal.status} {refusal.read().decode():.300}")
