import os
import secrets
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
import redis

from hearts_arena.processes.cores import usable_cores
from hearts_server.hosting.limits import HostingOptions
from hearts_server.node.node import running_node
from hearts_server.node.options import NodeOptions
from hearts_server.store.private_redis import private_redis
from hearts_server.store.store import open_store
from tests.support.commands import ROOT, Processes
from tests.support.javascript import javascript_bot  # noqa: F401
from tests.support.redis_servers import add_least_user
from tests.support.streams import Bots

SLOW_TEST_SECONDS = 600  # This only ends a test that hangs, so it allows for a busy machine.


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="Run the tests that are marked slow too.")
    parser.addoption("--main-job", action="store_true", help="Run the slow tests that are marked main_job too.")


def pytest_xdist_auto_num_workers(config):
    """The quick tests spend a third of their time waiting, so they get one worker more than there are cores."""
    return usable_cores() + (not config.getoption("--all"))


def pytest_collection_modifyitems(config, items):
    """A slow test runs only with --all, when the command line names it, or as part of the main job."""
    has_sandbox = sys.platform == "linux" and shutil.which("bwrap")
    for item in items:
        if item.get_closest_marker("sandbox") and not has_sandbox:
            item.add_marker(pytest.mark.skip(reason="no bubblewrap"))
        if item.get_closest_marker("slow") and not item.get_closest_marker("timeout"):
            item.add_marker(pytest.mark.timeout(SLOW_TEST_SECONDS))
    if not (config.getoption("--all") or any("::" in argument for argument in config.args)):
        left_out = {item for item in items if item.get_closest_marker("slow")}
        if config.getoption("--main-job"):
            left_out = {item for item in left_out if not item.get_closest_marker("main_job")}
        config.hook.pytest_deselected(items=list(left_out))
        items[:] = [item for item in items if item not in left_out]


@pytest.fixture(autouse=True)
def clean_surroundings(tmp_path, monkeypatch):
    """No test sees the developer's logins, and none leaves the working folder changed."""
    for name in [name for name in os.environ if name.startswith("HEARTS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HEARTS_CONFIG", str(tmp_path / "config"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def redis_url():
    """This fixture runs a real Redis. Tests keep apart by their key prefixes."""
    with tempfile.TemporaryDirectory(prefix="hearts-") as data, private_redis(Path(data)) as url:
        yield url


@pytest.fixture(scope="session")
def least_redis_url(redis_url):
    """This fixture reaches that Redis with no more rights than the docs give, so that every node's test checks them."""
    with redis.Redis.from_url(redis_url) as client:
        return f"{redis_url}?{add_least_user(client, 'test-*')}"


@pytest.fixture(params=["redis-server", ".venv-redis/bin/redis-server", "valkey-server"])
def redis_program(request):
    """This fixture is the system's Redis, the newest one, and Valkey."""
    name = request.param
    found = shutil.which(ROOT / name if "/" in name else name) or shutil.which(ROOT / ".venv-valkey/bin" / name)
    return str(found) if found else pytest.skip(f"{name} is not installed")


@pytest.fixture
def prefix():
    return f"test-{secrets.token_hex(4)}"


@pytest.fixture
async def store(redis_url, prefix):
    async with open_store(redis_url, prefix) as opened:
        yield opened


@pytest.fixture
def start_node(least_redis_url, prefix, tmp_path, request):
    """`async with start_node() as node` runs a node in this process, on real sockets.

    Trying the sandbox costs more than most tests do, so the node takes uploads only in a test that needs the sandbox.
    """
    hosting = HostingOptions(is_wanted=bool(request.node.get_closest_marker("sandbox")))
    usual = {"data": tmp_path / "data", "redis": least_redis_url, "prefix": prefix, "hosting": hosting}
    return lambda **options: running_node(NodeOptions(**usual | options))


@pytest.fixture
async def bots():
    """This fixture makes bots that speak the protocol with no SDK."""
    made = Bots()
    yield made
    await made.close()


@pytest.fixture
def processes(tmp_path):
    """This fixture starts `hearts` commands in the background."""
    started = Processes(tmp_path)
    yield started
    started.stop_all()
