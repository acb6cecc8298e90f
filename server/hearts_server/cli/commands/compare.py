"""This module is `hearts compare`, which plays two bots on the same deals and says which is stronger."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from hearts_arena.lab.comparing import DEFAULT_MARGIN, DEFAULT_MOST_GAMES, CompareResult, compare_entries, worded
from hearts_arena.lab.running import Settings
from hearts_arena.local.comparison import Verdict
from hearts_arena.local.entries import Entry
from hearts_arena.local.plan import FILLER
from hearts_arena.rules.variants import MOON
from hearts_arena.table.table import Terms
from hearts_arena.text import count
from hearts_server.cli.support import options
from hearts_server.cli.support.output import Json, Report
from hearts_server.cli.support.sources import entries_of
from hearts_server.cli.support.terms import with_terms
from hearts_server.core.wording import shell_words


@with_terms
@options.with_output
def compare(
    terms: Terms,
    new: Annotated[str, typer.Argument(metavar="NEW", help="The bot that may be better.")],
    old: Annotated[str, typer.Argument(metavar="OLD", help="The bot to beat.")],
    against: Annotated[
        list[str] | None,
        typer.Option(metavar="BOT", help="An opponent for both; repeat it for others. Otherwise house:steady."),
    ] = None,
    margin: Annotated[
        float, typer.Option(metavar="POINTS", help="A gap in points per round that counts as no difference.")
    ] = DEFAULT_MARGIN,
    max_games: Annotated[int, typer.Option(metavar="N", min=1, help="Give up as undecided here.")] = DEFAULT_MOST_GAMES,
    seed: options.Seed = None,
    jobs: options.Jobs = None,
    record: options.Record = None,
) -> Report:
    """Say whether NEW is stronger than OLD.

    Both play the same deals, in every seat, against the same opponents, until the answer is clear.
    """
    players = terms.rules.players
    if not 0 <= margin <= MOON:
        raise typer.BadParameter(f"--margin is from 0 to {MOON} points, not {margin}")
    if len(against or ()) >= players:
        raise typer.BadParameter(f"a table of {players} has room for {players - 1} opponents")
    if max_games < 2 * players:
        raise typer.BadParameter(f"one deal takes {2 * players} games, so --max-games cannot be less")
    entries = entries_of([new, old, *(against or [FILLER])], "compare")
    result = compare_entries(entries, margin, max_games, Settings.of(terms, seed, jobs, record))
    return Report(lambda: _as_json(result, entries), [*_lines(result, new, old), *_differences(result, record)])


def _lines(result: CompareResult, new: str, old: str) -> Iterator[str]:
    verdict, elo = Verdict(result.verdict), result.elo
    yield {
        Verdict.BETTER: f"Better: {new} takes fewer points than {old}.",
        Verdict.WORSE: f"Worse: {new} takes more points than {old}.",
        Verdict.NO_DIFFERENCE: f"No difference: {new} and {old} are within {result.margin:g} points per round.",
        Verdict.UNDECIDED: "Undecided: it needs more games (--max-games), or a wider --margin.",
    }[verdict]
    if result.games:
        own = f"{result.new.points_per_round:.2f} for NEW and {result.old.points_per_round:.2f} for OLD"
        yield f"  Points per round  {worded(result.points_per_round, 2)}, from {own}"
        yield f"  Elo               {worded(elo, 0)}"
    if verdict in (Verdict.BETTER, Verdict.WORSE) and elo.low is not None and elo.high is not None:
        if elo.low < 0 < elo.high:
            yield "The verdict goes by points. Elo goes by places, which take more games to tell apart."
        elif (elo.high < 0) == (verdict is Verdict.BETTER):
            yield "Its places say the opposite, and a ladder ranks by places: one of the two plays for the moon."
    for name, bot in ((new, result.new), (old, result.old)):
        if bot.faults:
            counts = f"{count(bot.faults, 'fault')} and {count(bot.forfeits, 'forfeit')}"
            yield f"{name} had {counts}. Each forfeited round counts as {MOON} points."
    opponents = ", ".join(dict.fromkeys(result.against))
    yield f"{count(result.games, 'game')} against {opponents}, with --seed {result.seed}."


def _differences(result: CompareResult, record: Path | None) -> Iterator[str]:
    if record is None or not result.games:
        return
    path = record.relative_to(Path.cwd()) if record.is_relative_to(Path.cwd()) else record
    if not result.differences:
        yield f"\nThe games are in {path}. The two bots took the same points on every deal."
        return
    yield f"\nThe games are in {path}. The bots differed most on these deals. The commands show the chief round:"
    for each in result.differences:
        gap = f"{abs(each.points)} {'more' if each.points > 0 else 'fewer'} points"
        yield f"  NEW took {gap} than OLD, over that deal's games in every seat"
        for side, game, points in (("NEW", each.new_game, each.new_points), ("OLD", each.old_game, each.old_points)):
            position = f"--game {game} --round {each.round} --seat {each.seat}"
            yield f"    {side} {points:3}  hearts replay {shell_words(str(path))} {position}"


def _as_json(result: CompareResult, entries: list[Entry]) -> Json:
    """In JSON, a bot goes by its name and not by its label."""
    names = {entry.label: entry.source.name for entry in entries}
    data: Json = {key: value for key, value in asdict(result).items() if not key.startswith("_")}
    sides = {"new": result.new, "old": result.old}
    data |= {side: asdict(bot) | {"bot": names[bot.bot]} for side, bot in sides.items()}
    return data | {"against": [names[label] for label in result.against]}
