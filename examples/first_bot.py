"""The smallest sensible bot. Try it with: hearts play examples/first_bot.py"""

from hearts_arena import Bot, Card, View


class FirstBot(Bot):
    def pass_cards(self, view: View) -> list[Card]:
        return list(view.hand[-3:])  # The hand is sorted, so these are the three highest.

    def play(self, view: View) -> Card:
        return min(view.legal)
