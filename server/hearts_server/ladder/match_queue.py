"""This module keeps one ladder's waiting bots, and starts the games that the matchmaker makes of them."""

import asyncio
import math
from collections import defaultdict
from dataclasses import replace
from functools import partial
from random import Random

from hearts_arena.table.clock import RefereeClock
from hearts_arena.table.table import Player, Table
from hearts_arena.v1 import referee_pb2 as pb
from hearts_server.core.entrants import Entrant
from hearts_server.core.errors import LADDER_DELETED, NotFound, Unavailable, UpgradeNeeded
from hearts_server.core.matchmaking import Matchmaker
from hearts_server.core.model import ANCHOR, VISITOR, Ladder
from hearts_server.core.pace import Pace
from hearts_server.ladder.admission import reason_to_leave
from hearts_server.ladder.bot_logs import BENCHED, BotLogs
from hearts_server.ladder.house import HouseBots
from hearts_server.ladder.rated_games import RatedGames
from hearts_server.ladder.scoreboard import Scoreboard
from hearts_server.rating.standings import PROVISIONAL_GAMES, is_resting
from hearts_server.referee.referee import longest_absence
from hearts_server.referee.seating import Ending, Lineup, Seater, sessions_in
from hearts_server.referee.session import Session
from hearts_server.store.games import FORFEITS_TO_BENCH, Settlement
from hearts_server.system.lifetime import Background

# An upload's run is over before the matchmaker could learn that its games, played side by side, take this long.
_HOSTED_GAME_SECONDS = 4.0


class MatchQueue:
    """A queue holds the sessions of one ladder on this node, and offers their free seats to the matchmaker.

    It starts at most `games_to_start` more games. `versions_elsewhere` has the versions connected to other nodes.
    """

    def __init__(
        self,
        scoreboard: Scoreboard,
        games: RatedGames,
        house: HouseBots,
        logs: BotLogs,
        clock: RefereeClock,
        tasks: Background,
    ) -> None:
        self.games_to_start = math.inf
        self.versions_elsewhere: set[str] = set()
        self._board = scoreboard
        self._games = games
        self._house = house
        self._logs = logs
        self._clock = clock
        self._tasks = tasks
        self._reviewed = ladder = scoreboard.ladder
        self._matchmaker = Matchmaker(ladder.terms.rules.players, ladder.house, ANCHOR, Random())
        self._seater = Seater(self._matchmaker, clock, self._start)
        self._owned: defaultdict[str, set[Session]] = defaultdict(set)
        self._benched: dict[str, float] = {}
        self._told_of_bench: dict[Session, object] = {}
        scoreboard.on_news = self._review
        self._review()

    @property
    def sessions(self) -> list[Session]:
        return list(self._seater.entrants)

    @property
    def connected_versions(self) -> set[str]:
        return {session.identity.version_id for session in self._seater.entrants if session.outbox is not None}

    @property
    def versions_anywhere(self) -> set[str]:
        """These are the versions that are connected to any node."""
        return self.connected_versions | self.versions_elsewhere

    def entrant_of(self, session: Session) -> Entrant | None:
        """This method returns None once the session has left."""
        return self._seater.entrants.get(session)

    async def run(self) -> None:
        await self._seater.run()

    def changed(self, session: Session) -> None:
        """This method notes that a session may have come, gone, or gained or lost a free seat."""
        owner = session.admission.owner
        if session not in self._seater.entrants:
            entrant = Entrant(session.identity.version_id, owner)
            if session.admission.is_hosted:
                entrant.game_seconds = _HOSTED_GAME_SECONDS
                if (totals := self._board.totals_of(entrant.version)).decisions:
                    session.pace = Pace(totals.milliseconds / 1000 / totals.decisions)
            entrant.pace = session.pace
            self._update_rating(session, entrant)
            self._seater.add(session, entrant)
            self._owned[owner].add(session)
            session.fault_listener = session.fault_listener or self._logs.of(session.admission)
        self._check(session)
        self._offer(owner)

    def bench(self, version_id: str, seconds: float) -> None:
        """This method gives a version no games for some seconds."""
        if version_id not in self._benched:
            self._benched[version_id] = self._clock.now() + seconds
            self._tasks.start(self._sit_out(version_id, seconds))
            self._offer_version(version_id)

    @property
    def _makes_matches(self) -> bool:
        return self.games_to_start > 0 and self._board.makes_matches

    async def _sit_out(self, version_id: str, seconds: float) -> None:
        await asyncio.sleep(seconds)
        del self._benched[version_id]
        self._offer_version(version_id)

    def _offer_version(self, version_id: str) -> None:
        for owner in {entrant.owner for entrant in self._seater.entrants.values() if entrant.version == version_id}:
            self._offer(owner)

    def _offer(self, owner: str) -> None:
        """This method shares what is left of an owner's games among its sessions, those with the fewest first."""
        sessions = sorted(self._owned[owner], key=lambda session: session.games)
        left = self._board.ladder.games_per_owner - sum(session.games for session in sessions)
        for position, session in enumerate(sessions):
            if self._is_benched(session) or not session.online or not self._makes_matches:
                self._seater.update(session, None)
            else:
                share = min(session.free_seats, max(0, -(-left // (len(sessions) - position))))
                self._seater.update(session, share)
                left -= share
            if session not in self._seater.entrants:
                self._owned[owner].remove(session)

    def _is_benched(self, session: Session) -> bool:
        """This method also tells each stream of a benched bot so, once."""
        until = self._benched.get(session.identity.version_id)
        if until is None or session.outbox is None:
            self._told_of_bench.pop(session, None)
        elif self._told_of_bench.get(session) is not session.outbox:
            self._told_of_bench[session] = session.outbox
            seconds = max(0.0, until - self._clock.now())
            session.send(pb.Event(benched=pb.Benched(seconds=seconds, message=_bench_text(seconds))))
        return until is not None

    def _review(self) -> None:
        """This method applies the scoreboard's latest settings, directory and ratings to every session."""
        ladder, before = self._board.ladder, self._reviewed
        self._reviewed = ladder
        house = [name for name in ladder.house if name in self._board.directory.house]
        self._matchmaker.set_tables(ladder.terms.rules.players, [] if self._board.why_unplayable else house)
        has_visitor = VISITOR in self._board.directory.house
        self._matchmaker.invite_visitor = partial(self._house.invite_visitor, ladder.id) if has_visitor else None
        for session, entrant in list(self._seater.entrants.items()):
            self._update_rating(session, entrant)
            self._check(session)
        if ladder.makes_matches != before.makes_matches:
            news = "finals have begun, and until they end only their entries play" if ladder.running_finals else ""
            for session in self.sessions:
                session.send(pb.Event(notice=pb.Notice(message=news or "the finals are over, and play goes on")))
            for owner in list(self._owned):
                self._offer(owner)

    def _check(self, session: Session) -> None:
        """This method sends a remote bot away, after its games, if the ladder no longer takes it as it was let in."""
        admission, directory, ladder = session.admission, self._board.directory, self._board.ladder
        if admission.is_hosted or not session.online:
            return
        if self._board.is_deleted:
            session.wind_down(NotFound(LADDER_DELETED))
        elif self._board.why_unplayable:
            session.wind_down(UpgradeNeeded(self._board.why_unplayable))
        elif admission.terms != ladder.terms:
            session.admission = replace(admission, terms=ladder.terms)  # For its welcome when it has dialled again.
            session.wind_down(Unavailable("the ladder's rules or clock have changed"))
        # Connecting brings a retired bot back, which an older directory does not show.
        elif directory.revision >= admission.revision and (reason := reason_to_leave(ladder, directory, admission)):
            session.wind_down(reason)

    def _update_rating(self, session: Session, entrant: Entrant) -> None:
        ladder, games = self._board.ladder, self._board.totals_of(entrant.version).games
        if estimate := self._board.estimates.get(entrant.version):
            entrant.rating, entrant.margin = estimate
        entrant.provisional = games < PROVISIONAL_GAMES
        was_resting, entrant.resting = entrant.resting, is_resting(ladder, games)
        if entrant.resting and not was_resting:
            had = ladder.full_speed_games
            message = f"this version has had its {had:,} games at full speed, and now plays only now and then"
            session.send(pb.Event(notice=pb.Notice(message=message)))

    def _start(self, lineup: Lineup, ending: Ending) -> None:
        directory = self._board.directory
        for session in sessions_in(lineup):  # Its owner may have taken an alias since it connected.
            if directory.revision >= session.admission.revision:
                session.identity = directory.seat_of(session.identity.version_id)
        players = [self._house.player(directory, seat) if isinstance(seat, str) else seat for seat in lineup]
        self._tasks.start(self._play(self._board.ladder, players, ending))

    async def _play(self, ladder: Ladder, players: list[Player], ending: Ending) -> None:
        started = self._clock.now()

        def count_game(table: Table) -> None:
            self.games_to_start -= 1

        def note_length(table: Table) -> None:
            # Seats wait for a better table as long as games take, which a rare absence says nothing about.
            ending(self._clock.now() - started - longest_absence(table))

        def bench_offenders(settlement: Settlement) -> None:
            for player, seconds in zip(players, settlement.benched_for, strict=True):
                if isinstance(player, Session) and seconds and player.identity.version_id not in self._benched:
                    self.bench(player.identity.version_id, seconds)
                    self._logs.of(player.admission).add_fault("", f"{BENCHED}{_bench_text(seconds)}.")

        has_started = await self._games.start(
            ladder,
            players,
            is_wanted=lambda: self._makes_matches,
            on_start=count_game,
            on_end=note_length,
            on_rated=bench_offenders,
        )
        if not has_started:
            ending(None)


def _bench_text(seconds: float) -> str:
    return f"this version forfeited {FORFEITS_TO_BENCH} games in a row, so it sits out for {seconds:.0f} s"
