"""These tests run a bot.toml's gRPC client through the relay, at home and on a server."""

import json

import pytest

from tests.support.commands import hearts, hearts_json
from tests.support.real_bots import own_faults, write_grpc_bot


@pytest.mark.slow
@pytest.mark.parametrize("thought", ["0.1", "0.1 * (prompt.decision_id > 12)"])
def test_a_bot_that_meets_the_clock_at_one_table_meets_it_at_many(thought):
    bot = write_grpc_bot("slow", think=f"time.sleep({thought})")
    result = hearts_json("play", bot, "--games", 16, "--target", 1, "--allowance", 0.4, "--bank", 0)
    assert own_faults(result, "slow") == (0, 0)


def test_a_quick_bot_gets_batches_and_no_proxy_is_in_the_way():
    bot = write_grpc_bot("quick", think="prompt is prompts[0] and print('batch', len(prompts), flush=True)")
    proxies = dict.fromkeys(("http_proxy", "https_proxy", "grpc_proxy"), "http://127.0.0.1:9")
    done = hearts("play", bot, "--games", 16, "--json", env=proxies | {"no_proxy": "example.org", "NO_PROXY": ""})
    assert "batch 8" in done.stderr and own_faults(json.loads(done.stdout), "quick") == (0, 0)


def test_connect_counts_and_reports_its_games_under_the_name_that_it_gives(processes):
    bot = write_grpc_bot("client", top="hello.bot = 'own name'")
    done = hearts("connect", bot, "--server", processes.referee("--target", 20).grpc, "--games", 3, "--json")
    games = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(game["seats"][game["seat"]], sum(game["faults"])) for game in games] == [("own name", 0)] * 3


@pytest.mark.slow
def test_under_connect_it_can_still_make_the_servers_other_calls(processes):
    top = (
        "from hearts_arena.v1 import ladder_pb2 as l, ladder_pb2_grpc as g; "
        "print('standings of', g.LadderServiceStub(channel).GetStandings(l.GetStandingsRequest(), metadata=token))"
    )
    hearts("join", "ada", "--server", processes.serve("--no-uploads").grpc)
    done = hearts("connect", write_grpc_bot("client", top=top), "--games", 1, "--json")
    assert "house:steady" in done.stderr and "running_elo" in json.loads(done.stdout)
