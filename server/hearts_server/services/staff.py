"""This module lets the organiser appoint a ladder's assistants, and read the log of who did what."""

from dataclasses import dataclass

from hearts_arena.text import checked_name, folded
from hearts_server.core.errors import NotFound, OverLimit
from hearts_server.core.model import Account, Action, Ladder, Role, TokenHolder, new_token
from hearts_server.ladder.ladders import Ladders
from hearts_server.services import Caller
from hearts_server.services.rights import Rights
from hearts_server.store.store import Store

MOST_ASSISTANTS = 200


@dataclass(frozen=True)
class Assistants:
    """These are the `names` of a ladder's assistants. `token` is that of one who has just been appointed, if any."""

    ladder: str
    names: list[str]
    token: str = ""


@dataclass(frozen=True)
class ActionList:
    """This is part of the log, with whom each action concerns. `older` asks for the next part, and is 0 at the end."""

    actions: list[tuple[Action, Account | None]]
    older: int


class Staffing:
    """This service is for the organiser alone."""

    def __init__(self, store: Store, rights: Rights, ladders: Ladders) -> None:
        self._store = store
        self._rights = rights
        self._ladders = ladders

    async def assistants(self, caller: Caller, ladder_name: str) -> Assistants:
        await self._rights.require_organiser(caller)
        return await self._listed(await self._parent(ladder_name))

    async def appoint(self, caller: Caller, ladder_name: str, name: str) -> Assistants:
        """This method makes a token for an assistant, in place of any that one of that name had there."""
        staff, ladder = await self._rights.require_organiser(caller), await self._parent(ladder_name)
        name, token = checked_name(name, "an assistant's name"), new_token()
        if len({*map(folded, await self._store.staff.assistants(ladder.id)), folded(name)}) > MOST_ASSISTANTS:
            raise OverLimit(f"a ladder has at most {MOST_ASSISTANTS} assistants: remove one first")
        # The name comes first, so that no token is ever good which the list would not show.
        await self._store.staff.add_assistant(ladder.id, name)
        await self._store.accounts.replace_token(_holder(ladder, name), None, token)
        await staff.did(f"made a token for the assistant {name}", ladder.name)
        return await self._listed(ladder, token)

    async def dismiss(self, caller: Caller, ladder_name: str, name: str) -> Assistants:
        staff, ladder = await self._rights.require_organiser(caller), await self._parent(ladder_name)
        if folded(name[:256]) not in map(folded, await self._store.staff.assistants(ladder.id)):
            raise NotFound(f"the ladder {ladder.name} has no assistant {name[:64]!r}")
        await self._store.accounts.replace_token(_holder(ladder, name), None, None)
        await self._store.staff.remove_assistant(ladder.id, name)
        await staff.did(f"removed the assistant {name}", ladder.name)
        return await self._listed(ladder)

    async def actions(self, caller: Caller, ladder_name: str, count: int, before: int = 0) -> ActionList:
        """This method returns the newest actions before a microsecond.

        With no name it covers every ladder, and the name may be that of a deleted one.
        """
        await self._rights.require_organiser(caller)
        found = await self._store.staff.actions(count + 1, before, ladder_name[:256])
        actions, older = found[:count], found[count - 1].microsecond if found[count:] else 0
        accounts = await self._store.accounts.accounts({action.owner for action in actions})
        return ActionList([(action, accounts.get(action.owner)) for action in actions], older)

    async def _parent(self, name: str) -> Ladder:
        return (await self._ladders.get_parent(name)).settings

    async def _listed(self, ladder: Ladder, token: str = "") -> Assistants:
        return Assistants(ladder.name, await self._store.staff.assistants(ladder.id), token)


def _holder(ladder: Ladder, name: str) -> TokenHolder:
    return TokenHolder(Role.ASSISTANT, ladder=ladder.id, assistant=name)
