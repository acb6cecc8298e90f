"""This module is `hearts analyse`, which says where a bot loses points over many recorded games."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import Annotated

import typer

from hearts_arena.client.endpoint import Endpoint
from hearts_arena.engine.kernel import has_compiler
from hearts_arena.errors import UserError, install_command
from hearts_arena.loading.source import HOUSE, BotSource, find_bot, split_argument
from hearts_arena.local.plan import FILLER
from hearts_arena.processes.cores import usable_cores
from hearts_arena.records import GameRecord, SeatRecord, bots_in, is_named, require_one_owner
from hearts_arena.text import count
from hearts_server.cli.support import options, output, recorded
from hearts_server.cli.support.narration import faces
from hearts_server.cli.support.output import Json, Report
from hearts_server.core.wording import shell_words
from hearts_server.workbench.decisions import as_flags
from hearts_server.workbench.losses import JUDGE, Kind, SeatedGame, Totals, WorstCase, losses_in_each

_MOST_NAMES = 100


@options.with_endpoint
@options.with_output
def analyse(
    endpoint: Endpoint,
    bot: Annotated[str, typer.Argument(metavar="BOT", help="The bot whose moves to judge.")],
    source: Annotated[str, typer.Argument(metavar="RECORDS", help="A record file with games that it played.")],
    games: Annotated[int, typer.Option(metavar="N", min=1, help="Judge at most its first N games.")] = 100,
    samples: Annotated[int, typer.Option(metavar="N", min=1, max=100_000, help="Deals behind each estimate.")] = 64,
    jobs: options.Jobs = None,
) -> Report:
    """Say where a bot loses points over many recorded games.

    It sets each move beside house:expert's, and adds up the losses by the kind of decision.
    """
    found = _source_of(bot)
    version, chosen = _games_of(bot, found, recorded.recorded_games(source, None, endpoint), games)
    if not has_compiler():
        output.note("Note: this will take minutes for each game. With the `fast` extra, a game takes about a second.")
        output.note(f"To get it, press Ctrl-C and run: {install_command('fast')}")
    kinds, total = {kind: Totals() for kind in Kind}, Totals()
    judged = losses_in_each(chosen, samples, min(jobs or usable_cores(), len(chosen)))
    try:
        with closing(judged), output.progress(len(chosen), "games") as progress:
            for (_, record, seats), losses in zip(chosen, judged, strict=True):
                for kind, totals in kinds.items():
                    totals.add(record, [loss for loss in losses if loss.kind is kind], len(record.rounds) * len(seats))
                total.add(record, losses, len(record.rounds) * len(seats))
                progress(total.points.games, "")
    except KeyboardInterrupt:
        if not total.points.games:
            raise
        output.note(f"\nStopped after {count(total.points.games, 'game')}.")

    def command(worst: WorstCase) -> str:
        words = [f"./{word}" if word.startswith("-") else word for word in (bot if found else FILLER, source)]
        position = [word for flag, number in _position(worst).items() for word in (f"--{flag}", str(number))]
        return shell_words("hearts", "debug", *words, *position, "--judge", JUDGE)

    ranked = [
        (kind, kinds[kind], kinds[kind].worst_case()) for kind in sorted(Kind, key=lambda k: -kinds[k].points.value)
    ]
    rows = [
        {"kind": kind} | _sums_json(totals) | {"worst": _worst_json(worst, command)} for kind, totals, worst in ranked
    ]
    sizes: Json = {"version": version, "judge": JUDGE, "games": total.points.games, "rounds": int(total.points.rounds)}
    return Report(sizes | _sums_json(total) | {"kinds": rows}, _lines(bot, total, ranked, command))


def _source_of(argument: str) -> BotSource | None:
    """This function returns None for a bot with no files here, such as a class that `lab` played."""
    location, _ = split_argument(argument)
    return find_bot(argument) if os.path.lexists(location) or location.lower().startswith((HOUSE, "~")) else None


def _games_of(
    argument: str, bot: BotSource | None, games: Iterable[tuple[int, GameRecord]], most: int
) -> tuple[str, list[SeatedGame]]:
    """This function returns a version and its games: the bot's own, or else the latest with its name and parameters."""
    name, params = (bot.name, bot.params) if bot else split_argument(argument)
    own_version = bot.version if bot else ""

    def is_the_bot(seat: SeatRecord) -> bool:
        # A ladder hides parameters, and `hearts submit --name` gives a bot another name. House bots share versions.
        is_same = seat.version == own_version and bot is not None and not bot.is_house
        return is_same or is_named(seat, name, params)

    by_version: dict[str, list[SeatedGame]] = {}
    others = set[str]()
    for number, record in games:
        others.update(bots_in(record) if len(others) < _MOST_NAMES else ())
        for version in dict.fromkeys(seat.version for seat in record.seats if is_the_bot(seat)):
            if len(its_games := by_version.setdefault(version, [])) < most:
                seats = [at for at, seat in enumerate(record.seats) if is_the_bot(seat) and seat.version == version]
                its_games.append(SeatedGame(number, record, seats))
        if len(by_version.get(own_version, ())) == most:
            break
    if not by_version:
        raise UserError(f"{argument} did not play in these games, whose bots are {output.listed(sorted(others))}")
    version = own_version
    if own_version not in by_version:
        found = [game.record.seats[at] for each in by_version.values() for game in each for at in game.seats]
        require_one_owner(name, found)
        version = list(by_version)[0 if found[0].owner else -1]  # A ladder's records come newest first.
    if bot is not None and version != own_version:
        output.note(f"Note: {name} has changed since these games. Those of its version {version} are judged.")
    if len(by_version[version]) == most:
        output.note(f"Note: this stops after {count(most, 'game')} of the bot's. --games sets how many.")
    for game in by_version[version]:
        recorded.checked(game.number, game.record)
    return version, by_version[version]


def _position(worst: WorstCase) -> dict[str, int]:
    """This function returns a decision's place, as the flags of `hearts debug` take it."""
    loss, (round_number, trick) = worst.loss, as_flags(worst.loss.moment)
    return {"game": loss.game, "seat": loss.seat, "round": round_number, "trick": trick}


def _sums_json(totals: Totals) -> Json:
    points, low, high = totals.points.rounded()
    counts: Json = {"decisions": totals.decisions, "mistakes": totals.mistakes}
    return counts | {"points_per_round": points, "low": low, "high": high}


def _worst_json(worst: WorstCase | None, command: Callable[[WorstCase], str]) -> Json | None:
    if worst is None:
        return None
    moves = {"cost": round(worst.loss.points, 3), "recorded": worst.recorded, "best": worst.best}
    return {"game_id": worst.game_id, **_position(worst), **moves, "command": command(worst)}


def _lines(
    bot: str, total: Totals, ranked: list[tuple[Kind, Totals, WorstCase | None]], command: Callable[[WorstCase], str]
) -> Iterator[str]:
    """The lines are not a table, which would fold the commands."""
    games = count(total.points.games, "game")
    yield f"By {JUDGE}'s estimates, {bot} loses {_loss(total)} points a round, over {games}.\n"
    yield f"{'Decisions':10}  {'Points lost':>14}  {'Mistakes':>16}  Its worst case"
    for kind, totals, worst in ranked:
        mistakes = f"{totals.mistakes:,} of {totals.decisions:,}"
        line = f"{kind.capitalize():10}  {_loss(totals):>14}  {mistakes:>16}"
        if worst is not None:
            moves = f"{faces(worst.recorded)} in place of {faces(worst.best)}"
            line += f"  {moves} cost {worst.loss.points:.1f}: {command(worst)}"
        yield line


def _loss(totals: Totals) -> str:
    points, margin = totals.points.value, totals.points.margin
    return f"{points:z.2f}" if margin is None else f"{points:z.2f} +/- {margin:.2f}"
