"""This module runs a Redis of the node's own, on a Unix socket, with every write synced to the data folder."""

import logging
import os
import platform
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO
from urllib.parse import quote

import redis

from hearts_arena.errors import UserError
from hearts_arena.processes.child import Child, Supervisor
from hearts_server.store import redis_log
from hearts_server.system.files import using_folder
from hearts_server.system.resources import is_disk_full

_MAX_SOCKET_PATH = 100  # Linux allows 107 bytes, and macOS 103.
_PREDECESSOR_SECONDS = 60.0
_STOP_SECONDS = 60.0
_POLL_SECONDS = 0.02
_RESTART_SECONDS = 1.0
_LOCKS = ("node.lock", "redis.lock")
# With no replica, 1 refuses every write. A limit on memory would still allow deletions, which are logged too.
_REFUSE_WRITES = "min-replicas-to-write"
_log = logging.getLogger(__name__)
# The package redis-server holds only this link, and a service that it starts.
_ON_DEBIAN = "sudo apt-get install redis-tools && sudo ln -s /usr/bin/redis-check-rdb /usr/local/bin/redis-server"
_INSTALL_COMMANDS = {
    "apt-get": _ON_DEBIAN,
    "dnf": "sudo dnf install valkey",
    "pacman": "sudo pacman -S valkey",
    "apk": "sudo apk add redis",
    "zypper": "sudo zypper install valkey",
    "brew": "brew install redis",
}
_BY_SYSTEM = {"debian": "apt-get", "fedora": "dnf", "arch": "pacman", "alpine": "apk", "suse": "zypper"}


def find_server() -> str:
    if program := shutil.which("redis-server") or shutil.which("valkey-server"):
        return program
    raise UserError(f"no redis-server or valkey-server is on PATH. {_remedy()}, or name a server with --redis URL")


def _remedy() -> str:
    if sys.platform == "win32":
        return "Redis has no Windows build: run `wsl --install`, and use Hearts Arena there"
    manager = "brew" if sys.platform == "darwin" else next(filter(shutil.which, _INSTALL_COMMANDS), None)
    with suppress(OSError):
        release = platform.freedesktop_os_release()
        family = f"{release.get('ID')} {release.get('ID_LIKE')}".split()
        manager = next((_BY_SYSTEM[name] for name in family if name in _BY_SYSTEM), manager)
    return f"Install one with `{_INSTALL_COMMANDS.get(manager or '', 'conda install -c conda-forge redis-server')}`"


@contextmanager
def private_redis(data: Path) -> Iterator[str]:
    """This function runs the server until the block ends, and yields its URL. `data` must be absolute and exist."""
    program = find_server()
    with ExitStack() as stack:
        with using_folder(data):
            node_lock, redis_lock = (stack.enter_context((data / name).open("a+b", buffering=0)) for name in _LOCKS)
            if not _try_lock(node_lock):
                raise UserError(f"another `hearts serve` is using {data}: stop it, or name another folder with --data")
            _wait_for_predecessor(redis_lock, data)
            socket = data / "redis.sock"
            if len(os.fsencode(socket)) > _MAX_SOCKET_PATH:
                short = stack.enter_context(tempfile.TemporaryDirectory(prefix="hearts-", dir="/tmp"))
                socket = Path(short, socket.name)
            redis_lock.truncate(0)
            redis_lock.write(os.fsencode(socket))
            server = _Server(program, data, socket, redis_lock, stack.enter_context((data / "redis.log").open("wb")))
            supervisor = stack.enter_context(server.started())
        supervisor.keep_running(server.prepare_restart, server.resume_if_room)
        yield _url_of(socket)


def running_url(data: Path) -> str | None:
    """This function returns the URL of the private Redis that is running in a data folder, if one is."""
    with suppress(OSError):
        if _answers(socket := Path(os.fsdecode((data / "redis.lock").read_bytes()))):
            return _url_of(socket)
    return None


class _Server:
    """This class starts Redis, and starts it again after whatever ended it.

    Redis ends when it cannot write its log. While the disk is full, it is therefore run so that it refuses every
    write, and standings, downloads and backups go on working.
    """

    def __init__(self, program: str, data: Path, socket: Path, lock: IO[bytes], output: IO[bytes]) -> None:
        self._program = program
        self._data = data
        self._socket = socket
        self._lock = lock
        self._output = output
        self._is_read_only = False
        self._tried_at = 0.0
        self._damage = ""

    def started(self) -> Supervisor:
        """This method returns once Redis answers. It reads the whole of Redis's log only if that seems damaged."""
        if redis_log.may_be_torn(self._data):
            redis_log.mend(self._data)
        while True:
            with ExitStack() as stack:
                supervisor = Supervisor(self._start, pause=_RESTART_SECONDS, patience=_STOP_SECONDS)
                stack.enter_context(supervisor)
                while supervisor.child.poll() is None:
                    if _answers(self._socket):
                        stack.pop_all()
                        return supervisor
                    time.sleep(_POLL_SECONDS)
            redis_log.require_sound_base(self._data, self._program)
            if not redis_log.mend(self._data):
                last_lines = (self._data / "redis.log").read_text(errors="replace").strip().splitlines()[-5:]
                raise UserError("\n".join([f"{self._program} stopped as it started:", *last_lines]))

    def prepare_restart(self, status: int) -> None:
        if not is_disk_full(self._data) and not self._damage:
            _log.warning("the private Redis ended, and is started again: see redis.log", extra={"status": status})
        try:
            redis_log.mend(self._data)
            self._damage = ""
        except (UserError, OSError) as error:
            if str(error) != self._damage:
                _log.error("the private Redis cannot start", extra={"cause": str(error)})
            self._damage = str(error)

    def resume_if_room(self) -> None:
        if self._is_read_only and time.monotonic() - self._tried_at > _RESTART_SECONDS:
            self._tried_at = time.monotonic()
            if not is_disk_full(self._data):
                with suppress(redis.RedisError), _client(self._socket) as client:
                    client.config_set(_REFUSE_WRITES, 0)
                    self._is_read_only = False
                    _log.info("the disk has room again", extra={"folder": str(self._data)})

    def _start(self) -> Child:
        for unfinished in (*self._data.glob("temp-*.aof"), *self._data.glob("temp-*.rdb")):
            unfinished.unlink(missing_ok=True)  # A rewrite of the log that was cut short leaves this.
        was_read_only, self._is_read_only = self._is_read_only, is_disk_full(self._data)
        if self._is_read_only and not was_read_only:
            _log.error("the disk is full, so nothing is stored until it has room", extra={"folder": str(self._data)})
        options = {"port": 0, "unixsocket": self._socket, "unixsocketperm": "700", "save": ""}
        options |= {"appendonly": "yes", "appendfsync": "always", "aof-load-truncated": "no"}
        options |= {_REFUSE_WRITES: int(self._is_read_only)}
        return Child(
            [self._program, *(str(part) for name, value in options.items() for part in (f"--{name}", value))],
            cwd=self._data,
            env=os.environ | {"LC_ALL": "C"},  # From 7.2 on, Redis ends if the locale is not installed.
            stdout=self._output,
            stderr=self._output,
            pass_fds=[self._lock.fileno()],  # The lock is then held until Redis has really gone.
        )


def _try_lock(file: IO[bytes]) -> bool:
    import fcntl  # Windows has none, and no Redis to lock out.

    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _wait_for_predecessor(lock: IO[bytes], data: Path) -> None:
    """This function stops the Redis of a node that crashed, which may still be writing.

    Off Linux, nothing has told that Redis to stop.
    """
    deadline = time.monotonic() + _PREDECESSOR_SECONDS
    while not _try_lock(lock):
        if time.monotonic() > deadline:
            raise UserError(f"the Redis of an earlier run still holds {data / 'redis.lock'}: end that process")
        lock.seek(0)
        with suppress(redis.RedisError), _client(Path(os.fsdecode(lock.read()))) as client:
            client.shutdown()
        time.sleep(_POLL_SECONDS)


def _answers(socket: Path) -> bool:
    with suppress(redis.RedisError), _client(socket) as client:
        return bool(client.ping())
    return False


def _client(socket: Path) -> redis.Redis:
    return redis.Redis.from_url(_url_of(socket), socket_timeout=1, protocol=2)


def _url_of(socket: Path) -> str:
    return f"unix://{quote(os.fsencode(socket))}"
