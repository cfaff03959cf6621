"""How far a sample is from the moments, and which channels are to blame."""

import math
from typing import Final

import numpy as np
from mypy_extensions import mypyc_attr
from scipy import linalg

from priorwatch.core.anomaly.view import FEWEST_BLOCKS, PRIOR_DOF
from priorwatch.core.copyable import Copyable
from priorwatch.core.reading import SMALLEST_VARIANCE
from priorwatch.core.state import Layout, Stateful
from priorwatch.core.vector.arrays import RIDGE, Array, squared, whitener
from priorwatch.core.vector.parts.moments import AVERAGE, FILTERS, GAINS, READING, STEP, WINDOW, Moments

LEAST_VARIANCES: Final = np.array([[1.0], [0.05], [0.06]])
"""Along any axis, the variance of a reading, a step and an average is at least this share of a reading's."""

WHITE_SHARE: Final = 1.0 - 1.0 / WINDOW
MEAN_LAG: Final = (WINDOW - 1.0 / WINDOW) / 3.0
"""Of the pairs of readings in a window, this share are two different ones, and they are this far apart on average."""

SAMPLING_ERROR: Final = 0.3
"""n readings measure the steps of a wander to about this over √n of the noise. None is taken to be slower than that."""

LONE_EXCESS: Final = 3.0
"""A channel's familiar range is as far as it can go alone without adding more than this to the usual distance, √d."""

MOST_BLAMED: Final = 3
LEAST_BLAME: Final = 3.0
FAIR_BLAME: Final = 0.3
"""A further channel is named if it explains a surprise of the first number, and the second share of the worst's."""

TWINS: Final = 0.99
"""Channels that explain this share of what the worst does cannot be told from it."""


class Predictive(Copyable):
    """Student's t along one axis. Its `precision` is 1/(dof·scale²), and its `power` is dof + 1."""

    def __init__(self, precision: float, power: float) -> None:
        self.precision = precision
        self.power = power

    def squared_surprise(self, z: float) -> float:
        return self.power * math.log(1.0 + z * z * self.precision)


@mypyc_attr(serializable=True)
class Yardstick(Stateful):
    """The predictive of a sample, along axes on which both the readings and their steps are uncorrelated.

    These are the slow features of Wiskott and Sejnowski (2002). Along each the predictive is Student's t, with a
    degree of freedom for each independent reading. So a direction that wanders has wide tails, while a relation
    between channels that wander together stays tight.
    """

    layout = Layout("vector yardstick", 1, "weight mean _axes _precisions _powers _ranges")

    def __init__(self, channels: int) -> None:
        self._familiar = math.sqrt((math.sqrt(channels) + LONE_EXCESS) ** 2 - channels)  # In sds.
        self.weight = 0.0  # Of the moments that it was fitted to.
        self.mean: Array = np.zeros(channels)
        self._axes: Array = np.zeros((channels, channels))  # A column for each, along which a reading's sd is 1.
        # These have a row for each of a sample's, and a column for each axis.
        self._precisions: Array = np.zeros((len(FILTERS), channels))  # 1/(dof·scale²)
        self._powers: Array = np.zeros((len(FILTERS), channels))  # dof + 1
        self._ranges: Array = np.ones((len(FILTERS), channels))  # The familiar offsets, a column for each channel.
        self._centres: Array = GAINS * self.mean
        self._predictives: list[Predictive] = []  # The precisions and the powers again, row after row.

    def restored(self) -> None:
        self._centres = GAINS * self.mean
        precisions: list[float] = self._precisions.ravel().tolist()
        powers: list[float] = self._powers.ravel().tolist()
        self._predictives = [Predictive(precision, powers[i]) for i, precision in enumerate(precisions)]

    def fit(self, moments: Moments, rounding: Array) -> None:
        """Predict from these moments, for channels that are never steadier than the variances of their `rounding`."""
        weight, channels = moments.weight, len(moments.mean)
        covs = moments.covs + np.diag(np.maximum(rounding - moments.covs[READING].diagonal(), 0.0))
        whiten = whitener(covs[READING], moments.mean)
        axes = whiten.T @ linalg.eigh(whiten @ covs[STEP] @ whiten.T, check_finite=False)[1]
        variances = ((covs @ axes) * axes).sum(axis=1)
        independent = np.tile(np.clip(_independent(weight, variances), FEWEST_BLOCKS, weight), (len(FILTERS), 1))
        independent[STEP] = weight
        # Each axis is what is left after a regression on the slower ones, which each take a degree of freedom.
        left = np.maximum(independent - np.arange(channels), FEWEST_BLOCKS)
        squares, dof = np.maximum(variances, LEAST_VARIANCES) * (independent + 1.0) / left, left + PRIOR_DOF
        spreads = np.maximum(covs.diagonal(axis1=1, axis2=2), LEAST_VARIANCES * covs[READING].diagonal())
        self._ranges = self._familiar * np.sqrt(np.maximum(spreads, SMALLEST_VARIANCE))
        self.weight, self.mean, self._axes = weight, moments.mean, axes
        self._precisions, self._powers = 1.0 / (dof * squares), dof + 1.0
        self.restored()

    def distances(self, sample: Array, drawn_in: bool) -> list[float]:
        """For each row, the root of the summed squares of its surprises along the axes.

        Where the channels have tests of their own, a far sample is `drawn_in` towards the mean until each channel is
        within its familiar range. What is left is how far the channels disagree, and not how far they went.
        """
        offsets = sample - self._centres
        along: list[list[float]] = offsets.dot(self._axes).tolist()
        distances = [self._length(row, along[row], 1.0) for row in range(len(along))]
        if not drawn_in or max(distances[READING], max(distances[STEP], distances[AVERAGE])) <= self._familiar:
            return distances
        beyond: list[float] = np.maximum.reduce(np.abs(offsets) / self._ranges, axis=1).tolist()
        return [self._length(row, along[row], x) if x > 1.0 else distances[row] for row, x in enumerate(beyond)]

    def _length(self, row: int, along: list[float], divisor: float) -> float:
        predictives, first, square = self._predictives, row * len(along), 0.0
        for k, z in enumerate(along):
            square += predictives[first + k].squared_surprise(z / divisor)
        return math.sqrt(square)

    def mahalanobis(self, offset: Array) -> float:
        """The length of a reading's offset, under the covariance alone."""
        return math.sqrt(squared(offset.dot(self._axes)))

    def furthest(self, rows: Array) -> int:
        """Which of these readings has the longest."""
        return int(np.square((rows - self.mean).dot(self._axes)).sum(axis=1).argmax())

    def extent(self, moments: Moments) -> float:
        """The root mean square of that length, over readings that have these moments."""
        within = float(((moments.covs[READING] @ self._axes) * self._axes).sum())
        return math.hypot(self.mahalanobis(moments.mean - self.mean), math.sqrt(max(within, 0.0)))

    def culprits(self, sample: Array, row: int, suspects: list[int]) -> list[int]:
        """The suspects that best explain a row, worst first.

        This is matching pursuit: take the channel whose correction would shorten the distance most, correct it, and
        go on while the next still matters.
        """
        offset = sample[row] - self._centres[row]
        squares = np.maximum(np.square(offset.dot(self._axes)) * self._precisions[row], RIDGE)
        whiten = self._whitener(row) * np.sqrt(np.log1p(squares) / squares)  # It gives the surprise along each axis.
        left, directions = offset.dot(whiten), _unit_rows(whiten[suspects])
        blamed: list[int] = []
        least = 0.0
        while len(blamed) < MOST_BLAMED:
            shares = directions.dot(left)
            sizes: list[float] = np.abs(shares).tolist()
            most = max(sizes)
            worst = sizes.index(most)
            if most < least or worst in blamed:
                break
            blamed.append(worst)
            blamed += [i for i, size in enumerate(sizes) if size > TWINS * most and i not in blamed]
            least = least or max(LEAST_BLAME, FAIR_BLAME * most)
            left = left - shares[worst] * directions[worst]
        return [suspects[i] for i in blamed[:MOST_BLAMED]]

    def errors(self, sample: Array, row: int, doubted: list[int]) -> list[float]:
        """How far the doubted channels are from what the others imply, by least squares."""
        whiten = self._whitener(row)
        shares = np.linalg.lstsq(_unit_rows(whiten[doubted]).T, (sample[row] - self._centres[row]).dot(whiten))[0]
        errors: list[float] = (shares / np.linalg.norm(whiten[doubted], axis=1)).tolist()
        return errors

    def sides(self, sample: Array, row: int, channels: list[int]) -> list[int]:
        """For each of these channels, +1 if it is above what all the others imply, and otherwise −1."""
        whiten = self._whitener(row)
        pulls: list[float] = whiten.dot((sample[row] - self._centres[row]).dot(whiten)).tolist()
        return [1 if pulls[i] > 0.0 else -1 for i in channels]

    def _whitener(self, row: int) -> Array:
        """It turns a small offset of this row into its surprises."""
        return np.asarray(self._axes * np.sqrt(self._powers[row] * self._precisions[row]))


def _independent(weight: float, variances: Array) -> Array:
    """How many independent readings each axis has had, taking it for white noise on top of a wander.

    Let the noise have the variance w, and the wander 1 − w with steps whose variance is 2·q. Then a step has the
    variance 2·(w + q), and a reading differs from its window's average by WHITE_SHARE·w + MEAN_LAG·q. The steps alone
    would take the drift of a battery, under the noise of its last digit, for thousands of independent readings.
    """
    half_step, within = variances[STEP] / 2.0, variances[READING] - variances[AVERAGE]
    q = (within - WHITE_SHARE * half_step) / (MEAN_LAG - WHITE_SHARE)
    q = np.maximum(np.clip(q, half_step * (SAMPLING_ERROR / math.sqrt(weight)), half_step), RIDGE)
    white = half_step - q
    # With a correlation ρ between neighbours, n readings are worth n·(1 − ρ)/2. Each part counts by its share squared.
    return np.asarray(weight / 2.0 / (white**2 + np.maximum(1.0 - white, 0.0) ** 3 / q))


def _unit_rows(rows: Array) -> Array:
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))
