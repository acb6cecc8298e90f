"""Joining, standings, games and records."""

from functools import lru_cache

import grpc

from hearts_arena.v1 import ladder_pb2 as pb
from hearts_arena.v1.ladder_pb2_grpc import add_LadderServiceServicer_to_server
from hearts_server.ladder import reports
from hearts_server.ladder.arena import Arena
from hearts_server.ladder.gallery import Gallery
from hearts_server.ladder.standings import Standings
from hearts_server.rpc.calls import Context, page_of, page_start, refusing, token_of
from hearts_server.rpc.messages import ladder_message

DEFAULT_GAMES = 50
MAX_GAMES = 200
MAX_RECORDS = 50  # Even of the longest games, these fit the 4 MiB that clients take by default.


class LadderService:
    """`site` is the address of this node's pages."""

    def __init__(self, arena: Arena, site: str) -> None:
        self._site = site
        self._arena = arena

    def add_to(self, server: grpc.aio.Server) -> None:
        add_LadderServiceServicer_to_server(self, server)  # type: ignore[arg-type]

    @refusing
    async def Join(self, request: pb.JoinRequest, context: Context) -> pb.JoinResponse:
        owner, token = await self._arena.accounts.join(request.owner, request.code[:256])
        return pb.JoinResponse(owner=owner.name, token=token)

    @refusing
    async def ReplaceToken(self, request: pb.ReplaceTokenRequest, context: Context) -> pb.ReplaceTokenResponse:
        owner, token = await self._arena.accounts.replace_token(token_of(context))
        return pb.ReplaceTokenResponse(owner=owner, token=token)

    @refusing
    async def SetAlias(self, request: pb.SetAliasRequest, context: Context) -> pb.SetAliasResponse:
        accounts = self._arena.accounts
        owner = await accounts.acting_for(token_of(context), request.owner)
        owner = await accounts.set_alias(owner.id, request.alias)
        for floor in self._arena.floors:
            await floor.scoreboard.read()
        return pb.SetAliasResponse(owner=owner.name, alias=owner.alias)

    @refusing
    async def GetLadder(self, request: pb.GetLadderRequest, context: Context) -> pb.GetLadderResponse:
        gallery, store = self._gallery(context), self._arena.store
        floor = await gallery.floor(request.ladder)
        caller = await self._arena.accounts.identify(gallery.token) if gallery.token else None
        owner = await store.accounts.owner(caller.owner) if caller and caller.owner else None
        ladder, games = await store.ladders.named(floor.ladder.name) or floor.ladder, floor.scoreboard.tally.games
        message = ladder_message(ladder, games, self._site, await gallery.link_key(floor), owner.id if owner else "")
        return pb.GetLadderResponse(ladder=message, owner=owner.name if owner else "")

    @refusing
    async def GetStandings(self, request: pb.GetStandingsRequest, context: Context) -> pb.GetStandingsResponse:
        floor = await self._gallery(context).floor(request.ladder)
        standings = floor.scoreboard.standings
        part, token = page_of(request, len(standings.rows))
        online = reports.online_among(floor, standings.rows[part]) if request.include_online else None
        return _standings_page(floor.ladder.name, standings, part.start, part.stop, token, online)

    @refusing
    async def GetRecord(self, request: pb.GetRecordRequest, context: Context) -> pb.GetRecordResponse:
        return pb.GetRecordResponse(record=await self._gallery(context).record(request.game_id))

    @refusing
    async def ListGames(self, request: pb.ListGamesRequest, context: Context) -> pb.ListGamesResponse:
        board = (await self._gallery(context).floor(request.ladder)).scoreboard
        count = min(request.page_size or DEFAULT_GAMES, MAX_RECORDS if request.include_records else MAX_GAMES)
        page = await reports.game_page(
            board, count, page_start(request.page_token), request.bot_id, request.losses_only
        )
        games = [pb.RatedGame(**game) for game in await reports.game_reports(board, page.results)]
        if request.include_records:
            for game, record in zip(games, await reports.records(board, page.results), strict=True):
                game.record = record
        token = str(page.older or "")
        return pb.ListGamesResponse(ladder=board.ladder.name, total=page.total, games=games, next_page_token=token)

    def _gallery(self, context: Context) -> Gallery:
        return Gallery(self._arena, token_of(context))


@lru_cache(maxsize=16)
def _standings_page(
    ladder: str, standings: Standings, start: int, end: int, token: str, online: tuple[bool, ...] | None
) -> pb.GetStandingsResponse:
    """Made once for all who watch."""
    rows = [
        pb.Standing(**row._asdict(), online=None if online is None else online[position])
        for position, row in enumerate(standings.rows[start:end])
    ]
    return pb.GetStandingsResponse(ladder=ladder, games=standings.games, standings=rows, next_page_token=token)
