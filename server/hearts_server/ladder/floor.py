"""One ladder's games on this node, from the choice of a table to its settlement."""

from __future__ import annotations

import asyncio
import logging
import math
import secrets
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from random import Random

from hearts_arena.errors import UserError
from hearts_arena.loading.python import load_bot
from hearts_arena.loading.source import find_bot
from hearts_arena.records import SeatRecord
from hearts_arena.rules.dealing import SECRET_BYTES
from hearts_arena.v1 import referee_pb2 as pb
from hearts_server.errors import Forbidden
from hearts_server.ladder.lease import Lease
from hearts_server.ladder.logbook import BotLog, Logbook
from hearts_server.ladder.scoreboard import Scoreboard
from hearts_server.ladder.settlement import Settler
from hearts_server.matchmaking import Entrant, Matchmaker
from hearts_server.model import ANCHOR, HOUSE_OWNER, Ladder, VersionKind, new_game_id
from hearts_server.referee.referee import Referee, sessions_at
from hearts_server.referee.session import Session
from hearts_server.referee.waiting_room import Lineup, WaitingRoom, sessions_in
from hearts_server.store.games import FORFEITS_TO_BENCH, Settlement
from hearts_server.store.store import Store
from hearts_server.system.lifetime import Background
from hearts_server.table.table import Player, Table

_log = logging.getLogger(__name__)
_REFUSED_CLAIM_SECONDS = 1.0
# A stint is over before the matchmaker could learn that its games, played side by side, take this long.
_HOSTED_GAME_SECONDS = 4.0


async def house_players(store: Store, ladder: Ladder, referee: Referee) -> dict[str, Player]:
    """The ladder's house bots, entered on it like any other."""
    players: dict[str, Player] = {}
    for name in dict.fromkeys([ANCHOR, *ladder.house]):
        source = find_bot(name)
        entry = await store.ladders.enter(ladder, HOUSE_OWNER, name, VersionKind.HOUSE, source.version)
        identity = SeatRecord(name, source.version, HOUSE_OWNER, entry.version.id)
        players[name] = referee.room.player(identity, load_bot(source))
    return players


def _bench_text(seconds: float) -> str:
    return f"this version forfeited {FORFEITS_TO_BENCH} games in a row, so it sits out for {seconds:.0f} s"


class Floor:
    def __init__(
        self,
        ladder: Ladder,
        house: Mapping[str, Player],
        store: Store,
        referee: Referee,
        lease: Lease,
        settler: Settler,
        logbook: Logbook,
        tasks: Background,
    ) -> None:
        self.scoreboard = Scoreboard(store, ladder, house[ANCHOR].identity.version_id, self._review_entrants)
        self.games_to_start = math.inf
        self.versions_elsewhere: set[str] = set()
        self._tables: dict[str, Table] = {}
        self._house = house
        self._store = store
        self._referee = referee
        self._lease = lease
        self._settler = settler
        self._logbook = logbook
        self._tasks = tasks
        matchmaker = Matchmaker(ladder.terms.rules.players, ladder.house, ANCHOR, Random())
        self._room = WaitingRoom(matchmaker, referee.clock, self._start)
        self._owned: defaultdict[str, set[Session]] = defaultdict(set)
        self._benched: dict[str, float] = {}
        self._told_of_bench: dict[Session, object] = {}

    @property
    def ladder(self) -> Ladder:
        return self.scoreboard.ladder

    @property
    def anchor(self) -> Player:
        return self._house[ANCHOR]

    @property
    def sessions(self) -> list[Session]:
        return list(self._room.entrants)

    @property
    def connected_versions(self) -> set[str]:
        return {session.identity.version_id for session in self._room.entrants if session.outbox is not None}

    async def open(self) -> None:
        await self.scoreboard.load()
        self._tasks.start(self.scoreboard.run())
        self._tasks.start(self._room.run())

    def close(self) -> None:
        """Starts no more games."""
        self.games_to_start = 0

    def void_games(self, reason: str) -> None:
        for table in list(self._tables.values()):
            self._referee.void(table, reason)

    def changed(self, session: Session) -> None:
        owner = session.admission.owner
        if session not in self._room.entrants:
            entrant = Entrant(session.identity.version_id, owner)
            if session.admission.is_hosted:
                entrant.game_seconds = _HOSTED_GAME_SECONDS
            self._room.add(session, self._rated(session, entrant))
            self._owned[owner].add(session)
            session.complaints = session.complaints or self._log_of(session)
        self._offer(owner)

    def bench(self, version_id: str, seconds: float) -> None:
        if version_id not in self._benched:
            self._benched[version_id] = self._referee.clock.now() + seconds
            self._tasks.start(self._sit_out(version_id, seconds))
            self._offer_version(version_id)

    async def _sit_out(self, version_id: str, seconds: float) -> None:
        await asyncio.sleep(seconds)
        del self._benched[version_id]
        self._offer_version(version_id)

    def _offer_version(self, version_id: str) -> None:
        for owner in {entrant.owner for entrant in self._room.entrants.values() if entrant.version == version_id}:
            self._offer(owner)

    def _offer(self, owner: str) -> None:
        """Shares what is left of an owner's games among its sessions, those with the fewest first."""
        sessions = sorted(self._owned[owner], key=lambda session: session.games)
        left = self.ladder.games_per_owner - sum(session.games for session in sessions)
        for position, session in enumerate(sessions):
            if self._is_benched(session) or not session.online or not self.games_to_start:
                self._room.update(session, None)
            else:
                share = min(session.free_seats, max(0, -(-left // (len(sessions) - position))))
                self._room.update(session, share)
                left -= share
            if session not in self._room.entrants:
                self._owned[owner].remove(session)

    def _is_benched(self, session: Session) -> bool:
        """Also tells each stream of a benched bot, once."""
        until = self._benched.get(session.identity.version_id)
        if until is None or session.outbox is None:
            self._told_of_bench.pop(session, None)
        elif self._told_of_bench.get(session) is not session.outbox:
            self._told_of_bench[session] = session.outbox
            seconds = max(0.0, until - self._referee.clock.now())
            session.send(pb.Event(benched=pb.Benched(seconds=seconds, message=_bench_text(seconds))))
        return until is not None

    def _review_entrants(self) -> None:
        directory = self.scoreboard.directory
        for session, entrant in list(self._room.entrants.items()):
            self._rated(session, entrant)
            admission = session.admission
            # Connecting brings a retired bot back, which an older directory does not show.
            bot = directory.bots.get(admission.bot) if directory.revision >= admission.revision else None
            if bot is not None and bot.retired and session.online and not admission.is_hosted:
                session.wind_down(Forbidden(f"{bot.name} has been retired. Connecting it again brings it back"))

    def _rated(self, session: Session, entrant: Entrant) -> Entrant:
        was_resting = entrant.resting
        if self.scoreboard.rated(entrant).resting and not was_resting:
            games = self.ladder.full_speed_games
            message = f"this version has had its {games:,} games at full speed, and now plays only now and then"
            session.send(pb.Event(notice=pb.Notice(message=message)))
        return entrant

    def _log_of(self, session: Session) -> BotLog:
        return BotLog(self._logbook, session.admission.bot, session.identity.version_id)

    def _start(self, lineup: Lineup) -> None:
        self._tasks.start(self._claim_and_open(lineup))

    async def _claim_and_open(self, lineup: Lineup) -> None:
        game_id, sessions = new_game_id(), sessions_in(lineup)
        try:
            await self._store.games.claim(self._lease.node, self.ladder, game_id, [s.admission.owner for s in sessions])
        except UserError as refusal:
            _log.debug("a game did not start", extra={"cause": str(refusal)})
            # The claim may have been made and only its reply lost. The seats stay held until that is cleared up.
            await self._settler.void(game_id)
            await asyncio.sleep(_REFUSED_CLAIM_SECONDS)
        else:
            if self.games_to_start > 0 and all(session.online for session in sessions):
                self.games_to_start -= 1
                self._open_table(game_id, lineup)
            else:
                self._settler.void(game_id)
        for session in sessions:
            session.release()

    def _open_table(self, game_id: str, lineup: Lineup) -> None:
        started = self._referee.clock.now()

        def on_over(table: Table) -> None:
            del self._tables[game_id]
            sessions = sessions_at(table)
            for session in sessions.values():
                self._room.game_took(session, self._referee.clock.now() - started)
            if any(seat.forfeited for seat in table.seats):
                for forfeit in (each for each in table.record().forfeits if each.seat in sessions):
                    self._log_of(sessions[forfeit.seat]).trouble(game_id, f"Forfeit: {forfeit.detail}.")
            self._settler.settle(self.ladder, table, partial(self._bench_offenders, sessions))

        def on_void(table: Table) -> None:
            del self._tables[game_id]
            self._settler.counts["void"] += 1
            self._settler.void(game_id)

        players = [self._house[seat] if isinstance(seat, str) else seat for seat in lineup]
        secret = secrets.token_bytes(SECRET_BYTES)
        self._tables[game_id] = self._referee.open_table(game_id, self.ladder.terms, secret, players, on_over, on_void)

    def _bench_offenders(self, sessions: Mapping[int, Session], settlement: Settlement) -> None:
        for index, session in sessions.items():
            version_id, seconds = session.identity.version_id, settlement.benched_for[index]
            if seconds and version_id not in self._benched:
                self.bench(version_id, seconds)
                self._log_of(session).trouble("", f"Benched: {_bench_text(seconds)}.")
