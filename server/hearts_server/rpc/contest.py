"""This module translates the calls of contest.proto: rosters, deadlines, bans, finals and grades."""

from dataclasses import asdict

import grpc

from hearts_arena.v1 import bots_pb2, ladder_pb2
from hearts_arena.v1 import contest_pb2 as pb
from hearts_arena.v1.contest_pb2_grpc import add_ContestServiceServicer_to_server
from hearts_server.core.model import Person
from hearts_server.rpc.calls import Context, caller_of
from hearts_server.rpc.messages import account_message, bot_name_from, kind_message, next_page_token, page_of
from hearts_server.services.accounts import Accounts
from hearts_server.services.bots import Bots
from hearts_server.services.contest import Contest
from hearts_server.services.finals import FinalsReport, FinalsRequest
from hearts_server.services.grades import Grade
from hearts_server.services.ladders import DeadlineChange
from hearts_server.services.rosters import Loading, Row


class ContestService:
    """This service is for the staff."""

    def __init__(self, contest: Contest, accounts: Accounts, bots: Bots) -> None:
        self._accounts = accounts
        self._people = contest.people
        self._rosters = contest.rosters
        self._ladders = contest.ladders
        self._bots = bots
        self._finals = contest.finals
        self._grades = contest.grades

    def add_to(self, server: grpc.aio.Server) -> None:
        add_ContestServiceServicer_to_server(self, server)  # type: ignore[arg-type]

    async def UpdateJoining(self, request: pb.UpdateJoiningRequest, context: Context) -> pb.UpdateJoiningResponse:
        joining = await self._accounts.update_joining(
            caller_of(context),
            is_open=request.open if request.HasField("open") else None,
            code=request.code if request.HasField("code") else None,
            without_code=request.without_code,
        )
        return pb.UpdateJoiningResponse(
            open=joining.is_open, code=joining.code, needs_code=joining.needs_code, without_code=joining.without_code
        )

    async def LoadRoster(self, request: pb.LoadRosterRequest, context: Context) -> pb.LoadRosterResponse:
        rows = [Row(row.line, row.name, Person(row.student_id, row.email), row.team) for row in request.rows]
        how = Loading(new_tokens=request.new_tokens, with_teams=request.teams, preview=request.preview)
        loaded = await self._rosters.load(caller_of(context), request.ladder, rows, how)
        response = pb.LoadRosterResponse(ladder=loaded.ladder.name, missing=map(account_message, loaded.missing))
        for each in loaded.enrolments:
            response.enrolments.add(
                account=account_message(each.account),
                added=each.is_new,
                correction=each.correction,
                token=each.token,
                team=each.team,
            )
        return response

    async def ListOwners(self, request: pb.ListOwnersRequest, context: Context) -> pb.ListOwnersResponse:
        accounts, part = await self._people.all(caller_of(context)), page_of(request)
        token = next_page_token(part, len(accounts))
        return pb.ListOwnersResponse(accounts=map(account_message, accounts[part]), next_page_token=token)

    async def SetDeadline(self, request: pb.SetDeadlineRequest, context: Context) -> pb.SetDeadlineResponse:
        at = request.deadline.at if request.HasField("deadline") else None
        change = DeadlineChange(at, request.deadline.time_zone, request.remove)
        now = await self._ladders.set_deadline(caller_of(context), request.ladder, request.owner, change)
        response = pb.SetDeadlineResponse(ladder=now.ladder.name)
        if (deadline := now.ladder.deadline) is not None:
            response.deadline.CopyFrom(ladder_pb2.Deadline(at=deadline.at, time_zone=deadline.zone))
            for account, until in now.extensions:
                extended = ladder_pb2.Deadline(at=until, time_zone=deadline.zone)
                response.extensions.add(account=account_message(account), deadline=extended)
        return response

    async def BanOwner(self, request: pb.BanOwnerRequest, context: Context) -> pb.BanOwnerResponse:
        account, changed = await self._people.ban(caller_of(context), request.owner, not request.undo)
        return pb.BanOwnerResponse(account=account_message(account), changed=changed)

    async def DisqualifyBot(self, request: pb.DisqualifyBotRequest, context: Context) -> pb.DisqualifyBotResponse:
        done = await self._bots.disqualify(caller_of(context), bot_name_from(request.name), not request.undo)
        name = bots_pb2.BotName(**asdict(done.name))
        return pb.DisqualifyBotResponse(name=name, account=account_message(done.account), changed=done.changed)

    async def StartFinals(self, request: pb.StartFinalsRequest, context: Context) -> pb.StartFinalsResponse:
        wanted = FinalsRequest(
            request.name,
            request.games if request.HasField("games") else None,
            request.hours if request.HasField("hours") else None,
            request.wait_seconds if request.HasField("wait_seconds") else FinalsRequest.wait_seconds,
        )
        report = await self._finals.start(caller_of(context), request.ladder, wanted, plan_only=request.plan_only)
        return pb.StartFinalsResponse(finals=_finals(report), warnings=report.warnings)

    async def GetFinals(self, request: pb.GetFinalsRequest, context: Context) -> pb.GetFinalsResponse:
        report = await self._finals.status(caller_of(context), request.ladder)
        return pb.GetFinalsResponse(finals=_finals(report), warnings=report.warnings)

    async def CancelFinals(self, request: pb.CancelFinalsRequest, context: Context) -> pb.CancelFinalsResponse:
        return pb.CancelFinalsResponse(finals=_finals(await self._finals.cancel(caller_of(context), request.ladder)))

    async def ListGrades(self, request: pb.ListGradesRequest, context: Context) -> pb.ListGradesResponse:
        sheet = await self._grades.sheet(caller_of(context), request.ladder, goes_on=bool(request.page_token))
        part = page_of(request)
        return pb.ListGradesResponse(
            ladder=sheet.ladder,
            house_bots=sheet.house_bots,
            grades=map(_grade, sheet.grades[part]),
            next_page_token=next_page_token(part, len(sheet.grades)),
        )


def _finals(report: FinalsReport) -> pb.Finals:
    finalists = [
        pb.Finalist(
            account=account_message(each.account),
            bot=each.bot.name,
            version_number=each.version.number,
            kind=kind_message(each.version.kind),
            absent=each.absent,
            missed=each.missed,
        )
        for each in report.finalists
    ]
    return pb.Finals(
        name=report.name,
        ladder=report.finals.of,
        state=pb.FinalsState.Value(f"FINALS_STATE_{report.state.name}"),
        games_each=report.finals.games_each,
        games=report.finals.games,
        played=report.played,
        estimated_seconds=report.finals.estimated_seconds,
        seconds_left=report.seconds_left,
        finalists=finalists,
    )


def _grade(grade: Grade) -> pb.Grade:
    status = pb.GradeStatus.Value(f"GRADE_STATUS_{grade.status.name}")
    message = pb.Grade(account=account_message(grade.account), status=status, team=grade.team, note=grade.note)
    if (bot := grade.bot) is not None:
        message.standing.CopyFrom(ladder_pb2.Standing(**vars(bot.standing)))
        message.kind = kind_message(bot.kind)
        message.faults, message.forfeits, message.missed = bot.totals.faults, bot.totals.forfeits, bot.totals.missed
        message.against_house.extend(pb.Comparison.Value(f"COMPARISON_{each.name}") for each in bot.against_house)
    return message
