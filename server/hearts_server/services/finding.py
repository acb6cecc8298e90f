"""This module finds the person whom a member of staff means by an id, an address or a name."""

from collections.abc import AsyncIterator

from hearts_arena.errors import UserError
from hearts_arena.text import folded
from hearts_server.core.errors import NotFound
from hearts_server.core.model import Account, Ladder
from hearts_server.core.names import plain_id
from hearts_server.store.store import Store


async def find_person(
    store: Store, text: str, ladder: Ladder | None = None, *, only_there: bool = False, erased_too: bool = False
) -> Account:
    """This function puts ids and addresses before names, since a student chooses their own alias.

    Of several who go by one name, it prefers those on the `ladder`, and with `only_there` it knows no others.
    """
    async for ids in _candidates(store, folded(text[:256])):
        accounts = (await store.accounts.accounts(ids)).values()
        found = [each for each in accounts if not each.owner.is_team and (erased_too or not each.owner.erased)]
        if ladder is not None and (only_there or len(found) > 1):
            there = [each for each in found if await _is_on(store, ladder, each)]
            found = there if there or only_there else found
        if len(found) == 1:
            return found[0]
        if found:
            others = [[way for way in each.person if folded(way) not in ("", folded(text))] for each in found]
            ways = sorted(next(iter(own), each.owner.id) for own, each in zip(others, found, strict=True))
            raise UserError(f"{len(found)} owners go by {text[:64]!r}: give one of {', '.join(ways[:10])}")
    if ladder is not None and only_there:
        raise NotFound(
            f"there is no owner {text[:64]!r} on the ladder {ladder.name}: `hearts admin progress` lists them"
        )
    raise NotFound(f"there is no owner {text[:64]!r} on this server: `hearts admin owners` lists them")


async def find_person_or_team(store: Store, text: str, ladder: Ladder, *, only_there: bool) -> Account:
    """This function also takes the name of one of the ladder's teams, and then returns a member of it."""
    try:
        return await find_person(store, text, ladder, only_there=only_there)
    except NotFound:
        roster = await store.rosters.roster(ladder.id)
        for team_id, team in (await store.accounts.accounts(set(roster.teams.values()))).items():
            if folded(text[:256]) in (team_id, folded(team.owner.name)):
                return await find_person(store, roster.members_of(team_id)[0])
        raise


async def _candidates(store: Store, wanted: str) -> AsyncIterator[list[str]]:
    """This function yields the owner ids that a text could mean, in groups from the surest to the least sure."""
    if not wanted:
        return
    yield [wanted]
    people, plain = (await store.accounts.people()).items(), plain_id(wanted)
    yield [owner_id for owner_id, person in people if wanted in map(folded, person)]
    yield [owner_id for owner_id, person in people if plain and plain == plain_id(person.student_id)]
    yield [owner.id for owner in await store.accounts.owners_named(wanted)]


async def _is_on(store: Store, ladder: Ladder, account: Account) -> bool:
    if (await store.rosters.membership(ladder.id, account.owner)).is_enrolled:
        return True
    bots = await store.ladders.bots_of(ladder.id, account.owner.id)
    return not ladder.members_only and any(not bot.retired for bot in bots)
