"""This module is `hearts play`, which plays games on this machine and sums up how each bot did."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Annotated

import typer

from hearts_arena.driver import Driver
from hearts_arena.lab.playing import BotResult, play_games
from hearts_arena.lab.running import Settings
from hearts_arena.local.plan import FILLER, Contestant, PlannedGame, PlayedGame
from hearts_arena.local.tables import Watching
from hearts_arena.processes.cores import MAX_JOBS
from hearts_arena.records import SeatRecord
from hearts_arena.rules.variants import MOON
from hearts_arena.table.table import Terms
from hearts_arena.text import count
from hearts_server.cli.support import options, output
from hearts_server.cli.support.narration import Narrator, result_json, result_line
from hearts_server.cli.support.output import Report
from hearts_server.cli.support.person import Person
from hearts_server.cli.support.sources import entries_of
from hearts_server.cli.support.terms import with_terms

_PERSON = "me"
_LISTED_GAMES = 10
_LONG_SLEEP_SECONDS = 3600


@with_terms
@options.with_output
def play(
    terms: Terms,
    bots: Annotated[
        list[str] | None, typer.Argument(metavar="BOT", help="Who plays; `me` is you.", show_default=False)
    ] = None,
    games: Annotated[int, typer.Option(metavar="N", min=1, help="How many games to play.")] = 1,
    seed: options.Seed = None,
    record: options.Record = None,
    show: Annotated[bool, typer.Option("--show", help="Print each trick.")] = False,
    tables: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=4096, help="Games at once. Otherwise 1, or 64 for a bot with play_batch."),
    ] = None,
    jobs: Annotated[int, typer.Option(metavar="N", min=1, max=MAX_JOBS, help="Cores to use.")] = 1,
    web: Annotated[bool, typer.Option("--web", help="Play your own seat, `me`, in a browser.")] = False,
    port: options.LocalPort = 0,
) -> None:
    """Play games on this machine. house:steady takes the empty seats."""
    bots = bots or []
    if len(bots) > terms.rules.players:
        raise typer.BadParameter(f"{len(bots)} bots cannot sit in {terms.rules.players} seats: see --players")
    if bots.count(_PERSON) > 1:
        raise typer.BadParameter("only one person can play at a terminal, or they would see each other's cards")
    if web and (show or _PERSON not in bots):
        raise typer.BadParameter(
            "--web is for `hearts play me BOT`, with no --show. To watch, use `hearts replay --web`"
        )
    named = [*bots, *[FILLER] * (terms.rules.players - len(bots))]
    entries = entries_of([argument for argument in named if argument != _PERSON], "play")
    seats = [(entry.label, Contestant.of(entry.source)) for entry in entries]
    person = SeatRecord(_PERSON, "1")
    if _PERSON in bots:
        seats.insert(bots.index(_PERSON), (_PERSON, Contestant(person, driver=Driver(Person))))
        terms = replace(terms, clock=None)

    def narrator(game: PlannedGame) -> Narrator:
        own_seat = None if show else game.lineup.index(bots.index(_PERSON))
        made = Narrator([seats[position][0] for position in game.lineup], own_seat)
        Person.names = made.names
        return made

    def run(watching: Watching | None) -> bool:
        settings = Settings.of(terms, seed, 1 if watching else jobs, record, shows_progress=not watching)
        return _play_and_report(seats, games, settings, tables, watching)

    if not web:
        run(Watching(narrator) if show or _PERSON in bots else None)
        return
    from hearts_server.practice.web_table import WebPlayer, serving

    player = WebPlayer(person)
    seats[bots.index(_PERSON)] = _PERSON, Contestant(person, player=player)
    with serving(player, terms.rules, port) as url, suppress(KeyboardInterrupt):
        output.open_in_browser(url, f"Your table is at {url} until Ctrl-C.")
        if not run(Watching(player.spectate, on_step=player.take_move)):
            output.note("The replay stays open until Ctrl-C.")
            while True:
                time.sleep(_LONG_SLEEP_SECONDS)


def _play_and_report(
    seats: Sequence[tuple[str, Contestant]],
    games: int,
    settings: Settings,
    tables: int | None,
    watching: Watching | None,
) -> bool:
    """This function returns whether Ctrl-C stopped the games."""
    results = output.JsonItems()

    def on_game(number: int, game: PlayedGame, labels: list[str]) -> None:
        results.add(lambda: result_json(game.record))
        if watching or games <= _LISTED_GAMES:
            output.write(Report(text=f"Game {number}: {result_line(game.record, labels)}"))

    sums, was_interrupted = play_games(seats, games, settings, on_game, tables, watching)
    names = {label: contestant.identity.bot for label, contestant in seats}
    rows = [asdict(each) | {"bot": names[each.bot]} for each in sums]
    played, seed = sum(each.seats for each in sums) // len(seats), settings.seed
    output.write(Report({"seed": seed, "games": results.items, "bots": rows}, _summary(sums, played, seed)))
    return was_interrupted


def _summary(sums: Sequence[BotResult], games: int, seed: int) -> Iterator[str | output.Table]:
    if not sums:
        return
    columns = ("Bot", "Wins", "Points/round", "Queens", "Moons", "Faults", "ms/move")
    yield f"\n{count(games, 'game')} with --seed {seed}. Fewer points are better."
    yield output.Table(columns, list(map(_cells, sums)), text_columns=["Bot"])
    if any(each.seats > games for each in sums):
        yield "A bot with several seats counts once for each."
    for each in sums:
        if each.forfeits:
            yield f"{each.bot} forfeited {count(each.forfeits, 'game')}. Each forfeited round counts as {MOON} points."


def _cells(bot: BotResult) -> tuple[str, ...]:
    points = bot.points_per_round
    return (
        bot.bot,
        f"{bot.wins:,} ({bot.wins / bot.seats:.0%})",
        f"{points:.2f}" if bot.high is None else f"{points:.2f} +/- {bot.high - points:.2f}",
        f"{bot.queens:,} ({bot.queens / bot.rounds:.0%})",
        f"{bot.moons:,}",
        f"{bot.faults:,}",
        f"{1000 * bot.seconds / max(1, bot.decisions):.3f}",
    )
