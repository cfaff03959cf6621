"""Checking and factoring arrays.

LAPACK is called directly: at these sizes, scipy.linalg's checks take longer than the work. For the same reason, what is
done for each reading is mostly done on lists. Compiled, a loop over a few channels is quicker than one call to numpy.
"""

from collections.abc import Sequence
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, lapack

from priorwatch.core.copyable import Copyable
from priorwatch.core.errors import BadParameter
from priorwatch.core.reading import LARGEST, SMALLEST_VARIANCE, Vector

Array = NDArray[np.float64]
Matrix = Sequence[Sequence[float]]

MOST_CHANNELS: Final = 128

SMALL_MATRIX: Final = 100
"""A loop multiplies by a matrix of up to so many numbers more quickly than numpy does."""

_dot: Final = blas.ddot

RIDGE: Final = 1e-13
"""The share of a variance, or of a level, that may be rounding error."""


def checked_channels(name: str, count: int) -> int:
    if not 1 <= count <= MOST_CHANNELS:
        raise BadParameter(name, f"there must be 1 to {MOST_CHANNELS} channels, not {count}")
    return count


def checked_array(name: str, values: Any, shape: tuple[int, ...]) -> Array:
    """A user's list or matrix, which is called `name` in any error.

    >>> checked_array("noise", [[1, 0]], (2, 2))
    Traceback (most recent call last):
    priorwatch.core.errors.BadParameter: noise: must be 2 rows of 2 numbers
    """
    wanted = f"{shape[0]} rows of {shape[1]}" if len(shape) == 2 else f"a list of {shape[0]}"
    try:
        array = np.array(values, dtype=np.float64)
    except (TypeError, ValueError):
        array = np.empty(0)
    if array.shape != shape:
        raise BadParameter(name, f"must be {wanted} numbers")
    if not (np.abs(array) <= LARGEST).all():
        raise BadParameter(name, f"every number must be within ±{LARGEST:g}")
    return array


def checked_covariance(name: str, values: Any, size: int) -> Array:
    cov = checked_array(name, values, (size, size))
    sds = np.sqrt(np.abs(cov.diagonal()))
    if (np.abs(cov - cov.T) > 1e-9 * np.outer(sds, sds)).any():
        raise BadParameter(name, "is not symmetric")
    cov = (cov + cov.T) / 2
    root, failed = lapack.dpotrf(cov, lower=1)
    if failed or (root.diagonal() ** 2 < np.maximum(RIDGE * sds**2, SMALLEST_VARIANCE)).any():
        raise BadParameter(name, "is not positive definite")
    return cov


def cholesky(cov: Array, level: Array | None = None) -> Array:
    """The lower triangle L with L·Lᵀ = cov, for channels whose values are about `level`.

    Each variance is raised by what rounding may have taken from it. That lets constant and duplicated
    channels through, and works alike in any units.
    """
    variances = cov.diagonal()
    floor = SMALLEST_VARIANCE if level is None else SMALLEST_VARIANCE + np.square(RIDGE * level)
    ridge = RIDGE
    while True:
        raised = cov.copy()
        raised.flat[:: len(cov) + 1] += ridge * variances + floor
        root, failed = lapack.dpotrf(raised.T, lower=1, overwrite_a=1)
        if not failed or ridge > 1.0:
            return np.asarray(root)
        ridge *= 100.0


def whitener(cov: Array, level: Array | None = None) -> Array:
    """L⁻¹, which turns an offset e into independent unit normals: r² = eᵀ·cov⁻¹·e = |L⁻¹·e|².

    >>> round(squared(whitener(np.array([[4.0, 0.0], [0.0, 1.0]])) @ [6.0, 4.0]), 6)
    25.0
    """
    return np.asarray(lapack.dtrtri(cholesky(cov, level), lower=1)[0])


def squared(vector: Array) -> float:
    return float(_dot(vector, vector))


def dot(first: list[float], second: list[float]) -> float:
    total = 0.0
    for i, x in enumerate(first):
        total += x * second[i]
    return total


def numbers(x: Vector) -> list[float] | None:
    """A copy of a reading, or None if it lacks a channel."""
    present = [value for value in x if value is not None]
    return present if len(present) == len(x) else None


class Transform(Copyable):
    """A matrix by which lists are multiplied.

    >>> Transform(np.array([[1.0, 0.0], [2.0, 3.0]])).of([10.0, 1.0])
    [10.0, 23.0]
    """

    def __init__(self, matrix: Array) -> None:
        self.matrix = matrix
        self._rows: list[list[float]] = matrix.tolist() if matrix.size <= SMALL_MATRIX else []

    def of(self, vector: list[float]) -> list[float]:
        if self._rows:
            return [dot(row, vector) for row in self._rows]
        product: list[float] = self.matrix.dot(vector).tolist()
        return product
