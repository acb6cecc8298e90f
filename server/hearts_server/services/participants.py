"""This module lists the people of a ladder, as its grades and its progress show them."""

from dataclasses import dataclass

from hearts_server.core.directory import Directory
from hearts_server.core.model import HOUSE_OWNER, Account
from hearts_server.services.people import by_name
from hearts_server.store.accounts import AccountStore


@dataclass(frozen=True)
class Participant:
    """A participant is one person. `owner_id` has their bots, and is that of their `team` if that has a name."""

    account: Account
    owner_id: str
    team: str


async def participants(
    store: AccountStore, directory: Directory, others: frozenset[str] = frozenset()
) -> list[Participant]:
    """This function lists a ladder's roster by name, and unless it is members-only, its entrants and any `others`.

    A ladder that never had a roster of its own has everyone who has been on any.
    """
    roster = directory.roster
    ids = set(roster.enrolled)
    if not directory.members_only:
        entered = {bot.owner for bot in directory.bots.values() if not (bot.retired and bot.owner in roster.left)}
        ids |= (entered | others) - {HOUSE_OWNER}
        if not (roster.enrolled or roster.left):
            ids |= (await store.people()).keys()
    accounts = [each for each in (await store.accounts(ids)).values() if not (each.owner.is_team or each.owner.erased)]

    def participant(account: Account) -> Participant:
        owner_id = roster.owner_for(account.owner.id)
        return Participant(account, owner_id, directory.owners[owner_id].name if owner_id != account.owner.id else "")

    return list(map(participant, sorted(accounts, key=by_name)))
