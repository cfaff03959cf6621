"""The share of readings for which something holds."""

from typing import Any

from priorwatch.core.distributions import Beta, Distribution
from priorwatch.core.models.base import Model, Of, Posterior
from priorwatch.core.state import Layout


class Share(Model[float]):
    """The Beta posterior of the share of readings that are 1 and not 0, from a flat prior.

    Each reading makes the earlier ones count for `change_rate` less, so that the share is the recent one.

    >>> model = Share()
    >>> for x in (1.0, 0.0, 0.0):
    ...     model.update(x)
    >>> model.posterior().params, model.posterior().estimate
    ({'alpha': 2.0, 'beta': 3.0}, 0.4)
    """

    layout = Layout("share", 1, "_ones _zeros _n")

    def __init__(self, change_rate: float = 0.0) -> None:
        self._kept = 1.0 - change_rate
        self._ones = 0.0
        self._zeros = 0.0
        self._n = 0

    def update(self, x: Any) -> None:
        self._ones = self._kept * self._ones + x
        self._zeros = self._kept * self._zeros + 1.0 - x
        self._n += 1

    def marginal(self, of: Of) -> Distribution:
        return Beta(1.0 + self._ones, 1.0 + self._zeros)

    def posterior(self) -> Posterior:
        estimate, low, high = self.marginal("mean").summary()
        params = {"alpha": 1.0 + self._ones, "beta": 1.0 + self._zeros}
        return Posterior("share", self._n, params, estimate, [low, high])
