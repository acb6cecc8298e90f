"""This module is `hearts ladder`, `games` and `records`, which show a ladder's standings and fetch its games."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import IO, Annotated, NoReturn

import typer

from hearts_arena.client.endpoint import Endpoint
from hearts_arena.errors import UserError
from hearts_arena.text import count, folded
from hearts_arena.v1 import ladder_pb2 as pb
from hearts_arena.v1.ladder_pb2 import Standing
from hearts_server.cli.support import options, output
from hearts_server.cli.support.bots import bot_name, name_of, versions_of
from hearts_server.cli.support.output import Json, Report
from hearts_server.cli.support.remote import as_json, dial
from hearts_server.cli.support.standings import LiveStandings, Standings, fetch_standings, rendered
from hearts_server.spreadsheets.writing import as_csv
from hearts_server.system.files import new_file

_WATCH_SECONDS = 1.0
_Bot = Annotated[
    str,
    typer.Argument(
        metavar="NAME",
        show_default=False,
        help="A bot on the ladder: NAME, OWNER/NAME or its id. Otherwise all bots.",
    ),
]
_Losses = Annotated[bool, typer.Option("--losses", help="Only the games that the bot did not win.")]
_PAGE_SIZE = 200
_MOST_NAMED = 10


@options.with_endpoint
@options.with_output
def ladder(
    endpoint: Endpoint,
    ladder: options.Ladder = "",
    watch: Annotated[bool, typer.Option("--watch", help="Keep them live until Ctrl-C, and show who moves.")] = False,
    csv: Annotated[bool, typer.Option("--csv", help="Write CSV, for a spreadsheet.")] = False,
) -> Report | None:
    """Show the rankings."""
    if csv and watch:
        _refuse_csv_with("--watch")
    if csv:
        return Report(lambda: _refuse_csv_with("--json"), lambda: _as_csv(fetch_standings(endpoint, ladder)))
    standings = fetch_standings(endpoint, ladder)
    if not watch:
        return Report(standings.as_json, lambda: rendered(standings))
    with LiveStandings() as live, suppress(KeyboardInterrupt):
        live.show(standings)
        while True:
            time.sleep(_WATCH_SECONDS)
            try:
                standings, problem = fetch_standings(endpoint, ladder), ""
            except UserError as error:
                problem = f"Waiting for the server: {error}"
            live.show(standings, problem)
    return None


def _refuse_csv_with(flag: str) -> NoReturn:
    raise typer.BadParameter(f"--csv cannot be used with {flag}")


def _as_csv(standings: Standings) -> bytes:
    return as_csv([field.name for field in Standing.DESCRIPTOR.fields], map(as_json, standings.rows))


@options.with_endpoint
@options.with_output
def games(
    endpoint: Endpoint,
    bot: _Bot = "",
    losses: _Losses = False,
    limit: Annotated[int, typer.Option(metavar="N", min=1, help="How many to list.")] = 20,
    ladder: options.Ladder = "",
) -> Report:
    """List the rated games of a bot or a ladder, newest first."""
    request = _request_for(endpoint, ladder, bot, losses)
    pages = list(game_pages(endpoint, request, limit))
    found, total = [game for page in pages for game in page.games], pages[0].total
    return Report(
        {"ladder": pages[0].ladder, "total": total, "games": list(map(_game_json, found))},
        _listing(found, total, request.bot_id) if found else f"There are no {'losses' if losses else 'games'} yet.",
    )


@options.with_endpoint
@options.with_output
def records(
    endpoint: Endpoint,
    file: Annotated[Path, typer.Option("--output", metavar="FILE", dir_okay=False, help="The new record file.")],
    bot: _Bot = "",
    losses: _Losses = False,
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, help="Only the newest N. Otherwise all.")] = None,
    ladder: options.Ladder = "",
) -> Report:
    """Download the records of a bot's or a ladder's games, newest first, as training data."""
    request = _request_for(endpoint, ladder, bot, losses)
    request.include_records = True
    pages = game_pages(endpoint, request, limit)
    with new_file(file) as stream:
        saved, dropped = save_records(stream, pages, limit)
    lines = [f"Saved {count(saved, 'game')} in {file}."]
    if dropped:
        lines.append(f"The server has dropped the records of {count(dropped, 'older game')}.")
    return Report({"file": str(file), "saved": saved, "dropped": dropped}, lines)


def game_pages(endpoint: Endpoint, request: pb.ListGamesRequest, limit: int | None) -> Iterator[pb.ListGamesResponse]:
    """This function yields pages of games, newest first, up to `limit` games in all. There is always a first page."""
    request.page_size, read = min(_PAGE_SIZE, limit or _PAGE_SIZE), 0
    with dial(endpoint) as remote:
        for page in remote.pages(remote.ladder.ListGames, request):
            if limit is not None:
                del page.games[limit - read :]
            yield page
            if (read := read + len(page.games)) == limit:
                return


def save_records(stream: IO[bytes], pages: Iterator[pb.ListGamesResponse], limit: int | None) -> tuple[int, int]:
    """This function writes a record file. It returns how many games that holds, and how many the server has dropped."""
    first = next(pages)
    wanted, saved = min(first.total, limit or first.total), 0
    with output.progress(wanted, "records") as advance:
        for game in (game for page in chain([first], pages) for game in page.games):
            if not game.record:
                break  # Records are dropped oldest first, so none is left beyond this.
            stream.write(f"{game.record}\n".encode())
            advance(saved := saved + 1, "")
    return saved, wanted - saved


def _request_for(endpoint: Endpoint, ladder: str, bot: str, losses: bool) -> pb.ListGamesRequest:
    if losses and not bot:
        raise typer.BadParameter("--losses needs the name of a bot")
    bot_id = _bot_id_of(endpoint, ladder, name_of(bot)) if bot else ""
    return pb.ListGamesRequest(ladder=ladder, bot_id=bot_id, losses_only=losses)


def _bot_id_of(endpoint: Endpoint, ladder: str, bot: str) -> str:
    """This function finds a bot by its id, by its name, or by OWNER/NAME."""
    standings, wanted = fetch_standings(endpoint, ladder), folded(bot)
    found = [row for row in standings.rows if row.bot_id == bot] or [
        row for row in standings.rows if wanted in (folded(row.bot), folded(f"{row.owner}/{row.bot}"))
    ]
    if not found and (retired := _own_bot(endpoint, ladder, bot)):
        return retired
    if not found and re.fullmatch("[0-9a-f]{12}", bot):
        return bot  # A retired bot has left the standings, but still has its games.
    if not found:
        raise UserError(f"the ladder {standings.ladder} has no bot {bot!r}: `hearts ladder` lists its bots")
    if len(found) > 1:
        choices = "".join(f"\n  {row.owner}/{row.bot}  ({row.bot_id})" for row in found[:_MOST_NAMED])
        raise UserError(f"{len(found)} bots are called {bot!r}. Give OWNER/NAME or an id, such as:{choices}")
    return found[0].bot_id


def _own_bot(endpoint: Endpoint, ladder: str, bot: str) -> str:
    """This function returns the id of the caller's bot of that name, or an empty string."""
    owner, _, name = bot.rpartition("/")
    with suppress(UserError), dial(endpoint) as remote:
        return next((each.bot_id for each in versions_of(remote, bot_name(ladder, owner, name)) if name), "")
    return ""


def _game_json(game: pb.RatedGame) -> Json:
    return {key: value for key, value in as_json(game).items() if key != "record"}


def _listing(found: list[pb.RatedGame], total: int, bot_id: str) -> Iterator[str | output.Table]:
    rows = [_row(game, bot_id) for game in found]
    yield output.Table(list(rows[0]), [list(row.values()) for row in rows], ("Against", "Bots and totals, best first"))
    yield f"The newest {len(found):,} of {total:,}. To see one: hearts replay GAME"


def _row(game: pb.RatedGame, bot_id: str) -> dict[str, object]:
    seats = sorted(game.seats, key=lambda seat: seat.place)
    ended = datetime.fromtimestamp(game.ended_at, UTC).astimezone()
    row = {"Game": game.game_id, "Ended": f"{ended:%b %d %H:%M}"}
    if not bot_id:
        return {**row, "Bots and totals, best first": ", ".join(f"{seat.bot} {seat.total}" for seat in seats)}
    own = next(seat for seat in seats if seat.bot_id == bot_id)
    return {
        **row,
        "Place": "forfeit" if own.forfeited else own.place,
        "Total": own.total,
        "Elo": f"{own.change:+z.1f}",
        "Against": ", ".join(seat.bot for seat in seats if seat is not own),
    }
