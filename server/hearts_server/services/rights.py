"""This module finds out who a caller is, and whom that caller may act for."""

import re

from hearts_arena.errors import UserError
from hearts_arena.text import folded
from hearts_server.core.errors import Forbidden, NotFound, Unauthenticated
from hearts_server.core.model import Owner, Role, TokenHolder
from hearts_server.ladder.admission import BANNED
from hearts_server.services import Caller
from hearts_server.store.accounts import AccountStore

_HOW_TO_GET_ONE = "get one with `hearts login INVITE` or `hearts join NAME`"
_UNKNOWN = (
    "this server does not know that token, which may have been replaced or be another server's. "
    "`hearts login NAME` goes back to an earlier login, and the organiser can send a new invite"
)
_SIGNED_OUT = "you have been signed out: open your invite link again, or ask the organiser for a new one"
_ORGANISERS = "the organiser's is in the file admin-token, in the server's data folder"


def plain_id(student_id: str) -> str:
    """This function gives all spellings of a student id one form. Spreadsheets drop zeros and group thousands."""
    plain = folded(student_id)
    if re.fullmatch(r"\d{1,3}([,.' ]\d{3})+", plain):
        plain = re.sub(r"\D", "", plain)
    return plain.lstrip("0") or plain[:1]


class Rights:
    """These checks read the store each time, so a ban or a revoked token holds at once on every node."""

    def __init__(self, accounts: AccountStore) -> None:
        self._accounts = accounts

    async def identify(self, caller: Caller) -> TokenHolder:
        """This method requires the token or the session of the organiser, or of an owner who is not banned."""
        if not (caller.token or caller.session):
            raise Unauthenticated(f"this needs a token: {_HOW_TO_GET_ONE}, or give it with --token")
        holder = await self._accounts.holder_of(caller.token) if caller.token else None
        # A proxy that signs people in may add a token of its own to a browser's requests.
        holder = holder or await self._accounts.holder_of_session(caller.session)
        if holder is None:
            raise Unauthenticated(_SIGNED_OUT if caller.session else _UNKNOWN)
        if holder.owner and (await self._accounts.owner(holder.owner)).banned:
            raise Forbidden(BANNED)
        return holder

    async def recognise(self, caller: Caller) -> TokenHolder | None:
        """This method is for what anyone may do. It returns None where `identify` would refuse."""
        try:
            return await self.identify(caller)
        except (Unauthenticated, Forbidden):
            return None

    async def require_organiser(self, caller: Caller) -> None:
        try:
            holder = await self.identify(caller)
        except Unauthenticated:
            raise Unauthenticated(f"that token is missing or unknown: {_ORGANISERS}") from None
        if holder.role is not Role.ORGANISER:
            raise Forbidden(f"that is an owner's token: {_ORGANISERS}")

    async def require_owner(self, caller: Caller) -> Owner:
        holder = await self.identify(caller)
        if holder.role is not Role.OWNER:
            raise Forbidden("the organiser's token owns no bots: get an owner's with `hearts join NAME`")
        return await self._accounts.owner(holder.owner)

    async def acting_for(self, caller: Caller, name: str) -> Owner:
        """This method returns the caller's own account or, for the organiser, the one that `name` means."""
        holder = await self.identify(caller)
        if holder.role is Role.OWNER:
            owner = await self._accounts.owner(holder.owner)
            if name and folded(name[:256]) not in (folded(owner.name), folded(owner.alias), owner.id):
                raise Forbidden(f"this token is {owner.name}'s, and only the organiser's reaches another owner's bots")
            return owner
        if not name:
            raise UserError("the organiser's token owns no bots: say whose you mean with --owner")
        return await self._find(name)

    async def find_owner(self, caller: Caller, text: str) -> Owner:
        """This method finds an owner by name, alias, student id, e-mail address or id, for the organiser alone."""
        await self.require_organiser(caller)
        return await self._find(text)

    async def _find(self, text: str) -> Owner:
        wanted, people = folded(text[:256]), await self._accounts.people()
        found = {owner.id for owner in await self._accounts.owners_named(wanted)} | {
            owner_id
            for owner_id, person in people.items()
            if wanted and (plain_id(wanted) == plain_id(person.student_id) or wanted == folded(person.email))
        }
        found = found or {wanted} & (await self._accounts.owners()).keys()
        if not found:
            raise NotFound(f"there is no owner {text[:64]!r} on this server: `hearts admin owners` lists them")
        if len(found) > 1:
            ways = sorted(
                next((way for way in people.get(each, ()) if folded(way) not in ("", wanted)), each) for each in found
            )
            raise UserError(f"{len(found)} owners go by {text[:64]!r}: give one of {', '.join(ways[:10])}")
        return await self._accounts.owner(found.pop())
