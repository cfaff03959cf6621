"""The recent points of every stream's chart, within one bound on memory and one on time."""

import struct
from typing import Any, Final

from priorwatch.core.stream import Decision
from priorwatch.engine.engine import Engine
from priorwatch.engine.output.chart import Chart, Point
from priorwatch.engine.watched import WatchedStream

MOST_POINTS: Final = 300
SHARED_POINTS: Final = 160_000
"""Divided among the streams: 8 MB."""

SHORTEST_GAP: Final = 0.05
POINTS_A_SECOND: Final = 2000.0
"""Over all streams, once their traces are full."""

FAVOURITES: Final = 64
"""This many of the streams last looked at, and of those last alarmed, are kept as if they were alone."""

REVIEW_EVERY: Final = 200_000
"""Points between two searches for streams that are gone."""

# A stream's trace is its points end to end, oldest first: each is a Point's fields, and whether H1 was decided.
_POINT: Final = struct.Struct("<6d??")
_SIZE: Final = 50
_read_time: Final = struct.Struct("<d").unpack_from


class RecentPoints:
    """Keeps every reading until a stream's trace is full, and from then on only one in each gap of time.

    A change of the alarm is always kept, and so is an H1 that follows an H0, so that no spike is thinned away.
    """

    def __init__(self, engine: Engine, shared_points: int = SHARED_POINTS) -> None:
        self.charts: dict[str, Chart] = {}
        self._engine = engine
        self._shared_points = shared_points
        self._traces: dict[WatchedStream, bytes] = {}
        self._looked_at: dict[WatchedStream, None] = {}
        self._alarmed: dict[WatchedStream, None] = {}
        self._room = MOST_POINTS
        self._gap = SHORTEST_GAP
        self._most_traces = 0
        self._until_review = 0
        self.follow(engine)

    def follow(self, engine: Engine) -> None:
        """Observe this engine from now on. Streams that it has taken over keep their points."""
        before = self.charts
        self._engine = engine
        self.charts = {name: Chart(monitor.rule) for name, monitor in engine.monitors.items()}
        redrawn = {name for name, chart in self.charts.items() if not chart.draws_the_same(before.get(name))}
        self._traces = {watch: trace for watch, trace in self._traces.items() if watch.rule.name not in redrawn}
        self._review()
        engine.observe(self._observe)

    def look_at(self, watch: WatchedStream) -> list[Point]:
        """A stream's points in order of time, up to its last reading. It keeps more of them from now on."""
        self._favour(self._looked_at, watch)
        trace = self._traces.get(watch, b"")
        points = [Point(row[0], row[1], row[2], row[3], row[4], row[5], row[6]) for row in _POINT.iter_unpack(trace)]
        if watch.values:
            latest = self.charts[watch.rule.name].point(watch)
            if not points or points[-1].time != latest.time or points[-1].alarm != latest.alarm:
                points.append(latest)
        return sorted(points, key=_time_of)

    def size(self) -> int:
        """How many points are kept, over all streams."""
        return sum([len(trace) for trace in self._traces.values()]) // _SIZE

    def _observe(self, watch: WatchedStream, decision: Decision, record: Any) -> None:
        trace = self._traces.get(watch, b"")
        alarm = watch.stream.alarm.on
        was_alarm = len(trace) > 0 and trace[-2] != 0
        if alarm and not was_alarm:
            self._favour(self._alarmed, watch)
        favoured = self._is_favoured(watch)
        room = (MOST_POINTS if favoured else self._room) * _SIZE
        if len(trace) >= room:
            if alarm == was_alarm and not (decision.h1 and trace[-1] == 0):
                last: float = _read_time(trace, len(trace) - _SIZE)[0]
                if abs(watch.time - last) < (SHORTEST_GAP if favoured else self._gap):
                    return
            trace = trace[len(trace) - room + _SIZE :]

        point = self.charts[watch.rule.name].point(watch, self._engine.outputs.posterior)
        self._traces[watch] = trace + _POINT.pack(
            point.time, point.value, point.estimate, point.low, point.high, point.p_h1, alarm, decision.h1
        )
        self._until_review -= 1
        if self._until_review <= 0 or len(self._traces) > self._most_traces:
            self._review()

    def _is_favoured(self, watch: WatchedStream) -> bool:
        return watch in self._looked_at or watch in self._alarmed

    def _favour(self, favourites: dict[WatchedStream, None], watch: WatchedStream) -> None:
        favourites.pop(watch, None)
        favourites[watch] = None
        if len(favourites) > FAVOURITES:
            oldest = next(iter(favourites))
            del favourites[oldest]
            self._trim(oldest)

    def _trim(self, watch: WatchedStream) -> None:
        trace = self._traces.get(watch, b"")
        if len(trace) > self._room * _SIZE and not self._is_favoured(watch):
            self._traces[watch] = trace[-self._room * _SIZE :]

    def _review(self) -> None:
        """Drop the streams that are gone, and share the room among those that there are."""
        streams = max(1, sum([len(monitor.streams) for monitor in self._engine.monitors.values()]))
        self._room = max(1, min(MOST_POINTS, self._shared_points // streams))
        self._gap = max(SHORTEST_GAP, streams / POINTS_A_SECOND)
        self._most_traces = streams + streams // 4 + 16
        self._until_review = REVIEW_EVERY
        self._looked_at = self._carried_over(self._looked_at)
        self._alarmed = self._carried_over(self._alarmed)
        self._traces = self._carried_over(self._traces)
        for watch in list(self._traces):
            self._trim(watch)

    def _carried_over(self, entries: dict[WatchedStream, Any]) -> dict[WatchedStream, Any]:
        """The same entries under the watches that stand for their streams now."""
        carried = {}
        for old, entry in entries.items():
            monitor = self._engine.monitors.get(old.rule.name)
            new = None if monitor is None else monitor.streams.get(old.name)
            if new is old or (new is not None and _was_restored_from(new, old)):
                carried[new] = entry
        return carried


def _was_restored_from(new: WatchedStream, old: WatchedStream) -> bool:
    """True after a reload that kept the stream's learning; false for one that was forgotten and began again."""
    return new.rule is not old.rule and new.stream.seq == old.stream.seq and new.time == old.time


def _time_of(point: Point) -> float:
    return point.time
