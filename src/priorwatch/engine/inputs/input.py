"""One input of one stream: which of its samples are new readings."""

import math
from typing import Final

from priorwatch.core.state import Layout, Stateful
from priorwatch.engine.decode.source import Sample, Source
from priorwatch.engine.inputs.counter import Counter
from priorwatch.engine.inputs.silence import SilenceDetector

# Why a sample was skipped.
RETAINED: Final = "retained replay"
REPEAT: Final = "repeat"
LATE: Final = "late"
QUEUED: Final = "counter queued with no time"
NO_RATE: Final = "counter start or reset"

STEPPED_BACK: Final = 60.0
"""When only late readings have come for this long, it is the sender's clock that moved."""


class Input(Stateful):
    layout = Layout("input", 1, "silence topic _values _time _stamp _late_since _counters")

    def __init__(self, source: Source, silence: SilenceDetector) -> None:
        self.source = source
        self.silence = silence
        self.topic: str | None = None  # The first that it was heard on.
        self._values: list[float | None] = []  # The last reading,
        self._time = -math.inf  # its time,
        self._message = 0  # and the serial number of the message that brought it.
        self._stamp = -math.inf  # The last time that the sender itself gave.
        self._late_since = math.inf
        self._counters = [Counter(source.rate) for _ in source.values if source.rate]

    def heard_on(self, topic: str | None) -> None:
        self.topic = self.topic or topic

    def admit(self, sample: Sample, message: int, now: float, delayed: bool) -> str:
        """Why this sample is no new reading, or "" if it is one."""
        if sample.stamped and sample.time < self._stamp:
            self._late_since = min(self._late_since, now)
            if now - self._late_since < STEPPED_BACK:
                return LATE
        self._late_since = math.inf
        timeless = delayed and not sample.stamped  # Nothing says when it was taken.
        if timeless and any(counter.has_started() for counter in self._counters):
            return QUEUED  # The next rate spans the whole delay, so no count is lost.
        if sample.values == self._values and not timeless:
            if sample.stamped and sample.time == self._stamp and message != self._message:
                return REPEAT
            if self.source.repeat_window and 0.0 <= sample.time - self._time <= self.source.repeat_window:
                return REPEAT
        self._values, self._time, self._message = sample.values, sample.time, message
        if sample.stamped:
            self._stamp = sample.time
        return ""

    def values(self, sample: Sample) -> list[float | None] | None:
        """What an admitted sample gives to be judged: for a counter, its rates, or None if it has none yet."""
        if not self._counters:
            return sample.values
        rates = [counter.rate(sample.values[i], sample.time) for i, counter in enumerate(self._counters)]
        return None if rates.count(None) == len(rates) else rates

    def is_news(self, sample: Sample) -> bool:
        """Whether a retained message is provably one that was not seen before."""
        return sample.stamped and sample.time > max(self._stamp, self._time)
