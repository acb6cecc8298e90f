"""This module plays rounds to their end. The course of a round is also written in `Round` and in stepping.py."""

from collections.abc import Callable
from typing import Any, NamedTuple

from hearts_arena.engine.arrays import Matrix, Scores, Vector
from hearts_arena.engine.chance import RANDOM_MASK, advance, first_state
from hearts_arena.engine.position import CLUBS, NOBODY, SEVERAL, Position, after_taking, seat_bits, voids_ahead
from hearts_arena.engine.tactics import attack, defend, discard, follow, lead, suspected
from hearts_arena.rules.cards import HEARTS, JACK, PENALTIES, QUEEN
from hearts_arena.rules.legality import breaks_hearts, legal_mask
from hearts_arena.rules.variants import JACK_BONUS, MOON


class Turn(NamedTuple):
    """A `Turn` is what a seat knows when a policy chooses its card. docs/search.md describes the fields."""

    seat: int
    hand: int
    legal: int
    unseen: int
    trick: int
    led: int
    best: int
    winner: int
    waiting: int
    voids: int
    taker: int
    jack: int
    random: int


# Each of these is given the `memory` of `play_deals` last, and keeps there whatever else it needs.
ChooseCard = Callable[[Turn, Any], int]
CompletePass = Callable[[Position, int, int, int, int, Any], int]
"""A `CompletePass` takes a position, a seat, its hand, the cards chosen so far and a random state. It returns three."""

ALL_LEGAL = (0, 0)


class Work(NamedTuple):
    """`Work` holds the arrays of `play_deals`. A move is a card, or up to three cards of a pass."""

    taken: Vector  # This has each seat's points so far.
    deals: Matrix
    seeds: Vector
    moves: Vector
    shooters: Vector  # This has a `shooter` for each move.
    scores: Scores
    hands: Vector  # The last three are room to work in, with a place for each seat.
    points: Vector
    passes: Vector


def play_deals(
    choose: ChooseCard | None, complete_pass: CompletePass, memory: Any, position: Position, work: Work
) -> tuple[int, int]:
    """This function makes each move on each deal, has `play_out` go on, and fills `scores[deal, move, seat]`."""
    taken, deals, seeds, moves, shooters, scores, hands, points, passes = work
    players, chooser, offset = position.rules.players, position.seat, position.pass_offset
    for deal in range(len(seeds)):
        state = first_state(seeds[deal])
        for seat in range(players if offset else 0):
            if seat != chooser:
                passes[seat] = complete_pass(position, seat, deals[deal, seat], 0, state, memory)
                state = advance(advance(advance(state)))
        for move in range(len(moves)):
            card = moves[move]
            for seat in range(players):
                hands[seat], points[seat] = deals[deal, seat], taken[seat]
            if offset:
                passes[chooser] = complete_pass(position, chooser, hands[chooser], card, state, memory)
                for seat in range(players):
                    hands[seat] ^= passes[seat] | passes[(seat - offset) % players]
                card = 0
            start = advance(advance(advance(state))) if offset else state
            mistake = play_out(choose, memory, position, hands, points, card, shooters[move], start)
            if mistake[1]:
                return mistake
            for seat in range(players):
                scores[deal, move, seat] = points[seat]
    return ALL_LEGAL


def play_out(
    choose: ChooseCard | None,
    memory: Any,
    position: Position,
    hands: Vector,
    points: Vector,
    card: int,
    shooter: int,
    state: int,
) -> tuple[int, int]:
    """This function plays until no card that scores is left, and turns `points` into the round's scores.

    The seat on turn plays `card`, unless that is 0. `choose` picks every other card that is not forced. If it picks an
    illegal one, the result is that pick and the legal cards. With no `choose`, seats play by the rules of thumb, and
    `shooter` plays for the moon until another seat takes a point.

    This is one long function because an interpreted search spends its time here, and locals are Python's fastest state.
    """
    rules, seat, _, first_trick, broken, trick, led, best, winner, taker, voids = position
    players = rules.players
    jack = JACK if rules.jack_of_diamonds else 0
    live = 0
    for holder in range(players):
        live |= hands[holder]
    if first_trick and not trick:
        clubs = live & CLUBS
        while not hands[seat] & clubs & -clubs:
            seat = (seat + 1) % players
    waiting = players - trick.bit_count()
    suspect = suspected(taker, shooter, live | trick)
    if taker not in (NOBODY, shooter):
        shooter = NOBODY

    while (live | trick) & (PENALTIES | jack):
        while waiting:
            waiting -= 1
            hand = hands[seat]
            if not card:
                if broken and not first_trick:
                    legal = hand & led or hand
                else:
                    legal = legal_mask(hand, led, first_trick, broken, rules)
                if not legal & legal - 1:
                    card = legal
                elif choose is not None:
                    state = advance(state)
                    ahead, random = voids_ahead(voids, seat, waiting, players), state & RANDOM_MASK
                    turn = Turn(
                        seat, hand, legal, live ^ hand, trick, led, best, winner, waiting, ahead, taker, jack, random
                    )
                    card = choose(turn, memory)
                    if not card & legal or card & card - 1:
                        return card, legal
                elif seat == shooter:
                    card = attack(legal, live ^ hand, led, best, trick, not waiting)
                elif suspect >= 0 and seat != suspect and defend(legal, led, best, trick, winner == suspect):
                    card = defend(legal, led, best, trick, winner == suspect)
                elif legal & led:
                    card = follow(legal, best, trick, not waiting, first_trick, jack)
                elif led:
                    card = discard(legal, live ^ hand, jack)
                else:
                    card = lead(legal, live ^ hand, jack)
            if not broken and card & PENALTIES:
                broken = breaks_hearts(card, led, rules)
            if not led:
                led, best, winner = CLUBS << (card.bit_length() - 1 & 3), card, seat
            elif card & led > best:
                best, winner = card, seat
            elif choose is not None and not card & led:
                voids |= led & seat_bits(seat)
            hands[seat] = hand ^ card
            live ^= card
            trick |= card
            card = 0
            seat = seat + 1 if seat + 1 < players else 0
        if trick & PENALTIES:
            points[winner] += (trick & HEARTS).bit_count() + (13 if trick & QUEEN else 0)
            if taker != SEVERAL:
                taker = after_taking(taker, winner)
                suspect = suspected(taker, shooter, live)
                if taker != shooter:
                    shooter = NOBODY
        if trick & jack:
            points[winner] += JACK_BONUS
        seat, waiting, first_trick = winner, players, False
        trick = led = best = 0
    if taker != SEVERAL:
        for seat in range(players):
            points[seat] += -MOON if seat == taker else MOON
    return ALL_LEGAL
