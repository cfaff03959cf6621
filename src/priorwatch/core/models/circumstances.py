"""The part of a series that other signals explain, such as the load, the weather or the median of its peers."""

import math
from typing import Final

from mypy_extensions import mypyc_attr

from priorwatch.core.distributions import StudentT
from priorwatch.core.models.baseline import OUTLYING
from priorwatch.core.models.regression import Regression
from priorwatch.core.models.regressor import Regressor
from priorwatch.core.series.cycle import DAYS_REMEMBERED, HOURS, Cycle
from priorwatch.core.series.hours import MOST_UNLEARNED, NO_HOUR, HourlyMean
from priorwatch.core.state import Layout, Shelf, Stateful
from priorwatch.core.times import HOUR

SLOPE_DAYS: Final = 30.0
"""The slopes rest on about this many days."""

HOURS_PER_ROW: Final = 6.0
"""The errors of neighbouring hours are alike, so that this many hours are worth one independent row."""

FAMILIAR_DISTANCE: Final = 2.5
BEND: Final = 0.3
"""Beyond the familiar Mahalanobis distance of the signals the line may bend: its slope is uncertain by this share."""

FOREIGN: Final = 12.0
"""A signal that is this many of its usual departures from its cycle is not used."""


class Cycles(Stateful):
    """The cycle of each signal, and then that of the series itself."""

    layout = Layout("cycles", 1, "each")

    def __init__(self) -> None:
        self.each: list[Cycle] = []

    def blank(self, field: str) -> Stateful | None:
        return Cycle()


@mypyc_attr(serializable=True)
class Circumstances(Stateful):
    """A regression of a series on some signals, beside the hour and the day.

    By the Frisch–Waugh theorem the slopes are those between the departures of each from its own cycle, so that two
    series which merely share a daily rhythm get no slope. A signal that is NaN is unknown, and is taken to be what it
    usually is at that hour.
    """

    layout = Layout(
        "circumstances", 1, "_has_peers regression _regressors _hourly _shelf _unlearned _carried _usual_hour"
    )

    def __init__(self, signals: int, has_peers: bool = False) -> None:
        self._has_peers = has_peers  # The last signal is the median of series that are like this one.
        self.regression = Regression(signals)
        self._regressors = [Regressor() for _ in range(signals)]
        self._hourly = HourlyMean()  # Of the series itself.
        self._shelf = Shelf(Cycles)
        self._unlearned: list[list[float]] = []  # The means of each hour that waits to be learned, and then the hour.
        self._carried = 0.0  # The effect when the signals are at their centres.
        self.revision = 0  # It rises whenever the slopes may have changed.
        self._usual_hour = NO_HOUR  # The one for which the regressors know what is usual.

    def _cycles(self) -> list[Cycle]:
        cycles: Cycles = self._shelf.open()
        cycles.each = cycles.each or [Cycle() for _ in range(len(self._regressors) + 1)]
        return cycles.each

    def close_shelf(self) -> None:
        self._shelf.close()

    def is_ready(self) -> bool:
        """Whether the slopes rest on a whole day."""
        return self.regression.weight >= HOURS

    def add(self, x: float, signals: list[float], local_time: float) -> None:
        """Take in a reading. Its hour is not learned until `learn` is called."""
        for i, regressor in enumerate(self._regressors):
            regressor.add(signals[i], local_time)
        hourly = self._hourly
        if hourly.add(x, local_time):
            self._unlearned.append([one.hourly.mean for one in self._regressors] + [hourly.mean, float(hourly.hour)])
            del self._unlearned[:-MOST_UNLEARNED]

    def leave_out_foreign(self, signals: list[float], local_time: float) -> None:
        """Make unknown each signal that is so far out that it is likelier to be broken. It must be ready.

        The peers' median is no single sensor, and is believed wherever it goes.
        """
        self._find_usual(local_time)
        for i in range(len(signals) - self._has_peers):
            regressor = self._regressors[i]
            if abs(signals[i] - regressor.usual) > FOREIGN * regressor.usual_departure > 0.0:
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
        regression, cycles, trust = self.regression, self._cycles(), self._trust(hour)
        usual = [cycle.mean(hour, trust) if cycle.has_seen(hour) else math.nan for cycle in cycles]
        departures = [mean - usual[i] for i, mean in enumerate(means)]
        if cycles[-1].has_seen_like(hour) and not math.isnan(sum(departures, 0.0)):
            share = self._share_believed(departures[:-1], departures[-1])
            regression.update([share * d for d in departures[:-1]], share * departures[-1], SLOPE_DAYS * HOURS)
            self.restored()
            means = [usual[i] + share * departure for i, departure in enumerate(departures)]
        means = [usual[i] if math.isnan(mean) else mean for i, mean in enumerate(means)]
        if math.isnan(sum(means, 0.0)):
            return
        for i, cycle in enumerate(cycles):
            cycle.learn(hour, means[i], trust)
        for i, regressor in enumerate(self._regressors):
            if math.isnan(regressor.centre):
                regressor.centre = means[i]
            moved = (means[i] - regressor.centre) / min(regression.weight + HOURS, DAYS_REMEMBERED * HOURS)
            regressor.centre += moved
            self._carried += regressor.slope * moved if self.is_ready() else 0.0

    def _share_believed(self, row: list[float], departure: float) -> float:
        """The weight of an hour: 1, unless its error is outlying (Huber) or its signals are (Mallows).

        Unfamiliar signals excuse no error here, or one day on which the series did not follow them would flatten it.
        """
        regression = self.regression
        if regression.weight < 2 * HOURS:
            return 1.0
        effect, _ = self._predict(row)
        error, reach = abs(departure - effect), OUTLYING * math.sqrt(regression.variance)
        share = reach / error if error > reach > 0.0 else 1.0
        return min(share, OUTLYING / max(math.sqrt(regression.leverage(row)), OUTLYING))

    def _trust(self, hour: int) -> float:
        """All the cycles believe the same share of a weekend's departure, so that their errors cancel."""
        return self._cycles()[-1].trust(hour, self.regression.variance + self.regression.explained())

    def _find_usual(self, local_time: float) -> None:
        hour = int(local_time // HOUR)
        if hour != self._usual_hour:
            cycles, trust, self._usual_hour = self._cycles(), self._trust(hour), hour
            for i, regressor in enumerate(self._regressors):
                regressor.usual = cycles[i].mean(hour, trust) if cycles[i].has_seen(hour) else regressor.centre

    def effect(self, signals: list[float], local_time: float) -> tuple[float, float]:
        """How much these signals add to the series, and how certain that is. It must be ready.

        The certainty is the sd of the error under familiar signals, as a share of its sd under these.
        """
        self._find_usual(local_time)
        regressors = self._regressors
        departures = [0.0 if math.isnan(x) else x - regressors[i].usual for i, x in enumerate(signals)]
        effect, doubt = self._predict(departures)
        effect += self._carried
        for regressor in regressors:
            effect += regressor.slope * (regressor.usual - regressor.centre)
        return effect, self.certainty(doubt + self.unknown_variance(signals))

    def unknown_variance(self, signals: list[float]) -> float:
        """That of the effect of the signals that are unknown."""
        variance = 0.0
        for i, regressor in enumerate(self._regressors):
            if math.isnan(signals[i]):
                usual_effect = regressor.slope * regressor.usual_departure
                variance += usual_effect * usual_effect
        return variance

    def certainty(self, doubt: float) -> float:
        """The sd of the usual error, as a share of what it becomes if this variance is added."""
        variance = self.regression.variance
        return math.sqrt(variance / (variance + doubt)) if variance > 0.0 else 1.0

    def _predict(self, departures: list[float]) -> tuple[float, float]:
        """The mean and the variance of the effect of signals that depart so far from their cycles."""
        regression = self.regression
        leverage = regression.leverage(departures)
        mean, variance = 0.0, regression.variance * leverage * HOURS_PER_ROW / max(regression.weight, 1.0)
        unfamiliar = 1.0 - FAMILIAR_DISTANCE / max(math.sqrt(leverage), FAMILIAR_DISTANCE)
        for i, regressor in enumerate(self._regressors):
            slope = regressor.slope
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
        scale = math.sqrt(max(regression.variance * regression.doubt(i), 0.0) / rows)
        return StudentT(regression.slopes[i], scale, rows)

    def blank(self, field: str) -> Stateful | None:
        return Regressor()

    def restored(self) -> None:
        for i, regressor in enumerate(self._regressors):
            regressor.slope, regressor.usual_departure = self.regression.slopes[i], self.regression.spread(i)
