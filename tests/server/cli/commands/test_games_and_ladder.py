"""These tests cover `hearts games`, `hearts records` and `hearts ladder`."""

import csv
import io
from dataclasses import replace
from pathlib import Path

import pytest

from hearts_arena import read_records
from tests.support.commands import hearts, hearts_json, refusal
from tests.support.ladders import quick_ladder
from tests.support.seeding import Seeder

FORMULA = '=HYPERLINK("x"), 名前'


@pytest.fixture
async def seeder(store):
    return Seeder(store, await quick_ladder(store))


@pytest.fixture
def serve(processes, redis_url, prefix, monkeypatch):
    return lambda: monkeypatch.setenv(
        "HEARTS_SERVER", processes.serve("--redis", redis_url, "--redis-prefix", prefix, "--no-uploads").grpc
    )


@pytest.mark.slow
async def test_games_are_listed_and_their_records_downloaded(store, seeder, serve):
    table = [await seeder.enter("bot", "ada"), await seeder.enter("bot", "bob"), *await seeder.table("cd")]
    played = [await seeder.play(table) for _ in range(60)][::-1]
    await store.history.drop_records(replace(seeder.ladder, records_kept=55))
    serve()
    losses = [record.id for record in played if record.places[0] > 1]
    listed = hearts_json("games", "Ada/Bot", "--losses", "--limit", 100)
    assert [game["game_id"] for game in listed["games"]] == losses and 0 < listed["total"] == len(losses) < 60
    text = hearts("games", table[1].id, "--limit", 2).stdout
    assert played[1].id in text and "The newest 2 of 60" in text
    assert hearts_json("records", "c", "--output", "all.jsonl") == {"file": "all.jsonl", "saved": 55, "dropped": 5}
    assert "already exists" in refusal("records", "--output", "all.jsonl", "--limit", 1)
    assert list(read_records("all.jsonl")) == played[:55]
    assert "ada/bot" in refusal("games", "bot")
    assert (
        "has no bot 'nope'" in refusal("records", "nope", "--output", "none.jsonl") and not Path("none.jsonl").exists()
    )


@pytest.mark.slow
async def test_csv_keeps_names_as_text_in_any_encoding(seeder, serve):
    await seeder.finish([await seeder.enter(FORMULA, "@ada"), *await seeder.table("bcd")], 3)
    serve()
    text = hearts("ladder", "--csv", env={"PYTHONIOENCODING": "cp1252"}).stdout
    best = next(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))
    assert text.startswith("\ufeffrank,")
    assert [best[key] for key in ("bot", "owner", "games", "provisional")] == [f"'{FORMULA}", "'@ada", "3", "true"]
    assert "cannot be used with --watch" in refusal("ladder", "--csv", "--watch", status=2)


@pytest.mark.slow
def test_watching_shows_new_games_and_names_stay_text(processes):
    node = processes.serve("--no-uploads")
    hearts("join", "[bold]:smile:", "--server", node.grpc)
    watcher = processes.start("ladder", "--watch")
    watcher.expect(lambda: "0 games" in watcher.stdout)
    hearts("connect", "house:low", "--games", 2)
    watcher.expect(lambda: "2 games" in watcher.stdout and "[bold]:smile:" in watcher.stdout)
    watcher.signal()
    watcher.ends()
