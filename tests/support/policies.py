"""This module has a policy whose choice depends on every entry of the observation, and on nothing else."""

import numpy as np

from hearts_arena import Card, Game
from hearts_arena.env import OBSERVATION_SIZE, encode

_WEIGHTS = np.random.RandomState(0).randint(0, 1000, (OBSERVATION_SIZE, 52)).astype(np.float64)


def scrambled(observations, masks):
    return ((observations @ _WEIGHTS % 997 + 1) * masks).argmax(axis=-1)


def reference_steps(rules, secret):
    """This generator plays a `Game` by that policy. It yields each seat, observation, mask, action and rewards."""
    game = Game(rules, secret)
    while not game.over:
        round_, passer, chosen = game.round, 0, []
        while not round_.over:
            view = round_.view(passer if round_.turn is None else round_.turn)
            mask = np.isin(np.arange(52), [card.id for card in view.legal if card not in chosen])
            observation = encode(view, chosen)
            action = scrambled(observation, mask)
            if not view.passing:
                round_.play(Card.from_id(action))
            elif len(chosen := [*chosen, Card.from_id(action)]) == 3:
                round_.pass_cards(passer, chosen)
                passer, chosen = passer + 1, []
            yield view.seat, observation, mask, action, [-points * round_.over for points in round_.points]
