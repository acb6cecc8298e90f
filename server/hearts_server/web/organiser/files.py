"""This module takes a class list from the organiser's browser, and hands over invites and grades as files."""

import asyncio
import base64

from starlette.requests import Request

from hearts_arena.errors import UserError
from hearts_arena.text import printable
from hearts_server.core.errors import Unavailable
from hearts_server.core.model import Person
from hearts_server.services.contest import Contest
from hearts_server.services.grades import Grade
from hearts_server.services.rosters import Loading, Row
from hearts_server.spreadsheets.class_list import Reading, read_class_list
from hearts_server.spreadsheets.columns import Titles
from hearts_server.spreadsheets.reports import GradeLine, InviteLine, grade_columns, grade_row, invites_csv
from hearts_server.spreadsheets.sheets import MOST_BYTES
from hearts_server.spreadsheets.writing import as_csv, as_xlsx
from hearts_server.web.organiser.overview import Overview
from hearts_server.web.requests import caller_of, ladder_name, small_body
from hearts_server.web.responses import Body, as_json

_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


class Files:
    """Each method of this class is one route. `app.py` has their paths."""

    def __init__(self, overview: Overview, contest: Contest) -> None:
        self._overview = overview
        self._contest = contest

    async def roster(self, request: Request) -> Body:
        """This method answers organiser.js, with the part of the page that says what the list does, and any invites."""
        caller, query = caller_of(request), request.query_params
        await self._contest.rosters.require_right(caller)
        file = printable(query.get("file", "")[:200]) or "the file"
        has_teams = bool(query.get("teams") or query.get("team_column"))
        names = [title for title in query.get("name_column", "").split("+") if title.strip()]
        titles = Titles(names, *(query.get(f"{each}_column") or None for each in ("id", "email", "team", "status")))
        reading = Reading(
            titles=titles,
            sheet=query.get("sheet") or None,
            encoding=query.get("encoding") or None,
            with_teams=has_teams,
        )
        found = await asyncio.to_thread(read_class_list, file, await small_body(request, MOST_BYTES), reading)
        rows = [Row(each.line, each.name, Person(each.student_id, each.email), each.team) for each in found.people]
        how = Loading(
            new_tokens=bool(query.get("new_tokens")), with_teams=has_teams, preview=not query.get("confirmed")
        )
        try:
            loaded = await self._contest.rosters.load(caller, ladder_name(request), rows, how)
        except Unavailable:
            raise
        except UserError as error:
            raise type(error)(f"{file}: {error}") from None
        invites = [
            InviteLine(each.account.owner.name, *each.account.person, f"hearts login {invite}", each.token, link)
            for each in loaded.enrolments
            if each.token
            for invite, link in [self._overview.address.invite_for(request, each.token, loaded.ladder.name)]
        ]
        values = {"loaded": loaded, "how": how, "remarks": found.remarks, "invites": invites}
        shown = await self._overview.render("organiser/roster.html", request, **values)
        csv = base64.b64encode(invites_csv(invites)).decode() if invites else ""
        return as_json({"html": shown.content.decode(), "invites": csv}).private()

    async def grades(self, request: Request) -> Body:
        sheet = await self._contest.grades.sheet(caller_of(request), ladder_name(request))
        columns = grade_columns(sheet.house_bots)
        rows = [grade_row(_line(each), sheet.house_bots) for each in sheet.grades]
        if request.query_params.get("as") == "xlsx":
            return Body(await asyncio.to_thread(as_xlsx, columns, rows), _XLSX, "grades.xlsx").private()
        return Body(as_csv(columns, rows), "text/csv", "grades.csv").private()


def _line(grade: Grade) -> GradeLine:
    owner, bot = grade.account.owner, grade.bot
    counts = {name: getattr(bot.totals, name) for name in ("faults", "forfeits", "missed")} if bot else {}
    return GradeLine(
        *(owner.name, *grade.account.person, owner.alias, grade.status, grade.team, grade.note),
        figures=vars(bot.standing) | counts if bot else {},
        against_house=bot.against_house if bot else (),
    )
