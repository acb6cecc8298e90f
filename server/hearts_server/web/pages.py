"""This module serves the pages of a node's site."""

import shlex
from dataclasses import asdict, dataclass, replace
from urllib.parse import urlencode

from starlette.requests import Request

from hearts_arena.rating.fit import ANCHOR_ELO
from hearts_arena.records import record_from_json
from hearts_server.core.entrants import TRICKLE_SECONDS
from hearts_server.core.model import ANCHOR, DEFAULT_LADDER, HOUSE_OWNER, Ladder
from hearts_server.rating.standings import PROVISIONAL_GAMES
from hearts_server.services.accounts import Accounts
from hearts_server.services.watching import Watching
from hearts_server.web import charts
from hearts_server.web.api import proto_files
from hearts_server.web.replay import replay_of
from hearts_server.web.requests import asked_games, asked_ladder, caller_of, grpc_address_for
from hearts_server.web.responses import Body, page
from hearts_server.web.server import whole_number

_ROWS_PER_PAGE = 50
_GAMES_PER_PAGE = 20
_GAMES_IN_FEED = 5
_FACTS = {
    "provisional_games": PROVISIONAL_GAMES,
    "trickle_minutes": round(TRICKLE_SECONDS / 60),
    "anchor": ANCHOR,
    "house_owner": HOUSE_OWNER,
    "anchor_elo": ANCHOR_ELO,
}


@dataclass(frozen=True)
class Links:
    """This class makes links and commands that keep to the ladder shown, with the `key` that the visitor came with."""

    ladder: str = DEFAULT_LADDER
    key: str = ""

    @property
    def flag(self) -> str:
        return "" if self.ladder == DEFAULT_LADDER else f" --ladder {shlex.quote(self.ladder)}"

    def at(self, ladder: str) -> "Links":
        return replace(self, ladder=ladder)

    def link(self, path: str, **query: object) -> str:
        """This method leaves out the parts of the query that are empty or 0."""
        given = {"ladder": self.ladder != DEFAULT_LADDER and self.ladder, "key": self.key, **query}
        return f"{path}?{urlencode({name: value for name, value in given.items() if value})}".removesuffix("?")


class Pages:
    """Each public method of this class is one page, with a template of its name. `app.py` has their paths."""

    def __init__(self, watching: Watching, accounts: Accounts, grpc_address: str) -> None:
        self._watching = watching
        self._accounts = accounts
        self._grpc_address = grpc_address

    async def ladder(self, request: Request) -> Body:
        ladder, ladders = await asked_ladder(request, self._watching), await self._watching.ladders(caller_of(request))
        own_finals = {
            each.finals.started: each.name
            for each in ladders
            if each.finals and each.finals.of == ladder.settings.name and not each.finals.cancelled
        }
        is_joinable = await self._accounts.is_joinable()
        latest = await ladder.games(_GAMES_IN_FEED, within=ladder.games_rated)
        standings = ladder.standings
        pages = max(1, -(-len(standings.rows) // _ROWS_PER_PAGE))
        current = min(whole_number(request, "page", 1), pages)
        rows = ladder.standing_reports(standings.rows[(current - 1) * _ROWS_PER_PAGE : current * _ROWS_PER_PAGE])
        return self._page(
            "ladder.html",
            request,
            ladder.settings,
            ladders=[each.name for each in ladders],
            ended_finals=own_finals and own_finals[max(own_finals)],
            progress=ladder.progress,
            is_joinable=is_joinable,
            games=standings.games,
            bots=len(standings.rows),
            online=sum(ladder.online(standings.rows)),
            is_empty=all(row.owner == HOUSE_OWNER for row in standings.rows),
            rows=rows,
            scale=charts.interval_scale(rows),
            trend=charts.trend,
            feed=latest.games,
            page=current,
            pages=pages,
        )

    async def bot(self, request: Request) -> Body:
        ladder, version = await asked_ladder(request, self._watching), whole_number(request, "version", 0)
        bot = await ladder.bot(request.path_params["bot"], version)
        listed = await asked_games(request, ladder, _GAMES_PER_PAGE)
        shown_to = listed.older + len(listed.games)
        return self._page(
            "bot.html",
            request,
            ladder.settings,
            bot=bot,
            chart=charts.rating_chart(bot),
            games=listed.games,
            listed=listed,
            newer=shown_to + _GAMES_PER_PAGE if shown_to + _GAMES_PER_PAGE < listed.total else 0,
            query={"version": version, "only": request.query_params.get("only", "")},
        )

    async def game(self, request: Request) -> Body:
        caller = caller_of(request)
        ladder, game = await self._watching.game(caller, request.path_params["game"])
        (record,) = await ladder.records([game])
        return self._page(
            "game.html",
            request,
            ladder.settings,
            title=f"Game {game.number:,}",
            id=game.game_id,
            game=game,
            replay=replay_of(record_from_json(record)) if record else None,
            command={"start": f"hearts debug BOT {game.game_id}", "end": self._server_flag(request)},
            download=Links(key=caller.link_key).link(f"/api/games/{game.game_id}/record"),
        )

    async def enter(self, request: Request) -> Body:
        ladder, is_joinable = await asked_ladder(request, self._watching), await self._accounts.is_joinable()
        if ladder.settings.finals is not None:
            ladder = await self._watching.ladder(caller_of(request), ladder.settings.finals.of)
        return self._page("enter.html", request, ladder.settings, protos=proto_files(), is_joinable=is_joinable)

    def _address(self, request: Request) -> str:
        return grpc_address_for(request, self._grpc_address, self._accounts.needs_code)

    def _server_flag(self, request: Request) -> str:
        return f"--server {shlex.quote(self._address(request))}"

    def _page(self, template: str, request: Request, ladder: Ladder, **values: object) -> Body:
        return page(
            template,
            site=Links(ladder.name, caller_of(request).link_key),
            ladder=asdict(ladder),
            address=self._address(request),
            server_flag=self._server_flag(request),
            needs_code=self._accounts.needs_code,
            **_FACTS,
            **values,
        )
