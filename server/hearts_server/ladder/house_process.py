"""This module plays a house bot that thinks in a process of its own, so that it never holds up the node's event loop.

Run with `python -m`, this module is that process.
"""

from __future__ import annotations

import asyncio
import logging
import math
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from hearts_arena.bot import GameResult, RoundResult
from hearts_arena.driver import BotInstance, cards_in
from hearts_arena.loading.python import load_bot
from hearts_arena.loading.source import find_bot
from hearts_arena.processes.child import Child
from hearts_arena.records import Incident, SeatRecord
from hearts_arena.rules.cards import Card
from hearts_arena.rules.masks import set_time_left, view_of
from hearts_arena.rules.view import View
from hearts_arena.table.table import Seat, stand_in_move
from hearts_server.system.lifetime import Background

_log = logging.getLogger(__name__)
# A house bot is charged no time, so it is told the same on every ladder. This leaves `house:expert` all the time that
# it wants when it is compiled, and a tenth of a second when it is not.
_TIME_LEFT = 0.5
_BURST_SECONDS = 30.0  # A process with a share of a core may save up that share of so long.
_TIME_LEFT_IN_A_HURRY = 0.004


class HouseBotProcess:
    """The process makes one decision at a time. It starts when it is first needed, and again if it has died.

    `charge` is told the seconds of each decision. With a `core_share`, decisions take no more than that of one core:
    they are hurried once half of what was saved up is spent, and wait once all of it is.
    """

    def __init__(
        self, name: str, tasks: Background, charge: Callable[[float], None] | None = None, core_share: float = math.inf
    ) -> None:
        self.is_ready = False
        self._name = name
        self._charge = charge
        self._core_share = core_share
        self._rested_at = -math.inf
        self._closed = threading.Event()
        self._tasks = tasks
        self._thread = ThreadPoolExecutor(1)
        self._process: Child | None = None

    def player(self, identity: SeatRecord) -> _Player:
        return _Player(identity, self)

    def ask(self, seat: Seat) -> None:
        self._tasks.start(self._answer(seat))

    async def advise(self, view: View, seed: int) -> Sequence[Card]:
        """This method returns the move that the bot would make for another's seat."""
        loop = asyncio.get_running_loop()
        cards, _ = await loop.run_in_executor(self._thread, self._think, view, view.passing, seed)
        return cards

    async def wake(self) -> None:
        """This method starts the process ahead of a game, since it may have to compile its bot."""
        await asyncio.get_running_loop().run_in_executor(self._thread, self._exchange, None)

    def close(self) -> None:
        """This method ends the process, even while it compiles. The bot's games must have ended."""
        self._closed.set()
        if (process := self._process) is not None:
            process.kill()
        self._thread.submit(self._stop)
        self._thread.shutdown()

    async def _answer(self, seat: Seat) -> None:
        if not seat.is_due:
            return
        question = seat, view_of(seat.table.round, seat.index, _TIME_LEFT), seat.passing, seat.seed + seat.decisions
        cards, seconds = await asyncio.get_running_loop().run_in_executor(self._thread, self._decide, *question)
        if self._charge is not None:
            self._charge(seconds)
        if seat.is_due:
            seat.seconds += seconds  # Measured, for the length of finals, and not charged: it is the referee's time.
            seat.table.answer(seat, cards, 0.0)

    def _decide(self, seat: Seat, view: View, passing: bool, seed: int) -> tuple[Sequence[Card], float]:
        return self._think(view, passing, seed) if seat.is_due else ((), 0.0)

    def _think(self, view: View, passing: bool, seed: int) -> tuple[Sequence[Card], float]:
        self._closed.wait(self._rested_at - time.monotonic())
        if self._rested_at > time.monotonic() - _BURST_SECONDS / 2:
            set_time_left(view, _TIME_LEFT_IN_A_HURRY)
        cards, seconds = self._exchange((view, passing, seed)) or (stand_in_move(view, passing), 0.0)
        self._rested_at = max(self._rested_at, time.monotonic() - _BURST_SECONDS) + seconds / self._core_share
        return cards, seconds

    def _exchange(self, question: tuple[View, bool, int] | None) -> tuple[Sequence[Card], float] | None:
        """This method returns the cards and the seconds that they took, or None if the process has failed."""
        try:
            if self._process is None and not self._closed.is_set():
                command = [sys.executable, "-P", "-m", __name__, self._name]
                self._process = Child(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            if self._process is None or self._closed.is_set():
                return None
            assert self._process.stdin is not None and self._process.stdout is not None
            pickle.dump(question, self._process.stdin)
            self._process.stdin.flush()
            answer: tuple[Sequence[Card], float] | None = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.PickleError) as error:
            if not self._closed.is_set():
                _log.error("house bot failed", extra={"bot": self._name, "cause": repr(error)})
            self._stop()
            return None
        self.is_ready = True
        return answer

    def _stop(self) -> None:
        self.is_ready = False
        if self._process is not None:
            self._process.stop()
            self._process.communicate()
            self._process = None


@dataclass(frozen=True)
class _Player:
    identity: SeatRecord
    process: HouseBotProcess

    def sit(self, seat: Seat) -> _Occupant:
        return _Occupant(seat, self.process)


@dataclass(frozen=True)
class _Occupant:
    seat: Seat
    process: HouseBotProcess

    def prompted(self) -> None:
        self.process.ask(self.seat)

    def faulted(self, fault: Incident, played: Sequence[Card]) -> None:
        _log.error("house bot failed", extra={"bot": self.seat.identity.bot, "cause": fault.detail})

    def round_over(self, result: RoundResult) -> None:
        """The bot keeps no state between decisions."""

    def game_over(self, result: GameResult) -> None:
        """The bot keeps no state between decisions."""


def _serve(name: str) -> None:
    driver = load_bot(find_bot(name))
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        answer = None
        if question := pickle.load(sys.stdin.buffer):
            (view, passing, seed), started = question, time.perf_counter()
            answer = cards_in(BotInstance(driver, seed).decide(view, passing), passing), time.perf_counter() - started
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve(sys.argv[1])
