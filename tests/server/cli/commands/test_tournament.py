import shlex
from pathlib import Path

import pytest

from hearts_arena import read_records
from tests.support.commands import hearts, hearts_json, refusal, write_bot

SETUP = """
    @classmethod
    def setup(cls, params):
        assert params["layers"] == "64,64"
        cls.index = int(params.get("index") or open(params["weights"]).read())
"""
QUICKLY = ("--target", 10, "--seed", 1)


@pytest.fixture
def bot():
    write_bot("mybot/bot.py", play="return view.legal[self.index]", members=SETUP)
    return "mybot?layers=64,64"


@pytest.mark.slow
def test_a_sweep_of_values_shows_its_parameters_everywhere(bot):
    said = hearts("tournament", "house:steady", bot, "--sweep", "index=0, -1", "--games", 8, "--record", "g", *QUICKLY)
    labels = [f"{bot}&index=0", f"{bot}&index=-1"]
    assert [said.stdout.count(label) for label in labels] == [2, 2] and "placed above" in said.stdout
    assert {seat.params.get("index") for seat in next(read_records("g")).seats} == {"0", "-1", None}
    assert all(label in hearts("replay", "g", "--list", "--game", 1).stdout for label in labels)


def test_a_sweep_of_checkpoints_has_a_ladders_json(bot):
    Path("mybot/saved").mkdir()
    for name, index in (("1.txt", "0"), ("2.txt", "-1")):
        Path("mybot/saved", name).write_text(index)
    said = hearts_json("tournament", bot, "house:low", "--sweep", "weights=mybot/saved/", "--games", 7, *QUICKLY)
    assert said["games"] == 8 and [row["rank"] for row in said["standings"]] == [1, 2, 3, 4]
    assert {row["params"].get("weights") for row in said["standings"]} == {"saved/1.txt", "saved/2.txt", None}
    assert all(row["low"] < row["elo"] < row["high"] and not row["faults"] for row in said["standings"])
    assert len(said["head_to_head"]) == 12


@pytest.mark.slow
def test_a_wrong_sweep_is_explained(bot):
    assert "as in --sweep depth=1,2,3" in refusal("tournament", bot, "--sweep", "index", status=2)
    assert "there is no folder 'savd/'" in refusal("tournament", bot, "--sweep", "weights=savd/")
    assert f"the setup of {bot}&index=x failed" in refusal("tournament", bot, "--sweep", "index=x")


@pytest.mark.slow
def test_compare_points_to_rounds_of_its_record(bot):
    hearts("play", "--record", "my games")
    said = hearts("compare", f"{bot}&index=0", f"{bot}&index=-1", "--record", "my games", "--max-games", 16, *QUICKLY)
    new, old = [shlex.split(line) for line in said.stdout.splitlines() if "hearts replay" in line][:2]
    assert len(list(read_records("my games"))) == 17 and (new[0], old[0]) == ("NEW", "OLD")
    for (_, points, _, *command), label in ((new, "index=0"), (old, "index=-1")):
        score = next(line for line in hearts(*command).stdout.splitlines() if "Score:" in line)
        assert score.partition(label)[2].split()[1].startswith(f"(+{points})")
