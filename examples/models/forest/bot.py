"""A bot that imitates recorded play with scikit-learn. `python train.py RECORDS` makes its model."""

from pathlib import Path

import joblib

from hearts_arena import Bot, Card, View

MODEL = Path(__file__).with_name("model.joblib")


def features(view: View, card: Card) -> list[float]:
    """This function describes one legal card in its position."""
    top = max((other.rank for other in view.trick if other.suit == view.trick.led), default=0)
    follows = card.suit == view.trick.led
    return [card.rank, card.points, follows, follows and card.rank > top, len(view.trick), view.trick.points]


class Forest(Bot):
    @classmethod
    def setup(cls, params):
        cls.model = joblib.load(MODEL)

    def pass_cards(self, view: View) -> list[Card]:
        return list(view.hand[-3:])

    def play(self, view: View) -> Card:
        chances = self.model.predict_proba([features(view, card) for card in view.legal])[:, 1]
        return view.legal[chances.argmax()]
