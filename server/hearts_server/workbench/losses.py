"""This module finds where a bot loses points over many games, for `hearts analyse`."""

import pickle
import subprocess
import sys
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from enum import StrEnum
from queue import SimpleQueue
from typing import NamedTuple

from hearts_arena.errors import UserError
from hearts_arena.local.messages import Moment
from hearts_arena.local.summary import RatioEstimate
from hearts_arena.processes.child import Child
from hearts_arena.records import GameRecord, is_own_move
from hearts_arena.rules.cards import QUEEN_OF_SPADES, Card
from hearts_arena.rules.view import View
from hearts_server.workbench.decisions import CLOSE_ENOUGH, DEFAULT_SAMPLES, Cards, Decision, Judge, decisions_of

JUDGE = "house:expert"

_QUEEN_CATCHERS = {Card("KS"), Card("AS")}
_MOON_HEARTS = 4  # A seat that alone has scored, with so many hearts or with the queen and half as many, may shoot.
_SUSPECTS = 3


class Kind(StrEnum):
    PASSING = "passing"
    LEADING = "leading"
    FOLLOWING = "following"
    DISCARDING = "discarding"
    QUEEN = "the queen"
    MOONS = "moons"


class SeatedGame(NamedTuple):
    """A `SeatedGame` has a record with its `number` in the file, and the seats of the bot that is analysed."""

    number: int
    record: GameRecord
    seats: list[int]


class Loss(NamedTuple):
    """A `Loss` is what one decision cost beside the judge's move. Chance can make an estimate negative."""

    points: float
    kind: Kind
    game: int
    seat: int
    moment: Moment


class WorstCase(NamedTuple):
    loss: Loss
    game_id: str
    recorded: Cards
    best: Cards


class Totals:
    """`Totals` are the sums of one kind of decision, or of all. A mistake is a loss that the estimates can tell."""

    def __init__(self) -> None:
        self.decisions = self.mistakes = 0
        self.points = RatioEstimate()
        self.suspects: list[tuple[Loss, GameRecord]] = []

    def add(self, record: GameRecord, losses: Sequence[Loss], rounds: int) -> None:
        suspects = [(loss, record) for loss in losses if loss.points > 0]
        self.decisions += len(losses)
        self.mistakes += sum(loss.points > CLOSE_ENOUGH for loss in losses)
        self.points.add(sum(loss.points for loss in losses), rounds)
        self.suspects = sorted(self.suspects + suspects, key=lambda suspect: -suspect[0].points)[:_SUSPECTS]

    def worst_case(self) -> WorstCase | None:
        """This method measures the suspects again as `hearts debug` will, or bad luck alone would pick the worst."""
        judge, cases = Judge(JUDGE, DEFAULT_SAMPLES), []
        for loss, record in self.suspects:
            (decision,) = [each for each in decisions_of(record, loss.seat) if each.moment == loss.moment]
            costs = judge.costs(decision)
            if points := costs[decision.recorded]:
                cases.append(WorstCase(loss._replace(points=points), record.id, decision.recorded, next(iter(costs))))
        return max(cases, default=None)


def kind_of(decision: Decision, best: Cards) -> Kind:
    """This function sorts a decision by what its seat could see, and by the two moves that were at stake."""
    view, at_stake = decision.view, {*decision.recorded, *best}
    if view.passing:
        return Kind.PASSING
    if _moon_is_near(view):
        return Kind.MOONS
    may_catch_her = at_stake & _QUEEN_CATCHERS and QUEEN_OF_SPADES in view.unseen
    if may_catch_her or QUEEN_OF_SPADES in at_stake or QUEEN_OF_SPADES in view.trick:
        return Kind.QUEEN
    if not view.trick:
        return Kind.LEADING
    return Kind.FOLLOWING if view.legal[0].suit is view.trick.led else Kind.DISCARDING


def _moon_is_near(view: View) -> bool:
    scoring = [(trick.winner, card) for trick in view.tricks for card in trick if card.points]
    hearts = sum(card is not QUEEN_OF_SPADES for _, card in scoring)
    enough = _MOON_HEARTS if hearts == len(scoring) else _MOON_HEARTS // 2
    return len({winner for winner, _ in scoring}) == 1 and hearts >= enough


def losses_in(game: SeatedGame, judge: Judge) -> list[Loss]:
    """This function judges each move that the bot chose itself, and that was not forced."""
    losses = []
    for seat in game.seats:
        for decision in decisions_of(game.record, seat):
            if len(decision.view.legal) > 1 and is_own_move(game.record, seat, *decision.moment):
                best, points = judge.regret(decision)
                losses.append(Loss(points, kind_of(decision, best), game.number, seat, decision.moment))
    return losses


def losses_in_each(games: Sequence[SeatedGame], samples: int, jobs: int) -> Generator[list[Loss], None, None]:
    """This function yields each game's losses, in order, and keeps `jobs` cores busy."""
    judge = Judge(JUDGE, samples)  # This compiles the engine, so that the workers find it in the cache.
    if jobs == 1:
        yield from (losses_in(game, judge) for game in games)
        return
    idle: SimpleQueue[Child] = SimpleQueue()

    def ask_a_worker(game: SeatedGame) -> list[Loss]:
        worker = idle.get()
        assert worker.stdin is not None and worker.stdout is not None
        try:
            pickle.dump(game, worker.stdin)
            worker.stdin.flush()
            losses: list[Loss] = pickle.load(worker.stdout)
        except (EOFError, OSError):
            raise UserError(f"a worker ended while it judged game {game.number}: try --jobs 1") from None
        finally:
            idle.put(worker)
        return losses

    with ExitStack() as stack:
        threads = ThreadPoolExecutor(jobs)
        stack.callback(threads.shutdown, cancel_futures=True)
        for _ in range(jobs):
            command = [sys.executable, "-P", "-c", f"import {__name__} as module; module.work({samples})"]
            idle.put(worker := Child(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
            stack.callback(worker.stop)
        yield from threads.map(ask_a_worker, games)


def work(samples: int) -> None:
    """This function is a worker's whole life. It reads pickled games, and writes their pickled losses."""
    judge = Judge(JUDGE, samples)
    with suppress(EOFError):
        while True:
            pickle.dump(losses_in(pickle.load(sys.stdin.buffer), judge), sys.stdout.buffer)
            sys.stdout.buffer.flush()
