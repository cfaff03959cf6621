"""One input of one stream: which of its samples are new readings."""

import math
from typing import Any, Final

from mypy_extensions import mypyc_attr

from priorwatch.core.models.base import FLICKER, NOISE
from priorwatch.core.state import Layout, Saved, Stateful
from priorwatch.engine.clock import Clock
from priorwatch.engine.decode.decoder import LATE
from priorwatch.engine.decode.source import UNWANTED, Sample, Source
from priorwatch.engine.inputs.counter import Counter
from priorwatch.engine.inputs.lateness import Lateness
from priorwatch.engine.inputs.positions import MOST_SENSORS, Positions
from priorwatch.engine.inputs.silence import SilenceDetector

# Why a sample was skipped.
RETAINED: Final = "retained replay"
REPEAT: Final = "repeat"
CACHED: Final = "repeat of one time and value"
QUEUED: Final = "counter queued with no time"
NO_RATE: Final = "counter start or reset"

GRACE: Final = 180.0
"""How long a sensor is given to take a reading back, beyond the time at which its next one is due."""

SOON: Final = 1200.0

MISSED: Final = 4.0
"""A reading that may be mere noise is believed only after this many usual gaps with no other."""

LEAP: Final = 4.0
"""A timestamp that advances this many times further than the last one did may be wrong, unless time has too."""

LONGEST_SLIP: Final = 5
"""It is known to have been wrong if, within so many readings, the timestamps go on from where they were before it."""

CLOCKS_DIFFER: Final = 5.0
"""Seconds by which a timestamp that is right may be off."""


@mypyc_attr(acyclic=True)
class Input(Stateful):
    layout = Layout(
        "input",
        2,
        "silence topic _values _time _is_change _stamp _stamp_gap _leapt_from _leapt_to _slip _lateness _counters "
        "_positions",
    )

    def __init__(self, source: Source, silence: SilenceDetector) -> None:
        self.source = source
        self.silence = silence
        self.topic: str | None = None  # The first that it was heard on.
        self._values: list[float | None] = []  # The last reading,
        self._time = -math.inf  # its time,
        self._is_change = False  # whether it differed from the one before,
        self._message = 0  # and the serial number of the message that brought it.
        self._stamp = -math.inf  # The last time that the sender itself gave,
        self._stamp_gap = math.inf  # and how far that was from the one before.
        self._leapt_from = self._leapt_to = 0.0  # The times that would show its last leap to be wrong,
        self._slip = 0  # and for how many more readings they may come.
        self._lateness: Lateness | None = None
        self._late_message = 0
        self._positions: Positions | None = None
        self._counters = tuple([Counter(source.rate) for _ in source.values if source.rate])

    def heard_on(self, topic: str | None) -> None:
        self.topic = self.topic or topic

    def admit(self, sample: Sample, message: int, clock: Clock, delayed: bool) -> str:
        """Why this sample is no new reading, or "" if it is one."""
        if sample.is_stored:
            return LATE
        if sample.stamped and self._is_late(sample.time, message, clock.now):
            return LATE
        self._lateness = None
        timeless = delayed and not sample.stamped  # Nothing says when it was taken.
        if timeless and any(counter.has_started() for counter in self._counters):
            return QUEUED  # The next rate spans the whole delay, so no count is lost.
        is_same = sample.values == self._values
        if is_same and not timeless:
            if sample.stamped and sample.time == self._stamp and message != self._message:
                return REPEAT if self.source.on_change else CACHED
            if self.source.repeat_window and 0.0 <= sample.time - self._time <= self.source.repeat_window:
                return REPEAT
        self._is_change = not is_same
        self._values, self._time, self._message = sample.values, sample.time, message
        if sample.stamped and sample.time != self._stamp:
            self._note_stamp(sample.time, clock)
        return ""

    def _is_late(self, stamp: float, message: int, now: float) -> bool:
        if stamp >= self._stamp or (self._slip > 0 and self._leapt_from < stamp < self._leapt_to):
            return False
        self._slip = 0
        is_first, self._late_message = message != self._late_message, message
        if self._lateness is None:
            self._lateness = Lateness(stamp, now)
        return not (is_first and self._lateness.is_clock_step(stamp, now))

    def _note_stamp(self, stamp: float, clock: Clock) -> None:
        gap, usual = stamp - self._stamp, self._stamp_gap
        self._slip = 0 if gap < 0.0 else max(0, self._slip - 1)
        if 0.0 <= gap < math.inf:
            is_present = -CLOCKS_DIFFER <= clock.wall() - stamp <= CLOCKS_DIFFER + min(usual, gap / LEAP)
            has_passed = gap <= 2.0 * (clock.now - self.silence.heard)
            if (gap > LEAP * usual or usual == math.inf) and not (is_present or has_passed):
                self._leapt_from, self._slip = self._stamp, LONGEST_SLIP
                self._leapt_to = min(stamp, self._stamp + (LONGEST_SLIP + 1.5) * usual)
            self._stamp_gap = gap
        self._stamp = stamp

    def values(self, sample: Sample) -> list[float | None] | None:
        """What an admitted sample gives to be judged: for a counter, its rates, or None if it has none yet."""
        if not self._counters:
            return sample.values
        rates = [counter.rate(sample.values[i], sample.time) for i, counter in enumerate(self._counters)]
        return None if rates.count(None) == len(rates) else rates

    def rates_while_quiet(self, idle: float) -> list[float | None]:
        """The most that a counter which reports each change can be running at. Empty for any other input."""
        return [counter.most_while_quiet(idle) for counter in self._counters if self.source.on_change]

    def merges_sensors(self, samples: list[Sample | None]) -> bool:
        """Take what each record of one message gave, where nothing names them. Are they of several sensors?"""
        if len(samples) > MOST_SENSORS:
            return False
        given = [sample for sample in samples if sample is not None]
        if len({sample.time for sample in given}) > 1 or any(sample.skip == UNWANTED for sample in given):
            return False
        self._positions = self._positions or Positions()
        return self._positions.are_sensors([None if one is None or one.skip else one.values[0] for one in samples])

    def has_shifted(self, length: int) -> bool:
        """Take the length of an array in which a position names this stream. May another sensor have that position?"""
        self._positions = self._positions or Positions()
        return self._positions.has_shrunk(length)

    def is_will(self) -> bool:
        """Whether it is a last will, of which only changes are sent. One that repeats on a beat is a heartbeat."""
        return self.source.is_will and (self._is_change or not self.silence.pace.is_regular())

    def withdraw(self, now: float) -> None:
        """Its last reading no longer stands. Unless another comes soon, it is unreadable."""
        self.silence.withdraw(now, now + GRACE)

    def is_news(self, sample: Sample, in_doubt: bool) -> bool:
        """Whether a retained message is one that was not seen before, or confirms a value that is `in_doubt`."""
        if sample.stamped and sample.time > max(self._stamp, self._time):
            return True
        if sample.stamped and sample.time < self._stamp:
            return False
        return self.source.keeps_value and (in_doubt or sample.values != self._values)

    def grace(self, explanation: str) -> float:
        """How long the last reading must stand to be believed, given what the model made of it."""
        pace, reports = self.silence.pace, self.source.reports
        if self.source.on_change:
            return GRACE
        on_beat = reports == "regular" or (pace.is_regular() and not pace.came_early())
        if explanation == NOISE or (explanation == FLICKER and on_beat):
            return GRACE + MISSED * pace.usual()
        if on_beat:
            return GRACE + 1.25 * pace.usual()
        longest = self.silence.longest_gap()  # Even with no beat, the next reading may be sure to come soon.
        return GRACE + (longest if not pace.is_regular() and longest <= min(2.0 * pace.mean, SOON) else 0.0)

    def blank(self, field: str) -> Stateful | None:
        return Lateness(0.0, 0.0) if field == "lateness" else Positions() if field == "positions" else None

    def upgrade(self, saved: Saved) -> dict[str, Any]:
        return {field: value for field, value in saved.fields.items() if field != "late_since"}
