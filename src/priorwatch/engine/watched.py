"""One stream as the engine runs it: its inputs, its maths, its timer and the status that it announces."""

import math
from typing import Any, Final

from priorwatch.core.state import Layout, Stateful
from priorwatch.core.stream import Decision
from priorwatch.engine.clock import StreamClock, Timer
from priorwatch.engine.context import Context
from priorwatch.engine.decode.source import Sample
from priorwatch.engine.events import ReadingJudged, StateChanged, StreamId, StreamRemoved
from priorwatch.engine.inputs.assembly import Assembly
from priorwatch.engine.inputs.input import NO_RATE, Input
from priorwatch.engine.inputs.silence import SilenceDetector
from priorwatch.engine.lifecycle import ALARM, LEARNING, SILENT, TROUBLE, UNHEARD, Status, next_state
from priorwatch.engine.messages import Arrival
from priorwatch.engine.output import sentences
from priorwatch.engine.rule import Rule

WAITING: Final = "waiting for other channels"


class WatchedStream(Stateful):
    layout = Layout(
        "watched stream", 1, "inputs _assembly maths _elapsed status values time p_h1 _reason _h1 _published"
    )

    def __init__(self, rule: Rule, name: str, context: Context) -> None:
        self.id = StreamId(rule, name)
        self.rule = rule
        self.maths = rule.new_stream()
        now = context.clock.now
        self.inputs = [Input(source, SilenceDetector(rule.silent_after, now)) for source in rule.sources]
        self.status = Status()
        self._assembly = Assembly(rule.channels) if rule.vector else None
        self._context = context
        self._elapsed = StreamClock()
        self._timer = Timer(self._expire)
        # The last reading.
        self.values: list[float | None] = []
        self.time = 0.0
        self.p_h1: float | None = None
        self._reason = ""  # Of the last reading that was decided H1.
        self._h1 = False  # The last decision published,
        self._published = math.nan  # and its time.

    def value(self) -> Any:
        return None if not self.values else self.values if self.rule.vector else self.values[0]

    def take(self, index: int, sample: Sample, arrival: Arrival, message: int) -> str:
        """Take a sample from one input, in the `message` with this serial number. Return why it was skipped, or ""."""
        source, now = self.inputs[index], self._context.clock.now
        source.heard_on(arrival.origin())
        skip = sample.skip or source.admit(sample, message, now, arrival.delayed)
        values = None if skip else source.values(sample)
        if values is None:
            skip = skip or NO_RATE
        elif self._assembly is not None:
            values = self._assembly.add(self.inputs, index, values, self.maths.model.takes_partial(), now)
        if skip or values is not None or len(self.inputs) > 1:  # One dead channel of a message is no sign of life.
            source.silence.beat(now)
        if values is None:
            self._review(arrival.time)
            return skip or WAITING
        self._judge(values, sample, arrival.qos)
        return ""

    def _judge(self, values: list[float | None], sample: Sample, qos: int) -> None:
        context, time = self._context, sample.time
        self.values, self.time = values, time
        elapsed = self._elapsed.read(time, context.clock.now)
        decision = self.maths.update(self.value(), elapsed, time - elapsed + context.zone.utc_offset(time))
        self.p_h1 = decision.p_h1
        self._reason = decision.reason or self._reason
        publishes = decision.h1 != self._h1 or not abs(time - self._published) < self.rule.publish_every
        if publishes:
            self._h1, self._published = decision.h1, time
        if context.detail.readings:
            detail = context.detail
            event = self._judged(decision, sample.record, publishes and detail.posteriors, detail.charts)
            event.qos = min(qos, 1) if publishes else None
            context.emit(event)
        self._review(time, decision.accepted)

    def _judged(self, decision: Decision, record: Any, posterior: bool, chart: bool) -> ReadingJudged:
        model, rule = self.maths.model, self.rule
        event = ReadingJudged(self.id, self.maths.seq, self.time, self.value(), decision, self.maths.alarm.on, record)
        if posterior:
            event.posterior = model.posterior()
        if chart:
            if not rule.has_distance:
                event.observed = model.observed(event.value, rule.subject)
            if not (posterior and rule.publishes_subject):
                event.unknown = model.marginal(rule.subject)
        return event

    def last_reading(self) -> ReadingJudged:
        """The last reading with all that a chart needs, made again from how the stream stands now."""
        return self._judged(self.maths.decision(self._h1, self.p_h1), None, False, True)

    def accept(self) -> bool:
        """Take what the sensor does now as normal. Return whether its test can do that."""
        accepted = self.maths.accept()
        self._review(self._context.clock.wall(), accepted)
        return accepted

    def start(self) -> None:
        """Set its timer going, once it is new or restored."""
        due = self._elapsed.listening_time(self.maths.alarm.due())
        for source in self.inputs:
            due = min(due, source.silence.due())
        self._context.clock.set(self._timer, due)

    def _expire(self) -> None:
        alarm, clock = self.maths.alarm, self._context.clock
        if self._elapsed.listening_time(alarm.due()) <= clock.now:
            alarm.advance(alarm.due())
        for source in self.inputs:
            source.silence.check(clock.now)
        self._review(clock.wall())

    def _review(self, time: float, accepted: bool = False) -> None:
        """After any change: set the timer, take the next step of the life cycle, and announce it if it is news."""
        self._context.note_change(self.id.label)
        self.start()
        before, quiet = self.status, self._quiet_input()
        state = next_state(
            before.state, self.maths.alarm.on, quiet is not None, bool(self.values), self.p_h1 is not None
        )
        if state != UNHEARD and (state != before.state or (quiet is not None) != before.quiet):
            reason, message = self._words(state, quiet, accepted)
            seq = self.maths.seq
            self.status = Status(state, quiet is not None, time, seq, self.value(), self.p_h1, reason, message)
            self._context.emit(StateChanged(self.id, before, self.status))

    def _quiet_input(self) -> Input | None:
        quiet = None
        for source in self.inputs:
            if source.silence.silent:
                quiet = source
        return quiet

    def _words(self, state: str, quiet: Input | None, accepted: bool) -> tuple[str | None, str]:
        """The reason and the sentence for entering this state."""
        label, unit = self.id.label, self.rule.unit
        value = sentences.values(self.values, unit)
        if quiet is not None:
            waited = self._context.clock.now - quiet.silence.heard
            return SILENT, sentences.silent(label, value, waited, self._where(quiet))
        if state == ALARM:
            test = self.maths.test
            if story := test.story(unit):
                return self._reason, f"{label} {story}."
            finding = test.finding(self.maths.model, unit)
            return self._reason, sentences.alarm(label, value, finding, self._reason, test.expected(unit))
        if accepted:
            return "accepted", sentences.accepted(label, value)
        if state == LEARNING:
            return None, sentences.learning(label, value)
        return None, sentences.ok(label, value, recovered=self.status.state in TROUBLE)

    def _where(self, quiet: Input) -> str:
        """The topic or the fields that are silent, where the stream has several."""
        if len(self.inputs) > 1:
            return quiet.topic or quiet.source.filter.text
        missing = self._assembly.missing() if self._assembly else []
        return ", ".join([quiet.source.values[i].text for i in missing][:8])

    def postpone(self, seconds: float) -> None:
        """Nobody listened for this stream for so long, though the engine ran."""
        self._context.note_change(self.id.label)
        self._elapsed.postpone(seconds)
        for source in self.inputs:
            source.silence.postpone(seconds)

    def discard(self) -> None:
        """Stop it for good, and have what was saved of it deleted."""
        self._timer.cancel()
        self._context.note_change(self.id.label)

    def remove(self) -> None:
        """Discard it, and say that it is gone."""
        self.discard()
        self._context.emit(StreamRemoved(self.id, self._context.clock.wall()))
