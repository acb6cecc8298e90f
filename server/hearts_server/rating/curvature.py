"""The linear algebra of the fit. Its curvature is that of a network of springs, one for each pair that has met.

A small ladder gets the exact, dense sums. A large one gets sparse ones, whose time and memory follow the pairs.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Positions = NDArray[np.intp]

MOST_DENSE = 1500
_TOLERANCE = 1e-3  # At ten times this, sampled intervals came out up to 29% too narrow.
_SAMPLES = 32
_MAX_ITERATIONS = 1000


class Springs(NamedTuple):
    """Each joins two of `size` positions. One more position, numbered `size`, is held at 0."""

    size: int
    first: Positions
    second: Positions

    def stretch(self, values: Floats) -> Floats:
        held: Floats = np.append(values, 0)
        return held[self.first] - held[self.second]

    def net(self, forces: Floats) -> Floats:
        """At each position, where a force counts for a spring's first end and against its second."""
        return self._sum(self.first, forces) - self._sum(self.second, forces)

    def total(self, values: Floats) -> Floats:
        return self._sum(self.first, values) + self._sum(self.second, values)

    def _sum(self, ends: Positions, values: Floats) -> Floats:
        return np.bincount(ends, values, self.size + 1)[: self.size].astype(np.float64)


class Dense:
    def __init__(self, springs: Springs, stiffness: Floats) -> None:
        side = springs.size + 1
        links = np.bincount(springs.first * side + springs.second, stiffness, side * side).reshape(side, side)
        self._matrix = np.diag(springs.total(stiffness)) - (links + links.T)[:-1, :-1]

    def solve(self, forces: Floats) -> Floats:
        return np.linalg.solve(self._matrix, forces).astype(np.float64)

    def variances(self, shares: Floats) -> Floats:
        """Of each position less the mean that `shares` weights."""
        covariance = np.linalg.inv(self._matrix)
        with_mean = covariance @ shares
        variances: Floats = np.maximum(np.diag(covariance) - 2 * with_mean + shares @ with_mean, 0)
        return variances


class Sparse:
    def __init__(self, springs: Springs, stiffness: Floats) -> None:
        self._springs = springs
        self._stiffness = stiffness
        self._diagonal = springs.total(stiffness)

    def solve(self, forces: Floats) -> Floats:
        """By conjugate gradients, with the diagonal as preconditioner."""
        solution, residual = np.zeros_like(forces), forces.copy()
        direction = residual / self._diagonal
        error = residual @ direction
        enough = error * _TOLERANCE**2
        for _ in range(_MAX_ITERATIONS):
            if error <= enough:
                break
            response = self._springs.net(self._stiffness * self._springs.stretch(direction))
            length = error / (direction @ response)
            solution += length * direction
            residual -= length * response
            scaled = residual / self._diagonal
            error, previous = residual @ scaled, error
            direction = scaled + error / previous * direction
        return solution

    def variances(self, shares: Floats) -> Floats:
        """A position's variance with all others held still is exact, and is most of it. The rest is sampled.

        Shaking every spring draws from the fit's own uncertainty. The seed is fixed, so that a rebuild agrees.
        """
        rng, roots = np.random.default_rng(0), np.sqrt(self._stiffness)
        own = (1 - shares) / self._diagonal
        variances: Floats = own * (1 - shares)
        for _ in range(_SAMPLES):
            forces = self._springs.net(roots * rng.standard_normal(len(roots)))
            drawn = self.solve(forces)
            variances += (drawn - shares @ drawn - own * forces) ** 2 / _SAMPLES
        return variances


def curvature(springs: Springs, stiffness: Floats) -> Dense | Sparse:
    return Dense(springs, stiffness) if springs.size <= MOST_DENSE else Sparse(springs, stiffness)
