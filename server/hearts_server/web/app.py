"""This module lists every route of a node's site."""

from starlette.applications import Starlette

from hearts_server.services.accounts import Accounts
from hearts_server.services.operating import Operating
from hearts_server.services.watching import Watching
from hearts_server.web.api import Api, proto_archive, proto_file
from hearts_server.web.monitoring import monitoring_routes
from hearts_server.web.pages import Links, Pages
from hearts_server.web.server import Handler, application
from hearts_server.web.throttling import PageQueue


def site(watching: Watching, accounts: Accounts, operating: Operating, grpc_address: str) -> Starlette:
    pages, api = Pages(watching, accounts, grpc_address), Api(watching, accounts, grpc_address)
    queue = PageQueue()
    limited, cached = queue.limited, queue.cached
    handlers: dict[str, Handler] = {
        "/": cached(pages.ladder),
        "/bots/{bot}": cached(pages.bot),
        "/games/{game}": limited(pages.game),
        "/enter": limited(pages.enter),
        "/proto.zip": limited(proto_archive),
        "/proto/{path:path}": proto_file,
        "/api/server": limited(api.server),
        "/api/ladder": limited(api.ladder),
        "/api/standings": cached(api.standings),
        "/api/bots/{bot}": cached(api.bot),
        "/api/bots/{bot}/games": limited(api.games),
        "/api/games": limited(api.games),
        "/api/games/{game}": limited(api.game),
        "/api/games/{game}/record": limited(api.record),
    }
    app = application(handlers, site=Links())
    app.router.routes.extend(monitoring_routes(operating))
    return app
