"""This module makes one move at each of many tables, for `hearts_arena.env`. The caller checks that they are legal."""

from typing import Annotated, NamedTuple

from hearts_arena.engine.arrays import Matrix, Vector
from hearts_arena.engine.kernel import Kernel
from hearts_arena.engine.position import CLUBS, SEAT_BITS, RuleValues, lowest, seat_bits, suit_of
from hearts_arena.rules.cards import HEARTS, JACK, PENALTIES, QUEEN
from hearts_arena.rules.legality import breaks_hearts, legal_mask
from hearts_arena.rules.variants import JACK_BONUS, MOON, PASS_SIZE, Rules

_Rules = Annotated[Rules, RuleValues]
_ALL_HEARTS = HEARTS.bit_count()


class Rounds(NamedTuple):
    """`Rounds` holds a round for each table. A matrix is `[table, seat]`, and cards and sets of cards are masks."""

    hands: Matrix
    passed: Matrix
    played: Matrix
    scores: Matrix  # These are 0 until the round is over.
    seat: Vector  # This seat's move is due.
    legal: Vector  # This is 0 once the round is over.
    pass_offset: Vector
    passing: Vector
    leader: Vector
    trick: Vector
    best: Vector
    winner: Vector
    tricks: Vector  # This counts the finished tricks.
    broken: Vector
    voids: Vector  # This has `SEAT_BITS` bits for each seat, one for each suit.
    hearts: Vector  # This has as many, with the count of hearts that the seat has won.
    queen: Vector  # This has the bit of the seat that has won the queen of spades.
    jack: Vector  # This has the same for the jack of diamonds.
    behind: Vector  # This and the next are the game's totals, as the observation has them.
    to_target: Vector


def _open_rounds(rules: _Rules, rounds: Rounds, tables: Vector) -> None:
    """This function finds the first move at these tables, which have their hands and `pass_offset`, and zeros."""
    for table in tables:
        if rounds.pass_offset[table]:
            rounds.passing[table], rounds.legal[table] = 1, rounds.hands[table, 0]
        else:
            _open_play(rules, rounds, table)


def _make_moves(rules: _Rules, rounds: Rounds, card_ids: Vector) -> None:
    for table in range(len(card_ids)):
        card, seat = 1 << card_ids[table], rounds.seat[table]
        rounds.hands[table, seat] ^= card
        if rounds.passing[table]:
            _pass(rules, rounds, table, seat, card)
        else:
            _play(rules, rounds, table, seat, card)


def _pass(rules: Rules, rounds: Rounds, table: int, seat: int, card: int) -> None:
    hands, passed = rounds.hands, rounds.passed
    passed[table, seat] |= card
    if passed[table, seat].bit_count() == PASS_SIZE:
        seat += 1
    if seat < rules.players:
        rounds.seat[table], rounds.legal[table] = seat, hands[table, seat]
    else:
        for giver in range(rules.players):
            hands[table, (giver + rounds.pass_offset[table]) % rules.players] |= passed[table, giver]
        _open_play(rules, rounds, table)


def _open_play(rules: Rules, rounds: Rounds, table: int) -> None:
    clubs = 0
    for seat in range(rules.players):
        clubs |= rounds.hands[table, seat] & CLUBS
    for seat in range(rules.players):
        if rounds.hands[table, seat] & lowest(clubs):
            rounds.seat[table] = rounds.leader[table] = seat
    rounds.passing[table], rounds.legal[table] = 0, lowest(clubs)


def _play(rules: Rules, rounds: Rounds, table: int, seat: int, card: int) -> None:
    best = rounds.best[table]
    led = suit_of(best) if best else 0
    if card & PENALTIES and breaks_hearts(card, led, rules):
        rounds.broken[table] = 1
    if not led or card & led > best:
        led, rounds.best[table], rounds.winner[table] = suit_of(card), card, seat
    elif not card & led:
        rounds.voids[table] |= led & seat_bits(seat)
    rounds.played[table, seat] |= card
    rounds.trick[table] |= card
    seat = (seat + 1) % rules.players
    if seat == rounds.leader[table]:
        seat, led = _finish_trick(rounds, table), 0
    hand = rounds.hands[table, seat]
    rounds.seat[table] = seat
    rounds.legal[table] = legal_mask(hand, led, rounds.tricks[table] == 0, rounds.broken[table] != 0, rules)
    if not hand:
        _score(rules, rounds, table)


def _finish_trick(rounds: Rounds, table: int) -> int:
    winner: int = rounds.winner[table]
    trick = rounds.trick[table]
    rounds.hearts[table] += (trick & HEARTS).bit_count() << SEAT_BITS * winner
    if trick & QUEEN:
        rounds.queen[table] = 1 << winner
    if trick & JACK:
        rounds.jack[table] = 1 << winner
    rounds.tricks[table] += 1
    rounds.leader[table], rounds.trick[table], rounds.best[table] = winner, 0, 0
    return winner


def _score(rules: Rules, rounds: Rounds, table: int) -> None:
    hearts, queen_taker = rounds.hearts[table], rounds.queen[table].bit_length() - 1
    is_moon = hearts == _ALL_HEARTS << SEAT_BITS * queen_taker
    for seat in range(rules.players):
        points = (hearts & seat_bits(seat)) >> SEAT_BITS * seat
        if seat == queen_taker:
            points += MOON - _ALL_HEARTS
        if is_moon:
            points = MOON - points
        if rules.jack_of_diamonds and rounds.jack[table] == 1 << seat:
            points += JACK_BONUS
        rounds.scores[table, seat] = points


open_rounds, make_moves = Kernel(_open_rounds), Kernel(_make_moves)
