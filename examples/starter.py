"""A Hearts bot. Fewer points are better: each heart costs 1, and the queen of spades 13.

Play it:            hearts play PATH-TO-THIS-FOLDER --games 100
Watch it:           hearts play PATH-TO-THIS-FOLDER --show
Did a change help?  hearts compare PATH-TO-THIS-FOLDER PATH-TO-A-COPY-FROM-BEFORE
"""

from hearts_arena import Bot, Card, View


class MyBot(Bot):
    def pass_cards(self, view: View) -> list[Card]:
        """Choose three cards of view.hand to pass."""
        # Cards are sorted from low to high, so these are the three highest.
        return list(view.hand[-3:])

    def play(self, view: View) -> Card:
        """Choose one card of view.legal."""
        # view.trick holds the cards on the table, and view.trick.led the suit to follow.
        # view.unseen holds the cards that the others have, and view.voids the suits that each has run out of.
        # A card has .rank, .suit and .points, and equals its name: "QS" in view.hand.
        # An idea to start with: when you cannot follow suit, throw away your worst card.
        return min(view.legal)
