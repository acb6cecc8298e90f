"""Fitted Elo: the 400-point model fitted to all of a ladder's games at once (Bradley-Terry, by Newton's method).

Weak Gaussian ties keep the fit finite for a bot that never lost, and join groups that have never met. A bot's first
version is tied to the field's own level, and each later one to its predecessor.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hearts_server.rating.tally import PairCounts

ANCHOR_ELO = 1500.0
FIELD_SPREAD = 400.0
VERSION_SPREAD = 200.0
_ELO = 400 / math.log(10)  # Elo points in one unit of log-odds.
_Z95 = 1.96
_MAX_STEPS = 100
_CONVERGED = 1e-7

_Floats = NDArray[np.float64]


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
    """Strengths are in log-odds. One more position, held at 0, stands for the field's level."""

    def __init__(self, counts: PairCounts, predecessors: list[int | None], players: int) -> None:
        self.size = size = len(predecessors)
        self.first, self.second = np.asarray(counts.first, np.intp), np.asarray(counts.second, np.intp)
        # The pairs of one game are not independent. Unweighted, 95% intervals cover the truth only 88% of the time at
        # four seats; with this weight they cover 95-97% at every table size.
        weight = 3 / (players + 1)
        self.games, self.score = weight * np.asarray(counts.games), weight * np.asarray(counts.score)
        self.tied_to = np.array([size if other is None else other for other in predecessors], np.intp)
        self.tie = np.where(self.tied_to == size, (_ELO / FIELD_SPREAD) ** 2, (_ELO / VERSION_SPREAD) ** 2)

    def solve(self) -> _Floats:
        strengths = np.zeros(self.size)
        for _ in range(_MAX_STEPS):
            step = np.linalg.solve(self._curvature(strengths), self._slope(strengths))
            # A full step overshoots on lopsided results, where the curvature is nearly flat.
            length = np.abs(step).max()
            strengths += step / max(1.0, length)
            if length < _CONVERGED:
                break
        return strengths

    def variances(self, strengths: _Floats) -> _Floats:
        """Of each strength less the field's mean, in which every version counts by its games."""
        covariance = np.linalg.inv(self._curvature(strengths))
        played = self._sum(self.first, self.games) + self._sum(self.second, self.games)
        if not played.any():
            return np.diag(covariance).astype(np.float64)
        shares = played / played.sum()
        with_mean = covariance @ shares
        variances: _Floats = np.maximum(np.diag(covariance) - 2 * with_mean + shares @ with_mean, 0)
        return variances

    def _sum(self, positions: NDArray[np.intp], values: _Floats) -> _Floats:
        return np.bincount(positions, values, self.size + 1)[: self.size].astype(np.float64)

    def _expected(self, strengths: _Floats) -> _Floats:
        expected: _Floats = (1 + np.tanh((strengths[self.first] - strengths[self.second]) / 2)) / 2
        return expected

    def _slope(self, strengths: _Floats) -> _Floats:
        surprise = self.score - self.games * self._expected(strengths)
        pull = self.tie * (strengths - np.append(strengths, 0)[self.tied_to])
        slope: _Floats = self._sum(self.first, surprise) - self._sum(self.second, surprise)
        slope += self._sum(self.tied_to, pull) - pull
        return slope

    def _curvature(self, strengths: _Floats) -> _Floats:
        expected = self._expected(strengths)
        links = np.zeros((self.size + 1, self.size + 1))
        links[self.first, self.second] = self.games * expected * (1 - expected)
        links[np.arange(self.size), self.tied_to] += self.tie
        links += links.T
        curvature: _Floats = np.diag(links.sum(axis=1)) - links
        return curvature[: self.size, : self.size]
