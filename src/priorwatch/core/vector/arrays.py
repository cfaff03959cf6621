"""Checking, factoring and saving arrays.

LAPACK is called directly: at these sizes, scipy.linalg's checks take longer than the work.
"""

from collections.abc import Sequence
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from priorwatch.core.reading import LARGEST, SMALLEST_VARIANCE
from priorwatch.core.tape import Tape

Array = NDArray[np.float64]
Matrix = Sequence[Sequence[float]]

MOST_CHANNELS: Final = 128

RIDGE: Final = 1e-13
"""The share of a variance, or of a level, that may be rounding error."""


def checked_channels(name: str, count: int) -> int:
    if not 1 <= count <= MOST_CHANNELS:
        raise ValueError(f"{name}: there must be 1 to {MOST_CHANNELS} channels, not {count}")
    return count


def checked_array(name: str, values: Any, shape: tuple[int, ...]) -> Array:
    """A user's list or matrix. Every error starts with its `name`.

    >>> checked_array("noise", [[1, 0]], (2, 2))
    Traceback (most recent call last):
    ValueError: noise: must be 2 rows of 2 numbers
    """
    wanted = f"{shape[0]} rows of {shape[1]}" if len(shape) == 2 else f"a list of {shape[0]}"
    try:
        array = np.array(values, dtype=np.float64)
    except (TypeError, ValueError):
        array = np.empty(0)
    if array.shape != shape:
        raise ValueError(f"{name}: must be {wanted} numbers")
    if not (np.abs(array) <= LARGEST).all():
        raise ValueError(f"{name}: every number must be within ±{LARGEST:g}")
    return array


def checked_covariance(name: str, values: Any, size: int) -> Array:
    cov = checked_array(name, values, (size, size))
    sds = np.sqrt(np.abs(cov.diagonal()))
    if (np.abs(cov - cov.T) > 1e-9 * np.outer(sds, sds)).any():
        raise ValueError(f"{name}: is not symmetric")
    cov = (cov + cov.T) / 2
    root, failed = lapack.dpotrf(cov, lower=1)
    if failed or (root.diagonal() ** 2 < np.maximum(RIDGE * sds**2, SMALLEST_VARIANCE)).any():
        raise ValueError(f"{name}: is not positive definite")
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
    return float(vector.dot(vector))


def persisted(tape: Tape, array: Array) -> Array:
    """Pass an array through the tape. Its first axis may differ in length from the saved one's."""
    numbers = tape.numbers([] if tape.loading else array.ravel().tolist())
    return np.array(numbers).reshape(-1, *array.shape[1:]) if tape.loading else array
