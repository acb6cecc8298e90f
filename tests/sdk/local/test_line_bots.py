"""These tests run line bots at home, with the usual mistakes among them."""

import json
from pathlib import Path

import pytest

from hearts_arena import read_records
from tests.support.commands import hearts, hearts_json, refusal, write_bot
from tests.support.real_bots import own_faults, write_line_bot

ANSWER = "print('answer', view['id'], *cards, flush=True)"
QUICK_CLOCK = ("--allowance", 0.4, "--bank", 0)


def test_it_plays_as_the_same_python_bot_does_and_hears_how_games_end():
    bot = write_line_bot("lines", other="print('heard', kind, view.get('totals'))")
    done = hearts("play", bot, "--games", 2, "--seed", 1, "--record", "lines.jsonl")
    hearts(
        "play", write_bot("b.py", pass_cards="return view.hand[:3]"), "--games", 2, "--seed", 1, "--record", "python"
    )
    games = list(read_records("lines.jsonl"))
    assert [game.rounds for game in games] == [game.rounds for game in read_records("python")]
    assert done.stderr.count("heard round_over") == sum(len(game.rounds) for game in games)
    assert f"heard game_over {','.join(map(str, games[1].totals))}" in done.stderr and "heard" not in done.stdout


def test_line_endings_letter_case_and_a_log_do_not_matter():
    answer = r"""
        text = ",".join(cards).lower().replace("t", "10")
        lines = f"answer is coming\r\n\r\n\ufeff ANSWER\t{view['id']}  {text} \r\n"
        sys.stdout.buffer.write(lines.encode() + b"\xff\n")
        sys.stdout.flush()
    """
    done = hearts("play", write_line_bot("lines", answer), "--json", encoding="latin-1")
    assert own_faults(json.loads(done.stdout), "lines") == (0, 0) and "answer is coming" in done.stderr


@pytest.mark.parametrize(
    ("answer", "told"),
    [
        ("print('answer', view['id'], *cards)", "Does it flush its output?"),
        pytest.param("print('answer', view['id'], *cards, end='', flush=True)", "no newline", marks=pytest.mark.slow),
        pytest.param("print(*cards, flush=True)", "`answer ID CARD`", marks=pytest.mark.slow),
        ("while True: print('x' * 999, end='')", "longer than the limit of 1 MiB"),
        ("break", "It exited too early"),
        ("1 / 0", "ZeroDivisionError"),
    ],
)
def test_a_bot_that_never_answers_is_stopped_with_its_mistake(answer, told):
    assert told in refusal("play", write_line_bot("lines", answer), *QUICK_CLOCK, "--games", 100)


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ("int(view['id']) + 1, *cards", "has the wrong id. The prompt had id=1"),
        ("*cards", "has the wrong id"),
        ("view['id'], 'queen'", "'queen' is not a card"),
        ("view['id']", "a pass is three cards, not 0"),
    ],
)
def test_a_wrong_answer_is_a_fault_that_is_named(words, told):
    done = hearts("play", write_line_bot("lines", f"print('answer', {words}, flush=True)"), "--json")
    assert told in done.stderr and own_faults(json.loads(done.stdout), "lines") == (3, 1)


def test_a_bot_that_exits_after_each_game_is_told_so_and_loses_only_the_next():
    bot = write_line_bot("lines", other="if kind == 'round_over': break")
    done = hearts("play", bot, "--games", 2, "--json")
    assert "keep reading lines" in done.stderr and own_faults(json.loads(done.stdout), "lines") == (0, 2)


@pytest.mark.slow
def test_its_clock_runs_neither_while_it_starts_nor_for_its_other_games():
    bot = write_line_bot("lines", f"time.sleep(0.03)\n{ANSWER}", top="time.sleep(2)")
    result = hearts_json("play", bot, *QUICK_CLOCK, "--games", 20, "--tables", 20, "--target", 1)
    assert own_faults(result, "lines") == (0, 0)


@pytest.mark.slow
def test_a_hang_is_one_time_out_even_among_many_tables():
    hang = "if view['id'] == '30' and not os.path.exists('done'):\n    open('done', 'w').close()\n    time.sleep(99)"
    bot = write_line_bot("lines", f"{hang}\n{ANSWER}")
    assert own_faults(hearts_json("play", bot, *QUICK_CLOCK, "--games", 5, "--tables", 5), "lines") == (1, 0)


@pytest.mark.slow
def test_it_works_in_compare_debug_check_and_connect(processes):
    bot = write_line_bot("lines", top="assert 'HEARTS_PARAMS' in os.environ")
    assert hearts_json("compare", bot, "house:steady", "--jobs", 2, "--target", 30)["verdict"] == "worse"
    hearts("play", bot, "--record", "games")
    position = hearts_json("debug", bot, "games", "--round", 2, "--trick", 3, "--samples", 5)
    assert position["choice"] == position["recorded"]
    assert {case["outcome"] for case in hearts_json("check", bot)["cases"]} == {"passed"}
    done = hearts("connect", bot, "--server", processes.referee().grpc, "--games", 5, "--json")
    assert [json.loads(line)["faults"] for line in done.stdout.splitlines()] == [[0] * 4] * 5


@pytest.mark.slow
def test_check_and_connect_name_a_missing_flush(processes):
    bot = write_line_bot("lines", "print('answer', view['id'], *cards)")
    assert "Does it flush" in refusal("connect", bot, "--server", processes.referee(*QUICK_CLOCK).grpc)
    cases = hearts_json("check", bot, status=1)["cases"]
    assert "flush" in cases[0]["detail"] + cases[0]["output"] and cases[-1]["outcome"] == "skipped"


def test_a_line_bot_that_does_not_say_so_is_told_what_to_add():
    Path("bot.toml").write_text('run = ["python", "-c", "import sys; sys.stdin.read()"]')
    assert 'add protocol = "lines"' in refusal("play", ".")
