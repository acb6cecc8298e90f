"""This module is `hearts tournament`, which rates any number of bots on this machine."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated
from urllib.parse import unquote

import typer

from hearts_arena.lab.running import Settings
from hearts_arena.lab.sweeps import Values, checkpoint_folder, folder_of, swept
from hearts_arena.lab.tournaments import GAMES_EACH, Standing, TournamentResult, rate_entries
from hearts_arena.loading.source import HOUSE, split_argument
from hearts_arena.local.entries import NamedBot
from hearts_arena.local.plan import FILLER
from hearts_arena.rules.variants import MOON
from hearts_arena.table.table import Terms
from hearts_arena.text import count
from hearts_server.cli.support import options, output
from hearts_server.cli.support.output import Report
from hearts_server.cli.support.sources import entries_of
from hearts_server.cli.support.terms import with_terms

_MOST_HEAD_TO_HEAD = 12


@with_terms
@options.with_output
def tournament(
    terms: Terms,
    bots: Annotated[list[str], typer.Argument(metavar="BOT...", help="Who plays.", show_default=False)],
    games: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help=f"Games in all. Otherwise enough for {GAMES_EACH} for each bot."),
    ] = None,
    sweep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUES",
            help="Enter a bot once for each value, as in depth=1,2,3, or for each file of a folder, as in "
            "weights=checkpoints. That is the first BOT that is not the house's. Repeat it for a grid.",
        ),
    ] = None,
    seed: options.Seed = None,
    jobs: options.Jobs = None,
    record: options.Record = None,
) -> Report:
    """Rate any number of bots on this machine.

    On each deal, every bot plays one game from every seat. The ratings are fitted as a ladder's are.
    """
    entries = entries_of(_with_sweeps(bots, sweep or []), "tournament")
    result = rate_entries(entries, games, Settings.of(terms, seed, jobs, record))
    return Report(lambda: {key: value for key, value in asdict(result).items() if key != "_games"}, _lines(result))


def _with_sweeps(bots: list[str], sweeps: list[str]) -> list[NamedBot]:
    at = next((place for place, bot in enumerate(bots) if not bot.lower().startswith(HOUSE)), 0)
    own_folder, values = folder_of(split_argument(bots[at])[0]), dict[str, Values]()
    for sweep in sweeps:
        name, _, text = (part.strip() for part in sweep.partition("="))
        if not name or "?" in name or not text.strip(", ") or name in values:
            raise typer.BadParameter(f"cannot read --sweep {sweep!r}: give each name once, as in --sweep depth=1,2,3")
        is_folder = text.endswith(("/", "\\")) or checkpoint_folder(text, own_folder)
        values[name] = text if is_folder else [unquote(value.strip()) for value in text.split(",") if value.strip()]
    return [*bots[:at], *(swept(bots[at], values) if values else [bots[at]]), *bots[at + 1 :]]


def _lines(result: TournamentResult) -> Iterator[str | output.Table]:
    if not (standings := result.standings):
        return
    has_anchor = any(row.bot == FILLER for row in standings)
    scale = f"{FILLER} is fixed at 1500" if has_anchor else "The bots' mean is 1500"
    yield f"{count(result.games, 'game')} with --seed {result.seed}. {scale}."
    columns = ("#", "Range", "Bot", "Elo", "+/-", "Games", "Wins", "Pts", "Faults")
    yield output.Table(columns, list(map(_cells, standings)), text_columns=["Bot"])
    yield "Range: the ranks that a bot could truly hold. +/-: the 95% interval. Pts: points per round."
    for row in standings:
        if row.forfeits:
            yield f"{row.bot} forfeited {count(row.forfeits, 'game')}. Each forfeited round counts as {MOON} points."
    if len(standings) > 1:
        shown, scores = standings[:_MOST_HEAD_TO_HEAD], {(h.bot, h.opponent): h.score for h in result.head_to_head}
        rows = [(row.rank, row.bot, *(_share(scores.get((row.bot, other.bot))) for other in shown)) for row in shown]
        yield "\nHow often each row's bot placed above each column's, in %:"
        yield output.Table(("#", "Bot", *(str(row.rank) for row in shown)), rows, text_columns=["Bot"])
        if len(shown) < len(standings):
            yield f"These are the best {len(shown)}, and --json has all."


def _cells(row: Standing) -> tuple[object, ...]:
    ranks = row.best_rank if row.best_rank == row.worst_rank else f"{row.best_rank}-{row.worst_rank}"
    rating = f"{row.elo:.0f}", f"{(row.high - row.low) / 2:.0f}"
    figures = f"{row.games:,}", f"{row.win_rate:.0%}", f"{row.points_per_round:.2f}", f"{row.faults:,}"
    return row.rank, ranks, row.bot, *rating, *figures


def _share(score: float | None) -> str:
    return "-" if score is None else f"{100 * score:.0f}"
