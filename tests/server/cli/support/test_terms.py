"""These tests cover the flags that choose rules."""

import json
from pathlib import Path

import pytest

from hearts_arena import read_records
from hearts_arena.rules.variants import SWITCHES
from tests.support.commands import hearts, hearts_json


def test_every_variant_has_a_flag():
    flags = ("--no-passing", "--jack-of-diamonds", "--queen-waits", "--queen-breaks-hearts")
    hearts("play", "--players", 6, "--target", 20, *flags, "--record", "game")
    (record,) = read_records("game")
    assert json.loads(Path("game").read_text())["rules"] == {
        "players": 6,
        "passing": False,
        "target": 20,
        **dict.fromkeys(["jack_of_diamonds", "queen_waits", "queen_breaks_hearts"], True),
    }
    assert len(record.rounds[0].plays) == 48


@pytest.mark.slow
def test_each_switch_reaches_a_ladder_and_comes_back_from_it(processes):
    node = processes.serve("--no-uploads")
    unusual = {switch.name: not switch.default for switch in SWITCHES}
    flags = [f"--{'' if is_on else 'no-'}{name.replace('_', '-')}" for name, is_on in unusual.items()]
    ladder = hearts_json("admin", "create", "cup", *flags, "--target", 1, "--data", "data")
    assert ladder["rules"] == {"players": 4, "target": 1, **unusual}
    hearts("play", "--ladder", "cup", "--server", node.grpc, "--record", "game")
    assert json.loads(Path("game").read_text())["rules"] == ladder["rules"]
