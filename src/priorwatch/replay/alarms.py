"""When each stream was in alarm, from the messages on its alarm topic."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Final

import orjson

from priorwatch.engine.engine import Engine
from priorwatch.engine.messages import Message
from priorwatch.engine.watched import ALARM, SILENT, WatchedStream

MOST_SPANS: Final = 512


@dataclass
class Spell:
    """The time that one stream has spent in one state."""

    count: int = 0
    seconds: float = 0.0
    spans: list[tuple[float, float]] = field(default_factory=list)  # For drawing: the closest merge when many.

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
    """One stream's."""

    def __init__(self, time: float) -> None:
        self.start = self.end = time
        self.alarm, self.silence = Spell(), Spell()
        self._state = ""

    def enter(self, state: str, time: float) -> None:
        if state != self._state:
            time = max(time, self.end)
            if self._state in (ALARM, SILENT):
                (self.alarm if self._state == ALARM else self.silence).add(self.end, time)
            self._state, self.end = state, time


class AlarmLog:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.topics = f"{engine.outputs.prefix}/alarm/"
        self.histories: dict[str, dict[str, AlarmRecord]] = {name: {} for name in engine.monitors}

    def take(self, message: Message) -> None:
        monitor, _, stream = message.topic.removeprefix(self.topics).partition("/")
        histories = self.histories[monitor]
        if message.payload:
            fields = orjson.loads(message.payload)
            state, time = fields["state"], datetime.fromisoformat(fields["time"]).timestamp()
        else:
            state, time = "", self._engine.clock.wall()  # The stream is forgotten.
        if stream not in histories:
            histories[stream] = AlarmRecord(time)
        histories[stream].enter(state, time)

    def close(self) -> None:
        """End every state at the end of the recording."""
        for watch in self._engine.streams():
            if history := self.histories[watch.rule.name].get(watch.name):
                history.enter("", self._now_for(watch))

    def _now_for(self, watch: WatchedStream) -> float:
        """By the sender's clock, which its alarms go by, and which may be far behind the recording's."""
        clock = self._engine.clock
        if watch.silent or not watch.values:
            return clock.wall()
        return watch.time + clock.now - max(feed.pulse.heard for feed in watch.feeds)
