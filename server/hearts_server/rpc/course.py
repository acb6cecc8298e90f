"""This module translates the calls of course.proto: progress, assistants, their log, and removals."""

import grpc

from hearts_arena.v1 import course_pb2 as pb
from hearts_arena.v1.course_pb2_grpc import add_CourseServiceServicer_to_server
from hearts_server.rpc.calls import Context, caller_of
from hearts_server.rpc.messages import DEFAULT_PAGE, MAX_PAGE, account_message, page_start
from hearts_server.services.contest import Contest
from hearts_server.services.progress import PersonProgress
from hearts_server.services.removing import Removal

_ROWS_PER_MESSAGE = 200


class CourseService:
    """This service is for the staff."""

    def __init__(self, contest: Contest) -> None:
        self._progress = contest.progress
        self._staffing = contest.staffing
        self._removing = contest.removing

    def add_to(self, server: grpc.aio.Server) -> None:
        add_CourseServiceServicer_to_server(self, server)  # type: ignore[arg-type]

    async def GetProgress(self, request: pb.GetProgressRequest, context: Context) -> None:
        found = await self._progress.of(caller_of(context), request.ladder)
        for start in range(0, len(found.people) or 1, _ROWS_PER_MESSAGE):
            rows = map(_progress, found.people[start : start + _ROWS_PER_MESSAGE])
            await context.write(pb.GetProgressResponse(ladder=found.ladder.name, owners=rows))

    async def UpdateAssistants(
        self, request: pb.UpdateAssistantsRequest, context: Context
    ) -> pb.UpdateAssistantsResponse:
        if request.name or request.remove:
            change = self._staffing.dismiss if request.remove else self._staffing.appoint
            now = await change(caller_of(context), request.ladder, request.name)
        else:
            now = await self._staffing.assistants(caller_of(context), request.ladder)
        return pb.UpdateAssistantsResponse(ladder=now.ladder, names=now.names, token=now.token)

    async def ListActions(self, request: pb.ListActionsRequest, context: Context) -> pb.ListActionsResponse:
        size, before = min(request.page_size or DEFAULT_PAGE, MAX_PAGE), page_start(request.page_token)
        found = await self._staffing.actions(caller_of(context), request.ladder, size, before)
        response = pb.ListActionsResponse(next_page_token=str(found.older or ""))
        for action, account in found.actions:
            response.actions.add(
                time=action.microsecond / 1e6,
                by=action.by,
                what=action.what,
                ladder=action.ladder,
                account=account_message(account) if account else None,
            )
        return response

    async def DropOwner(self, request: pb.DropOwnerRequest, context: Context) -> pb.DropOwnerResponse:
        done = await self._removing.drop(caller_of(context), request.ladder, request.owner, plan_only=request.plan_only)
        return pb.DropOwnerResponse(removal=_removal(done))

    async def EraseOwner(self, request: pb.EraseOwnerRequest, context: Context) -> pb.EraseOwnerResponse:
        done = await self._removing.erase(caller_of(context), request.owner, plan_only=request.plan_only)
        return pb.EraseOwnerResponse(removal=_removal(done))

    async def DeleteLadder(self, request: pb.DeleteLadderRequest, context: Context) -> pb.DeleteLadderResponse:
        done = await self._removing.delete(caller_of(context), request.ladder, plan_only=request.plan_only)
        return pb.DeleteLadderResponse(removal=_removal(done))


def _progress(row: PersonProgress) -> pb.OwnerProgress:
    message = pb.OwnerProgress(
        account=account_message(row.account),
        team=row.team,
        status=pb.ProgressStatus.Value(f"PROGRESS_STATUS_{row.stage.name}"),
        reason=row.reason,
        same_files_as=row.same_files_as,
        extension=row.extension,
    )
    if (newest := row.newest) is not None:
        message.bot, message.version_number = newest.bot.name, newest.version.number
        message.is_starter = newest.is_starter
        message.games, message.faults = newest.totals.games, newest.totals.faults
        if newest.elo is not None:
            message.elo = round(newest.elo, 1)
    return message


def _removal(removal: Removal) -> pb.Removal:
    counts = {name: value for name, value in vars(removal).items() if name != "account"}
    return pb.Removal(account=account_message(removal.account) if removal.account else None, **counts)
