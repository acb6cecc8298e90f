"""Stays just under the winning card, and throws its worst card when it cannot follow suit."""

from hearts_arena import Bot, Card, View


def danger(card: Card) -> tuple[bool, int]:
    return card in ("QS", "KS", "AS"), card.rank + card.points


class Ducker(Bot):
    def pass_cards(self, view: View) -> list[Card]:
        return sorted(view.hand, key=danger)[-3:]

    def play(self, view: View) -> Card:
        trick = view.trick
        if not trick:
            return min(view.legal)
        if view.legal[0].suit != trick.led:
            return max(view.legal, key=danger)
        winning = max(card for card in trick if card.suit == trick.led)
        return max((card for card in view.legal if card < winning), default=min(view.legal))
