"""One stream as the engine runs it. This joins its intake, its judge and its life cycle, and keeps their one timer."""

import math
from collections.abc import Callable
from typing import Final

from priorwatch.core.state import Layout, Stateful
from priorwatch.engine.circumstances.wording import TOO_FEW, group_subject
from priorwatch.engine.clock import Timer
from priorwatch.engine.context import Context
from priorwatch.engine.decode.decoder import BAD, LATE
from priorwatch.engine.decode.source import Sample
from priorwatch.engine.events import ReadingJudged, StateChanged, StreamId, StreamRemoved
from priorwatch.engine.inputs.intake import Intake
from priorwatch.engine.judge import Judge
from priorwatch.engine.lifecycle import (
    ALARM,
    LEARNING,
    OK,
    PAUSED,
    SILENT,
    TROUBLE,
    UNHEARD,
    UNREADABLE,
    LifeCycle,
    Status,
    next_state,
)
from priorwatch.engine.messages import Arrival
from priorwatch.engine.output.narrator import Narrator, is_tentative
from priorwatch.engine.rule import PASSING, Rule

WHILE_PAUSED: Final = "paused"
"""Why a sample was skipped."""


class WatchedStream(Stateful):
    """`forget` is called with its name once it has been silent for so long that it is to go."""

    layout = Layout("watched stream", 1, "intake judge life")

    def __init__(self, rule: Rule, name: str, context: Context, forget: Callable[[str], None]) -> None:
        self.id = StreamId(rule, name)
        self.rule = rule
        self.intake = Intake(rule, context.clock)
        self.inputs = self.intake.inputs
        self.judge = Judge(self.id, self.inputs[0], context)
        self.maths = self.judge.maths
        self.last = self.judge.last
        self.chronicle = self.judge.chronicle
        self.life = LifeCycle()
        self._context = context
        self._forget = forget
        self._timer = Timer(self._expire)

    @property
    def status(self) -> Status:
        return self.life.status

    def take(self, index: int, sample: Sample, arrival: Arrival, message: int) -> str:
        """Take a sample from one input, in the `message` with this serial number. Return why it was skipped, or ""."""
        judge, source = self.judge, self.inputs[index]
        values = self.intake.take(index, sample, arrival, message, self.maths.model.takes_partial())
        if values is None:
            if self.intake.skip == LATE and sample.stamped and len(self.inputs) == 1 and not source.source.rate:
                judge.set_aside(sample.values, sample, is_late=True)
            if sample.skip == BAD:
                self.doubt(f"the latest is {BAD}")
            self._review(arrival.time)
            return self.intake.skip
        now = judge.time_of(source, sample, arrival.delayed)
        while sample.stamped and (due := judge.due()) < now:  # In a backlog, what fell due between two readings.
            judge.act()
            self._review(sample.time - (now - due))
        without, cause = self.maths.test.unknown_signals(), self.last.cause
        decision = judge.take(source, values, sample, arrival.qos)
        if decision is None:
            judge.set_aside(values, sample, is_late=False)
        elif decision.escalates:
            self.life.escalate()
        elif self.life.status.state == ALARM and decision.h1 and self._is_no_glitch(cause):
            self.life.note_faults(self.maths.test.faults())
        if decision is not None and decision.without != without:
            self.life.announce_again()
        self._review(sample.time, decision is not None and decision.accepted)
        if self._context.streams > self._context.shelve_beyond:
            self.maths.test.close_shelves()
        return WHILE_PAUSED if decision is None else ""

    def _is_no_glitch(self, cause_before: str) -> bool:
        """Whether the last reading's cause is borne out by the one before, or needs no bearing out."""
        return self.last.cause == cause_before or self.maths.alarm.raise_after == 0.0

    def start(self) -> None:
        """Set its timer, once it is new, restored or changed."""
        clock, life = self._context.clock, self.life
        due = min(self._judge_due(), self.intake.due())
        if life.muted_until is not None:
            # A mute ends by the wall clock, which an outage may take far ahead of this one.
            due = min(due, clock.now + min(max(life.muted_until - clock.wall(), 0.001), 60.0))
        clock.set(self._timer, min(due, self._forgotten_at()))

    def _judge_due(self) -> float:
        return self.judge.clock.listening_time(self.judge.due())

    def _forgotten_at(self) -> float:
        rule = self.rule
        if self.life.status.state != SILENT or self.life.status.reason == PAUSED or self.id.name in rule.expected:
            return math.inf
        kept = rule.forgets_only_passing and self.intake.heard >= PASSING
        return math.inf if kept else self.intake.silent_from() + rule.forget_after

    def _expire(self) -> None:
        clock, life = self._context.clock, self.life
        if self._forgotten_at() <= clock.now:
            self._forget(self.id.name)
            return
        while self._judge_due() <= clock.now:
            self.judge.act()
        self.intake.check()
        if life.muted_until is not None and life.muted_until <= clock.wall() + 0.001:
            life.mute(None)
        self._review(clock.wall())

    def _review(self, time: float, accepted: bool = False) -> None:
        """After any change: take the next step of the life cycle, announce it if it is news, and set the timer."""
        life, last, judge, quiet = self.life, self.last, self.judge, self.intake.quiet_input()
        before, alarmed = life.status, self.maths.alarm.on
        reason = None
        if self.rule.pauses:
            reason = None if judge.stuck_pause() is None else PAUSED
            for source in self.inputs:
                source.silence.excuse(judge.is_signalled(), self._context.clock.now, judge.hours_end())
        if quiet is not None:
            reason = UNREADABLE if quiet.silence.is_unreadable(self._context.clock.now) else SILENT
        state = next_state(
            before.state, alarmed, reason is not None, judge.is_paused(), judge.has_reading(), self._is_judging()
        )
        if alarmed:
            tentative = not last.h1 or is_tentative(self.maths, last)
        else:
            tentative = before.tentative and (last.h1 or self.maths.is_unsettled())
        if life.is_news(state, reason, last.cause, tentative, time):
            status = Status(state, reason is not None, reason or ("accepted" if accepted else None))
            if alarmed:
                status.reason, status.cause = reason or last.cause, last.cause
                status.tentative = tentative and (before.tentative or before.state != ALARM)
            else:
                status.tentative = state in (OK, LEARNING) and (last.h1 or self.maths.is_unsettled())
            status.seq, status.value, status.p_h1 = self.maths.seq, last.value(self.rule.vector), last.p_h1
            status.message = self._sentence(state, before.state in TROUBLE, accepted)
            life.announce(status, self.rule.severity, time)
            if state == ALARM and before.state != ALARM:
                life.note_faults(self.maths.test.faults())
            self._context.emit(StateChanged(self.id, before, status))
            self.chronicle.follow(status, last.values, self.last_heard())
        self._context.note_change(self.id.label)
        self.start()

    def _is_judging(self) -> bool:
        """Whether its last reading was judged in earnest. A limit needs no posterior for a value that stands."""
        if self.last.doubt or not self.last.values:
            return False
        if self.life.status.state not in (OK, UNHEARD) and (self.maths.is_unsettled() or self.maths.alarm.tripped):
            return False  # It is not to be called fine again on a reading that may be bad.
        if self.last.p_h1 is not None:
            return True
        return self.maths.test.reads_posterior and (self.maths.on_change or self.life.status.state == OK)

    def _sentence(self, state: str, recovered: bool = False, accepted: bool = False) -> str:
        narrator, quiet, clock = self.narrator(), self.intake.quiet_input(), self._context.clock
        if self.last.doubt == TOO_FEW and state not in (ALARM, PAUSED):
            return f"{self.id.label} is not judged as a group, since {TOO_FEW}."
        if quiet is None and (stuck := self.judge.stuck_pause()) is not None:
            since = clock.wall() - (self.judge.clock.now(clock) - stuck.began)
            return narrator.stuck_pause(since, stuck.longest, state == ALARM)
        if quiet is None:
            return narrator.state(state, recovered, accepted)
        heard = quiet.silence.last_heard(clock.away)
        unreadable = quiet.silence.is_unreadable(clock.now)
        return narrator.silence(unreadable, self.intake.where(quiet), heard, state == ALARM)

    # What signals, people and the daemon do to it.

    def signal(self, pauses: dict[int, bool]) -> None:
        """Some of its pauses, each known by its index, are on or off."""
        for index, on in pauses.items():
            self.judge.signal(index, on)
        self._review(self._context.clock.wall())

    def accept(self) -> None:
        """Take what the sensor does now as normal."""
        self._review(self._context.clock.wall(), self.judge.accept())

    def acknowledge(self, by: str | None, note: str = "") -> None:
        if self.life.acknowledge(by, self._context.clock.wall()):
            self.chronicle.note_if_acknowledged_before(by, self.status.cause or "")
        self._review(self._context.clock.wall())
        self.chronicle.add_note(by, note)

    def mute(self, seconds: float) -> None:
        wall = self._context.clock.wall()
        self.life.mute(wall + seconds if seconds else None)
        self._review(wall)

    def doubt(self, cause: str) -> None:
        """Readings may have been lost, so it is not known to be fine until the next one."""
        if self.last.values:  # Time alone may end an alarm, or settle a doubtful reading.
            self.last.doubt = cause
            self._review(self._context.clock.wall())

    def withdraw(self, index: int) -> None:
        """What this input last read no longer stands."""
        if self.inputs[index].silence.ever_heard:
            self.inputs[index].withdraw(self._context.clock.now)
            self._review(self._context.clock.wall())

    def declare_dead(self) -> None:
        for source in self.inputs:
            source.silence.declare_dead()
        self._review(self._context.clock.wall())

    def reconsider(self) -> None:
        """Its settings have been edited, which may change what its last reading means."""
        for source in self.inputs:
            if source.silence.end_if_unwanted():
                self.last.doubt = "it has been silent"
        self.judge.rejudge()
        renamed = not self.status.message.startswith(f"{self.id.label} ")
        if renamed or self.status.severity != self.rule.severity or self.status.state == ALARM:
            self.life.announce_again()
        self._review(self._context.clock.wall())

    def postpone(self, seconds: float) -> None:
        """Nobody listened for this stream for so long, though the engine ran."""
        self._context.note_change(self.id.label)
        self.judge.clock.postpone(seconds)
        for source in self.inputs:
            source.silence.postpone(seconds)

    def restored(self) -> None:
        if self.chronicle.episode is None:  # An older release kept no chronicle.
            self.chronicle.resume(self.status, self.last.values, self.last_heard())

    def discard(self) -> None:
        """Stop it for good, and have what was saved of it deleted."""
        self._timer.cancel()
        self._context.note_change(self.id.label)

    def remove(self) -> None:
        """Discard it, and say that it is gone."""
        self.discard()
        self.chronicle.end_now()
        self._context.emit(StreamRemoved(self.id, self._context.clock.wall()))

    # How it stands now, for the status page and for plots.

    def narrator(self) -> Narrator:
        subject, rule, last = self.id.label, self.rule, self.last
        if rule.is_group:
            subject = group_subject(subject, self.id.name or rule.name, rule.unit, last.members, last.moved)
        return Narrator(subject, rule.unit, self._context.zone.info, self.maths, last)

    def sentence_now(self) -> str:
        return self._sentence(self.status.state)

    def pause_now(self) -> tuple[str, float | None] | None:
        """During a pause: why, and the wall time at which it ends, if that is known."""
        return self.judge.pause_now()

    def pending_until(self) -> float | None:
        """The wall time at which an alarm that is held back will raise."""
        alarm = self.maths.alarm
        if not alarm.is_pending() or self.judge.is_paused():
            return None
        return self.judge.clock.listening_time(alarm.due()) + self._context.clock.away

    def last_heard(self) -> float | None:
        return self.intake.last_heard()

    def last_reading(self) -> ReadingJudged:
        return self.judge.last_event()

    def forecast(self) -> list[tuple[float, float, float, float]]:
        """At some wall times ahead: the estimate, and the ends of its 95% band."""
        return [(self.last.time + ahead, x, low, high) for ahead, x, low, high in self.maths.test.forecast()]

    @property
    def values(self) -> list[float | None]:
        return self.last.values

    @property
    def time(self) -> float:
        return self.last.time
