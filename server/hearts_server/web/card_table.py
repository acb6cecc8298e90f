"""This module serves a person's game: its table, its moves and hints, and its replay. A node and home share it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Protocol

from starlette.requests import Request
from starlette.responses import Response

from hearts_arena.records import GameRecord
from hearts_arena.rules.cards import Card
from hearts_server.core.errors import NotFound
from hearts_server.core.person import Json, PersonSeat
from hearts_server.services import Caller
from hearts_server.web.replay import viewer_values
from hearts_server.web.requests import caller_of, form_of
from hearts_server.web.responses import Body, as_json, page, record_file, record_name, redirect
from hearts_server.web.server import Handler


class PersonsGames(Protocol):
    """These are the games in which a person has a seat. Each method raises `NotFound` for an id that it lacks."""

    async def person(self, caller: Caller, game_id: str) -> PersonSeat: ...

    async def state(self, caller: Caller, game_id: str) -> Json | None:
        """This method gives the bots a moment to move, and returns the person's `state`."""

    async def move(self, caller: Caller, game_id: str, question_id: int, cards: Sequence[str]) -> None: ...

    async def hint(self, caller: Caller, game_id: str, question_id: int) -> Sequence[Card]: ...


class CardTable:
    """A card table has the routes of `games`. `frame` returns what base.html needs."""

    def __init__(self, games: PersonsGames, frame: Callable[[Request], Awaitable[Mapping[str, object]]]) -> None:
        self._games = games
        self._frame = frame

    @property
    def pages(self) -> dict[str, Handler]:
        return {"/play/{game}": self._table, "/play/{game}/replay": self._replay, "/play/{game}/record": self._download}

    @property
    def moves(self) -> dict[str, Handler]:
        """These are the routes that live.js calls."""
        return {
            "/play/{game}/state": self._state,
            "POST /play/{game}/move": self._move,
            "POST /play/{game}/hint": self._hint,
        }

    async def _table(self, request: Request) -> Body | Response:
        person = await self._games.person(caller_of(request), request.path_params["game"])
        if person.record is not None:
            return redirect(f"{request.url.path}/replay?{request.url.query}".removesuffix("?"))
        return page("table.html", here=request.url.path, **await self._frame(request)).private()

    async def _state(self, request: Request) -> Body:
        return as_json({"game": await self._games.state(caller_of(request), request.path_params["game"])}).private()

    async def _move(self, request: Request) -> Body:
        form, game_id = await form_of(request), request.path_params["game"]
        await self._games.move(caller_of(request), game_id, form.number("question"), form["cards"].split())
        return await self._state(request)

    async def _hint(self, request: Request) -> Body:
        form, game_id = await form_of(request), request.path_params["game"]
        return as_json(
            {"cards": await self._games.hint(caller_of(request), game_id, form.number("question"))}
        ).private()

    async def _replay(self, request: Request) -> Body:
        record, seat = await self._finished(request)
        viewer = viewer_values(record, record_name(record), start=f"round={len(record.rounds) + 1}")
        return page(
            "game.html",
            title="Your game",
            id="",
            game=None,
            viewer=viewer | {"you": seat},
            download=f"/play/{request.path_params['game']}/record",
            before_debugging="Download the record first, and run this in the folder that has it",
            **await self._frame(request),
        ).private()

    async def _download(self, request: Request) -> Body:
        return record_file((await self._finished(request))[0]).private()

    async def _finished(self, request: Request) -> tuple[GameRecord, int]:
        person = await self._games.person(caller_of(request), request.path_params["game"])
        if person.record is None:
            raise NotFound("this game is still going on, and has its replay once it has ended")
        return person.record, person.seat.index
