"""This module lets owners look after their bots: list versions, roll back, retire, download, and read logs.

The members of a team share its bots. The organiser may do the same for any owner, and may also disqualify a bot. An
assistant may list versions and read logs.
"""

import logging
from collections.abc import AsyncIterator
from dataclasses import dataclass

from hearts_arena.errors import UserError
from hearts_arena.text import folded
from hearts_server.core.directory import neutral_bot_name
from hearts_server.core.errors import NotFound, NotPossible
from hearts_server.core.model import Account, Bot, LogEntry, LogKind, Upload, Version, VersionKind
from hearts_server.ladder.admission import EntryPermit
from hearts_server.ladder.ladders import Ladders
from hearts_server.rating.standings import Rating, rating_of
from hearts_server.rating.tally import Totals
from hearts_server.services import Caller
from hearts_server.services.reports import numbered
from hearts_server.services.rights import Acting, Rights
from hearts_server.store.ladders import ArchiveMissing
from hearts_server.store.logs import refusals_of
from hearts_server.store.store import Store
from hearts_server.store.uploads import FILES_GONE
from hearts_server.store.version_details import VersionDetails

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BotName:
    """This names a bot. An empty part means the default ladder, the caller, or the owner's only bot."""

    ladder: str = ""
    owner: str = ""
    bot: str = ""


@dataclass(frozen=True)
class OwnedVersion:
    """This is a version as its owner sees it. It has no `rating` until it has played, and no files once `dropped`.

    Everyone else sees its bot under its `public_name`.
    """

    ladder: str
    bot: Bot
    version: Version
    totals: Totals
    rating: Rating | None
    dropped: bool
    details: VersionDetails
    sent_by: str
    public_name: str
    team: str

    @property
    def is_active(self) -> bool:
        return self.bot.active == self.version.id and not (self.bot.retired or self.bot.disqualified)

    @property
    def has_files(self) -> bool:
        return self.version.kind is VersionKind.UPLOADED and not self.dropped


@dataclass(frozen=True)
class Download:
    name: BotName
    upload: Upload
    chunks: AsyncIterator[bytes]


@dataclass(frozen=True)
class Disqualification:
    name: BotName
    account: Account
    changed: bool


class Bots:
    """This service reads bots from the store and not from a scoreboard, so a change shows at once on any node."""

    def __init__(self, store: Store, rights: Rights, ladders: Ladders) -> None:
        self._store = store
        self._rights = rights
        self._ladders = ladders

    async def versions(self, caller: Caller, name: BotName) -> list[OwnedVersion]:
        """This method lists the versions of one bot or, if no bot is named, of all the owner's bots."""
        return await self._versions(await self._open(caller, name, only_reads=True), name.bot)

    async def activate(self, caller: Caller, name: BotName, number: int) -> OwnedVersion:
        acting = await self._open(caller, name)
        found = await self.version_of(acting, name.bot, number)
        try:
            await (await self._permit(acting)).enter(found.bot.name, found.version.kind, found.version.label)
        except ArchiveMissing:
            raise NotPossible(
                f"the files of version {number} were dropped to make room for newer uploads. Submit the same files "
                "again, and it comes back with its rating"
            ) from None
        await acting.did(f"made version {number} of a bot active")
        return await self.version_of(acting, found.bot.name, number)

    async def retire(self, caller: Caller, name: BotName) -> OwnedVersion:
        """This method takes a bot off its ladder, and returns the version that was active."""
        acting = await self._open(caller, name)
        if not name.bot:
            raise UserError("say which bot to retire")
        bot = await self._bot(acting, name.bot)
        (await self._permit(acting)).require_open()
        await self._store.ladders.mark(acting.ladder.settings.id, bot.id, "retired")
        await acting.did("retired a bot")
        return next(each for each in await self._versions(acting, bot.name) if each.version.id == each.bot.active)

    async def uploaded(self, caller: Caller, name: BotName, number: int) -> OwnedVersion:
        """This method returns a version whose files the server has."""
        return await self._uploaded(await self._open(caller, name), name.bot, number)

    async def download(self, caller: Caller, name: BotName, number: int) -> Download:
        acting = await self._open(caller, name)
        found, ladder = await self._uploaded(acting, name.bot, number), acting.ladder.settings
        upload = await self._store.uploads.upload(ladder.id, found.version.id)
        return Download(
            BotName(ladder.name, acting.owner.name, found.bot.name), upload, self._store.uploads.chunks(upload)
        )

    async def log(
        self, caller: Caller, name: BotName, *, game_id: str = "", faults_only: bool = False
    ) -> tuple[str, list[tuple[LogEntry, int]]]:
        """This method returns a bot's name and log, newest entry first, each entry with its version's number.

        The entries of refused uploads have the number 0. If no bot is named, those of any name are among them.
        """
        acting = await self._open(caller, name, only_reads=True)
        refusals = await self._store.logs.read(refusals_of(acting.ladder.settings.id, acting.owner.id))
        found = [(entry, 0) for entry in refusals if folded(name.bot[:256]) in ("", folded(entry.version))]
        try:
            bot = await self._bot(acting, name.bot)
        except NotFound:
            if not found:
                raise
            bot_name = found[0][0].version
        else:
            numbers = {each.version.id: each.version.number for each in await self._versions(acting, bot.name)}
            entries, bot_name = await self._store.logs.read(bot.id), bot.name
            found += [(entry, numbers[entry.version]) for entry in entries if entry.version in numbers]
        return bot_name, [
            (entry, number)
            for entry, number in sorted(found, key=lambda each: -each[0].microsecond)
            if game_id in ("", entry.game) and (entry.kind is LogKind.FAULT or not faults_only)
        ]

    async def disqualify(self, caller: Caller, name: BotName, is_disqualified: bool) -> Disqualification:
        """This method lets the organiser disqualify a bot, or undo that, on a ladder and on all its finals.

        The log of results stays whole. This returns once this node's ratings show the change.
        """
        await self._rights.require_organiser(caller)
        acting = await self._open(caller, name)
        parent, person = acting.ladder.settings.parent_name, acting.membership.person
        bots = await self._store.ladders.bots_of(acting.ladder.settings.id, acting.owner.id)
        to_restore = [bot.name for bot in bots if bot.disqualified and not is_disqualified]
        bot = await self._bot(acting, name.bot or (to_restore[0] if len(to_restore) == 1 else ""))

        async def mark(ladder_name: str) -> None:
            ladder = await self._ladders.get(ladder_name)
            await self._store.ladders.mark(ladder.settings.id, bot.id, "disqualified", is_disqualified)
            await ladder.scoreboard.catch_up()

        await mark(parent)  # It goes first, so that finals which start meanwhile see the mark or are listed below.
        for each in await self._store.ladders.all():
            if each.finals is not None and each.finals.of == parent:
                await mark(each.name)
        _log.info("bot disqualified" if is_disqualified else "disqualification lifted", extra={"bot": bot.name})
        if has_changed := bot.disqualified != is_disqualified:
            await acting.did("disqualified a bot" if is_disqualified else "lifted a disqualification")
        account = await self._store.accounts.account(person.id)
        return Disqualification(BotName(parent, acting.owner.name, bot.name), account, has_changed)

    async def version_of(self, acting: Acting, name: str, number: int) -> OwnedVersion:
        owned = await self._versions(acting, (await self._bot(acting, name)).name)
        wanted = numbered([each.version for each in owned], owned[0].bot.name, number)
        return next(each for each in owned if each.version is wanted)

    async def _uploaded(self, acting: Acting, name: str, number: int) -> OwnedVersion:
        found = await self.version_of(acting, name, number)
        if found.version.kind is not VersionKind.UPLOADED:
            raise NotFound(f"version {number} of {found.bot.name} is remote, so the server has no files of it")
        if found.dropped:
            raise NotFound(FILES_GONE)
        return found

    async def _open(self, caller: Caller, name: BotName, *, only_reads: bool = False) -> Acting:
        return await self._rights.acting_on(caller, name.ladder, name.owner, only_reads=only_reads)

    async def _permit(self, acting: Acting) -> EntryPermit:
        return await EntryPermit.now(self._store, acting.ladder.settings, acting.membership.person, acting.sender)

    async def _bot(self, acting: Acting, name: str) -> Bot:
        """This method finds a bot by its name, or else by its id or by the name that the public sees."""
        owner, ladder = acting.owner, acting.ladder.settings
        bots = await self._store.ladders.bots_of(ladder.id, owner.id)
        if name:
            found = [bot for bot in bots if folded(bot.name) == folded(name[:256])]
            found = found or [bot for bot in bots if name in (bot.id, neutral_bot_name(bot))]
        else:
            found = [bot for bot in bots if not bot.retired] or bots
        if len(found) == 1:
            return found[0]
        if not bots:
            raise NotFound(f"{owner.name} has no bot on the ladder {ladder.name} yet")
        known = ", ".join(bot.name for bot in bots)
        if found:
            raise UserError(f"say which bot: {owner.name} has {known}")
        raise NotFound(f"{owner.name} has no bot {name[:64]!r} on this ladder, only {known}")

    async def _versions(self, acting: Acting, name: str) -> list[OwnedVersion]:
        ladders, board, owner_id = self._store.ladders, acting.ladder.scoreboard, acting.owner.id
        bots = [await self._bot(acting, name)] if name else await ladders.bots_of(board.ladder.id, owner_id)
        directory = board.directory
        if directory.revision != await ladders.revision(board.ladder.id):
            directory = await ladders.directory(board.ladder)
        kept = await self._store.uploads.kept(board.ladder.id, owner_id)
        versions = [(bot, version) for bot in bots for version in directory.versions_of(bot)]
        details = await self._store.version_details.read(board.ladder.id, [version.id for _, version in versions])

        def sent_by(version: Version) -> str:
            sender = directory.sender_of(version)
            is_known = acting.staff is not None or sender == acting.membership.person.id
            return directory.owners[sender].name if is_known else directory.owner_name(sender)

        return [
            OwnedVersion(
                board.ladder.name,
                bot,
                version,
                totals := board.totals_of(version.id),
                rating_of(board.estimates[version.id]) if totals.games and version.id in board.estimates else None,
                version.kind is VersionKind.UPLOADED and version.id not in kept,
                its_details,
                sent_by(version),
                directory.seat_of(version.id).bot,
                acting.owner.name if acting.owner.is_team else "",
            )
            for (bot, version), its_details in zip(versions, details, strict=True)
        ]
