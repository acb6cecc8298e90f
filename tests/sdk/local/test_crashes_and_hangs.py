"""A bot that dies or hangs loses only its own games, with the cause shown, wherever its table runs."""

import json
from pathlib import Path

import pytest

from hearts_arena import read_records
from tests.support.commands import hearts, hearts_json, refusal, write_bot
from tests.support.real_bots import own_faults, write_grpc_bot

IMPORTS = "import ctypes, os, re, signal, time"
QUICK_CLOCK = ("--allowance", 0.3, "--bank", 0)
WHERE = {"own process": [], "pipe": ["other.py"]}
SWALLOWING = "while True:\n        try: time.sleep(9)\n        except: pass"


def once(deed):
    """This function writes a bot that does a deed in trick 4 of round 2, in the first game only."""
    play = "if (view.round_number, len(view.tricks)) == (1, 3) and not os.path.exists('done'):\n"
    play += f"    open('done', 'w').close()\n    {deed}\nreturn view.legal[-1]"
    write_bot("other.py")
    Path("done").unlink(missing_ok=True)
    return write_bot("shaky.py", top=IMPORTS, play=play)


@pytest.mark.parametrize("where", WHERE)
@pytest.mark.parametrize(
    ("deed", "told"),
    [
        pytest.param("os._exit(3)", "ended with status 3", marks=pytest.mark.slow),
        ("ctypes.string_at(0)", "ctypes.string_at(0)"),
        pytest.param("os.kill(os.getpid(), signal.SIGKILL)", "takes all the memory", marks=pytest.mark.slow),
    ],
)
@pytest.mark.slow
def test_a_crash_forfeits_one_game_from_that_moment(where, deed, told):
    done = hearts("play", once(deed), *WHERE[where], "--games", 3, "--seed", 1, "--record", "crashed", "--json")
    assert told in done.stderr and own_faults(json.loads(done.stdout), "shaky") == (0, 1)
    hearts("play", "shaky.py", *WHERE[where], "--games", 3, "--seed", 1, "--record", "sound")
    crashed, sound = list(read_records("crashed")), list(read_records("sound"))
    (forfeit,) = crashed[0].forfeits
    assert (forfeit.round, forfeit.trick, forfeit.kind) == (1, 3, "disconnected")
    assert [game.rounds for game in crashed[1:]] == [game.rounds for game in sound[1:]]
    assert crashed[0].rounds[0] == sound[0].rounds[0]
    assert crashed[0].rounds[1].plays[:12] == sound[0].rounds[1].plays[:12]
    hearts("verify", "crashed")


@pytest.mark.parametrize(
    ("where", "deed", "shown"),
    [
        ("own process", SWALLOWING, "time.sleep(9)"),
        pytest.param("pipe", SWALLOWING, "time.sleep(9)", marks=pytest.mark.slow),
        *(pytest.param(where, "sum(range(10**12))", "sum(range", marks=pytest.mark.slow) for where in WHERE),
    ],
)
@pytest.mark.slow
def test_a_hang_that_cannot_be_interrupted_is_one_time_out(where, deed, shown):
    done = hearts("play", once(deed), *WHERE[where], *QUICK_CLOCK, "--games", 2, "--record", "games", "--json")
    assert 'shaky.py", line' in done.stderr and shown in done.stderr and "hearts_arena" not in done.stderr
    (fault,) = next(read_records("games")).faults
    assert (fault.round, fault.trick, fault.kind) == (1, 3, "timeout")
    assert own_faults(json.loads(done.stdout), "shaky") == (1, 0)
    hearts("verify", "games")


@pytest.mark.slow
@pytest.mark.parametrize("where", WHERE)
def test_a_bot_that_always_hangs_forfeits_after_three_time_outs(where):
    write_bot("other.py")
    bot = write_bot("stuck.py", top=IMPORTS, play=f"if True:\n    {SWALLOWING}")
    assert own_faults(hearts_json("play", bot, *WHERE[where], *QUICK_CLOCK, "--record", "games"), "stuck") == (3, 1)
    hearts("verify", "games")


def test_a_restored_game_keeps_its_faults_and_a_batch_loses_the_games_in_it():
    members = """
        def play_batch(cls, bots, views):
            if any(view.round_number for view in views) and not os.path.exists("done"):
                open("done", "w").close()
                os.abort()
            return [view.legal[0] for view in views]
    """
    bot = write_bot("b.py", top=IMPORTS, members=members, pass_cards="return view.hand[: 2 + bool(view.round_number)]")
    result = hearts_json("play", bot, "--games", 7, "--tables", 4, "--record", "games")
    assert own_faults(result, "b") == (7, 4)
    assert all("three cards, not 2" in game.faults[0].detail for game in read_records("games"))
    hearts("verify", "games")


@pytest.mark.slow
def test_in_compare_a_bot_that_always_crashes_is_worse_and_the_other_loses_nothing():
    write_bot("sound.py")
    bot = write_bot("broken.py", top=IMPORTS, play="os._exit(1)")
    result = hearts_json("compare", bot, "sound.py", "--jobs", 2, "--target", 1, "--max-games", 400)
    assert (result["verdict"], result["new"]["forfeits"], result["old"]["forfeits"]) == (
        "worse",
        result["games"] / 2,
        0,
    )


@pytest.mark.parametrize("where", WHERE)
def test_a_crash_while_loading_is_an_error_but_a_failed_restart_only_forfeits(where):
    write_bot("other.py")
    crashing = write_bot("b.py", top=f"{IMPORTS}\nos.abort()")
    assert "SIGABRT while it was being loaded" in refusal("play", crashing, *WHERE[where])
    write_bot("b.py", top=f"{IMPORTS}\nopen('started', 'x').close()", play="os._exit(1)")
    done = hearts("play", "b.py", *WHERE[where], "--games", 3, "--target", 1, "--json")
    assert own_faults(json.loads(done.stdout), "b") == (0, 3) and "FileExistsError" in done.stderr


@pytest.mark.slow
def test_a_grpc_client_that_dies_or_hangs_is_started_again():
    deed = "prompt.decision_id == 5 and not os.path.exists('done') and (open('done', 'w').close(), {})"
    for name, how, lost in (("dies", "os._exit(2)", (0, 1)), ("hangs", "time.sleep(99)", (1, 0))):
        bot = write_grpc_bot(name, think=deed.format(how))
        assert own_faults(hearts_json("play", bot, *QUICK_CLOCK, "--games", 2, "--tables", 1), name) == lost


@pytest.mark.slow
def test_connect_goes_on_after_a_hang_and_resigns_after_a_crash(processes):
    referee = processes.referee("--allowance", 2, "--bank", 0)
    done = hearts("connect", once(SWALLOWING), "--server", referee.grpc, "--games", 2, "--tables", 1, "--json")
    assert "time.sleep(9)" in done.stderr and not any(json.loads(done.stdout.splitlines()[1])["faults"])
    message = refusal("connect", once("ctypes.string_at(0)"), "--server", referee.grpc, "--tables", 1)
    assert "SIGSEGV" in message and "ctypes.string_at(0)" in message
    assert sum(referee.expect(lambda: referee.json_lines[3:])[0]["forfeited"]) == 1


@pytest.mark.slow
def test_debug_goes_past_a_crash():
    hearts("play", once("os._exit(1)"), "--record", "games")
    for trick, is_answered in ((4, False), (5, True)):
        Path("done").unlink()
        done = hearts("debug", "shaky.py", "games", "--round", 2, "--trick", trick, "--samples", 5, "--json")
        assert (json.loads(done.stdout)["choice"] is not None) == is_answered and "status 1" in done.stderr
