"""The rules of thumb that every seat follows in a playout.

Cards and sets of cards are bitmasks, so of two cards of a suit the higher is the greater number. `out` is the cards
that the other seats hold between them. No rule looks into another hand: a playout in which seats did would count on
finesses that nobody at a real table can find. `jack` is the jack of diamonds where it scores, and otherwise 0.
"""

from hearts_arena.rules.cards import HEARTS, PENALTIES, QUEEN, SUIT_MASKS, Suit, mask_of, parse_cards

SUITS = tuple(SUIT_MASKS.values())
SPADES = SUIT_MASKS[Suit.SPADES]
DIAMONDS = SUIT_MASKS[Suit.DIAMONDS]
CATCHERS = mask_of(parse_cards("KS AS"))
GUARDS = SPADES & QUEEN - 1
LOW_CARDS = (1 << 20) - 1  # Twos to sixes.


def highest(cards: int) -> int:
    return 1 << cards.bit_length() - 1


def lead(legal: int, out: int, jack: int) -> int:
    """Draw out the queen if that is safe, or else lead the card least likely to win."""
    if legal & jack and out & DIAMONDS < jack:
        return jack
    choice, least = 0, 99.0
    for suit in SUITS:
        if not (mine := legal & suit):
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
    """Duck under `best`, the card now winning, unless the trick is free to take."""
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
    if under := legal & best - 1:
        return 1 << under.bit_length() - 1
    if last:
        return 1 << legal.bit_length() - 1
    return highest(legal & GUARDS or legal) if legal & SPADES else legal & -legal


def discard(legal: int, out: int, jack: int) -> int:
    """Unload the queen, then the spades that could catch her, then the high card with the least cover."""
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
        if mine := legal & suit:
            # A step in rank is four bits.
            burden = mine.bit_length() - 4 * (mine & LOW_CARDS).bit_count() + (5 if suit == HEARTS else 0)
            if burden > most:
                choice, most = mine, burden
    return highest(choice)


def attack(legal: int, out: int, led: int, best: int, table: int, last: bool) -> int:
    """Play to take every penalty card."""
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
    """A card that works against a seat that may be shooting, or 0 where ordinary play will do."""
    if legal & led:
        plain = legal & ~QUEEN
        return highest(plain) if plain > best and table & HEARTS and not table & QUEEN else 0
    if not led or legal & QUEEN:
        return 0
    if shooter_wins:
        return legal & -legal
    return highest(legal & HEARTS) if legal & HEARTS else 0


def _attacking_lead(legal: int, out: int) -> int:
    """Cash a sure winner from the longest suit. Hearts wait, since they give the plan away."""
    choice, most = 0, -99
    for suit in SUITS:
        if mine := legal & suit:
            promise = mine.bit_count()
            if mine > out & suit:
                promise += 20 if suit == HEARTS else 40
            elif suit == HEARTS:
                promise -= 20
            if promise > most:
                choice, most = mine, promise
    return highest(choice)


def _weakest(cards: int, out: int) -> int:
    """The card that the most others beat."""
    choice, most = 0, -1
    for suit in SUITS:
        if mine := cards & suit:
            card = mine & -mine
            beaten_by = (out & suit & -card).bit_count()
            if beaten_by > most:
                choice, most = card, beaten_by
    return choice
