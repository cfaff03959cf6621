"""H1: the reading comes from one given density, not the other."""

import math
from typing import Any, Final

from priorwatch.core.hypotheses.base import HypothesisTest
from priorwatch.core.hypotheses.findings import AnyFinding, StatesFinding
from priorwatch.core.models.base import Model
from priorwatch.core.reading import Reading, X
from priorwatch.core.special import logistic, logit
from priorwatch.core.state import Layout

RAISE_AFTER: Final = 1.5
CLEAR_AFTER: Final = 3.0


class TwoStates(HypothesisTest[X]):
    """A two-state hidden Markov filter. With no `persistence`, each reading is judged alone."""

    layout = Layout("states", 1, "_previous")

    def __init__(self, prior_h1: float, persistence: float) -> None:
        super().__init__(RAISE_AFTER, CLEAR_AFTER)
        self.prior_h1 = prior_h1
        self.persistence = persistence
        self._previous = math.nan

    def backs_off(self) -> bool:
        return True

    def log_bayes_factor(self, x: X) -> float:
        """log f(x|H1) − log f(x|H0)"""
        raise NotImplementedError

    def weigh(self, model: Model[X], reading: Reading[X], alarmed: bool) -> float | None:
        prior = self.prior_h1
        if not math.isnan(self._previous):
            prior += self.persistence * (self._previous - prior)  # ρ·p + (1−ρ)·π1
        log_odds = logit(prior) + self.log_bayes_factor(reading.value)
        self._previous = logistic(log_odds)
        return log_odds

    def reason(self) -> str:
        return "more like h1"


class States(TwoStates[float]):
    """Two normal densities, each given as (mean, sd).

    >>> from priorwatch import Normal, Stream
    >>> stream = Stream(Normal(), States(h0=(0, 1), h1=(0, 2)))
    >>> stream.update(1.3595).h1, stream.update(1.3596).h1
    (False, True)
    """

    def __init__(
        self,
        h0: tuple[float, float],
        h1: tuple[float, float],
        prior_h1: float = 0.5,
        persistence: float = 0.0,
    ) -> None:
        super().__init__(prior_h1, persistence)
        self.mean0, self.sd0 = h0
        self.mean1, self.sd1 = h1

    def log_bayes_factor(self, x: Any) -> float:
        # log σ0/σ1 + (z0² − z1²)/2, with z0 − z1 formed so that it survives a far reading
        offset: float = x - self.mean0
        z0, z1 = offset / self.sd0, (offset + self.mean0 - self.mean1) / self.sd1
        gap = offset * (1.0 / self.sd0 - 1.0 / self.sd1) + (self.mean1 - self.mean0) / self.sd1
        return math.log(self.sd0 / self.sd1) + 0.5 * gap * (z0 + z1)

    def finding(self, model: Model[float]) -> AnyFinding:
        return StatesFinding([self.mean0], self.sd0)

    def h1_region(self, log_odds_threshold: float) -> list[tuple[float, float]]:
        """The intervals in which a reading judged alone is decided H1: where a·u² + b·u + c > 0."""
        # With u = x − mean0.
        shift, precision1 = self.mean1 - self.mean0, 1.0 / (self.sd1 * self.sd1)
        a = 0.5 * (1.0 / (self.sd0 * self.sd0) - precision1)
        b = shift * precision1
        c = self.log_bayes_factor(self.mean0) + logit(self.prior_h1) - log_odds_threshold
        if a == 0.0 and b != 0.0:
            root = self.mean0 - c / b
            return [(root, math.inf)] if b > 0.0 else [(-math.inf, root)]
        discriminant = b * b - 4.0 * a * c
        if discriminant <= 0.0:
            return [(-math.inf, math.inf)] if (a or c) > 0.0 else []
        half_sum = -0.5 * (b + math.copysign(math.sqrt(discriminant), b))
        low, high = sorted([self.mean0 + half_sum / a, self.mean0 + c / half_sum])
        return [(-math.inf, low), (high, math.inf)] if a > 0.0 else [(low, high)]
