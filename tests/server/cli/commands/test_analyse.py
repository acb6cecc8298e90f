import shlex
from dataclasses import replace
from random import Random

import pytest

from hearts_arena import Card, Round, Rules, lab
from hearts_arena.errors import UserError
from hearts_arena.house import Low
from hearts_arena.records import SeatRecord
from hearts_server.cli.commands.analyse import _games_of
from hearts_server.workbench.decisions import Decision, Judge, decisions_of
from hearts_server.workbench.losses import kind_of
from tests.support.commands import hearts, hearts_json, refusal, write_bot
from tests.support.games import before_a_moon, position
from tests.support.real_bots import write_files
from tests.support.tables import new_table, played_out

HANDS = [
    "2C 3C 4C 5C 6C 7C 8C 9C TC JC QC KC 2S",
    "AC 2D 3D 4D 5D 6D 7D 8D 9D TD JD KS 3S",
    "QD KD AD 2H 3H 4H 5H 6H 7H 8H 9H QS 4S",
    "TH JH QH KH AH 5S 6S 7S 8S 9S TS JS AS",
]


@pytest.mark.parametrize(
    ("round_", "recorded", "best", "kind"),
    [
        (Round.deal(Random(0)), "QS", "QS", "passing"),
        (position(HANDS, "2C AC"), "QD", "AD", "discarding"),
        (position(HANDS, "2C AC QD 5S"), "2D", "JD", "leading"),
        (position(HANDS, "2C AC QD 5S"), "KS", "3S", "the queen"),
        (position(HANDS, "2C AC QD 5S 2D"), "KD", "AD", "following"),
        (position(HANDS, "2C AC QD 5S 3S QS"), "6S", "JS", "the queen"),
        (before_a_moon(), "2H", "AH", "moons"),
    ],
)
def test_each_decision_has_one_kind(round_, recorded, best, kind):
    assert kind_of(Decision(round_.view(round_.turn or 0), (Card(recorded),)), (Card(best),)) == kind


@pytest.mark.slow
def test_it_finds_a_bots_weakness_and_its_command_shows_the_same_case():
    passer = write_bot(
        "my bots/passer.py",
        top="from hearts_arena import house",
        play="return house.Steady().play(view)",
        pass_cards="return view.hand[:3]",
    )
    hearts("play", passer, "--games", 4, "--seed", 1, "--target", 50, "--record", "my games")
    said = hearts_json("analyse", passer, "my games", "--samples", 32)
    assert said == hearts_json("analyse", passer, "my games", "--samples", 32, "--jobs", 1)
    first = said["kinds"][0]
    assert first["kind"] == "passing" and first["low"] > 0 and said["games"] == 4
    assert said["points_per_round"] == pytest.approx(sum(kind["points_per_round"] for kind in said["kinds"]), abs=0.01)
    shown = hearts_json(*shlex.split(first["worst"]["command"])[1:])
    assert (shown["cost"], shown["recorded"]) == (first["worst"]["cost"], first["worst"]["recorded"])
    lines = hearts("analyse", passer, "my games", "--samples", 32).stdout.splitlines()
    assert any(line.startswith("Passing") and line.endswith(first["worst"]["command"]) for line in lines)


@pytest.mark.slow
def test_it_judges_only_the_bots_own_moves_and_says_when_the_bot_has_changed():
    bot = write_bot("failing.py", play="return 1 / 0")
    hearts("play", bot, "--record", "games")
    write_bot("failing.py")
    done = hearts("analyse", bot, "games", "--json")
    assert '"decisions": 1,' in done.stdout and "has changed since these games" in done.stderr


def test_a_bot_that_did_not_play_is_refused():
    hearts("play", "house:low", "--record", "games", "--target", 1)
    assert "whose bots are house:low, house:steady" in refusal("analyse", "house:random", "games")


@pytest.mark.slow
def test_other_parameters_are_another_bot():
    hearts("play", "house:search?samples=1", "--record", "games", "--target", 1)
    assert "whose bots are house:search?samples=1" in refusal("analyse", "house:search?samples=2", "games")


@pytest.mark.slow
def test_a_class_goes_by_its_name_in_the_records():
    lab.play([type("Lowest", (Low,), {})], seed=1, rules=Rules(target=30), record="games")
    said = hearts_json("analyse", "Lowest", "games")
    worst = said["kinds"][0]["worst"]
    assert hearts_json(*shlex.split(worst["command"])[1:])["recorded"] == worst["recorded"]


def test_in_a_ladders_records_it_takes_the_newest_version_and_never_another_owners_bot():
    def game(owner, version):
        record = played_out(new_table(Rules(target=1), seed=1)).record()
        return 1, replace(record, seats=(SeatRecord("mybot", version, owner), *record.seats[1:]))

    games = [game("ada", "new"), game("ada", "old"), game("bob", "his")]
    assert _games_of("mybot", None, games[:2], 9)[0] == _games_of("ada/mybot", None, games, 9)[0] == "new"
    with pytest.raises(UserError, match="choose one: ada/mybot, bob/mybot"):
        _games_of("mybot", None, games, 9)


def test_the_judge_takes_all_its_samples_whatever_clock_the_game_had():
    record = played_out(new_table(Rules(target=1), seed=1)).record()
    timed, free = (decisions_of(replace(record, allowance=each, bank=0), 0)[0] for each in (1e-6, None))
    assert Judge("search", 8).costs(timed) == Judge("search", 8).costs(free)


def test_without_the_compiler_it_says_at_once_how_long_it_will_take(processes):
    hearts("play", "house:low", "--games", 1, "--record", "games.jsonl")
    write_files("lacking", {"numba.py": "raise ImportError"})
    command = processes.start("analyse", "house:low", "games.jsonl", env={"PYTHONPATH": "lacking"})
    command.expect(lambda: "hearts-arena[fast]" in command.stderr)
    assert "minutes for each game" in command.stderr and not command.stdout
