"""The recent points of every stream's chart, within one bound on memory and one on time."""

import struct
from typing import Any, Final

from priorwatch.engine.engine import Engine
from priorwatch.engine.events import Event, ReadingJudged, StateChanged, StreamRemoved
from priorwatch.engine.lifecycle import PAUSED
from priorwatch.engine.output.chart import Chart, Point, point_of
from priorwatch.engine.watched import WatchedStream

MOST_POINTS: Final = 300
SHARED_POINTS: Final = 120_000
"""Divided among the streams: 8 MB."""

FEWEST_POINTS: Final = 3
"""A smaller share draws no curve, and costs more to hold than its points do. Only the favourites then have traces."""

SHORTEST_GAP: Final = 0.05
POINTS_A_SECOND: Final = 2000.0
"""Over all streams, once their traces are full."""

FAVOURITES: Final = 64
"""This many of the streams last looked at, and of those last alarmed, are kept as if they were alone."""

# A stream's trace is its points end to end, oldest first: each is a Point's fields, and whether H1 was decided.
_POINT: Final = struct.Struct("<8d???")
_SIZE: Final = 67
_read_time: Final = struct.Struct("<d").unpack_from


class RecentPoints:
    """Keeps every reading until a stream's trace is full, and from then on only one in each gap of time.

    A change of the alarm is always kept, and so is an H1 that follows an H0, so that no spike is thinned away.
    """

    def __init__(self, engine: Engine, shared_points: int = SHARED_POINTS) -> None:
        self.charts: dict[str, Chart] = {}
        self._engine = engine
        self._shared_points = shared_points
        # By the streams' labels.
        self._traces: dict[str, bytes] = {}
        self._looked_at: dict[str, None] = {}
        self._alarmed: dict[str, None] = {}
        self._interrupted: set[str] = set()  # Their next points follow a gap.
        self._room = MOST_POINTS
        self._gap = SHORTEST_GAP
        self._shared_among = 0
        self.follow(engine)

    def follow(self, engine: Engine) -> None:
        """Draw this engine's streams from now on. Those that it has taken over keep their points."""
        before, self._engine = self.charts, engine
        self.charts = {name: Chart(monitor.rule) for name, monitor in engine.monitors.items()}
        same = {name for name, chart in self.charts.items() if chart.draws_the_same(before.get(name))}
        self._traces = {label: trace for label, trace in self._traces.items() if label.partition("/")[0] in same}
        self._share_room()

    def take(self, events: list[Event]) -> None:
        for event in events:
            if isinstance(event, ReadingJudged):
                self._add(event)
            elif isinstance(event, StateChanged):
                if event.status.quiet or event.status.state == PAUSED:
                    self._interrupted.add(event.stream.label)
            elif isinstance(event, StreamRemoved):
                self._traces.pop(event.stream.label, None)
                self._interrupted.discard(event.stream.label)
        if not 0.8 * self._shared_among - 16 <= max(1, self._engine.stream_count()) <= 1.25 * self._shared_among + 16:
            self._share_room()

    def note_gap(self) -> None:
        """Nobody has listened for a while."""
        self._interrupted = set(self._traces)

    def look_at(self, stream: WatchedStream) -> list[Point]:
        """A stream's points in order of time, up to its last reading. It keeps more of them from now on."""
        self._favour(self._looked_at, stream.id.label)
        trace = self._traces.get(stream.id.label, b"")
        points = [_point(row) for row in _POINT.iter_unpack(trace)]
        if stream.values:
            latest = point_of(stream.last_reading())
            if not points or points[-1].time != latest.time or points[-1].alarm != latest.alarm:
                points.append(latest)
        return sorted(points, key=_time_of)

    def size(self) -> int:
        """How many points are kept, over all streams."""
        return sum([len(trace) for trace in self._traces.values()]) // _SIZE

    def _add(self, event: ReadingJudged) -> None:
        label, alarm, h1 = event.stream.label, event.in_alarm, event.decision.h1
        trace = self._traces.get(label, b"")
        was_alarm = len(trace) > 0 and trace[-2] != 0
        if alarm and not was_alarm:
            self._favour(self._alarmed, label)
        favoured = self._is_favoured(label)
        room = (MOST_POINTS if favoured else self._room) * _SIZE
        gap = label in self._interrupted
        if gap:
            self._interrupted.remove(label)
        if room == 0 or (not event.has_band and alarm == was_alarm and not gap):
            return
        if len(trace) >= room:
            if alarm == was_alarm and not gap and not (h1 and trace[-1] == 0):
                last: float = _read_time(trace, len(trace) - _SIZE)[0]
                if abs(event.time - last) < (SHORTEST_GAP if favoured else self._gap):
                    return
            trace = trace[len(trace) - room + _SIZE :]
        point = point_of(event)
        self._traces[label] = trace + _POINT.pack(
            point.time,
            point.value,
            point.estimate,
            point.low,
            point.high,
            point.p_h1,
            point.expected_low,
            point.expected_high,
            gap,
            alarm,
            h1,
        )

    def _is_favoured(self, label: str) -> bool:
        return label in self._looked_at or label in self._alarmed

    def _favour(self, favourites: dict[str, None], label: str) -> None:
        favourites.pop(label, None)
        favourites[label] = None
        if len(favourites) > FAVOURITES:
            oldest = next(iter(favourites))
            del favourites[oldest]
            self._trim(oldest)

    def _trim(self, label: str) -> None:
        trace = self._traces.get(label, b"")
        if len(trace) > self._room * _SIZE and not self._is_favoured(label):
            if self._room:
                self._traces[label] = trace[-self._room * _SIZE :]
            else:
                del self._traces[label]

    def _share_room(self) -> None:
        streams = self._shared_among = max(1, self._engine.stream_count())
        share = self._shared_points // streams
        self._room = min(MOST_POINTS, share) if share >= FEWEST_POINTS else 0
        self._gap = max(SHORTEST_GAP, streams / POINTS_A_SECOND)
        for label in list(self._traces):
            self._trim(label)


def _point(row: tuple[Any, ...]) -> Point:
    point = Point(row[0], row[1], row[2], row[3], row[4], row[5], row[9])
    point.expected_low, point.expected_high, point.gap = row[6], row[7], row[8]
    return point


def _time_of(point: Point) -> float:
    return point.time
