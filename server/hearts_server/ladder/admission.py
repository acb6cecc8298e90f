"""This module decides which bots a ladder lets in, house bots included, and which connected ones it must send away."""

import time
from typing import Self

from hearts_arena.errors import UserError
from hearts_arena.loading.source import HOUSE, find_bot
from hearts_server.core.directory import Directory
from hearts_server.core.errors import LADDER_DELETED, Forbidden, NotFound, NotPossible
from hearts_server.core.lookalikes import claims_the_house, visible_name
from hearts_server.core.model import HOUSE_OWNER, VISITOR, Ladder, Membership, Owner, VersionKind
from hearts_server.core.wording import moment_in
from hearts_server.referee.session import Admission
from hearts_server.store.ladders import Entry, Frozen, LadderStore, Moved
from hearts_server.store.store import Store
from hearts_server.store.uploads import Staged

BANNED = "the organiser has banned this owner"


def checked_bot_name(text: str) -> str:
    name = visible_name(text, "a bot's name")
    if claims_the_house(name):
        raise UserError(f"names that start with {HOUSE!r} are the house's own: choose another with --name")
    return name


def why_not_taken(ladder: Ladder, kind: VersionKind | None) -> str:
    """This function says why the ladder takes no bots of a `kind`, or none at all for None. It is empty if it does."""
    if ladder.finals is not None:
        return f"{ladder.name} holds finals, whose entries are frozen. Bots enter, and connect, on {ladder.finals.of}"
    if kind is VersionKind.REMOTE and not ladder.takes_remote:
        return f"the ladder {ladder.name} takes only uploads: use `hearts submit`"
    if kind is VersionKind.UPLOADED and not ladder.takes_uploads:
        return f"the ladder {ladder.name} takes no uploads: use `hearts connect`"
    return ""


def why_not_welcome(ladder: Ladder) -> str:
    """This function words the refusal of someone who is not on the roster of a members-only ladder."""
    return f"the ladder {ladder.name} is for the people on its roster, and you are not on it: ask its organiser"


def reason_to_leave(ladder: Ladder, directory: Directory, admission: Admission) -> UserError | None:
    """This function returns the error with which a connected remote bot must be sent away, or None if it may stay."""
    bot, person = directory.bots[admission.bot], directory.owners.get(admission.person)
    if directory.is_barred(bot) or (person and person.banned):
        return Forbidden(f"the organiser has disqualified {bot.name}" if bot.disqualified else BANNED)
    if ladder.members_only and admission.person not in directory.roster.enrolled:
        return Forbidden(why_not_welcome(ladder))
    if not directory.roster.owner_for(admission.person) == bot.owner == admission.owner:
        return Forbidden("your team on this ladder has changed: connect again, and `hearts versions` lists your bots")
    if bot.retired:
        return Forbidden(f"{bot.name} has been retired. Connecting it again brings it back")
    return None if ladder.takes_remote else NotPossible(why_not_taken(ladder, VersionKind.REMOTE))


class EntryPermit:
    """A permit is what a ladder allowed one person, and so their team, to enter at one moment.

    An upload that arrives before the deadline keeps its permit, and so may enter after its trial.
    """

    def __init__(self, store: Store, ladder: Ladder, membership: Membership, sender: str) -> None:
        self.membership = membership
        self._store = store
        self._ladder = ladder
        self._sender = sender
        self._too_late = ""
        if ladder.deadline is not None and time.time() >= (at := ladder.deadline.of(membership.members)):
            self._too_late = (
                f"the deadline of the ladder {ladder.name} passed on {moment_in(at, ladder.deadline.zone)}, so its "
                "bots stay as they are. The organiser can extend it"
            )

    @classmethod
    async def now(cls, store: Store, ladder: Ladder, person: Owner, sender: str = "") -> Self:
        """This method reads the settings and the roster afresh, so that a change holds at once on every node."""
        if (settings := await store.ladders.current(ladder)) is None:
            raise NotFound(LADDER_DELETED)
        return cls(store, settings, await store.rosters.membership(ladder.id, person), sender)

    def require_member(self) -> None:
        if self._ladder.members_only and not self.membership.is_enrolled:
            raise Forbidden(why_not_welcome(self._ladder))

    def require_open(self, kind: VersionKind | None = None) -> None:
        self.require_member()
        if refusal := why_not_taken(self._ladder, kind) or self._too_late:
            raise NotPossible(refusal)

    async def enter(self, bot: str, kind: VersionKind, label: str, staged: Staged | None = None) -> Entry:
        """This method enters a version of a bot. Past the deadline, only the bot's active version gets in."""
        ladder, person = self._ladder, self.membership.person
        while True:
            self.require_member()
            if refusal := why_not_taken(ladder, kind):
                raise NotPossible(refusal)
            try:
                return await self._store.ladders.enter(
                    *(ladder, self.membership.owner.id, bot, kind, label, staged),
                    is_frozen=bool(self._too_late),
                    person_id=person.id,
                    sender=self._sender,
                )
            except Frozen:
                raise NotPossible(self._too_late) from None
            except Moved:
                self.membership = await self._store.rosters.membership(ladder.id, person)


async def add_ladder(store: LadderStore, ladder: Ladder, has_visitor: bool = True) -> bool:
    """This function returns False if the name is taken.

    The visitor is entered here and is no setting, so the ladders of earlier releases stay as they were.
    """
    is_new = await store.add(ladder)
    if is_new and has_visitor:
        await _enter_house_bot(store, ladder, VISITOR)
    return is_new


async def enter_house(store: LadderStore, ladder: Ladder) -> None:
    """This function enters today's version of each of the ladder's house bots, and of the anchor in any case."""
    visitors = [
        bot.name for bot in await store.bots_of(ladder.id, HOUSE_OWNER) if bot.name == VISITOR and not bot.retired
    ]
    for name in dict.fromkeys([*ladder.named_house, *visitors]):
        await _enter_house_bot(store, ladder, name)


async def retire_unused_house(store: LadderStore, ladder: Ladder) -> None:
    for bot in await store.bots_of(ladder.id, HOUSE_OWNER):
        if bot.name not in ladder.named_house:
            await store.mark(ladder.id, bot.id, "retired")


async def _enter_house_bot(store: LadderStore, ladder: Ladder, name: str) -> None:
    await store.enter(ladder, HOUSE_OWNER, name, VersionKind.HOUSE, find_bot(name).version)
