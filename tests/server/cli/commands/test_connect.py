"""These tests cover `hearts connect`, mostly at a `hearts referee`."""

import json
import re
import signal
from pathlib import Path

import pytest

from hearts_arena import read_records
from tests.support.commands import hearts, hearts_json, write_bot
from tests.support.relay import Relay

NOTING = """
    def round_over(self, result):
        self.rounds = getattr(self, "rounds", 0) + 1
        assert result.round_number == self.rounds - 1 and len(result.tricks) == 13

    def game_over(self, result):
        print("heard", result.game_id, self.rounds, result.totals[result.seat])
"""
RANDOM = {"play": "return self.rng.choice(view.legal)", "pass_cards": "return self.rng.sample(view.hand, 3)"}


def moves(path):
    return sorted((game.secret, game.rounds) for game in read_records(path))


def test_a_bot_plays_the_same_over_grpc_as_at_home_even_through_outages(processes):
    bot = write_bot(
        "bot.py", members=NOTING, **RANDOM | {"play": f"time.sleep(0.002)\n{RANDOM['play']}"}, top="import time"
    )
    hearts("play", bot, "--games", 6, "--seed", 5, "--record", "home.jsonl")
    referee = processes.referee("--games", 6, "--seed", 5, "--record", "away.jsonl")
    with Relay(referee.grpc) as relay:
        client = processes.start("connect", bot, "--server", relay.address, "--tables", 3)
        client.expect(lambda: "is playing" in client.stdout)
        for outage in range(1, 5):
            relay.cut()
            client.expect(lambda outage=outage: client.stderr.count("Connected again") == outage)
        client.ends()
    referee.ends()
    assert moves("away.jsonl") == moves("home.jsonl") and len(referee.json_lines) == 7
    for game in read_records("away.jsonl"):
        total = game.totals[[seat.bot for seat in game.seats].index("bot")]
        assert client.stdout.count(f"heard {game.id} {len(game.rounds)} {total}\n") == 1
    assert "Traceback" not in client.stderr


@pytest.mark.slow
def test_a_bot_that_thinks_for_20_ms_and_asks_for_256_tables_never_faults(processes):
    bot = write_bot("bot.py", top="import time", play="time.sleep(0.02); print(view.time_left); return view.legal[0]")
    referee = processes.referee("--target", 1, "--bank", 0)
    client = processes.start("connect", bot, "--server", referee.grpc, "--tables", 256, "--json")
    client.expect(lambda: len(client.json_lines) >= 20)
    client.signal()
    client.ends()
    assert not any(any(game["faults"]) for game in client.json_lines)
    time_left = [float(line) for line in client.stderr.splitlines() if line[:1].isdigit()]
    assert min(time_left) < 0.9, "it never took several games at once, or did not count its own queue"


@pytest.mark.slow
def test_a_quick_bot_gets_the_tables_that_it_asks_for_in_batches(processes):
    batching = """
        playing = set()

        def game_over(self, result):
            self.playing.remove(self)

        @classmethod
        def play_batch(cls, bots, views):
            assert threading.current_thread() is threading.main_thread()
            cls.playing.update(bots)
            print("batch", len(views), "of", len(cls.playing))
            time.sleep(0.002)  # As for a neural network, a call costs the same whatever its size.
            return [str(view.legal[0]) for view in views]
    """
    bot = write_bot("bot.py", top="import threading, time", members=batching, play="raise AssertionError")
    done = hearts("connect", bot, "--server", processes.referee().grpc, "--tables", 16, "--games", 48, "--json")
    batches = [(int(size), int(games)) for size, games in re.findall(r"batch (\d+) of (\d+)", done.stderr)]
    assert max(games for _, games in batches) == 16
    assert max(size for size, _ in batches) >= 8  # A batch has those that are due, which are seldom all.
    assert [sum(json.loads(line)["faults"]) for line in done.stdout.splitlines()] == [0] * 48


def test_an_exception_shows_the_authors_own_line_and_is_a_fault(processes):
    bot = write_bot("bot.py", play="return view.legal[0] if view.tricks or view.round_number else 1 / 0")
    done = hearts("connect", bot, "--server", processes.referee().grpc, "--games", 1, "--json")
    game = json.loads(done.stdout)
    assert game["faults"][game["seat"]] == 1 and not any(game["forfeited"])
    assert f'File "{Path(bot).resolve()}", line 9, in play' in done.stderr and "ZeroDivisionError" in done.stderr
    assert "hearts_arena" not in done.stderr


def test_the_first_ctrl_c_finishes_the_games_and_the_second_gives_them_up(processes):
    bot = write_bot(
        "bot.py",
        top="import os, time",
        play="""
        print("thinking")
        while not os.path.exists("go"):
            time.sleep(0.01)
        return view.legal[0]
    """,
    )
    referee = processes.referee("--no-clock")
    for twice in (True, False):
        client = processes.start("connect", bot, "--server", referee.grpc, "--tables", 1)
        client.expect(lambda client=client: "thinking" in client.stdout)
        client.signal()
        client.expect(lambda client=client: "Finishing" in client.stderr)
        client.signal() if twice else Path("go").touch()
        client.ends(1 if twice else 0)
    referee.expect(lambda: len(referee.json_lines) == 3)
    assert [sum(game["forfeited"]) for game in referee.json_lines[1:]] == [1, 0]


@pytest.mark.slow
def test_a_bot_outlives_a_restart_of_its_server(processes):
    node = processes.serve("--no-uploads")
    hearts("join", "ada", "--server", node.grpc)
    client = processes.start("connect", "house:low", "--json")
    client.expect(lambda: client.json_lines)
    node.signal(signal.SIGKILL)
    client.expect(lambda: "connection was lost" in client.stderr)
    told = len(client.json_lines)
    processes.serve(port=node.grpc.rpartition(":")[2])
    assert hearts_json("ladder")["games"] >= told
    client.expect(lambda: len(client.json_lines) > told)
    client.signal()
    client.ends()
    assert not any(any(game["forfeited"]) for game in client.json_lines)
