"""This module has a Python bot answer the prompts of many games, in the bot's own process, wherever that runs."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence

from hearts_arena.bot import GameResult, RoundResult
from hearts_arena.driver import BotFailure, BotInstance, Driver, cards_in
from hearts_arena.protocol.replies import Mistake, Reply
from hearts_arena.rules import masks
from hearts_arena.rules.cards import Card
from hearts_arena.rules.legality import IllegalMove
from hearts_arena.rules.view import View
from hearts_arena.table.inline import Stopwatch

_HOLD_SECONDS = 0.003  # A quick bot's replies wait this long for each other, so that few messages carry them.
_MEMORY = 0.99

_Due = tuple[str, int, bool, View, float | None, BotInstance]


class Answerer:
    """An `Answerer` keeps an instance of the bot for each game. It expects to be told each thing once, and in order.

    `send` is given the replies, and `failed` a game's id and the traceback of each exception. `enter` is told which
    game the bot is about to work on, with "" for several. A result may take the bot `longest_turn` seconds.
    """

    def __init__(
        self,
        driver: Driver,
        stopwatch: Stopwatch,
        send: Callable[[list[Reply]], None],
        failed: Callable[[str, str], None],
        enter: Callable[[str], None] | None = None,
    ) -> None:
        self.driver = driver
        self.longest_turn = math.inf
        self._stopwatch = stopwatch
        self._send = send
        self._failed = failed
        self._enter = enter
        self._instances: dict[str, BotInstance] = {}
        self._due: dict[str, _Due] = {}
        self._replies: list[Reply] = []
        self._slowest = 0.0

    def ask(self, game_id: str, decision: int, seed: int, passing: bool, view: View, since: float | None) -> None:
        """This method notes a prompt for `answer`. If its clock is running, that is `since` a `time.monotonic`."""
        if (instance := self._instances.get(game_id)) is None:
            instance = self._instances[game_id] = BotInstance(self.driver, seed)
        self._due[game_id] = game_id, decision, passing, view, since, instance

    def withdraw(self, game_id: str) -> None:
        """This method drops a game's prompt, for which the referee has stopped waiting."""
        self._due.pop(game_id, None)

    def forget(self, game_id: str) -> None:
        self.withdraw(game_id)
        self._instances.pop(game_id, None)

    def tell(self, game_id: str, result: RoundResult | GameResult) -> None:
        if (instance := self._instances.get(game_id)) is None:
            return
        if isinstance(result, GameResult):
            self.forget(game_id)
        if self._enter is not None:
            self._enter(game_id)
        self._stopwatch.start("", self.longest_turn)
        try:
            instance.tell(result)
        except BotFailure as failure:
            self._failed(game_id, failure.trace)
        finally:
            self._stopwatch.stop()

    def answer(self) -> None:
        """This method has the bot decide all that is due. Batches go last, since they may take long."""
        driver, stopwatch, held = self.driver, self._stopwatch, 0.0
        due, self._due = self._due, {}
        batches: dict[bool, list[_Due]] = {}
        for item in due.values():
            game_id, decision, passing, view, since, instance = item
            if driver.batches_passes if passing else driver.batches_plays:
                batches.setdefault(passing, []).append(item)
                continue
            if held and held + self._slowest > _HOLD_SECONDS:
                self._flush()
                held = 0.0
            if self._enter is not None:
                self._enter(game_id)
            stopwatch.start("", view.time_left if since is None else _run_clock(view, since))
            try:
                answer = instance.decide(view, passing)
            except BotFailure as failure:
                self._fail([item], failure, seconds := stopwatch.stop())
            else:
                seconds = stopwatch.stop()
                if type(answer) is Card:
                    self._replies.append((game_id, decision, (answer.id + 1,), None, seconds, 1))
                else:
                    self._reply(item, answer, seconds, 1)
            held += seconds
            self._slowest = seconds if seconds > self._slowest else _MEMORY * self._slowest
        for passing, batch in batches.items():
            self._flush()
            self._decide_together(batch, passing)
        self._flush()

    def _flush(self) -> None:
        if self._replies:
            self._send(self._replies)
            self._replies = []

    def _decide_together(self, batch: Sequence[_Due], passing: bool) -> None:
        views, instances = [item[3] for item in batch], [item[5] for item in batch]
        if self._enter is not None:
            self._enter("")
        self._stopwatch.start("", max(_run_clock(view, since) for _, _, _, view, since, _ in batch))
        try:
            answers = self.driver.decide_together(instances, views, passing)
        except BotFailure as failure:
            self._fail(batch, failure, self._stopwatch.stop())
        else:
            seconds = self._stopwatch.stop()
            for item, answer in zip(batch, answers, strict=True):
                self._reply(item, answer, seconds, len(batch))

    def _reply(self, item: _Due, answer: object, seconds: float, among: int) -> None:
        game_id, decision, passing = item[:3]
        try:
            numbers, mistake = [card.id + 1 for card in cards_in(answer, passing)], None
        except IllegalMove as error:
            numbers, mistake = [], Mistake(str(error), is_illegal=True)
        self._replies.append((game_id, decision, numbers, mistake, seconds, among))

    def _fail(self, batch: Sequence[_Due], failure: BotFailure, seconds: float) -> None:
        self._failed(batch[0][0], failure.trace)
        self._replies += [(item[0], item[1], (), Mistake(str(failure)), seconds, len(batch)) for item in batch]


def _run_clock(view: View, since: float | None) -> float:
    """This function takes from a view's time what its prompt has spent waiting, and returns the rest."""
    if since is not None:
        masks.set_time_left(view, max(0.0, view.time_left - (time.monotonic() - since)))
    return view.time_left
