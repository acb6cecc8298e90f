"""This module calls an author's bot class and catches what it raises. Every way of playing shares it."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Iterable, Sequence
from pathlib import Path
from random import Random
from typing import Any

from hearts_arena.bot import Bot, GameResult, RoundResult
from hearts_arena.rules.cards import Card, parse_cards
from hearts_arena.rules.legality import IllegalMove
from hearts_arena.rules.view import View

_SDK = Path(__file__).parent
_MACHINERY = (
    *(str(_SDK / part) for part in ("driver.py", "loading", "table", "local", "client")),
    *("<frozen importlib", "<frozen runpy"),
)
_MAX_SUMMARY = 300


class BotFailure(Exception):
    """A `BotFailure` means that the bot raised an exception.

    The message is one line, and `trace` is the traceback from the author's code on.
    """

    def __init__(self, error: BaseException) -> None:
        super().__init__(traceback.format_exception_only(error)[-1].strip()[:_MAX_SUMMARY])
        self.trace = authors_traceback(error)


def authors_traceback(error: BaseException) -> str:
    """This function formats a traceback without the frames by which the SDK and the import system reached the bot."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not is_machinery(frame.filename)]
    return "".join(report.format())


def is_machinery(filename: str) -> bool:
    """This function tells whether a file of source is one by which a bot is reached."""
    return filename.startswith(_MACHINERY)


def _failure(error: BaseException) -> BaseException:
    """This function returns what to raise in place of an exception from bot code.

    Ctrl-C, and `quit` in the debugger, stop the program.
    """
    bdb = sys.modules.get("bdb")
    if isinstance(error, KeyboardInterrupt) or (bdb is not None and isinstance(error, bdb.BdbQuit)):
        return KeyboardInterrupt()
    return BotFailure(error)


class Driver:
    """A `Driver` holds a bot class that is set up and ready to play."""

    def __init__(self, bot_class: type[Bot]) -> None:
        self.bot_class = bot_class
        self.batches_passes = self._overrides("pass_batch")
        self.batches_plays = self._overrides("play_batch")
        self.wants_round_results = self._overrides("round_over")

    def _overrides(self, method: str) -> bool:
        return next(cls for cls in self.bot_class.__mro__ if method in vars(cls)) is not Bot

    def batches(self, passing: bool) -> bool:
        """This method tells whether the bot makes this kind of decision for many games at once."""
        return self.batches_passes if passing else self.batches_plays

    def decide_together(self, instances: Sequence[BotInstance], views: Sequence[View], passing: bool) -> list[object]:
        """This method returns one answer for each view, as the bot gave it, or raises `BotFailure`."""
        name = "pass_batch" if passing else "play_batch"
        try:
            answers = list(getattr(self.bot_class, name)([instance.bot for instance in instances], list(views)))
            if len(answers) != len(views):
                raise ValueError(f"{name} was given {len(views)} views, and returned {len(answers)} answers")
            return [_listed(answer) for answer in answers]
        except BaseException as error:
            raise _failure(error) from None


class BotInstance:
    """A `BotInstance` is a bot in one seat of one game.

    The author's object is made at the first decision, so its `__init__` runs on the clock.
    """

    __slots__ = ("_bot", "_driver", "_seed")

    def __init__(self, driver: Driver, seed: int) -> None:
        self._driver = driver
        self._seed = seed
        self._bot: Bot | None = None

    @property
    def bot(self) -> Bot:
        if self._bot is None:
            bot_class = self._driver.bot_class
            bot = bot_class.__new__(bot_class)
            bot.rng = Random(self._seed)
            bot_class.__init__(bot)
            self._bot = bot
        return self._bot

    def decide(self, view: View, passing: bool) -> object:
        """This method returns the answer as the bot gave it, or raises `BotFailure`."""
        try:
            bot = self.bot if self._bot is None else self._bot
            return _listed(bot.pass_cards(view)) if passing else bot.play(view)
        except BaseException as error:
            raise _failure(error) from None

    def tell(self, result: RoundResult | GameResult) -> None:
        """This method gives the bot a round's or a game's result, and may raise `BotFailure`."""
        try:
            if isinstance(result, RoundResult):
                self.bot.round_over(result)
            else:
                self.bot.game_over(result)
        except BaseException as error:
            raise _failure(error) from None


def _listed(answer: object) -> object:
    """This function runs a bot's generator at once, while what it raises still counts as the bot's own failure."""
    return list(answer) if isinstance(answer, Iterable) and not isinstance(answer, str) else answer


def cards_in(answer: Any, passing: bool) -> tuple[Card, ...]:
    """This function returns the cards of an answer, or raises `IllegalMove` if it is not made of cards."""
    if type(answer) is Card:
        return (answer,)
    try:
        return parse_cards(answer) if passing else (Card(answer),)
    except (TypeError, ValueError) as error:
        wanted = "pass_cards must return three cards" if passing else "play must return one card"
        if answer is None:
            raise IllegalMove(f"{wanted}, and returned None: is a `return` missing?") from None
        if not passing and isinstance(answer, list | tuple | set):
            raise IllegalMove(f"{wanted}, and returned a {type(answer).__name__}: return the card itself") from None
        raise IllegalMove(f"{wanted}: {error}") from None
