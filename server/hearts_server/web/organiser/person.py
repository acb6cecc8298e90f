"""This module serves the staff's page of one person: their progress, versions, log, invite and extension."""

from contextlib import suppress

from starlette.requests import Request
from starlette.responses import Response

from hearts_server.core.errors import NotFound
from hearts_server.core.model import DEFAULT_LADDER, LogEntry
from hearts_server.services.bots import BotName, Bots
from hearts_server.services.contest import Contest
from hearts_server.services.ladders import DeadlineChange
from hearts_server.web.frame import Links
from hearts_server.web.organiser.overview import Overview, deadline_change
from hearts_server.web.requests import Form, caller_of, ladder_name
from hearts_server.web.responses import Body

_ENTRIES_SHOWN = 50


class PersonPage:
    """Each public method of this class is one route, for the person whose id is `owner` in its query."""

    def __init__(self, overview: Overview, contest: Contest, bots: Bots) -> None:
        self._overview = overview
        self._contest = contest
        self._bots = bots

    async def page(self, request: Request) -> Body:
        return await self._shown(request)

    async def replace_invite(self, request: Request) -> Body | Response:
        async def issued(form: Form) -> Body:
            new = await self._contest.people.issue_token(caller_of(request), _owner(request), ladder_name(request))
            invite, link = self._overview.address.invite_for(request, new.token, new.ladder)
            return await self._shown(request, invited={"name": new.account.owner.name, "invite": invite, "link": link})

        return await self._overview.carry_out(request, issued, self._shown)

    async def extend(self, request: Request) -> Body | Response:
        async def extended(form: Form) -> None:
            caller, name, ladders = caller_of(request), ladder_name(request), self._contest.ladders
            deadline = (await ladders.set_deadline(caller, name, "", DeadlineChange())).ladder.deadline
            await ladders.set_deadline(
                caller, name, _owner(request), deadline_change(form, deadline.zone if deadline else "UTC")
            )

        then = Links(ladder_name(request) or DEFAULT_LADDER).own("/organiser/person", owner=_owner(request))
        return await self._overview.carry_out(request, extended, self._shown, then)

    async def drop(self, request: Request) -> Body | Response:
        async def dropped(form: Form) -> Body | None:
            removing, asks = self._contest.removing, not form["confirmed"]
            removal = await removing.drop(caller_of(request), ladder_name(request), _owner(request), plan_only=asks)
            return await self._shown(request, removal=removal) if asks else None

        return await self._overview.carry_out(request, dropped, self._shown)

    async def _shown(self, request: Request, **values: object) -> Body:
        caller, owner_id = caller_of(request), _owner(request)
        progress = await self._contest.progress.of(caller, ladder_name(request))
        if (row := next((each for each in progress.people if each.account.owner.id == owner_id), None)) is None:
            raise NotFound(f"that person is not on the ladder {progress.ladder.name}")
        name, versions, entries = BotName(progress.ladder.name, owner_id), [], dict[int, tuple[LogEntry, str]]()
        with suppress(NotFound):  # An assistant reaches only the roster, and those with a bot that plays.
            versions = await self._bots.versions(caller, name)
        for bot in {each.bot.id: each.bot.name for each in versions}.values() or [""]:
            with suppress(NotFound):
                _, found = await self._bots.log(caller, BotName(name.ladder, owner_id, bot))
                entries |= {
                    e.microsecond: (e, f"{bot} v{number}" if number else "A refused upload") for e, number in found
                }
        log = [entries[moment] for moment in sorted(entries, reverse=True)[:_ENTRIES_SHOWN]]
        usual = {"problem": "", "typed": Form(), "invited": None, "removal": None}
        return await self._overview.render(
            "organiser/person.html", request, row=row, versions=versions, log=log, **usual | values
        )


def _owner(request: Request) -> str:
    if not (owner := request.query_params.get("owner", "")[:64]):
        raise NotFound("this address names nobody: choose a person from the ladder's list")
    return owner
