"""This module is `hearts replay` and `hearts verify`, which show recorded games and check them."""

import json
import re
import sys
from contextlib import suppress
from typing import Annotated

import typer

from hearts_arena.client.endpoint import Endpoint
from hearts_arena.errors import UserError
from hearts_arena.local.faults import place_in_game
from hearts_arena.records import GameRecord, bots_in, record_to_json
from hearts_arena.rules.round import Round
from hearts_arena.table.table import ForfeitKind
from hearts_arena.text import count
from hearts_server.cli.support import options, output, recorded
from hearts_server.cli.support.narration import Narrator, headline, result_json, result_line
from hearts_server.cli.support.output import Json, Report
from hearts_server.workbench import verification


@options.with_endpoint
@options.with_output
def replay(
    endpoint: Endpoint,
    context: typer.Context,
    source: recorded.Source,
    game: recorded.Choice = None,
    round_number: Annotated[int, typer.Option("--round", metavar="R", min=1, help="Start at this round.")] = 1,
    seat: Annotated[int | None, typer.Option(metavar="S", min=0, help="Show only what this seat knew.")] = None,
    listing: Annotated[bool, typer.Option("--list", help="Give each game's result, and no more.")] = False,
    web: Annotated[bool, typer.Option("--web", help="Open the games in a browser.")] = False,
    port: options.LocalPort = 0,
) -> Report | None:
    """Step through recorded games. Piped, it prints them whole."""
    games = recorded.recorded_games(source, game, endpoint)
    if web:
        _open_in_browser(
            dict(games), source, recorded.server_flags(source, endpoint, context), round_number, seat, port
        )
        return None

    def as_json() -> Json:
        return {"games": [result_json(each) if listing else json.loads(record_to_json(each)) for _, each in games]}

    def tell() -> None:
        with suppress(KeyboardInterrupt):
            for number, record in games:
                if listing:
                    output.say(headline(number, record))
                else:
                    _step_through(number, recorded.checked(number, record), round_number - 1, seat)

    return Report(as_json, tell)


def _open_in_browser(
    records: dict[int, GameRecord], source: str, flags: tuple[str, ...], round_number: int, seat: int | None, port: int
) -> None:
    from hearts_server.web.local import RecordedGames, serve_records

    if len(records) == 1:
        recorded.check_position(records[min(records)], round_number - 1, seat)
    games = RecordedGames(records, source, flags, f"round={round_number}&view={'all' if seat is None else seat}")
    serve_records(games, port, lambda url: output.open_in_browser(url, f"The replay is at {url} until Ctrl-C."))


class _Pauses:
    """A `_Pauses` waits for Enter between steps, where there is a person to press it."""

    def __init__(self) -> None:
        self.skipping = False
        self._wanted = sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()

    def __call__(self) -> None:
        if not self._wanted or self.skipping:
            return
        try:
            key = input("  [Enter: next, r: rest of round, g: rest of game, q: quit] ").strip().lower()
        except EOFError:
            key = "q"
        if output.console().is_terminal and not output.console().legacy_windows:
            print("\x1b[A\x1b[2K", end="")  # The question makes way for the next line.
        if key == "q":
            raise KeyboardInterrupt
        self.skipping, self._wanted = key == "r", key != "g"


def _step_through(number: int, record: GameRecord, first_round: int, seat: int | None) -> None:
    recorded.check_position(record, first_round, seat)
    pauses = _Pauses()
    narrator = Narrator(bots_in(record), seat, pauses)
    output.say(f"Game {number} ({record.id}). Seats: {recorded.seating(record)}")
    totals = (0,) * record.rules.players
    for round_number, played in enumerate(record.rounds):
        if round_number >= first_round:
            pauses.skipping = False
            round_ = Round(played.dealt, record.rules, round_number, totals)
            narrator.dealt(round_)
            for passer, cards in enumerate(played.passed):
                round_.pass_cards(passer, cards)
                narrator.moved(round_, passer)
            for card in played.plays:
                player = round_.turn or 0
                round_.play(card)
                narrator.moved(round_, player)
            for word, incidents in (("Fault", record.faults), ("Forfeit", record.forfeits)):
                for each in (each for each in incidents if each.round == round_number):
                    where = place_in_game(each.round, each.trick)
                    output.say(f"  {word} by {narrator.names[each.seat]} in {where}: {each.detail}")
        totals = tuple(map(sum, zip(totals, played.points, strict=True)))
    output.say(f"\nResult: {result_line(record, narrator.names)}\n")


@options.with_endpoint
@options.with_output
def verify(
    endpoint: Endpoint,
    source: recorded.Source,
    game: recorded.Choice = None,
    commitment: Annotated[
        str | None, typer.Option(metavar="HEX", help="The commitment that your bot was sent as the game began.")
    ] = None,
) -> None:
    """Check records without trusting the server: the secret, the deals, every move and every score."""
    if commitment is not None and not re.fullmatch("[0-9a-fA-F]{64}", commitment.strip()):
        raise typer.BadParameter("--commitment is 64 hexadecimal digits, and is that of one --game")
    games, failures, absences = 0, [], 0
    for number, record in recorded.recorded_games(source, game, endpoint):
        games += 1
        absences += sum(forfeit.kind != ForfeitKind.FAULTS for forfeit in record.forfeits)
        try:
            if commitment is not None and commitment.strip().lower() != record.commitment.hex():
                raise verification.Discrepancy("its commitment is not the one given")
            verification.verify(record)
        except verification.Discrepancy as error:
            failures.append({"game": number, "game_id": record.id, "problem": str(error)})
            output.say(f"Game {number} ({record.id}) fails: {error}")
    output.write(Report({"games": games, "failures": failures}))
    if failures:
        raise UserError(f"{len(failures):,} of {count(games, 'game')} failed")
    output.say(f"Verified {count(games, 'game')}: the secret, the deals, every move and every score hold.")
    if absences:
        output.say(f"{count(absences, 'forfeit')} by absence or resignation can only be taken on the referee's word.")
