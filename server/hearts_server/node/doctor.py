"""This module checks a machine as a server, for `hearts doctor`. It changes nothing, and a server may be running."""

import asyncio
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from urllib.parse import urlsplit

from hearts_arena.client.endpoint import TLS_SCHEME
from hearts_arena.errors import UserError
from hearts_arena.text import count
from hearts_server.core.wording import size_in_words
from hearts_server.hosting.sandbox.bubblewrap import Sandbox
from hearts_server.hosting.sandbox.selftest import Installed, try_sandbox
from hearts_server.hosting.shares import share_of_this_machine
from hearts_server.hosting.storage import StorageUse, UploadStorage
from hearts_server.hosting.workspace import HOSTING_FOLDER, has_live_workspace, open_workspace
from hearts_server.node.options import IN_THE_CLEAR, NodeOptions
from hearts_server.node.upkeep import disk_warning
from hearts_server.store import redis_log
from hearts_server.store.nodes import RedisStatus
from hearts_server.store.private_redis import find_server, private_redis, running_url
from hearts_server.store.store import inspect_store
from hearts_server.system import network, resources
from hearts_server.system.certificates import Certificate

_OLDEST_REDIS = 7
_FEWEST_OPEN_FILES = 1024
_AMPLE_OPEN_FILES = 4096
_NODE_BYTES = 256 << 20  # A node with 1,000 bots takes a little less.


class Verdict(StrEnum):
    """A warning leaves the server working for now. A problem stops it, or a part of it that its flags ask for."""

    OK = "ok"
    WARNING = "warning"
    PROBLEM = "problem"


@dataclass(frozen=True)
class Finding:
    """A finding says what one `check` saw, and unless that is sound, how to mend it."""

    check: str
    verdict: Verdict
    text: str


def examine(options: NodeOptions, workers: int) -> Iterator[Finding]:
    data = options.data.absolute()
    private_url = None if options.redis else running_url(data)
    redis: RedisStatus | None = None
    try:
        redis, storage = _ask_redis(options, private_url)
        yield from _redis(redis, storage, options)
        if not (options.redis or private_url):
            yield from _redis_log(data)
    except (UserError, OSError) as error:
        yield Finding("redis", Verdict.PROBLEM, str(error))
    yield from _sandbox(options)
    yield from _ports(options, workers, is_running=bool(private_url) or has_live_workspace(data / HOSTING_FOLDER))
    yield _open_files()
    redis_bytes = redis.used_bytes if redis and private_url else 0
    yield _disk(data, redis_bytes)
    yield _memory(options, workers, redis_bytes)
    yield from _certificate(options)


def _ask_redis(options: NodeOptions, private_url: str | None) -> tuple[RedisStatus, StorageUse]:
    """This function starts a private Redis in a folder of its own, if there is none to ask."""

    async def ask(url: str) -> tuple[RedisStatus, StorageUse]:
        async with inspect_store(url, options.prefix) as store:
            redis = await store.nodes.redis_status()
            return redis, await UploadStorage(store, options.hosting.storage_bytes).use(redis)

    with ExitStack() as stack:
        if not (url := options.redis or private_url):
            url = stack.enter_context(private_redis(Path(stack.enter_context(tempfile.TemporaryDirectory()))))
        return asyncio.run(ask(url))


def _redis(redis: RedisStatus, storage: StorageUse, options: NodeOptions) -> Iterator[Finding]:
    if redis.version and int(redis.version.partition(".")[0]) < _OLDEST_REDIS:
        too_old = f"Redis {redis.version} is too old: install Redis {_OLDEST_REDIS} or later, or Valkey"
        yield Finding("redis", Verdict.PROBLEM, too_old)
        return
    which = f"Redis answers, with {count(redis.replicas, 'replica')}" if options.redis else "A private Redis works"
    limit = f"Uploads may take {size_in_words(storage.limit)} in it"
    yield Finding("redis", Verdict.OK, f"{which} (version {redis.version or 'unknown'}). {limit}")
    yield from (Finding("redis", Verdict.WARNING, text) for text in (*redis.warnings, storage.warning) if text)


def _redis_log(data: Path) -> Iterator[Finding]:
    redis_log.require_sound_base(data, find_server())
    if (path := redis_log.newest_file(data)) and redis_log.torn_bytes(path):
        yield Finding("redis", Verdict.WARNING, f"{path} has a damaged end, which the server mends when it starts")


def _sandbox(options: NodeOptions) -> Iterator[Finding]:
    if not options.hosting.is_wanted:
        yield Finding("sandbox", Verdict.OK, "None is needed with --no-uploads")
        return
    try:
        installed = _try_sandbox(options)
    except (UserError, OSError) as error:
        yield Finding("sandbox", Verdict.PROBLEM, f"No upload can run, since {error}. Or give --no-uploads")
        return
    yield Finding("sandbox", Verdict.OK, f"It holds, and runs Python {installed.python}")
    for name, program, version, package in (
        ("Node.js", "node", installed.node, "nodejs"),
        ("Java", "java", installed.java, "default-jre-headless"),
    ):
        if version:
            yield Finding("runtimes", Verdict.OK, f"Uploads can use {name} {version}")
        elif shutil.which(program):
            remedy = "raise --upload-memory, or let every user read its files"
            yield Finding("runtimes", Verdict.WARNING, f"{name} does not start in the sandbox: {remedy}")
        else:
            remedy = f"if you want such bots, install it (on Debian, `{package}`)"
            yield Finding("runtimes", Verdict.WARNING, f"Uploads cannot use {name}: {remedy}")
    if installed.compiled_engine:
        yield Finding("runtimes", Verdict.OK, "Uploads get the compiled engine")
    else:
        remedy = "install numba, which the `fast` extra has, in the Python that uploads get"
        yield Finding("runtimes", Verdict.WARNING, f"Uploads that search will be slow: {remedy}")


def _try_sandbox(options: NodeOptions) -> Installed:
    with tempfile.TemporaryDirectory() as scratch, open_workspace(Path(scratch, HOSTING_FOLDER)) as workspace:
        (secret := Path(scratch, "secret")).touch()
        sandbox = Sandbox(options.hosting, workspace, secret.parent)
        cpu = share_of_this_machine(options.hosting).cpus[0]
        return asyncio.run(try_sandbox(sandbox, workspace.socket_folder, secret, cpu))


def _ports(options: NodeOptions, workers: int, is_running: bool) -> Iterator[Finding]:
    for use, first, flag in (("gRPC", options.port, "--port"), ("the site", options.web_port, "--web-port")):
        last = first and first + workers - 1
        which = f"Ports {first} to {last}, for {use}, are" if last > first else f"Port {first}, for {use}, is"
        try:
            for port in range(first, last + 1):
                network.listen(options.host, port, flag).close()
            yield Finding("ports", Verdict.OK, f"{which} free on {options.host}")
        except UserError as error:
            if is_running and isinstance(error, network.PortInUse):
                yield Finding("ports", Verdict.OK, f"{which} in use, and this data folder's server is running")
            else:
                yield Finding("ports", Verdict.PROBLEM, str(error))


def _open_files() -> Finding:
    limit = resources.raise_open_files_limit()
    if limit is None or not 0 <= limit < _AMPLE_OPEN_FILES:
        return Finding("open_files", Verdict.OK, f"A node may open {limit:,}" if limit else "There is no limit")
    return Finding(
        "open_files",
        Verdict.PROBLEM if limit < _FEWEST_OPEN_FILES else Verdict.WARNING,
        f"A node may open only {limit:,}, and each bot and browser needs one: raise the hard limit to "
        f"{_AMPLE_OPEN_FILES:,} or more, with LimitNOFILE in a systemd unit or nofile in /etc/security/limits.conf",
    )


def _disk(data: Path, redis_bytes: int) -> Finding:
    folder = next(each for each in (data, *data.parents) if os.path.isdir(each))  # noqa: PTH112 - That never raises.
    if not os.access(folder, os.W_OK | os.X_OK):
        remedy = "run this as the server's user, or choose another folder with --data"
        return Finding("disk", Verdict.PROBLEM, f"This user cannot write in {folder}: {remedy}")
    if resources.is_disk_full(folder):
        return Finding("disk", Verdict.PROBLEM, f"The disk of {folder} is full: make room on it")
    if warning := disk_warning(folder, redis_bytes):
        return Finding("disk", Verdict.WARNING, warning)
    free = size_in_words(resources.free_disk_bytes(folder))
    return Finding("disk", Verdict.OK, f"The disk of {data} has {free} free")


def _memory(options: NodeOptions, workers: int, redis_bytes: int) -> Finding:
    total, hosting, own = resources.memory_bytes(), options.hosting, workers * _NODE_BYTES + redis_bytes
    shares = (share_of_this_machine(replace(hosting, share=(number, workers))) for number in range(workers))
    places = sum(share.places for share in shares) if hosting.is_wanted else 0
    has = f"The machine has {size_in_words(total)}"
    if total < own:
        needs = f"the server needs about {size_in_words(own)}: add memory, or lower --workers"
        return Finding("memory", Verdict.PROBLEM, f"{has}, and {needs}")
    if total < own + places * hosting.memory_bytes:
        may_take = f"{places} uploads at once may take {size_in_words(places * hosting.memory_bytes)}"
        remedy = "Linux would then end some of them: add memory, or lower --upload-memory or --upload-processes"
        return Finding("memory", Verdict.WARNING, f"{has}, and {may_take}. {remedy}")
    enough = f"enough for {places} uploads at once" if places else "enough"
    return Finding("memory", Verdict.OK, f"{has}, which is {enough}")


def _certificate(options: NodeOptions) -> Iterator[Finding]:
    if options.tls is None:
        if options.is_exposed:
            yield Finding("certificate", Verdict.WARNING, IN_THE_CLEAR)
        else:
            yield Finding("certificate", Verdict.OK, "None is needed, since the node listens on loopback alone")
        return
    try:
        certificate, now = Certificate(options.tls), datetime.now(UTC)
    except UserError as error:
        yield Finding("certificate", Verdict.PROBLEM, str(error))
        return
    if warning := certificate.warning(now):
        yield Finding("certificate", Verdict.WARNING if certificate.is_current(now) else Verdict.PROBLEM, warning)
    else:
        signer = "no public authority, so invites carry it" if certificate.authority else "a public authority"
        yield Finding("certificate", Verdict.OK, f"It is valid until {certificate.ends.date()}, and signed by {signer}")
    dialled = urlsplit(f"//{(options.advertise or '').removeprefix(TLS_SCHEME)}"), urlsplit(options.public_url)
    for host in dict.fromkeys(each.hostname for each in dialled):
        if host and not certificate.is_for(host):
            remedy = "get one that is, unless a proxy shows its own"
            yield Finding("certificate", Verdict.PROBLEM, f"It is not for {host}, which people will dial: {remedy}")
