"""A posterior that follows changes and shrugs off lone glitches."""

import math
from typing import Final

from priorwatch.core.distributions import Distribution
from priorwatch.core.mixture import Component, Mixture
from priorwatch.core.models.base import Model, Of, Posterior
from priorwatch.core.models.noise import Noise, floored
from priorwatch.core.models.normal import Belief, Normal
from priorwatch.core.tape import Tape

CHANGE_RATE: Final = 0.005
OUTLIER_RATE: Final = 0.005

RUNS: Final = 4
WARM_UP: Final = 5
JUMP: Final = 2.0
GLITCH: Final = 10.0
MOST_DOF: Final = 300.0
NEW_DOF: Final = 20.0
LEAST_DRIFT: Final = 1e-5
ETA: Final = 0.1
DECAY: Final = 0.8
LONE: Final = 100


class Run:
    """The posterior if the last change came at one particular reading, and the probability of that."""

    def __init__(self, probability: float, belief: Belief) -> None:
        self.probability = probability
        self.belief = belief

    def cost_of_merging(self, other: "Run") -> float:
        a, b = self.belief, other.belief
        own, others = a.variance / a.weight + 1e-300, b.variance / b.weight + 1e-300
        apart = (a.mean - b.mean) * (a.mean - b.mean) + abs(own - others)
        unlike = a.variance / b.variance + b.variance / a.variance - 2.0
        return min(self.probability, other.probability) * min(apart / (own + others) + unlike, 4.0)

    def absorb(self, other: "Run") -> None:
        """Match the mean and variance of the two together; a run that disagrees outright is dropped."""
        a, b = self.belief, other.belief
        self.probability += other.probability
        share = other.probability / self.probability
        apart = (b.mean - a.mean) * (b.mean - a.mean) / a.variance
        if apart < 25.0 and a.weight < math.inf and b.variance < 4 * a.variance:
            a.mean += share * (b.mean - a.mean)
            a.weight = 1.0 / ((1.0 - share) / a.weight + share / b.weight + share * (1.0 - share) * apart)


class Tracking(Model[float]):
    """Wraps a scalar model in a run-length filter (Adams and MacKay, 2007), merged down to a few runs."""

    def __init__(
        self,
        model: Normal,
        change_rate: float = CHANGE_RATE,
        outlier_rate: float = OUTLIER_RATE,
        watch: str | None = None,
    ) -> None:
        self.model = model
        self.change_rate = change_rate
        self.outlier_rate = outlier_rate
        self._watches_sd = (watch or model.unknown) == "sd"
        self._first: list[float] = []
        self._runs: list[Run] = []
        self._noise = Noise()
        self._drift = 1e-3
        self._trend = 0.0
        self._since_wild = LONE
        self._impacts = False

    def update(self, x: float) -> None:
        if self._runs:
            self._filter(x)
        elif self.model.belief.n == 0 and self.model.belief.is_proper():
            prior = self.model.belief
            self._start(Belief(prior.mean, prior.weight, prior.variance, prior.dof), [x])
        else:
            self.model.update(x)
            self._first.append(x)
            if len(self._first) == WARM_UP:
                known = self.model.belief
                centre = known.mean if known.weight == math.inf else sorted(self._first)[WARM_UP // 2]
                spread = sorted([abs(value - centre) for value in self._first])[-2]
                self._start(self._belief(centre, 0.1, spread * spread, 2.0), self._first)
                self._first = []

    def _start(self, belief: Belief, readings: list[float]) -> None:
        belief.variance = floored(belief.variance, belief.mean)
        self._noise.start(belief.mean, belief.variance, belief.dof)
        self._runs = [Run(1.0, belief)]
        for x in readings:
            self._filter(x)

    def _belief(self, mean: float, weight: float, variance: float, dof: float) -> Belief:
        known = self.model.belief
        if known.weight == math.inf:
            mean, weight = known.mean, known.weight
        if known.dof == math.inf:
            variance, dof = known.variance, known.dof
        return Belief(mean, weight, variance, dof)

    def _filter(self, x: float) -> None:
        self._noise.update(x)
        known = self.model.belief
        noise = known.variance if known.dof == math.inf else self._noise.variance
        centre = 0.0
        for run in self._runs:
            centre += run.probability * run.belief.mean
        best = self._likeliest().belief
        if abs(centre - best.mean) > 3 * math.sqrt(noise):
            centre = best.mean
        offset = x - centre
        sd = math.sqrt(noise)
        z = offset / sd
        z_squared = z * z

        change_rate, outlier_rate = self.change_rate, self.outlier_rate
        if self._watches_sd:
            wild = z_squared > 16.0
            self._impacts = self._since_wild < LONE and (wild or self._impacts)
            self._since_wild = 0 if wild else min(self._since_wild + 1, LONE)
            if self._impacts:
                change_rate, outlier_rate = change_rate if wild else 0.0, 0.0

        glitch = outlier_rate / (math.pi * GLITCH * sd * (1.0 + z_squared / (GLITCH * GLITCH)))
        base = 2.0 + z_squared / (JUMP * JUMP)
        change = change_rate / (JUMP * sd * base) / math.sqrt(base) + 1e-300
        total = change
        for run in self._runs:
            belief = run.belief
            if belief.weight < math.inf:
                belief.weight /= 1.0 + self._drift * belief.weight
            going_on = (1.0 - change_rate - outlier_rate) * belief.predictive_density(x)
            if going_on > 0.0:
                belief.update(x, going_on / (going_on + glitch))
            if belief.dof < math.inf:
                belief.dof = min(belief.dof, MOST_DOF)
                belief.variance = floored(belief.variance, belief.mean)
            run.probability *= going_on + glitch
            total += run.probability

        prior = JUMP * JUMP * base / 3.0
        gain = (prior - 1.0) / prior
        if self._watches_sd:
            step = z_squared * noise if known.weight == math.inf else self._noise.latest
            new = self._belief(centre + gain * offset, 1.0 / gain, step + 0.05 * noise, 2.0)
        else:
            variance = max(noise, offset * offset / 2500.0)
            new = self._belief(centre + gain * offset, 1.0 / gain, variance, min(self._noise.count, NEW_DOF))
        new.n = 1
        for run in self._runs:
            run.probability = max(run.probability / total, 1e-200)
        if len(self._runs) == RUNS:
            self._merge()
        self._runs.append(Run(max(change / total, 1e-200), new))

        z = max(-2.0, min(2.0, z))
        self._drift = max(LEAST_DRIFT, min(1.0, self._drift * math.exp(ETA * z * self._trend)))
        self._trend += (1.0 - DECAY) * (z - self._trend)

    def _merge(self) -> None:
        runs = self._runs
        at, least = 0, math.inf
        for i in range(len(runs) - 1):
            cost = runs[i].cost_of_merging(runs[i + 1])
            if cost < least:
                at, least = i, cost
        if runs[at].probability < runs[at + 1].probability:
            runs[at], runs[at + 1] = runs[at + 1], runs[at]
        runs[at].absorb(runs.pop(at + 1))

    def _likeliest(self) -> Run:
        best = self._runs[0]
        for run in self._runs:
            if run.probability > best.probability:
                best = run
        return best

    def _mixture(self, of: Of) -> Mixture:
        return Mixture([Component(run.probability, run.belief.marginal(of)) for run in self._runs])

    def marginal(self, of: Of) -> Distribution | None:
        return self._mixture(of) if self._runs else None

    def observed(self, x: float, of: Of) -> float | None:
        return self.model.observed(x, of)

    def posterior(self) -> Posterior:
        if not self._runs:
            return self.model.posterior()
        best = self._likeliest().belief
        estimate, low, high = self._mixture(self.model.unknown).summary()
        return Posterior(self.model.kind, best.n, self.model.params(best), estimate, [low, high])

    def persist(self, tape: Tape) -> None:
        self.model.persist(tape)
        self._first = tape.numbers(self._first)
        for _ in range(tape.count(len(self._runs)) - len(self._runs)):
            self._runs.append(Run(0.0, Belief(0.0, 0.0, 0.0, 0.0)))
        for run in self._runs:
            run.probability = tape.number(run.probability)
            run.belief.persist(tape)
        self._noise.persist(tape)
        self._drift = tape.number(self._drift)
        self._trend = tape.number(self._trend)
        self._since_wild = tape.count(self._since_wild)
        self._impacts = tape.flag(self._impacts)
