"""This module lets the organiser make ladders, change their settings and deadlines, and rebuild their ratings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from hearts_arena.errors import UserError
from hearts_server.core.errors import Conflict, NotPossible
from hearts_server.core.model import Account, Ladder, new_id, with_parents
from hearts_server.core.wording import moment_in
from hearts_server.ladder.admission import add_ladder, enter_house, retire_unused_house
from hearts_server.ladder.ladders import Ladders
from hearts_server.ladder.scoreboard import Rebuilt, Scoreboard, rebuild
from hearts_server.ladder.settings import SettingsChange as SettingsChange
from hearts_server.ladder.settings import checked_ladder_name, with_deadline, with_extension, with_settings
from hearts_server.services import Caller
from hearts_server.services.finding import find_person_or_team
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
    """This service is for the organiser, except that an assistant may list its own ladder and give extensions there."""

    def __init__(self, store: Store, rights: Rights, ladders: Ladders) -> None:
        self._store = store
        self._rights = rights
        self._ladders = ladders

    async def create(self, caller: Caller, name: str, change: SettingsChange) -> LadderReport:
        staff = await self._rights.require_organiser(caller)
        ladder = with_settings(Ladder(new_id(), checked_ladder_name(name)), change)
        if len(await self._store.ladders.all()) >= MOST_LADDERS:
            raise NotPossible(f"a server has at most {MOST_LADDERS:,} ladders")
        if not await add_ladder(self._store.ladders, ladder, has_visitor=change.house_bots is None):
            raise Conflict(f"there is a ladder {ladder.name!r} already: `hearts admin ladder` changes its settings")
        await staff.did("made the ladder", ladder.name)
        return (await self._reports([(await self._ladders.get(ladder.name)).settings]))[0]

    async def all(self, caller: Caller) -> list[LadderReport]:
        """This method reports on all the ladders, in order of name."""
        await self._rights.require_organiser(caller)
        return await self._reports(await self._store.ladders.all())

    async def reached(self, caller: Caller) -> list[Ladder]:
        """This method lists the ladders that one of the staff has to do with, other than finals."""
        holder = (await self._rights.require_staff(caller)).holder
        return [each for each in await self._store.ladders.all() if each.finals is None and holder.reaches(each.id)]

    async def update(self, caller: Caller, name: str, change: SettingsChange) -> LadderReport:
        staff, board = await self._rights.require_organiser(caller), (await self._ladders.get(name)).scoreboard
        if change != SettingsChange():
            ladder = await self._change(board, lambda now: with_settings(now, change))
            await enter_house(self._store.ladders, ladder)
            if change.house_bots is not None:
                await retire_unused_house(self._store.ladders, ladder)
            await staff.did(f"changed the settings: {change}", ladder.name)
        await board.read()
        return (await self._reports([board.ladder]))[0]

    async def set_deadline(self, caller: Caller, name: str, owner: str, change: DeadlineChange) -> Deadlines:
        """This method changes the ladder's deadline, or the extension of an `owner`. It returns all of them."""
        is_change = change.remove or change.at is not None
        require = self._rights.require_organiser if is_change and not owner else self._rights.require_staff
        staff = await require(caller)
        board = (await self._rights.ladder_for(staff.holder, name)).scoreboard
        found = owner and await find_person_or_team(self._store, owner, board.ladder, only_there=staff.is_assistant)
        if change.remove and change.at is not None:
            raise UserError("give a deadline or remove it, not both")
        if is_change and found:
            self._rights.count_change(staff)
            ladder = await self._change(board, lambda now: with_extension(now, found.owner.id, change.at))
            what = f"gave an extension to {_shown(ladder, change.at)}" if change.at else "removed an extension"
            await staff.did(what, ladder.name, found.owner)
        elif is_change:
            ladder = await self._change(board, lambda now: with_deadline(now, change.at, change.zone))
            what = f"set the deadline to {_shown(ladder, change.at)}" if change.at else "removed the deadline"
            await staff.did(what, ladder.name)
        await board.read()
        ladder = board.ladder
        extensions = sorted(ladder.deadline.extensions.items(), key=lambda item: item[1]) if ladder.deadline else []
        accounts = await self._store.accounts.accounts(each for each, _ in extensions)
        return Deadlines(ladder, [(accounts[each], until) for each, until in extensions])

    async def rebuild_ratings(self, caller: Caller, name: str) -> tuple[Ladder, Rebuilt]:
        staff, board = await self._rights.require_organiser(caller), (await self._ladders.get(name)).scoreboard
        rebuilt = await rebuild(self._store, board)
        await staff.did("rebuilt the ratings", board.ladder.name)
        return board.ladder, rebuilt

    async def _change(self, board: Scoreboard, change: Callable[[Ladder], Ladder]) -> Ladder:
        if (finals := board.ladder.finals) is not None:
            raise NotPossible(f"{board.ladder.name} holds finals, which are fixed: name the ladder {finals.of}")
        ladder = await self._store.ladders.update(board.ladder.name, change)
        await board.read()
        return ladder

    async def _reports(self, ladders: Sequence[Ladder]) -> list[LadderReport]:
        parents = {each.id: parent for each, parent in with_parents(await self._store.ladders.all())}
        return [
            LadderReport(each, parents.get(each.id, each), await self._store.games.count(each.id)) for each in ladders
        ]


def _shown(ladder: Ladder, at: int) -> str:
    return moment_in(at, ladder.deadline.zone if ladder.deadline else "UTC")
