"""This module writes what the seat on turn sees at each of many tables, as the bits of `hearts_arena.env`."""

from typing import Any, NamedTuple

import numpy as np

from hearts_arena.engine import stepping
from hearts_arena.engine.arrays import Matrix
from hearts_arena.engine.kernel import Kernel
from hearts_arena.engine.position import SEAT_BITS
from hearts_arena.engine.stepping import Rounds

CARDS = 52
TOTAL_DIGITS = 8
WORD = 64


class Starts(NamedTuple):
    """`Starts` has the first bit of each part that differs between tables."""

    hand: int
    passed: int
    received: int
    unseen: int
    trick: int
    best: int
    played: int
    voids: int
    hearts: int
    queen: int
    jack: int
    leader: int
    pass_to: int
    behind: int
    to_target: int
    passing: int
    first_trick: int
    hearts_broken: int


def observe(rounds: Rounds, starts: Starts, deck: int, words: Matrix) -> None:
    """This function adds each table's bits to its row of `words`."""
    if _observe_each.is_compiled:
        _observe_each(rounds, starts, deck, words)
    else:
        _observe(rounds, starts, deck, words, np.arange(len(words)))


def load() -> None:
    """This function compiles the kernels of `hearts_arena.env` or reads them from the cache, if there is a compiler."""
    for kernel in (stepping.open_rounds, stepping.make_moves, _observe_each):
        kernel.load()


@Kernel
def _observe_each(rounds: Rounds, starts: Starts, deck: int, words: Matrix) -> None:
    for table in range(len(words)):
        _observe(rounds, starts, deck, words, table)


def _observe(rounds: Rounds, starts: Starts, deck: int, words: Matrix, table: Any) -> None:
    """This function never branches on a table's state, so `table` may be an array, for numpy to do all at once."""
    players, own, offset = rounds.hands.shape[1], rounds.seat[table], rounds.pass_offset[table]
    hand, is_playing = rounds.hands[table, own], 1 - rounds.passing[table]
    unseen = deck ^ hand
    for place in range(players):
        played = rounds.played[table, _wrapped(own + place, players)]
        unseen = unseen ^ played
        _put(words, table, starts.played + CARDS * place, played)
    received = rounds.passed[table, _wrapped(own + players - offset, players)] * is_playing
    _put(words, table, starts.hand, hand)
    _put(words, table, starts.passed, rounds.passed[table, own])
    _put(words, table, starts.received, received)
    _put(words, table, starts.unseen, unseen)
    _put(words, table, starts.trick, rounds.trick[table])
    _put(words, table, starts.best, rounds.best[table])
    _put(words, table, starts.voids, _from_seat(rounds.voids[table], SEAT_BITS, own, players))
    _put(words, table, starts.hearts, _from_seat(rounds.hearts[table], SEAT_BITS, own, players))
    _put(words, table, starts.queen, _from_seat(rounds.queen[table], 1, own, players))
    _put(words, table, starts.jack, _from_seat(rounds.jack[table], 1, own, players))
    _put(words, table, starts.leader, _from_seat(is_playing << rounds.leader[table], 1, own, players))
    _put(words, table, starts.pass_to, 1 << offset)
    _put(words, table, starts.behind, _from_seat(rounds.behind[table], TOTAL_DIGITS, own, players))
    _put(words, table, starts.to_target, rounds.to_target[table])
    _put(words, table, starts.passing, rounds.passing[table])
    _put(words, table, starts.first_trick, (rounds.tricks[table] == 0) * np.int64(1))
    _put(words, table, starts.hearts_broken, rounds.broken[table])


def _wrapped(seat: Any, players: int) -> Any:
    return seat - players * (seat >= players)


def _from_seat(bits: Any, width: int, own: Any, players: int) -> Any:
    """This function takes `width` bits for each seat, and moves those of the seat `own` to the front."""
    cut = own * width
    return bits >> cut | (bits & (1 << cut) - 1) << players * width - cut


def _put(words: Matrix, table: Any, start: int, bits: Any) -> None:
    word, shift = start // WORD, start % WORD
    words[table, word] |= bits << shift
    if shift and word + 1 < words.shape[1]:
        words[table, word + 1] |= bits >> WORD - shift
