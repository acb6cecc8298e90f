"""This module plays two bots on the same deals, in every seat, against the same opponents.

The games come back in the order planned, so the number of jobs changes nothing.
"""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice

from hearts_arena.loading.source import BotSource
from hearts_arena.local.comparison import Pairing, Side
from hearts_arena.local.faults import FaultReporter
from hearts_arena.local.plan import Contestant, PlannedGame, seated
from hearts_arena.local.runner import GameRunner
from hearts_arena.local.summary import own_points
from hearts_arena.records import GameRecord
from hearts_arena.rules.dealing import secret_from_seed
from hearts_arena.table.table import Terms

_NEW, _OLD = 0, 1


@dataclass(frozen=True)
class Match:
    """A `Match` names two bots and their opponents. `against` is repeated as far as is needed to fill the table."""

    new: BotSource
    old: BotSource
    against: Sequence[BotSource]
    terms: Terms
    seed: int

    @property
    def games_per_deal(self) -> int:
        return 2 * self.terms.rules.players

    @property
    def opponents(self) -> list[BotSource]:
        return list(islice(cycle(self.against), self.terms.rules.players - 1))


def games_by_deal(
    match: Match, deals: int, jobs: int, reporter: FaultReporter
) -> Generator[list[GameRecord], None, None]:
    """This function yields the games of each deal, in order, and keeps `jobs` cores busy.

    A "deal" here is a secret, which fixes the cards of every round of a game.
    """
    contestants = [Contestant.of(source) for source in (match.new, match.old, *match.opponents)]
    planned = (game for number in range(deals) for game in _games_on(match, number))
    with GameRunner(contestants, match.terms, reporter, jobs=min(jobs, deals)) as runner:
        records = (played.record for _, played in runner.play(planned))
        while games := list(islice(records, match.games_per_deal)):
            yield games


def _games_on(match: Match, deal: int) -> Iterator[PlannedGame]:
    players, secret = match.terms.rules.players, secret_from_seed(match.seed, deal)
    opponents = seated(range(2, players + 1), secret)
    for seat in range(players):
        for candidate in (_NEW, _OLD):
            order = [candidate, *opponents]
            yield PlannedGame(secret, tuple(order[-seat:] + order[:-seat]))


def pairing_of(games: Sequence[GameRecord]) -> Pairing:
    """This function sums up the games of one deal: the new bot's and the old one's from seat 0, then from seat 1...

    A round that only one of the two games reached has nothing to pair with, and would add only noise. Leaving it out
    adds no bias, because whether a round is played never depends on its own cards.
    """
    new_games, old_games = games[_NEW::2], games[_OLD::2]
    shared = [min(len(new.rounds), len(old.rounds)) for new, old in zip(new_games, old_games, strict=True)]
    return Pairing(_side(new_games, shared), _side(old_games, shared), sum(shared))


def _side(games: Sequence[GameRecord], shared: Sequence[int]) -> Side:
    points = faults = forfeits = 0
    score = 0.0
    for seat, (game, rounds) in enumerate(zip(games, shared, strict=True)):
        points += own_points(game, seat, rounds)
        place = game.places[seat]
        score += sum((place < other) + (place <= other) for other in game.places) / 2 - 0.5
        faults += sum(fault.seat == seat for fault in game.faults)
        forfeits += any(forfeit.seat == seat for forfeit in game.forfeits)
    return Side(points, score / (len(games) * (len(games) - 1)), faults, forfeits)
