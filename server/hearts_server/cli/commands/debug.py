"""This module is `hearts debug`, which asks a bot again about the decisions of a recorded game."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from hearts_arena.client.endpoint import Endpoint
from hearts_arena.errors import UserError
from hearts_arena.loading.source import HOUSE, BotSource
from hearts_arena.local.faults import FaultReporter, place_in_game
from hearts_arena.local.messages import Moment
from hearts_arena.records import GameRecord, bots_in
from hearts_arena.rules.view import View
from hearts_arena.whole_files import write_whole
from hearts_server.cli.support import options, output, recorded
from hearts_server.cli.support.narration import by_suit, distinct, faces, headline, plays
from hearts_server.cli.support.output import Json, Report
from hearts_server.cli.support.sources import entries_of
from hearts_server.workbench.decisions import (
    DEFAULT_SAMPLES,
    Cards,
    Decision,
    Judge,
    as_flags,
    choices,
    decisions_of,
    position_test,
)

_LISTED = 10


@options.with_endpoint
@options.with_output
def debug(
    endpoint: Endpoint,
    bot: Annotated[str, typer.Argument(metavar="BOT", help="The bot to ask.")],
    source: recorded.Source,
    game: recorded.Choice = None,
    round_number: Annotated[int | None, typer.Option("--round", metavar="R", min=1, help="The round, from 1.")] = None,
    trick: Annotated[int | None, typer.Option(metavar="T", min=0, help="The trick, from 1; 0 is the pass.")] = None,
    seat: Annotated[int | None, typer.Option(metavar="S", min=0, help="The seat, from 0. Otherwise BOT's own.")] = None,
    pdb: Annotated[bool, typer.Option("--pdb", help="Call the bot under the debugger.")] = False,
    write_test: Annotated[
        Path | None, typer.Option(metavar="FILE", resolve_path=True, help="Save the position as a pytest file.")
    ] = None,
    samples: Annotated[
        int, typer.Option(metavar="N", min=1, max=100_000, help="Deals behind each estimate.")
    ] = DEFAULT_SAMPLES,
    judge: Annotated[
        str, typer.Option(metavar="BOT", help="Whose estimates to take: house:search, or the stronger house:expert.")
    ] = "house:search",
) -> Report | None:
    """Ask a bot again about a recorded position, and set its choice beside a house bot's estimates.

    With no --trick, it lists the seat's costliest decisions, of one --round or of the whole game. Of a file's
    games it takes the first that this version of BOT played, unless --game names another.
    """
    if trick is not None and round_number is None:
        raise typer.BadParameter("--trick needs a --round")
    if trick is None and (pdb or write_test):
        raise typer.BadParameter("--pdb and --write-test need a position: give --round and --trick")
    found = entries_of([bot], "debug")[0].source
    number, record = _game_for(found, recorded.recorded_games(source, game, endpoint))
    recorded.check_position(recorded.checked(number, record), 0, seat)
    review = _Review(found, record, _seat_of(found, record) if seat is None else seat, Judge(judge, samples))
    output.write(Report(text=headline(number, record)))
    if round_number is None or trick is None:
        return review.list_costliest(None if round_number is None else round_number - 1)
    with suppress(KeyboardInterrupt):  # That is also how `quit` in the debugger arrives.
        review.examine((round_number - 1, trick - 1 if trick else None), pdb, write_test)
    return None


@dataclass(frozen=True)
class _Assessment:
    """An `_Assessment` is a recorded decision, the bot's choice now, and the cost of each move, best first."""

    decision: Decision
    choice: Cards | None
    costs: dict[Cards, float]

    @property
    def position(self) -> tuple[int, int]:
        return as_flags(self.decision.moment)

    @property
    def best(self) -> Cards:
        return next(iter(self.costs))

    @property
    def points_lost(self) -> float:
        return round(self.costs[self.decision.recorded], 3)

    def as_json(self) -> Json:
        return {
            "round": self.position[0],
            "trick": self.position[1],
            "recorded": self.decision.recorded,
            "choice": self.choice,
            "cost": self.points_lost,
            "estimates": [{"cards": move, "cost": round(cost, 3)} for move, cost in self.costs.items()],
        }

    def as_row(self) -> tuple[object, ...]:
        round_number, trick = self.position
        moves = faces(self.decision.recorded), faces(self.choice or ()) or "fails", faces(self.best)
        return round_number, trick or "0 (pass)", *moves, f"{self.points_lost:.1f}"

    def in_full(self, judge: str) -> Iterator[str | output.Table]:
        choice = self.choice
        marks = {"recorded": self.decision.recorded, "the bot's choice now": choice, f"{judge}'s best": self.best}
        rows = [
            (faces(move), f"{cost:.2f}", ", ".join(mark for mark, marked in marks.items() if marked == move))
            for move, cost in self.costs.items()
        ]
        yield output.Table(("Move", "Points lost", ""), rows, text_columns=("Move", ""))
        if choice not in self.costs:
            yield f"The bot now chooses {faces(choice)}, which is not legal." if choice else "The bot now fails."


class _Review:
    """A `_Review` puts a bot in one seat of a recorded game, and assesses that seat's decisions."""

    def __init__(self, source: BotSource, record: GameRecord, seat: int, judge: Judge) -> None:
        self._source = source
        self._record = record
        self._seat = seat
        self._judge = judge
        self._decisions = decisions_of(record, seat)
        self._header: Json = {"game_id": record.id, "seat": seat, "judge": judge.name}

    def examine(self, moment: Moment, debugger: bool, test_path: Path | None) -> None:
        """This method reports on one decision. The position comes first, since the debugger may stop there."""
        decision = self._decision_at(moment)
        if self._source.is_command and (debugger or test_path):
            raise UserError("--pdb and --write-test are for Python bots, and this one is a command")
        if test_path is not None and test_path.exists():
            raise UserError(f"{test_path} already exists: choose another name")
        output.write(Report(text=self._position_lines(decision)))
        chosen, traits = choices(self._source, self._record, self._seat, FaultReporter(output.note), moment, debugger)
        choice = chosen[moment]
        found = _Assessment(decision, choice, self._judge.costs(decision, [choice] if choice else []))
        output.write(
            Report(
                self._header | found.as_json() | {"view": _view_json(decision.view)}, found.in_full(self._judge.name)
            )
        )
        if test_path is not None:
            try:
                test_path.parent.mkdir(parents=True, exist_ok=True)
                text = position_test(
                    test_path, self._source, traits, self._record, decision, found.costs, self._judge.name
                )
                write_whole(test_path, text.encode())
            except OSError as error:
                raise UserError(f"cannot write {test_path}: {error.strerror}") from None
            output.say(f"Wrote {test_path}. Run it with pytest.")

    def list_costliest(self, round_number: int | None) -> Report:
        recorded.check_position(self._record, round_number or 0, None)
        decisions = [each for each in self._decisions if round_number in (None, each.moment[0])]
        chosen, _ = choices(self._source, self._record, self._seat, FaultReporter(output.note), None, False)
        with output.progress(len(decisions), "decisions") as progress:
            worst = self._judge.costliest(decisions, _LISTED, lambda done: progress(done, ""))
        found = [_Assessment(decision, chosen[decision.moment], its_costs) for decision, its_costs in worst]
        return Report(self._header | {"decisions": [each.as_json() for each in found]}, self._costliest_lines(found))

    def _costliest_lines(self, found: list[_Assessment]) -> Iterator[str | output.Table]:
        seat = f"seat {self._seat} ({bots_in(self._record)[self._seat]})"
        if not found:
            yield f"{self._judge.name} finds nothing better than what {seat} did."
            return
        columns = ("Round", "Trick", "Recorded", "The bot now", "Best", "Points lost")
        round_number, trick = found[0].position
        yield f"The costliest decisions of {seat}, by {self._judge.name}'s estimate:\n"
        yield output.Table(columns, [each.as_row() for each in found], text_columns=columns[2:5])
        yield f"\nTo see the first, add: --round {round_number} --trick {trick}"

    def _decision_at(self, moment: Moment) -> Decision:
        recorded.check_position(self._record, moment[0], None)
        in_round = {each.moment[1]: each for each in self._decisions if each.moment[0] == moment[0]}
        if moment[1] not in in_round:
            tricks = len(in_round.keys() - {None})
            lack = "no pass: its tricks count from 1" if moment[1] is None else f"only {tricks} tricks"
            raise UserError(f"round {moment[0] + 1} has {lack}")
        return in_round[moment[1]]

    def _position_lines(self, decision: Decision) -> Iterator[str]:
        view, names = decision.view, distinct(bots_in(self._record))
        voids = [f"{name} {''.join(suits)}" for name, suits in zip(names, view.voids, strict=True) if suits]
        facts = {
            "Hand": faces(by_suit(view.hand)),
            "Passed": view.passed and f"{faces(view.passed)}, and got {faces(view.received)}",
            "On the table": decision.moment[1] is not None and (plays(view.trick, names) or "nothing: it leads"),
            "Unseen": view.tricks and faces(by_suit(view.unseen)),
            "Void": ", ".join(voids),
            "Points": ", ".join(f"{name} {view.totals[s]}{view.points[s]:+}" for s, name in enumerate(names)),
        }
        yield f"Seat {self._seat} ({names[self._seat]}) in {place_in_game(*decision.moment)}"
        yield from (f"  {title:13} {fact}" for title, fact in facts.items() if fact)
        yield ""


def _game_for(bot: BotSource, games: Iterable[tuple[int, GameRecord]]) -> tuple[int, GameRecord]:
    """This function picks a game from a file that may hold many runs.

    It is the first game of this version of the bot, or else the first of the bot's latest version in the file.
    """
    chosen, versions = None, set[str]()
    for game in games:
        played = {seat.version for seat in game[1].seats if seat.bot == bot.name}
        if bot.version in played:
            return game
        is_newest_first = any(seat.owner for seat in game[1].seats)  # A ladder's records come so.
        if chosen is None or (played - versions and not (versions and is_newest_first)):
            chosen, versions = game, versions | played
    assert chosen is not None
    return chosen


def _seat_of(source: BotSource, record: GameRecord) -> int:
    seats = list(enumerate(record.seats))
    not_house = [number for number, seat in seats if not seat.bot.startswith(HOUSE)]
    for candidates in (
        [number for number, seat in seats if (seat.bot, seat.version) == (source.name, source.version)],
        [number for number, seat in seats if seat.bot == source.name],
        not_house if len(not_house) == 1 else [],
    ):
        if candidates:
            return candidates[0]
    raise UserError(f"{source.name} did not play in this game, so choose a --seat: {recorded.seating(record)}")


def _view_json(view: View) -> Json:
    facts = ("hand", "legal", "passed", "received", "unseen", "voids", "points", "totals", "hearts_broken")
    return {name: getattr(view, name) for name in facts} | {"trick": list(view.trick)}
