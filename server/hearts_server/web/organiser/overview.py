"""This module serves the staff's page of one ladder, with its forms, and the log of who did what."""

from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress

from starlette.requests import Request
from starlette.responses import Response

from hearts_arena.errors import UserError
from hearts_arena.text import folded
from hearts_server.core.errors import Forbidden, NotFound, Unauthenticated
from hearts_server.core.model import CLASS_PRESET, DEFAULT_LADDER, Role
from hearts_server.core.times import HOUR, length_in, moment_of, zone_named
from hearts_server.core.wording import about
from hearts_server.services.accounts import Accounts
from hearts_server.services.contest import Contest
from hearts_server.services.finals import FinalsReport, FinalsRequest
from hearts_server.services.ladders import DeadlineChange, SettingsChange
from hearts_server.services.progress import PersonProgress, Stage
from hearts_server.web.frame import Frame, Links
from hearts_server.web.requests import Form, caller_of, form_of, ladder_name, whole_number
from hearts_server.web.responses import Body, redirect
from hearts_server.web.server import explained
from hearts_server.web.signing_in import SigningIn

_ROWS_PER_PAGE = 100
_SAME_FILES = "identical files"


class Overview:
    """Each public method of this class that takes only a request is one route. `app.py` has their paths."""

    def __init__(self, frame: Frame, accounts: Accounts, contest: Contest, signing_in: SigningIn) -> None:
        self.address = frame.address
        self._frame = frame
        self._accounts = accounts
        self._contest = contest
        self._signing_in = signing_in

    async def page(self, request: Request) -> Body | Response:
        try:
            names = [each.name for each in await self._contest.ladders.reached(caller_of(request))]
        except (Unauthenticated, Forbidden):
            problem = "these pages are for the organiser and the assistants: sign in with your token or invite"
            return (await self._signing_in.page_saying(request, problem, Form())).private(403)
        if not ladder_name(request):
            name = max(names, key=lambda each: (each != DEFAULT_LADDER, each), default=DEFAULT_LADDER)
            return redirect(Links(name).own("/organiser"))
        return await self.shown(request)

    async def finals(self, request: Request) -> Body:
        """This method gives the part of the page that keeps itself up to date while finals run."""
        return await self.render(
            "organiser/finals.html", request, finals=await self._finals(request), plan=None, typed=Form()
        )

    async def log(self, request: Request) -> Body:
        name = "" if request.query_params.get("all") else ladder_name(request)
        before = whole_number(request, "before", 0)
        found = await self._contest.staffing.actions(caller_of(request), name, _ROWS_PER_PAGE, before)
        values = {"actions": found.actions, "older": found.older, "before": before, "everywhere": int(not name)}
        return await self.render("organiser/log.html", request, **values)

    async def create(self, request: Request) -> Body | Response:
        async def made(form: Form) -> Response:
            is_closed = bool(form["members_only"])
            change = SettingsChange(
                **(CLASS_PRESET if form["preset"] else {}),
                is_private=is_closed,
                members_only=is_closed,
                description=form["description"],
                contact=form["contact"],
            )
            report = await self._contest.ladders.create(caller_of(request), form["name"], change)
            return redirect(Links(report.settings.name).own("/organiser"))

        return await self.carry_out(request, made, self.shown)

    async def set_deadline(self, request: Request) -> Body | Response:
        async def changed(form: Form) -> None:
            change = deadline_change(form, form["zone"])
            await self._contest.ladders.set_deadline(caller_of(request), ladder_name(request), "", change)

        return await self.carry_out(request, changed, self.shown)

    async def change_finals(self, request: Request) -> Body | Response:
        """Starting takes two steps, of which the first shows the plan."""

        async def changed(form: Form) -> Body | None:
            caller, name, finals = caller_of(request), ladder_name(request), self._contest.finals
            if form["do"] == "cancel":
                await finals.cancel(caller, name)
                return None
            hours = length_in(form["hours"], HOUR) if form["hours"].strip() else None
            wanted = FinalsRequest(games_each=form.number("games") or None, hours=hours)
            report = await finals.start(caller, name, wanted, plan_only=form["do"] != "start")
            return None if form["do"] == "start" else await self.shown(request, plan=report, typed=form)

        return await self.carry_out(request, changed, self.shown)

    async def change_staff(self, request: Request) -> Body | Response:
        async def changed(form: Form) -> Body | None:
            change = self._contest.staffing.dismiss if form["remove"] else self._contest.staffing.appoint
            now = await change(caller_of(request), ladder_name(request), form["assistant"])
            if not now.token:
                return None
            invite, link = self.address.invite_for(request, now.token, now.ladder)
            return await self.shown(request, invited={"name": form["assistant"], "invite": invite, "link": link})

        return await self.carry_out(request, changed, self.shown)

    async def carry_out(
        self,
        request: Request,
        change: Callable[[Form], Awaitable[Body | Response | None]],
        show: Callable[..., Awaitable[Body]],
        then: str = "",
    ) -> Body | Response:
        """This method carries out a form. Unless `change` has an answer, it goes on to `then` or to the overview.

        If the form is refused, it shows the form's page again, with the reason and with what was typed.
        """
        await self._contest.ladders.reached(caller_of(request))
        form = await form_of(request)
        try:
            return await change(form) or redirect(
                then or Links(ladder_name(request) or DEFAULT_LADDER).own("/organiser")
            )
        except UserError as error:
            status, problem = explained(error)
            return (await show(request, problem=problem, typed=form)).private(status)

    async def render(self, template: str, request: Request, **values: object) -> Body:
        holder, ladder = await self._accounts.holder(caller_of(request)), await self._frame.ladder_to_enter(request)
        is_organiser = holder is not None and holder.role is Role.ORGANISER
        return self._frame.page(template, request, ladder, is_organiser=is_organiser, about=about, **values).private()

    async def shown(self, request: Request, **values: object) -> Body:
        caller, contest, query = caller_of(request), self._contest, request.query_params
        progress = await contest.progress.of(caller, ladder_name(request))
        name, people = progress.ladder.name, progress.people
        counts = Counter(group for each in people for group in _groups_of(each))
        only, sought = query.get("only", ""), folded(query.get("find", "")[:256])
        people = [each for each in people if only in ("", *_groups_of(each)) and sought in _searched(each)]
        pages = max(1, -(-len(people) // _ROWS_PER_PAGE))
        current = min(whole_number(request, "page", 1), pages)
        shown: dict[str, object] = {"problem": "", "typed": Form(), "plan": None, "invited": None}
        with suppress(Forbidden):  # An assistant has no part in these.
            shown["assistants"] = (await contest.staffing.assistants(caller, name)).names
            shown["finals"] = await self._finals(request)
            shown["late"] = await contest.grades.late_work(caller, name)
        return await self.render(
            "organiser/overview.html",
            request,
            ladders=[(each.name, Links(each.name)) for each in await contest.ladders.reached(caller)],
            everyone=len(progress.people),
            counts=[(group, counts[group]) for group in (*Stage, _SAME_FILES) if counts[group]],
            people=people[(current - 1) * _ROWS_PER_PAGE : current * _ROWS_PER_PAGE],
            only=only,
            find=query.get("find", "")[:256],
            page=current,
            pages=pages,
            extensions=(await contest.ladders.set_deadline(caller, name, "", DeadlineChange())).extensions,
            **shown | values,
        )

    async def _finals(self, request: Request) -> FinalsReport | None:
        try:
            return await self._contest.finals.status(caller_of(request), ladder_name(request))
        except NotFound:
            return None


def deadline_change(form: Form, zone_name: str) -> DeadlineChange:
    if form["remove"]:
        return DeadlineChange(remove=True)
    zone = zone_named(zone_name)
    return DeadlineChange(moment_of(form["when"], zone), zone.key)


def _groups_of(row: PersonProgress) -> list[str]:
    return [row.stage, *[_SAME_FILES] * bool(row.same_files_as)]


def _searched(row: PersonProgress) -> str:
    return folded(" ".join([row.account.owner.name, row.account.owner.alias, *row.account.person, row.team]))
