"""This module picks the few passes that `house:search` tries. Cards and sets of cards are masks."""

from itertools import combinations

from hearts_arena.engine.position import SPADES
from hearts_arena.engine.tactics import burden
from hearts_arena.rules import masks
from hearts_arena.rules.cards import HEARTS, SUIT_MASKS, cards_of
from hearts_arena.rules.variants import PASS_SIZE, Rules

_VOID_BONUS = 6  # This is in the units of `burden`.


def safe_passes(hand: int, rules: Rules, count: int) -> list[int]:
    """This function returns the `count` passes that look best for taking few points, best first."""
    merits = {}
    bits = [masks.BITS[card] for card in cards_of(hand)]
    burdens = sorted([(burden(card, hand, rules.jack_of_diamonds), card) for card in bits], reverse=True)
    for trio in combinations(burdens, PASS_SIZE):
        cards = sum([card for _, card in trio])
        voided = sum([not hand & suit & ~cards for suit in SUIT_MASKS.values() if hand & suit & ~SPADES])
        merits[cards] = sum([weight for weight, _ in trio]) + _VOID_BONUS * voided
    return sorted(merits, key=merits.__getitem__, reverse=True)[:count]


def moon_passes(hand: int) -> list[int]:
    """This function returns a few passes that shed the cards most likely to lose a trick, best first."""

    def weakness(card: int) -> int:
        suit = next(suit for suit in SUIT_MASKS.values() if card & suit)
        # A long suit's low cards win once the others have run out. A heart that loses ends the attempt.
        gaps = (suit & ~hand & -card).bit_count() - (hand & suit).bit_count()
        return gaps + (3 if suit == HEARTS and gaps > 0 else 0)

    weakest = sorted((masks.BITS[card] for card in cards_of(hand)), key=weakness, reverse=True)
    return [sum(trio) for trio in combinations(weakest[: PASS_SIZE + 1], PASS_SIZE)]
