"""Two channels of which only the difference matters: twin probes, or two lines compared."""

import math
from collections.abc import Sequence
from typing import Any

from priorwatch.core.anomaly.finding import Finding
from priorwatch.core.anomaly.odds import Evidence
from priorwatch.core.costs import Costs
from priorwatch.core.distributions import Distribution, StudentT
from priorwatch.core.errors import BadParameter
from priorwatch.core.hypotheses.base import HypothesisTest
from priorwatch.core.hypotheses.findings import AnyFinding, StatesFinding
from priorwatch.core.models.base import Model, Of, Posterior
from priorwatch.core.models.normal import Mean, Normal, flat_prior
from priorwatch.core.models.tracking import CHANGE_RATE, OUTLIER_RATE, Tracking
from priorwatch.core.reading import LARGEST, Reading, Vector
from priorwatch.core.state import Layout


class FirstMinusSecond(Model[Vector]):
    """A model of two channels whose unknown is the difference of their means."""

    def is_of_difference(self) -> bool:
        return True

    def observed(self, x: Vector, of: Of) -> float | None:
        return _first_minus_second(x)


class Difference(FirstMinusSecond):
    """The two-sample posterior of δ, the first mean minus the second. Either component may be missing.

    Without `sd`, the two share one unknown variance.

    >>> model = Difference()
    >>> for x in ([5.0, 1.0], [7.0, None], [None, 3.0]):
    ...     model.update(x)
    >>> {name: round(value, 3) for name, value in model.posterior().params.items()}
    {'mean': 4.0, 'sd': 1.414, 'dof': 2.0, 'noise_sd': 1.414}
    """

    layout = Layout("difference", 1, "_n _samples")

    def __init__(self, sd: Sequence[float] | None = None) -> None:
        self._sd = _checked(sd)
        self._samples = [flat_prior(), flat_prior()]
        self._n = 0

    def takes_partial(self) -> bool:
        return True

    def update(self, x: Vector) -> None:
        for sample, value in zip(self._samples, x, strict=True):
            if value is not None:
                sample.update(value)
        if x[0] is not None or x[1] is not None:
            self._n += 1

    def _dof(self) -> float:
        return max(self._samples[0].dof, 0.0) + max(self._samples[1].dof, 0.0)  # n1 + n2 − 2

    def _noise_sd(self) -> float:
        # dof·noise_sd² = Σ(x1 − x̄1)² + Σ(x2 − x̄2)²
        return math.sqrt(sum([sample.dof * sample.variance for sample in self._samples]) / self._dof())

    def _delta(self) -> StudentT | None:
        first, second = self._samples
        if first.n == 0 or second.n == 0 or (self._sd is None and self._dof() == 0.0):
            return None
        sd1, sd2 = self._sd or (self._noise_sd(), self._noise_sd())
        scale = math.sqrt(sd1 * sd1 / first.n + sd2 * sd2 / second.n)
        return StudentT(first.mean - second.mean, scale, self._dof() if self._sd is None else math.inf)

    def marginal(self, of: Of) -> Distribution | None:
        return self._delta()

    def posterior(self) -> Posterior:
        first, second = self._samples
        delta = self._delta()
        params: dict[str, Any] = {
            "mean": first.mean - second.mean if first.n and second.n else None,
            "sd": None if delta is None else delta.scale,
        }
        if self._sd is None:
            params["dof"] = self._dof()
            params["noise_sd"] = self._noise_sd() if self._dof() else None
        if delta is None:
            return Posterior("difference", self._n, params, None, None)
        return Posterior("difference", self._n, params, delta.centre, list(delta.interval()))


class PairedDifference(FirstMinusSecond):
    """Tracks first minus second, so that whatever moves both probes cancels.

    >>> model = PairedDifference(sd=[0.1, 0.1])
    >>> for level in range(0, 1000, 50):
    ...     model.update([level + 0.5, level])
    >>> round(model.posterior().estimate, 3)
    0.5
    """

    layout = Layout("paired difference", 1, "_tracking")

    def __init__(
        self,
        sd: Sequence[float] | None = None,
        change_rate: float = CHANGE_RATE,
        outlier_rate: float = OUTLIER_RATE,
    ) -> None:
        sds = _checked(sd)
        model = Normal() if sds is None else Mean(math.hypot(sds[0], sds[1]))
        self._tracking = Tracking(model, change_rate, outlier_rate)

    def update(self, x: Vector) -> None:
        difference = _first_minus_second(x)
        if difference is not None:
            self._tracking.update(difference)

    def marginal(self, of: Of) -> Distribution | None:
        return self._tracking.marginal("mean")

    def follows_changes(self) -> bool:
        return True

    def explanation(self) -> str:
        return self._tracking.explanation()

    def believe(self) -> None:
        self._tracking.believe()

    def posterior(self) -> Posterior:
        tracked = self._tracking.posterior()
        params = tracked.params
        if "weight" in params:
            # Here `sd` is that of one difference, whose variance is twice a probe's.
            sd = params["sd"]
            params = {
                "mean": params["mean"],
                "sd": None if sd is None else sd / math.sqrt(params["weight"]),
                "dof": max(params["dof"], 0.0),
                "noise_sd": None if sd is None else sd / math.sqrt(2.0),
            }
        return Posterior("difference", tracked.n, params, tracked.estimate, tracked.interval)


class OnDifference(HypothesisTest[Vector]):
    """Applies a scalar `anomaly` or `states` test to first minus second.

    Where the two arrive apart, a pair is judged once both are new, and its verdict stands until the next.
    """

    layout = Layout("on difference", 1, "_waiting _log_odds test")

    def __init__(self, test: HypothesisTest[float]) -> None:
        super().__init__(test.raise_after, test.clear_after)
        self.test = test
        self._unused: Model[float] = Model()  # These tests judge the readings themselves.
        self._waiting = [math.nan, math.nan]
        self._log_odds = math.nan

    def weigh(self, model: Model[Vector], reading: Reading[Vector], alarmed: bool) -> float | None:
        pair = [old if new is None else new for old, new in zip(self._waiting, reading.value, strict=True)]
        difference = None if math.isnan(pair[0] + pair[1]) else _first_minus_second(pair)
        if difference is None:
            self._waiting = pair
        else:
            self._waiting = [math.nan, math.nan]
            scalar = Reading(difference, reading.time, reading.utc_offset)
            log_odds = self.test.weigh(self._unused, scalar, alarmed)
            self._log_odds = math.nan if log_odds is None else log_odds
        return None if math.isnan(self._log_odds) else self._log_odds

    def reason(self) -> str:
        return self.test.reason()

    def finding(self, model: Model[Vector]) -> AnyFinding:
        finding = self.test.finding(self._unused)
        if isinstance(finding, (Finding, StatesFinding)):
            finding.of_difference = True
        return finding

    def evidence(self) -> Evidence | None:
        return self.test.evidence()

    def direction_of_fault(self) -> int:
        return self.test.direction_of_fault()

    def alarm_costs(self, costs: Costs) -> Costs:
        return self.test.alarm_costs(costs)

    def holds_alarm(self) -> bool:
        return self.test.holds_alarm()

    def escalates(self) -> bool:
        return self.test.escalates() and math.isnan(self._waiting[0]) and math.isnan(self._waiting[1])

    def usual_range(self) -> tuple[float, float] | None:
        return self.test.usual_range()

    def backs_off(self) -> bool:
        return self.test.backs_off()

    def can_accept(self) -> bool:
        return self.test.can_accept()

    def overdue(self) -> bool:
        return self.test.overdue()

    def accept(self) -> bool:
        if not self.test.accept():
            return False
        if self._log_odds > -math.inf:
            self._log_odds = -math.inf  # The standing verdict is what has been accepted.
        return True


def _first_minus_second(x: Vector) -> float | None:
    first, second = x
    return None if first is None or second is None else max(-LARGEST, min(first - second, LARGEST))


def _checked(sd: Sequence[float] | None) -> tuple[float, float] | None:
    if sd is None:
        return None
    if len(sd) != 2 or not all(0.0 < value <= LARGEST for value in sd):
        raise BadParameter("sd", "must be two numbers above 0, one for each channel")
    return float(sd[0]), float(sd[1])
