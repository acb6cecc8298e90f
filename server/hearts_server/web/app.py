"""The routes of the site."""

from dataclasses import asdict

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from hearts_server.ladder.arena import Arena


def site(arena: Arena, grpc_address: str) -> Starlette:
    async def standings(request: Request) -> JSONResponse:
        current = (await arena.floor("")).scoreboard.standings
        return JSONResponse({"games": current.games, "standings": [asdict(row) for row in current.rows]})

    return Starlette(routes=[Route("/", standings)])
