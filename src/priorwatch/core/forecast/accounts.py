"""The accounts of a series that are considered, and their prior weights."""

import math
from typing import Final

from priorwatch.core.forecast.series import Series
from priorwatch.core.forecast.trend import CONSTANT, CURVE, LINE, Trend
from priorwatch.core.forecast.wander import Disturbances, Wander

STEADIEST: Final = 0.15  # A slower walk than this, as a share of the series' span, is as good as none.


class Accounts:
    """Fits every account to a series. Each of `trends` then has its posterior probability as its weight.

    The first argument of each `_consider` is an account's prior weight. Only their ratios matter. The simplest
    accounts, a constant and a line under white noise, have the most.
    """

    def __init__(self, series: Series) -> None:
        self.series = series
        self.trends: list[Trend] = []
        self._bend = series.likeliest_bend()
        spacing = series.spacing

        # To try every shape with every wander would take too long, so a parabola chooses the wander.
        calm = Disturbances(Wander(spacing, False), series)
        best, chosen = self._consider(4.0, calm, 0.0, CURVE), calm
        self._consider_shapes(1.0, calm, 0.0, 0.3 * spacing)
        for share in [0.0, 0.4, 0.8]:
            memory = spacing * math.pow(max(0.25 / spacing, 1.0), share)
            of_readings = Disturbances(Wander(memory, False), series)
            of_rate = Disturbances(Wander(memory, True), series)
            for ratio in [0.3, 3.0, 30.0]:
                strength = ratio * series.recent_variance * memory / spacing
                curve = self._consider(2.0, of_readings, strength, CURVE)
                if curve.log_evidence > best.log_evidence + (1.0 if chosen is calm else 0.0):
                    best, chosen = curve, of_readings
                rate_strength = strength * ratio / (3.0 * spacing * spacing)
                self._consider(10.0, of_rate, rate_strength, CONSTANT)
                self._consider(0.3, of_rate, rate_strength, LINE)
        if chosen is not calm:
            self._consider_shapes(0.4, chosen, best.strength, min(2.0 * chosen.wander.memory, 0.05))

        self._consider_knees()

        self.trends = [trend for trend in self.trends if trend.is_sound()]
        most = max([trend.log_evidence for trend in self.trends])
        for trend in self.trends:
            trend.weight *= math.exp(trend.log_evidence - most)
        normalise(self.trends)

    def _consider_shapes(self, prior: float, noise: Disturbances, strength: float, shortest: float) -> None:
        """Under this noise: a constant, a line, a bent line, and polynomials that also walk, at three speeds."""
        self._consider(10.0 * prior if strength > 0.0 else 30.0, noise, strength, CONSTANT)
        self._consider(15.0 * prior if strength > 0.0 else 50.0, noise, strength, LINE)
        self._consider(0.3 * prior, noise, strength, LINE, bend=self._bend)
        for share in [0.0, 0.5, 1.0]:
            faster = math.pow(shortest / STEADIEST, share)
            self._consider(20.0 * prior, noise, strength, CONSTANT, 0, STEADIEST * faster)
            self._consider(0.4 * prior, noise, strength, LINE, 0, STEADIEST * faster)
            self._consider(3.0 * prior, noise, strength, CURVE, 0, STEADIEST * faster)
            self._consider(prior, noise, strength, LINE, 1, STEADIEST * math.pow(faster, 0.8))
            if share < 1.0:
                self._consider(2.0 * prior, noise, strength, CURVE, 2, STEADIEST * math.pow(faster, 0.7))

    def _consider_knees(self) -> None:
        """Rates that grow exponentially, as at the end of a battery. One step must not pass for the start of one."""
        spacing = self.series.spacing
        for growth in [growth for growth in [0.04, 0.07, 0.12, 0.2, 0.35] if growth > 5.0 * spacing]:
            knee = Disturbances(Wander(-growth, True), self.series)
            for steady in [math.inf, math.sqrt(STEADIEST * 0.3 * spacing)]:
                trend = self._consider(0.1, knee, 0.0, LINE, 0, steady)
                if trend.v * trend.w <= -0.25 * trend.w * trend.w:
                    self.trends.pop()  # A knee speeds a trend up, and does not turn it round.

    def _consider(
        self,
        prior: float,
        noise: Disturbances,
        strength: float,
        degree: int,
        walks: int = 0,
        steady: float = math.inf,
        bend: int = 0,
    ) -> Trend:
        trend = Trend(self.series, noise, strength, degree, walks, steady, bend)
        trend.weight = prior
        self.trends.append(trend)
        return trend


def normalise(trends: list[Trend]) -> None:
    """Scales the weights to add up to 1."""
    total = sum([trend.weight for trend in trends], 0.0)
    for trend in trends:
        trend.weight /= total
