from pathlib import Path
from random import Random

import pytest

from hearts_arena import Round, lab
from hearts_arena.env import PolicyBot
from tests.support.commands import hearts_json, python_says
from tests.support.games import played_by


@pytest.mark.parametrize("decorator", [classmethod, lambda method: method])
def test_it_plays_one_view_at_a_time_too(decorator):
    class Lowest(PolicyBot):
        act = decorator(lambda owner, observations, masks: masks.argmax(axis=1))

    view = Round.deal(Random(0)).view(0)
    assert Lowest().pass_cards(view) == list(view.hand[:3])
    assert sum(played_by(Round.deal(Random(0)), [Lowest()] * 4)) == 26


def test_a_file_plays_in_batches_as_house_low_does():
    Path("lowest.py").write_text(
        "from hearts_arena.env import PolicyBot\n"
        "class Lowest(PolicyBot):\n"
        "    def act(self, observations, masks):\n"
        "        return masks.argmax(axis=1)\n"
    )
    own, low = (hearts_json("play", bot, "--games", 4, "--seed", 1)["games"] for bot in ("lowest.py", "house:low"))
    assert [game["totals"] for game in own] == [game["totals"] for game in low]


def test_an_illegal_action_is_a_fault_of_its_own_game_alone():
    class FirstIsWrong(PolicyBot):
        @classmethod
        def act(cls, observations, masks):
            return [masks[0].argmin(), *masks[1:].argmax(axis=1)]

    views = [Round.deal(Random(seed)).view(0) for seed in range(2)]
    wrong, right = FirstIsWrong.pass_batch([FirstIsWrong()] * 2, views)
    assert not set(wrong) & set(views[0].hand) and right == list(views[1].hand[:3])


def test_a_missing_or_wrong_method_is_explained(capsys):
    with pytest.raises(ValueError, match="needs a method `def act"):
        lab.play([type("Wrong", (PolicyBot,), {})])
    assert lab.play([type("Wrong", (PolicyBot,), {"act": lambda _, seen, masks: masks * 1.0})]).bots[-1].forfeits == 1
    assert "a whole number for each" in capsys.readouterr().err


def test_a_bot_loads_neither_the_compiler_nor_the_tables_of_games_at_home():
    code = "import hearts_arena.env; print({'numba', 'pettingzoo', 'hearts_arena.local'} & set(sys.modules))"
    assert python_says(code) == "set()\n"
