"""This module translates the calls of ladder.proto: joining, standings, games and records."""

from collections.abc import Callable
from functools import lru_cache

import grpc

from hearts_arena.v1 import ladder_pb2 as pb
from hearts_arena.v1.ladder_pb2_grpc import add_LadderServiceServicer_to_server
from hearts_server.rating.standings import Standings
from hearts_server.rpc.calls import Context, caller_of
from hearts_server.rpc.messages import ladder_message, next_page_token, page_of, page_start
from hearts_server.services.accounts import Accounts
from hearts_server.services.reports import GameReport
from hearts_server.services.watching import DEFAULT_GAMES_PER_PAGE, Watching

MAX_RECORDS = 50  # Even of the longest games, this many fit the 4 MiB that clients take by default.


class LadderService:
    """This service is open to anyone. `site` and `address` are as for `AdminService`."""

    def __init__(self, accounts: Accounts, watching: Watching, site: str, address: Callable[[], str]) -> None:
        self._accounts = accounts
        self._watching = watching
        self._site = site
        self._address = address

    def add_to(self, server: grpc.aio.Server) -> None:
        add_LadderServiceServicer_to_server(self, server)  # type: ignore[arg-type]

    async def Join(self, request: pb.JoinRequest, context: Context) -> pb.JoinResponse:
        owner, token = await self._accounts.join(caller_of(context), request.owner, request.code)
        return pb.JoinResponse(owner=owner.name, token=token)

    async def ReplaceToken(self, request: pb.ReplaceTokenRequest, context: Context) -> pb.ReplaceTokenResponse:
        owner, token = await self._accounts.replace_token(caller_of(context))
        return pb.ReplaceTokenResponse(owner=owner, token=token)

    async def SetAlias(self, request: pb.SetAliasRequest, context: Context) -> pb.SetAliasResponse:
        owner = await self._accounts.set_alias(caller_of(context), request.owner, request.alias)
        return pb.SetAliasResponse(owner=owner.name, alias=owner.alias)

    async def GetLadder(self, request: pb.GetLadderRequest, context: Context) -> pb.GetLadderResponse:
        report = await self._watching.describe(caller_of(context), request.ladder)
        own = report.membership
        return pb.GetLadderResponse(
            ladder=ladder_message(report, self._site),
            owner=own.person.name if own else "",
            team=own.owner.name if own and own.owner.is_team else "",
            assistant=report.assistant,
            address=self._address(),
        )

    async def GetStandings(self, request: pb.GetStandingsRequest, context: Context) -> pb.GetStandingsResponse:
        ladder = await self._watching.ladder(caller_of(context), request.ladder)
        standings, part = ladder.standings, page_of(request)
        online = ladder.online(standings.rows[part]) if request.include_online else None
        return _standings_page(ladder.settings.name, standings, part.start, part.stop, online)

    async def GetRecord(self, request: pb.GetRecordRequest, context: Context) -> pb.GetRecordResponse:
        return pb.GetRecordResponse(record=await self._watching.record(caller_of(context), request.game_id))

    async def ListGames(self, request: pb.ListGamesRequest, context: Context) -> pb.ListGamesResponse:
        ladder = await self._watching.ladder(caller_of(context), request.ladder)
        count = request.page_size or DEFAULT_GAMES_PER_PAGE
        count = min(count, MAX_RECORDS) if request.include_records else count
        page = await ladder.games(count, page_start(request.page_token), request.bot_id, request.losses_only)
        games = list(map(_game_message, page.games))
        if request.include_records:
            for game, record in zip(games, await ladder.records(page.games), strict=True):
                game.record = record
        token = str(page.older or "")
        return pb.ListGamesResponse(ladder=ladder.settings.name, total=page.total, games=games, next_page_token=token)


def _game_message(game: GameReport) -> pb.RatedGame:
    seats = [pb.RatedSeat(**vars(seat)) for seat in game.seats]
    return pb.RatedGame(
        game_id=game.game_id, number=game.number, ended_at=game.ended_at, rounds=game.rounds, seats=seats
    )


@lru_cache(maxsize=16)
def _standings_page(
    ladder: str, standings: Standings, start: int, stop: int, online: tuple[bool, ...] | None
) -> pb.GetStandingsResponse:
    """This function makes a page once for all who watch."""
    rows = [
        pb.Standing(**vars(row), online=None if online is None else online[position])
        for position, row in enumerate(standings.rows[start:stop])
    ]
    token = next_page_token(slice(start, stop), len(standings.rows))
    return pb.GetStandingsResponse(ladder=ladder, games=standings.games, standings=rows, next_page_token=token)
