"""This module keeps the moves of tables that run in a bot's process, so that a game survives that process.

The process writes each card into a file that it shares with its supervisor, which costs far less than a message would.
"""

import mmap
from collections.abc import Sequence
from dataclasses import dataclass

from hearts_arena.bot import GameResult, RoundResult
from hearts_arena.local.plan import PlannedGame
from hearts_arena.records import Incident, SeatRecord
from hearts_arena.rules.cards import DECK, Card
from hearts_arena.rules.variants import MAX_ROUNDS, PASS_SIZE
from hearts_arena.table.table import FaultKind, Player, Seat, Table, Terms

# A slot's first byte says whether its game has begun. The moves follow, and then at least one zero.
SLOT_BYTES = 2 + MAX_ROUNDS * (len(DECK) + 6 * PASS_SIZE)


class Journal:
    """A `Journal` has a slot for each game that a process has been given. The file must be large enough for them."""

    def __init__(self, descriptor: int, slots: int) -> None:
        self._memory = mmap.mmap(descriptor, slots * SLOT_BYTES)

    def begin(self, slot: int) -> memoryview:
        """This method returns the `journal` for a table."""
        start = slot * SLOT_BYTES
        self._memory[start : start + SLOT_BYTES] = b"\1".ljust(SLOT_BYTES, b"\0")
        return memoryview(self._memory)[start + 1 : start + SLOT_BYTES]

    def clear(self, slot: int) -> None:
        self._memory[slot * SLOT_BYTES] = 0

    def moves(self, slot: int) -> bytes | None:
        """This method returns a game's moves so far, or None if it has not begun."""
        data = self._memory[slot * SLOT_BYTES : (slot + 1) * SLOT_BYTES]
        return data[1:].partition(b"\0")[0] if data[0] else None

    def close(self) -> None:
        self._memory.close()


@dataclass(frozen=True)
class Progress:
    """`Progress` is how far a game has come: its journalled moves, and the faults among them."""

    moves: bytes
    faults: tuple[Incident, ...]


def restore(
    game: PlannedGame, players: Sequence[Player], terms: Terms, progress: Progress, journal: memoryview | None = None
) -> Table:
    """This function plays a game as far as it had come, and then gives its seats to the players."""
    table = Table(
        game.game_id(players), terms, game.secret, [Absent(each.identity) for each in players], lambda _: None
    )
    table.journal = memoryview(bytearray(SLOT_BYTES)) if journal is None else journal
    faults = {(fault.seat, fault.round, fault.trick): fault for fault in progress.faults}
    while not table.over and table.journalled < len(progress.moves):
        cards = [DECK[number - 1] for number in progress.moves[table.journalled :][:PASS_SIZE]]
        seat = next(seat for seat in table.seats if seat.is_due and cards[0] in seat.view().hand)
        if fault := faults.get((seat.index, table.round.number, None if seat.passing else len(seat.view().tricks))):
            table.fail(seat, FaultKind(fault.kind), _seconds_for(seat, fault.kind), fault.detail)
        else:
            table.answer(seat, cards if seat.passing else cards[:1], 0)
    for seat, player in zip(table.seats, players, strict=True):
        seat.occupant = player.sit(seat)
        if seat.is_due:
            seat.occupant.prompted()
    return table


def _seconds_for(seat: Seat, fault_kind: str) -> float:
    return seat.time_limit if fault_kind == FaultKind.TIMEOUT else 0


@dataclass(frozen=True)
class Absent:
    """An `Absent` holds a seat, and does nothing."""

    identity: SeatRecord

    def sit(self, seat: Seat) -> "Absent":
        return self

    def prompted(self) -> None:
        pass

    def faulted(self, fault: Incident, played: Sequence[Card]) -> None:
        pass

    def round_over(self, result: RoundResult) -> None:
        pass

    def game_over(self, result: GameResult) -> None:
        pass
