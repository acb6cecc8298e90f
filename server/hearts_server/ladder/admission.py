"""This module decides which bots a ladder lets in, house bots included, and which connected ones it must send away."""

import time
from typing import Self

from hearts_arena.errors import UserError
from hearts_arena.loading.source import HOUSE, find_bot
from hearts_arena.text import checked_name, folded
from hearts_server.core.errors import Forbidden, NotPossible
from hearts_server.core.model import HOUSE_OWNER, VISITOR, Directory, Ladder, VersionKind
from hearts_server.core.wording import moment_in
from hearts_server.store.ladders import Entry, Frozen, LadderStore
from hearts_server.store.uploads import Staged

BANNED = "the organiser has banned this owner"


def checked_bot_name(text: str) -> str:
    name = checked_name(text, "a bot's name")
    if folded(name).startswith(HOUSE):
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


def reason_to_leave(ladder: Ladder, directory: Directory, bot_id: str) -> UserError | None:
    """This function returns the error with which a connected remote bot must be sent away, or None if it may stay."""
    bot = directory.bots[bot_id]
    if directory.is_barred(bot):
        return Forbidden(f"the organiser has disqualified {bot.name}" if bot.disqualified else BANNED)
    if bot.retired:
        return Forbidden(f"{bot.name} has been retired. Connecting it again brings it back")
    return None if ladder.takes_remote else NotPossible(why_not_taken(ladder, VersionKind.REMOTE))


class EntryPermit:
    """A permit is what a ladder allowed one owner to enter at one moment.

    An upload that arrives before the deadline keeps its permit, and so may enter after its trial.
    """

    def __init__(self, store: LadderStore, ladder: Ladder, owner_id: str) -> None:
        self._store = store
        self._ladder = ladder
        self._owner_id = owner_id
        self._too_late = ""
        if ladder.deadline is not None and time.time() >= (at := ladder.deadline.of(owner_id)):
            self._too_late = (
                f"the deadline of the ladder {ladder.name} passed on {moment_in(at, ladder.deadline.zone)}, so its "
                "bots stay as they are. The organiser can extend it"
            )

    @classmethod
    async def now(cls, store: LadderStore, ladder: Ladder, owner_id: str) -> Self:
        """This method reads the ladder's settings from the store, so that a change holds at once on every node."""
        return cls(store, await store.named(ladder.name) or ladder, owner_id)

    def require_open(self, kind: VersionKind | None = None) -> None:
        if refusal := why_not_taken(self._ladder, kind) or self._too_late:
            raise NotPossible(refusal)

    async def enter(self, bot: str, kind: VersionKind, label: str, staged: Staged | None = None) -> Entry:
        """This method enters a version of a bot. Past the deadline, only the bot's active version gets in."""
        if refusal := why_not_taken(self._ladder, kind):
            raise NotPossible(refusal)
        try:
            return await self._store.enter(
                self._ladder, self._owner_id, bot, kind, label, staged, is_frozen=bool(self._too_late)
            )
        except Frozen:
            raise NotPossible(self._too_late) from None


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
