"""Each stream's chart points, thinned to a bounded number in a way that keeps the extremes."""

import math
from typing import Final, NamedTuple

from priorwatch.engine.engine import Engine
from priorwatch.engine.events import Event, ReadingJudged, StreamId
from priorwatch.engine.output.chart import Chart, Point, point_of
from priorwatch.engine.rule import Rule

MOST_BINS: Final = 2048
"""One stream keeps at most this many bins, which is about one for each pixel."""

FEWEST_BINS: Final = 4
BUDGET: Final = 100_000
"""All streams together keep about this many bins."""

SPARED: Final = 8
"""The first streams to raise an alarm are likely to be drawn, so they keep their detail however many others come."""


class CurveBin(NamedTuple):
    """Consecutive readings: their extremes, and the posterior that the last of them left."""

    time: float
    least: float
    most: float
    estimate: float
    low: float
    high: float
    least_p: float
    most_p: float
    least_expected: float
    most_expected: float

    @staticmethod
    def of(point: Point, expected: tuple[float, float] | None) -> "CurveBin":
        value, p_h1, usual = point.value, point.p_h1, expected or (math.nan, math.nan)
        return CurveBin(point.time, value, value, point.estimate, point.low, point.high, p_h1, p_h1, *usual)

    def then(self, later: "CurveBin") -> "CurveBin":
        least, most = _extremes(self.least, self.most, later.least, later.most)
        least_p, most_p = _extremes(self.least_p, self.most_p, later.least_p, later.most_p)
        usual = _extremes(self.least_expected, self.most_expected, later.least_expected, later.most_expected)
        return CurveBin(later.time, least, most, later.estimate, later.low, later.high, least_p, most_p, *usual)


def _extremes(least: float, most: float, other_least: float, other_most: float) -> tuple[float, float]:
    """The range that covers two ranges, either of which may be NaN."""
    if least != least:
        return other_least, other_most
    return other_least if other_least < least else least, other_most if other_most > most else most


class Curve:
    def __init__(self, label: str, chart: Chart) -> None:
        self.label = label
        self.chart = chart
        self.bins: list[CurveBin] = []
        self.forecast: list[tuple[float, float, float, float]] = []  # Times, estimates and the ends of their band.
        self.readings = 0
        self.stride = 1  # Readings to a bin.

    def add(self, point: Point, expected: tuple[float, float] | None = None) -> bool:
        """Return whether it began a new bin."""
        begins = self.readings % self.stride == 0
        self.readings += 1
        if begins:
            self.bins.append(CurveBin.of(point, expected))
        else:
            self.bins[-1] = self.bins[-1].then(CurveBin.of(point, expected))
        return begins

    def thin(self, most: int) -> None:
        while len(self.bins) > most:
            pairs = zip(self.bins[::2], self.bins[1::2], strict=False)
            odd = self.bins[-1:] if len(self.bins) % 2 else []
            self.bins = [first.then(second) for first, second in pairs] + odd
            self.stride *= 2


class Curves:
    """The curves of all streams, made from events that have the detail for charts."""

    def __init__(self) -> None:
        self.streams: dict[tuple[str, str], Curve] = {}  # By the names of monitor and stream.
        self._charts: dict[Rule, Chart] = {}
        self._spared: set[Curve] = set()
        self._most = MOST_BINS

    def take(self, events: list[Event]) -> None:
        for event in events:
            if type(event) is ReadingJudged:
                self._draw(event.stream, point_of(event), event.decision.expected)

    def add_forecasts(self, engine: Engine) -> None:
        """Give each curve the forecast that its stream makes at the end of the recording."""
        for stream in engine.streams():
            if curve := self.streams.get((stream.rule.name, stream.id.name)):
                curve.forecast = stream.forecast()

    def _draw(self, stream: StreamId, point: Point, expected: tuple[float, float] | None) -> None:
        curve = self.streams.get((stream.rule.name, stream.name)) or self._add(stream)
        if point.alarm and len(self._spared) < SPARED:
            self._spared.add(curve)
        if curve.add(point, expected):
            self._thin(curve)

    def _add(self, stream: StreamId) -> Curve:
        rule = stream.rule
        if rule not in self._charts:
            self._charts[rule] = Chart(rule)
        curve = self.streams[rule.name, stream.name] = Curve(stream.label, self._charts[rule])
        if self._most > FEWEST_BINS and self._most * len(self.streams) > BUDGET:
            self._most //= 2
            for other in self.streams.values():
                self._thin(other)
        return curve

    def _thin(self, curve: Curve) -> None:
        curve.thin(MOST_BINS if curve in self._spared else self._most)
