"""This module finds out who a caller is, which ladders they reach, and whom they may act for."""

import hmac
import logging
import time
from contextlib import suppress
from dataclasses import dataclass

from hearts_arena.errors import UserError
from hearts_arena.text import folded
from hearts_server.core.errors import Forbidden, OverLimit, Unauthenticated, Unavailable
from hearts_server.core.model import ORGANISER, Action, Ladder, Membership, Owner, Role, TokenHolder
from hearts_server.core.rate_limit import RateLimit
from hearts_server.ladder.admission import BANNED
from hearts_server.ladder.ladders import Ladders, LiveLadder
from hearts_server.services import Caller
from hearts_server.services.finding import find_person, find_person_or_team
from hearts_server.store.store import Store

ASSISTANTS_CHANGES_PER_HOUR = 1000  # Without a limit, one could push what they did out of the log.
ONE_LADDER_ONLY = "an assistant made this invite, so it is for one ladder alone: ask the organiser for one that is not"
_HOW_TO_GET_ONE = "get one with `hearts login INVITE` or `hearts join NAME`"
_UNKNOWN = (
    "this server does not know that token, which may have been replaced or be another server's. "
    "`hearts login NAME` goes back to an earlier login, and the organiser can send a new invite"
)
_SIGNED_OUT = "you have been signed out: open your invite link again, or ask the organiser for a new one"
_ORGANISERS = "the organiser's is in the file admin-token, in the server's data folder"
_NOT_FOR_ASSISTANTS = (
    "that is for the organiser alone. On their own ladder, an assistant may read progress, versions and logs, give "
    "extensions and replace invites"
)
_log = logging.getLogger(__name__)


class Staff:
    """A member of staff is the organiser or an assistant. A service calls `did` after each change that one makes."""

    def __init__(self, holder: TokenHolder, store: Store) -> None:
        self.holder = holder
        self._store = store

    @property
    def is_assistant(self) -> bool:
        return self.holder.role is Role.ASSISTANT

    async def did(self, what: str, ladder: str = "", owner: Owner | None = None, event: str = "staff action") -> None:
        """This method logs a change. `what` must hold no name of a person or a bot, and no secret.

        The node's own log has it too, under the name `event`.
        """
        by = f"the assistant {self.holder.assistant}" if self.is_assistant else ORGANISER
        action = Action(time.time_ns() // 1000, by, what, ladder, owner.id if owner else "")
        _log.info(event, extra={"by": by, "what": what, "ladder": ladder, "owner": owner.name if owner else ""})
        with suppress(Unavailable):  # The change has been made, and may be the one that frees a full Redis.
            await self._store.staff.add_action(action)


@dataclass(frozen=True)
class Acting:
    """This says for whom a caller acts on a `ladder`. The caller is that person, unless it is one of the `staff`."""

    ladder: LiveLadder
    membership: Membership
    staff: Staff | None

    @property
    def owner(self) -> Owner:
        return self.membership.owner

    @property
    def sender(self) -> str:
        return ORGANISER if self.staff else self.membership.person.id

    async def did(self, what: str) -> None:
        if self.staff is not None:
            await self.staff.did(what, self.ladder.settings.parent_name, self.membership.person)


@dataclass(frozen=True)
class Audience:
    """An audience is all that decides which ladders a caller sees, so those of one audience may share a page.

    It has no `role` for a stranger. `only` is the one ladder that the token reaches, if there is one, and `rosters` has
    the members-only ladders that the caller is on.
    """

    role: Role | None = None
    only: str = ""
    rosters: frozenset[str] = frozenset()

    def sees(self, parent: Ladder, link_key: str) -> bool:
        """This method says whether the audience may watch a ladder and its finals, given the key of any link."""
        is_reached = self.role is not None and self.only in ("", parent.id)
        if not parent.link_key or (is_reached and self.role is not Role.OWNER):
            return True
        if parent.members_only:
            return is_reached and parent.id in self.rosters
        return is_reached or hmac.compare_digest(parent.link_key.encode(), link_key.encode(errors="replace"))


class Rights:
    """These checks read the store each time, so a ban or a revoked token holds at once on every node."""

    def __init__(self, store: Store, ladders: Ladders) -> None:
        self._store = store
        self._ladders = ladders
        self._changes: dict[TokenHolder, RateLimit] = {}

    async def identify(self, caller: Caller) -> TokenHolder:
        """This method requires the token or the session of one of the staff, or of an owner who is not banned."""
        accounts = self._store.accounts
        if not (caller.token or caller.session):
            raise Unauthenticated(f"this needs a token: {_HOW_TO_GET_ONE}, or give it with --token")
        holder = await accounts.holder_of(caller.token) if caller.token else None
        # A proxy that signs people in may add a token of its own to a browser's requests.
        holder = holder or await accounts.holder_of_session(caller.session)
        owner = await accounts.owner(holder.owner) if holder and holder.owner else None
        if holder is None or (owner and owner.erased):
            raise Unauthenticated(_SIGNED_OUT if caller.session else _UNKNOWN)
        if owner and owner.banned:
            raise Forbidden(BANNED)
        return holder

    async def recognise(self, caller: Caller) -> TokenHolder | None:
        """This method is for what anyone may do. It returns None where `identify` would refuse."""
        try:
            return await self.identify(caller)
        except (Unauthenticated, Forbidden):
            return None

    async def audience(self, caller: Caller) -> Audience:
        if (holder := await self.recognise(caller)) is None:
            return Audience()
        rosters = await self._store.rosters.members_only_ladders_of(holder.owner) if holder.owner else frozenset()
        return Audience(holder.role, holder.ladder, rosters)

    async def require_staff(self, caller: Caller) -> Staff:
        try:
            holder = await self.identify(caller)
        except Unauthenticated:
            raise Unauthenticated(f"that token is missing or unknown: {_ORGANISERS}") from None
        if holder.role is Role.OWNER:
            raise Forbidden(f"that is an owner's token: {_ORGANISERS}")
        return Staff(holder, self._store)

    async def require_organiser(self, caller: Caller) -> Staff:
        if (staff := await self.require_staff(caller)).is_assistant:
            raise Forbidden(_NOT_FOR_ASSISTANTS)
        return staff

    async def identify_owner(self, caller: Caller) -> TokenHolder:
        holder = await self.identify(caller)
        if holder.role is not Role.OWNER:
            raise Forbidden(f"the {holder.role}'s token owns no bots: get an owner's with `hearts join NAME`")
        return holder

    async def require_owner(self, caller: Caller) -> Owner:
        return await self._store.accounts.owner((await self.identify_owner(caller)).owner)

    async def name_meant(self, holder: TokenHolder | None, name: str) -> str:
        """This method takes an empty name for the token's own ladder, if the token reaches only one."""
        if name or holder is None or not holder.ladder:
            return name
        return next((each.name for each in await self._store.ladders.all() if each.id == holder.ladder), "")

    async def ladder_for(self, holder: TokenHolder, name: str) -> LiveLadder:
        """This method returns a ladder that the token reaches."""
        ladder = await self._ladders.get(await self.name_meant(holder, name))
        if not holder.reaches((await self._ladders.parent_of(ladder)).settings.id):
            own = await self.name_meant(holder, "")
            raise Forbidden(
                f"this assistant's token is for the ladder {own} alone" if holder.assistant else ONE_LADDER_ONLY
            )
        return ladder

    def count_change(self, staff: Staff) -> None:
        """A service calls this method before each change that an assistant may make."""
        if not staff.is_assistant:
            return
        now, most = time.monotonic(), ASSISTANTS_CHANGES_PER_HOUR
        if not self._changes.setdefault(staff.holder, RateLimit(most, most / 3600, now)).spend(now):
            raise OverLimit(f"an assistant may make {most:,} changes an hour: try again later")

    async def acting_for(self, holder: TokenHolder, name: str) -> tuple[Owner, Staff | None]:
        """This method returns the holder's own account or, for the organiser, the one that `name` means."""
        if holder.role is Role.OWNER:
            owner = await self._store.accounts.owner(holder.owner)
            _require_own(name, owner)
            return owner, None
        if (staff := Staff(holder, self._store)).is_assistant:
            raise Forbidden(_NOT_FOR_ASSISTANTS)
        return (await find_person(self._store, _whose(staff, name))).owner, staff

    async def acting_on(self, caller: Caller, ladder_name: str, name: str, *, only_reads: bool = False) -> Acting:
        """This method is `acting_for` on one ladder, where a team has its members' bots.

        An assistant may act for someone too, in a call that `only_reads`.
        """
        holder = await self.identify(caller)
        if holder.role is Role.ASSISTANT and not only_reads:
            raise Forbidden(_NOT_FOR_ASSISTANTS)
        ladder = await self.ladder_for(holder, ladder_name)
        parent = (await self._ladders.parent_of(ladder)).settings
        if holder.role is Role.OWNER:
            membership = await self._store.rosters.membership(parent.id, await self._store.accounts.owner(holder.owner))
            _require_own(name, membership.person, membership.owner)
            return Acting(ladder, membership, None)
        staff = Staff(holder, self._store)
        found = await find_person_or_team(self._store, _whose(staff, name), parent, only_there=staff.is_assistant)
        return Acting(ladder, await self._store.rosters.membership(parent.id, found.owner), staff)


def _require_own(name: str, *owners: Owner) -> None:
    own = {folded(text) for owner in owners for text in (owner.name, owner.alias, owner.id)}
    if name and folded(name[:256]) not in own:
        raise Forbidden(f"this token is {owners[0].name}'s, and only the organiser's reaches another owner's bots")


def _whose(staff: Staff, name: str) -> str:
    if not name:
        raise UserError(f"the {staff.holder.role}'s token owns no bots: say whose you mean with --owner")
    return name
