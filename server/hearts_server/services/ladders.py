"""This module lets the organiser make ladders, change their settings and deadlines, and rebuild their ratings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from hearts_arena.errors import UserError
from hearts_server.core.errors import Conflict, NotPossible
from hearts_server.core.model import Ladder, link_keys, new_id
from hearts_server.ladder.admission import add_ladder, enter_house, retire_unused_house
from hearts_server.ladder.ladders import Ladders
from hearts_server.ladder.scoreboard import Rebuilt, Scoreboard, rebuild
from hearts_server.ladder.settings import SettingsChange as SettingsChange
from hearts_server.ladder.settings import checked_ladder_name, with_deadline, with_extension, with_settings
from hearts_server.services import Caller
from hearts_server.services.accounts import Account, all_accounts
from hearts_server.services.reports import LadderReport
from hearts_server.services.rights import Rights
from hearts_server.store.store import Store

MOST_LADDERS = 1000


@dataclass(frozen=True)
class DeadlineChange:
    """A change sets a deadline to the second `at`, or will `remove` it, or does neither. An extension has no `zone`."""

    at: int | None = None
    zone: str = ""
    remove: bool = False


@dataclass(frozen=True)
class Deadlines:
    """These are a ladder's settings, and the second at which each account's extension ends, earliest first."""

    ladder: Ladder
    extensions: list[tuple[Account, int]]


class LadderAdmin:
    """This service is for the organiser alone."""

    def __init__(self, store: Store, rights: Rights, ladders: Ladders) -> None:
        self._store = store
        self._rights = rights
        self._ladders = ladders

    async def create(self, caller: Caller, name: str, change: SettingsChange) -> LadderReport:
        await self._rights.require_organiser(caller)
        ladder = with_settings(Ladder(new_id(), checked_ladder_name(name)), change)
        if len(await self._store.ladders.all()) >= MOST_LADDERS:
            raise NotPossible(f"a server has at most {MOST_LADDERS:,} ladders")
        if not await add_ladder(self._store.ladders, ladder, has_visitor=change.house_bots is None):
            raise Conflict(f"there is a ladder {ladder.name!r} already: `hearts admin ladder` changes its settings")
        return (await self._reports([(await self._ladders.get(ladder.name)).settings]))[0]

    async def all(self, caller: Caller) -> list[LadderReport]:
        """This method reports on all the ladders, in order of name."""
        await self._rights.require_organiser(caller)
        return await self._reports(await self._store.ladders.all())

    async def update(self, caller: Caller, name: str, change: SettingsChange) -> LadderReport:
        board = await self._open(caller, name)
        if change != SettingsChange():
            ladder = await self._change(board, lambda now: with_settings(now, change))
            await enter_house(self._store.ladders, ladder)
            if change.house_bots is not None:
                await retire_unused_house(self._store.ladders, ladder)
        await board.read()
        return (await self._reports([board.ladder]))[0]

    async def set_deadline(self, caller: Caller, name: str, owner: str, change: DeadlineChange) -> Deadlines:
        """This method changes the ladder's deadline, or the extension of an `owner`. It returns all of them."""
        board = await self._open(caller, name)
        owner_id = (await self._rights.find_owner(caller, owner)).id if owner else ""
        if change.remove and change.at is not None:
            raise UserError("give a deadline or remove it, not both")
        is_change = change.remove or change.at is not None
        if is_change and owner_id:
            await self._change(board, lambda now: with_extension(now, owner_id, change.at))
        elif is_change:
            await self._change(board, lambda now: with_deadline(now, change.at, change.zone))
        await board.read()
        ladder = board.ladder
        extensions = sorted(ladder.deadline.extensions.items(), key=lambda item: item[1]) if ladder.deadline else []
        accounts = await all_accounts(self._store.accounts)
        return Deadlines(ladder, [(accounts[each], until) for each, until in extensions])

    async def rebuild_ratings(self, caller: Caller, name: str) -> tuple[Ladder, Rebuilt]:
        board = await self._open(caller, name)
        return board.ladder, await rebuild(self._store, board)

    async def _open(self, caller: Caller, name: str) -> Scoreboard:
        await self._rights.require_organiser(caller)
        return (await self._ladders.get(name)).scoreboard

    async def _change(self, board: Scoreboard, change: Callable[[Ladder], Ladder]) -> Ladder:
        if (finals := board.ladder.finals) is not None:
            raise NotPossible(f"{board.ladder.name} holds finals, which are fixed: name the ladder {finals.of}")
        ladder = await self._store.ladders.update(board.ladder.name, change)
        await board.read()
        return ladder

    async def _reports(self, ladders: Sequence[Ladder]) -> list[LadderReport]:
        keys = link_keys(await self._store.ladders.all())
        return [LadderReport(each, await self._store.games.count(each.id), keys[each.name]) for each in ladders]
