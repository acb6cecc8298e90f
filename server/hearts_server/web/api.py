"""The read-only JSON routes. docs/watching.md describes them."""

from dataclasses import asdict

from starlette.requests import Request

from hearts_server.ladder import reports
from hearts_server.web.protocol import proto_files
from hearts_server.web.replay import replay_of
from hearts_server.web.responses import Body, as_json, record_file
from hearts_server.web.shell import whole_number
from hearts_server.web.source import Source

_DEFAULT_STANDINGS, _MOST_STANDINGS = 100, 1000
_DEFAULT_GAMES, _MOST_GAMES = 50, 200
_SETTINGS = (
    *("takes_remote", "takes_uploads", "bots_per_owner", "versions_per_hour"),
    *("full_speed_games", "records_kept", "running_finals"),
)


class Api:
    def __init__(self, source: Source) -> None:
        self._source = source

    async def server(self, request: Request) -> Body:
        source = self._source
        return as_json(
            {
                "grpc": source.address(request),
                "needs_code": source.needs_code,
                "ladders": [ladder.name for ladder in await source.gallery(request).ladders()],
                "protos": [f"/proto/{path}" for path in proto_files()],
            }
        )

    async def ladder(self, request: Request) -> Body:
        ladder = (await self._source.floor(request)).ladder
        settings = {name: getattr(ladder, name) for name in _SETTINGS} | {
            "house_bots": ladder.house,
            "deadline": ladder.deadline and {"at": ladder.deadline.at, "time_zone": ladder.deadline.zone},
            "finals_of": ladder.finals.of if ladder.finals else "",
        }
        return as_json({"ladder": ladder.name, **asdict(ladder.terms), **settings})

    async def standings(self, request: Request) -> Body:
        floor = await self._source.floor(request)
        standings, start = floor.scoreboard.standings, whole_number(request, "page_token", 0)
        end = start + min(whole_number(request, "page_size", _DEFAULT_STANDINGS), _MOST_STANDINGS)
        return as_json(
            {
                "ladder": floor.ladder.name,
                "games": standings.games,
                "standings": reports.standing_reports(floor, standings.rows[start:end]),
                "next_page_token": str(end) if end < len(standings.rows) else "",
            }
        )

    async def bot(self, request: Request) -> Body:
        floor, version = await self._source.floor(request), whole_number(request, "version", 0)
        return as_json(await reports.bot_report(floor, request.path_params["bot"], version))

    async def games(self, request: Request) -> Body:
        floor = await self._source.floor(request)
        count = min(whole_number(request, "page_size", _DEFAULT_GAMES), _MOST_GAMES)
        page, games = await self._source.games(request, floor, count)
        token = str(page.older or "")
        return as_json({"ladder": floor.ladder.name, "total": page.total, "games": games, "next_page_token": token})

    async def game(self, request: Request) -> Body:
        floor, game, record = await self._source.game(request)
        return as_json({"ladder": floor.ladder.name, **game, "replay": record and replay_of(record)})

    async def record(self, request: Request) -> Body:
        return record_file(await self._source.record(request))
