"""This module lets the organiser load a class list onto a ladder, with its teams."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hearts_arena.errors import UserError
from hearts_server.core.model import Account, Ladder, Owner, Person, Roster, new_token
from hearts_server.ladder.ladders import Ladders
from hearts_server.services import Caller
from hearts_server.services.matching import Match, Matcher, checked_rows
from hearts_server.services.matching import Row as Row
from hearts_server.services.people import by_name
from hearts_server.services.rights import Rights
from hearts_server.services.teams import Regrouping, regroup
from hearts_server.store.accounts import OwnerChange, RosterChange
from hearts_server.store.store import Store


@dataclass(frozen=True, kw_only=True)
class Loading:
    """This says how to load a list. Only `with_teams` do teams change, and a `preview` changes nothing at all."""

    new_tokens: bool = False
    with_teams: bool = False
    preview: bool = False


@dataclass(frozen=True)
class Enrolment:
    """An enrolment is what became of one row. `correction` says what changed of a known person.

    `token` is empty unless the person was given a new one.
    """

    account: Account
    is_new: bool
    correction: str
    token: str
    team: str


@dataclass(frozen=True)
class Loaded:
    """This is what a list did. Those who are `missing` from it are still on the ladder's roster."""

    ladder: Ladder
    enrolments: list[Enrolment]
    missing: list[Account]


class Rosters:
    """This service is for the organiser alone."""

    def __init__(self, store: Store, rights: Rights, ladders: Ladders) -> None:
        self._store = store
        self._rights = rights
        self._ladders = ladders

    async def require_right(self, caller: Caller) -> None:
        """This method lets anyone else be refused before any part of a file is read."""
        await self._rights.require_organiser(caller)

    async def load(self, caller: Caller, ladder_name: str, rows: Sequence[Row], how: Loading) -> Loaded:
        """This method enrols every row on a ladder, or raises a `UserError` and enrols none."""
        staff, accounts = await self._rights.require_organiser(caller), self._store.accounts
        ladder = (await self._ladders.get(ladder_name)).settings
        if ladder.finals is not None:
            raise UserError(f"{ladder.name} holds finals: name the ladder {ladder.finals.of}")
        rows = checked_rows(rows if how.with_teams else [row._replace(team="") for row in rows])
        while True:
            stamp, people = await accounts.stamp(), await accounts.people()
            roster, before = await self._store.rosters.roster(ladder.id), await accounts.owners()
            if stamp != await accounts.stamp():
                continue
            matches = {each.account.owner.id: each for each in Matcher(before, people, roster.enrolled).match(rows)}
            owners = before | {person: each.account.owner for person, each in matches.items()}
            teams = regroup(
                roster, owners, {person: each.row.team for person, each in matches.items() if how.with_teams}
            )
            owners |= {team.id: team for team in teams.new_teams}
            tokens = {} if how.preview else await self._new_tokens(ladder, matches, how.new_tokens)
            changes = [
                OwnerChange(before.get(person), each.account.owner, each.account.person, tokens.get(person, ""))
                for person, each in matches.items()
            ] + [OwnerChange(None, team) for team in teams.new_teams]
            change = RosterChange(ladder.id, list(matches), (), teams.moves, teams.handovers)
            if how.preview or await accounts.save(stamp, changes, change):
                break
        missing = [Account(owners[each], people.get(each, Person())) for each in roster.enrolled - matches.keys()]
        enrolments = [_enrolment(each, tokens, roster, teams, owners) for each in matches.values()]
        if not how.preview:
            added = len(matches.keys() - roster.enrolled)
            counts = f"{len(matches):,} listed, {added:,} added, {len(teams.moves):,} moved between teams"
            await staff.did(f"loaded a class list: {counts}, {len(tokens):,} invited", ladder.name)
            await self._ladders.read_all()
        return Loaded(ladder, enrolments, sorted(missing, key=by_name))

    async def _new_tokens(self, ladder: Ladder, matches: Mapping[str, Match], for_all: bool) -> dict[str, str]:
        """Someone whose invite an assistant of another ladder made could not come here with it."""
        limited = await self._store.accounts.limited_tokens(list(matches))
        return {
            person: new_token()
            for person, each in matches.items()
            if for_all or each.is_new or limited.get(person, ladder.id) != ladder.id
        }


def _enrolment(
    match: Match, tokens: Mapping[str, str], roster: Roster, teams: Regrouping, owners: Mapping[str, Owner]
) -> Enrolment:
    person = match.account.owner.id
    old_team = roster.teams.get(person, "")
    old, new = (team and owners[team].name for team in (old_team, teams.moves.get(person, old_team)))
    steps = [f"left the team {old}"] * bool(old) + [f"joined the team {new}"] * bool(new)
    moved = " and ".join(steps) if person in teams.moves and person in roster.enrolled else ""
    correction = "; ".join(filter(None, (match.correction, moved)))
    return Enrolment(match.account, match.is_new, correction, tokens.get(person, ""), new)
