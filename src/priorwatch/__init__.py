"""Bayesian monitoring for sensor streams.

>>> freezer = Stream(Tracking(Normal()), Limit(above=-15), Costs(miss=20))
>>> for celsius in (-18.1, -17.8, -18.0, -18.2, -17.9, 85.0, -18.0, -9.1, -9.0, -8.8):
...     decision = freezer.update(celsius)
...     print(int(freezer.alarm.on), end="")
0000000001

Each name is imported when it is first used, so only the vector models load numpy, and only `backtest` needs pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # `backtest` is left out, or mypyc would check its imports, which the build does not install.
    from priorwatch.core.alarm import Alarm as Alarm
    from priorwatch.core.anomaly.scalar import Anomaly as Anomaly
    from priorwatch.core.costs import Costs as Costs
    from priorwatch.core.hypotheses.equals import Equals as Equals
    from priorwatch.core.hypotheses.limit import Limit as Limit
    from priorwatch.core.hypotheses.states import States as States
    from priorwatch.core.models.base import Posterior as Posterior
    from priorwatch.core.models.normal import Mean as Mean
    from priorwatch.core.models.normal import Normal as Normal
    from priorwatch.core.models.normal import Variance as Variance
    from priorwatch.core.models.share import Share as Share
    from priorwatch.core.models.tracking import Tracking as Tracking
    from priorwatch.core.stream import Decision as Decision
    from priorwatch.core.stream import Stream as Stream
    from priorwatch.core.vector.anomaly import VectorAnomaly as VectorAnomaly
    from priorwatch.core.vector.difference import Difference as Difference
    from priorwatch.core.vector.difference import OnDifference as OnDifference
    from priorwatch.core.vector.difference import PairedDifference as PairedDifference
    from priorwatch.core.vector.linear import Linear as Linear
    from priorwatch.core.vector.multivariate import Multivariate as Multivariate
    from priorwatch.core.vector.states import VectorStates as VectorStates

_NAMES_BY_MODULE = {
    "core.alarm": ["Alarm"],
    "core.anomaly.scalar": ["Anomaly"],
    "core.costs": ["Costs"],
    "core.hypotheses.equals": ["Equals"],
    "core.hypotheses.limit": ["Limit"],
    "core.hypotheses.states": ["States"],
    "core.models.base": ["Posterior"],
    "core.models.normal": ["Mean", "Normal", "Variance"],
    "core.models.share": ["Share"],
    "core.models.tracking": ["Tracking"],
    "core.stream": ["Decision", "Stream"],
    "core.vector.anomaly": ["VectorAnomaly"],
    "core.vector.difference": ["Difference", "OnDifference", "PairedDifference"],
    "core.vector.linear": ["Linear"],
    "core.vector.multivariate": ["Multivariate"],
    "core.vector.states": ["VectorStates"],
    "replay.backtesting": ["backtest"],
}
_MODULES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}

__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    from priorwatch.documented import document

    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    found = globals()[name] = getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    if isinstance(found, type):
        document(found)
    return found


def __dir__() -> list[str]:
    return __all__
