"""What the models of a vector of unknowns share."""

import math
from typing import Any

import numpy as np

from priorwatch.core.errors import BadParameter
from priorwatch.core.models.base import Model, Of, Posterior
from priorwatch.core.reading import Vector
from priorwatch.core.special import t_quantile95
from priorwatch.core.vector.arrays import Array


class VectorModel(Model[Vector]):
    """A posterior over several unknowns, with a predictive for the next reading."""

    def __init__(self, unknowns: int, tracks: bool) -> None:
        self.tracks = tracks
        self.n = 0
        self._unknowns = unknowns

    def published_unknown(self) -> Of:
        return 0

    def follows_changes(self) -> bool:
        return self.tracks

    def predicted(self) -> Array | None:
        """The centre of the predictive, by which a model that `takes_partial` has missing channels filled in."""
        return None

    def distance(self, x: Vector) -> float | None:
        """The Mahalanobis distance of a reading from the predictive, or None while that is improper."""
        raise NotImplementedError

    def weights(self, of: Of) -> Array:
        """The w for which wᵀθ is the unknown that is meant."""
        size = self._unknowns
        if isinstance(of, int) and 0 <= of < size:
            unit = np.zeros(size)
            unit[of] = 1.0
            return unit
        if isinstance(of, (int, str)) or len(of) != size:
            raise BadParameter("of", f"must be an index from 0 to {size - 1}, or a list of {size} weights")
        return np.array(of, dtype=np.float64)

    def summary(self, kind: str, params: dict[str, Any], shape: Array, scale: float, dof: float) -> Posterior:
        """The posterior message for unknowns that are Student t(dof), with scale matrix scale·shape."""
        reach = t_quantile95(dof) * math.sqrt(scale)
        means: list[float] = params["mean"]
        variances: list[float] = shape.diagonal().tolist()
        ends = []
        for i, mean in enumerate(means):
            half = reach * math.sqrt(max(variances[i], 0.0))
            ends.append([mean - half, mean + half])
        return Posterior(kind, self.n, params, list(means), ends)
