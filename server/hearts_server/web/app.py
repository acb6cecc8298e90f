"""The routes of a node's site."""

from starlette.applications import Starlette

from hearts_server.ladder.arena import Arena
from hearts_server.web.api import Api
from hearts_server.web.pages import Pages, Site
from hearts_server.web.protocol import proto_archive, proto_file
from hearts_server.web.sharing import Pace, shared
from hearts_server.web.shell import View, application
from hearts_server.web.source import Source


def site(arena: Arena, grpc_address: str) -> Starlette:
    source = Source(arena, grpc_address)
    pages, api, paced = Pages(source), Api(source), Pace()
    views: dict[str, View] = {
        "/": shared(paced(pages.ladder)),
        "/bots/{bot}": shared(paced(pages.bot)),
        "/games/{game}": paced(pages.game),
        "/enter": paced(pages.enter),
        "/proto.zip": paced(proto_archive),
        "/proto/{path:path}": proto_file,
        "/api/server": paced(api.server),
        "/api/ladder": paced(api.ladder),
        "/api/standings": shared(paced(api.standings)),
        "/api/bots/{bot}": shared(paced(api.bot)),
        "/api/bots/{bot}/games": paced(api.games),
        "/api/games": paced(api.games),
        "/api/games/{game}": paced(api.game),
        "/api/games/{game}/record": paced(api.record),
    }
    return application(views, site=Site())
