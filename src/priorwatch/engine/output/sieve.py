"""Chooses the readings that history keeps: the extremes of each span of time, and all those around an episode's edges.

Keeping a reading costs bytes on the disk, so each stream has to earn them. It earns a small share of what the daemon
writes for its readings anyway. A sensor that reports now and then pays for every reading, and a torrent for few.
"""

import math
from typing import Final

from priorwatch.engine.events import Event, ReadingJudged, StateChanged, StreamRemoved
from priorwatch.engine.lifecycle import PAUSED, TROUBLE
from priorwatch.engine.output.chart import value_of
from priorwatch.engine.output.marks import MARK_SIZE, pack_mark

EARNED_BY_COMMIT: Final = 1.0
"""In marks, shared among the readings that are committed together."""

EARNED_BY_READING: Final = 1.0 / 50.0
MOST_SAVED: Final = 8.0

SHORTEST_SPAN: Final = 10.0
SPANS_A_SECOND: Final = 20.0
"""Over all streams."""

LONGEST_SPAN: Final = 3600.0
"""A span this long ends whether or not it is paid for."""

CHEAP_STREAMS: Final = 5000.0
"""With more streams, each is filed a few marks at a time. Marks cost more by that factor, and spans may be longer."""

AROUND_EDGE: Final = 60
"""So many readings before and after an episode's start and its end are all kept,"""

SHARED_AROUND: Final = 200_000
"""or fewer, where the streams would need more than this many in memory."""


class Trail:
    """What the sieve holds of one stream. The `bytes` are marks, end to end."""

    def __init__(self) -> None:
        self.kept = b""
        self.latest = b""
        self.lowest = b""
        self.highest = b""
        self.low = math.inf
        self.high = -math.inf
        self.span_began = -math.inf
        self.earned = 0.0
        self.keep_next = 0
        self.stretch = -1  # Its next reading follows a gap, unless this is the sieve's.

    def unfinished(self) -> bytes:
        """The extremes of the open span, and the last reading."""
        return self.lowest + self.highest + self.latest[-MARK_SIZE:]


class Sieve:
    def __init__(self) -> None:
        self.trails: dict[str, Trail] = {}
        self.held = 0
        """How many marks are kept, and not handed over yet."""
        self.unlogged: dict[str, bytes] = {}
        """What was kept since its owner last emptied this."""
        self.met_edge = False
        self._stretch = 0
        self._span = SHORTEST_SPAN
        self._longest_span = LONGEST_SPAN
        self._around = AROUND_EDGE

    def note_gap(self) -> None:
        """Nobody has listened for a while."""
        self._stretch += 1

    def take(self, events: list[Event]) -> None:
        """Take the events of one commit."""
        streams = max(1, len(self.trails))
        self._span = max(SHORTEST_SPAN, streams / SPANS_A_SECOND)
        self._around = max(2, min(AROUND_EDGE, SHARED_AROUND // streams))
        price = max(1.0, streams / CHEAP_STREAMS)
        self._longest_span = LONGEST_SPAN * price
        earned = (EARNED_BY_READING + EARNED_BY_COMMIT / max(1, len(events))) / price
        for event in events:
            if isinstance(event, ReadingJudged):
                self._add(event, earned)
            elif isinstance(event, StateChanged):
                self._change(event)
            elif isinstance(event, StreamRemoved) and event.stream.label in self.trails:
                self._finish(event.stream.label)

    def restore(self, label: str, marks: bytes) -> None:
        """Hold these again, which were kept and logged before a restart."""
        self._trail(label).kept += marks
        self.held += len(marks) // MARK_SIZE

    def hand_over(self, label: str, is_watched: bool) -> None:
        """What was kept of this stream is now stored elsewhere."""
        trail = self.trails[label]
        self.held -= len(trail.kept) // MARK_SIZE
        trail.kept = b""
        self.unlogged.pop(label, None)
        if not is_watched:
            del self.trails[label]

    def finish(self) -> None:
        """Keep what is unfinished, as no more readings will come."""
        for label in self.trails:
            self._finish(label)

    def marks(self, label: str) -> bytes:
        """All that it holds of a stream, in no order."""
        trail = self.trails.get(label)
        return b"" if trail is None else trail.kept + trail.lowest + trail.highest + trail.latest

    def _trail(self, label: str) -> Trail:
        trail = self.trails.get(label)
        if trail is None:
            trail = self.trails[label] = Trail()
        return trail

    def _add(self, event: ReadingJudged, earned: float) -> None:
        value, time, label = value_of(event), event.time, event.stream.label
        if not abs(value) < math.inf:
            return
        trail, expected = self._trail(label), event.decision.expected
        gap = trail.stretch != self._stretch
        if gap:
            self._finish(label)
            trail.stretch = self._stretch
        low, high = (math.nan, math.nan) if expected is None else expected
        mark = pack_mark(time, value, low, high, gap)
        if gap or trail.keep_next > 0:
            trail.keep_next, trail.span_began = max(0, trail.keep_next - 1), time
            self._keep(label, trail, mark)
            return
        surplus = len(trail.latest) - (self._around - 1) * MARK_SIZE
        trail.latest = (trail.latest[surplus:] if surplus > 0 else trail.latest) + mark
        trail.earned = min(MOST_SAVED, trail.earned + earned)
        if value < trail.low:
            trail.low, trail.lowest = value, mark
        if value > trail.high:
            trail.high, trail.highest = value, mark
        span = abs(time - trail.span_began)
        if span >= self._span:
            extremes = trail.lowest if trail.low == trail.high else trail.lowest + trail.highest
            cost = len(extremes) // MARK_SIZE
            if trail.earned >= cost or span >= self._longest_span:
                trail.earned, trail.span_began = max(0.0, trail.earned - cost), time
                self._end_span(label, trail, extremes)

    def _change(self, event: StateChanged) -> None:
        label, before, status = event.stream.label, event.before, event.status
        trail = self.trails.get(label)
        if trail is None:
            return
        if status.since != before.since and (before.state in TROUBLE or status.state in TROUBLE):
            self._end_span(label, trail, trail.lowest + trail.highest + trail.latest)
            trail.latest, trail.keep_next, self.met_edge = b"", self._around, True
        if status.quiet or status.state == PAUSED:
            trail.stretch = -1

    def _finish(self, label: str) -> None:
        trail = self.trails[label]
        self._end_span(label, trail, trail.unfinished())
        trail.latest = b""

    def _end_span(self, label: str, trail: Trail, marks: bytes) -> None:
        trail.low, trail.high, trail.lowest, trail.highest = math.inf, -math.inf, b"", b""
        if marks:
            self._keep(label, trail, marks)

    def _keep(self, label: str, trail: Trail, marks: bytes) -> None:
        trail.kept += marks
        self.held += len(marks) // MARK_SIZE
        self.unlogged[label] = self.unlogged.get(label, b"") + marks
