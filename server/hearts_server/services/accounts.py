"""This module lets people join and look after their accounts, and lets the organiser manage all accounts."""

import hmac
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from hearts_arena.errors import UserError
from hearts_arena.text import checked_name, folded
from hearts_server.core.errors import Conflict, Forbidden, OverLimit, Unauthenticated
from hearts_server.core.model import HOUSE_OWNER, Owner, Person, Role, TokenHolder, new_id, new_join_code, new_token
from hearts_server.core.rate_limit import RateLimit
from hearts_server.ladder.ladders import Ladders
from hearts_server.services import Caller
from hearts_server.services.limits import AddressLimits
from hearts_server.services.rights import Rights
from hearts_server.store.accounts import SESSION_SECONDS as SESSION_SECONDS
from hearts_server.store.accounts import AccountStore, Joining, OwnerChange

ALIASES_PER_HOUR = 20
_SHORTEST_CODE = 4
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Account:
    """An account is an owner as the organiser sees it, with what a roster says of the person."""

    owner: Owner
    person: Person


async def all_accounts(store: AccountStore) -> dict[str, Account]:
    """This function returns every account by owner id. The caller must be known to be the organiser."""
    owners, people = await store.owners(), await store.people()
    return {owner_id: Account(owner, people.get(owner_id, Person())) for owner_id, owner in owners.items()}


async def account_of(store: AccountStore, owner: Owner) -> Account:
    return Account(owner, (await store.people()).get(owner.id, Person()))


class Accounts:
    """This service keeps the accounts. Unless it `needs_code`, anyone who can reach the node may join."""

    def __init__(
        self, store: AccountStore, rights: Rights, limits: AddressLimits, ladders: Ladders, *, needs_code: bool
    ) -> None:
        self.needs_code = needs_code
        self._store = store
        self._rights = rights
        self._limits = limits
        self._ladders = ladders
        self._alias_limits: dict[str, RateLimit] = {}

    async def is_joinable(self) -> bool:
        return (await self._store.joining()).is_open

    async def join(self, caller: Caller, name: str, code: str) -> tuple[Owner, str]:
        """This method makes a new owner, and returns it with its token."""
        self._limits.count_join(caller)
        joining = await self._store.joining()
        if not joining.is_open:
            raise Forbidden(
                "this server lets nobody join by themselves: ask its organiser for a link or a `hearts login` line"
            )
        if self.needs_code and not hmac.compare_digest(folded(code[:256]).encode(), folded(joining.code).encode()):
            problem = "that join code is wrong" if code else "this server needs a join code"
            message = f"{problem}: ask its organiser for it. In a terminal, give it with --code"
            raise self._limits.wrong_code(caller, message)
        owner, token = Owner(new_id(), checked_name(name, "an owner's name")), new_token()
        if folded(owner.name) == HOUSE_OWNER or not await self._store.add_owner(owner, token):
            raise Conflict(
                f"the name {owner.name!r} is taken. If it is yours, open your link, or use `hearts login NAME`"
            )
        _log.info("owner joined", extra={"owner": owner.name})
        return owner, token

    async def sign_in(self, token: str) -> str:
        """This method returns a session for a browser. The token stays as good as it was."""
        await self._rights.identify(Caller(token))
        return await self._store.open_session(token)

    async def sign_out(self, caller: Caller) -> None:
        await self._store.end_session(caller.session)

    async def own(self, caller: Caller) -> Owner:
        return await self._rights.require_owner(caller)

    async def signed_in(self, caller: Caller) -> Owner | None:
        """This method returns the caller's own account, if the caller has one and may use it."""
        holder = await self._rights.recognise(caller)
        return await self._store.owner(holder.owner) if holder and holder.owner else None

    async def replace_token(self, caller: Caller) -> tuple[str, str]:
        """This method returns the caller's name, which is empty for the organiser, and a token in place of the old."""
        if caller.session:  # It does not know its token, so the store must find that by the owner.
            await self._rights.require_owner(caller)
        holder, token = await self._rights.identify(caller), new_token()
        name = (await self._store.owner(holder.owner)).name if holder.owner else ""
        if not await self._store.replace_token(holder, None if caller.session else caller.token, token):
            raise Unauthenticated("that token has just been replaced or revoked")
        _log.info("token replaced", extra={"owner": name})
        return name, token

    async def set_alias(self, caller: Caller, owner_name: str, text: str) -> Owner:
        """This method sets the name that the public sees. An empty `text` removes the alias."""
        owner_id = (await self._rights.acting_for(caller, owner_name)).id
        alias = text.strip() and checked_name(text, "an alias")

        async def with_alias(owner: Owner) -> Owner:
            holders = await self._store.owners_named(alias) if alias else []
            if folded(alias) == HOUSE_OWNER or any(holder.id != owner_id for holder in holders):
                raise Conflict(f"the name {alias!r} is taken: choose another")
            return replace(owner, alias=alias)

        now = time.monotonic()  # There is a limit, since each change has every node read its directories again.
        limit = self._alias_limits.setdefault(owner_id, RateLimit(ALIASES_PER_HOUR, ALIASES_PER_HOUR / 3600, now))
        if not limit.spend(now):
            raise OverLimit(f"an owner's alias may change {ALIASES_PER_HOUR} times an hour: try again later")
        owner = await self._change(owner_id, with_alias)
        for ladder in self._ladders.live:
            await ladder.scoreboard.read()
        return owner

    # The rest are for the organiser.

    async def update_joining(self, caller: Caller, *, is_open: bool | None, code: str | None) -> Joining:
        """This method leaves a setting as it is for None, and makes up a new code for an empty one."""
        await self._rights.require_organiser(caller)
        if code is not None:
            code = checked_name(code or new_join_code(), "a join code")
            if len(code) < _SHORTEST_CODE:
                raise UserError(f"a join code has at least {_SHORTEST_CODE} characters")
            await self._store.set_join_code(code)
        if is_open is not None:
            await self._store.set_joining_open(is_open)
        return await self._store.joining()

    async def all(self, caller: Caller) -> list[Account]:
        await self._rights.require_organiser(caller)
        accounts = await all_accounts(self._store)
        return sorted(accounts.values(), key=lambda account: (folded(account.owner.name), account.owner.id))

    async def issue_token(self, caller: Caller, owner_name: str) -> tuple[Owner, str]:
        """This method revokes an owner's token, and returns the owner with a new one."""
        owner, token = await self._rights.find_owner(caller, owner_name), new_token()
        await self._store.replace_token(TokenHolder(Role.OWNER, owner.id), None, token)
        _log.info("token replaced", extra={"owner": owner.name})
        return owner, token

    async def revoke_token(self, caller: Caller, owner_name: str) -> Owner:
        owner = await self._rights.find_owner(caller, owner_name)
        await self._store.replace_token(TokenHolder(Role.OWNER, owner.id), None, None)
        _log.info("token revoked", extra={"owner": owner.name})
        return owner

    async def ban(self, caller: Caller, owner_name: str, is_banned: bool) -> tuple[Account, bool]:
        """This method bans an owner or lifts the ban, and also returns whether that changed anything.

        The log of results stays whole, so that a ban can be undone. This returns once this node's ratings are without
        the owner's games, or have them again.
        """
        before = await self._rights.find_owner(caller, owner_name)

        async def with_ban(owner: Owner) -> Owner:
            return replace(owner, banned=is_banned)

        owner = await self._change(before.id, with_ban)
        _log.info("owner banned" if is_banned else "ban lifted", extra={"owner": owner.name})
        for ladder in self._ladders.live:
            await ladder.scoreboard.catch_up()
        return await account_of(self._store, owner), owner.banned != before.banned

    async def _change(self, owner_id: str, change: Callable[[Owner], Awaitable[Owner]]) -> Owner:
        while True:
            stamp, before = await self._store.stamp(), await self._store.owner(owner_id)
            after = await change(before)
            if after == before or await self._store.save(stamp, [OwnerChange(before, after)]):
                return after
