"""What the suites of several channels share."""

import math

import numpy as np
from numpy.typing import NDArray

from priorwatch.core.costs import Costs
from priorwatch.core.models.tracking import CHANGE_RATE, OUTLIER_RATE
from priorwatch.core.stream import Stream
from priorwatch.core.vector.anomaly import VectorAnomaly
from priorwatch.core.vector.multivariate import Multivariate


def decisions(readings: NDArray[np.float64], learn: int, interval: float, miss: float) -> NDArray[np.bool_]:
    """Whether H1 is decided for each reading after the first `learn`. No fault is ever accepted."""
    channels = readings.shape[1]
    stream = Stream(
        Multivariate(channels, change_rate=CHANGE_RATE, outlier_rate=OUTLIER_RATE),
        VectorAnomaly([str(i) for i in range(channels)], learn=learn, accept_readings=math.inf),
        Costs(miss=miss),
    )
    return np.array([stream.update(x, i * interval).h1 for i, x in enumerate(readings.tolist())][learn:])
