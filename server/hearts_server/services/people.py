"""This module lets the staff look after other people's accounts: list them, replace their invites, and ban them."""

from dataclasses import dataclass, replace

from hearts_arena.text import folded
from hearts_server.core.model import Account, Owner, Person, Role, TokenHolder, new_token
from hearts_server.ladder.ladders import Ladders
from hearts_server.services import Caller
from hearts_server.services.accounts import change_owner, newest_roster
from hearts_server.services.finding import find_person
from hearts_server.services.rights import Rights
from hearts_server.store.store import Store


@dataclass(frozen=True)
class Issued:
    """This is a new token, and the name of the ladder that its invite should have. It may reach `only_that_ladder`."""

    account: Account
    token: str
    ladder: str
    only_that_ladder: bool


def by_name(account: Account) -> tuple[str, Person, str]:
    """This function is the key by which every list of accounts is sorted."""
    return folded(account.owner.name), account.person, account.owner.id


class People:
    """This service is for the organiser, except that an assistant may replace the invites of its ladder's people."""

    def __init__(self, store: Store, rights: Rights, ladders: Ladders) -> None:
        self._store = store
        self._rights = rights
        self._ladders = ladders

    async def all(self, caller: Caller) -> list[Account]:
        await self._rights.require_organiser(caller)
        owners, people = await self._store.accounts.owners(), await self._store.accounts.people()
        listed = [owner for owner in owners.values() if not (owner.is_team or owner.erased)]
        return sorted((Account(owner, people.get(owner.id, Person())) for owner in listed), key=by_name)

    async def issue_token(self, caller: Caller, owner_name: str, ladder_name: str) -> Issued:
        """This method revokes an owner's token, and makes a new one. With no ladder, it is for their newest roster."""
        staff, ladder = await self._rights.require_staff(caller), None
        if ladder_name or staff.is_assistant:
            ladder = (await self._ladders.parent_of(await self._rights.ladder_for(staff.holder, ladder_name))).settings
        account = await find_person(self._store, owner_name, ladder, only_there=staff.is_assistant)
        self._rights.count_change(staff)
        owner, token = account.owner, new_token()
        name = ladder.name if ladder else await newest_roster(self._store, owner.id)
        await self._store.accounts.replace_token(TokenHolder(Role.OWNER, owner.id, staff.holder.ladder), None, token)
        await staff.did("replaced an invite", name, owner, "token replaced")
        return Issued(account, token, name, staff.is_assistant)

    async def revoke_token(self, caller: Caller, owner_name: str) -> Owner:
        staff = await self._rights.require_organiser(caller)
        owner = (await find_person(self._store, owner_name)).owner
        await self._store.accounts.replace_token(TokenHolder(Role.OWNER, owner.id), None, None)
        await staff.did("revoked a token", owner=owner, event="token revoked")
        return owner

    async def ban(self, caller: Caller, owner_name: str, is_banned: bool) -> tuple[Account, bool]:
        """This method bans an owner or lifts the ban, and also returns whether that changed anything.

        The log of results stays whole, so that a ban can be undone. This returns once this node's ratings are without
        the owner's games, or have them again.
        """
        staff = await self._rights.require_organiser(caller)
        before = await find_person(self._store, owner_name)

        async def with_ban(owner: Owner) -> Owner:
            return replace(owner, banned=is_banned)

        owner = await change_owner(self._store.accounts, before.owner.id, with_ban)
        if has_changed := owner.banned != before.owner.banned:
            what, event = ("banned an owner", "owner banned") if is_banned else ("lifted a ban", "ban lifted")
            await staff.did(what, owner=owner, event=event)
        for ladder in self._ladders.live:
            await ladder.scoreboard.catch_up()
        return replace(before, owner=owner), has_changed
