"""A document's records as samples, with their streams' names and their times."""

import math
from typing import Any, Final

from priorwatch.engine.decode.decoder import MOST_RECORDS
from priorwatch.engine.decode.numbers import excerpt
from priorwatch.engine.decode.source import ABSENT, EMPTY, Sample
from priorwatch.engine.decode.times import Zone
from priorwatch.engine.inputs.intake import REJECTED
from priorwatch.engine.messages import Arrival, Rejected
from priorwatch.engine.rule import Rule
from priorwatch.engine.stats import MonitorStats
from priorwatch.engine.watched import WatchedStream

AHEAD: Final = 300.0
BEHIND: Final = 365.25 * 86400


class Sampler:
    """It tells one monitor's `stats`, and its `streams`, of whatever is no reading."""

    def __init__(self, rule: Rule, zone: Zone, stats: MonitorStats, streams: dict[str, WatchedStream]) -> None:
        self.stats = stats
        self._rule = rule
        self._zone = zone
        self._streams = streams

    def read(self, index: int, name: str, document: Any, arrival: Arrival) -> list[Sample | None]:
        """For each record, what it says of a stream, if only that it cannot be read, or else None."""
        source = self._rule.sources[index]
        records = source.records(document)
        if len(records) > MOST_RECORDS:
            self.stats.reject(arrival.origin(), f"over {MOST_RECORDS} records in one message")
            return []
        if not records:
            self.stats.skip(ABSENT if isinstance(document, dict) else EMPTY)
            self.stats.note_fields(document)
        if len(records) == 1 and not source.by_position:
            return [self._sample(index, name, records[0], arrival)]
        samples = [self._sample(index, source.name_at(name, i), record, arrival) for i, record in enumerate(records)]
        if source.by_position:
            for sample in samples:
                if sample is not None:
                    sample.among = len(records)
        return samples

    def _sample(self, index: int, name: str, record: Any, arrival: Arrival) -> Sample | None:
        source, stream = self._rule.sources[index], name
        try:
            stream = source.stream_name(record, name)
            sample = source.sample(record, stream)
        except Rejected as cause:
            self.stats.reject(arrival.origin(), str(cause))
            nameless = source.ids and stream == name and name not in self._streams
            sample = Sample(record, stream, [], REJECTED, str(cause))
            sample.time = arrival.time
            return None if nameless else sample
        sample.time = arrival.time
        if sample.skip == ABSENT:
            self.stats.note_fields(record)
            if stream not in self._streams:
                self.stats.note_miss(stream, arrival.origin(), record)
        if sample.skip in (ABSENT, EMPTY):
            self.stats.skip(sample.skip)
            if not arrival.retain and stream in self._streams:
                self._streams[stream].intake.note_unread(index, sample)
            if not self._rule.given:
                return None
        if sample.skip and self._rule.given and source.time is not None and (field := source.time.find(record)):
            self.stamp(sample, field, arrival)  # Its record may hold a signal.
        if not sample.skip:
            if source.ids and stream == name:
                self.stats.no_id(arrival.origin())
            if source.time is not None:
                self.stamp(sample, source.time.find(record), arrival)
            if len(self._rule.sources) == 1:
                self.stats.note_record(stream, record, sample.time)
        return sample

    def stamp(self, sample: Sample, field: Any, arrival: Arrival) -> None:
        time = self._zone.timestamp(field, arrival.time)
        if -BEHIND <= time - arrival.time <= AHEAD:
            sample.time, sample.stamped = time, True
        elif math.isnan(time):
            shown = excerpt(field) if isinstance(field, str) else "no timestamp"
            self.stats.bad_clock(arrival.origin(), "absent" if field is None else f"unreadable ({shown})")
        else:
            fault = "over 5 minutes ahead" if time > arrival.time else "over a year behind"
            self.stats.bad_clock(arrival.origin(), fault)
