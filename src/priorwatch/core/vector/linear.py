"""Unknowns seen through sensors of known noise: sensor fusion."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Final

import numpy as np
from scipy.linalg import lapack

from priorwatch.core.distributions import Distribution, StudentT
from priorwatch.core.errors import BadParameter
from priorwatch.core.models.base import Of, Posterior
from priorwatch.core.reading import Vector
from priorwatch.core.state import Layout
from priorwatch.core.vector.arrays import (
    Array,
    Matrix,
    checked_array,
    checked_channels,
    checked_covariance,
    squared,
    whitener,
)
from priorwatch.core.vector.base import VectorModel
from priorwatch.core.vector.intervention import Intervention
from priorwatch.core.vector.sensors import DEPENDENT, Subset, shared_sensors

LONGEST_JUMP: Final = 1e6
"""In sds of the noise. Widening by more would round away what is known of the other directions."""

DRIFT_EVERY: Final = 4
"""Drift is slow and widening is dear, so it is done for this many readings at once."""


class Trial:
    """A reading folded into the posterior, before it is known whether it will be kept.

    `triangle` is [R z] after the reading, and below it [0 ±r], where r is the reading's distance. QR leaves
    sums of products as they are, so the new RᵀR is cov⁻¹ + AᵀC⁻¹A.
    """

    def __init__(self, x: Vector, sensors: Subset, mean: Array, known: Array) -> None:
        self.x = list(x)
        self.sensors = sensors
        self.error = sensors.error(x, mean)
        size = len(mean)
        rows = np.empty((size + len(self.error), size + 1), order="F")
        rows[:size] = known
        rows[size:, :size] = sensors.whitened_matrix
        rows[size:, size] = sensors.whiten.dot(self.error)
        self.triangle = _triangle(rows)
        self.distance = abs(float(self.triangle[size, size]))


class Linear(VectorModel):
    """The posterior of θ in x ~ N(matrix·θ, noise). `mean` and `cov` are the prior, which is otherwise flat.

    It is kept as a square-root information filter (Bierman, 1977): a triangle R with RᵀR = cov⁻¹, to which
    a reading adds rows. That can say "nothing known yet", and loses half as many digits as cov would.

    >>> model = Linear(matrix=[[1], [1]], noise=[[1, 0], [0, 4]])  # A good thermometer and a poor one.
    >>> model.update([20.0, 25.0])
    >>> round(model.posterior().estimate[0], 6), round(model.posterior().params["cov"].item(), 6)
    (21.0, 0.8)
    """

    layout = Layout("linear", 1, "n mean _known _proper _intervention _undrifted")

    def __init__(
        self,
        matrix: Matrix,
        noise: Matrix,
        mean: Sequence[float] | None = None,
        cov: Matrix | None = None,
        change_rate: float = 0.0,
        outlier_rate: float = 0.0,
    ) -> None:
        channels = checked_channels("matrix", len(matrix))
        unknowns = checked_channels("matrix", int(np.size(matrix[0])))
        super().__init__(unknowns, change_rate > 0.0 or outlier_rate > 0.0)
        self.mean: Array = np.zeros(unknowns)
        self._sensors = shared_sensors(
            checked_array("matrix", matrix, (channels, unknowns)),
            checked_covariance("noise", noise, channels),
        )
        self._intervention = Intervention(channels, change_rate, outlier_rate)
        # [R z], with R·(θ − mean) ~ N(z, I). Once R has full rank, z is moved into the mean.
        self._known: Array = np.zeros((unknowns, unknowns + 1))
        self._proper = cov is not None  # Whether R has full rank.
        self._root: Array | None = None  # R⁻¹, so that cov = root·rootᵀ; None while improper.
        self._trial: Trial | None = None  # Shared by `distance` and the `update` that follows it.
        self._undrifted = 0
        if self._sensors.all.rank == 0:
            raise BadParameter("matrix", "is all zeros")
        if cov is not None:
            if mean is not None:
                self.mean = checked_array("mean", mean, (unknowns,))
            self._known[:, :-1] = _triangle(whitener(checked_covariance("cov", cov, unknowns)))
            self._root = self._invert()
        elif mean is not None:
            raise BadParameter("mean", "needs `cov` beside it")
        elif self._sensors.all.rank < unknowns:
            raise BadParameter("matrix", "these sensors cannot tell the unknowns apart; add a sensor or a prior")

    def takes_partial(self) -> bool:
        return True

    def update(self, x: Vector) -> None:
        if x.count(None) == len(x):
            return
        if self.tracks and self._root is not None and not self._follow(self._try(x), self._root):
            return
        self.n += 1
        self._known, self._trial = self._try(x).triangle[:-1], None
        self._proper = self._proper or self._has_full_rank()
        if self._proper:
            self._root = self._invert()
            self.mean = self.mean + self._root.dot(self._known[:, -1])
            self._known[:, -1] = 0.0

    def _try(self, x: Vector) -> Trial:
        if self._trial is None or self._trial.x != list(x):
            self._trial = Trial(x, self._sensors.subset(x), self.mean, self._known)
        return self._trial

    def _follow(self, trial: Trial, root: Array) -> bool:
        """Widen the posterior by how far θ may have moved. False if the reading is a glitch."""
        intervention, sensors, every = self._intervention, trial.sensors, self._sensors.all
        if intervention.is_glitch(sensors.present, trial.distance * trial.distance):
            return False
        # An error counts for less where θ was in doubt: by √(C / (C + A·cov·Aᵀ)), sensor by sensor.
        doubt = sensors.scaled_matrix.dot(root)
        error = trial.error / np.sqrt(1.0 + np.vecdot(doubt, doubt))
        jumps = intervention.jumps(sensors.present, error.tolist(), every.to_moves)
        if jumps:
            moves = np.array(jumps)
            moves *= LONGEST_JUMP / max(LONGEST_JUMP, float(np.abs(moves).max()))
            self._widen(every.to_unknowns.dot(moves.T))
        if intervention.changed:
            self.n = 0
        self._undrifted = (self._undrifted + 1) % DRIFT_EVERY
        if self._undrifted == 0:
            self._widen(math.sqrt(DRIFT_EVERY * intervention.drift) * every.to_unknowns)
        return True

    def _widen(self, moves: Array) -> None:
        """cov ← cov + moves·movesᵀ: let θ move by moves·u with u ~ N(0, I), and eliminate u."""
        size, count = moves.shape
        rows = np.eye(size + count, k=-size)
        rows[:size, :count] = self._known[:, :-1].dot(moves)
        rows[:size, count:] = self._known[:, :-1]
        self._known[:, :-1] = _triangle(rows)[count:, count:]
        self._trial = None

    def _has_full_rank(self) -> bool:
        lengths = np.linalg.norm(self._known[:, :-1], axis=0)
        return bool((np.abs(self._known.diagonal()) > DEPENDENT * lengths).all())

    def _invert(self) -> Array:
        return np.asarray(lapack.dtrtri(self._known[:, :-1])[0])

    def predicted(self) -> Array | None:
        return None if self._root is None else self._sensors.matrix.dot(self.mean)

    def distance(self, x: Vector) -> float | None:
        if self._root is None or x.count(None) == len(x):
            return None
        return self._try(x).distance

    def marginal(self, of: Of) -> Distribution | None:
        weights = self.weights(of)
        if self._root is None:
            return None
        return StudentT(float(weights.dot(self.mean)), math.sqrt(squared(weights.dot(self._root))))

    def observed(self, x: Vector, of: Of) -> float | None:
        """The least-squares value of wᵀθ, if the sensors that are present settle it."""
        if x.count(None) == len(x):
            return None
        weights = self.weights(of)
        sensors = self._sensors.subset(x)
        blend = sensors.blend(weights)
        if blend is None:
            return None
        return float(weights.dot(self.mean) + blend.dot(sensors.error(x, self.mean)))

    def posterior(self) -> Posterior:
        if self._root is None:
            return Posterior("linear", self.n, {"mean": None, "cov": None}, None, None)
        cov = self._root.dot(self._root.T)
        return self.summary("linear", {"mean": self.mean.tolist(), "cov": cov}, cov, 1.0, math.inf)

    def restored(self) -> None:
        self._root = self._invert() if self._proper else None


def _triangle(rows: Array) -> Array:
    """The R of rows = Q·R."""
    size = rows.shape[1]
    return np.ascontiguousarray(lapack.dgeqrf(rows)[0][:size] * _upper(size))


@lru_cache(maxsize=64)
def _upper(size: int) -> Array:
    return np.triu(np.ones((size, size)))
