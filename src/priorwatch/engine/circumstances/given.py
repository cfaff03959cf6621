"""One of a monitor's `given` signals: its last value for each stream, or for each branch of streams."""

import math
from typing import Any

from priorwatch.core.reading import TRUTHS
from priorwatch.core.state import Reader, Writer
from priorwatch.core.times import DAY
from priorwatch.engine.circumstances.latest import SAME_TIME, Latest
from priorwatch.engine.circumstances.rules import GivenRule
from priorwatch.engine.clock import Clock
from priorwatch.engine.decode.source import ABSENT, UNWANTED, Sample, Source
from priorwatch.engine.messages import Arrival, Rejected
from priorwatch.engine.routing.branches import STEM, Branches, above
from priorwatch.engine.routing.topics import LONGEST_NAME


class Given:
    """It keeps values under `most` names. A name serves the stream that has it, and all the streams beneath it."""

    def __init__(self, rule: GivenRule, most: int, clock: Clock) -> None:
        self.rule = rule
        self._most = most
        self._clock = clock
        self._latest: dict[str, Latest] = {}
        self._branches: Branches | None = None  # Made when it is first needed.
        self._has_stems = False
        self._swept = -math.inf

    def sample(self, source: Source, record: Any, name: str) -> Sample:
        """Read a record, in which a switch is 1 or 0. Raise Rejected if the signal is there and cannot be read."""
        try:
            return source.sample(record, name)
        except Rejected as cause:
            field = source.values[0].find(record)
            if isinstance(field, (bool, str)) and str(field).lower() in TRUTHS:
                return Sample(record, name, [float(TRUTHS[str(field).lower()])], "")
            raise self.unreadable(name, cause) from None

    def unreadable(self, name: str, cause: Rejected) -> Rejected:
        """The signal for this name is unknown from now on. Return the complaint."""
        if name in self._latest:
            self._latest[name].withdraw()
        return Rejected(f"the signal {self.rule.name} cannot be read: {cause}")

    def take_from(self, carrier: Sample, name: str, arrival: Arrival, message: int) -> None:
        """Take what one of the monitor's own records says of the signal. Its topic gives this name."""
        rule, record = self.rule, carrier.record
        if not isinstance(record, (dict, list)):
            return
        if rule.sibling is not None:
            for key, field in rule.sibling.read([record], name):
                self._take_carried(self.sample(rule.source, field, key), carrier, arrival, message)
        elif carrier.skip != UNWANTED:
            key = carrier.stream if not rule.is_apart or rule.source.name_levels()[1] else ""
            self._take_carried(self.sample(rule.column, record, key), carrier, arrival, message)

    def _take_carried(self, sample: Sample, carrier: Sample, arrival: Arrival, message: int) -> None:
        sample.time, sample.stamped = carrier.time, carrier.stamped
        self.take(sample, arrival, message)

    def take(self, sample: Sample, arrival: Arrival, message: int) -> None:
        """`message` is a serial number."""
        latest = self._latest.get(sample.stream)
        if sample.skip:
            if latest is not None and sample.skip not in (ABSENT, UNWANTED):
                latest.withdraw()
            return
        latest = latest or self._enrol(sample.stream)
        if latest is not None and (value := latest.admit(sample, arrival, message, self._clock)) is not None:
            latest.hold(value, sample)

    def value_for(self, reading: Sample) -> float | None:
        """None if it is unknown or silent, or if the reading is from long before it."""
        latest, now, sibling = self._find(reading.stream), self._clock.now, self.rule.sibling
        if sibling is not None and sibling.read([reading.record], ""):
            return None  # A monitor of all a device's records has a stream for the signal itself.
        if latest is None or latest.silent_at(now, self.rule.is_held) <= now:
            return None
        is_later = reading.stamped and latest.stamp - reading.time > SAME_TIME
        return None if is_later and latest.stamp - reading.time > latest.input.silence.pace.usual() else latest.value

    def _find(self, name: str) -> Latest | None:
        if self._has_stems:
            return next((self._latest[key] for key in reversed(above(name)) if key in self._latest), None)
        latest = self._latest.get(name)
        while latest is None and name:
            name = name.rpartition("/")[0]
            latest = self._latest.get(name)
        return latest

    def withdraw_beneath(self, branch: str) -> None:
        if self._branches is None:
            self._branches = Branches(self._latest)
        for name in self._branches.beneath(branch):
            self._latest[name].withdraw()

    def _enrol(self, name: str) -> Latest | None:
        now = self._clock.now
        if now - self._swept >= DAY:
            self._latest = {key: one for key, one in self._latest.items() if not one.is_gone(now, self.rule.is_held)}
            self._swept, self._branches = now, None
        return self._add(name) if len(self._latest) < self._most and len(name) <= LONGEST_NAME else None

    def _add(self, name: str) -> Latest:
        latest = self._latest[name] = Latest(self.rule.source, self.rule.silent_after, self._clock.now)
        self._has_stems = self._has_stems or name.endswith(STEM)
        if self._branches is not None:
            self._branches.add(name)
        return latest

    def saved(self, writer: Writer) -> list[Any]:
        return [{name: writer.dump(latest) for name, latest in self._latest.items()}, self._swept]

    def restore(self, saved: list[Any], reader: Reader) -> None:
        blobs, self._swept = saved
        for name, blob in blobs.items():
            reader.load(self._add(name), blob)
