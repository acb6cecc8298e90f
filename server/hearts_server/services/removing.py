"""This module lets the organiser drop a person from a ladder, delete a ladder, and erase a person.

Each call can first say what it would remove. A node finishes any removal that was interrupted, on whichever node.
"""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from hearts_arena.text import count
from hearts_server.core.errors import NotFound, NotPossible, Unavailable
from hearts_server.core.model import DEFAULT_LADDER, HOUSE_OWNER, Account, Ladder, Owner
from hearts_server.core.wording import size_in_words
from hearts_server.ladder.ladders import Ladders
from hearts_server.services import Caller, erasing
from hearts_server.services.finding import find_person
from hearts_server.services.rights import Rights
from hearts_server.store.removals import Job, Removed
from hearts_server.store.store import Store
from hearts_server.system.lifetime import Background

_NOTICE_SECONDS = 1.0  # By then every node has stopped writing for what was removed...
_LAST_SWEEP_SECONDS = 30.0  # ...unless it was held up, which a second sweep makes good.
_LOOK_SECONDS = 5.0
_log = logging.getLogger(__name__)


@dataclass
class Removal:
    """A removal counts what goes, and `description` says it in sentences. A ladder's has no `account`."""

    account: Account | None = None
    ladders: list[str] = field(default_factory=list)
    bots: int = 0
    uploads: int = 0
    upload_bytes: int = 0
    games: int = 0
    description: list[str] = field(default_factory=list)

    @property
    def uploads_in_words(self) -> str:
        return count(self.uploads, "upload") + (f" ({size_in_words(self.upload_bytes)})" if self.uploads else "")


class Removing:
    """This service is for the organiser alone."""

    def __init__(self, store: Store, rights: Rights, ladders: Ladders, tasks: Background) -> None:
        self._store = store
        self._rights = rights
        self._ladders = ladders
        self._tasks = tasks
        self._running: dict[Job, asyncio.Task[bool]] = {}

    async def drop(self, caller: Caller, ladder_name: str, owner_name: str, *, plan_only: bool) -> Removal:
        staff = await self._rights.require_organiser(caller)
        ladder = (await self._ladders.get_parent(ladder_name)).settings
        account = await find_person(self._store, owner_name, ladder)
        if ladder.id not in (place.ladder_id for place in await self._store.rosters.places_of(account.owner.id)):
            raise NotFound(f"{account.title} is not on the ladder {ladder.name}")
        removal = Removal(account, [ladder.name])
        kept = await self._count_own(removal, ladder, account.owner)
        removal.description = [
            f"This takes {account.title} off the ladder {ladder.name}, and out of its finals and grades.",
            *(
                kept
                or [f"It retires {count(removal.bots, 'bot')}, and deletes their logs and {removal.uploads_in_words}."]
            ),
            "Their games still count for the others, and they keep their account.",
            *["The ladder is not members-only, so they can enter it again."] * (not ladder.members_only),
        ]
        if not plan_only:
            await erasing.leave(self._store, ladder, account.owner)
            await staff.did("dropped a person", ladder.name, account.owner)
            await self._ladders.read_all()
        return removal

    async def erase(self, caller: Caller, owner_name: str, *, plan_only: bool) -> Removal:
        staff = await self._rights.require_organiser(caller)
        account = await find_person(self._store, owner_name, erased_too=True)
        places = {place.ladder_id for place in await self._store.rosters.places_of(account.owner.id)}
        ladders = [ladder for ladder in await self._store.ladders.all() if ladder.id in places]
        removal = Removal(account, [ladder.name for ladder in ladders])
        kept = [line for ladder in ladders for line in await self._count_own(removal, ladder, account.owner)]
        removal.description = [
            f"This erases {account.title} from the whole server: their name, alias, student id, address and token.",
            f"It retires {count(removal.bots, 'bot')}, and deletes their logs, notes and {removal.uploads_in_words}.",
            *kept,
            f"Their games still count for the others. Results and records will call them {account.owner.neutral_name}.",
            "The nodes' own logs, and backups and other files from before now, are not changed.",
        ]
        if not plan_only:
            await self._store.removals.begin_erasing(account.owner.id)
            await staff.did("erased a person", owner=account.owner)
            await self._finish([Job(Removed.OWNER, account.owner.id)])
        return removal

    async def delete(self, caller: Caller, name: str, *, plan_only: bool) -> Removal:
        staff, ladder = await self._rights.require_organiser(caller), (await self._ladders.get(name)).settings
        if ladder.name == DEFAULT_LADDER:
            raise NotPossible(f"the ladder {DEFAULT_LADDER} cannot be deleted, since commands use it by default")
        everywhere = await self._store.ladders.all()
        if any(each.running_finals == ladder.name for each in everywhere):
            raise NotPossible(f"the finals {ladder.name} are running: cancel them first")
        family = [ladder, *(each for each in everywhere if each.finals and each.finals.of == ladder.name)]
        removal = await self._count_all(family)
        if not plan_only:
            await self._store.removals.delete_ladder(ladder)
            await staff.did(f"deleted the ladder, with {count(removal.games, 'game')}", ladder.name)
            await self._finish([Job(Removed.LADDER, each.id) for each in family])
        return removal

    async def run(self) -> None:
        while True:
            with suppress(Unavailable):
                for job, is_last in (await self._store.removals.due_jobs()).items():
                    await self._start(job, is_last)
            await asyncio.sleep(_LOOK_SECONDS)

    async def _count_own(self, removal: Removal, ladder: Ladder, person: Owner) -> list[str]:
        """This method counts the bots and uploads that go with a person, or else says that their team keeps them."""
        membership = await self._store.rosters.membership(ladder.id, person)
        if len(membership.members) > 1:
            return [f"Their team on {ladder.name}, {membership.owner.name}, keeps its bots and their code."]
        sizes = await self._store.uploads.sizes(ladder.id)
        kept = await self._store.uploads.kept(ladder.id, membership.owner.id)
        bots = await self._store.ladders.bots_of(ladder.id, membership.owner.id)
        removal.bots += sum(not bot.retired for bot in bots)
        removal.uploads += len(kept)
        removal.upload_bytes += sum(sizes.get(version, 0) for version in kept)
        return []

    async def _count_all(self, family: Sequence[Ladder]) -> Removal:
        ladder, *finals = family
        sizes = {
            version: size for each in family for version, size in (await self._store.uploads.sizes(each.id)).items()
        }
        bots = (await self._store.ladders.directory(ladder)).bots.values()
        removal = Removal(
            None, [each.name for each in family], sum(bot.owner != HOUSE_OWNER for bot in bots), len(sizes)
        )
        removal.upload_bytes = sum(sizes.values())
        removal.games = sum([await self._store.games.count(each.id) for each in family])
        its_finals = f", and its finals {', '.join(each.name for each in finals)}" if finals else ""
        games = f"the results and records of {count(removal.games, 'game')}"
        if ladder.finals is None:
            removal.description = [
                f"This deletes the ladder {ladder.name}{its_finals}.",
                f"That is {count(removal.bots, 'bot')}, {removal.uploads_in_words}, {games}, and all its logs.",
                "Its roster, teams and assistants go too. People keep their accounts.",
            ]
        else:
            removal.description = [f"This deletes the finals {ladder.name}: {games}. They will give no grades."]
        return removal

    async def _finish(self, jobs: Sequence[Job]) -> None:
        await self._ladders.read_all()
        # The work is the node's own, so it goes on if the caller stops waiting.
        if not all([await asyncio.shield(task) for task in [self._start(job, is_last=False) for job in jobs]]):
            raise Unavailable("the removal has begun, and the server will finish it by itself as soon as it can")
        await self._ladders.read_all()

    def _start(self, job: Job, is_last: bool) -> asyncio.Task[bool]:
        if job not in self._running:
            self._running[job] = self._tasks.start(self._sweep(job, is_last))
        return self._running[job]

    async def _sweep(self, job: Job, is_last: bool) -> bool:
        """This method returns False if the job has to be taken up again."""
        removals = self._store.removals
        try:
            await asyncio.sleep(_NOTICE_SECONDS)
            await (removals.purge(job.id) if job.kind is Removed.LADDER else erasing.erase(self._store, job.id))
            await (removals.end(job) if is_last else removals.sweep_again(job, _LAST_SWEEP_SECONDS))
            await removals.rewrite_files()
        except (Unavailable, NotFound):
            return False
        except Exception:  # The job is stored, so if it stopped this node it would stop every one that started.
            _log.exception("a removal failed, and will be tried again", extra={"job": str(job)})
            return False
        finally:
            del self._running[job]
        return True
