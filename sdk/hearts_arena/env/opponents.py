"""This module seats learners at real tables, each against bots. The Gymnasium environments are built on it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle, islice

import numpy as np

from hearts_arena.bot import GameResult, RoundResult
from hearts_arena.loading.python import set_up
from hearts_arena.loading.source import BotSource
from hearts_arena.local.bots.poller import Poller
from hearts_arena.local.entries import NamedBot, find_entries, parts_of
from hearts_arena.local.faults import FaultReporter
from hearts_arena.local.plan import Contestant, PlannedGame, seated
from hearts_arena.local.shared_tables import SharedTables
from hearts_arena.local.tables import Run
from hearts_arena.records import Incident, SeatRecord
from hearts_arena.rules.cards import Card
from hearts_arena.rules.dealing import SECRET_BYTES
from hearts_arena.rules.variants import PASS_SIZE, Rules
from hearts_arena.rules.view import View
from hearts_arena.table.table import Seat, Terms
from hearts_arena.terminal import note


class Learner:
    """A `Learner` is a player whose moves come from outside, a card at a time. `reward` is that of its last action."""

    identity = SeatRecord("learner", "1")

    def __init__(self, whole_game: bool) -> None:
        self.seat: Seat | None = None
        self.chosen: list[Card] = []
        self.reward = 0.0
        self.is_done = True
        self.last_view: View | None = None  # It has one from the end of its episode's last round until the next.
        self._whole_game = whole_game

    @property
    def view(self) -> View:
        assert self.seat is not None
        return self.last_view or self.seat.view()

    def act(self, card: Card) -> None:
        """This method takes a legal action."""
        seat, cards = self.seat, [*self.chosen, card]
        assert seat is not None
        self.reward, self.chosen = 0.0, cards if seat.passing and len(cards) < PASS_SIZE else []
        if not self.chosen:
            seat.table.answer(seat, cards, 0)

    def sit(self, seat: Seat) -> Learner:
        self.seat = seat
        return self

    def prompted(self) -> None:
        """The environment finds for itself that the seat is due."""

    def faulted(self, fault: Incident, played: Sequence[Card]) -> None:
        """A learner has no clock, and its illegal actions never reach the table."""

    def round_over(self, result: RoundResult) -> None:
        self.reward = float(-result.points[result.seat])
        if not self._whole_game:
            self.last_view, self.is_done = self.view, True

    def game_over(self, result: GameResult) -> None:
        self.is_done = True


class LearnersTables:
    """`LearnersTables` have one of the `learners` each. The opponents are repeated as far as is needed to fill one.

    A class plays in this process, and a bot that is named by a path in one of its own. Nobody has a clock.
    """

    def __init__(self, count: int, opponents: Sequence[NamedBot], rules: Rules, whole_game: bool) -> None:
        if not 0 < len(opponents) < rules.players:
            raise ValueError(
                f"a table of {rules.players} needs 1 to {rules.players - 1} opponents, not {len(opponents)}"
            )
        self.learners = [Learner(whole_game) for _ in range(count)]
        contestants = list(islice(cycle([_contestant(bot) for bot in opponents]), rules.players - 1))
        contestants += [Contestant(each.identity, player=each) for each in self.learners]
        self._opponents = range(rules.players - 1)
        self._poller = Poller()
        terms, reporter = Terms(rules, None), FaultReporter(note)
        self._tables = SharedTables(Run(contestants, terms, count, False, None, {}, self._poller, reporter, _forget))
        try:
            self._tables.prepare(range(len(contestants)))
            while not self._tables.tables:
                self._poller.wait()
        except BaseException:
            self._poller.close(at_once=True)
            raise

    def begin_episode(self, index: int, rng: np.random.Generator, may_go_on: bool) -> None:
        """This method starts a game. If it `may_go_on` after an episode of one round, the game's next round is used."""
        learner = self.learners[index]
        is_running = learner.seat is not None and not learner.seat.table.over
        if not (is_running and may_go_on and learner.last_view is not None):
            if learner.seat is not None and is_running:
                learner.seat.table.end_early()
            secret = rng.bytes(SECRET_BYTES)
            lineup = seated([*self._opponents, len(self._opponents) + index], secret)
            self._tables.start(index, PlannedGame(secret, tuple(lineup)))
        learner.chosen, learner.reward, learner.is_done, learner.last_view = [], 0.0, False, None

    def let_opponents_move(self) -> None:
        """This method returns when no table waits for anyone but its learner."""
        seats = [learner.seat for learner in self.learners if learner.seat is not None]
        while True:
            self._tables.step()
            seats = [own for own in seats if any(seat.is_due and seat is not own for seat in own.table.seats)]
            if not seats:
                return
            self._poller.wait()

    def close(self) -> None:
        self._poller.close(at_once=False)


def _contestant(bot: NamedBot) -> Contestant:
    place, params = parts_of(bot)
    if isinstance(place, str):
        return Contestant.of(find_entries([bot])[0].source)
    # With parameters, `setup` gets a class of its own, as it would in a process of its own.
    bot_class = type(place.__name__, (place,), {}) if params else place
    return Contestant(SeatRecord(place.__name__, "1"), driver=set_up(bot_class, BotSource(place.__name__, params)))


def _forget(number: int, game: object) -> None:
    """The tables' finished games are of no use here."""
