"""Counts cards: it works out how likely each card is to take the trick, and what that trick would cost."""

from hearts_arena import Bot, Card, Rank, Suit, View


def burden(card: Card) -> float:
    """How much better the hand is without this card."""
    if card.suit == Suit.SPADES:
        return {Rank.QUEEN: 6, Rank.KING: 3, Rank.ACE: 3}.get(card.rank, 0)
    return card.rank / 7


class Counter(Bot):
    def pass_cards(self, view: View) -> list[Card]:
        return sorted(view.hand, key=burden)[-3:]

    def play(self, view: View) -> Card:
        unseen = view.unseen
        return min(view.legal, key=lambda card: self.expected_points(card, view, unseen) - burden(card))

    def expected_points(self, card: Card, view: View, unseen: tuple[Card, ...]) -> float:
        led = view.trick.led or card.suit
        if card.suit != led or any(other.suit == led and other > card for other in view.trick):
            return 0
        rivals = [other for other in unseen if other.suit == led]
        lower = sum(other < card for other in rivals) / len(rivals) if rivals else 1
        chance, points = 1.0, float(view.trick.points + card.points)
        for step in range(1, view.rules.players - len(view.trick)):
            if not rivals or led in view.voids[(view.seat + step) % view.rules.players]:
                points += 5 if "QS" in unseen else 1  # That seat is free to throw something nasty.
            else:
                chance *= lower**0.5  # It will duck if it can.
                points += 4 if "QS" in rivals and card > "QS" else 1 if led == Suit.HEARTS else 2 / len(rivals)
        return chance * points
