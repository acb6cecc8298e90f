"""This module fits Elo ratings to all of a ladder's games at once, and says how sure each rating and rank is.

The model is Bradley-Terry on Elo's 400-point scale, and it is fitted by Newton's method. Weak Gaussian priors keep the
fit finite for a bot that never lost, and join groups that have never met. The prior of a bot's first version is centred
on the level of the whole field, and that of each later version on its predecessor.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hearts_arena.rating.pairs import PairCounts

ANCHOR_ELO = 1500.0
FIELD_SPREAD = 400.0
VERSION_SPREAD = 200.0
_ELO = 400 / math.log(10)  # Elo points in one unit of log-odds.
_Z95 = 1.96
_MAX_STEPS = 100
_CONVERGED = 1e-7
Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]

MOST_DENSE = 1500
_TOLERANCE = 1e-3  # At ten times this, sampled intervals came out up to 29% too narrow.
_SAMPLES = 32
_MAX_ITERATIONS = 1000


class Estimate(NamedTuple):
    """An `Estimate` is a fitted rating. `margin` is half the width of its 95% interval, relative to the field."""

    elo: float
    margin: float


def fit(counts: PairCounts, predecessors: Mapping[str, str | None], anchor: str, players: int) -> dict[str, Estimate]:
    """This function rates each version of `predecessors` and of `counts`, on the scale where `anchor` is 1500."""
    versions = list(dict.fromkeys([*counts.versions, *sorted(predecessors), anchor]))
    index = {version: position for position, version in enumerate(versions)}
    model = _Model(counts, [index.get(predecessors.get(version) or "") for version in versions], players)
    strengths = model.solve()
    margins = _Z95 * _ELO * np.sqrt(model.variances(strengths))
    elos = ANCHOR_ELO + _ELO * (strengths - strengths[index[anchor]])
    return {version: Estimate(float(elos[i]), float(margins[i])) for version, i in index.items()}


class RankRanges:
    """A `RankRanges` works out the ranks that a bot could truly hold, from the intervals of all who are ranked.

    Two bots whose intervals overlap are too close to call.
    """

    def __init__(self, intervals: Sequence[tuple[float, float]]) -> None:
        self._lows = sorted(low for low, _ in intervals)
        self._highs = sorted(high for _, high in intervals)

    def ranks(self, low: float, high: float) -> tuple[int, int]:
        """This method returns the best and the worst rank of the bot with this interval."""
        surely_better = len(self._lows) - bisect_right(self._lows, high)
        surely_worse = bisect_left(self._highs, low)
        return 1 + surely_better, len(self._lows) - surely_worse


class Graph(NamedTuple):
    """A `Graph` has `size` vertices, and edge `i` joins the vertices `first[i]` and `second[i]`.

    An edge may also end at one more vertex, numbered `size`, whose value is always 0.
    """

    size: int
    first: Indexes
    second: Indexes

    def differences(self, vertex_values: Floats) -> Floats:
        """This method returns, for each edge, the value of its first vertex less that of its second."""
        values: Floats = np.append(vertex_values, 0)
        return values[self.first] - values[self.second]

    def signed_sums(self, edge_values: Floats) -> Floats:
        """This method adds each edge's value to its first vertex, and subtracts it from its second."""
        return self._sums_at(self.first, edge_values) - self._sums_at(self.second, edge_values)

    def sums(self, edge_values: Floats) -> Floats:
        """This method adds each edge's value to both of its vertices."""
        return self._sums_at(self.first, edge_values) + self._sums_at(self.second, edge_values)

    def _sums_at(self, ends: Indexes, edge_values: Floats) -> Floats:
        return np.bincount(ends, edge_values, self.size + 1)[: self.size].astype(np.float64)


class DenseSolver:
    """A `DenseSolver` builds the whole matrix, and its answers are exact."""

    def __init__(self, graph: Graph, weights: Floats) -> None:
        side = graph.size + 1
        links = np.bincount(graph.first * side + graph.second, weights, side * side).reshape(side, side)
        self._matrix = np.diag(graph.sums(weights)) - (links + links.T)[:-1, :-1]

    def solve(self, right_side: Floats) -> Floats:
        return np.linalg.solve(self._matrix, right_side).astype(np.float64)

    def variances(self, shares: Floats) -> Floats:
        """This method returns the variance of each vertex's distance from the mean, which `shares` weights."""
        covariance = np.linalg.inv(self._matrix)
        with_mean = covariance @ shares
        variances: Floats = np.maximum(np.diag(covariance) - 2 * with_mean + shares @ with_mean, 0)
        return variances


class SparseSolver:
    """A `SparseSolver` never builds the matrix, and its answers are close estimates."""

    def __init__(self, graph: Graph, weights: Floats) -> None:
        self._graph = graph
        self._weights = weights
        self._diagonal = graph.sums(weights)

    def solve(self, right_side: Floats) -> Floats:
        """This method uses conjugate gradients, with the diagonal as preconditioner."""
        solution, residual = np.zeros_like(right_side), right_side.copy()
        direction = residual / self._diagonal
        error = residual @ direction
        enough = error * _TOLERANCE**2
        for _ in range(_MAX_ITERATIONS):
            if error <= enough:
                break
            product = self._graph.signed_sums(self._weights * self._graph.differences(direction))
            length = error / (direction @ product)
            solution += length * direction
            residual -= length * product
            scaled = residual / self._diagonal
            error, previous = residual @ scaled, error
            direction = scaled + error / previous * direction
        return solution

    def variances(self, shares: Floats) -> Floats:
        """This method estimates what `DenseSolver.variances` returns.

        Most of a vertex's variance is what it would have if all others were known, and that part is exact. The rest is
        sampled: noise on every edge draws from the fit's own uncertainty. The seed is fixed, so that a rebuild agrees.
        """
        rng, roots = np.random.default_rng(0), np.sqrt(self._weights)
        own = (1 - shares) / self._diagonal
        variances: Floats = own * (1 - shares)
        for _ in range(_SAMPLES):
            noise = self._graph.signed_sums(roots * rng.standard_normal(len(roots)))
            drawn = self.solve(noise)
            variances += (drawn - shares @ drawn - own * noise) ** 2 / _SAMPLES
        return variances


Solver = DenseSolver | SparseSolver


def solver_for(graph: Graph, weights: Floats) -> Solver:
    """This function chooses how to solve the fit's linear systems.

    The fit's Hessian is the Laplacian matrix of a weighted graph, with an edge for each pair of versions that has met.
    A small ladder gets an exact, dense solver. A large one gets a sparse solver, whose time and memory follow the
    edges.
    """
    return DenseSolver(graph, weights) if graph.size <= MOST_DENSE else SparseSolver(graph, weights)


class _Model:
    """A `_Model` is the log-posterior of the versions' strengths, which are in log-odds.

    Its graph has an edge for each pair that has met, and then one for each prior. The vertex fixed at 0 is the field.
    """

    def __init__(self, counts: PairCounts, predecessors: list[int | None], players: int) -> None:
        size = len(predecessors)
        centres = np.array([size if other is None else other for other in predecessors], np.intp)
        first, second = np.asarray(counts.first, np.intp), np.asarray(counts.second, np.intp)
        self._graph = Graph(size, np.append(first, np.arange(size)), np.append(second, centres))
        self._priors = np.where(centres == size, (_ELO / FIELD_SPREAD) ** 2, (_ELO / VERSION_SPREAD) ** 2)
        # The pairs of one game are not independent. Unweighted, 95% intervals cover the truth only 88% of the time at
        # four seats; with this weight they cover 94-95% at every table size.
        weight = 3 / (players + 1)
        self._games, self._score = weight * np.asarray(counts.games), weight * np.asarray(counts.score)

    def solve(self) -> Floats:
        strengths = np.zeros(self._graph.size)
        for _ in range(_MAX_STEPS):
            gradient, hessian = self._derivatives(strengths)
            step = hessian.solve(gradient)
            # A full step overshoots on lopsided results, where the curvature is nearly flat.
            length = np.abs(step).max()
            strengths += step / max(1.0, length)
            if length < _CONVERGED:
                break
        return strengths

    def variances(self, strengths: Floats) -> Floats:
        """This method returns the variance of each strength less the field's mean, which is weighted by games."""
        played = self._graph.sums(np.append(self._games, np.zeros(self._graph.size)))
        return self._derivatives(strengths)[1].variances(played / (played.sum() or 1))

    def _derivatives(self, strengths: Floats) -> tuple[Floats, Solver]:
        gaps, offsets = np.split(self._graph.differences(strengths), [len(self._games)])
        expected = (1 + np.tanh(gaps / 2)) / 2
        gradient = self._graph.signed_sums(np.append(self._score - self._games * expected, -self._priors * offsets))
        return gradient, solver_for(self._graph, np.append(self._games * expected * (1 - expected), self._priors))
