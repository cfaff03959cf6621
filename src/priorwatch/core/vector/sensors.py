"""What a set of sensors says of the unknowns behind them: x ~ N(A·θ, C)."""

from functools import lru_cache
from typing import Final

import numpy as np
from scipy import linalg

from priorwatch.core.copyable import Copyable
from priorwatch.core.reading import Vector
from priorwatch.core.vector.arrays import Array, Transform, whitener

DEPENDENT: Final = 1e-11
"""A column is a mix of the others if they explain all but this share of its length."""

MOST_SUBSETS: Final = 256


class Subset(Copyable):
    """The sensors that are present in a reading, with their noise whitened away: W·x ~ N(W·A·θ, I)."""

    def __init__(self, matrix: Array, noise: Array, present: list[int]) -> None:
        self.present = present
        self.matrix = matrix[present]
        self.scaled_matrix: Array = self.matrix / np.sqrt(noise.diagonal()[present])[:, None]
        self.whiten = whitener(noise[np.ix_(present, present)])
        self.whitened_matrix = self.whiten.dot(self.matrix)
        # W·A = U·S·Vᵀ, with the columns brought to one length so that units do not decide the rank.
        lengths = np.linalg.norm(self.whitened_matrix, axis=0)
        lengths[lengths == 0.0] = 1.0
        u, s, vt = linalg.svd(self.whitened_matrix / lengths, full_matrices=False)
        self.rank = int((s > DEPENDENT).sum())
        # By least squares, an error e in the reading means a move of to_unknowns·to_moves·e in θ.
        # The moves in between are unit normals under noise alone.
        self.to_moves = Transform(u[:, : self.rank].T.dot(self.whiten))
        self.to_unknowns: Array = vt[: self.rank].T / s[: self.rank] / lengths[:, None]
        self._blends: dict[bytes, Array | None] = {}

    def error(self, x: Vector, mean: Array) -> Array:
        """How far the reading is from what the sensors would show if θ were `mean`."""
        return np.asarray(np.array([value for value in x if value is not None]) - self.matrix.dot(mean))

    def blend(self, weights: Array) -> Array | None:
        """The b for which bᵀx is the least-squares value of wᵀθ, or None if these sensors do not settle that."""
        key = weights.tobytes()
        if key not in self._blends:
            blend = weights.dot(self.to_unknowns).dot(self.to_moves.matrix)
            settled = np.allclose(blend.dot(self.matrix), weights, atol=1e-8 * np.abs(weights).max())
            self._blends[key] = blend if settled else None
        return self._blends[key]


class Sensors(Copyable):
    """A and C, factored once for each subset that reports."""

    def __init__(self, matrix: Array, noise: Array) -> None:
        self.matrix = matrix
        self.noise = noise
        self.all = Subset(matrix, noise, list(range(len(matrix))))
        self._subsets: dict[tuple[int, ...], Subset] = {}

    def subset(self, x: Vector) -> Subset:
        """The sensors that are present in a reading."""
        if None not in x:
            return self.all
        present = [i for i, value in enumerate(x) if value is not None]
        key = tuple(present)
        if key not in self._subsets:
            if len(self._subsets) == MOST_SUBSETS:
                self._subsets.clear()
            self._subsets[key] = Subset(self.matrix, self.noise, present)
        return self._subsets[key]


def shared_sensors(matrix: Array, noise: Array) -> Sensors:
    """The streams of a monitor all have the same sensors, and share the factors."""
    return _sensors(len(matrix), matrix.tobytes(), noise.tobytes())


@lru_cache(maxsize=64)
def _sensors(channels: int, matrix: bytes, noise: bytes) -> Sensors:
    return Sensors(np.frombuffer(matrix).reshape(channels, -1), np.frombuffer(noise).reshape(channels, -1))
