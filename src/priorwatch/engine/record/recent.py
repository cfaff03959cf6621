"""The recent points of every stream's chart, within one bound on memory and one on time."""

import math
import struct
from array import array
from typing import Final

from priorwatch.engine.engine import Engine
from priorwatch.engine.events import Event, ReadingHeard, ReadingJudged, StreamRemoved
from priorwatch.engine.record.chart import Chart, channel_count, channels_of, judged_point_of, point_of
from priorwatch.engine.record.gaps import Gaps
from priorwatch.engine.record.point import POINT_SIZE, Point, Verdict, time_of, unpack_points
from priorwatch.engine.rule import Rule
from priorwatch.engine.watched import WatchedStream

MOST_POINTS: Final = 300
MOST_BYTES: Final = 1 << 16
"""Of one stream, which only a vector with many channels comes to."""

SHARED_POINTS: Final = 120_000
"""Divided among the streams: 7 MB. A vector's points are larger, so it has fewer."""

SMALLEST_SHARE: Final = 3
"""A smaller share draws no curve, and costs more to hold than its points do. Only the favourites then have traces."""

SHORTEST_GAP: Final = 0.05
POINTS_A_SECOND: Final = 2000.0
"""Over all streams, once their traces are full."""

FAVOURITES: Final = 64
"""This many of the streams last looked at, and of those last alarmed, are kept as if they were alone."""

# A stream's trace is its points end to end, oldest first. Each is followed by its channels, if its verdict has any,
# and then by the rest of its verdict and whether H1 was decided.
_VERDICT: Final = struct.Struct("<4d??")
_VERDICT_SIZE: Final = 34
_SIZE: Final = POINT_SIZE + _VERDICT_SIZE
_read_time: Final = struct.Struct("<d").unpack_from


class RecentPoints:
    """The latest points of each stream, with their verdicts. Once its trace is full, it takes one in each gap of time.

    A change of the alarm is always taken, and so is an H1 that follows an H0, so that no spike is missed.
    """

    def __init__(self, engine: Engine, shared_points: int = SHARED_POINTS) -> None:
        self.charts: dict[str, Chart] = {}
        self.gaps = Gaps()
        self._engine = engine
        self._shared_points = shared_points
        # By the streams' labels.
        self._traces: dict[str, bytes] = {}
        self._looked_at: dict[str, None] = {}
        self._alarmed: dict[str, None] = {}
        self._share = MOST_POINTS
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
            if isinstance(event, ReadingHeard):
                if not event.is_late:
                    self._add(event)
            else:
                self.gaps.take(event)
                if isinstance(event, StreamRemoved):
                    self._traces.pop(event.stream.label, None)
        if not 0.8 * self._shared_among - 16 <= max(1, self._engine.stream_count()) <= 1.25 * self._shared_among + 16:
            self._share_room()

    def look_at(self, stream: WatchedStream) -> list[Point]:
        """A stream's points in order of time, up to its last reading. It keeps more of them from now on."""
        self._favour(self._looked_at, stream.id.label)
        trace, size = self._traces.get(stream.id.label, b""), _size_of(stream.rule)
        points = [_unpacked(trace[start : start + size]) for start in range(0, len(trace), size)]
        if stream.values:
            latest = judged_point_of(stream.last_reading())
            if not points or points[-1].time < latest.time or (trace[-2] != 0) != stream.maths.alarm.on:
                points.append(latest)
        return sorted(points, key=time_of)

    def size(self) -> int:
        """How many points of one number would fill what is kept, over all streams."""
        return sum([len(trace) for trace in self._traces.values()]) // _SIZE

    def _add(self, event: ReadingHeard) -> None:
        label, size = event.stream.label, _size_of(event.stream.rule)
        trace = self._traces.get(label, b"")
        alarm = was_alarm = len(trace) > 0 and trace[-2] != 0
        h1, has_band = False, True
        if isinstance(event, ReadingJudged):
            alarm, h1, has_band = event.in_alarm, event.decision.h1, event.has_band
        if alarm and not was_alarm:
            self._favour(self._alarmed, label)
        favoured = self._is_favoured(label)
        room, is_news = self._room(size, favoured), alarm != was_alarm or self.gaps.is_open(label)
        if room == 0 or not (has_band or is_news):
            return
        if len(trace) >= room:
            if not is_news and not (h1 and trace[-1] == 0):
                last: float = _read_time(trace, len(trace) - size)[0]
                if abs(event.time - last) < (SHORTEST_GAP if favoured else self._gap):
                    return
            trace = trace[len(trace) - room + size :]
        point = judged_point_of(event) if isinstance(event, ReadingJudged) else point_of(event)
        self.gaps.close(label, point)
        verdict = point.verdict or Verdict(math.nan, math.nan, math.nan, math.nan, alarm)
        channels = array("d", channels_of(event)).tobytes() if size > _SIZE else b""
        rest = _VERDICT.pack(verdict.estimate, verdict.low, verdict.high, verdict.p_h1, alarm, h1)
        self._traces[label] = b"".join([trace, point.pack(), channels, rest])

    def _room(self, size: int, favoured: bool) -> int:
        """In bytes, for a trace whose points have this size."""
        return size * (min(MOST_POINTS, MOST_BYTES // size) if favoured else self._share * _SIZE // size)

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
        if len(trace) > self._share * _SIZE and not self._is_favoured(label):
            stream = self._engine.find(label)
            room = 0 if stream is None else self._room(_size_of(stream.rule), False)
            if room:
                self._traces[label] = trace[-room:]
            else:
                del self._traces[label]

    def _share_room(self) -> None:
        streams = self._shared_among = max(1, self._engine.stream_count())
        share = self._shared_points // streams
        self._share = min(MOST_POINTS, share) if share >= SMALLEST_SHARE else 0
        self._gap = max(SHORTEST_GAP, streams / POINTS_A_SECOND)
        for label in list(self._traces):
            self._trim(label)


def _size_of(rule: Rule) -> int:
    return _SIZE + 8 * channel_count(rule)


def _unpacked(packed: bytes) -> Point:
    point = unpack_points(packed[:POINT_SIZE])[0]
    rest = _VERDICT.unpack(packed[-_VERDICT_SIZE:])
    verdict = point.verdict = Verdict(rest[0], rest[1], rest[2], rest[3], rest[4])
    verdict.channels = array("d", packed[POINT_SIZE:-_VERDICT_SIZE]).tolist()
    return point
