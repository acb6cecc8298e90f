"""`python train.py RECORDS` teaches a random forest which of the legal cards was played."""

import sys

import joblib
from bot import MODEL, features
from sklearn.ensemble import RandomForestClassifier

from hearts_arena import Card, read_records

rows, was_played = [], []
for game in read_records(sys.argv[1]):
    for view, move in game.decisions():
        if isinstance(move, Card):
            rows += [features(view, card) for card in view.legal]
            was_played += [card == move for card in view.legal]
joblib.dump(RandomForestClassifier(10, max_depth=10, random_state=0).fit(rows, was_played), MODEL)
