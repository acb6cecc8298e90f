"""Fitted Elo: the 400-point model fitted to all of a ladder's games at once (Bradley-Terry, by Newton's method).

Weak Gaussian ties keep the fit finite for a bot that never lost, and join groups that have never met. A bot's first
version is tied to the field's own level, and each later one to its predecessor.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from hearts_server.rating.curvature import Dense, Floats, Sparse, Springs, curvature
from hearts_server.rating.tally import PairCounts

ANCHOR_ELO = 1500.0
FIELD_SPREAD = 400.0
VERSION_SPREAD = 200.0
_ELO = 400 / math.log(10)  # Elo points in one unit of log-odds.
_Z95 = 1.96
_MAX_STEPS = 100
_CONVERGED = 1e-7


class Estimate(NamedTuple):
    """`margin` is half the width of the 95% interval, relative to the field."""

    elo: float
    margin: float


def fit(counts: PairCounts, predecessors: Mapping[str, str | None], anchor: str, players: int) -> dict[str, Estimate]:
    """An estimate for each version of `predecessors` and of `counts`, on the scale where `anchor` is 1500."""
    versions = list(dict.fromkeys([*counts.versions, *sorted(predecessors), anchor]))
    index = {version: position for position, version in enumerate(versions)}
    model = _Model(counts, [index.get(predecessors.get(version) or "") for version in versions], players)
    strengths = model.solve()
    margins = _Z95 * _ELO * np.sqrt(model.variances(strengths))
    elos = ANCHOR_ELO + _ELO * (strengths - strengths[index[anchor]])
    return {version: Estimate(float(elos[i]), float(margins[i])) for version, i in index.items()}


class _Model:
    """Strengths are in log-odds. The springs are the pairs, then the ties. The held position is the field."""

    def __init__(self, counts: PairCounts, predecessors: list[int | None], players: int) -> None:
        size = len(predecessors)
        tied_to = np.array([size if other is None else other for other in predecessors], np.intp)
        first, second = np.asarray(counts.first, np.intp), np.asarray(counts.second, np.intp)
        self._springs = Springs(size, np.append(first, np.arange(size)), np.append(second, tied_to))
        self._ties = np.where(tied_to == size, (_ELO / FIELD_SPREAD) ** 2, (_ELO / VERSION_SPREAD) ** 2)
        # The pairs of one game are not independent. Unweighted, 95% intervals cover the truth only 88% of the time at
        # four seats; with this weight they cover 94-95% at every table size.
        weight = 3 / (players + 1)
        self._games, self._score = weight * np.asarray(counts.games), weight * np.asarray(counts.score)

    def solve(self) -> Floats:
        strengths = np.zeros(self._springs.size)
        for _ in range(_MAX_STEPS):
            slope, bend = self._derivatives(strengths)
            step = bend.solve(slope)
            # A full step overshoots on lopsided results, where the curvature is nearly flat.
            length = np.abs(step).max()
            strengths += step / max(1.0, length)
            if length < _CONVERGED:
                break
        return strengths

    def variances(self, strengths: Floats) -> Floats:
        """Of each strength less the field's mean, in which every version counts by its games."""
        played = self._springs.total(np.append(self._games, np.zeros(self._springs.size)))
        return self._derivatives(strengths)[1].variances(played / (played.sum() or 1))

    def _derivatives(self, strengths: Floats) -> tuple[Floats, Dense | Sparse]:
        gaps, slack = np.split(self._springs.stretch(strengths), [len(self._games)])
        expected = (1 + np.tanh(gaps / 2)) / 2
        slope = self._springs.net(np.append(self._score - self._games * expected, -self._ties * slack))
        return slope, curvature(self._springs, np.append(self._games * expected * (1 - expected), self._ties))
