"""This module seats the house bots at this node's tables."""

import time

from hearts_arena.loading.python import load_bot
from hearts_arena.loading.source import COSTLY_HOUSE_BOTS, find_bot
from hearts_arena.records import SeatRecord
from hearts_arena.table.inline import InlineQueue
from hearts_arena.table.table import Player
from hearts_server.core.directory import Directory
from hearts_server.core.model import VISITOR
from hearts_server.core.visits import Visits
from hearts_server.ladder.house_process import HouseBotProcess
from hearts_server.system.lifetime import Background

_WAKE_AGAIN_SECONDS = 60.0


class HouseBots:
    """These are the house bots of one node. Each is loaded once, and takes any number of seats."""

    def __init__(self, inline: InlineQueue, tasks: Background) -> None:
        self.visits = Visits()
        self._inline = inline
        self._tasks = tasks
        self._processes = {
            name: HouseBotProcess(name, tasks, self._charge if name == VISITOR else None) for name in COSTLY_HOUSE_BOTS
        }
        self._players: dict[SeatRecord, Player] = {}
        self._may_wake_at = 0.0

    def player(self, directory: Directory, name: str) -> Player:
        """This method returns the house bot of that name, as it is entered on the ladder that `directory` lists."""
        identity = directory.seat_of(directory.house[name].id)
        if identity not in self._players:
            if name in self._processes:
                self._players[identity] = self._processes[name].player(identity)
            else:
                self._players[identity] = self._inline.player(identity, load_bot(find_bot(name)))
        return self._players[identity]

    def invite_visitor(self, ladder_id: str) -> str | None:
        """This method returns the visitor's name if it can join a table of that ladder now. No table waits for it."""
        now = time.monotonic()
        if not self.visits.is_due(ladder_id, now):
            return None
        if self._processes[VISITOR].is_ready:
            self.visits.begin(ladder_id, now)
            return VISITOR
        if now >= self._may_wake_at:
            self._may_wake_at = now + _WAKE_AGAIN_SECONDS
            self._tasks.start(self.wake_visitor())
        return None

    async def wake_visitor(self) -> None:
        await self._processes[VISITOR].wake()

    def close(self) -> None:
        for process in self._processes.values():
            process.close()

    def _charge(self, seconds: float) -> None:
        self.visits.charge(seconds, time.monotonic())
