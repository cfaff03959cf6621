"""One rule at work: a document's records become readings of its streams."""

import math
from collections.abc import Callable
from typing import Any, Final

from priorwatch.core.stream import Decision
from priorwatch.core.tape import Tape
from priorwatch.engine.clock import Clock
from priorwatch.engine.decode.numbers import excerpt
from priorwatch.engine.decode.source import ABSENT, EMPTY, UNWANTED, Sample, Source
from priorwatch.engine.decode.times import Zone
from priorwatch.engine.inputs.input import RETAINED
from priorwatch.engine.messages import Message, Outputs, Rejected
from priorwatch.engine.routing.topics import check_name, is_name
from priorwatch.engine.rule import Rule
from priorwatch.engine.stats import MonitorStats
from priorwatch.engine.watched import WatchedStream

AHEAD: Final = 300.0
BEHIND: Final = 365.25 * 86400
MOST_RECORDS: Final = 50_000
WAITING: Final = "waiting for other channels"

Observer = Callable[[WatchedStream, Decision, Any], None]
"""Is told of each reading once it is judged, and of the record that it came in."""


class Monitor:
    def __init__(self, rule: Rule, zone: Zone, clock: Clock, outputs: Outputs) -> None:
        self.rule = rule
        self.stats = MonitorStats(rule, clock, outputs)
        self.streams: dict[str, WatchedStream] = {}
        self.forgotten: set[str] = set()  # Streams whose saved state is to be deleted.
        self.awaited: set[str] = set()  # Streams to leave alone: they will be restored as of a later moment.
        self.observer: Observer | None = None
        self._zone = zone
        self._clock = clock
        self._outputs = outputs
        self._messages = 0

    def start(self) -> None:
        self.stats.scheduled = math.inf
        self.stats = MonitorStats(self.rule, self._clock, self._outputs)
        self.stats.start()
        for name in sorted(self.rule.expected):
            if name not in self.streams and name not in self.awaited:
                self._add(name)

    def read(self, index: int, name: str, document: Any, message: Message) -> bool:
        """Take a document from one input, whose topic gives this name. Return whether it touched a stream."""
        source = self.rule.sources[index]
        self._messages += 1
        samples = self._samples(source, name, document, message)
        if len(samples) > 1:
            samples.sort(key=_time_of)
        for sample in samples:
            try:
                skip = self._take(index, sample, message)
            except Rejected as cause:
                self.stats.reject(message.topic, str(cause))
                continue
            if skip:
                self.stats.skip(skip)
        return bool(samples)

    def _samples(self, source: Source, name: str, document: Any, message: Message) -> list[Sample]:
        """The records that are readings or signs of life, with their times."""
        records = source.records(document)
        if len(records) > MOST_RECORDS:
            self.stats.reject(message.topic, f"over {MOST_RECORDS} records in one message")
            return []
        if not records:
            self.stats.skip(ABSENT if isinstance(document, dict) else EMPTY)
            self.stats.note_fields(document)
        samples = []
        for record in records:
            try:
                sample = source.sample(record, name)
            except Rejected as cause:
                self.stats.reject(message.topic, str(cause))
                continue
            sample.time = message.time
            if sample.skip and sample.skip != UNWANTED:
                self.stats.skip(sample.skip)
                if sample.skip == ABSENT:
                    self.stats.note_fields(record)
                continue
            if source.ids and sample.stream == name and not sample.skip:
                self.stats.no_id(message.topic)
            if source.time is not None and not sample.skip:
                self._stamp(sample, source.time.find(record), message)
            samples.append(sample)
        return samples

    def _stamp(self, sample: Sample, field: Any, message: Message) -> None:
        time = self._zone.timestamp(field, message.time)
        if -BEHIND <= time - message.time <= AHEAD:
            sample.time, sample.stamped = time, True
        elif math.isnan(time):
            shown = excerpt(field) if isinstance(field, str) else "no timestamp"
            self.stats.bad_clock(message.topic, "absent" if field is None else f"unreadable ({shown})")
        else:
            fault = "over 5 minutes ahead" if time > message.time else "over a year behind"
            self.stats.bad_clock(message.topic, fault)

    def _take(self, index: int, sample: Sample, message: Message) -> str:
        """Give a sample to its stream. Return why it was skipped, or ""."""
        watch = self.streams.get(sample.stream)
        if message.retain and not (sample.stamped if watch is None else watch.feeds[index].is_news(sample)):
            return RETAINED
        if watch is None:
            if sample.skip or sample.stream in self.awaited:
                return sample.skip
            watch = self._add(sample.stream)

        feed, now = watch.feeds[index], self._clock.now
        feed.topic = feed.topic or message.topic
        skip = sample.skip or feed.admit(sample, self._messages, now, message.delayed)
        values: list[float | None] | None = sample.values
        if not skip and watch.assembly is not None:
            values = watch.assembly.add(watch.feeds, index, sample.values, watch.stream.model.takes_partial(), now)
        if values is not None or len(watch.feeds) > 1:  # One dead channel of a message leaves nothing to judge.
            feed.pulse.beat(now)
        if skip or values is None:
            watch.settle(message.time)
            return skip or WAITING

        decision = watch.judge(values, sample.time, self._zone.utc_offset(sample.time), message.qos)
        self.stats.readings += 1
        if self.observer is not None:
            self.observer(watch, decision, sample.record)
        return ""

    def _add(self, name: str) -> WatchedStream:
        check_name(name)
        if len(self.streams) + len(self.awaited) >= self.rule.max_streams and name not in self.rule.expected:
            raise Rejected(f"a new stream, but the monitor has its max_streams of {self.rule.max_streams}")
        watch = self.streams[name] = WatchedStream(self.rule, name, self._clock, self._outputs)
        self._clock.schedule(watch)
        return watch

    def command(self, name: str, message: Message) -> None:
        word = message.payload[:100].decode(errors="replace").strip().strip('"').lower()
        watch = self.streams.get(name)
        if word not in ("accept", "forget"):
            self.stats.reject(message.topic, f"{excerpt(word)} is no command: send accept or forget")
        elif watch is None:
            self.stats.reject(message.topic, f"there is no stream named {excerpt(name)}")
            if word == "forget" and is_name(name):  # A restored backup may have left its alarm on the broker.
                WatchedStream(self.rule, name, self._clock, self._outputs).retire()
        elif word == "forget":
            self.streams.pop(name).retire()
            self.forgotten.add(name)
            if name in self.rule.expected:
                self._add(name)
        elif not watch.accept():
            self.stats.reject(message.topic, "only an anomaly test can accept what a sensor does as normal")

    def restore(self, name: str, saved: bytes, paused: float = 0.0) -> None:
        """Bring back a saved stream, unless the rule no longer wants it. Nobody listened for it while `paused`."""
        self.awaited.discard(name)
        watch = WatchedStream(self.rule, name, self._clock, self._outputs)
        watch.persist(Tape(saved))
        watch.postpone(paused)
        watch.unsaved = paused > 0.0
        heard = [feed for feed in watch.feeds if feed.topic]
        excluded = any(feed.source.excludes(feed.topic.split("/")) for feed in heard)
        if excluded or not (heard or name in self.rule.expected):
            self.forgotten.add(name)
        else:
            self.streams[name] = watch
            self._clock.schedule(watch)


def _time_of(sample: Sample) -> float:
    return sample.time
