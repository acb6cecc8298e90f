"""This module lets a visitor choose opponents and start a game on a node, or leave one."""

from starlette.requests import Request
from starlette.responses import Response

from hearts_server.services.accounts import Accounts
from hearts_server.services.bots import BotName, Bots
from hearts_server.services.unrated import IDLE_SECONDS, SHORT_TARGET, NewGame, UnratedGames
from hearts_server.web.frame import Frame
from hearts_server.web.requests import caller_of, form_of, ladder_name, number_in
from hearts_server.web.responses import Body, redirect


class NewGames:
    """Each method of this class is one route. `app.py` has their paths."""

    def __init__(self, frame: Frame, games: UnratedGames, accounts: Accounts, bots: Bots) -> None:
        self._frame = frame
        self._games = games
        self._accounts = accounts
        self._bots = bots

    async def page(self, request: Request) -> Body:
        caller, ladder = caller_of(request), await self._frame.ladder_to_enter(request)
        holder = await self._accounts.holder(caller)
        is_owner = holder is not None and holder.owner and holder.reaches(ladder.settings.id)
        owned = await self._bots.versions(caller, BotName(ladder.settings.name)) if is_owner else []
        return self._frame.page(
            "play.html",
            request,
            ladder,
            can_upload=ladder.can_upload_here,
            uploads=[each for each in owned if each.is_active and each.has_files and ladder.can_upload_here],
            short_target=SHORT_TARGET,
            idle_minutes=round(IDLE_SECONDS / 60),
        ).private()

    async def start(self, request: Request) -> Response:
        """This method reads the opponent as a house bot's name, or as a version's number and the name of one's bot."""
        form, ladder = await form_of(request), await self._frame.ladder(request)
        number, is_own, bot = form["opponent"].partition(" ")
        opponent = (bot, number_in(number, "a version", 0)) if is_own else (form["opponent"], 0)
        game_id = await self._games.start(
            caller_of(request), NewGame(ladder_name(request), *opponent, form["length"] == "short")
        )
        return redirect(self._frame.links(request, ladder).link(f"/play/{game_id}"))

    async def leave(self, request: Request) -> Response:
        await self._games.leave(caller_of(request), request.path_params["game"])
        return redirect((await self._frame.without_ladder(request))["site"].link("/play"))
