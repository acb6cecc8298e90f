"""These tests hold the docs' ACL to what the code needs. `start_node` runs every other test's node under it."""

import re
from pathlib import Path

import pytest

from hearts_arena.errors import UserError
from hearts_server.store import permissions
from hearts_server.store.restore import restore_into
from hearts_server.store.store import open_store
from tests.support.commands import ROOT
from tests.support.redis_servers import RedisServer, add_least_user, least_rule

BACKUP = ROOT / "tests/fixtures/backup-format-1.gz"
STORE = ROOT / "server/hearts_server/store"
RUN_BY_THE_CHECK = {"evalsha", "script|exists", "script|load", "select"}
OPTIONAL = {"info", "config|get", "bgrewriteaof"}
OF_THE_LIBRARY = {"multi", "exec", "incrby", "config|get", *RUN_BY_THE_CHECK}  # The source does not spell these.


@pytest.fixture
def server(redis_program, tmp_path):
    with RedisServer(tmp_path / "redis", program=redis_program) as running:
        running.url = f"redis://127.0.0.1:{running.port}/3?{add_least_user(running.client, 'hearts')}"
        yield running


def test_the_docs_rule_is_what_the_code_uses_and_no_more(tmp_path):
    source = "".join(path.read_text() for path in STORE.rglob("*.*") if path.suffix in (".py", ".lua"))
    named = re.findall(r"""['"]([A-Z]{3,})['"]|(?:redis|writes|reads|batch|\))\.(\w+)\(""", source)
    with RedisServer(tmp_path / "redis") as server:
        known = set(server.client.command())
    granted = {word.removeprefix("+") for word in least_rule().split() if word.startswith("+")}
    used = {(quoted or method).lower() for quoted, method in named} & known - {"readonly"}  # That is an error's name.
    assert granted == used | OF_THE_LIBRARY == {*permissions.NEEDED, *RUN_BY_THE_CHECK, *OPTIONAL}


@pytest.mark.parametrize("rules", [(), ("+@all", "-@dangerous")], ids=["the docs' rule", "-@dangerous"])
async def test_restore_and_backup_work(server, rules):
    server.client.execute_command("ACL", "SETUSER", "hearts", *rules)
    games = await restore_into(server.url, "hearts", BACKUP)
    async with open_store(server.url) as store:
        Path("again.gz").write_bytes(b"".join([part async for part in store.backup()]))
        assert any("+info" in each for each in (await store.nodes.redis_status()).warnings) == bool(rules)
    assert await restore_into(f"redis://127.0.0.1:{server.port}", "hearts", Path("again.gz")) == games > 0


async def test_a_refusal_names_what_is_missing(server):
    for taken, missing in [
        (("resetkeys", "~hearts:*"), "~{hearts}:*"),
        (("-xadd", "-time", "-zadd"), "+time +xadd +zadd"),
        (("-@scripting",), "+script|load +script|exists +evalsha"),
        (("-wait", "-multi"), "+multi +wait"),
    ]:
        server.client.execute_command("ACL", "SETUSER", "hearts", *taken)
        with pytest.raises(UserError, match=re.escape(f"ACL SETUSER NAME {missing}") + "$"):
            await restore_into(server.url, "hearts", BACKUP)
        server.client.execute_command("ACL", "SETUSER", "hearts", *missing.split())
        async with open_store(server.url):
            pass
    server.client.execute_command("ACL", "SETUSER", "hearts", "-select")
    with pytest.raises(UserError, match=r"NAME \+select$"):
        await restore_into(server.url, "hearts", BACKUP)
