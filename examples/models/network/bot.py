"""A bot that imitates recorded play with ONNX Runtime. `python train.py RECORDS` makes its model."""

from pathlib import Path

import numpy
import onnxruntime

from hearts_arena import Bot, Card, View

MODEL = Path(__file__).with_name("model.onnx")


def features(view: View) -> numpy.ndarray:
    """This function marks the legal cards, and those on the table."""
    row = numpy.zeros(104, numpy.float32)
    row[[card.id for card in view.legal] + [52 + card.id for card in view.trick]] = 1
    return row


class Network(Bot):
    @classmethod
    def setup(cls, params):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # An upload has one core, however many the server has.
        cls.session = onnxruntime.InferenceSession(MODEL, options)

    def pass_cards(self, view: View) -> list[Card]:
        return list(view.hand[-3:])

    @classmethod
    def play_batch(cls, bots, views: list[View]) -> list[Card]:
        (scores,) = cls.session.run(None, {"positions": numpy.stack([features(view) for view in views])})
        return [max(view.legal, key=lambda card: row[card.id]) for view, row in zip(views, scores, strict=True)]
