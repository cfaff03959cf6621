"""Judging one stream: each reading as it comes, and the last one again as time passes with no other."""

import copy
import math
from typing import Any, Final

from priorwatch.core.models.base import NOISE
from priorwatch.core.reading import Vector
from priorwatch.core.state import Layout, Saved, Stateful
from priorwatch.core.stream import Decision
from priorwatch.engine.circumstances.group import Round
from priorwatch.engine.circumstances.wording import moved_members
from priorwatch.engine.clock import StreamClock
from priorwatch.engine.context import Context
from priorwatch.engine.decode.source import Sample
from priorwatch.engine.events import ReadingHeard, ReadingJudged, StreamId
from priorwatch.engine.inputs.angle import Unwrapper
from priorwatch.engine.inputs.input import GRACE, Input
from priorwatch.engine.inputs.pause import Pause
from priorwatch.engine.inputs.pauses import Pauses
from priorwatch.engine.last_reading import LastReading
from priorwatch.engine.record.chronicle import Chronicle

STOPPED_AFTER: Final = 16.0
"""A counter that reports each change has stopped once it has been quiet for this many times its last gap."""


class Judge(Stateful):
    """Its times are on the stream's own `clock`. `first` is the stream's first input."""

    layout = Layout(
        "judge",
        1,
        "maths last clock _unwrapper _h1 _published _believe_at _idle_at _pause _withheld _withheld_until chronicle",
    )

    def __init__(self, stream: StreamId, first: Input, context: Context) -> None:
        rule = stream.rule
        self.maths = rule.new_stream()
        self.last = LastReading()
        self.clock = StreamClock()
        self.chronicle = Chronicle(stream, context)
        self._stream = stream
        self._first = first
        self._context = context
        self._unwrapper: Unwrapper | None = None
        if rule.wrap:
            self._unwrapper = Unwrapper(rule.wrap, [] if rule.subject == "sd" else rule.example.test.limits())
        self._h1 = False  # The last decision published,
        self._published = math.nan  # and its reading's time.
        self._charted = math.nan
        self._signals: Vector = ()  # What the last reading was compared with.
        self._believe_at = math.inf  # When the last reading will have stood for long enough.
        self._idle_at = math.inf  # When a quiet counter's rate is next to be lowered.
        self._pause = Pauses(rule.pauses) if rule.pauses else None
        self._withheld: LastReading | None = None  # The last reading of a pause, which stands if no other comes,
        self._withheld_until = math.inf  # and when it will be judged.

    def time_of(self, source: Input, sample: Sample, delayed: bool) -> float:
        """Move the clock on to a reading that has just come, and return its time."""
        clock, stamp = self.clock, sample.time if sample.stamped else None
        before, gap_before = clock.time, clock.stamp_gap
        now = clock.time_of(self._context.clock, stamp, source.silence.pace, delayed)
        if now - before <= 1.25 * gap_before and not source.source.on_change:
            self._believe_at = math.inf  # By its timestamp it came when it was due, in time to take the last one back.
        pause, withheld = self._pause, self._withheld
        if withheld is not None and pause is not None and stamp is not None and stamp < pause.end_of(withheld.time):
            self._withheld_until = math.inf  # In a backlog, the pause goes on for as long as the timestamps say.
        return now

    def take(self, source: Input, values: list[float | None], sample: Sample, qos: int) -> Decision | None:
        """Judge the reading that `time_of` was told of, unless the stream is paused."""
        pause, now = self._pause, self.clock.time
        if pause is not None:
            pause.take(sample, now, self._context.clock.wall())
            while pause.due() <= now:
                self._step_pause(pause)
            if pause.withholds(sample):
                self._withheld = LastReading()
                # One that has come late, from a pause that is over, may have others close behind it.
                self._withheld_until = math.inf if pause.active else now + max(self._wait_for_a_reading(), GRACE)
                self._withheld.values, self._withheld.sent, self._withheld.time = values, sample.word, sample.time
                return None
        if source.source.rate and source.source.on_change and len(values) == len(source.source.values):
            self._idle_at = now + max(2.0 * source.silence.gap, GRACE)
        return self._judge(source, values, sample, now, qos)

    def set_aside(self, values: list[float | None], sample: Sample, is_late: bool) -> None:
        """Put a reading on record that is not judged, and change nothing that has been learned."""
        if self._unwrapper is not None and values[0] is not None:
            values = [copy.copy(self._unwrapper).unwrap(values[0])]
        elif sample.word is not None:
            values = [self._stream.rule.example.test.observe(sample.word)]
        if self._context.detail.readings:
            self._context.emit(ReadingHeard(self._stream, sample.time, values, is_late))
        self.chronicle.take_unjudged(sample.time, values)

    def _judge(
        self, source: Input, values: list[float | None], sample: Sample, now: float, qos: int, is_inferred: bool = False
    ) -> Decision:
        context, last, maths, sent, time = self._context, self.last, self.maths, sample.word, sample.time
        if self._unwrapper is not None and values[0] is not None:
            sent, values = values[0], [self._unwrapper.unwrap(values[0])]
        elif sent is not None:
            values = [maths.test.observe(sent)]
            self.chronicle.note_word(sent, bool(values[0]))
        before = last.values
        last.values, last.sent, last.time, last.doubt = values, sent, time, ""
        self._withheld, self._withheld_until = None, math.inf
        decision = maths.judge(self._value(), now, time - now + context.zone.utc_offset(time), sample.signals)
        self._signals = sample.signals
        if isinstance(sample.record, Round):
            last.members = len(sample.record.levels)
            last.moved = moved_members(sample.record.levels, maths.test.finding(maths.model)) if decision.h1 else 0
        self._note(decision, source, now)
        changed = decision.h1 != self._h1
        publishes = changed or not abs(time - self._published) < self._stream.rule.publish_every
        if publishes:
            self._h1, self._published = decision.h1, time
        detail = context.detail
        if detail.readings:
            posterior = publishes and detail.posteriors and not sample.brief
            is_free = posterior and self._stream.rule.publishes_subject
            band = is_free or changed or not abs(time - self._charted) < detail.chart_gap
            self._charted = time if band else self._charted
            event = self._event(decision, sample.record, posterior, detail.charts, band)
            event.is_inferred = is_inferred
            if detail.estimates:
                event.estimate = maths.model.estimate()
            if publishes:
                event.qos = min(qos, 1)
                context.to_publish += 1
            context.emit(event)
        self.chronicle.take(time, values, before, decision, maths.alarm)
        return decision

    def _judge_unprompted(self, values: list[float | None], word: Any, now: float) -> None:
        sample = Sample(None, self._stream.name, values, "")
        sample.word, sample.time = word, self._context.clock.wall()
        sample.signals = [None] * len(self._stream.rule.compared_with)
        self._judge(self._first, values, sample, now, 1, is_inferred=True)

    def _value(self) -> Any:
        """The last reading as the maths takes it."""
        return self.last.value(self._stream.rule.vector) if self._unwrapper is None else self.last.values[0]

    def _note(self, decision: Decision, source: Input, read_at: float) -> None:
        maths = self.maths
        self.last.note(decision)
        self._believe_at = read_at + source.grace(maths.model.explanation()) if maths.is_unsettled() else math.inf

    def _event(self, decision: Decision, record: Any, posterior: bool, chart: bool, band: bool = True) -> ReadingJudged:
        maths, rule, last = self.maths, self._stream.rule, self.last
        value = last.value(rule.vector)
        event = ReadingJudged(self._stream, maths.seq, last.time, value, last.values, decision, maths.alarm.on, record)
        event.signals = self._signals
        if posterior:
            event.posterior = maths.model.posterior()
        if chart:
            if not rule.has_distance:
                event.observed = maths.model.observed(last.number(rule.vector), rule.subject)
            event.has_band = band
            if band and not (rule.has_distance or (posterior and rule.publishes_subject)):
                event.unknown = maths.model.marginal(rule.subject)
        return event

    def last_event(self) -> ReadingJudged:
        """The last reading with all that a chart needs, made again from how the stream stands now."""
        return self._event(self.maths.decision(self.last.h1, self.last.p_h1), None, False, True)

    def signal(self, index: int, on: bool) -> None:
        """The topic or the hours of one of its pauses have said this."""
        if self._pause is not None:
            self._pause.signal(index, on, self.clock.now(self._context.clock))

    def pause_now(self) -> tuple[str, float | None] | None:
        pause, clock = self._pause, self._context.clock
        return pause.account(self.clock.now(clock), clock.wall()) if pause is not None and pause.active else None

    def hours_end(self) -> float:
        """When the hours end that pause it now, on the listening clock. It is minus infinity if none do."""
        pause, clock = self._pause, self._context.clock
        return pause.end_of(clock.wall()) - clock.away if pause is not None and pause.active else -math.inf

    def stuck_pause(self) -> Pause | None:
        return None if self._pause is None else self._pause.stuck()

    def _step_pause(self, pause: Pauses) -> None:
        """A pause counts for none of the times that were running when it began."""
        ended = pause.due()
        lasted = pause.step(self._context.clock.wall())
        self.maths.alarm.skip(lasted)
        self._believe_at += lasted
        self._idle_at += lasted
        if self._withheld is not None and not pause.active:
            self._withheld_until = ended + self._wait_for_a_reading()

    def _wait_for_a_reading(self) -> float:
        """How long after a pause it is, with no new reading, before the one that was withheld is judged."""
        return 0.0 if self._first.source.keeps_value else self._first.grace(NOISE)

    def is_paused(self) -> bool:
        """It is so until a reading is judged again, as nothing is known of the stream before that."""
        return self._withheld is not None or self.is_signalled()

    def is_signalled(self) -> bool:
        return self._pause is not None and self._pause.active

    def latest(self) -> LastReading:
        """The last reading, even if a pause has kept it from being judged."""
        return self._withheld or self.last

    def has_reading(self) -> bool:
        return bool(self.last.values) or self._withheld is not None

    def due(self) -> float:
        """When something will next happen if no reading comes."""
        if self._pause is not None and self._pause.active:
            return self._pause.due()
        if self._withheld is not None:
            return self._withheld_until
        return min(self.maths.alarm.due(), min(self._believe_at, self._idle_at))

    def act(self) -> None:
        """Do what is `due`."""
        due, first, withheld = self.due(), self._first, self._withheld
        if self._pause is not None and self._pause.active:
            self._step_pause(self._pause)
        elif withheld is not None:
            self._judge_unprompted(withheld.values, withheld.sent, due)
        elif self._believe_at == due:
            self._believe_at = math.inf
            self.last.note(self.maths.believe())
        elif self._idle_at == due:
            idle = max(due - self.clock.time, GRACE)
            stopped = idle >= STOPPED_AFTER * first.silence.gap
            self._idle_at = math.inf if stopped else due + idle
            self._judge_unprompted(first.rates_while_quiet(math.inf if stopped else idle), None, due)
        else:
            self.maths.alarm.advance(due)

    def accept(self) -> bool:
        accepted = self.maths.accept()
        if accepted:
            self.last.h1, self._believe_at = False, math.inf
        return accepted

    def rejudge(self) -> None:
        """Judge the last reading again, under settings that have been edited."""
        now, last = self.clock.now(self._context.clock), self.last
        if self._withheld is not None and self._withheld_until == math.inf and not self.is_signalled():
            self._withheld_until = now + self._wait_for_a_reading()
        if self._unwrapper is not None and last.values:
            last.values = [self._unwrapper.unwrap(last.sent)]
        if last.values:
            decision = self.maths.rejudge(self._value(), now)
            if decision is not None:
                self._note(decision, self._first, self.clock.time)

    def blank(self, field: str) -> Stateful | None:
        return LastReading() if field == "withheld" else None


def is_group(judge: Saved) -> bool:
    """Whether a saved judge is that of a group's stream."""
    return bool(judge.fields["last"].fields.get("members"))


def drop_posterior(judge: Saved) -> None:
    """Make a saved judge one whose model has learned nothing."""
    del judge.fields["maths"].fields["model"]
