"""This module serves the pages that anyone may see who may watch a ladder."""

import asyncio
from collections.abc import Sequence

from starlette.requests import Request

from hearts_arena.records import record_from_json
from hearts_server.core.model import HOUSE_OWNER
from hearts_server.services.accounts import Accounts
from hearts_server.services.reports import StandingReport
from hearts_server.services.watching import Watching
from hearts_server.system.wheel import own_wheel
from hearts_server.web import charts
from hearts_server.web.api import asked_games, proto_files
from hearts_server.web.frame import Frame
from hearts_server.web.replay import viewer_values
from hearts_server.web.requests import caller_of, whole_number
from hearts_server.web.responses import Body
from hearts_server.web.rules import rules_values

_ROWS_PER_PAGE = 50
_GAMES_PER_PAGE = 20
_GAMES_IN_FEED = 5
_MEDALS = 3


class Pages:
    """Each method of this class is one page, with a template of its name. `app.py` has their paths."""

    def __init__(self, frame: Frame, watching: Watching, accounts: Accounts) -> None:
        self._frame = frame
        self._watching = watching
        self._accounts = accounts

    async def ladder(self, request: Request) -> Body:
        ladder = await self._frame.ladder(request)
        tabs, finals = await self._frame.tabs(request, ladder), await self._watching.current_finals(ladder)
        latest = await ladder.games(_GAMES_IN_FEED, within=ladder.games_rated)
        standings, progress = ladder.standings, ladder.progress
        pages = max(1, -(-len(standings.rows) // _ROWS_PER_PAGE))
        current = min(whole_number(request, "page", 1), pages)
        rows = ladder.standing_reports(standings.rows[(current - 1) * _ROWS_PER_PAGE : current * _ROWS_PER_PAGE])
        is_result = progress is None or (
            progress.state == "ended" and finals is not None and finals.id == ladder.settings.id
        )
        return self._frame.page(
            "ladder.html",
            request,
            ladder,
            tabs=tabs,
            current_finals=finals and finals.name,
            progress=progress,
            medals=_with_medals(rows) if is_result else (),
            games=standings.games,
            bots=len(standings.rows),
            online=sum(ladder.online(standings.rows)),
            owners_online=ladder.owners_online(),
            is_empty=all(row.owner == HOUSE_OWNER for row in standings.rows),
            has_had_entries=ladder.has_had_entries,
            can_upload=ladder.can_upload_here,
            rows=rows,
            scale=charts.interval_scale(rows),
            trend=charts.trend,
            feed=latest.games,
            page=current,
            pages=pages,
        )

    async def bot(self, request: Request) -> Body:
        ladder, version = await self._frame.ladder(request), whole_number(request, "version", 0)
        bot = await ladder.bot(request.path_params["bot"], version)
        listed = await asked_games(request, ladder, _GAMES_PER_PAGE)
        shown_to = listed.older + len(listed.games)
        return self._frame.page(
            "bot.html",
            request,
            ladder,
            bot=bot,
            chart=charts.rating_chart(bot),
            games=listed.games,
            listed=listed,
            newer=shown_to + _GAMES_PER_PAGE if shown_to + _GAMES_PER_PAGE < listed.total else 0,
            query={"version": version, "only": request.query_params.get("only", "")},
        )

    async def game(self, request: Request) -> Body:
        ladder, game = await self._watching.game(caller_of(request), request.path_params["game"])
        (stored,), links = await ladder.records([game]), self._frame.links(request, ladder)
        record = record_from_json(stored) if stored else None
        return self._frame.page(
            "game.html",
            request,
            ladder,
            title=f"Game {game.number:,}",
            id=game.game_id,
            game=game,
            viewer=record and viewer_values(record, game.game_id, links.server_flag),
            download=links.link(f"/api/games/{game.game_id}/record"),
            before_debugging="The ladder is private, so this needs your `hearts login` first" * bool(ladder.link_key),
        )

    async def enter(self, request: Request) -> Body:
        ladder, wheel = await self._frame.ladder_to_enter(request), await asyncio.to_thread(own_wheel)
        joining = await self._accounts.joining()
        return self._frame.page(
            "enter.html",
            request,
            ladder,
            protos=proto_files(),
            install=f"{self._frame.address.site_for(request)}/install/{wheel.name}",
            is_self_signed=bool(self._frame.address.trust),
            can_upload=ladder.can_upload_here,
            owner=await self._accounts.signed_in(caller_of(request)),
            is_joinable=joining.is_open and not ladder.settings.members_only,
            needs_code=joining.needs_code,
        ).private()

    async def rules(self, request: Request) -> Body:
        ladder = await self._frame.ladder(request)
        return self._frame.page("rules.html", request, ladder, **rules_values(ladder.settings.terms.rules))


def _with_medals(rows: Sequence[StandingReport]) -> set[str]:
    """This function returns the entries whose place is among the first, and is not too close to call."""
    return {
        row.bot_id
        for row in rows
        if row.best_rank == row.worst_rank <= _MEDALS
        and not (row.owner == HOUSE_OWNER or row.provisional or row.absent)
    }
