"""A posterior that follows changes and shrugs off lone glitches."""

import math
from typing import Any, Final

from priorwatch.core.distributions import Distribution
from priorwatch.core.mixture import Component, Mixture
from priorwatch.core.models.base import FLICKER, JUMP, NOISE, Model, Of, Posterior
from priorwatch.core.models.noise import Noise, floored
from priorwatch.core.models.normal import Belief, Normal, flat_prior
from priorwatch.core.models.ramp import Ramp
from priorwatch.core.models.runs import Run, likeliest, merge_two
from priorwatch.core.series.spread import median, second_farthest
from priorwatch.core.state import Layout, Stateful

CHANGE_RATE: Final = 0.005
OUTLIER_RATE: Final = 0.005

RUNS: Final = 4
"""How many runs are kept. Each reading begins one, so two are merged."""

WARM_UP: Final = 5
"""Readings needed, without a prior, for a centre and a spread that one glitch cannot spoil."""

CHANGE: Final = 2.0
"""A change is Student's t(2), this many noise sds wide."""

GLITCH: Final = 10.0
"""A glitch is Cauchy, this many noise sds wide. Its tail is the heavier, so a huge change takes two readings."""

MOST_DOF: Final = 300.0
NEW_DOF: Final = 20.0
"""How many readings' worth a run knows of the variance: at most, and when it begins."""

LEAST_DRIFT: Final = 1e-5
"""The mean may always take steps with this share of the noise's variance, so a run rests on about 300 readings."""

DWARFS: Final = 4.0
"""Among the first readings, a step that is this many times the next largest is a change, and no noise."""

IMPACT: Final = 4.0
LONE: Final = 100
"""Where the sd is watched, a reading IMPACT sds out is no glitch if another came within LONE readings."""


class Tracking(Model[float]):
    """Wraps a scalar model in a run-length filter (Adams and MacKay, 2007), merged down to a few runs.

    Each reading is a run going on, a glitch that it skips, or the start of a new run. Between readings the
    mean drifts, at a pace that is learned, and a `Ramp` takes over where it explains the readings better.
    `watch` is "sd" where the spread matters more than the level.

    Readings cannot tell correlated noise from a level that wanders, nor rounding from an exact value. The interval
    holds the level either way. The mass beyond a limit takes readings at their word, or it would miss real swings.

    >>> model = Tracking(Normal())
    >>> for x in [20.1, 19.9] * 1000 + [85.0, 20.0, 25.1, 24.9, 25.0]:
    ...     model.update(x)
    >>> round(model.posterior().estimate, 1), model.posterior().n
    (25.0, 3)
    """

    layout = Layout("tracking", 1, "model _first _runs _ramp _noise _drift _lag _strayed _since_wild _impacts")

    def __init__(
        self,
        model: Normal,
        change_rate: float = CHANGE_RATE,
        outlier_rate: float = OUTLIER_RATE,
        watch: str | None = None,
    ) -> None:
        self.model = model  # Says what is known, and stands in until there are runs.
        self.change_rate = change_rate
        self.outlier_rate = outlier_rate
        self._watches_sd = (watch or model.unknown) == "sd"
        self._first: list[float] = []
        self._runs: list[Run] = []
        self._noise = Noise()
        self._ramp = None if self._watches_sd or model.belief.dof == math.inf else Ramp()
        self._drift = 1e-3  # The variance of the mean's step per reading, over that of the noise.
        self._lag = 0.0  # The recent mean surprise, in noise sds.
        self._strayed = 0.0  # The side of the last reading, ±1, if no run explained it.
        self._since_wild = LONE  # The readings since one that may have been an impact.
        self._impacts = False
        self._asked_for: Mixture | None = None  # The test and the posterior share it, for one reading.

    def published_unknown(self) -> Of:
        return self.model.unknown

    def update(self, x: Any) -> None:
        given, self._asked_for = self.model.belief, None
        if self._runs:
            self._filter(x)
        elif given.n == 0 and given.is_proper():
            self._start(Belief(given.mean, given.weight, given.variance, given.dof), [x])
        else:
            self.model.update(x)
            self._first.append(x)
            if len(self._first) == WARM_UP:
                centre = given.mean if given.weight == math.inf else median(self._first)
                spread = second_farthest(self._first, centre)
                steps = sorted([abs(self._first[i + 1] - self._first[i]) for i in range(WARM_UP - 1)])
                if not self._watches_sd and steps[-1] > DWARFS * steps[-2]:
                    spread = min(spread, steps[-2])
                self._start(self._belief(centre, 0.1, spread * spread, 2.0), self._first)
                self._first = []

    def _start(self, belief: Belief, readings: list[float]) -> None:
        belief.variance = floored(belief.variance, belief.mean) if belief.dof < math.inf else belief.variance
        self._noise.start(belief.mean, belief.variance, belief.dof)
        self._runs = [Run(1.0, belief)]
        if self._ramp is not None:
            self._ramp.start(readings)
        for x in readings:
            self._filter(x)

    def _belief(self, mean: float, weight: float, variance: float, dof: float) -> Belief:
        """A belief with these parameters, except for those that the model is given."""
        given = self.model.belief
        if given.weight == math.inf:
            mean, weight = given.mean, given.weight
        if given.dof == math.inf:
            variance, dof = given.variance, given.dof
        return Belief(mean, weight, variance, dof)

    def _filter(self, x: float) -> None:
        before = self._noise.last_reading()
        self._noise.update(x)
        given = self.model.belief
        sd = math.sqrt(given.variance if given.dof == math.inf else self._noise.variance)
        centre = self._centre(sd)
        z = (x - centre) / sd
        change_rate, outlier_rate = self.change_rate, self.outlier_rate
        if self._watches_sd and self._impacts_recur(abs(z) > IMPACT):
            # Neither skip an impact, nor take the lull after it for a change.
            change_rate, outlier_rate = change_rate if abs(z) > IMPACT else 0.0, 0.0

        # The joint density of x and of each explanation.
        tail = 2.0 + z * z / (CHANGE * CHANGE)
        change = change_rate / (CHANGE * sd * tail) / math.sqrt(tail) + 1e-300
        glitch = outlier_rate / (math.pi * GLITCH * sd * (1.0 + z * z / (GLITCH * GLITCH)))
        leaving = z * self._strayed > 0.0 and not self._watches_sd
        if leaving:
            glitch = 0.0  # Glitches are lone: a second on the same side is a ramp.
        total = change
        for run in self._runs:
            run.probability *= self._go_on(run.belief, x, 1.0 - change_rate - outlier_rate, glitch)
            total += run.probability
        if self._ramp is not None:
            self._ramp.update(x, total, self._noise.variance)
        if not self._watches_sd:
            self._noise.weigh_correlation(before, x, centre, total)
        self._strayed = math.copysign(1.0, z) if glitch + change > 0.9 * total else 0.0

        for run in self._runs:
            run.probability = max(run.probability / total, 1e-200)
        if len(self._runs) == RUNS:
            merge_two(self._runs)
        self._runs.append(Run(max(change / total, 1e-200), self._newborn(centre, x - centre, sd, tail)))
        self._learn_drift(max(-2.0, min(2.0, z)))

    def _centre(self, sd: float) -> float:
        """Where the next reading is expected, leaving out a far run that began with a likely glitch."""
        mean, best = 0.0, likeliest(self._runs).mean
        for run in self._runs:
            mean += run.probability * (run.belief.mean - best)
        return best + mean if abs(mean) < 3.0 * sd else best

    def _impacts_recur(self, is_impact: bool) -> bool:
        self._impacts = self._since_wild < LONE and (is_impact or self._impacts)
        self._since_wild = 0 if is_impact else min(self._since_wild + 1, LONE)
        return self._impacts

    def _go_on(self, belief: Belief, x: float, chance: float, glitch: float) -> float:
        """Update a run by as much as x is no glitch. Return the density of x if the run goes on."""
        if belief.weight < math.inf:
            belief.weight /= 1.0 + self._drift * belief.weight  # 1/weight grows by the drift
        fits = chance * belief.predictive_density(x)
        if fits > 0.0:
            belief.update(x, fits / (fits + glitch))
        if belief.dof < math.inf:
            belief.dof = min(belief.dof, MOST_DOF)
            belief.variance = floored(belief.variance, belief.mean)
        return fits + glitch

    def _newborn(self, centre: float, offset: float, sd: float, tail: float) -> Belief:
        """The posterior if a change came with this reading."""
        # Given the offset, the t(2) is near a normal with variance CHANGE²·tail/3, of which 1 is noise.
        gain = 1.0 - 3.0 / (CHANGE * CHANGE * tail)
        level = centre + gain * offset
        if not self._watches_sd:
            # A sensor that was constant need not stay so: allow it noise of 2% of its jump.
            variance = max(sd * sd, offset * offset / 2500.0)
            belief = self._belief(level, 1.0 / gain, variance, min(self._noise.count, NEW_DOF))
        elif self.model.belief.weight < math.inf and self._noise.latest < offset * offset / 16.0:
            belief = self._belief(level, 1.0 / gain, self._noise.latest + 0.05 * sd * sd, 2.0)  # It stays away.
        else:
            belief = self._belief(centre, 4.0, offset * offset + 0.05 * sd * sd, 2.0)
        belief.n = 1
        return belief

    def _learn_drift(self, z: float) -> None:
        """Surprises that keep their sign mean that the runs lag, and ones that alternate that they jitter."""
        self._drift = max(LEAST_DRIFT, min(1.0, self._drift * math.exp(0.05 * z * self._lag)))
        self._lag += 0.2 * (z - self._lag)

    def _mixture(self, of: Of) -> Mixture:
        ramp = self._ramp
        share = 0.0 if ramp is None or of == "sd" else ramp.weight()
        parts = [Component((1.0 - share) * run.probability, run.belief.marginal(of)) for run in self._runs]
        if ramp is not None and share > 0.0:
            parts.append(Component(share, ramp.level()))
        if of == "sd" or self._watches_sd:
            return Mixture(parts)
        low, high = self._noise.bounds(likeliest(self._runs).mean)
        return Mixture(parts, low, high)

    def follows_changes(self) -> bool:
        return True

    def explanation(self) -> str:
        ramp = self._ramp
        if not self._runs or self._strayed != 0.0 or (ramp is not None and ramp.weight() > 0.5):
            return JUMP
        return NOISE if ramp is None or self._noise.is_scatter() else FLICKER

    def believe(self) -> None:
        if not self._runs or self._watches_sd:
            return
        x = self._noise.last_reading()
        if not self._noise.is_scatter():  # Its steps were changes, so they say nothing of its noise.
            self._noise.start(x, 0.0, 2.0)
        belief = self._belief(x, 1.0, self._noise.variance, min(self._noise.count, NEW_DOF))
        belief.n = 1
        self._runs, self._strayed, self._asked_for = [Run(1.0, belief)], 0.0, None
        self._ramp = None if self._ramp is None else Ramp()

    def marginal(self, of: Of) -> Distribution | None:
        if not self._runs:
            return None
        if of != self.model.unknown:
            return self._mixture(of)
        self._asked_for = self._asked_for or self._mixture(of)
        return self._asked_for

    def observed(self, x: Any, of: Of) -> float | None:
        return self.model.observed(x, of)

    def resting_at(self) -> float:
        return math.nan if self._watches_sd or self.model.belief.dof == math.inf else self._noise.resting_at()

    def estimate(self) -> Any:
        unknown = self.marginal(self.model.unknown)
        return self.model.estimate() if unknown is None else unknown.estimate()

    def posterior(self) -> Posterior:
        if not self._runs:
            return self.model.posterior()
        best = likeliest(self._runs)
        estimate, low, high = (self._asked_for or self._mixture(self.model.unknown)).summary()
        self._asked_for = None
        return Posterior(self.model.kind, best.n, self.model.params(best), estimate, [low, high])

    def blank(self, field: str) -> Stateful | None:
        return Run(0.0, flat_prior()) if field == "runs" else None
