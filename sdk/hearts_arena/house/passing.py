"""Passes by rule of thumb: the few that are worth searching, and the one to expect of another seat."""

from itertools import combinations

from hearts_arena.house.tactics import DIAMONDS, GUARDS, LOW_CARDS, SPADES
from hearts_arena.rules.cards import HEARTS, JACK_OF_DIAMONDS, QUEEN, SUIT_MASKS, cards_of
from hearts_arena.rules.variants import PASS_SIZE, Rules

_SAFE_GUARDS = 4  # With this many low spades, the high ones can wait for their moment.
_VOID_BONUS = 3.0


def likely_pass(hand: int, rules: Rules) -> int:
    """The hand's three most burdensome cards."""
    return sum([card for _, card in _burdens(hand, rules)[:PASS_SIZE]])


def safe_passes(hand: int, rules: Rules, count: int) -> list[int]:
    """The `count` passes that look best for taking few points, best first."""
    merits = {}
    for trio in combinations(_burdens(hand, rules), PASS_SIZE):
        cards = sum([card for _, card in trio])
        voided = sum([not hand & suit & ~cards for suit in SUIT_MASKS.values() if hand & suit & ~SPADES])
        merits[cards] = sum([burden for burden, _ in trio]) + _VOID_BONUS * voided
    return sorted(merits, key=merits.__getitem__, reverse=True)[:count]


def moon_passes(hand: int) -> list[int]:
    """A few passes that shed the cards most likely to lose a trick, best first."""

    def weakness(card: int) -> int:
        suit = next(suit for suit in SUIT_MASKS.values() if card & suit)
        # A long suit's low cards win once the others have run out. A heart that loses ends the attempt.
        gaps = (suit & ~hand & -card).bit_count() - (hand & suit).bit_count()
        return gaps + (3 if suit == HEARTS and gaps > 0 else 0)

    weakest = sorted((card._bit for card in cards_of(hand)), key=weakness, reverse=True)
    return [sum(trio) for trio in combinations(weakest[: PASS_SIZE + 1], PASS_SIZE)]


def _burdens(hand: int, rules: Rules) -> list[tuple[float, int]]:
    """Each card, after how glad its holder is to be rid of it, the worst first."""
    exposed = (hand & GUARDS).bit_count() < _SAFE_GUARDS
    burdens: list[tuple[float, int]] = []
    for card in cards_of(hand):
        bit, suit = card._bit, SUIT_MASKS[card.suit]
        burden: float = card.rank
        if suit == SPADES:
            burden += -12 if bit < QUEEN else 4 if exposed else -4
        elif suit == DIAMONDS and rules.jack_of_diamonds and bit >= JACK_OF_DIAMONDS._bit:
            burden = 0 if card is JACK_OF_DIAMONDS else 6
        else:
            burden += (1.5 if suit == HEARTS else 0) - (hand & suit & LOW_CARDS).bit_count()
            burden += max(0, 4 - (hand & suit).bit_count())
        burdens.append((burden, bit))
    return sorted(burdens, reverse=True)
