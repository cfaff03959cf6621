"""One input of one stream: which of its samples are new readings."""

import math
from typing import Final

from priorwatch.core.reading import LARGEST
from priorwatch.core.tape import Tape
from priorwatch.engine.decode.source import Sample, Source
from priorwatch.engine.inputs.silence import SilenceDetector

# Why a sample was skipped.
RETAINED: Final = "retained replay"
REPEAT: Final = "repeat"
LATE: Final = "late"
QUEUED: Final = "counter queued with no time"
NO_RATE: Final = "counter start or reset"

STEPPED_BACK: Final = 60.0
"""When only late readings have come for this long, it is the sender's clock that moved."""


class Input:
    def __init__(self, source: Source, pulse: SilenceDetector) -> None:
        self.source = source
        self.pulse = pulse
        self.topic = ""
        self._values: list[float | None] = []  # The last reading,
        self._time = -math.inf  # its time,
        self._message = 0  # and the serial number of the message that brought it.
        self._stamp = -math.inf  # The last time that the sender itself gave.
        self._late_since = math.inf
        self._counters: list[float | None] = []  # For a rate: each channel's last count, then its time.

    def admit(self, sample: Sample, message: int, now: float, delayed: bool) -> str:
        """Why this sample is no new reading, or "" if it is one. A counter's values become its rates."""
        if sample.stamped and sample.time < self._stamp:
            self._late_since = min(self._late_since, now)
            if now - self._late_since < STEPPED_BACK:
                return LATE
        self._late_since = math.inf
        timeless = delayed and not sample.stamped  # Nothing says when it was taken.
        if timeless and self._counters:
            return QUEUED  # The next rate spans the whole delay, so no count is lost.
        if sample.values == self._values and not timeless:
            if sample.stamped and sample.time == self._stamp and message != self._message:
                return REPEAT
            if self.source.repeat_window and 0.0 <= sample.time - self._time <= self.source.repeat_window:
                return REPEAT
        self._values, self._time, self._message = sample.values, sample.time, message
        if sample.stamped:
            self._stamp = sample.time
        if self.source.rate:
            sample.values = self._rates(sample)
            if all(value is None for value in sample.values):
                return NO_RATE
        return ""

    def is_news(self, sample: Sample) -> bool:
        """Whether a retained message is provably one that was not seen before."""
        return sample.stamped and sample.time > max(self._stamp, self._time)

    def _rates(self, sample: Sample) -> list[float | None]:
        self._counters = self._counters or [None] * (2 * len(sample.values))
        rates: list[float | None] = []
        for i, count in enumerate(sample.values):
            before, then = self._counters[2 * i], self._counters[2 * i + 1]
            rate = None
            if count is not None and sample.time != then:
                if before is not None and then is not None and count >= before and sample.time > then:
                    rate = min((count - before) * self.source.rate / (sample.time - then), LARGEST)
                self._counters[2 * i], self._counters[2 * i + 1] = count, sample.time
            rates.append(rate)
        return rates

    def persist(self, tape: Tape) -> None:
        self.pulse.persist(tape)
        self.topic = tape.text(self.topic)
        self._values = persist_values(tape, self._values)
        self._time = tape.number(self._time)
        self._stamp = tape.number(self._stamp)
        self._late_since = tape.number(self._late_since)
        self._counters = persist_values(tape, self._counters)


def persist_values(tape: Tape, values: list[float | None]) -> list[float | None]:
    numbers = tape.numbers([math.nan if value is None else value for value in values])
    return [None if math.isnan(number) else number for number in numbers]
