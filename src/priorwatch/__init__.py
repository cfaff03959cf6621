"""Bayesian monitoring for sensor streams.

>>> freezer = Stream(Tracking(Normal()), Limit(above=-15), Costs(miss=20))
>>> for celsius in (-18.1, -17.8, -18.0, -18.2, -17.9, 85.0, -18.0, -9.1, -9.0, -8.8):
...     decision = freezer.update(celsius)
...     print(int(freezer.alarm.on), end="")
0000000001

Models and tests for several channels are in `priorwatch.core.vector`, which loads numpy.
"""

from priorwatch.core.alarm import Alarm
from priorwatch.core.anomaly.scalar import Anomaly
from priorwatch.core.costs import Costs
from priorwatch.core.hypotheses.limit import Limit
from priorwatch.core.hypotheses.states import States
from priorwatch.core.models.base import Posterior
from priorwatch.core.models.normal import Mean, Normal, Variance
from priorwatch.core.models.tracking import Tracking
from priorwatch.core.stream import Decision, Stream

__all__ = [
    "Alarm",
    "Anomaly",
    "Costs",
    "Decision",
    "Limit",
    "Mean",
    "Normal",
    "Posterior",
    "States",
    "Stream",
    "Tracking",
    "Variance",
]
