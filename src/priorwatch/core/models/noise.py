"""A sensor's noise, measured so that neither a glitch nor a step disturbs it, and the errors that averaging leaves."""

import math
from typing import Final

from mypy_extensions import mypyc_attr

from priorwatch.core.reading import SMALLEST_VARIANCE
from priorwatch.core.series.resolution import FLOAT_NOISE
from priorwatch.core.special import LOG_2PI
from priorwatch.core.state import Layout, Stateful

STEPS_REMEMBERED: Final = 100.0
"""The variance rests on about this many steps."""

CLIP: Final = 10.0
"""Half the square of a step counts for at most this many times the variance."""

CALM_STEPS: Final = 8.0
"""This many steps in a row, each under a thirtieth of the variance, are no chance: the noise has dropped."""

LEAST_CORRELATION: Final = 0.25
MOST_CORRELATION: Final = 0.97
"""Between these, the correlation of each reading with the last may be the noise's. Below, the runs allow for it."""

MOMENTUM: Final = 0.6
"""If more than this share of the steps go the way of the one before, the level moves. Noise turns half back."""

REACH_IN_SDS: Final = 3.0
"""A level this many sds from the steady one has left it."""

POSSIBLE: Final = -2.0
SUREST_OF_CORRELATION: Final = 6.0
"""Correlated noise is allowed for above these log-odds. Evidence for or against it is kept only up to these."""

Z95_ONE_SIDED: Final = 1.645
"""The normal's 95% point. Bounds that reach from the present level to the steady one can miss only on the far side."""


def floored(variance: float, level: float) -> float:
    """A constant sensor has no variance, but nothing is known to more than twelve digits."""
    return max(variance, FLOAT_NOISE * FLOAT_NOISE * level * level + SMALLEST_VARIANCE)


@mypyc_attr(acyclic=True)
class Noise(Stateful):
    """The running mean of half the squared step between readings (von Neumann, 1941), clipped.

    A change of level makes one large step and a glitch two, so only the third in a row escapes the clip.

    Steps show only the part of an error that is new with each reading. Correlated noise lasts for several, and
    rounding for as long as the level does. `bounds` says where the level may be for all that.
    """

    layout = Layout(
        "noise",
        1,
        "variance count latest _before _x _calm _largest _middling "
        "_steady _readings _spread _log_odds _move _onward _digit",
    )

    def __init__(self) -> None:
        self.variance = 0.0
        self.count = 0.0
        self.latest = 0.0  # Half the square of the latest step.
        self._before = 0.0
        self._x = 0.0
        self._calm = 0.0  # The length of the present calm,
        self._largest = 0.0  # and its largest step.
        self._middling = 0.0  # The recent share of steps that were neither tiny nor larger than the sd.
        # If the level is steady, and all that moves about it is noise:
        self._steady = 0.0  # that level,
        self._readings = 0.0  # the readings that it rests on,
        self._spread = 0.0  # their variance about it,
        self._log_odds = -SUREST_OF_CORRELATION  # and how much better that has predicted them than a moving level has.
        self._move = 0.0  # The last step that was not 0, with its sign.
        self._onward = 0.5  # The recent share of such steps that went the way of the one before.
        self._digit = 0.0  # The step that readings are rounded to, if they have shown one.

    def start(self, x: float, variance: float, count: float) -> None:
        self._x, self.variance, self.count = x, floored(variance, x), min(count, STEPS_REMEMBERED)

    def update(self, x: float) -> None:
        if x != self._x:
            self._note_move(x - self._x)
        step = 0.5 * (x - self._x) * (x - self._x)
        clipped = min(step, max(CLIP * self.variance, min(self.latest, self._before)))
        self.count = min(self.count + 1.0, STEPS_REMEMBERED)
        self.variance += (clipped - self.variance) / self.count
        middling = 0.04 * self.variance < step < 0.6 * self.variance
        self._middling += ((1.0 if middling else 0.0) - self._middling) / min(self.count + 2.0, STEPS_REMEMBERED / 3)
        if step > self.variance / 30.0:
            self._calm = self._largest = 0.0
        else:
            self._calm += 1.0 if step > 0.0 else 0.125  # Coarse rounding repeats values, however noisy.
            self._largest = max(self._largest, step)
        if self._calm >= CALM_STEPS:
            self.variance, self.count, self._calm, self._largest = self._largest, CALM_STEPS, 0.0, 0.0
        self.variance = floored(self.variance, min(abs(x), abs(self._x)))
        self._x, self.latest, self._before = x, step, self.latest

    def _note_move(self, move: float) -> None:
        """Two equal steps the same way show a last digit. A switch never takes them."""
        self._onward += ((1.0 if move * self._move > 0.0 else 0.0) - self._onward) / STEPS_REMEMBERED
        if abs(move) < self._digit or (self._digit == 0.0 and abs(move - self._move) < 1e-4 * abs(move)):
            self._digit = abs(move)
        self._move = move

    def weigh_correlation(self, before: float, x: float, level: float, rival_density: float) -> None:
        """Weigh AR(1) noise on a steady level against a moving `level`, under which x has `rival_density`."""
        spread = max(self._spread, self.variance)
        reach = REACH_IN_SDS * math.sqrt(spread)
        is_away = abs(level - self._steady) > reach
        if is_away:
            self._readings /= 2.0
        if self._readings < 1.0:
            self._steady, self._readings = level, 1.0
        correlation, evidence = 1.0 - self.variance / spread, -1.0  # E[step²/2] = spread·(1 − correlation)
        if LEAST_CORRELATION < correlation < MOST_CORRELATION and self._onward < MOMENTUM:
            error = x - self._steady - correlation * (before - self._steady)
            sd = math.sqrt(spread * (1.0 - correlation * correlation))
            evidence = -0.5 * (error * error / (sd * sd) + LOG_2PI) - math.log(rival_density * sd + 1e-300)
        self._log_odds = max(
            -SUREST_OF_CORRELATION, min(self._log_odds + max(-1.0, min(evidence, 1.0)), SUREST_OF_CORRELATION)
        )
        offset = max(-reach, min(x - self._steady, reach))
        self._spread = spread + (offset * offset - spread) / self.count
        if not is_away:
            self._readings = min(self._readings + 1.0, STEPS_REMEMBERED)
            self._steady += offset / self._readings

    def bounds(self, level: float) -> tuple[float, float]:
        """Where the true level may be, if the readings are about this one."""
        digit, half = self._digit, 0.0
        if 4.0 * self.variance < digit * digit:  # More noise than that dithers the rounding away.
            half = digit / 2.0 - 2.0 * self.variance / digit
        low, high = level - half, level + half
        spread = max(self._spread, self.variance)
        if self._log_odds > POSSIBLE and abs(level - self._steady) <= REACH_IN_SDS * math.sqrt(spread):
            worth_one = 2.0 * spread / self.variance - 1.0  # (1 + ρ)/(1 − ρ) readings count as one.
            half = Z95_ONE_SIDED * math.sqrt(spread * worth_one / (worth_one + self._readings))
            low, high = min(low, self._steady - half), max(high, self._steady + half)
        return low, high

    def is_scatter(self) -> bool:
        """Whether steps come in all sizes, as noise's do. Those of a switch, or of a pump that stops, do not."""
        return self._middling > 0.15

    def last_reading(self) -> float:
        return self._x

    def resting_at(self) -> float:
        """The last three readings, if they are equal; else NaN."""
        return self._x if self.latest == 0.0 and self._before == 0.0 else math.nan
