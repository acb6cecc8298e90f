"""This module lets people watch ladders: their standings, bots, games and records."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

from hearts_arena.errors import UserError
from hearts_arena.rating.fit import Estimate
from hearts_server.cluster.membership import Cluster
from hearts_server.core.directory import Directory
from hearts_server.core.errors import Forbidden, GameVoid, NotFound, Unauthenticated
from hearts_server.core.model import HOUSE_OWNER, Bot, Ladder, Membership, VersionKind, with_parents
from hearts_server.finals.progress import Progress, hosts_among
from hearts_server.hosting.pool import SandboxPool
from hearts_server.ladder.admission import why_not_welcome
from hearts_server.ladder.ladders import Ladders, LiveLadder
from hearts_server.ladder.scoreboard import Scoreboard
from hearts_server.rating.standings import Standing, Standings, rating_of
from hearts_server.services import Caller, reports
from hearts_server.services.reports import BotReport, GameReport, HistoryPoint, LadderReport, StandingReport
from hearts_server.services.rights import Audience, Rights
from hearts_server.store.store import Store

DEFAULT_GAMES_PER_PAGE = 50
MOST_GAMES_PER_PAGE = 200


@dataclass(frozen=True)
class GameList:
    """This is part of a list of `total` games, newest first. `older` counts those beyond it, and asks for them."""

    games: list[GameReport]
    total: int
    older: int


class WatchedLadder:
    """A watched ladder gives the public facts of one ladder. Only `Watching` makes one, for a caller who may see it.

    `parent` is the ladder itself unless that holds finals, which have their parent's link and its connected bots.
    """

    def __init__(
        self, ladder: LiveLadder, parent: LiveLadder, store: Store, cluster: Cluster, pool: SandboxPool
    ) -> None:
        self._pool = pool
        self._ladder = ladder
        self._parent = parent
        self._cluster = cluster
        self._store = store

    @property
    def _board(self) -> Scoreboard:
        self._ladder.touch()  # A stream may watch for days.
        return self._ladder.scoreboard

    @property
    def settings(self) -> Ladder:
        return self._board.ladder

    @property
    def standings(self) -> Standings:
        """The standings are the same object until something changes, so callers may cache by it."""
        return self._board.standings

    @property
    def games_rated(self) -> int:
        return self._board.tally.games

    @property
    def progress(self) -> Progress | None:
        """The progress is None unless the ladder holds finals."""
        return Progress(finals, self.games_rated) if (finals := self.settings.finals) else None

    @property
    def parent_settings(self) -> Ladder:
        return self._parent.settings

    @property
    def link_key(self) -> str:
        return self._parent.settings.link_key

    @property
    def has_had_entries(self) -> bool:
        return any(bot.owner != HOUSE_OWNER for bot in self._board.directory.bots.values())

    @property
    def can_upload_here(self) -> bool:
        """This is true if the ladder takes uploads, and this node has a sandbox in which to try them."""
        return self._parent.settings.takes_uploads and self._pool.is_open

    def online(self, rows: Sequence[Standing]) -> tuple[bool, ...]:
        """This method says which of these bots are online. An upload is while some node can run it."""
        connected, versions = self._parent.queue.versions_anywhere, self._board.directory.versions
        is_wanted = self.settings.takes_uploads or self.settings.finals is not None
        runs = {VersionKind.HOUSE: True, VersionKind.UPLOADED: is_wanted and bool(hosts_among(self._cluster.reports))}
        return tuple(runs.get(versions[row.version_id].kind, row.version_id in connected) for row in rows)

    def owners_online(self) -> int:
        """This method counts the owners, other than the house, that have a bot online."""
        rows, bots = self.standings.rows, self._board.directory.bots
        return len(
            {bots[row.bot_id].owner for row, on in zip(rows, self.online(rows), strict=True) if on} - {HOUSE_OWNER}
        )

    def standing_reports(self, rows: Sequence[Standing]) -> list[StandingReport]:
        return [
            StandingReport(**vars(row), online=online, form=self._board.totals_of(row.version_id).form[:])
            for row, online in zip(rows, self.online(rows), strict=True)
        ]

    async def bot(self, bot_id: str, version_number: int = 0) -> BotReport:
        """This method reports on a bot, and on its version with that number. 0 means the active version."""
        board, bot = self._board, await self._find_bot(bot_id)
        points = await self._store.ratings.points(self.settings.id, bot.id)
        versions, shown = board.directory.versions_of(bot), board.directory.seat_of(bot.active)
        wanted = reports.numbered(versions, shown.bot, version_number or board.directory.versions[bot.active].number)
        standing = board.standings.by_bot.get(bot.id)
        return BotReport(
            ladder=self.settings.name,
            bot=shown.bot,
            owner=shown.owner,
            bot_id=bot.id,
            retired=bot.retired,
            barred=board.directory.is_barred(bot),
            standing=self.standing_reports([standing])[0] if standing else None,
            version=reports.version_report(wanted, board),
            versions=[reports.version_report(version, board) for version in reversed(versions)],
            opponents=reports.opponent_reports(wanted, board),
            history=[
                HistoryPoint(p.at, p.games, p.version_number, *rating_of(Estimate(p.elo, p.margin))) for p in points
            ],
        )

    async def games(
        self, count: int, within: int = 0, bot_id: str = "", losses: bool = False, version_number: int = 0
    ) -> GameList:
        """This method lists the newest games of the ladder, a bot or a version, among the first `within` if not 0."""
        history, whose = self._store.history, bot_id
        if bot_id:
            bot = await self._find_bot(bot_id)
            if version_number:
                directory = self._board.directory
                whose = reports.numbered(directory.versions_of(bot), directory.bot_name(bot), version_number).id
                await history.list_by_version(self.settings.id, bot.id)
        elif losses:
            raise UserError("only a bot has losses: say which bot")
        page = await history.page(self.settings.id, min(count, MOST_GAMES_PER_PAGE), within, whose, losses)
        directory = await self.directory_with({seat.version for result in page.results for seat in result.seats})
        return GameList([reports.game_report(result, directory) for result in page.results], page.total, page.older)

    async def records(self, games: Sequence[GameReport]) -> list[str]:
        """This method returns records as JSON, with the names that their owners now go by. A dropped one is empty."""
        stored = await self._store.history.records([game.game_id for game in games])
        return [record and reports.with_public_names(record, self._board.directory) for record in stored]

    async def directory_with(self, versions: set[str]) -> Directory:
        """This method returns a directory that knows `versions`, which another node may have entered a moment ago."""
        if not versions <= self._board.directory.versions.keys():
            await self._board.read()
        return self._board.directory

    async def _find_bot(self, bot_id: str) -> Bot:
        if bot_id not in self._board.directory.bots:
            await self._board.read()
        if bot_id not in self._board.directory.bots:
            raise NotFound(f"the ladder {self.settings.name} has no bot with the id {bot_id[:64]!r}")
        return self._board.directory.bots[bot_id]


class Watching:
    """This service shows a public ladder to anyone, and a private one to those whom `Audience` lets see it."""

    def __init__(self, store: Store, rights: Rights, ladders: Ladders, cluster: Cluster, pool: SandboxPool) -> None:
        self._cluster = cluster
        self._pool = pool
        self._store = store
        self._rights = rights
        self._ladders = ladders

    async def audience(self, caller: Caller) -> Audience:
        """Nothing else of a caller, beside the key of their link, changes a report."""
        return await self._rights.audience(caller)

    async def ladders(self, caller: Caller) -> list[Ladder]:
        """This method lists the ladders that the caller may see."""
        ladders = with_parents(await self._store.ladders.all())
        audience = await self.audience(caller) if any(each.link_key for each, _ in ladders) else Audience()
        return [ladder for ladder, parent in ladders if audience.sees(parent, caller.link_key)]

    async def ladder(self, caller: Caller, name: str) -> WatchedLadder:
        ladder = await self._ladders.get(name)
        parent = await self._ladders.parent_of(ladder)
        settings, key = parent.settings, caller.link_key
        if not (Audience().sees(settings, key) or (await self.audience(caller)).sees(settings, key)):
            await self._refuse(caller, settings)
        return WatchedLadder(ladder, parent, self._store, self._cluster, self._pool)

    async def membership(self, caller: Caller, ladder: WatchedLadder) -> Membership:
        """This method returns the caller's own part in a ladder."""
        holder = await self._rights.identify_owner(caller)
        await self._rights.ladder_for(holder, ladder.settings.name)  # It refuses a token that is for another ladder.
        person = await self._store.accounts.owner(holder.owner)
        return await self._store.rosters.membership(ladder.parent_settings.id, person)

    async def _refuse(self, caller: Caller, parent: Ladder) -> NoReturn:
        if caller.link_key and not parent.members_only:
            raise Unauthenticated("this link has been replaced, or is cut short: ask the organiser for the new one")
        if caller.token or caller.session:
            await self._rights.ladder_for(await self._rights.identify(caller), parent.name)  # It may say why.
            raise Forbidden(why_not_welcome(parent))
        if parent.members_only:
            raise Unauthenticated("this ladder is private, and for the people on its roster: sign in with your invite")
        raise Unauthenticated("this ladder is private: use the link or the login that its organiser gave you")

    async def current_finals(self, ladder: WatchedLadder) -> Ladder | None:
        """This method returns the newest finals of a ladder, or of its parent, that were not cancelled."""
        parent = ladder.settings.parent_name
        started = {
            each.finals.started: each
            for each in await self._store.ladders.all()
            if each.finals and each.finals.of == parent and not each.finals.cancelled
        }
        return started[max(started)] if started else None

    async def describe(self, caller: Caller, name: str) -> LadderReport:
        """This method reports a ladder's settings as the store has them now, and who the caller is."""
        name = name or await self._rights.name_meant(await self._rights.recognise(caller), "")
        ladder = await self.ladder(caller, name)
        holder = await self._rights.identify(caller) if caller.token else None
        parent, membership = ladder.parent_settings, None
        if holder and holder.owner:
            person = await self._store.accounts.owner(holder.owner)
            alone = Membership(person, person, (), False)
            membership = await self._store.rosters.membership(parent.id, person) if holder.reaches(parent.id) else alone
        settings = await self._store.ladders.named(ladder.settings.name) or ladder.settings
        parent = parent if settings.finals else settings
        return LadderReport(settings, parent, ladder.games_rated, membership, holder.assistant if holder else "")

    async def game(self, caller: Caller, game_id: str) -> tuple[WatchedLadder, GameReport]:
        found = await self._store.history.find(game_id[:64])
        if found is None:
            if reason := await self._store.history.why_void(game_id):
                raise GameVoid(f"game {game_id} was void, because {reason}. It has no result, and changed no rating")
            raise NotFound(f"this server has no record of a game {game_id[:64]!r}: a game is shown once it is rated")
        ladder_id, result = found
        if not (names := [ladder.name for ladder in await self._store.ladders.all() if ladder.id == ladder_id]):
            raise NotFound(f"game {game_id} is gone, since its ladder has been deleted")
        ladder = await self.ladder(caller, names[0])
        return ladder, reports.game_report(result, await ladder.directory_with({seat.version for seat in result.seats}))

    async def record(self, caller: Caller, game_id: str) -> str:
        """This method returns a game's record as JSON."""
        ladder, game = await self.game(caller, game_id)
        (record,) = await ladder.records([game])
        if not record:
            raise NotFound(
                f"the record of game {game_id} has been dropped, since its ladder keeps only those of its newest games"
            )
        return record
