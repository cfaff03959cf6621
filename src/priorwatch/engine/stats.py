"""A monitor's counts, and its complaints about what it cannot read."""

import math
from typing import Any, Final

from priorwatch.engine.clock import Timer
from priorwatch.engine.context import Context
from priorwatch.engine.decode.doubts import MergeDetector, MissDetector
from priorwatch.engine.decode.numbers import numeric_fields
from priorwatch.engine.events import MessageRejected, Notice
from priorwatch.engine.inputs.input import NO_RATE
from priorwatch.engine.routing.topics import UNSENDABLE
from priorwatch.engine.rule import Rule

REPORT_EVERY: Final = 10.0
WARN_EVERY: Final = 3600.0
IDLE_AFTER: Final = 600.0
MOST_FIELDS: Final = 40


class MonitorStats:
    def __init__(self, rule: Rule, context: Context) -> None:
        self._rule = rule
        self._context = context
        self._clock = context.clock
        self._timer = Timer(self._expire)
        self.readings = 0
        self.skips: dict[str, int] = {}
        self.rejections = 0
        self.bad_clocks = 0
        self.last_topic: str | None = None  # Of the last rejection,
        self.last_cause = ""  # and its cause.
        self.merges = MergeDetector([path for source in rule.sources for path in source.ids + source.values])
        self.misses = MissDetector([path for source in rule.sources for path in source.values])
        self._fields_seen: dict[str, None] = {}
        self._idle_at = math.inf
        self._unreported = False
        self._next_report = -math.inf
        self._next_warning: dict[str, float] = {}

    def start(self) -> None:
        self._idle_at = self._clock.now + IDLE_AFTER
        self._set_timer()

    def stop(self) -> None:
        self._timer.cancel()

    def count_reading(self) -> None:
        self.readings += 1

    def skip(self, cause: str) -> None:
        self.skips[cause] = self.skips.get(cause, 0) + 1

    def note_fields(self, record: Any) -> None:
        """Remember what a record did hold, in case the path never matches."""
        if not self.readings and len(self._fields_seen) < MOST_FIELDS:
            for path in list(numeric_fields(record))[: MOST_FIELDS - len(self._fields_seen)]:
                self._fields_seen[path] = None

    def note_record(self, stream: str, record: Any, time: float) -> None:
        """Look at a reading's record for signs that several sensors share its stream."""
        if self.merges.see(stream, record, time):
            self._context.emit(Notice(self._rule.name, self.merges.finding))

    def note_miss(self, stream: str, topic: str | None, record: Any) -> None:
        """A sender that has no stream has sent a record without the wanted field."""
        if stream and (finding := self.misses.see(stream, topic or stream, record)):
            self._context.emit(Notice(self._rule.name, finding))

    def reject(self, topic: str | None, cause: str) -> None:
        self.rejections += 1
        self.last_topic, self.last_cause = topic and UNSENDABLE.sub("\ufffd", topic[:300]), cause
        self._unreported = True
        if self._clock.now >= self._next_report:
            self._report_rejection()
        self._set_timer()

    def bad_clock(self, topic: str | None, fault: str) -> None:
        self.bad_clocks += 1
        self._warn("time", f"the time{_on(topic)} is {fault}; using the time of arrival")

    def no_id(self, topic: str | None) -> None:
        self._warn("id", f"a reading{_on(topic)} has no id: check the path, or several sensors share a stream")

    def _warn(self, key: str, text: str) -> None:
        if self._clock.now >= self._next_warning.get(key, -math.inf):
            self._next_warning[key] = self._clock.now + WARN_EVERY
            self._context.emit(Notice(self._rule.name, text))

    def why_no_reading(self) -> str:
        """For a monitor that has had none."""
        sources = self._rule.sources
        if not self.skips and not self.rejections:
            return "no messages on " + ", ".join([source.filter.text for source in sources])
        causes = [f"{count} skipped ({cause})" for cause, count in self.skips.items()]
        if self.rejections:
            causes.append(f"{self.rejections} rejected ({self.last_cause})")
        if self._fields_seen:
            wanted = ", ".join([path.text for source in sources for path in source.values][:8])
            seen = ["the payload itself" if path == "." else path for path in self._fields_seen]
            causes.append(f"looked for {wanted}, but the numeric fields seen are {', '.join(seen)}")
        return "; ".join(causes)

    def _set_timer(self) -> None:
        self._clock.set(self._timer, min(self._idle_at, self._next_report if self._unreported else math.inf))

    def _expire(self) -> None:
        if self._idle_at <= self._clock.now:
            self._idle_at = math.inf
            if not self.readings and NO_RATE not in self.skips:  # A meter that stands still takes longer to give one.
                cause = f"no reading in 10 minutes: {self.why_no_reading()}"
                self._report(self._rule.sources[0].filter.text, cause)
        else:
            self._report_rejection()
        self._set_timer()

    def _report_rejection(self) -> None:
        self._unreported, self._next_report = False, self._clock.now + REPORT_EVERY
        self._report(self.last_topic, self.last_cause)

    def _report(self, topic: str | None, cause: str) -> None:
        self._context.emit(MessageRejected(self._rule.name, topic, cause, self.rejections))


def _on(topic: str | None) -> str:
    return f" on {topic[:300]!r}" if topic else ""
