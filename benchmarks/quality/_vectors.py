"""What the suites of several channels share."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from priorwatch.core.costs import Costs
from priorwatch.core.models.tracking import CHANGE_RATE, OUTLIER_RATE
from priorwatch.core.stream import Stream
from priorwatch.core.vector.anomaly import VectorAnomaly
from priorwatch.core.vector.multivariate import Multivariate


def anomaly_stream(channels: int, miss: float, **settings: Any) -> Stream:
    """A stream as a monitor with a list for its `value` makes it."""
    model = Multivariate(channels, change_rate=CHANGE_RATE, outlier_rate=OUTLIER_RATE)
    return Stream(model, VectorAnomaly([str(i) for i in range(channels)], **settings), Costs(miss=miss))


def decisions(
    readings: NDArray[np.float64], learn: int, interval: float, miss: float, told: bool = True
) -> NDArray[np.bool_]:
    """Whether H1 is decided for each reading after the first `learn`.

    If it is `told`, the test learns from all of those and never accepts a fault. Otherwise it has no settings.
    """
    settings = {"learn": learn, "accept_readings": math.inf} if told else {}
    stream = anomaly_stream(readings.shape[1], miss, **settings)
    return np.array([stream.update(x, i * interval).h1 for i, x in enumerate(readings.tolist())][learn:])
