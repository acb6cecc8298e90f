"""This module plays this node's share of one ladder's finals. Redis gives each game to one node at a time.

The games of an absent entry are put off until no others are left. The entry is then waited for, and after that it
forfeits them, so that everyone else still has all their games.
"""

import asyncio
import logging
import math
import secrets
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from hearts_arena.bot import GameResult, RoundResult
from hearts_arena.rating.schedule import all_tables
from hearts_arena.records import Incident, SeatRecord
from hearts_arena.rules.cards import Card
from hearts_arena.table.clock import RefereeClock
from hearts_arena.table.table import ForfeitKind, Player, Seat, Table
from hearts_server.cluster.membership import Cluster
from hearts_server.core.errors import NotFound, Unavailable
from hearts_server.core.model import Ladder, Schedule, VersionKind
from hearts_server.finals.picker import GamePicker, Mask
from hearts_server.finals.progress import failing_everywhere, gathering_place
from hearts_server.finals.uploads import LoadedUploads
from hearts_server.ladder.house import HouseBots
from hearts_server.ladder.ladders import Ladders, LiveLadder
from hearts_server.ladder.rated_games import RatedGames
from hearts_server.referee.session import Session
from hearts_server.store.finals import FinalsStore
from hearts_server.store.ladders import LadderStore
from hearts_server.store.store import Store
from hearts_server.system.lifetime import Background

_MOST_TABLES = 128
_REFRESH_SECONDS = 0.5
_LOOK_SECONDS = 0.05
_LEARNING_SECONDS = 4.0  # A node takes this long to hear who is connected to the others.
_GATHERING_SECONDS = 120.0  # Remote bots that have not met on one node by then never will.
_FIND_FINALS_SECONDS = 1.0
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Absentee:
    """An absentee takes an absent entry's seat, only to forfeit it."""

    identity: SeatRecord

    def sit(self, seat: Seat) -> "_Absentee":
        return self

    def prompted(self) -> None: ...

    def faulted(self, fault: Incident, played: Sequence[Card]) -> None: ...

    def round_over(self, result: RoundResult) -> None: ...

    def game_over(self, result: GameResult) -> None: ...


class FinalsRunner:
    """A runner plays the `schedule` of the ladder `finals`. Remote entries stay connected to the ladder `parent`."""

    def __init__(
        self,
        finals: LiveLadder,
        parent: LiveLadder,
        schedule: Schedule,
        *,
        store: FinalsStore,
        games: RatedGames,
        house: HouseBots,
        uploads: LoadedUploads,
        cluster: Cluster,
        clock: RefereeClock,
        tasks: Background,
    ) -> None:
        assert finals.settings.finals is not None
        self._finals = finals
        self._parent = parent
        self._store = store
        self._games = games
        self._house = house
        self._uploads = uploads
        self._cluster = cluster
        self._tasks = tasks
        self._now = clock.now
        self._wait_seconds = finals.settings.finals.wait_seconds
        self._versions = schedule.versions
        tables = all_tables(schedule.first_tables, len(schedule.versions))
        self._picker = GamePicker(tables, secrets.randbelow(len(tables)))
        self._news = asyncio.Event()
        uploads.on_change = self._news.set
        versions = finals.scoreboard.directory.versions
        self._of_kind = {kind: {v for v in schedule.versions if versions[v].kind is kind} for kind in VersionKind}
        self._own_slots: set[int] = set()
        self._forfeiting: set[str] = set()
        self._strays: set[str] = set()  # These stay on another node, and so count as absent from this one.
        self._absent_since: dict[str, float] = {}
        self._began = self._moved_at = self._now()
        self._stalled_since = math.inf
        self._unplayed = len(tables)
        self._has_retried = False

    async def run(self) -> bool:
        """This method returns True once every game has been rated, and False if the finals are cancelled."""
        refreshed = -math.inf
        while self._unplayed:
            self._news.clear()
            if self._is_cancelled:
                self._games.void_all("the finals were cancelled", self._finals.settings.id)
                break
            if self._now() - refreshed >= _REFRESH_SECONDS:
                refreshed = self._now()
                try:
                    await self._refresh()
                except Unavailable:
                    self._wait_anew()
            if self._finals.queue.games_to_start:
                self._start_games()
                self._load_uploads()
            else:
                self._uploads.release_all()
            with suppress(TimeoutError):
                async with asyncio.timeout(_LOOK_SECONDS):
                    await self._news.wait()
        self._uploads.release_all()
        self._uploads.forget_failures()
        return not self._unplayed

    @property
    def _is_cancelled(self) -> bool:
        finals = self._finals.settings.finals
        return self._finals.scoreboard.is_deleted or (finals is not None and finals.cancelled)

    def _mask(self, versions: Collection[str]) -> Mask:
        return np.array([version in versions for version in self._versions])

    def _wait_anew(self) -> None:
        """This method restarts every wait. No bot can connect while Redis is away, so that time counts against none."""
        self._began = self._moved_at = self._now()
        self._absent_since, self._forfeiting = {}, set()

    async def _refresh(self) -> None:
        own = set(self._own_slots)
        slots = await self._store.slots(self._finals.settings.id)
        played = np.frombuffer(slots.played.ljust(len(self._picker.tables) // 8 + 1, b"\0"), np.uint8)
        unplayed = np.unpackbits(played, count=len(self._picker.tables)) == 0
        if slots.running or unplayed.sum() != self._unplayed:
            self._moved_at, self._unplayed = self._now(), int(unplayed.sum())
        here = {session.identity.version_id for session in self._parent.queue.sessions if session.online}
        absent = self._note_absences(here, unplayed)
        hosted = self._of_kind[VersionKind.UPLOADED] - self._uploads.given_up if self._uploads.can_load else set()
        present = (self._of_kind[VersionKind.HOUSE] | hosted | here) - absent
        unplayed[[*slots.running, *own, *self._own_slots]] = False
        self._picker.offer(unplayed & self._picker.games_among(self._mask(present | self._forfeiting)))

    def _note_absences(self, here: set[str], unplayed: Mask) -> set[str]:
        """This method returns who is absent, and decides which of them have been waited for long enough."""
        now, remote = self._now(), self._of_kind[VersionKind.REMOTE]
        nodes = self._cluster.reports
        is_stuck = now - self._moved_at > self._wait_seconds + _GATHERING_SECONDS
        if is_stuck and gathering_place(nodes, self._parent.settings) == self._cluster.node_id:
            self._strays |= self._parent.queue.versions_elsewhere
        absent = remote - here - (self._parent.queue.versions_elsewhere - self._strays)
        absent |= failing_everywhere(nodes).intersection(self._versions) | self._finals.scoreboard.directory.excluded
        self._absent_since = {version: self._absent_since.get(version, now) for version in absent}
        if (unplayed & self._picker.games_among(~self._mask(absent))).any():
            self._stalled_since = math.inf
        elif self._uploads.given_up and not self._has_retried:  # The fault may have been this machine's.
            self._has_retried = True
            self._uploads.forget_failures()
        else:
            self._stalled_since = min(self._stalled_since, now)
        self._forfeiting = {
            version
            for version, since in self._absent_since.items()
            if now - max(since, self._stalled_since) >= self._wait_seconds and now - self._began >= _LEARNING_SECONDS
        }
        return absent

    def _start_games(self) -> None:
        free: defaultdict[str, list[Session]] = defaultdict(list)
        for session in (*self._uploads.sessions, *self._parent.queue.sessions):
            is_entry = session.admission.ladder == self._finals.settings.name or not session.admission.is_hosted
            if is_entry and session.free_seats and session.identity.version_id not in self._forfeiting:
                free[session.identity.version_id].append(session)
        directory = self._finals.scoreboard.directory
        ready = self._mask(self._of_kind[VersionKind.HOUSE] | self._forfeiting | free.keys())
        while len(self._own_slots) < _MOST_TABLES and (slot := self._picker.take(ready)) is not None:
            players: list[Player] = []
            for entrant in self._picker.tables[slot]:
                identity = directory.seat_of(version := self._versions[entrant])
                if version in self._forfeiting:
                    players.append(_Absentee(identity))
                elif sessions := free.get(version):
                    players.append(session := max(sessions, key=lambda each: each.free_seats))
                    session.identity = identity  # With any alias that its owner has taken since.
                    session.reserve()
                    ready[entrant] = any(each.free_seats for each in sessions)
                else:
                    players.append(self._house.player(directory, identity.bot))
            self._own_slots.add(slot)
            self._tasks.start(self._play(slot, players))

    def _load_uploads(self) -> None:
        uploads = self._of_kind[VersionKind.UPLOADED] - self._forfeiting
        while True:
            loaded = ~self._mask(uploads.difference(self._uploads.versions))
            lacking = uploads.intersection(self._versions[entrant] for entrant in self._picker.cheapest(loaded))
            if not lacking or not self._uploads.load(lacking, {self._versions[e] for e in self._picker.needed(loaded)}):
                return

    async def _play(self, slot: int, players: list[Player]) -> None:
        def free_slot() -> None:
            self._own_slots.discard(slot)
            self._news.set()

        has_started = await self._games.start(
            self._finals.settings,
            players,
            slot=slot,
            is_wanted=lambda: self._finals.queue.games_to_start > 0 and not self._is_cancelled,
            on_start=_forfeit_absentees,
            on_end=lambda table: free_slot(),
        )
        if not has_started:
            free_slot()


def _forfeit_absentees(table: Table) -> None:
    for seat in table.seats:
        if isinstance(seat.occupant, _Absentee):
            seat.decisions = 0  # The results tell a missed game from any other forfeit by this.
            table.forfeit(seat, ForfeitKind.DISCONNECTED, "the bot was absent from the finals")


async def run_all_finals(
    store: Store,
    ladders: Ladders,
    new_runner: Callable[[LiveLadder, LiveLadder, Schedule], FinalsRunner],
    tasks: Background,
) -> None:
    """This function keeps a runner going for each ladder's running finals. `new_runner` takes them and their parent."""
    running: set[str] = set()

    async def take_part(parent: Ladder) -> None:
        with suppress(Unavailable, NotFound):  # Their ladder may be deleted at any moment.
            finals = await ladders.get(parent.running_finals)
            schedule = await store.finals.schedule(finals.settings.id)
            if await new_runner(finals, await ladders.get(parent.name), schedule).run():
                _log.info("finals ended", extra={"ladder": finals.settings.name})
            await resume_parent(store.ladders, finals.settings)
        running.remove(parent.running_finals)

    while True:
        with suppress(Unavailable):
            for ladder in await store.ladders.in_finals():
                if ladder.running_finals not in running:
                    running.add(ladder.running_finals)
                    tasks.start(take_part(ladder))
        await asyncio.sleep(_FIND_FINALS_SECONDS)


async def resume_parent(store: LadderStore, finals: Ladder) -> None:
    """This function lets the ladder that was paused for `finals` play again."""

    def resumed(parent: Ladder) -> Ladder:
        return replace(parent, running_finals="") if parent.running_finals == finals.name else parent

    await store.update(finals.parent_name, resumed)
