"""This module lists every route of a node's site."""

from dataclasses import dataclass
from functools import partial

from starlette.applications import Starlette

from hearts_server.services.accounts import Accounts
from hearts_server.services.bots import Bots
from hearts_server.services.contest import Contest
from hearts_server.services.limits import AddressLimits
from hearts_server.services.operating import Operating
from hearts_server.services.unrated import UnratedGames
from hearts_server.services.uploading import Uploading
from hearts_server.services.watching import Watching
from hearts_server.web import throttling
from hearts_server.web.address import SiteAddress
from hearts_server.web.api import Api, proto_archive, proto_file, wheel_file
from hearts_server.web.card_table import CardTable
from hearts_server.web.frame import Frame
from hearts_server.web.monitoring import monitoring_routes
from hearts_server.web.new_games import NewGames
from hearts_server.web.organiser.files import Files
from hearts_server.web.organiser.overview import Overview
from hearts_server.web.organiser.person import PersonPage
from hearts_server.web.own_pages import OwnPages
from hearts_server.web.pages import Pages
from hearts_server.web.server import Handler, application
from hearts_server.web.signing_in import SigningIn
from hearts_server.web.uploads import Uploads


@dataclass(frozen=True)
class Services:
    accounts: Accounts
    watching: Watching
    bots: Bots
    uploading: Uploading
    unrated: UnratedGames
    operating: Operating
    limits: AddressLimits
    contest: Contest


def site(services: Services, address: SiteAddress) -> Starlette:
    accounts, watching, bots = services.accounts, services.watching, services.bots
    frame = Frame(watching, address)
    pages, api, signing_in = (
        Pages(frame, watching, accounts),
        Api(frame, watching, accounts),
        SigningIn(frame, accounts),
    )
    own = OwnPages(frame, accounts, watching, bots, services.uploading, signing_in)
    uploads = Uploads(services.uploading, bots)
    overview = Overview(frame, accounts, services.contest, signing_in)
    person, files = PersonPage(overview, services.contest, bots), Files(overview, services.contest)
    new_games, table = (
        NewGames(frame, services.unrated, accounts, bots),
        CardTable(services.unrated, frame.without_ladder),
    )

    queue = throttling.PageQueue(services.limits, throttling.PAGES_PER_SECOND)
    moves = throttling.PageQueue(services.limits, throttling.MOVES_PER_SECOND)
    limited, cached = queue.limited, partial(queue.cached, watching=watching)
    counted = partial(throttling.counted, limits=services.limits)
    handlers: dict[str, Handler] = {
        "/": cached(pages.ladder),
        "/bots/{bot}": cached(pages.bot),
        "/games/{game}": limited(pages.game),
        "/enter": limited(pages.enter),
        "/rules": cached(pages.rules),
        "/invite": limited(signing_in.page_of_links),
        "/login": limited(signing_in.page),
        "POST /login": counted(signing_in.sign_in),
        "POST /logout": counted(signing_in.sign_out),
        "POST /join": limited(counted(signing_in.join)),
        "/me": limited(own.me),
        "/me/bots": limited(own.bots),
        "/me/logs": limited(own.logs),
        "/me/download": limited(uploads.download),
        "POST /me/edit": counted(uploads.submit_edit),
        "POST /me/activate": limited(counted(own.activate)),
        "POST /me/retire": limited(counted(own.retire)),
        "POST /me/alias": limited(counted(own.alias)),
        "POST /me/invite": limited(counted(signing_in.replace_invite)),
        "/organiser": limited(overview.page),
        "/organiser/finals": limited(overview.finals),
        "/organiser/log": limited(overview.log),
        "/organiser/grades": limited(files.grades),
        "/organiser/person": limited(person.page),
        "POST /organiser/create": limited(counted(overview.create)),
        "POST /organiser/deadline": limited(counted(overview.set_deadline)),
        "POST /organiser/finals": limited(counted(overview.change_finals)),
        "POST /organiser/staff": limited(counted(overview.change_staff)),
        "POST /organiser/roster": limited(counted(files.roster)),
        "POST /organiser/invite": limited(counted(person.replace_invite)),
        "POST /organiser/extension": limited(counted(person.extend)),
        "POST /organiser/drop": limited(counted(person.drop)),
        "/play": limited(new_games.page),
        "POST /play": limited(new_games.start),
        "POST /play/{game}/leave": limited(new_games.leave),
        **{path: limited(handler) for path, handler in table.pages.items()},
        **{path: moves.limited(handler) for path, handler in table.moves.items()},
        "/install/{name}": limited(wheel_file),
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
        "POST /api/join": counted(signing_in.join_as_json),
        "POST /api/bots": counted(uploads.submit),
    }
    app = application(handlers, address, frame.without_ladder)
    app.router.routes.extend(monitoring_routes(services.operating))
    return app
