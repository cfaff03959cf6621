"""All the inputs of one stream: from their samples to whole readings, and which of them is silent."""

import math
from typing import Final

from priorwatch.core.state import Layout, Stateful
from priorwatch.engine.clock import Clock
from priorwatch.engine.decode.decoder import BAD, LATE
from priorwatch.engine.decode.source import INVALID, UNWANTED, Sample
from priorwatch.engine.inputs.assembly import Assembly
from priorwatch.engine.inputs.input import CACHED, NO_RATE, Input
from priorwatch.engine.inputs.silence import AUTO, SilenceDetector
from priorwatch.engine.inputs.unread import Unread
from priorwatch.engine.messages import Arrival
from priorwatch.engine.rule import PASSING, Rule

# Why a sample was skipped.
WAITING: Final = "waiting for other channels"
REJECTED: Final = "rejected"

OVERDUE: Final = 1.25
"""A reading is overdue after so many of its usual gaps."""

_UNREADABLE: Final = frozenset([REJECTED, INVALID, BAD, CACHED, LATE, UNWANTED])


class Intake(Stateful):
    layout = Layout("intake", 1, "inputs heard _assembly")

    def __init__(self, rule: Rule, clock: Clock) -> None:
        self.inputs = [
            Input(source, SilenceDetector(rule.silent_after, clock.now, source.on_change)) for source in rule.sources
        ]
        self.heard = 0  # How many samples it has had, up to PASSING.
        self.skip = ""  # Why the last one gave no reading.
        self.unread: Unread | None = None  # What has come since its last reading, if anything has.
        self._mixes = False  # Whether such messages have come between its readings before.
        self._assembly = Assembly(rule.held) if rule.vector else None
        self._all_held = all(rule.held)
        self._may_be_will = rule.silent_after == AUTO and rule.sources[0].words is not None
        self._clock = clock

    def take(
        self, index: int, sample: Sample, arrival: Arrival, message: int, partial: bool
    ) -> list[float | None] | None:
        """Return the reading that this sample completes, if it does. `message` is a serial number."""
        source, clock = self.inputs[index], self._clock
        source.heard_on(arrival.origin())
        self.heard = min(self.heard + 1, PASSING)
        skip = self.skip = sample.skip or source.admit(sample, message, clock, arrival.delayed)
        if skip and skip in _UNREADABLE:
            source.silence.hear_unreadable(clock.now, faulty=skip != UNWANTED and skip != LATE)
            if sample.skip and skip != UNWANTED:
                self.note_unread(index, sample)
            if skip == BAD:
                source.withdraw(clock.now)
            return None
        if self.unread is not None:
            self.unread, self._mixes = None, self._mixes or source.silence.ever_heard
        values = None if skip else source.values(sample)
        if values is None:
            self.skip = skip or NO_RATE
        elif self._assembly is not None:
            values = self._assembly.add(self.inputs, index, values, partial, clock.now)
            self.skip = WAITING if values is None else ""
        if self.skip != WAITING or len(self.inputs) > 1:  # One dead channel of a message is no sign of life.
            source.silence.beat(clock.now, clock.wall())
        return values

    def note_unread(self, index: int, sample: Sample) -> None:
        self.unread = self.unread or Unread()
        self.unread.note(self.inputs[index].source, sample, self._clock.wall())

    def is_arriving(self, unread: Unread) -> bool:
        """Whether such messages still come, and come in place of readings and not merely between them."""
        clock, silences = self._clock, [source.silence for source in self.inputs]
        if self._mixes and all(clock.now - silence.heard < OVERDUE * silence.pace.usual() for silence in silences):
            return False
        return clock.wall() - unread.time < max([silence.patience() for silence in silences])

    def _is_held(self, source: Input) -> bool:
        """Whether other inputs, or the broker, show that the stream is alive while this one has nothing new to say."""
        return (source.source.on_change and not self._all_held) or (self._may_be_will and source.is_will())

    def due(self) -> float:
        """When its silence will next be different, on the listening clock."""
        due = math.inf
        for source in self.inputs:
            due = min(due, source.silence.due(self._clock.now, self._is_held(source)))
        return due

    def check(self) -> None:
        for source in self.inputs:
            source.silence.check(self._clock.now, self._is_held(source))

    def quiet_input(self) -> Input | None:
        quiet = None
        for source in self.inputs:
            if source.silence.silent:
                quiet = source
        return quiet

    def where(self, quiet: Input) -> str:
        """The topic or the fields that are silent, where the stream has several."""
        if len(self.inputs) > 1:
            return quiet.topic or quiet.source.filter.text
        missing = self._assembly.missing() if self._assembly else []
        return ", ".join([quiet.source.values[i].text for i in missing][:8])

    def silent_from(self) -> float:
        """When even its latest input is silent, on the listening clock."""
        return max([source.silence.heard + source.silence.patience() for source in self.inputs])

    def last_heard(self) -> float | None:
        """The wall time of its last sign of life."""
        return max([source.silence.last_heard(self._clock.away) or 0.0 for source in self.inputs]) or None
