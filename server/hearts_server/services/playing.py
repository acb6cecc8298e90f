"""This module lets owners connect remote bots to a ladder, and disconnects those whose tokens are revoked."""

import asyncio
import logging
from collections import deque
from contextlib import suppress

from hearts_arena.v1 import referee_pb2 as pb
from hearts_server.core.directory import shown_owner, shown_seat
from hearts_server.core.errors import Unauthenticated, Unavailable
from hearts_server.core.model import VersionKind
from hearts_server.ladder.admission import EntryPermit, checked_bot_name
from hearts_server.ladder.ladders import Ladders
from hearts_server.referee.referee import Referee
from hearts_server.referee.session import Admission, Session
from hearts_server.services import Caller
from hearts_server.services.rights import Rights
from hearts_server.store.store import Store

STREAMS_PER_OWNER = 64
_REVOCATION_SECONDS = 0.5
_log = logging.getLogger(__name__)


class Playing:
    """This service is the referee's `Lobby` for remote bots."""

    def __init__(self, store: Store, rights: Rights, ladders: Ladders, referee: Referee) -> None:
        self._store = store
        self._rights = rights
        self._ladders = ladders
        self._referee = referee

    async def admit(self, token: str, hello: pb.Hello) -> Admission:
        if self._ladders.is_stopping:
            raise Unavailable("this node is shutting down")
        # The bot is looked up under the token's owner, so there is no way to name another's.
        holder = await self._rights.identify_owner(Caller(token))
        person = await self._store.accounts.owner(holder.owner)
        ladder = await self._rights.ladder_for(holder, hello.ladder)
        settings, name = ladder.settings, checked_bot_name(hello.bot)
        permit = await EntryPermit.now(self._store, settings, person)
        entry = await permit.enter(name, VersionKind.REMOTE, hello.version)
        await self._store.version_details.save(settings.id, entry.version.id, hello.params)
        if entry.benched_for:
            ladder.queue.bench(entry.version.id, entry.benched_for)
        # The directory may not know the version yet, when its first game starts.
        owner, members = permit.membership.owner, await self._store.accounts.accounts(permit.membership.members)
        people = [account.person for account in members.values()]
        identity = shown_seat(shown_owner(owner, people), entry.bot, entry.version, people)
        _log.info("bot connected", extra={"owner": person.name, "bot": name, "version": hello.version})
        return Admission(
            identity,
            settings.terms,
            settings.games_per_owner,
            settings.name,
            owner.id,
            entry.bot.id,
            entry.revision,
            max_streams=STREAMS_PER_OWNER,
            ladder_id=settings.id,
            person=person.id,
        )

    def changed(self, session: Session) -> None:
        self._ladders.session_changed(session)

    async def expel_revoked(self) -> None:
        """This method watches for revoked tokens, and ends their streams."""
        # Each change is acted on twice, in case a bot was being let in at that very moment.
        recent = deque([0, 0], maxlen=2)
        while True:
            await asyncio.sleep(_REVOCATION_SECONDS)
            with suppress(Unavailable):
                if (revocations := await self._store.accounts.revocations()) != recent[0]:
                    for digest in await self._store.accounts.revoked_among(self._referee.token_digests):
                        self._referee.expel(digest, Unauthenticated("this token has been replaced or revoked"))
                recent.append(revocations)
