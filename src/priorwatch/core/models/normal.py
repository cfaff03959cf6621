"""Normal readings whose mean, variance or both are unknown.

One posterior serves all three: a known mean is one of infinite weight, and a known variance one of
infinite degrees of freedom.
"""

import math
from typing import Any

from mypy_extensions import mypyc_attr

from priorwatch.core.distributions import Distribution, InverseChi, StudentT
from priorwatch.core.models.base import Model, Of, Posterior
from priorwatch.core.special import LOG_2PI, t_log_density
from priorwatch.core.state import Layout, Stateful


@mypyc_attr(acyclic=True)
class Belief(Stateful):
    """The normal-inverse-χ² distribution: μ | σ² ~ N(mean, σ²/weight), and dof·variance/σ² ~ χ²(dof)."""

    layout = Layout("belief", 1, "mean weight variance dof n")

    def __init__(self, mean: float, weight: float, variance: float, dof: float, n: int = 0) -> None:
        self.mean = mean
        self.weight = weight
        self.variance = variance
        self.dof = dof
        self.n = n

    def __getnewargs__(self) -> tuple[float, float, float, float]:
        return self.mean, self.weight, self.variance, self.dof

    def update(self, x: float, share: float = 1.0) -> None:
        """Take in a reading, or the share of it that is not a glitch. Updates are about the mean."""
        offset = x - self.mean
        self.weight += share
        self.dof += share
        gain = share / self.weight
        self.mean += gain * offset
        if self.dof > 0.0:
            # dof·variance grows by (x − old mean)(x − new mean)
            self.variance += share * ((1.0 - gain) * offset * offset - self.variance) / self.dof
        if share >= 0.5:
            self.n += 1

    def forget(self, weight: float) -> None:
        """Let all that it has learned count for at most this many readings."""
        self.weight, self.dof = min(self.weight, weight), min(self.dof, weight)

    def predictive_density(self, x: float) -> float:
        """The density of the next reading: Student's t(dof), with squared scale variance·(1 + 1/weight)."""
        spread = self.variance * (1.0 + 1.0 / self.weight)
        z_squared = (x - self.mean) * (x - self.mean) / spread
        if self.dof == math.inf:
            return math.exp(-0.5 * (z_squared + LOG_2PI)) / math.sqrt(spread)
        return math.exp(t_log_density(z_squared, self.dof)) / math.sqrt(spread)

    def is_proper(self) -> bool:
        return self.weight > 0.0 and self.dof > 0.0

    def marginal(self, of: Of) -> Distribution:
        if of == "sd":
            return InverseChi(math.sqrt(self.variance), self.dof)
        return StudentT(self.mean, math.sqrt(self.variance / self.weight), self.dof)


def flat_prior() -> Belief:
    """The belief that knows nothing. After n readings it has their mean, their sample variance and n − 1 dof."""
    return Belief(mean=0.0, weight=0.0, variance=0.0, dof=-1.0)


class Normal(Model[float]):
    """Unknown mean and variance. The arguments are the prior; without them `sd` is the sample sd.

    >>> model = Normal()
    >>> for x in (9.0, 10.0, 11.0):
    ...     model.update(x)
    >>> model.posterior().params
    {'mean': 10.0, 'weight': 3.0, 'sd': 1.0, 'dof': 2.0}
    """

    layout = Layout("normal", 1, "belief")

    def __init__(self, mean: float = 0.0, weight: float = 0.0, sd: float = 0.0, dof: float = -1.0) -> None:
        self.belief = Belief(float(mean), float(weight), float(sd) * sd, float(dof))
        self.kind = "normal"
        self.unknown = "mean"  # What the estimate and the interval are of.

    def published_unknown(self) -> Of:
        return self.unknown

    def update(self, x: Any) -> None:
        self.belief.update(x)

    def marginal(self, of: Of) -> Distribution | None:
        return self.belief.marginal(of) if self.belief.is_proper() else None

    def observed(self, x: Any, of: Of) -> float | None:
        return None if of == "sd" else x

    def params(self, belief: Belief) -> dict[str, Any]:
        return {
            "mean": belief.mean if belief.weight > 0.0 else None,
            "weight": belief.weight,
            "sd": math.sqrt(belief.variance) if belief.dof > 0.0 else None,
            "dof": belief.dof,
        }

    def posterior(self) -> Posterior:
        n, params = self.belief.n, self.params(self.belief)
        unknown = self.marginal(self.unknown)
        if unknown is None:
            return Posterior(self.kind, n, params, None, None)
        low, high = unknown.interval()
        return Posterior(self.kind, n, params, unknown.estimate(), [low, high])


class Mean(Normal):
    """Unknown mean, with the readings' `sd` known. The prior is flat unless `prior_sd` is given.

    >>> model = Mean(sd=2, prior_mean=0, prior_sd=2)
    >>> model.update(10.0)
    >>> model.posterior().estimate
    5.0
    """

    layout = Layout("mean", 1, "belief")

    def __init__(self, sd: float, prior_mean: float = 0.0, prior_sd: float = math.inf) -> None:
        super().__init__(prior_mean, (sd / prior_sd) * (sd / prior_sd), sd, math.inf)
        self.kind = "mean"

    def params(self, belief: Belief) -> dict[str, Any]:
        if belief.weight == 0.0:
            return {"mean": None, "sd": None}
        return {"mean": belief.mean, "sd": math.sqrt(belief.variance / belief.weight)}


class Variance(Normal):
    """Unknown variance, with the readings' `mean` known.

    >>> model = Variance(mean=0)
    >>> for x in (3.0, -3.0):
    ...     model.update(x)
    >>> model.posterior().params
    {'sd': 3.0, 'dof': 2.0}
    """

    layout = Layout("variance", 1, "belief")

    def __init__(self, mean: float, prior_sd: float = 0.0, prior_dof: float = 0.0) -> None:
        super().__init__(mean, math.inf, prior_sd, prior_dof)
        self.kind = "variance"
        self.unknown = "sd"

    def params(self, belief: Belief) -> dict[str, Any]:
        return {"sd": math.sqrt(belief.variance) if belief.dof > 0.0 else None, "dof": belief.dof}
