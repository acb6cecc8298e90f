"""This package is the SDK, with which an author writes a bot that plays Hearts.

All that runs on an author's machine belongs here, and it never imports the server.

The names below are public, and so are `house`, `fast`, `lab`, `env` and the generated `v1`. All else is private.
"""

from hearts_arena.bot import Bot, GameResult, RoundResult
from hearts_arena.records import read_records
from hearts_arena.rules.cards import Card, Rank, Suit
from hearts_arena.rules.game import Game
from hearts_arena.rules.legality import IllegalMove
from hearts_arena.rules.round import Round
from hearts_arena.rules.trick import Trick
from hearts_arena.rules.variants import Rules
from hearts_arena.rules.view import View

__all__ = [
    "Bot",
    "Card",
    "Game",
    "GameResult",
    "IllegalMove",
    "Rank",
    "Round",
    "RoundResult",
    "Rules",
    "Suit",
    "Trick",
    "View",
    "read_records",
]
