"""This module lets people join and look after their own accounts, and lets the organiser decide who may join."""

import hmac
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from hearts_arena.errors import UserError
from hearts_arena.text import checked_name, folded
from hearts_server.core.errors import Conflict, Forbidden, OverLimit, Unauthenticated
from hearts_server.core.lookalikes import public_name
from hearts_server.core.model import DEFAULT_LADDER, Owner, Role, TokenHolder, new_id, new_join_code, new_token
from hearts_server.core.names import gives_away
from hearts_server.core.rate_limit import RateLimit
from hearts_server.ladder.ladders import Ladders
from hearts_server.services import Caller
from hearts_server.services.limits import AddressLimits
from hearts_server.services.rights import ONE_LADDER_ONLY, Rights, Staff
from hearts_server.store.accounts import SESSION_SECONDS as SESSION_SECONDS
from hearts_server.store.accounts import AccountStore, OwnerChange
from hearts_server.store.store import Store

ALIASES_PER_HOUR = 20
_SHORTEST_CODE = 4
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class JoiningTerms:
    """These are the terms on which people join at this node. The organiser may have let them in `without_code`."""

    is_open: bool
    code: str
    needs_code: bool
    without_code: bool


async def change_owner(store: AccountStore, owner_id: str, change: Callable[[Owner], Awaitable[Owner]]) -> Owner:
    """This function applies `change` to an owner as it stands, however many change owners at once."""
    while True:
        stamp, before = await store.stamp(), await store.owner(owner_id)
        after = await change(before)
        if after == before or await store.save(stamp, [OwnerChange(before, after)]):
            return after


async def newest_roster(store: Store, person_id: str) -> str:
    """This function returns the name of the ladder that a person was last enrolled on, or else the default's."""
    times = {place.ladder_id: place.enrolled_at for place in await store.rosters.places_of(person_id)}
    enrolled = [(times[each.id], each.name) for each in await store.ladders.all() if times.get(each.id)]
    return max(enrolled)[1] if enrolled else DEFAULT_LADDER


class Accounts:
    """This service keeps the accounts. A node asks for the join code only if other machines can reach it."""

    def __init__(
        self, store: Store, rights: Rights, limits: AddressLimits, ladders: Ladders, *, is_reachable: bool
    ) -> None:
        self._is_reachable = is_reachable
        self._store = store
        self._rights = rights
        self._limits = limits
        self._ladders = ladders
        self._alias_limits: dict[str, RateLimit] = {}

    async def joining(self) -> JoiningTerms:
        """The code that this method returns is for the organiser alone."""
        now = await self._store.accounts.joining()
        return JoiningTerms(now.is_open, now.code, self._is_reachable and not now.without_code, now.without_code)

    async def update_joining(
        self, caller: Caller, *, is_open: bool | None, code: str | None, without_code: bool = False
    ) -> JoiningTerms:
        """This method leaves a setting as it is for None, and makes up a new code for an empty one."""
        staff, before = await self._rights.require_organiser(caller), await self.joining()
        if code is not None:
            code = checked_name(code or new_join_code(), "a join code")
            if without_code or len(code) < _SHORTEST_CODE:
                raise UserError(
                    "give a code or none, not both"
                    if without_code
                    else f"a join code has at least {_SHORTEST_CODE} characters"
                )
            await self._store.accounts.set_join_code(code)
        if without_code or code is not None:
            await self._store.accounts.set_joining_without_code(without_code)
        if without_code or is_open is not None:
            await self._store.accounts.set_joining_open(is_open is not False)
        if (now := await self.joining()) != before:
            how = "with no code" if now.without_code else "with a new code" if code else "with its code"
            await staff.did(f"left joining {'open' if now.is_open else 'closed'}, {how}")
        return now

    async def join(self, caller: Caller, name: str, code: str) -> tuple[Owner, str]:
        """This method makes a new owner, and returns it with its token."""
        self._limits.count_join(caller)
        joining = await self.joining()
        if not joining.is_open:
            raise Forbidden(
                "this server lets nobody join by themselves: ask its organiser for a link or a `hearts login` line"
            )
        if joining.needs_code and not hmac.compare_digest(folded(code[:256]).encode(), folded(joining.code).encode()):
            problem = "that join code is wrong" if code else "this server needs a join code"
            message = f"{problem}: ask its organiser for it. In a terminal, give it with --code"
            raise self._limits.wrong_code(caller, message)
        owner, token = Owner(new_id(), public_name(name, "an owner's name")), new_token()
        await self._refuse_lookalike(owner.name, owner.id)
        if not await self._store.accounts.add_owner(owner, token):
            raise Conflict(
                f"the name {owner.name!r} is taken. If it is yours, open your link or give it to `hearts login`, "
                "or give your token to --token. The organiser can make you a new link"
            )
        _log.info("owner joined", extra={"owner": owner.name})
        return owner, token

    async def sign_in(self, token: str) -> str:
        """This method returns a session for a browser. The token stays as good as it was."""
        await self._rights.identify(Caller(token))
        return await self._store.accounts.open_session(token)

    async def sign_out(self, caller: Caller) -> None:
        await self._store.accounts.end_session(caller.session)

    async def own(self, caller: Caller) -> Owner:
        return await self._rights.require_owner(caller)

    async def signed_in(self, caller: Caller) -> Owner | None:
        """This method returns the caller's own account, if the caller has one and may use it."""
        holder = await self._rights.recognise(caller)
        return await self._store.accounts.owner(holder.owner) if holder and holder.owner else None

    async def home_ladder(self, caller: Caller) -> str:
        holder = await self._rights.identify_owner(caller)
        return await self._rights.name_meant(holder, "") or await newest_roster(self._store, holder.owner)

    async def holder(self, caller: Caller) -> TokenHolder | None:
        return await self._rights.recognise(caller)

    async def name_of(self, holder: TokenHolder) -> str:
        """This method returns the name of an owner or an assistant. It is empty for the organiser."""
        return (await self._store.accounts.owner(holder.owner)).name if holder.owner else holder.assistant

    async def replace_token(self, caller: Caller) -> tuple[str, str]:
        """This method returns the caller's name, and a token that reaches what the old one did and takes its place."""
        # A session does not know its token, so the store must find that by the owner.
        identify = self._rights.identify_owner if caller.session else self._rights.identify
        holder, token = await identify(caller), new_token()
        staff = None if holder.role is Role.OWNER else Staff(holder, self._store)
        if staff is not None:
            self._rights.count_change(staff)
        if not await self._store.accounts.replace_token(holder, None if caller.session else caller.token, token):
            raise Unauthenticated("that token has just been replaced or revoked")
        _log.info("token replaced", extra={"owner": (name := await self.name_of(holder))})
        if staff is not None:
            await staff.did("replaced their own token", await self._rights.name_meant(holder, ""))
        return name, token

    async def set_alias(self, caller: Caller, owner_name: str, text: str) -> Owner:
        """This method sets the name that the public sees. An empty `text` removes the alias."""
        holder = await self._rights.identify(caller)
        owner, staff = await self._rights.acting_for(holder, owner_name)
        alias = text.strip() and public_name(text, "an alias")
        places = await self._store.rosters.places_of(owner.id) if holder.ladder else []
        if any(not holder.reaches(place.ladder_id) and (place.enrolled_at or place.has_bots) for place in places):
            raise Forbidden(f"an alias shows on all your ladders, but {ONE_LADDER_ONLY}")
        # Only one's own id is refused, since a refusal of another's would tell that it exists.
        if gives_away(alias, [(await self._store.accounts.account(owner.id)).person]):
            raise UserError("an alias is public, so it cannot hold your student id or e-mail address: choose another")

        async def with_alias(now: Owner) -> Owner:
            if alias and any(each.id != now.id for each in await self._store.accounts.owners_named(alias)):
                raise Conflict(f"the name {alias!r} is taken: choose another")
            await self._refuse_lookalike(alias, now.id)
            return replace(now, alias=alias)

        now = time.monotonic()  # There is a limit, since each change has every node read its directories again.
        limit = self._alias_limits.setdefault(owner.id, RateLimit(ALIASES_PER_HOUR, ALIASES_PER_HOUR / 3600, now))
        if not limit.spend(now):
            raise OverLimit(f"an owner's alias may change {ALIASES_PER_HOUR} times an hour: try again later")
        owner = await change_owner(self._store.accounts, owner.id, with_alias)
        if staff is not None:
            await staff.did("set an alias" if alias else "removed an alias", owner=owner)
        await self._ladders.read_all()
        return owner

    async def _refuse_lookalike(self, name: str, owner_id: str) -> None:
        """The other name is not shown, since an alias may be hiding it."""
        found = await self._store.accounts.lookalikes_of(name) if name else []
        if any(owner.id != owner_id and folded(theirs) != folded(name) for owner, theirs in found):
            raise Conflict(
                f"the name {name!r} looks like one that is taken, though its characters differ: choose another"
            )
