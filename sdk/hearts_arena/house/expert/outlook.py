"""This module says what a round's scores are worth to a seat that plays to win the game."""

import numpy as np
from numpy.typing import NDArray

from hearts_arena.house.searching import round_cost
from hearts_arena.rules.variants import MOON
from hearts_arena.rules.view import View

_LUCK = 6.5  # With one round to go, a lead of so many points makes a seat e times as likely to finish ahead.
_LEADER_PACE = 1.4  # The highest total grows this many times as fast as the mean.
_NO_LUCK = 0.2
# At the start of a game, a point more is worth about one point by each of the three measures.
_BY_POINTS, _BY_FIRST_PLACE, _BY_PLACE = 0.25, 0.6 * 85, 0.15 * 65


def round_costs(scores: NDArray[np.int32], view: View) -> NDArray[np.float64]:
    """This function turns scores `[..., seat]` into the seat's costs for this round alone."""
    costs: NDArray[np.float64] = round_cost(scores[..., view.seat], scores.sum(axis=-1), view.rules)
    return costs


def game_costs(scores: NDArray[np.int32], view: View) -> NDArray[np.float64]:
    """This function turns scores `[..., seat]` into costs, in units that are about points early in a game.

    The chance of first place counts most. The expected place and the points keep a seat trying when that is settled.
    """
    rules = view.rules
    totals = np.ascontiguousarray(np.moveaxis(scores + np.array(view.totals), -1, 0))
    to_go = rules.target - totals.max(axis=0)
    rounds = 0.7 + np.maximum(to_go, 0) * (rules.players / (_LEADER_PACE * MOON))
    luck = np.where(to_go > 0, _LUCK * np.sqrt(rounds), _NO_LUCK)
    odds_against = np.exp(np.minimum((totals[view.seat] - totals) / luck, 50))
    first = 1 / odds_against.sum(axis=0)
    ahead = (1 / (1 + odds_against)).sum(axis=0) / (rules.players - 1)
    costs: NDArray[np.float64] = _BY_POINTS * round_costs(scores, view) - _BY_FIRST_PLACE * first - _BY_PLACE * ahead
    return costs
