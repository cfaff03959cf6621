"""The last value that one sensor gave."""

import math
from typing import Final

from mypy_extensions import mypyc_attr

from priorwatch.core.state import Layout, Stateful
from priorwatch.core.times import DAY
from priorwatch.engine.clock import Clock
from priorwatch.engine.decode.source import Sample, Source
from priorwatch.engine.inputs.input import Input
from priorwatch.engine.inputs.silence import SilenceDetector
from priorwatch.engine.messages import Arrival

SAME_TIME: Final = 600.0
"""Two senders' clocks may be this far apart, and their readings are still compared."""

GONE_AFTER: Final = 30 * DAY
"""A sensor that has been silent for so long is dropped. If it comes back, it is new."""


@mypyc_attr(acyclic=True)
class Latest(Stateful):
    """It admits samples as a stream's input does, so late ones and repeats are left out, and counters give rates."""

    layout = Layout("latest", 1, "input value stamp")

    def __init__(self, source: Source, silent_after: float, now: float) -> None:
        self.input = Input(source, SilenceDetector(silent_after, now, source.on_change))
        self.value = math.nan  # NaN while it is unknown.
        self.stamp = math.nan  # The sender's own time for it, if it gave one.

    def admit(self, sample: Sample, arrival: Arrival, message: int, clock: Clock) -> float | None:
        """The new value that a readable sample gives, if any. `message` is a serial number."""
        source = self.input
        if arrival.retain and source.silence.ever_heard and not source.is_news(sample, math.isnan(self.value)):
            return None
        if source.admit(sample, message, clock, arrival.delayed):
            return None
        source.silence.beat(clock.now, clock.wall())
        values = source.values(sample)
        return None if values is None else values[0]

    def hold(self, value: float, sample: Sample) -> None:
        self.value, self.stamp = value, sample.time if sample.stamped else math.nan

    def withdraw(self) -> None:
        self.value = math.nan

    def silent_at(self, now: float, held: bool) -> float:
        """When its value ceases to count, on the listening clock. One that is `held` may say nothing for ever."""
        return -math.inf if math.isnan(self.value) else self.input.silence.due(now, held)

    def is_gone(self, now: float, held: bool) -> bool:
        return now - self.input.silence.heard > GONE_AFTER and self.silent_at(now, held) <= now
