"""This module turns a record file into arrays, by playing its rounds again at many tables at once."""

import os
from array import array
from dataclasses import dataclass
from itertools import compress
from operator import add, attrgetter, sub

import numpy as np
from numpy.typing import NDArray

from hearts_arena.engine.observing import CARDS
from hearts_arena.env.observation import OBSERVATION_SIZE, Masks, Observations
from hearts_arena.env.tables import Integers, Tables
from hearts_arena.errors import as_value_errors
from hearts_arena.loading.source import split_argument
from hearts_arena.records import (
    GameRecord,
    RecordError,
    RoundRecord,
    SeatRecord,
    bots_in,
    is_named,
    is_own_move,
    read_records,
    require_one_owner,
)
from hearts_arena.rules.variants import DECKS, HAND_SIZES, MAX_ROUNDS, MOON, PASS_SIZE, Rules, pass_offset

_TABLES = 2048
_id_of = attrgetter("id")


@dataclass(frozen=True, eq=False)
class Dataset:
    """A `Dataset` has a row for each action, in the order of `decisions()`. `games` counts the file's games from 0."""

    observations: Observations
    masks: Masks
    actions: Integers
    returns: NDArray[np.float32]
    games: NDArray[np.int32]

    def __len__(self) -> int:
        return len(self.actions)


def dataset(path: str | os.PathLike[str], *, bot: str | None = None, whole_game: bool = False) -> Dataset:
    """This function returns every action of a record file, or those that one `bot`, such as "mybot?depth=2", chose.

    A return is minus the points that the seat scored in that round, or with `whole_game` from that round on.
    """
    groups: dict[tuple[Rules, bool], _SimilarRounds] = {}
    rows, names, found = 0, set[str](), dict[str, SeatRecord]()
    with as_value_errors():
        name, params = split_argument(bot or "")
    for game, record in enumerate(read_records(path)):
        rules = record.rules
        names.update(bots_in(record))
        wanted = None if bot is None else [is_named(seat, name, params) for seat in record.seats]
        found |= {seat.owner: seat for seat in compress(record.seats, wanted or ())}
        totals = (0,) * rules.players
        for number, played in enumerate(record.rounds):
            kind = rules, bool(pass_offset(rules, number))
            group = groups.get(kind) or groups.setdefault(kind, _SimilarRounds(path, *kind))
            later = tuple(map(sub, record.totals, totals)) if whole_game else played.points
            rows += group.add(played, (game, number, rows), totals, later, _own_actions(record, number, wanted))
            totals = tuple(map(add, totals, played.points))
    if bot is not None and not found:
        raise ValueError(f"no bot named {bot!r} plays in {path}: choose from {', '.join(sorted(names)):.500}")
    with as_value_errors():
        require_one_owner(name, found.values())
    data = Dataset(
        np.empty((rows, OBSERVATION_SIZE), np.uint8),
        np.empty((rows, CARDS), np.bool_),
        np.empty(rows, np.int64),
        np.empty(rows, np.float32),
        np.empty(rows, np.int32),
    )
    for group in groups.values():
        group.write_to(data)
    return data


def _own_actions(record: GameRecord, number: int, wanted: list[bool] | None) -> list[int]:
    """This function returns a mask for each seat, with a bit for each of its actions in a round that is wanted."""
    rules = record.rules
    tricks: list[int | None] = [None] * PASS_SIZE if pass_offset(rules, number) else []
    tricks += range(HAND_SIZES[rules.players])
    if wanted is None:
        return [(1 << len(tricks)) - 1] * rules.players
    return [
        sum(is_own_move(record, seat, number, trick) << turn for turn, trick in enumerate(tricks) if is_wanted)
        for seat, is_wanted in enumerate(wanted)
    ]


class _SimilarRounds:
    """`_SimilarRounds` have the same rules and the same number of actions. They take 300 bytes each."""

    def __init__(self, path: str | os.PathLike[str], rules: Rules, has_pass: bool) -> None:
        players, hand_size = rules.players, HAND_SIZES[rules.players]
        self._path = path
        self._rules = rules
        self._deck_size = players * hand_size
        self._lengths = [hand_size] * players + [PASS_SIZE] * players * has_pass + [self._deck_size]
        # Each action of a round is some seat's first, second and so on.
        self._turns = [*range(PASS_SIZE)] * players * has_pass
        self._turns += [PASS_SIZE * has_pass + play // players for play in range(self._deck_size)]
        self._cards, self._numbers = bytearray(), array("q")

    def add(
        self,
        played: RoundRecord,
        place: tuple[int, int, int],
        totals: tuple[int, ...],
        later: tuple[int, ...],
        wanted: list[int],
    ) -> int:
        """This method takes a round with its game, its number and its first row, and returns how many rows it has."""
        parts, (game, number, _) = (*played.dealt, *played.passed, played.plays), place
        if list(map(len, parts)) != self._lengths:
            raise self._refusal(game, number, "it has too many or too few cards")
        if number >= MAX_ROUNDS or max(map(abs, later + played.points)) > MOON * MAX_ROUNDS:
            raise self._refusal(game, number, "no game has such a round")
        self._cards.extend(map(_id_of, sum(parts, ())))
        self._numbers.extend([*place, *totals, *played.points, *later, *wanted])
        return sum(map(int.bit_count, wanted))

    def write_to(self, data: Dataset) -> None:
        cards = np.frombuffer(self._cards, np.uint8).reshape(-1, sum(self._lengths))
        numbers = np.frombuffer(self._numbers, np.int64).reshape(len(cards), -1)
        for start in range(0, len(cards), _TABLES):
            self._replay(cards[start : start + _TABLES].astype(np.int64), numbers[start : start + _TABLES], data)

    def _replay(self, cards: Integers, numbers: Integers, data: Dataset) -> None:
        count, players = len(cards), self._rules.players
        (games, round_numbers, rows), every = numbers[:, :3].T.copy(), np.arange(count, dtype=np.int64)
        totals, points, later, wanted = np.split(numbers[:, 3:], 4, axis=1)
        hands = np.bitwise_or.reduce(1 << cards[:, : self._deck_size].reshape(count, players, -1), axis=2)

        def require(holds: NDArray[np.bool_], problem: str) -> None:
            if not holds.all():
                raise self._refusal(games[holds.argmin()], round_numbers[holds.argmin()], problem)

        require(np.bitwise_or.reduce(hands, axis=1) == DECKS[players], "its hands are no deal")
        tables = Tables(count, self._rules)
        tables.begin(every, hands, round_numbers, totals)
        for turn, actions in zip(self._turns, cards[:, self._deck_size :].T.copy(), strict=True):
            if illegal := tables.first_illegal(actions):
                raise self._refusal(games[illegal[0]], round_numbers[illegal[0]], illegal[1])
            seats = tables.seats
            is_wanted = wanted[every, seats] >> turn & 1 != 0
            kept = slice(None) if is_wanted.all() else is_wanted
            at = rows[kept]
            data.observations[at], data.masks[at] = tables.observations()[kept], tables.masks()[kept]
            data.actions[at], data.returns[at], data.games[at] = actions[kept], -later[every, seats][kept], games[kept]
            rows += is_wanted
            tables.move(actions)
        require((tables.scores == points).all(axis=1), "its points are not those of its tricks")

    def _refusal(self, game: int, number: int, problem: str) -> RecordError:
        return RecordError(f"{self._path}, game {game + 1}, round {number + 1} is damaged: {problem}")
