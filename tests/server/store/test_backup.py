import gzip
import json
import re
from pathlib import Path
from random import Random

import pytest

from hearts_arena import read_records
from hearts_arena.errors import UserError
from hearts_server.store.backup import backup
from hearts_server.store.backup_file import read_pieces
from hearts_server.store.database import Database
from hearts_server.store.restore import restore
from hearts_server.store.store import open_store
from hearts_server.workbench.verification import verify
from tests.support.commands import ROOT, hearts, hearts_json, refusal
from tests.support.ladders import quick_ladder
from tests.support.seeding import Seeder
from tests.support.waiting import until

FIXTURES = ROOT / "tests/fixtures"
BACKUP = FIXTURES / "backup-format-1.gz"


@pytest.fixture
async def empty(redis_url, prefix):
    db = Database(redis_url, f"{prefix}-empty")
    yield db
    await db.aclose()


@pytest.mark.slow
@pytest.mark.main_job
def test_a_backup_taken_while_games_run_is_consistent(processes):
    node = processes.serve("--no-uploads")
    hearts("admin", "ladder", "--target", 10, "--data", "data", "--server", node.grpc)
    token = hearts_json("join", "Zoë", "--server", node.grpc)["token"]
    bot = processes.start("connect", "house:low", "--tables", 64, "--json")
    until(lambda: hearts_json("ladder")["games"] > 5)
    hearts("admin", "backup", "copy.gz", "--data", "data", "--server", node.grpc)
    assert "already exists" in refusal("admin", "backup", "copy.gz", "--data", "data", "--server", node.grpc)
    games = hearts_json("admin", "restore", "copy.gz", "--data", "second")["games"]
    assert "data here already" in refusal("admin", "restore", "copy.gz", "--data", "second")
    server = ("--server", processes.serve("--data", "second", "--no-uploads").grpc)
    rebuilt = hearts_json("admin", "rebuild", "--data", "data", *server)
    assert (rebuilt["games"], rebuilt["corrected"]) == (games, 0) and games > 5
    hearts("verify", bot.json_lines[0]["game_id"], *server)
    hearts("connect", "house:low", "--games", 1, "--token", token, *server)
    assert Path("copy.gz").stat().st_mode & 0o077 == 0


def test_the_backup_of_format_1_restores_whole(processes):
    expected = json.loads((FIXTURES / "backup-format-1.json").read_text())
    hearts("admin", "restore", BACKUP, "--data", "data")
    login = ("--server", processes.serve("--no-uploads").grpc, "--token", expected["token"])
    for kind, command in (("standings", ["ladder"]), ("versions", ["versions", "starter"])):
        for found, row in zip(hearts_json(*command, *login)[kind], expected[kind], strict=True):
            # This node runs no uploads, so only the house is online.
            assert found.items() >= (row | ({"online": row["owner"] == "house"} if "online" in row else {})).items()
    hearts("records", "--output", "all.jsonl", *login)
    assert sorted(Path("all.jsonl").read_text().splitlines()) == sorted(
        (FIXTURES / "records-format-1.jsonl").read_text().splitlines()
    )


def test_the_records_of_format_1_open_and_verify():
    records = list(read_records(FIXTURES / "records-format-1.jsonl"))
    for record in records:
        verify(record)
    assert any(record.forfeits for record in records) and any(record.faults for record in records)


async def test_a_restored_server_backs_up_to_the_same_pieces_with_its_upload_intact(empty, redis_url, prefix):
    await restore(empty, BACKUP)
    Path("again.gz").write_bytes(b"".join([part async for part in backup(empty)]))
    pieces = [
        {(key, tuple(item)) for key, _, items in read_pieces(path) for item in items}
        for path in (BACKUP, Path("again.gz"))
    ]
    assert pieces[0] == pieces[1]
    async with open_store(redis_url, f"{prefix}-empty") as store:
        (ladder,) = await store.ladders.all()
        versions = (await store.ladders.directory(ladder)).versions.values()
        (upload,) = [version for version in versions if version.kind == "uploaded"]
        assert (await store.uploads.fetch(ladder.id, upload.id, Path("archive"))).size == Path("archive").stat().st_size


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: data[: len(data) // 2], "cut short"),
        (lambda data: data[:-6] + b"oops" + data[-2:], "damaged"),
        (lambda data: b"", "no backup"),
        (lambda data: gzip.decompress(data).replace(b'"format":1', b'"format":2', 1), "format 2.*upgrade"),
        (lambda data: gzip.decompress(data).rpartition(b'{"pieces"')[0], "cut short"),
        (lambda data: b"\n".join(gzip.decompress(data).splitlines()[::2] + [b'{"pieces":0}']), "damaged"),
    ],
)
async def test_a_bad_file_is_refused_and_nothing_is_written(empty, change, cause):
    Path("bad").write_bytes(change(BACKUP.read_bytes()))
    with pytest.raises(UserError, match=cause):
        await restore(empty, Path("bad"))
    assert await empty.redis.keys(f"{empty.keys.prefix}*") == []


def test_a_backup_that_was_unpacked_on_the_way_reads_the_same():
    Path("plain").write_bytes(b"\xef\xbb\xbf" + gzip.decompress(BACKUP.read_bytes()).replace(b"\n", b"\r\n\r\n"))
    assert list(read_pieces(Path("plain"))) == list(read_pieces(BACKUP))


def test_any_damage_is_a_plain_error():
    rng, text, refused = Random(0), gzip.decompress(BACKUP.read_bytes()), 0
    for _ in range(200):
        at = rng.randrange(len(text))
        Path("bad").write_bytes(text[:at] + rng.choice([b"[", b'"', b"]]", b"null", b"\xff", b"\n"]) + text[at + 2 :])
        try:
            list(read_pieces(Path("bad")))
        except UserError:
            refused += 1
    assert refused > 100


async def test_an_unfinished_restore_keeps_nodes_out_and_can_be_run_again(empty, redis_url, prefix):
    games = await restore(empty, BACKUP)
    await empty.redis.set(empty.keys.format, "restoring")
    with pytest.raises(UserError, match="has not finished"):
        async with open_store(redis_url, f"{prefix}-empty"):
            pass
    assert await restore(empty, BACKUP) == games == await empty.redis.hlen(empty.keys.games)


async def contents(db):
    """This function reads every key that a restore should bring back, in a form that is the same on any Redis."""
    reads = {b"string": ["GET"], b"hash": ["HGETALL"], b"set": ["SMEMBERS"], b"stream": ["XRANGE", "-", "+"]}
    reads |= {b"list": ["LRANGE", 0, -1], b"zset": ["ZRANGE", 0, -1]}
    found = {}
    for key in await db.redis.keys(f"{db.keys.prefix}*"):
        if not re.search(rb"leases$|:ration$", key):
            command, *arguments = reads[await db.redis.type(key)]
            found[key.removeprefix(db.keys.prefix.encode())] = await db.redis.execute_command(command, key, *arguments)
    return found


async def test_a_backup_is_of_one_moment_whatever_happens_around_it(store, empty, monkeypatch):
    db, run, at_the_moment = store._db, store._db.run, {}
    first = Seeder(store, await quick_ladder(store))
    await first.finish(table := await first.table(), games=3)
    await db.redis.set(f"{db.keys.prefix}of-a-later-release", "kept")

    async def run_amid_changes(script, *arguments, **options):
        if script != "snapshot":
            return await run(script, *arguments, **options)
        # None of these keys was there for the scan.
        second = Seeder(store, await quick_ladder(store, name="new"))
        await second.finish(await second.table("efgh"), games=2)
        await first.finish([*table[1:], await first.enter("newcomer")])
        at_the_moment.update(await contents(db))
        snapshot = await run(script, *arguments, **options)
        await first.finish([*table[1:], await first.enter("latecomer")], games=2)
        return snapshot

    monkeypatch.setattr(db, "run", run_amid_changes)
    Path("copy.gz").write_bytes(b"".join([part async for part in backup(db)]))
    assert await restore(empty, Path("copy.gz")) == 6
    assert await contents(empty) == at_the_moment


async def test_the_snapshot_reads_nothing_that_grows_with_the_games(store, monkeypatch):
    seeder, run, sizes = Seeder(store, await quick_ladder(store)), store._db.run, []

    async def measured(script, *arguments, **options):
        reply = await run(script, *arguments, **options)
        sizes.extend([len(repr((arguments, reply)))] if script == "snapshot" else [])
        return reply

    monkeypatch.setattr(store._db, "run", measured)
    table = await seeder.table()
    for games in (1, 200):
        await seeder.finish(table, games)
        assert [part async for part in backup(store._db)]
    assert sizes[1] < sizes[0] + 100
