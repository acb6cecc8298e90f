"""The routes of a node's site."""

from starlette.applications import Starlette

from hearts_server.ladder.arena import Arena
from hearts_server.web.api import Api
from hearts_server.web.pages import Pages, Site
from hearts_server.web.protocol import proto_archive, proto_file
from hearts_server.web.sharing import shared
from hearts_server.web.shell import View, application
from hearts_server.web.source import Source


def site(arena: Arena, grpc_address: str) -> Starlette:
    source = Source(arena, grpc_address)
    pages, api = Pages(source), Api(source)
    views: dict[str, View] = {
        "/": shared(pages.ladder),
        "/bots/{bot}": shared(pages.bot),
        "/games/{game}": pages.game,
        "/enter": pages.enter,
        "/proto.zip": proto_archive,
        "/proto/{path:path}": proto_file,
        "/api/server": api.server,
        "/api/ladder": api.ladder,
        "/api/standings": shared(api.standings),
        "/api/bots/{bot}": shared(api.bot),
        "/api/bots/{bot}/games": api.games,
        "/api/games": api.games,
        "/api/games/{game}": api.game,
        "/api/games/{game}/record": api.record,
    }
    return application(views, site=Site())
