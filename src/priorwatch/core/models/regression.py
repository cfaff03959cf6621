"""The linear model with unknown variance, for a few regressors, in plain floats."""

import math
from array import array
from typing import Final

from mypy_extensions import mypyc_attr

from priorwatch.core.reading import SMALLEST_VARIANCE
from priorwatch.core.state import Layout, Stateful

RIDGE: Final = 0.002
"""The prior's precision for a slope, as a share of what the rows say of it. It lets two signals be alike."""


@mypyc_attr(serializable=True)
class Regression(Stateful):
    """y = rowᵀ·β + noise. The posterior is normal-inverse-gamma: β | σ² ~ N(slopes, σ²·inverse/weight).

    >>> regression = Regression(1)
    >>> for x, y in [(1.0, 2.1), (-2.0, -3.9), (3.0, 6.0)]:
    ...     regression.update([x], y, memory=100.0)
    >>> round(regression.slopes[0], 1)
    2.0
    """

    layout = Layout("regression", 1, "weight _moments")

    def __init__(self, size: int) -> None:
        self.weight = 0.0  # How many rows it rests on.
        self._moments = [[0.0] * (size + 1) for _ in range(size + 1)]  # The mean products of the regressors and y.
        self.slopes = [0.0] * size
        self._inverse = array("d", [0.0] * size * size)  # Of the regressors' moments, row after row.
        self.variance = 0.0  # Of what they leave unexplained.

    def update(self, row: list[float], y: float, memory: float) -> None:
        """Take in a row. The posterior rests on about the last `memory` of them."""
        self.weight = min(self.weight + 1.0, memory)
        whole = [*row, y]
        for i, moments in enumerate(self._moments):
            for j in range(len(whole)):
                moments[j] += (whole[i] * whole[j] - moments[j]) / self.weight
        self.restored()

    def restored(self) -> None:
        """Solve the normal equations with the sweep operator (Goodnight, 1979). A constant regressor gets no slope."""
        size = len(self._moments) - 1
        a = [list(moments) for moments in self._moments]
        for k in range(size):
            pivot = a[k][k] + RIDGE * self._moments[k][k]
            if pivot <= SMALLEST_VARIANCE:
                continue
            column = [a[i][k] for i in range(size + 1)]
            for i in range(size + 1):
                for j in range(size + 1):
                    a[i][j] -= column[i] * (column[j] / pivot)
            for i in range(size + 1):
                a[i][k] = a[k][i] = column[i] / pivot
            a[k][k] = -1.0 / pivot
        self.slopes[:] = a[size][:size]  # In place, as new lists for many streams keep the cycle collector busy.
        self._inverse = array("d", [-a[i][j] for i in range(size) for j in range(size)])
        self.variance = max(a[size][size], 0.0)

    def leverage(self, row: list[float]) -> float:
        """The squared Mahalanobis distance of a row from those that it has learned."""
        total, size = 0.0, len(row)
        inverse: list[float] = self._inverse.tolist()
        for i in range(size):
            for j in range(size):
                total += row[i] * inverse[size * i + j] * row[j]
        return max(total, 0.0)

    def doubt(self, i: int) -> float:
        """The variance of one slope, as a share of that of the noise, if it rested on one row."""
        return float(self._inverse[(len(self.slopes) + 1) * i])

    def spread(self, i: int) -> float:
        """The root mean square of one regressor."""
        return math.sqrt(self._moments[i][i])

    def explained(self) -> float:
        """The variance that the regressors account for."""
        return max(self._moments[-1][-1] - self.variance, 0.0)

    def unexplained(self) -> float:
        """The share of the variance that they do not: 1 − R²."""
        return self.variance / self._moments[-1][-1] if self._moments[-1][-1] > 0.0 else 1.0
