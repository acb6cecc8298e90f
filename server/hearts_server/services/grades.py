"""This module gives the organiser a result for each person of a ladder."""

from dataclasses import dataclass, replace
from enum import StrEnum

from hearts_arena.text import folded
from hearts_server.core.errors import NotPossible
from hearts_server.core.model import HOUSE_OWNER, VISITOR, VersionKind
from hearts_server.finals.plan import best_of_each
from hearts_server.finals.progress import State
from hearts_server.ladder.ladders import Ladders
from hearts_server.ladder.scoreboard import Scoreboard
from hearts_server.rating.standings import Standing, rank
from hearts_server.rating.tally import Totals
from hearts_server.services import Caller
from hearts_server.services.accounts import Account, all_accounts
from hearts_server.services.finals import all_finals
from hearts_server.services.rights import Rights
from hearts_server.store.store import Store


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
    account: Account
    status: Status
    bot: GradedBot | None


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

    async def sheet(self, caller: Caller, name: str) -> GradeSheet:
        """This method grades by the latest finals that have ended, or by the ladder itself if there are none."""
        await self._rights.require_organiser(caller)
        named = (await self._ladders.get(name)).scoreboard
        parent = (await self._ladders.get(named.ladder.parent_name)).scoreboard
        await parent.catch_up()
        board = await self._source(named)
        rows, bots = _graded_rows(board), parent.directory.bots.values()
        best = {owner: rows[row.version_id] for owner, row in best_of_each(board).items()}
        house = sorted((row for row in rows.values() if row.owner == HOUSE_OWNER), key=lambda row: row.bot)
        enrolled = await self._store.accounts.enrolled(parent.ladder.id) or set(await self._store.accounts.people())
        accounts, disqualified = await all_accounts(self._store.accounts), {b.owner for b in bots if b.disqualified}

        def grade(account: Account) -> Grade:
            owner = account.owner
            if (row := best.get(owner.id)) is None:
                barred = Status.BANNED if owner.banned else Status.DISQUALIFIED if owner.id in disqualified else None
                return Grade(account, barred or Status.NO_ENTRY, None)
            status = Status.ABSENT if row.absent else Status.PROVISIONAL if row.provisional else Status.RANKED
            kind, totals = board.directory.versions[row.version_id].kind, board.totals_of(row.version_id)
            return Grade(account, status, GradedBot(row, kind, totals, [_compared(row, each) for each in house]))

        listed = [accounts[each] for each in (enrolled | {bot.owner for bot in bots}) - {HOUSE_OWNER}]
        listed.sort(key=lambda each: (folded(each.owner.name), each.person, each.owner.id))
        return GradeSheet(board.ladder.name, [row.bot for row in house], list(map(grade, listed)))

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
