"""This module holds the rules of thumb by which seats pass and play in a playout.

They must never change, since the moves of `house:search` and the results of `policy="rules"` follow from them.

Cards and sets of cards are bitmasks, so of two cards of a suit the higher is the greater number. `out` is the cards
that the other seats hold between them. No rule looks into another hand: a playout in which seats did would count on
finesses that nobody at a real table can find. `jack` is the jack of diamonds where it scores, and otherwise 0.
"""

from hearts_arena.engine.position import DIAMONDS, NOBODY, SPADES, highest, suit_of
from hearts_arena.rules.cards import HEARTS, JACK, PENALTIES, QUEEN, SUIT_MASKS, mask_of, parse_cards
from hearts_arena.rules.variants import PASS_SIZE

SUITS = tuple(SUIT_MASKS.values())
CATCHERS = mask_of(parse_cards("KS AS"))
GUARDS = SPADES & QUEEN - 1
LOW_CARDS = (1 << 20) - 1  # Twos to sixes.
_SAFE_GUARDS = 4  # With this many low spades, the high ones can wait for their moment.
_ID_BITS = 6
_LEAST = -1 << 20


def lead(legal: int, out: int, jack: int) -> int:
    """This function draws out the queen if that is safe, or else leads the card least likely to win."""
    if legal & jack and out & DIAMONDS < jack:
        return jack
    choice, least = 0, 99.0
    for suit in SUITS:
        mine = legal & suit
        if not mine:
            continue
        card = mine & -mine
        others = out & suit
        if not others:
            risk = 20.0 if card == QUEEN else 4.0
        else:
            risk = (others & card - 1).bit_count() / others.bit_count()
            if suit != SPADES or not (out | mine) & QUEEN:
                risk += 3 if card == jack else mine.bit_count() / 20
            elif card == QUEEN:
                risk = 20 if risk else -1
            elif card > QUEEN:
                risk = 10
            elif mine > QUEEN:
                risk += 1
            else:
                return highest(mine)
        if risk < least:
            choice, least = card, risk
    return choice


def follow(legal: int, best: int, table: int, last: bool, first_trick: bool, jack: int) -> int:
    """This function ducks under `best`, the card now winning, unless the trick is free to take."""
    if legal & QUEEN:
        if best > QUEEN:
            return QUEEN
        legal ^= QUEEN
    elif jack and not table & QUEEN:
        if table & jack:
            return highest(legal)
        if legal & jack:
            if last and best < jack:
                return jack
            legal ^= jack
    if first_trick or (last and not table & PENALTIES):
        return 1 << legal.bit_length() - 1
    under = legal & best - 1
    if under:
        return 1 << under.bit_length() - 1
    if last:
        return 1 << legal.bit_length() - 1
    return highest(legal & GUARDS or legal) if legal & SPADES else legal & -legal


def discard(legal: int, out: int, jack: int) -> int:
    """This function unloads the queen, then the spades that could catch her, then the least covered high card."""
    if legal & QUEEN:
        return QUEEN
    if out & QUEEN:
        if legal & CATCHERS:
            return highest(legal & CATCHERS)
        legal = legal & ~SPADES or legal
    if jack & (legal | out):
        legal = legal & ~(DIAMONDS & -jack) or legal
    choice, most = 0, -99
    for suit in SUITS:
        mine = legal & suit
        if mine:
            # A step in rank is four bits.
            burden = mine.bit_length() - 4 * (mine & LOW_CARDS).bit_count() + (5 if suit == HEARTS else 0)
            if burden > most:
                choice, most = mine, burden
    return highest(choice)


def attack(legal: int, out: int, led: int, best: int, table: int, last: bool) -> int:
    """This function plays to take every penalty card."""
    if not led:
        return _attacking_lead(legal, out)
    if not legal & led:
        return _weakest(legal & ~PENALTIES or legal, out)
    over = legal & -best
    if not over or (last and not table & PENALTIES):
        spare = legal & ~QUEEN or legal
        return spare & -spare
    return over & -over if last else highest(over)


def defend(legal: int, led: int, best: int, table: int, shooter_wins: bool) -> int:
    """This function returns a card that works against a seat that may be shooting, or 0 where ordinary play will do."""
    if legal & led:
        plain = legal & ~QUEEN
        return highest(plain) if plain > best and table & HEARTS and not table & QUEEN else 0
    if not led or legal & QUEEN:
        return 0
    if shooter_wins:
        return legal & -legal
    return highest(legal & HEARTS) if legal & HEARTS else 0


def _attacking_lead(legal: int, out: int) -> int:
    """This function cashes a sure winner from the longest suit. Hearts wait, since they give the plan away."""
    choice, most = 0, -99
    for suit in SUITS:
        mine = legal & suit
        if mine:
            promise = mine.bit_count()
            if mine > out & suit:
                promise += 20 if suit == HEARTS else 40
            elif suit == HEARTS:
                promise -= 20
            if promise > most:
                choice, most = mine, promise
    return highest(choice)


def _weakest(cards: int, out: int) -> int:
    """This function returns the card that the most others beat."""
    choice, most = 0, -1
    for suit in SUITS:
        mine = cards & suit
        if mine:
            card = mine & -mine
            beaten_by = (out & suit & -card).bit_count()
            if beaten_by > most:
                choice, most = card, beaten_by
    return choice


def suspected(taker: int, shooter: int, left: int) -> int:
    """This function returns the seat whose moon the others play to stop. `left` is the cards that nobody has won yet.

    A real attempt is seen through at its first point. Against a table that slept for longer, search would try moons
    that only work on the unwary.
    """
    if taker < 0:
        return NOBODY
    alarming = (HEARTS & ~left).bit_count() >= (6 if left & QUEEN else 2)
    return taker if alarming or taker == shooter else NOBODY


def likely_pass(hand: int, chosen: int, jack_scores: bool) -> int:
    """This function makes `chosen` up to a whole pass, with the cards that the seat most wants to be rid of."""
    if chosen.bit_count() == PASS_SIZE:
        return chosen
    first = second = third = _LEAST
    rest = hand ^ chosen
    while rest:
        card = rest & -rest
        rest ^= card
        key = burden(card, hand, jack_scores) << _ID_BITS | card.bit_length() - 1
        if key > third:
            first, second, third = max(first, key), max(second, min(first, key)), min(second, key)
    for key in (first, second, third):
        if chosen.bit_count() < PASS_SIZE:
            chosen |= 1 << (key & (1 << _ID_BITS) - 1)
    return chosen


def burden(card: int, hand: int, jack_scores: bool) -> int:
    """This function scores how much a seat wants to pass a card, in halves of a rank."""
    suit, rank = suit_of(card), (card.bit_length() + 7) // 4
    if suit == SPADES:
        return 2 * (rank + (-12 if card < QUEEN else 4 if (hand & GUARDS).bit_count() < _SAFE_GUARDS else -4))
    if suit == DIAMONDS and jack_scores and card >= JACK:
        return 0 if card == JACK else 12
    shortness = max(0, 4 - (hand & suit).bit_count())
    return 2 * (rank - (hand & suit & LOW_CARDS).bit_count() + shortness) + (3 if suit == HEARTS else 0)
