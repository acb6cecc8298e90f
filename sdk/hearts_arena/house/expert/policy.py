"""This module passes and plays by the network of `house:expert`, which every seat does in its playouts.

The network gives each card a cost. Only the gaps between the cards of one decision have a meaning.
"""

from typing import NamedTuple

from hearts_arena.engine.arrays import Vector, Weights
from hearts_arena.engine.network import evaluate
from hearts_arena.engine.playout import Turn
from hearts_arena.engine.position import NOBODY, Position, lowest
from hearts_arena.engine.tactics import SUITS
from hearts_arena.house.expert.features import DISCARD, FOLLOW, LEAD, PASS, card_rows, shared_rows
from hearts_arena.rules.cards import JACK, QUEEN
from hearts_arena.rules.variants import DECKS, HAND_SIZES, PASS_SIZE

POINT = 128  # A gap of this much between two costs stands for one point.
MOST_CARDS = max(HAND_SIZES.values())
_DECKS = tuple(DECKS.get(players, 0) for players in range(max(DECKS) + 1))
_DEAREST = 1 << 30


class Memory(NamedTuple):
    """A `Memory` is what the policy needs besides a `Turn`."""

    weights: Weights
    players: int
    queen_giver: int  # This seat has passed the queen, or else it is `NOBODY`.
    to_left: int  # The pass goes this many seats to the left, counted from 0 up.


def choose_card(turn: Turn, memory: Memory) -> int:
    """This function returns the card that the network finds cheapest."""
    return _cheapest(turn, kind_of(turn), memory)


def complete_pass(position: Position, seat: int, hand: int, chosen: int, state: int, memory: Memory) -> int:
    """This function makes `chosen` up to a whole pass, one cheapest card at a time."""
    for _ in range(PASS_SIZE - chosen.bit_count()):
        chosen |= _cheapest(passing_turn(hand, chosen, position.rules.jack_of_diamonds, memory), PASS, memory)
    return chosen


def passing_turn(hand: int, chosen: int, jack_scores: bool, memory: Memory) -> Turn:
    """This function puts the choice of a pass's next card as a turn, in which the cards chosen lie on the table."""
    kept, unseen = hand & ~chosen, _DECKS[memory.players] & ~hand
    return Turn(0, kept, kept, unseen, chosen, 0, 0, 0, memory.to_left, 0, NOBODY, JACK if jack_scores else 0, 0)


def kind_of(turn: Turn) -> int:
    return FOLLOW if turn.legal & turn.led else DISCARD if turn.led else LEAD


def distinct_cards(turn: Turn) -> int:
    """This function keeps the lowest of each run of legal cards that score alike and have no rival between them."""
    special = QUEEN | turn.jack
    plain, cards = turn.legal & ~special, turn.legal & special
    for suit in SUITS:
        # The lowest card of a run starts a carry, which passes over the others and stops at the next rival.
        cards |= plain & suit & ~(~((turn.unseen | turn.trick | special) & suit) + (plain & suit))
    return cards


def context_of(turn: Turn, kind: int, memory: Memory) -> tuple[int, ...]:
    return shared_rows(turn, kind, memory.players, memory.to_left if turn.seat == memory.queen_giver else 0)


def list_costs(turn: Turn, kind: int, memory: Memory, cards: Vector, costs: Vector) -> int:
    """This function writes down the distinct cards, lowest first, and their costs. It returns how many there are."""
    context, left, count = context_of(turn, kind, memory), distinct_cards(turn), 0
    while left:
        card = lowest(left)
        left ^= card
        cards[count], costs[count] = card, evaluate(memory.weights, context + card_rows(turn, kind, card))
        count += 1
    return count


def _cheapest(turn: Turn, kind: int, memory: Memory) -> int:
    left = distinct_cards(turn)
    if not left & left - 1:
        return left
    context, choice, least = context_of(turn, kind, memory), 0, _DEAREST
    while left:
        card = lowest(left)
        left ^= card
        cost = evaluate(memory.weights, context + card_rows(turn, kind, card))
        choice, least = card if cost < least else choice, min(cost, least)
    return choice
