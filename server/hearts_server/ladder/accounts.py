"""Joining, and knowing who calls."""

import hmac
import logging
import secrets

from hearts_arena.errors import UserError
from hearts_arena.text import checked_name, folded
from hearts_server.errors import Conflict, Forbidden, NotFound, Unauthenticated
from hearts_server.model import HOUSE_OWNER, Caller, Owner, Role, new_id
from hearts_server.store.store import Store

_log = logging.getLogger(__name__)


def new_token() -> str:
    # Letters and digits alone, so that no shell needs it quoted and no command takes it for a flag.
    return f"hearts{secrets.token_hex(20)}"


def new_join_code() -> str:
    return secrets.token_hex(5)


class Accounts:
    """With an empty `join_code`, anyone who can reach the node may join."""

    def __init__(self, store: Store, join_code: str) -> None:
        self.join_code = join_code
        self._store = store

    async def join(self, name: str, code: str) -> tuple[Owner, str]:
        """A new owner and its token."""
        if self.join_code and not hmac.compare_digest(folded(code).encode(), folded(self.join_code).encode()):
            problem = "that join code is wrong" if code else "this server needs a join code"
            raise Forbidden(f"{problem}: ask its organiser for it, and give it with --code")
        owner, token = Owner(new_id(), checked_name(name, "an owner's name")), new_token()
        if folded(owner.name) == HOUSE_OWNER or not await self._store.accounts.add_owner(owner, token):
            raise Conflict(f"the name {owner.name!r} is taken. If it is yours, use the token that you were given")
        _log.info("owner joined", extra={"owner": owner.name})
        return owner, token

    async def identify(self, token: str) -> Caller:
        if not token:
            raise Unauthenticated("this needs a token: get one with `hearts join NAME`, or give it with --token")
        caller = await self._store.accounts.caller(token)
        if caller is None:
            raise Unauthenticated("this server does not know that token: check it, or get one with `hearts join NAME`")
        return caller

    async def owner(self, token: str) -> Owner:
        caller = await self.identify(token)
        if caller.role is not Role.OWNER:
            raise Forbidden("the organiser's token owns no bots: get an owner's with `hearts join NAME`")
        return await self._store.accounts.owner(caller.owner)

    async def replace_token(self, token: str) -> tuple[str, str]:
        """The holder's name, which is empty for the organiser, and its new token."""
        caller, new = await self.identify(token), new_token()
        name = (await self._store.accounts.owner(caller.owner)).name if caller.owner else ""
        if not await self._store.accounts.replace_token(caller, token, new):
            raise Unauthenticated("that token has just been replaced or revoked")
        _log.info("token replaced", extra={"owner": name})
        return name, new

    async def set_token(self, owner: Owner, token: str | None) -> None:
        """Revokes the owner's token, and gives it this one instead."""
        await self._store.accounts.replace_token(Caller(Role.OWNER, owner.id), None, token)
        _log.info("token revoked" if token is None else "token replaced", extra={"owner": owner.name})

    async def acting_for(self, token: str, name: str) -> Owner:
        """The token's own owner, or for the organiser the one that is named."""
        caller = await self.identify(token)
        if caller.role is Role.OWNER:
            owner = await self._store.accounts.owner(caller.owner)
            if name and folded(name[:256]) != folded(owner.name):
                raise Forbidden(f"this token is {owner.name}'s, and only the organiser's reaches another owner's bots")
            return owner
        if not name:
            raise UserError("the organiser's token owns no bots: say whose you mean with --owner")
        if (named := await self._store.accounts.owner_named(name[:256])) is None:
            raise NotFound(f"there is no owner {name[:64]!r} on this server")
        return named
