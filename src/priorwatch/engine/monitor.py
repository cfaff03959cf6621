"""One rule at work: a document's records become readings of its streams."""

import math
from typing import Any, Final

from priorwatch.core.state import Saved, restore
from priorwatch.engine.commands import Command, Forget
from priorwatch.engine.context import Context
from priorwatch.engine.decode.numbers import excerpt
from priorwatch.engine.decode.source import ABSENT, EMPTY, UNWANTED, Sample, Source
from priorwatch.engine.inputs.input import RETAINED
from priorwatch.engine.messages import Arrival, Rejected
from priorwatch.engine.routing.topics import check_name, is_name
from priorwatch.engine.rule import Rule
from priorwatch.engine.stats import MonitorStats
from priorwatch.engine.watched import WatchedStream

AHEAD: Final = 300.0
BEHIND: Final = 365.25 * 86400
MOST_RECORDS: Final = 50_000


class Monitor:
    def __init__(self, rule: Rule, context: Context) -> None:
        self.rule = rule
        self.stats = MonitorStats(rule, context)
        self.streams: dict[str, WatchedStream] = {}
        self._reserved: set[str] = set()
        self._context = context
        self._messages = 0

    def start(self) -> None:
        """Count afresh, and make the streams that are expected."""
        self.stats.stop()
        self.stats = MonitorStats(self.rule, self._context)
        self.stats.start()
        for name in sorted(self.rule.expected):
            if name not in self.streams and name not in self._reserved:
                self._add(name)

    def read(self, index: int, name: str, document: Any, arrival: Arrival) -> bool:
        """Take a document from one input, whose topic gives this name. Return whether it touched a stream."""
        source = self.rule.sources[index]
        self._messages += 1
        samples = self._samples(source, name, document, arrival)
        if len(samples) > 1:
            samples.sort(key=_time_of)
        for sample in samples:
            try:
                skip = self._take(index, sample, arrival)
            except Rejected as cause:
                self.stats.reject(arrival.origin(), str(cause))
                continue
            if skip:
                self.stats.skip(skip)
        return bool(samples)

    def _samples(self, source: Source, name: str, document: Any, arrival: Arrival) -> list[Sample]:
        """The records that are readings or signs of life, with their times."""
        records = source.records(document)
        if len(records) > MOST_RECORDS:
            self.stats.reject(arrival.origin(), f"over {MOST_RECORDS} records in one message")
            return []
        if not records:
            self.stats.skip(ABSENT if isinstance(document, dict) else EMPTY)
            self.stats.note_fields(document)
        samples = []
        for record in records:
            try:
                sample = source.sample(record, name)
            except Rejected as cause:
                self.stats.reject(arrival.origin(), str(cause))
                continue
            sample.time = arrival.time
            if sample.skip and sample.skip != UNWANTED:
                self.stats.skip(sample.skip)
                if sample.skip == ABSENT:
                    self.stats.note_fields(record)
                    if sample.stream not in self.streams:
                        self.stats.note_miss(sample.stream, arrival.origin(), record)
                continue
            if source.ids and sample.stream == name and not sample.skip:
                self.stats.no_id(arrival.origin())
            if source.time is not None and not sample.skip:
                self._stamp(sample, source.time.find(record), arrival)
            if not sample.skip and len(self.rule.sources) == 1:
                self.stats.note_record(sample.stream, record, sample.time)
            samples.append(sample)
        return samples

    def _stamp(self, sample: Sample, field: Any, arrival: Arrival) -> None:
        time = self._context.zone.timestamp(field, arrival.time)
        if -BEHIND <= time - arrival.time <= AHEAD:
            sample.time, sample.stamped = time, True
        elif math.isnan(time):
            shown = excerpt(field) if isinstance(field, str) else "no timestamp"
            self.stats.bad_clock(arrival.origin(), "absent" if field is None else f"unreadable ({shown})")
        else:
            fault = "over 5 minutes ahead" if time > arrival.time else "over a year behind"
            self.stats.bad_clock(arrival.origin(), fault)

    def _take(self, index: int, sample: Sample, arrival: Arrival) -> str:
        """Give a sample to its stream. Return why it was skipped, or ""."""
        stream = self.streams.get(sample.stream)
        if arrival.retain and not (sample.stamped if stream is None else stream.inputs[index].is_news(sample)):
            return RETAINED
        if stream is None:
            if sample.skip or sample.stream in self._reserved:
                return sample.skip
            stream = self._add(sample.stream)
        skip = stream.take(index, sample, arrival, self._messages)
        if not skip:
            self.stats.count_reading()
        return skip

    def _add(self, name: str) -> WatchedStream:
        check_name(name)
        if len(self.streams) + len(self._reserved) >= self.rule.max_streams and name not in self.rule.expected:
            self._context.note_refusal(self.rule.name)
            raise Rejected(f"a new stream, but the monitor has its max_streams of {self.rule.max_streams}")
        stream = self.streams[name] = WatchedStream(self.rule, name, self._context)
        self._context.note_change(stream.id.label)
        stream.start()
        return stream

    def declare_dead(self, name_prefix: str) -> None:
        """The streams of this name, or beneath it, are silent from now on."""
        for name, stream in self.streams.items():
            if not name_prefix or name == name_prefix or name.startswith(f"{name_prefix}/"):
                for source in stream.inputs:
                    source.silence.silent = True
                stream._review(self._context.clock.wall())

    def command(self, name: str, command: Command, topic: str) -> None:
        stream = self.streams.get(name)
        if stream is None:
            self.stats.reject(topic, f"there is no stream named {excerpt(name)}")
            if isinstance(command, Forget) and is_name(name):  # A restored backup may have left its alarm behind.
                WatchedStream(self.rule, name, self._context).remove()
        elif isinstance(command, Forget):
            self.streams.pop(name).remove()
            if name in self.rule.expected:
                self._add(name)
        elif not stream.accept():
            self.stats.reject(topic, "only an anomaly test can accept what a sensor does as normal")

    def reserve(self, name: str) -> None:
        """Leave this stream alone until it is restored: what was saved of it already holds the messages to come."""
        self._reserved.add(name)

    def restore(self, name: str, saved: Saved, unwatched: float = 0.0) -> None:
        """Bring back a saved stream, unless the rule no longer wants it. It was `unwatched` for so many seconds."""
        self._reserved.discard(name)
        stream = WatchedStream(self.rule, name, self._context)
        restore(stream, saved)
        if unwatched > 0.0:
            stream.postpone(unwatched)
        topics = [(source.source, source.topic) for source in stream.inputs if source.topic]
        if any(source.excludes(topic.split("/")) for source, topic in topics) or not (
            topics or name in self.rule.expected
        ):
            stream.discard()
        else:
            self.streams[name] = stream
            stream.start()


def _time_of(sample: Sample) -> float:
    return sample.time
