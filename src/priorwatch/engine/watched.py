"""One stream as the engine sees it: its inputs, its maths, its timers and the state that it shows."""

import math
from typing import Any, Final

from priorwatch.core.stream import Decision
from priorwatch.core.tape import Tape
from priorwatch.engine.clock import Clock, Timed
from priorwatch.engine.inputs.assembly import Assembly
from priorwatch.engine.inputs.input import Input, persist_values
from priorwatch.engine.inputs.silence import SilenceDetector
from priorwatch.engine.messages import Outputs
from priorwatch.engine.output import sentences
from priorwatch.engine.output.mqtt import Publisher
from priorwatch.engine.rule import Rule

LEARNING: Final = "learning"
OK: Final = "ok"
ALARM: Final = "alarm"
SILENT: Final = "silent"


class WatchedStream(Timed):
    def __init__(self, rule: Rule, name: str, clock: Clock, outputs: Outputs) -> None:
        super().__init__()
        self.rule = rule
        self.name = name
        self.stream = rule.new_stream()
        self.feeds = [Input(source, SilenceDetector(rule.silent_after, clock.now)) for source in rule.sources]
        self.assembly = Assembly(rule.channels) if rule.vector else None
        self.publisher = Publisher(rule, name, self.stream, outputs)
        self.unsaved = True
        self._clock = clock
        # The last reading.
        self.values: list[float | None] = []
        self.time = 0.0
        self.p_h1: float | None = None
        self._lag = 0.0  # From its own time to the listening clock.
        self._reason = ""  # Of the last reading that was decided H1.
        # What the alarm topic last said; "" before it has said anything.
        self.state = ""
        self.silent = False

    def value(self) -> Any:
        return None if not self.values else self.values if self.rule.vector else self.values[0]

    def judge(self, values: list[float | None], time: float, utc_offset: float, qos: int) -> Decision:
        """Take in a reading, and publish what follows from it."""
        self.values, self.time, self._lag = values, time, self._clock.now - time
        value = self.value()
        decision = self.stream.update(value, time, utc_offset)
        self.p_h1 = decision.p_h1
        self._reason = decision.reason or self._reason
        self.publisher.reading(value, decision, time, qos)
        self.settle(time, decision.accepted)
        return decision

    def accept(self) -> bool:
        accepted = self.stream.accept()
        self.settle(self._clock.wall(), accepted)
        return accepted

    def due(self) -> float:
        due = self.stream.alarm.due() + self._lag
        for feed in self.feeds:
            due = min(due, feed.pulse.due())
        return due

    def expire(self) -> None:
        alarm, now = self.stream.alarm, self._clock.now
        if alarm.due() + self._lag <= now:
            alarm.advance(alarm.due())
        for feed in self.feeds:
            if feed.pulse.due() <= now:
                feed.pulse.silent = True
        self.settle(self._clock.wall())

    def settle(self, time: float, accepted: bool = False) -> None:
        """After any change: set the timer, and publish the state if it is new."""
        self.unsaved = True
        self._clock.schedule(self)
        quiet: Input | None = None
        for feed in self.feeds:
            if feed.pulse.silent:
                quiet = feed
        silent = quiet is not None
        state = ALARM if self.stream.alarm.on else SILENT if silent else LEARNING if self.p_h1 is None else OK
        if (state == self.state and silent == self.silent) or not (self.state or silent or self.values):
            return

        label, value = self.publisher.label, sentences.values(self.values, self.rule.unit)
        reason: str | None = None
        if quiet is not None:
            waited = self._clock.now - quiet.pulse.heard
            reason, message = SILENT, sentences.silent(label, value, waited, self._where(quiet))
        elif state == ALARM:
            test, unit, reason = self.stream.test, self.rule.unit, self._reason
            message = sentences.alarm(
                label, value, test.finding(self.stream.model, unit), self._reason, test.expected(unit)
            )
        elif accepted:
            reason, message = "accepted", sentences.accepted(label, value)
        elif state == LEARNING:
            message = sentences.learning(label, value)
        else:
            message = sentences.ok(label, value, recovered=self.state in (ALARM, SILENT))
        noteworthy = state in (ALARM, SILENT) or self.state in (ALARM, SILENT)
        self.state, self.silent = state, silent
        self.publisher.alarm(state, self.value(), self.p_h1, reason, message, time, noteworthy)

    def _where(self, quiet: Input) -> str:
        """The topic or the fields that are silent, where the stream has several."""
        if len(self.feeds) > 1:
            return quiet.topic or quiet.source.filter.text
        return ", ".join([quiet.source.values[i].text for i in self.assembly.missing()][:8]) if self.assembly else ""

    def postpone(self, seconds: float) -> None:
        self._lag += seconds
        for feed in self.feeds:
            feed.pulse.heard += seconds

    def retire(self) -> None:
        """Stop its timer and clear its retained messages."""
        self.scheduled = math.inf
        self.publisher.clear()

    def persist(self, tape: Tape) -> None:
        for feed in self.feeds:
            feed.persist(tape)
        if self.assembly is not None:
            self.assembly.persist(tape)
        self.publisher.persist(tape)
        self.values = persist_values(tape, self.values)
        self.time = tape.number(self.time)
        self.p_h1 = persist_values(tape, [self.p_h1])[0]
        self._lag = tape.number(self._lag)
        self._reason = tape.text(self._reason)
        self.state = tape.text(self.state)
        self.silent = tape.flag(self.silent)
        self.stream.persist(tape)
