"""These tests damage a private Redis's files, fill its disk and take away its locale."""

import json
import urllib.error
import urllib.request
from pathlib import Path
from random import Random

import pytest
import redis

from hearts_arena.errors import UserError
from hearts_server.store import redis_log
from hearts_server.store.private_redis import private_redis
from tests.support.commands import Processes, hearts, hearts_json, refusal
from tests.support.small_disk import SmallDisk
from tests.support.waiting import until

WRITES = 20
LAST_WRITE = b"*1\r\n$5\r\nMULTI\r\n*3\r\n$3\r\nSET\r\n$4\r\nlate\r\n$9\r\nnot\0told!\r\n*1\r\n$4\r\nEXEC\r\n"


@pytest.fixture
def log(redis_program, tmp_path, monkeypatch):
    """This fixture is the log of a private Redis in `tmp_path`, with plain writes, scripts and binary values."""
    monkeypatch.setattr("hearts_server.store.private_redis.find_server", lambda: redis_program)
    monkeypatch.setenv("LC_ALL", "xx_XX.UTF-8")
    with private_redis(tmp_path) as url, redis.Redis.from_url(url) as client:
        for number in range(WRITES // 2):
            client.set(f"plain {number}", bytes(50))
            client.eval("redis.call('SET', KEYS[1], 1) redis.call('INCR', KEYS[1])", 1, f"script {number}")
    return redis_log.newest_file(tmp_path)


def keys_after_start(data):
    with private_redis(data) as url, redis.Redis.from_url(url) as client:
        return client.dbsize()


@pytest.mark.parametrize(
    "end",
    [bytes(4096), LAST_WRITE[:30] + bytes(99), LAST_WRITE[:15], LAST_WRITE[15:45].ljust(len(LAST_WRITE) - 29, b"\0")],
    ids=["zeros", "half a write, then zeros", "an open transaction", "zeros where a value and its end belong"],
)
def test_a_torn_end_is_cut_off_with_a_copy_and_a_warning(log, tmp_path, end, caplog):
    damaged = log.read_bytes() + end
    log.write_bytes(damaged)
    assert keys_after_start(tmp_path) == WRITES
    (copy,) = tmp_path.glob("damaged-*")
    assert copy.read_bytes() == damaged and [record.copy for record in caplog.records] == [str(copy)]
    assert keys_after_start(tmp_path) == WRITES and list(tmp_path.glob("damaged-*")) == [copy]


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:400] + bytes(200) + text[600:],
        lambda text: text[:400] + bytes(200) + text[600:] + bytes(4096),
        lambda text: text.replace(b"$50\r\n", b"$99999\r\n", 1),
    ],
    ids=["zeros", "zeros at the end too", "a length that reaches past the end"],
)
def test_damage_in_the_middle_is_refused_and_left_as_it_is(log, tmp_path, damage):
    log.write_bytes(damaged := damage(log.read_bytes()))
    with pytest.raises(UserError, match=r"is damaged at byte .* Restore a backup") as refused:
        keys_after_start(tmp_path)
    assert log.read_bytes() == damaged
    log.write_bytes(damaged[: int(str(refused.value).split()[-4])])
    assert keys_after_start(tmp_path) < WRITES


def test_damage_in_the_older_part_of_the_log_is_named_too(log, tmp_path):
    with private_redis(tmp_path) as url, redis.Redis.from_url(url) as client:
        client.bgrewriteaof()
        until(lambda: not log.exists())
    (base,) = log.parent.glob("*.base.rdb")
    base.write_bytes(damaged := base.read_bytes().replace(b"plain 3", bytes(7)))
    with pytest.raises(UserError, match=f"{base.name} is damaged"):
        keys_after_start(tmp_path)
    assert base.read_bytes() == damaged


def test_a_write_can_be_torn_at_any_byte():
    rng, path = Random(0), Path("log")
    for kept in range(len(LAST_WRITE)):
        torn = LAST_WRITE[:kept] + bytes(rng.choice([0, 1, len(LAST_WRITE) - kept, 5000]))
        path.write_bytes(LAST_WRITE * 3 + torn)
        assert redis_log.torn_bytes(path) == len(torn)


@pytest.mark.slow
@pytest.mark.sandbox
@pytest.mark.parametrize("workers", [1, 2])
def test_a_full_disk_is_named_everywhere_and_play_goes_on_once_it_has_room(tmp_path, workers):
    with SmallDisk("disk", 64) as disk:
        processes, inside, data = Processes(tmp_path, disk.hearts), {"within": disk.enter}, ("--data", "disk/data")
        try:
            node = processes.serve(*data, "--no-uploads", "--workers", workers)
            assert "should have 1 GiB" in node.stderr
            hearts("join", "ada", "--server", node.grpc)
            bot = processes.start("connect", "house:low", "--json")
            bot.expect(lambda: bot.json_lines)

            disk.fill()
            node.expect(lambda: "the disk is full" in node.stderr and "is full, so nothing can be" in node.stderr)
            until(lambda: "is full" in hearts("admin", "status", *data, status=None, **inside).stdout)
            found = json.loads(
                hearts("doctor", *data, "--no-uploads", "--port", 0, "--json", status=1, **inside).stdout
            )
            assert [each["check"] for each in found["findings"] if "is full" in each["text"]] == ["disk"]
            assert "disk is full" in refusal("join", "bob", "--server", node.grpc)
            with pytest.raises(urllib.error.HTTPError) as unready:
                urllib.request.urlopen(f"{node.web}/readyz")
            assert unready.value.read() == b"the disk is full\n"
            assert " waiting " in hearts("admin", "status", *data, **inside).stdout
            games = hearts_json("ladder")["games"]
            hearts("admin", "backup", "copy.gz", *data, **inside)
            assert hearts_json("admin", "restore", "copy.gz", "--data", "second")["games"] == games

            disk.make_room()
            bot.expect(lambda: len(bot.json_lines) > games + 10)
            assert "is started again" not in node.stderr and "has room again" in node.stderr
            bot.signal()
            told = len(bot.ends().json_lines)
            until(lambda: hearts_json("ladder")["games"] == told)
            node.signal()
            node.ends()
            disk.fill()
            assert "is full" in refusal("serve", *data, "--port", 0, "--web-port", 0, **inside)
        finally:
            processes.stop_all()
