"""This module weighs a deal by how likely the other seats were to pass and play as they have, had they held it.

They are taken to choose roughly as the network does. Any bot may sit there, so no legal move rules a deal out.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hearts_arena.engine.arrays import Floats, Matrix, Vector
from hearts_arena.engine.dealing import Masks
from hearts_arena.engine.kernel import Kernel
from hearts_arena.engine.playout import Turn
from hearts_arena.engine.position import NOBODY, Position, after_taking, lowest, seat_bits, suit_of, voids_ahead
from hearts_arena.house.expert.features import PASS
from hearts_arena.house.expert.policy import MOST_CARDS, POINT, Memory, complete_pass, kind_of, list_costs, passing_turn
from hearts_arena.rules import masks
from hearts_arena.rules.cards import JACK, PENALTIES
from hearts_arena.rules.legality import breaks_hearts, legal_mask
from hearts_arena.rules.variants import DECKS, PASS_SIZE
from hearts_arena.rules.view import View


class Doubt(NamedTuple):
    """`Doubt` says how far other seats may stray from the network. scripts/tune_inference.py finds the defaults."""

    plays: float = 1.0  # A card that is dearer by so many points is about 2.4 times less likely.
    passes: float = 1.2
    slips: float = 0.3  # This share of the moves is taken to be made at random.


class _History(NamedTuple):
    """A `_History` is what the other seats have done, in the form that `weigh_deals` reads."""

    plays: Matrix
    cards: Vector  # These two are room for `list_costs`.
    costs: Vector
    giver: int
    gift: int  # These are the cards that `giver` passed to this seat, or 0.
    played_by_giver: int
    passed_to_giver: int  # This is 0 unless this seat passed them.


# These are the columns of `plays`. `_LATER` has the cards that the seat has played from that one on, and `_LIVE` has
# those that were still in all the hands. The others are as in a `Turn` or a `Position`.
_COLUMNS = range(13)
_SEAT, _CARD, _LATER, _LIVE, _TRICK, _LED, _BEST, _WINNER, _WAITING, _VOIDS, _TAKER, _FIRST_TRICK, _BROKEN = _COLUMNS


class Evidence:
    """`Evidence` is what the other seats have done in one view's round."""

    def __init__(self, view: View, position: Position, memory: Memory) -> None:
        self._position, self._memory = position, memory
        plays, played = _read_plays(view)
        passed, received = masks.passes_in(view)
        giver, receiver = ((view.seat + sign * view.pass_offset) % view.rules.players for sign in (-1, 1))
        cards, costs = np.zeros((2, MOST_CARDS), np.int64)
        self._history = _History(plays, cards, costs, giver, received, played[giver], passed * (giver == receiver))
        self.exists = bool(received or len(plays))

    def weigh(self, deals: Masks, doubt: Doubt | None = None) -> NDArray[np.float64]:
        """This method returns a weight above 0 for each deal."""
        weights = np.empty(len(deals))
        weigh_deals(self._memory, self._position, self._history, doubt or Doubt(), deals, weights)
        return weights


def _read_plays(view: View) -> tuple[Masks, list[int]]:
    """This function returns `_History.plays`, and the cards that each seat has played."""
    rules, players = view.rules, view.rules.players
    rows, played = [], [0] * players
    live, taker, voids, broken = DECKS[players], NOBODY, 0, False
    for number, trick in enumerate((*view.tricks, view.trick)):
        table = led = best = winner = 0
        for place, (seat, face) in enumerate(trick.plays):
            card, waiting = masks.BITS[face], players - 1 - place
            if seat != view.seat:
                on_table = table, led, best, winner, waiting, voids_ahead(voids, seat, waiting, players)
                rows.append([seat, card, played[seat], live, *on_table, taker, not number, broken])
            broken = broken or breaks_hearts(card, led, rules)
            led = led or suit_of(card)
            best, winner = (card, seat) if card & led > best else (best, winner)
            voids |= 0 if card & led else led & seat_bits(seat)
            live, table, played[seat] = live ^ card, table | card, played[seat] | card
        taker = after_taking(taker, winner) if table & PENALTIES else taker
    for row in rows:
        row[_LATER] ^= played[row[_SEAT]]  # Until now it had the cards that were played before.
    return np.array(rows, np.int64).reshape(-1, len(_COLUMNS)), played


@Kernel
def weigh_deals(
    memory: Memory, position: Position, history: _History, doubt: Doubt, deals: Matrix, weights: Floats
) -> None:
    for deal in range(len(deals)):
        weight = _chance_of_gift(memory, position, history, doubt, deals[deal, history.giver]) if history.gift else 1.0
        for i in range(len(history.plays)):
            weight *= _chance_of_play(memory, position, history, doubt, deals[deal, history.plays[i, _SEAT]], i)
        weights[deal] = weight


def _chance_of_play(memory: Memory, position: Position, history: _History, doubt: Doubt, held: int, i: int) -> float:
    """This function returns the chance of play number `i`, by a seat that now holds `held`."""
    plays, rules = history.plays, position.rules
    hand, led = held | plays[i, _LATER], plays[i, _LED]
    legal = legal_mask(hand, led, plays[i, _FIRST_TRICK] != 0, plays[i, _BROKEN] != 0, rules)
    if legal == plays[i, _CARD]:
        return 1.0
    turn = Turn(
        seat=plays[i, _SEAT],
        hand=hand,
        legal=legal,
        unseen=plays[i, _LIVE] ^ hand,
        trick=plays[i, _TRICK],
        led=led,
        best=plays[i, _BEST],
        winner=plays[i, _WINNER],
        waiting=plays[i, _WAITING],
        voids=plays[i, _VOIDS],
        taker=plays[i, _TAKER],
        jack=JACK if rules.jack_of_diamonds else 0,
        random=0,
    )
    count = list_costs(turn, kind_of(turn), memory, history.cards, history.costs)
    return _chance(plays[i, _CARD], legal, count, history, doubt.plays, doubt.slips)


def _chance_of_gift(memory: Memory, position: Position, history: _History, doubt: Doubt, held: int) -> float:
    """This function returns the chance of the pass that this seat received, from a seat that now holds `held`."""
    hand = held | history.played_by_giver
    # The best guess at what the giver was passed is the cards that it would pass itself.
    hand ^= complete_pass(position, history.giver, hand, history.passed_to_giver, 0, memory) | history.gift
    chosen, chance = 0, 1.0
    for _ in range(PASS_SIZE):
        turn = passing_turn(hand, chosen, position.rules.jack_of_diamonds, memory)
        count = list_costs(turn, PASS, memory, history.cards, history.costs)
        # The order of the three is unknown, so the likeliest of those left is taken to have come next.
        left, likeliest, most = history.gift ^ chosen, 0, 0.0
        while left:
            its_chance = _chance(lowest(left), turn.legal, count, history, doubt.passes, doubt.slips)
            likeliest, most = lowest(left) if its_chance > most else likeliest, max(its_chance, most)
            left &= left - 1
        chosen, chance = chosen | likeliest, chance * most
    return chance


def _chance(card: int, legal: int, count: int, history: _History, spread: float, slips: float) -> float:
    """This function returns the chance of a card from the listed costs. The cards of one run share theirs."""
    cards, costs = history.cards, history.costs
    least = costs[0]
    for i in range(count):
        least = min(least, costs[i])
    suit, own, total, run_start, run_end = suit_of(card), 0.0, 0.0, 0, 0
    for i in range(count):
        # This falls off more slowly than an exponential, and needs only arithmetic that every machine does alike.
        root = 1.0 + (costs[i] - least) / (4 * POINT * spread)
        odds = 1.0 / (root * root * root * root)
        total += odds
        if cards[i] & suit and cards[i] <= card:
            own, run_start = odds, cards[i]
        elif cards[i] & suit and not run_end:
            run_end = cards[i]
    alike = (legal & suit & -run_start & run_end - 1).bit_count()
    return (1 - slips) * own / (total * alike) + slips / legal.bit_count()
