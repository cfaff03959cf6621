"""The rival explanation of a stream: an exact sensor on something that moves smoothly, as a battery drains."""

import math
from typing import Final

from mypy_extensions import mypyc_attr

from priorwatch.core.distributions import StudentT
from priorwatch.core.models.noise import floored
from priorwatch.core.series.spread import median, second_farthest
from priorwatch.core.special import logistic
from priorwatch.core.state import Layout, Stateful

GAIN: Final = 0.3
"""How much each reading counts in the slope, and in the variance of the errors."""

DOF: Final = 4.0
"""Its errors are Student's t with so many degrees of freedom. `update` has that density written out."""

FAR: Final = 4.0
"""An error of more scales than this is a glitch, unless the one before was too."""

PRIOR_LOG_ODDS: Final = -3.0
MOST_LOG_ODDS: Final = 7.0
"""Evidence for or against is kept only up to this, so that a sensor may change its ways."""

MOST_EVIDENCE: Final = 2.0
"""The most that one reading can say, since both explanations are rough about glitches and jumps."""


@mypyc_attr(acyclic=True)
class Ramp(Stateful):
    """Expects each reading to be the last one plus the recent step. Bayes' rule weighs that against constant levels."""

    layout = Layout("ramp", 1, "_level _slope _variance _log_odds _strayed")

    def __init__(self) -> None:
        self._level = math.nan
        self._slope = 0.0
        self._variance = 0.0  # Of the errors of prediction.
        self._log_odds = PRIOR_LOG_ODDS
        self._strayed = False

    def start(self, first: list[float]) -> None:
        """Be ready to be given these readings, of which one may be a glitch."""
        steps = sorted([first[i + 1] - first[i] for i in range(len(first) - 1)])
        if len(steps) >= 4:
            self._slope = (steps[1] + steps[-2]) / 2
            origins = [x - self._slope * (i + 1) for i, x in enumerate(first)]
            self._level = median(origins)
            spread = second_farthest(origins, self._level)
            self._variance = floored(2.0 * spread * spread, self._level)

    def update(self, x: float, rival_density: float, rival_variance: float) -> None:
        """`rival_density` is that of x under constant levels, whose noise has `rival_variance`."""
        if math.isnan(self._level):
            self._level, self._variance = x, 2.0 * rival_variance
            return
        error = x - self._level - self._slope
        # Rounding can make steps exactly even for a while, which must not make an uneven one a glitch.
        variance = self._variance + 0.05 * self._slope * self._slope
        z_squared = error * error / variance
        tail = 1.0 + z_squared / DOF  # The density of Student's t(4) is ⅜·tail^(−5/2).
        evidence = math.log(0.375 / (tail * tail * math.sqrt(tail * variance) * rival_density + 1e-300) + 1e-300)
        evidence = max(-MOST_EVIDENCE, min(evidence, MOST_EVIDENCE))
        self._log_odds = max(-MOST_LOG_ODDS, min(self._log_odds + evidence, MOST_LOG_ODDS))

        is_far = z_squared > FAR * FAR
        if not is_far:
            self._level = x
            self._slope += GAIN * error
            self._variance += GAIN * (error * error - self._variance)
        elif self._strayed:
            self._level, self._slope = x, 0.0
            self._variance = min(max(4.0 * variance, rival_variance), error * error)
        else:
            self._level += self._slope
        self._strayed = is_far and not self._strayed
        self._variance = floored(self._variance, self._level)

    def weight(self) -> float:
        """The chance that this is the right explanation, or 0 if that is too small to matter."""
        return 0.0 if self._log_odds <= PRIOR_LOG_ODDS else logistic(self._log_odds)

    def level(self) -> StudentT:
        """At most half of the errors' variance can be the sensor's own noise."""
        return StudentT(self._level, math.sqrt(self._variance / 2.0), DOF)
