"""When each stream was in alarm, and when it was silent."""

import heapq
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from priorwatch.engine.engine import Engine
from priorwatch.engine.events import Event, ReadingJudged, StateChanged, StreamId, StreamRemoved
from priorwatch.engine.lifecycle import ALARM, SILENT
from priorwatch.engine.watched import WatchedStream

MOST_SPANS: Final = 512
MOST_EPISODES: Final = 20


class ReplayedEpisode(NamedTuple):
    """One stay in alarm or in silence. `message` is what the stream said as it began."""

    seconds: float
    start: float
    label: str
    state: str
    message: str
    has_ended: bool


@dataclass
class Spell:
    """The time that one stream has spent in one state."""

    count: int = 0
    seconds: float = 0.0
    spans: list[tuple[float, float]] = field(default_factory=list)  # When there are many, the closest are merged.

    def add(self, start: float, end: float) -> None:
        self.count += 1
        self.seconds += end - start
        self.spans.append((start, end))
        if len(self.spans) > MOST_SPANS:
            spans = self.spans
            by_gap = sorted(range(1, len(spans)), key=lambda i: spans[i][0] - spans[i - 1][1])
            starts = [0, *sorted(by_gap[MOST_SPANS // 2 :])]
            self.spans = [(spans[i][0], spans[j - 1][1]) for i, j in zip(starts, [*starts[1:], 0], strict=True)]


class AlarmRecord:
    """The alarms and the silences of one stream."""

    def __init__(self, time: float) -> None:
        self.start = self.end = time
        self.alarm, self.silence = Spell(), Spell()
        self._state = self._message = ""

    def enter(self, label: str, state: str, time: float, message: str, is_end: bool) -> ReplayedEpisode | None:
        """Enter a state, and return the episode that it finishes, if any. `is_end` marks the recording's end."""
        if state == self._state:
            return None
        time, episode = max(time, self.end), None
        if self._state in (ALARM, SILENT):
            (self.alarm if self._state == ALARM else self.silence).add(self.end, time)
            episode = ReplayedEpisode(time - self.end, self.end, label, self._state, self._message, not is_end)
        self._state, self.end, self._message = state, time, message
        return episode


class AlarmLog:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.records: dict[str, dict[str, AlarmRecord]] = {name: {} for name in engine.monitors}
        self.episodes = 0
        self.longest: list[ReplayedEpisode] = []  # A heap.

    def take(self, events: list[Event]) -> None:
        for event in events:
            if type(event) is ReadingJudged:
                continue
            if type(event) is StateChanged:
                self._enter(event.stream, event.status.state, event.status.time, event.status.message)
            elif type(event) is StreamRemoved:
                self._enter(event.stream, "", event.time)

    def _enter(self, stream: StreamId, state: str, time: float, message: str = "", is_end: bool = False) -> None:
        records = self.records[stream.rule.name]
        if stream.name not in records:
            records[stream.name] = AlarmRecord(time)
        if episode := records[stream.name].enter(stream.label, state, time, message, is_end):
            self.episodes += 1
            (heapq.heappush if len(self.longest) < MOST_EPISODES else heapq.heappushpop)(self.longest, episode)

    def close(self) -> None:
        """End every state at the end of the recording."""
        for stream in self._engine.announced():
            self._enter(stream.id, "", self._now_for(stream), is_end=True)

    def _now_for(self, stream: WatchedStream) -> float:
        """The present time on the sender's clock. Its alarms use that clock, which may be far behind the recording."""
        clock = self._engine.clock
        if stream.status.quiet or not stream.values:
            return clock.wall()
        return stream.time + clock.now - max(source.silence.heard for source in stream.inputs)
