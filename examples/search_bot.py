"""Monte Carlo search: guess the hidden hands, try each legal card, and let house:steady finish the round."""

from hearts_arena import Bot, Card, Round, View
from hearts_arena.house import Steady

SAMPLES = 20
STEADY = Steady()


class SearchBot(Bot):
    def pass_cards(self, view: View) -> list[Card]:
        return STEADY.pass_cards(view)

    def play(self, view: View) -> Card:
        if len(view.legal) == 1:
            return view.legal[0]
        # Every card meets the same deals, so that luck cancels out of the comparison.
        deals = [view.sample(self.rng) for _ in range(SAMPLES)]
        return min(view.legal, key=lambda card: sum(points_after(card, deal)[view.seat] for deal in deals))


def points_after(card: Card, deal: Round) -> tuple[int, ...]:
    """Each seat's score for the round, if this card is played now."""
    round_ = deal.copy()
    round_.play(card)
    while round_.turn is not None:
        round_.play(STEADY.play(round_.view(round_.turn)))
    return round_.points
