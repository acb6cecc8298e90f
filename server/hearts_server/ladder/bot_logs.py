"""This module gathers what bots print and the faults that they make, and stores it a moment later."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress

from hearts_arena.records import Incident
from hearts_arena.rules.cards import Card
from hearts_arena.table.table import FaultKind, Seat
from hearts_arena.text import sentence
from hearts_server.core.errors import Unavailable
from hearts_server.core.model import LogEntry, LogKind
from hearts_server.referee.session import Admission
from hearts_server.store.logs import ENTRIES_KEPT, LogStore, refusals_of

MAX_ENTRY = 4000
FORFEIT, BENCHED = "Forfeit: ", "Benched: "  # These start the entries that follow from other faults.
_FLUSH_SECONDS = 0.5


def describe_fault(fault: Incident, error: str) -> str:
    """This function words a fault. `error` is what the bot said when it failed, which a record never holds."""
    moment = "the pass" if fault.trick is None else f"trick {fault.trick + 1}"
    return f"round {fault.round + 1}, {moment}: {error if fault.kind == FaultKind.ERROR and error else fault.detail}"


class BotLogs:
    """These are the log entries of all a node's bots that wait to be stored."""

    def __init__(self, store: LogStore) -> None:
        self._store = store
        self._waiting: dict[tuple[str, LogKind], deque[LogEntry]] = defaultdict(lambda: deque(maxlen=ENTRIES_KEPT))
        self._latest = 0

    def add(self, bot_id: str, version_id: str, game_id: str, kind: LogKind, text: str) -> None:
        for start in range(0, len(text), MAX_ENTRY):
            self._latest = max(self._latest + 1, time.time_ns() // 1000)  # Pages are cut by it, so no two are equal.
            entry = LogEntry(self._latest, version_id, game_id, kind, text[start : start + MAX_ENTRY])
            self._waiting[bot_id, kind].append(entry)

    async def add_refusal(self, ladder_id: str, owner_id: str, bot: str, reason: str, output: str) -> None:
        """This method logs a refused upload at once, since its author may look next."""
        ids = refusals_of(ladder_id, owner_id), bot, ""
        self.add(*ids, LogKind.OUTPUT, output)
        self.add(*ids, LogKind.FAULT, f"An upload of {bot} was refused: {sentence(reason)}"[:MAX_ENTRY])
        await self.flush()

    def of(self, admission: Admission) -> "BotLog":
        return BotLog(self, admission.bot, admission.identity.version_id)

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_FLUSH_SECONDS)
            await self.flush()

    async def flush(self) -> None:
        """This method stores the waiting entries. While Redis is away, they go on waiting."""
        if batch := {key: list(entries) for key, entries in self._waiting.items()}:
            with suppress(Unavailable):
                await self._store.add(batch)
                for key, stored in batch.items():
                    waiting = self._waiting[key]
                    while waiting and waiting[0].microsecond <= stored[-1].microsecond:
                        waiting.popleft()
                    if not waiting:
                        del self._waiting[key]


class BotLog:
    """A bot log writes the entries of one version. It is also the fault listener of that version's session."""

    def __init__(self, logs: BotLogs, bot_id: str, version_id: str) -> None:
        self._logs = logs
        self._ids = bot_id, version_id
        self._error = ""

    def printed(self, game_id: str, text: str) -> None:
        self._logs.add(*self._ids, game_id, LogKind.OUTPUT, text)

    def add_fault(self, game_id: str, text: str) -> None:
        self._logs.add(*self._ids, game_id, LogKind.FAULT, text[:MAX_ENTRY])

    def failed(self, seat: Seat, trace: str) -> None:
        self._error = trace

    def faulted(self, seat: Seat, fault: Incident, played: Sequence[Card]) -> None:
        text = f"Fault in {sentence(describe_fault(fault, self._error))} The referee chose {' '.join(played)}."
        self.add_fault(seat.table.id, text)
        self._error = ""
