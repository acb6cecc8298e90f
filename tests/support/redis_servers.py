"""This module runs real Redis servers and Sentinels on loopback."""

import re
import socket
from contextlib import suppress
from pathlib import Path

import redis

from hearts_arena.processes.child import Child
from hearts_server.store.private_redis import find_server
from tests.support.commands import ROOT
from tests.support.waiting import until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class RedisServer:
    """`settings` are lines of its configuration. `tls` is a certificate and its key."""

    def __init__(self, folder, *settings, password=None, tls=None, sentinel=False, program=None):
        self.folder, self.port = Path(folder), free_port()
        self.folder.mkdir(parents=True)
        self._command = [program or find_server(), "redis.conf", *["--sentinel"] * sentinel]
        lines = ["bind 127.0.0.1", f"port {0 if tls else self.port}", *settings]
        lines += [f'requirepass "{password}"'] * bool(password)
        lines += [] if sentinel else ["repl-diskless-sync-delay 0", *[f'masterauth "{password}"'] * bool(password)]
        if tls:
            lines += [f"tls-port {self.port}", "tls-replication yes", "tls-auth-clients no"]
            lines += [f"tls-cert-file {tls[0]}", f"tls-key-file {tls[1]}", f"tls-ca-cert-file {tls[0]}"]
        (self.folder / "redis.conf").write_text("\n".join(lines) + "\n")
        scheme, query = ("rediss", f"?ssl_ca_certs={tls[0]}") if tls else ("redis", "")
        self.client = redis.Redis.from_url(f"{scheme}://127.0.0.1:{self.port}{query}", password=password, protocol=2)
        self.start()

    def start(self, *arguments):
        with (self.folder / "log").open("ab") as log:
            self.process = Child([*self._command, *map(str, arguments)], cwd=self.folder, stdout=log, stderr=log)
        until(self._answers)

    def kill(self):
        self.process.stop()

    def has_replica(self):
        return self.client.info("replication").get("slave0", {}).get("state") == "online"

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.kill()
        self.client.close()

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with suppress(redis.ConnectionError):
            return self.client.ping()
        return False


def least_rule():
    return re.search(r"^ACL SETUSER (.*?)^```", (ROOT / "docs/server.md").read_text(), re.MULTILINE | re.DOTALL)[1]


def add_least_user(client, prefix):
    """This function makes the user `hearts` by the docs' own command, and returns the options that a URL needs."""
    client.execute_command("ACL", "SETUSER", *least_rule().replace("{hearts}", f"{{{prefix}}}").split())
    return "username=hearts&password=PASSWORD"
