"""Finds what a request asks about, for the pages and the JSON routes alike."""

import re

from starlette.requests import Request

from hearts_arena.client.endpoint import is_loopback
from hearts_arena.errors import UserError
from hearts_arena.records import GameRecord, record_from_json
from hearts_server.ladder import reports
from hearts_server.ladder.arena import Arena
from hearts_server.ladder.floor import Floor
from hearts_server.ladder.gallery import Gallery
from hearts_server.store.archive import GamePage
from hearts_server.web.shell import whole_number

_HOST_HEADER = re.compile(r"(\[[0-9a-fA-F:.]{2,45}\]|[A-Za-z0-9][A-Za-z0-9.-]{0,252})(:[0-9]{1,5})?")


class Source:
    def __init__(self, arena: Arena, grpc_address: str) -> None:
        self._arena = arena
        self._grpc_address = grpc_address

    @property
    def needs_code(self) -> bool:
        return self._arena.accounts.needs_code

    def address(self, request: Request) -> str:
        """Where this visitor's bots should dial. A node on all interfaces knows itself only by its loopback address."""
        scheme, separator, address = self._grpc_address.rpartition("://")
        host, _, port = address.rpartition(":")
        dialled = _HOST_HEADER.fullmatch(request.headers.get("host", ""))
        if dialled and self.needs_code and is_loopback(host):
            return f"{scheme}{separator}{dialled[1]}:{port}"
        return self._grpc_address

    async def is_joinable(self) -> bool:
        return (await self._arena.store.accounts.joining()).is_open

    def gallery(self, request: Request) -> Gallery:
        token = request.headers.get("authorization", "").rpartition(" ")[2]
        return Gallery(self._arena, token, request.query_params.get("key", "")[:64])

    async def floor(self, request: Request) -> Floor:
        return await self.gallery(request).floor(request.query_params.get("ladder", ""))

    async def games(self, request: Request, floor: Floor, count: int) -> tuple[GamePage, list[reports.Report]]:
        """Those of the bot in the path, if there is one."""
        only = request.query_params.get("only", "")
        if only not in ("", "losses"):
            raise UserError(f"only can be losses, and nothing else such as {only[:20]!r}")
        within, bot_id = whole_number(request, "page_token", 0), request.path_params.get("bot", "")
        page = await reports.game_page(floor.scoreboard, count, within, bot_id, bool(only))
        return page, await reports.game_reports(floor.scoreboard, page.results)

    async def game(self, request: Request) -> tuple[Floor, reports.Report, GameRecord | None]:
        """There is no record once it has been dropped."""
        floor, result = await self.gallery(request).game(request.path_params["game"])
        (game,) = await reports.game_reports(floor.scoreboard, [result])
        (record,) = await reports.records(floor.scoreboard, [result])
        return floor, game, record_from_json(record) if record else None

    async def record(self, request: Request) -> GameRecord:
        return record_from_json(await self.gallery(request).record(request.path_params["game"]))
