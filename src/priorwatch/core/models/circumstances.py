"""The part of a series that other signals explain, such as the load, the weather or the median of its peers."""

import math
from typing import Final

from mypy_extensions import mypyc_attr

from priorwatch.core.distributions import StudentT
from priorwatch.core.models.baseline import OUTLYING
from priorwatch.core.models.regression import Regression
from priorwatch.core.series.cycle import DAYS_REMEMBERED, HOURS, Cycle
from priorwatch.core.series.glitches import Tamer
from priorwatch.core.series.hours import MOST_UNLEARNED, NO_HOUR, HourlyMean
from priorwatch.core.series.spread import Spread
from priorwatch.core.state import Layout, Stateful
from priorwatch.core.times import HOUR

SLOPE_DAYS: Final = 30.0
"""The slopes rest on about this many days."""

HOURS_PER_ROW: Final = 6.0
"""The errors of neighbouring hours are alike, so that this many hours are worth one independent row."""

FAMILIAR: Final = 2.5
BEND: Final = 0.3
"""Beyond the familiar Mahalanobis distance of the signals the line may bend: its slope is uncertain by this share."""

FOREIGN: Final = 12.0
"""A signal that is this many of its usual departures from its cycle is not used."""


@mypyc_attr(serializable=True)
class Circumstances(Stateful):
    """A regression of a series on some signals, beside the hour and the day.

    By the Frisch–Waugh theorem the slopes are those between the departures of each from its own cycle, so that two
    series which merely share a daily rhythm get no slope. A signal that is NaN is unknown, and is taken to be what it
    usually is at that hour.
    """

    layout = Layout(
        "circumstances", 1, "_has_peers regression _cycles _hours _spreads _tamers _unlearned _centres _carried"
    )

    def __init__(self, signals: int, has_peers: bool = False) -> None:
        self._has_peers = has_peers  # The last signal is the median of series that are like this one.
        self.regression = Regression(signals)
        # These two have an item for each signal, and then one for the series itself.
        self._cycles = [Cycle() for _ in range(signals + 1)]
        self._hours = [HourlyMean() for _ in range(signals + 1)]
        self._spreads = [Spread() for _ in range(signals)]
        self._tamers = [Tamer() for _ in range(signals)]
        self._unlearned: list[list[float]] = []  # The means of each hour that waits to be learned, and then the hour.
        # The effect is measured from the signals' recent means, so that a change of slope does not move it.
        self._centres: list[float] = []
        self._carried = 0.0  # The effect at those centres.
        self.revision = 0  # It rises whenever the slopes may have changed.
        self._usual_hour = NO_HOUR
        self._usual: list[float] = []

    def is_ready(self) -> bool:
        """Whether the slopes rest on a whole day."""
        return self.regression.weight >= HOURS

    def add(self, x: float, signals: list[float], local_time: float) -> None:
        """Take in a reading. Its hour is not learned until `learn` is called."""
        hours = self._hours
        for i, signal in enumerate(signals):
            hours[i].add(signal if math.isnan(signal) else self._tamed(i, signal), local_time)
        if hours[-1].add(x, local_time):
            self._unlearned.append([hourly.mean for hourly in hours] + [float(hours[-1].hour)])
            del self._unlearned[:-MOST_UNLEARNED]

    def _tamed(self, i: int, signal: float) -> float:
        """A signal has glitches as any sensor does, and one 65535 would spoil its slope for months."""
        spread, tamer = self._spreads[i], self._tamers[i]
        if not spread.is_known():
            spread.update(signal, 0.0)
            tamer.start_at(spread.mean())
            return spread.mean()
        tamed = tamer.tame(signal, spread.sd)
        spread.update(tamed, 0.0)
        return tamed

    def leave_out_foreign(self, signals: list[float], local_time: float) -> None:
        """Make unknown each signal that is so far out that it is likelier to be broken. It must be ready.

        The peers' median is no single sensor, and is believed wherever it goes.
        """
        usual = self._usual_signals(local_time)
        for i in range(len(signals) - self._has_peers):
            if abs(signals[i] - usual[i]) > FOREIGN * self.regression.spread(i) > 0.0:
                signals[i] = math.nan

    def discard(self) -> None:
        """Learn nothing from the hours that wait."""
        self._unlearned = []

    def learn(self) -> None:
        if self._unlearned:
            for row in self._unlearned:
                self._learn_hour(int(row[-1]), row[:-1])
            self._unlearned.clear()
            self._usual_hour, self.revision = NO_HOUR, self.revision + 1

    def _learn_hour(self, hour: int, means: list[float]) -> None:
        regression, cycles, trust = self.regression, self._cycles, self._trust(hour)
        usual = [cycle.mean(hour, trust) if cycle.has_seen(hour) else math.nan for cycle in cycles]
        departures = [mean - usual[i] for i, mean in enumerate(means)]
        if cycles[-1].has_seen_like(hour) and not math.isnan(sum(departures, 0.0)):
            share = self._share_believed(departures[:-1], departures[-1])
            regression.update([share * d for d in departures[:-1]], share * departures[-1], SLOPE_DAYS * HOURS)
            means = [usual[i] + share * departure for i, departure in enumerate(departures)]
        means = [usual[i] if math.isnan(mean) else mean for i, mean in enumerate(means)]
        if math.isnan(sum(means, 0.0)):
            return
        for i, cycle in enumerate(cycles):
            cycle.learn(hour, means[i], trust)
        self._centres = self._centres or means[:-1]
        for i, slope in enumerate(regression.slopes):
            moved = (means[i] - self._centres[i]) / min(regression.weight + HOURS, DAYS_REMEMBERED * HOURS)
            self._centres[i] += moved
            self._carried += slope * moved if self.is_ready() else 0.0

    def _share_believed(self, row: list[float], departure: float) -> float:
        """The weight of an hour: 1, unless its error is outlying (Huber) or its signals are (Mallows)."""
        regression = self.regression
        if regression.weight < 2 * HOURS:
            return 1.0
        effect, doubt = self._predict(row)
        error, reach = abs(departure - effect), OUTLYING * math.sqrt(regression.variance + doubt)
        share = reach / error if error > reach > 0.0 else 1.0
        return min(share, OUTLYING / max(math.sqrt(regression.leverage(row)), OUTLYING))

    def _trust(self, hour: int) -> float:
        """All the cycles believe the same share of a weekend's departure, so that their errors cancel."""
        return self._cycles[-1].trust(hour, self.regression.variance + self.regression.explained())

    def _usual_signals(self, local_time: float) -> list[float]:
        hour = int(local_time // HOUR)
        if hour != self._usual_hour:
            trust, self._usual_hour = self._trust(hour), hour
            self._usual[:] = [
                self._cycles[i].mean(hour, trust) if self._cycles[i].has_seen(hour) else centre
                for i, centre in enumerate(self._centres)
            ]
        return self._usual

    def effect(self, signals: list[float], local_time: float) -> tuple[float, float]:
        """How much these signals add to the series, and how certain that is. It must be ready.

        The certainty is the sd of the error under familiar signals, as a share of its sd under these.
        """
        regression, usual = self.regression, self._usual_signals(local_time)
        departures = [0.0 if math.isnan(signal) else signal - usual[i] for i, signal in enumerate(signals)]
        effect, doubt = self._predict(departures)
        effect += self._carried
        for i, slope in enumerate(regression.slopes):
            effect += slope * (usual[i] - self._centres[i])
            if math.isnan(signals[i]):
                unknown = slope * regression.spread(i)
                doubt += unknown * unknown
        variance = regression.variance
        return effect, math.sqrt(variance / (variance + doubt)) if variance > 0.0 else 1.0

    def _predict(self, departures: list[float]) -> tuple[float, float]:
        """The mean and the variance of the effect of signals that depart so far from their cycles."""
        regression = self.regression
        leverage = regression.leverage(departures)
        mean, variance = 0.0, regression.variance * leverage * HOURS_PER_ROW / max(regression.weight, 1.0)
        unfamiliar = 1.0 - FAMILIAR / math.sqrt(leverage) if leverage > FAMILIAR * FAMILIAR else 0.0
        for i, slope in enumerate(regression.slopes):
            mean += slope * departures[i]
            if unfamiliar > 0.0:
                beyond = unfamiliar * departures[i]
                # A median that has shown little but its own noise has a slope near 0, though siblings move alike.
                is_of_peers = self._has_peers and i == len(departures) - 1
                steeper = (1.0 - slope) * regression.unexplained() if is_of_peers else 0.0
                bend = BEND * (slope + steeper) * beyond
                mean, variance = mean + steeper * beyond, variance + bend * bend
        return mean, variance

    def slope(self, i: int) -> StudentT:
        """The posterior of one signal's slope. It must be ready."""
        regression = self.regression
        rows = regression.weight / HOURS_PER_ROW
        scale = math.sqrt(max(regression.variance * regression.inverse[i][i], 0.0) / rows)
        return StudentT(regression.slopes[i], scale, rows)

    def blank(self, field: str) -> Stateful | None:
        if field == "cycles":
            return Cycle()
        return HourlyMean() if field == "hours" else Spread() if field == "spreads" else Tamer()
