"""This module serves an owner's own pages: their bots and versions, the editor, and the logs."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass
from itertools import count, groupby

from starlette.requests import Request
from starlette.responses import Response

from hearts_arena.errors import UserError
from hearts_arena.loading.archive import MAX_PACKED_BYTES
from hearts_arena.text import folded, with_params
from hearts_server.core.errors import Unauthenticated
from hearts_server.core.model import Bot, LogEntry, Membership, Owner
from hearts_server.rating.standings import Standing
from hearts_server.services import Caller
from hearts_server.services.accounts import Accounts
from hearts_server.services.bots import BotName, Bots, OwnedVersion
from hearts_server.services.reports import GameReport
from hearts_server.services.unrated import ID_LENGTH
from hearts_server.services.uploading import MAIN_FILE, MAX_NOTE, OpenFile, Uploading, VersionFile
from hearts_server.services.watching import WatchedLadder, Watching
from hearts_server.system.installation import bundled
from hearts_server.web.frame import Frame, Links
from hearts_server.web.requests import Form, caller_of, form_of, ladder_name, whole_number
from hearts_server.web.responses import Body, redirect
from hearts_server.web.server import explained
from hearts_server.web.signing_in import SigningIn, invited_ladder
from hearts_server.web.uploads import version_file

_FIRST_NAME = "mybot"
_ENTRIES_PER_PAGE = 100
_QUICK_SECONDS = 120  # For so long after a version is entered, its page is refreshed often.


@dataclass(frozen=True)
class _OwnBot:
    """This is one bot with its `versions`, newest first. `current` is the one that is active, or was last."""

    bot: Bot
    current: OwnedVersion
    versions: list[OwnedVersion]
    standing: Standing | None
    latest_game: GameReport | None


class OwnPages:
    """Each public method of this class is one route. `app.py` has their paths."""

    def __init__(
        self,
        frame: Frame,
        accounts: Accounts,
        watching: Watching,
        bots: Bots,
        uploading: Uploading,
        signing_in: SigningIn,
    ) -> None:
        self._frame = frame
        self._accounts = accounts
        self._watching = watching
        self._bots = bots
        self._uploading = uploading
        self._signing_in = signing_in

    async def me(self, request: Request) -> Body | Response:
        if (holder := await self._accounts.holder(caller_of(request))) and not holder.owner:
            return redirect("/organiser")
        try:
            await self._accounts.own(caller_of(request))
        except Unauthenticated as error:
            return await self._signing_in.page_saying(request, str(error) if caller_of(request).session else "", Form())
        if not ladder_name(request) and (invited := invited_ladder(request)):
            # The ladder of last term's invite may be gone, or closed to them.
            is_open = invited in (each.name for each in await self._watching.ladders(caller_of(request)))
            return redirect(Links(invited if is_open else await self._accounts.home_ladder(caller_of(request))).own())
        return await self._me(request, "")

    async def bots(self, request: Request) -> Body:
        """This method gives the part of /me that keeps itself up to date."""
        membership, ladder = await self._membership(request)
        values = _bots_values(membership, ladder, await self._own_bots(request, ladder))
        return self._frame.page("own_bots.html", request, ladder, **values).private()

    async def logs(self, request: Request) -> Body:
        ladder, query = await self._frame.ladder_to_enter(request), request.query_params
        name, faults_only = BotName(ladder.settings.name, bot=query.get("bot", "")), bool(query.get("faults"))
        await self._accounts.own(caller_of(request))
        bot, entries = await self._bots.log(caller_of(request), name, faults_only=faults_only)
        before = whole_number(request, "before", 0)
        entries = [each for each in entries if not before or each[0].microsecond < before]
        shown = entries[:_ENTRIES_PER_PAGE]
        groups: dict[tuple[int, str], list[LogEntry]] = {(number, entry.game): [] for entry, number in shown}
        for entry, number in reversed(shown):
            groups[number, entry.game].append(entry)
        return self._frame.page(
            "logs.html",
            request,
            ladder,
            bot=bot,
            groups=groups,
            faults_only=faults_only,
            is_first_page=not before,
            older=shown[-1][0].microsecond if len(entries) > len(shown) else 0,
            unrated_id_length=ID_LENGTH,
        ).private()

    async def activate(self, request: Request) -> Body | Response:
        return await self._change(
            request, lambda caller, name, form: self._bots.activate(caller, name, form.number("version"))
        )

    async def retire(self, request: Request) -> Body | Response:
        return await self._change(request, lambda caller, name, form: self._bots.retire(caller, name))

    async def alias(self, request: Request) -> Body | Response:
        return await self._change(
            request, lambda caller, name, form: self._accounts.set_alias(caller, "", form["alias"])
        )

    async def _change(
        self, request: Request, change: Callable[[Caller, BotName, Form], Awaitable[object]]
    ) -> Body | Response:
        """This method carries out a form of /me, and shows that page again with any refusal."""
        await self._accounts.own(caller := caller_of(request))
        form, ladder = await form_of(request), await self._frame.ladder_to_enter(request)
        try:
            await change(caller, BotName(ladder.settings.name, bot=form["bot"]), form)
        except UserError as error:
            status, problem = explained(error)
            return (await self._me(request, problem)).private(status)
        return redirect(self._frame.links(request, ladder).own())

    async def _me(self, request: Request, problem: str) -> Body:
        membership, ladder = await self._membership(request)
        own = await self._own_bots(request, ladder)
        hosting = await self._uploading.hosting(caller_of(request), ladder.settings.name)
        return self._frame.page(
            "me.html",
            request,
            ladder,
            problem=problem,
            tabs=[(each, links) for each, links in await self._frame.tabs(request, ladder) if each.finals is None],
            why_no_uploads=hosting if isinstance(hosting, str) else "",
            libraries=() if isinstance(hosting, str) else sorted(hosting[0].libraries, key=folded),
            editor=await self._editor(request, membership.person, ladder, own),
            max_note=MAX_NOTE,
            max_bytes=MAX_PACKED_BYTES,
            **_bots_values(membership, ladder, own),
        ).private()

    async def _membership(self, request: Request) -> tuple[Membership, WatchedLadder]:
        await self._accounts.own(caller_of(request))
        ladder = await self._frame.ladder_to_enter(request)
        return await self._watching.membership(caller_of(request), ladder), ladder

    async def _own_bots(self, request: Request, ladder: WatchedLadder) -> list[_OwnBot]:
        """This method lists an owner's bots, with those that play first."""
        found = []
        owned = await self._bots.versions(caller_of(request), BotName(ladder.settings.name))
        for bot, group in groupby(reversed(owned), lambda each: each.bot):
            versions, latest = list(group), (await ladder.games(1, bot_id=bot.id)).games
            current = next(each for each in versions if each.version.id == bot.active)
            found.append(_OwnBot(bot, current, versions, ladder.standings.by_bot.get(bot.id), next(iter(latest), None)))
        return sorted(found, key=lambda each: (not each.current.is_active, -each.current.version.created))

    async def _editor(
        self, request: Request, owner: Owner, ladder: WatchedLadder, own: list[_OwnBot]
    ) -> dict[str, object]:
        """This method returns what editor.js reads: the file asked for, or else the newest upload, or the starter."""
        wanted = version_file(request)
        newest = next((each.current for each in own if each.current.is_active and each.current.has_files), None)
        if newest and not wanted.number and "starter" not in request.query_params:
            wanted = VersionFile(newest.bot.name, newest.version.number, "")
        if wanted.number:
            name, opened = wanted.bot, await self._uploading.open_file(caller_of(request), ladder.settings.name, wanted)
        else:
            taken, names = (
                {folded(each.bot.name) for each in own},
                (f"{_FIRST_NAME}{n if n > 1 else ''}" for n in count(1)),
            )
            name = next(each for each in names if each not in taken)
            opened = OpenFile(MAIN_FILE, bundled("examples/starter.py").read_text(encoding="utf-8"), [MAIN_FILE])
        base = {"bot": wanted.bot, "version": wanted.number, "file": opened.name} if wanted.number else None
        return {"owner": owner.id, "ladder": ladder.settings.name, "bot": name, "base": base, "file": asdict(opened)}


def _bots_values(membership: Membership, ladder: WatchedLadder, own: list[_OwnBot]) -> dict[str, object]:
    deadline = ladder.settings.deadline
    rows = [each.standing for each in own if each.standing]
    return {
        "owner": membership.person,
        "team": membership.owner.name if membership.owner.is_team else "",
        "own": own,
        "online": {row.bot_id for row, is_online in zip(rows, ladder.online(rows), strict=True) if is_online},
        "owners_online": ladder.owners_online(),
        "own_deadline": deadline and {"at": deadline.of(membership.members), "zone": deadline.zone},
        "can_upload": ladder.can_upload_here,
        "is_fresh": any(time.time() - each.current.version.created < _QUICK_SECONDS for each in own),
        "with_params": with_params,
    }
