"""This module is `hearts compare`, which plays two bots on the same deals and says which is stronger."""

import math
from collections.abc import Iterator
from contextlib import closing
from typing import Annotated

import typer

from hearts_arena.loading.source import BotSource
from hearts_arena.local.comparison import Comparison, Interval, Total, Verdict
from hearts_arena.local.faults import FaultReporter
from hearts_arena.local.paired_games import Match, pairings, usable_cores
from hearts_arena.local.plan import FILLER, fresh_seed
from hearts_arena.rules.variants import MOON
from hearts_arena.table.table import Terms
from hearts_arena.text import count
from hearts_server.cli.support import options, output
from hearts_server.cli.support.output import Json, Report
from hearts_server.cli.support.sources import built_bots
from hearts_server.cli.support.terms import with_terms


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
    ] = 0.1,
    max_games: Annotated[int, typer.Option(metavar="N", min=1, help="Give up as undecided here.")] = 20_000,
    seed: options.Seed = None,
    jobs: Annotated[int | None, typer.Option(metavar="N", min=1, max=256, help="Cores to use. Otherwise all.")] = None,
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
    new_bot, old_bot, *opponents = built_bots([new, old, *(against or [FILLER])], "compare")
    match = Match(new_bot, old_bot, opponents, terms, fresh_seed() if seed is None else seed)
    comparison = Comparison(margin)
    played = pairings(match, max_games // match.games_per_deal, jobs or usable_cores(), FaultReporter(output.note))
    try:
        with closing(played), output.progress(max_games, "games at most") as progress:
            for deals, pairing in enumerate(played, 1):
                comparison.add(pairing)
                progress(deals * match.games_per_deal, f"| points per round: {_worded(comparison.points, 2)}")
                if comparison.verdict is not Verdict.UNDECIDED:
                    break
    except KeyboardInterrupt:
        output.note("\nStopped early. The intervals still hold.")
    return Report(_as_json(match, comparison), _lines(match, comparison, new, old))


def _lines(match: Match, comparison: Comparison, new: str, old: str) -> Iterator[str]:
    verdict, elo, (new_total, old_total) = comparison.verdict, comparison.elo, comparison.totals
    yield {
        Verdict.BETTER: f"Better: {new} takes fewer points than {old}.",
        Verdict.WORSE: f"Worse: {new} takes more points than {old}.",
        Verdict.NO_DIFFERENCE: f"No difference: {new} and {old} are within {comparison.margin:g} points per round.",
        Verdict.UNDECIDED: "Undecided: it needs more games (--max-games), or a wider --margin.",
    }[verdict]
    if comparison.pairings:
        own = f"{new_total.points_per_round:.2f} for NEW and {old_total.points_per_round:.2f} for OLD"
        yield f"  Points per round  {_worded(comparison.points, 2)}, from {own}"
        yield f"  Elo               {_worded(elo, 0)}"
    if verdict in (Verdict.BETTER, Verdict.WORSE) and elo.low < 0 < elo.high:
        yield "The verdict goes by points. Elo goes by places, which take more games to tell apart."
    if (verdict is Verdict.BETTER and elo.high < 0) or (verdict is Verdict.WORSE and elo.low > 0):
        yield "Its places say the opposite, and a ladder ranks by places: one of the two plays for the moon."
    for name, total in ((new, new_total), (old, old_total)):
        if total.faults:
            counts = f"{count(total.faults, 'fault')} and {count(total.forfeits, 'forfeit')}"
            yield f"{name} had {counts}. Each forfeited round counts as {MOON} points."
    games = len(comparison.pairings) * match.games_per_deal
    opponents = ", ".join(dict.fromkeys(source.name for source in match.opponents))
    yield f"{count(games, 'game')} against {opponents}, with --seed {match.seed}."


def _worded(interval: Interval, digits: int) -> str:
    value, low, high = (f"{number:+z.{digits}f}" for number in (interval.value, interval.low, interval.high))
    return f"{value} (95%: {low} to {high})" if math.isfinite(interval.margin) else f"{value} (too few games to say)"


def _as_json(match: Match, comparison: Comparison) -> Json:
    new_total, old_total = comparison.totals
    return {
        "verdict": comparison.verdict,
        "games": len(comparison.pairings) * match.games_per_deal,
        "seed": match.seed,
        "margin": comparison.margin,
        "points_per_round": _interval_json(comparison.points),
        "elo": _interval_json(comparison.elo),
        "new": _bot_json(match.new, new_total),
        "old": _bot_json(match.old, old_total),
        "against": [source.name for source in match.opponents],
    }


def _interval_json(interval: Interval) -> dict[str, float | None]:
    ends = {"difference": interval.value, "low": interval.low, "high": interval.high}
    return {key: round(number, 4) if math.isfinite(number) else None for key, number in ends.items()}


def _bot_json(source: BotSource, total: Total) -> Json:
    return {
        "bot": source.name,
        "version": source.version,
        "points_per_round": total.points_per_round,
        "faults": total.faults,
        "forfeits": total.forfeits,
    }
