"""This module gives the organiser a result for each person of a ladder."""

import time
from dataclasses import dataclass, replace
from enum import StrEnum

from hearts_server.core.errors import NotPossible
from hearts_server.core.model import HOUSE_OWNER, VISITOR, Account, VersionKind
from hearts_server.core.wording import shell_words
from hearts_server.finals.plan import best_of_each
from hearts_server.finals.progress import State
from hearts_server.ladder.admission import why_not_taken
from hearts_server.ladder.ladders import Ladders
from hearts_server.ladder.scoreboard import Scoreboard
from hearts_server.rating.standings import Standing, rank
from hearts_server.rating.tally import Totals
from hearts_server.services import Caller
from hearts_server.services.finals import all_finals
from hearts_server.services.participants import Participant, participants
from hearts_server.services.people import by_name
from hearts_server.services.rights import Rights
from hearts_server.store.store import Store

_PAGING_SECONDS = 30.0
_LATE = (
    "Their newest work came after the finals, and is not in this grade. To include it, run the finals again: "
    "hearts admin finals start --ladder {}"
)


class Status(StrEnum):
    RANKED = "ranked"
    PROVISIONAL = "provisional"
    ABSENT = "absent"
    NO_ENTRY = "no_entry"
    DISQUALIFIED = "disqualified"
    BANNED = "banned"


class Comparison(StrEnum):
    BETTER = "better"
    TOO_CLOSE = "too_close"
    WORSE = "worse"


@dataclass(frozen=True)
class GradedBot:
    """This is a person's best bot. `against_house` compares it with each of the sheet's house bots."""

    standing: Standing
    kind: VersionKind
    totals: Totals
    against_house: list[Comparison]


@dataclass(frozen=True)
class Grade:
    """A grade is one person's. Its `note` is a sentence that whoever grades must not miss, or is empty."""

    account: Account
    status: Status
    bot: GradedBot | None
    team: str = ""
    note: str = ""


@dataclass(frozen=True)
class GradeSheet:
    """A sheet has the grades from the ladder or the finals named `ladder`, in order of the people's names."""

    ladder: str
    house_bots: list[str]
    grades: list[Grade]


class Grades:
    """This service is for the organiser alone."""

    def __init__(self, store: Store, rights: Rights, ladders: Ladders) -> None:
        self._store = store
        self._rights = rights
        self._ladders = ladders
        self._last: tuple[Scoreboard, float, GradeSheet] | None = None

    async def sheet(self, caller: Caller, name: str, *, goes_on: bool = False) -> GradeSheet:
        """This method grades by the latest finals that have ended, or by the ladder itself if there are none.

        A caller who `goes_on` to a later page gets the sheet that was last made, so that its pages agree.
        """
        await self._rights.require_organiser(caller)
        named = (await self._ladders.get(name)).scoreboard
        if goes_on and self._last and self._last[0] is named and time.monotonic() - self._last[1] < _PAGING_SECONDS:
            return self._last[2]
        sheet = await self._make(named)
        self._last = named, time.monotonic(), sheet
        return sheet

    async def late_work(self, caller: Caller, name: str) -> list[Account]:
        """This method returns the people and teams whose newest work came after the finals that give the grades."""
        await self._rights.require_organiser(caller)
        parent = (await self._ladders.get_parent(name)).scoreboard
        every = await all_finals(self._store.ladders, self._ladders, parent.ladder.name)
        graded = next((board for board, progress in every if progress.state is State.ENDED), parent)
        return sorted((await self._store.accounts.accounts(_late_owners(parent, graded))).values(), key=by_name)

    async def _make(self, named: Scoreboard) -> GradeSheet:
        parent = (await self._ladders.get(named.ladder.parent_name)).scoreboard
        await parent.catch_up()
        board = await self._source(named)
        rows, bots = _graded_rows(board), parent.directory.bots.values()
        best = {owner: rows[row.version_id] for owner, row in best_of_each(board).items()}
        house = sorted((row for row in rows.values() if row.owner == HOUSE_OWNER), key=lambda row: row.bot)
        disqualified = {bot.owner for bot in bots if bot.disqualified}
        notes = dict.fromkeys(_late_owners(parent, board), _LATE.format(shell_words(parent.ladder.name)))

        def grade(each: Participant) -> Grade:
            account, note = each.account, notes.get(each.owner_id, "")
            if account.owner.banned:
                return Grade(account, Status.BANNED, None, each.team)
            if (row := best.get(each.owner_id)) is None:
                status = Status.DISQUALIFIED if each.owner_id in disqualified else Status.NO_ENTRY
                return Grade(account, status, None, each.team, note)
            status = Status.ABSENT if row.absent else Status.PROVISIONAL if row.provisional else Status.RANKED
            kind, totals = board.directory.versions[row.version_id].kind, board.totals_of(row.version_id)
            bot = GradedBot(row, kind, totals, [_compared(row, other) for other in house])
            return Grade(account, status, bot, each.team, note)

        people = await participants(self._store.accounts, parent.directory)
        return GradeSheet(board.ladder.name, [row.bot for row in house], list(map(grade, people)))

    async def _source(self, named: Scoreboard) -> Scoreboard:
        for board, progress in await all_finals(self._store.ladders, self._ladders, named.ladder.name):
            if progress.state is State.RUNNING:
                raise NotPossible(
                    f"the finals {board.ladder.name} are still running, with {progress.played:,} of "
                    f"{progress.finals.games:,} games played: `hearts admin finals status --wait` waits for their end"
                )
            if progress.state is State.ENDED:
                return board
        if named.ladder.finals is not None:
            raise NotPossible(f"the finals {named.ladder.name} were cancelled, and give no grades")
        return named


def _late_owners(parent: Scoreboard, graded: Scoreboard) -> set[str]:
    """This function returns the owners who have entered or changed a bot since the finals froze their entries."""
    if (finals := graded.ladder.finals) is None:
        return set()
    frozen, late = graded.directory.bots, set()
    for bot in parent.directory.listed:
        if bot.id in frozen:
            is_late = frozen[bot.id].active != bot.active
        else:
            version = parent.directory.versions[bot.active]
            is_taken = not why_not_taken(parent.ladder, version.kind)
            is_late = is_taken and (version.created >= int(finals.started) or not graded.directory.bots_of(bot.owner))
        if is_late:
            late.add(bot.owner)
    return late


def _graded_rows(board: Scoreboard) -> dict[str, Standing]:
    """This function returns the standings by version, ranked without a house bot that only visits the ladder."""
    ladder, directory, standings = board.ladder, board.directory, board.standings
    if VISITOR in directory.house and VISITOR not in ladder.named_house:
        bot = directory.bots[directory.house[VISITOR].bot]
        directory = replace(directory, bots=directory.bots | {bot.id: replace(bot, retired=True)})
        standings = rank(ladder, directory, board.tally, board.estimates)
    return {row.version_id: row for row in standings.rows}


def _compared(entry: Standing, other: Standing) -> Comparison:
    if entry.low > other.high:
        return Comparison.BETTER
    return Comparison.WORSE if entry.high < other.low else Comparison.TOO_CLOSE
