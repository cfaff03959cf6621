"""Each stream's chart points, thinned to a bounded number in a way that keeps the extremes."""

from typing import Final

from priorwatch.engine.engine import Engine
from priorwatch.engine.events import Event, ReadingHeard, ReadingJudged, StreamId
from priorwatch.engine.record.chart import Chart, judged_point_of, point_of
from priorwatch.engine.record.point import Point, time_of
from priorwatch.engine.record.thinning import FEWEST_POINTS, thin
from priorwatch.engine.rule import Rule

MOST_POINTS: Final = 4096
"""One stream keeps at most this many points, which is a few for each pixel."""

POINTS_IN_ALL: Final = 100_000
"""All streams together keep about this many."""

SPARED: Final = 8
"""The first streams to raise an alarm are likely to be drawn, so they keep their detail however many others come."""


class Curve:
    def __init__(self, label: str, chart: Chart) -> None:
        self.label = label
        self.chart = chart
        self.points: list[Point] = []  # As they came, so a late one is out of order.
        self.forecast: list[tuple[float, float, float, float]] = []  # Times, estimates and the ends of their band.
        self.readings = 0
        self.channel = 0  # Of a vector: the last to be blamed.

    def keep_to(self, most: int) -> None:
        """It is thinned to half of that, so that this is seldom needed."""
        if len(self.points) > most:
            self.points = thin(sorted(self.points, key=time_of), most // 2)


class Curves:
    """The curves of all streams, made from events that have the detail for charts."""

    def __init__(self) -> None:
        self.streams: dict[tuple[str, str], Curve] = {}  # By the names of monitor and stream.
        self._charts: dict[Rule, Chart] = {}
        self._spared: set[Curve] = set()
        self._most = MOST_POINTS

    def take(self, events: list[Event]) -> None:
        for event in events:
            if isinstance(event, ReadingHeard):
                self._draw(event)

    def add_forecasts(self, engine: Engine) -> None:
        """Give each curve the forecast that its stream makes at the end of the recording."""
        for stream in engine.streams():
            if curve := self.streams.get((stream.rule.name, stream.id.name)):
                curve.forecast = stream.forecast()

    def _draw(self, event: ReadingHeard) -> None:
        curve = self.streams.get((event.stream.rule.name, event.stream.name)) or self._add(event.stream)
        if isinstance(event, ReadingJudged):
            curve.points.append(judged_point_of(event))
            if event.in_alarm and len(self._spared) < SPARED:
                self._spared.add(curve)
            if event.in_alarm and event.decision.channel is not None:
                curve.channel = event.decision.channel
        else:
            curve.points.append(point_of(event))
        curve.readings += 1
        self._thin(curve)

    def _add(self, stream: StreamId) -> Curve:
        rule = stream.rule
        if rule not in self._charts:
            self._charts[rule] = Chart(rule)
        curve = self.streams[rule.name, stream.name] = Curve(stream.label, self._charts[rule])
        if self._most > 2 * FEWEST_POINTS and self._most * len(self.streams) > POINTS_IN_ALL:
            self._most //= 2
            for other in self.streams.values():
                self._thin(other)
        return curve

    def _thin(self, curve: Curve) -> None:
        curve.keep_to(MOST_POINTS if curve in self._spared else self._most)
