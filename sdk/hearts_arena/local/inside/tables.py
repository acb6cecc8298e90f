"""This module runs tables in a bot's own process, where that bot meets only itself and house bots."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from queue import SimpleQueue
from time import monotonic

from hearts_arena.driver import Driver
from hearts_arena.loading.python import load_bot
from hearts_arena.local.faults import FaultReporter
from hearts_arena.local.inside.supervisor import Supervisor
from hearts_arena.local.inside.watchdog import Watchdog
from hearts_arena.local.journal import Journal, restore
from hearts_arena.local.messages import Faulted, Note, OpenTables, Play, Played
from hearts_arena.local.plan import PlayedGame
from hearts_arena.records import Incident
from hearts_arena.rules.cards import Card
from hearts_arena.table.inline import InlineQueue
from hearts_arena.table.table import FaultKind, Player, Seat, Table

_CALLS_PER_STEP = 256
_HOLD_SECONDS = 0.03  # Quick games are sent together, since each message interrupts this process twice.


def run_tables(
    supervisor: Supervisor, driver: Driver | None, watchdog: Watchdog, journal_file: int, on_over: Callable[[], None]
) -> None:
    """This function plays the games that it is sent, until the supervisor has no more."""
    setup: OpenTables = supervisor.receive()
    journal, inbox = Journal(journal_file, setup.slots), _inbox(supervisor)
    slots: dict[Table, int] = {}
    queue = InlineQueue(watchdog, _Forwarder(supervisor, slots))
    if clock := setup.terms.clock:
        watchdog.expect(clock.allowance + clock.bank)

    @cache
    def player(position: int) -> Player:
        contestant = setup.contestants[position]
        assert contestant.source is not None
        return queue.player(
            contestant.identity, driver if driver and contestant.is_authors else load_bot(contestant.source)
        )

    def start(play: Play) -> None:
        game, players = play.game, [player(position) for position in play.game.lineup]
        if play.progress is None:
            table = Table(game.game_id(players), setup.terms, game.secret, players, lambda table: None)
            table.journal, slots[table] = journal.begin(play.slot), play.slot
            return
        table = restore(game, players, setup.terms, play.progress, journal.begin(play.slot))
        slots[table] = play.slot
        for seat in [
            seat for seat in table.seats if seat.is_due and setup.contestants[game.lineup[seat.index]].is_authors
        ]:
            table.fail(seat, FaultKind.TIMEOUT, seat.time_limit)

    finished: list[tuple[int, PlayedGame]] = []
    sent_at = monotonic()
    while True:
        while not slots or (len(slots) < setup.tables and not inbox.empty()):
            if (play := inbox.get()) is None:
                return
            start(play)
        queue.run(_CALLS_PER_STEP)
        for table in [table for table in slots if table.over]:
            finished.append((slots.pop(table), PlayedGame.of(table)))
            on_over()
        if finished and (inbox.qsize() < 2 or monotonic() - sent_at > _HOLD_SECONDS):
            supervisor.send(Played(finished))
            finished, sent_at = [], monotonic()


def _inbox(supervisor: Supervisor) -> SimpleQueue[Play | None]:
    """This function receives games on a thread, since Windows cannot ask whether a pipe has anything to read."""
    inbox: SimpleQueue[Play | None] = SimpleQueue()

    def receive() -> None:
        with suppress(EOFError):
            while True:
                for play in supervisor.receive():
                    inbox.put(play)
        inbox.put(None)

    threading.Thread(target=receive, name="hearts-inbox", daemon=True).start()
    return inbox


class _Forwarder(FaultReporter):
    """A `_Forwarder` sends its reports to the supervisor, and each fault too, with which a game can be restored."""

    def __init__(self, supervisor: Supervisor, slots: dict[Table, int]) -> None:
        super().__init__(lambda text: None)
        self._supervisor = supervisor
        self._slots = slots

    def report(self, key: str, text: str) -> None:
        if self.is_news(key):
            self._supervisor.send(Note(key, text))

    def faulted(self, seat: Seat, fault: Incident, played: Sequence[Card]) -> None:
        self._supervisor.send(Faulted(self._slots[seat.table], fault))
        super().faulted(seat, fault, played)
