"""When each stream was in alarm, and when it was silent."""

import heapq
from dataclasses import dataclass, field
from typing import Final

from priorwatch.engine.engine import Engine
from priorwatch.engine.events import EpisodeChanged, Event, ReadingJudged, StateChanged, StreamId, StreamRemoved
from priorwatch.engine.lifecycle import ALARM
from priorwatch.engine.record.episode import Episode
from priorwatch.engine.watched import WatchedStream

MOST_SPANS: Final = 512
MOST_EPISODES: Final = 20


@dataclass
class TimeInState:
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
    """The alarms and the silences of one stream, which was watched from `start` to `end`."""

    def __init__(self, time: float) -> None:
        self.start = self.end = time
        self.alarm, self.silence = TimeInState(), TimeInState()


class AlarmLog:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.records: dict[str, dict[str, AlarmRecord]] = {name: {} for name in engine.monitors}
        self.episodes = 0
        self.longest: list[tuple[float, int, Episode]] = []  # A heap, by the seconds that they lasted.

    def take(self, events: list[Event]) -> None:
        for event in events:
            if type(event) is ReadingJudged:
                continue
            if type(event) is StateChanged:
                self._watch(event.stream, event.status.time)
            elif type(event) is StreamRemoved:
                self._watch(event.stream, event.time)
            elif type(event) is EpisodeChanged and event.episode.end is not None:
                self._add(event.episode, event.episode.end)

    def _watch(self, stream: StreamId, time: float) -> None:
        record = self.records[stream.rule.name].setdefault(stream.name, AlarmRecord(time))
        record.end = max(record.end, time)

    def _add(self, episode: Episode, until: float) -> None:
        record = self.records[episode.monitor][episode.stream]
        (record.alarm if episode.state == ALARM else record.silence).add(episode.start, until)
        self.episodes += 1
        entry = until - episode.start, self.episodes, episode
        (heapq.heappush if len(self.longest) < MOST_EPISODES else heapq.heappushpop)(self.longest, entry)

    def close(self) -> None:
        """Count what still lasts at the end of the recording."""
        for stream in self._engine.announced():
            now, episode = self._now_for(stream), stream.chronicle.episode
            self._watch(stream.id, now)
            if episode is not None:
                self._add(episode, max(now, episode.start))

    def _now_for(self, stream: WatchedStream) -> float:
        """The present time on the sender's clock. Its alarms use that clock, which may be far behind the recording."""
        clock = self._engine.clock
        if stream.status.quiet or not stream.values:
            return clock.wall()
        return stream.time + clock.now - max(source.silence.heard for source in stream.inputs)
