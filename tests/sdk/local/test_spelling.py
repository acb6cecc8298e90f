"""These tests cover the warning about comparisons that can never be true."""

import json

import pytest

from hearts_arena import Card, Rank, Suit
from hearts_arena.local.inside.spelling import _right_spelling
from tests.support.commands import hearts, write_bot
from tests.support.real_bots import own_faults

MISTAKES = {
    'card.suit == "hearts"': 'Write Suit.HEARTS or "H"',
    'card.rank == "Q"': "Write Rank.QUEEN or 12",
    'card == "10H"': 'Write "TH"',
    'not card != "qs"': 'Write "QS"',
    '"Q♠" in view.hand': "never equals 'Q♠'. Write \"QS\"",
}


def test_each_line_gets_one_warning_and_the_results_stay_the_same():
    checks = "".join(f"assert not ({mistake})\n" for mistake in MISTAKES)
    bot = write_bot("b.py", play=f"card = view.legal[0]\n{checks}return card")
    done = hearts("compare", bot, bot, "--jobs", 2, "--max-games", 16, "--target", 1, "--json")
    assert json.loads(done.stdout)["new"]["faults"] == 0 and done.stderr.count("Warning") == len(MISTAKES)
    for line, (mistake, advice) in enumerate(MISTAKES.items(), 10):
        (warning,) = [text for text in done.stderr.split("Warning") if f"b.py, line {line}:" in text]
        assert advice in warning and mistake in warning


def test_a_mistake_that_comes_only_in_a_later_game_is_found():
    members = "games = 0\ndef game_over(self, result):\n    type(self).games += 1"
    bot = write_bot("b.py", members=members, play="self.games == 3 and 'qs' in view.trick\nreturn view.legal[0]")
    assert "b.py, line 11: a card never equals 'qs'" in hearts("play", bot, "--games", 4).stderr


def test_right_comparisons_bring_no_warning_and_soon_cost_nothing(processes):
    checks = "card == 'QS', card.suit == 'H', card.rank == 12, card != 'nothing', card == card.suit, card in {card}"
    members = "def game_over(self, result):\n    print('checked', '__eq__' in vars(Card))"
    bot = write_bot(
        "b.py",
        top="from hearts_arena import Card",
        members=members,
        play=f"card = view.legal[0]\n{checks}\nreturn card",
    )
    done = hearts("play", bot, "--games", 2, "--json")
    assert done.stderr.split() == ["checked", "True", "checked", "False"]
    assert own_faults(json.loads(done.stdout), "b") == (0, 0)
    assert "checked False" in hearts("connect", bot, "--server", processes.referee().grpc, "--games", 1).stdout


@pytest.mark.parametrize(
    ("kind", "text", "right"),
    [
        *((Card, text, '"QS"') for text in ("Qs", "SQ", "queen of spades", "12S", "Q♠\ufe0f")),
        *((Suit, text, 'Suit.SPADES or "S"') for text in ("s", "♠", "Spade")),
        *((Rank, text, "Rank.TEN or 10") for text in ("10", "t", "ten")),
        *((kind, "", None) for kind in (Card, Suit, Rank)),
        (Card, "hearts", None),
    ],
)
def test_the_right_spelling(kind, text, right):
    assert _right_spelling(kind, text) == right
