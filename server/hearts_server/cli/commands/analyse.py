"""This module is `hearts analyse`, which says where a bot loses points over many recorded games."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import Annotated

import typer

from hearts_arena.client.endpoint import Endpoint
from hearts_arena.engine.kernel import has_compiler
from hearts_arena.errors import UserError, install_command
from hearts_arena.loading.source import BotSource, find_bot
from hearts_arena.processes.cores import usable_cores
from hearts_arena.records import GameRecord, names_of
from hearts_arena.text import count
from hearts_server.cli.support import options, output, recorded
from hearts_server.cli.support.narration import faces
from hearts_server.cli.support.output import Json, Report
from hearts_server.core.wording import shell_words
from hearts_server.workbench.losses import JUDGE, Kind, SeatedGame, Totals, WorstCase, losses_in_each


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
    chosen = _games_of(find_bot(bot), recorded.recorded_games(source, None, endpoint), games)
    if not has_compiler():
        output.note(f"Note: this is about 50 times as fast with the `fast` extra: {install_command('fast')}")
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
        words = [f"./{word}" if word.startswith("-") else word for word in (bot, source)]
        position = [word for flag, number in _position(worst).items() for word in (f"--{flag}", str(number))]
        return shell_words("hearts", "debug", *words, *position, "--judge", JUDGE)

    ranked = [
        (kind, kinds[kind], kinds[kind].worst_case()) for kind in sorted(Kind, key=lambda k: -kinds[k].points.value)
    ]
    rows = [
        {"kind": kind} | _sums_json(totals) | {"worst": _worst_json(worst, command)} for kind, totals, worst in ranked
    ]
    sizes: Json = {"judge": JUDGE, "games": total.points.games, "rounds": int(total.points.rounds)}
    return Report(sizes | _sums_json(total) | {"kinds": rows}, _lines(bot, total, ranked, command))


def _games_of(bot: BotSource, games: Iterable[tuple[int, GameRecord]], most: int) -> list[SeatedGame]:
    """This function returns the games of this version of the bot, or else those of its name's latest in the file.

    A version with the bot's parameters goes before any other.
    """
    by_version: dict[str, list[SeatedGame]] = {}
    alike, others = [], set[str]()
    for number, record in games:
        others.update(names_of(record.seats) if len(others) < 20 else ())
        # `hearts submit --name` gives a bot another name. House bots share their versions.
        seats = {
            seat: each
            for seat, each in enumerate(record.seats)
            if each.bot == bot.name or (each.version == bot.version and not bot.is_house)
        }
        for version, params in {each.version: each.params for each in seats.values()}.items():
            if version not in by_version and params == bot.params:
                alike.append(version)
            if len(its_games := by_version.setdefault(version, [])) < most:
                its_games.append(SeatedGame(number, record, [at for at in seats if seats[at].version == version]))
        if len(by_version.get(bot.version, ())) == most:
            output.note(f"Note: this stops after {count(most, 'game')} of the bot's. --games sets how many.")
            break
    if not by_version:
        raise UserError(f"{bot.name} did not play in these games, whose bots are {output.listed(sorted(others))}")
    version = bot.version if bot.version in by_version else (alike or list(by_version))[-1]
    if version != bot.version:
        output.note(f"Note: {bot.name} has changed since these games. Those of its version {version} are judged.")
    for game in by_version[version]:
        recorded.checked(game.number, game.record)
    return by_version[version]


def _position(worst: WorstCase) -> dict[str, int]:
    """This function returns a decision's place, as the flags of `hearts debug` take it."""
    loss, (round_number, trick) = worst.loss, worst.loss.moment
    return {"game": loss.game, "seat": loss.seat, "round": round_number + 1, "trick": 0 if trick is None else trick + 1}


def _sums_json(totals: Totals) -> Json:
    points, margin = totals.points.value, totals.points.margin
    low, high = (None, None) if margin is None else (round(points - margin, 4), round(points + margin, 4))
    counts: Json = {"decisions": totals.decisions, "mistakes": totals.mistakes}
    return counts | {"points_per_round": round(points, 4), "low": low, "high": high}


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
