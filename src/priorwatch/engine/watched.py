"""One stream as the engine runs it: from its samples and its timer to its events."""

import math
from collections.abc import Callable
from typing import Any, Final

from priorwatch.core.models.base import NOISE
from priorwatch.core.state import Layout, Stateful
from priorwatch.core.stream import Decision
from priorwatch.engine.clock import StreamClock, Timer
from priorwatch.engine.context import Context
from priorwatch.engine.decode.source import INVALID, UNWANTED, Sample
from priorwatch.engine.events import ReadingJudged, StateChanged, StreamId, StreamRemoved
from priorwatch.engine.inputs.angle import Unwrapper
from priorwatch.engine.inputs.assembly import Assembly
from priorwatch.engine.inputs.input import CACHED, GRACE, LATE, NO_RATE, Input
from priorwatch.engine.inputs.pause import Pause
from priorwatch.engine.inputs.silence import SilenceDetector
from priorwatch.engine.last_reading import LastReading
from priorwatch.engine.lifecycle import ALARM, OK, SILENT, TROUBLE, UNREADABLE, LifeCycle, Status, next_state
from priorwatch.engine.messages import Arrival
from priorwatch.engine.output.narrator import Narrator, is_tentative
from priorwatch.engine.rule import PASSING, Rule

# Why a sample was skipped.
WAITING: Final = "waiting for other channels"
WHILE_PAUSED: Final = "paused"
REJECTED: Final = "rejected"

STOPPED_AFTER: Final = 16.0
"""A counter that reports each change has stopped once it has been quiet for this many times its last gap."""


class WatchedStream(Stateful):
    """`forget` is called with its name once it has been silent for so long that it is to go."""

    layout = Layout(
        "watched stream",
        1,
        "inputs _assembly _unwrapper maths _elapsed life last heard _h1 _published "
        "_believe_at _idle_at _pause _withheld _withheld_until",
    )

    def __init__(self, rule: Rule, name: str, context: Context, forget: Callable[[str], None]) -> None:
        self.id = StreamId(rule, name)
        self.rule = rule
        self.maths = rule.new_stream()
        self.inputs = [
            Input(source, SilenceDetector(rule.silent_after, context.clock.now, source.on_change))
            for source in rule.sources
        ]
        self.life = LifeCycle()
        self.last = LastReading()
        self.heard = 0  # How many samples it has had, up to PASSING.
        self._assembly = Assembly(rule.held) if rule.vector else None
        self._unwrapper = Unwrapper(rule.wrap, rule.example.test.limits()) if rule.wrap else None
        self._pause = Pause(rule.pause) if rule.pause else None
        self._context = context
        self._forget = forget
        self._timer = Timer(self._expire)
        self._h1 = False  # The last decision published,
        self._published = math.nan  # and its time.
        # These times are on the stream's own clock.
        self._elapsed = StreamClock()
        self._believe_at = math.inf  # When the last reading will have stood for long enough.
        self._idle_at = math.inf  # When a quiet counter's rate is next to be lowered.
        self._withheld: LastReading | None = None  # The last reading of a pause, which stands if no other comes,
        self._withheld_until = math.inf  # and when it will be judged.

    @property
    def status(self) -> Status:
        return self.life.status

    def take(self, index: int, sample: Sample, arrival: Arrival, message: int) -> str:
        """Take a sample from one input, in the `message` with this serial number. Return why it was skipped, or ""."""
        source, clock = self.inputs[index], self._context.clock
        source.heard_on(arrival.origin())
        self.heard = min(self.heard + 1, PASSING)
        skip = sample.skip or source.admit(sample, message, clock.now, arrival.delayed)
        if skip and skip in (REJECTED, INVALID, CACHED, LATE, UNWANTED):
            source.silence.hear_unreadable(clock.now, faulty=skip != UNWANTED)
            self._review(arrival.time)
            return skip
        values = None if skip else source.values(sample)
        if values is None:
            skip = skip or NO_RATE
        elif self._assembly is not None:
            values = self._assembly.add(self.inputs, index, values, self.maths.model.takes_partial(), clock.now)
        if skip or values is not None or len(self.inputs) > 1:  # One dead channel of a message is no sign of life.
            source.silence.beat(clock.now, clock.wall())
        if values is None:
            self._review(arrival.time)
            return skip or WAITING
        return self._take_reading(source, values, sample, arrival)

    def _take_reading(self, source: Input, values: list[float | None], sample: Sample, arrival: Arrival) -> str:
        pause, stamp = self._pause, sample.time if sample.stamped else None
        now = self._elapsed.time_of(self._context.clock, stamp, source.silence.pace.usual(), arrival.delayed)
        while stamp is not None and self._next_due() < now:  # In a backlog, what fell due between two readings.
            due = self._next_due()
            self._act(due)
            self._review(stamp - (now - due))
        if pause is not None:
            if pause.rule.filter is None:
                self._signal(pause, pause.rule.is_on(pause.rule.value.find(sample.record)), now)
            if pause.due() <= now:
                self._end_pause(pause)
            if pause.active:
                self._withheld = LastReading()
                self._withheld.values, self._withheld.sent = values, sample.word
                self._review(sample.time)
                return WHILE_PAUSED
        self._judge(source, values, sample, now, arrival.qos)
        if source.source.rate and source.source.on_change:
            self._idle_at = now + max(2.0 * source.silence.gap, GRACE)
        return ""

    def _judge_unprompted(self, values: list[float | None], word: Any, now: float) -> None:
        sample = Sample(None, self.id.name, values, "")
        sample.word, sample.time = word, self._context.clock.wall()
        self._judge(self.inputs[0], values, sample, now, 1)

    def _judge(self, source: Input, values: list[float | None], sample: Sample, now: float, qos: int) -> None:
        """`now` is the reading's time on the stream's clock."""
        sent, time = sample.word, sample.time
        context, last, maths = self._context, self.last, self.maths
        if self._unwrapper is not None and values[0] is not None:
            sent, values = values[0], [self._unwrapper.unwrap(values[0])]
        elif sent is not None:
            values = [maths.test.observe(sent)]
        last.values, last.sent, last.time, last.doubt = values, sent, time, ""
        self._withheld, self._withheld_until = None, math.inf
        decision = maths.update(self._judged_value(), now, time - now + context.zone.utc_offset(time))
        self._note(decision)
        self._believe_at = now + source.grace(maths.model.explanation()) if maths.is_unsettled() else math.inf
        publishes = decision.h1 != self._h1 or not abs(time - self._published) < self.rule.publish_every
        if publishes:
            self._h1, self._published = decision.h1, time
        detail = context.detail
        if detail.readings:
            event = self._judged(
                decision, sample.record, publishes and detail.posteriors and not sample.brief, detail.charts
            )
            event.qos = min(qos, 1) if publishes else None
            context.emit(event)
        self._review(time, decision.accepted)

    def _judged_value(self) -> Any:
        return self.last.value(self.rule.vector) if self._unwrapper is None else self.last.values[0]

    def _note(self, decision: Decision) -> None:
        last = self.last
        last.h1, last.p_h1, last.cause = decision.h1, decision.p_h1, decision.reason or last.cause

    def _judged(self, decision: Decision, record: Any, posterior: bool, chart: bool) -> ReadingJudged:
        maths, rule, last = self.maths, self.rule, self.last
        event = ReadingJudged(
            self.id, maths.seq, last.time, last.value(rule.vector), last.values, decision, maths.alarm.on, record
        )
        if posterior:
            event.posterior = maths.model.posterior()
        if chart:
            if not rule.has_distance:
                event.observed = maths.model.observed(last.number(rule.vector), rule.subject)
            if not (posterior and rule.publishes_subject):
                event.unknown = maths.model.marginal(rule.subject)
        return event

    # Pauses.

    def signal(self, on: bool) -> None:
        """The pause's topic has said this."""
        if self._pause is not None and self._pause.rule.filter is not None:
            self._signal(self._pause, on, self._elapsed.now(self._context.clock))
        self._review(self._context.clock.wall())

    def _signal(self, pause: Pause, on: bool, now: float) -> None:
        was_active = pause.active
        pause.signal(on, now)
        if pause.active and not was_active:
            self._believe_at = self._idle_at = self._withheld_until = math.inf

    def _end_pause(self, pause: Pause) -> None:
        ended = pause.due()
        self.maths.alarm.skip(pause.end())
        if self._withheld is not None:
            source = self.inputs[0]
            self._withheld_until = ended + (0.0 if source.source.keeps_value else source.grace(NOISE))

    def _is_paused(self) -> bool:
        """It is so until a reading is judged again, as nothing is known of the stream before that."""
        return self._pause is not None and (self._pause.active or self._withheld is not None)

    # The passing of time.

    def _next_due(self) -> float:
        """When something will next happen by the stream's own clock, if no reading comes."""
        if self._pause is not None and self._is_paused():
            return min(self._pause.due(), self._withheld_until)
        return min(self.maths.alarm.due(), self._believe_at, self._idle_at)

    def _act(self, due: float) -> None:
        """Do what `_next_due` was for."""
        source, withheld = self.inputs[0], self._withheld
        if self._pause is not None and self._pause.due() == due:
            self._end_pause(self._pause)
        elif withheld is not None:
            self._judge_unprompted(withheld.values, withheld.sent, due)
        elif self._believe_at == due:
            self._believe_at = math.inf
            self._note(self.maths.believe())
        elif self._idle_at == due:
            idle = due - self._elapsed.time
            stopped = idle >= STOPPED_AFTER * max(source.silence.gap, GRACE / 4)
            self._idle_at = math.inf if stopped else due + idle
            self._judge_unprompted(source.rates_while_quiet(math.inf if stopped else idle), None, due)
        else:
            self.maths.alarm.advance(due)

    def start(self) -> None:
        """Set its timer, once it is new, restored or changed."""
        clock, life = self._context.clock, self.life
        due = self._elapsed.listening_time(self._next_due())
        for source in self.inputs:
            if not self._is_held(source):
                due = min(due, source.silence.due(clock.now))
        if life.muted_until is not None:
            # A mute ends by the wall clock, which an outage may take far ahead of this one.
            due = min(due, clock.now + min(max(life.muted_until - clock.wall(), 0.001), 60.0))
        clock.set(self._timer, min(due, self._forgotten_at()) if life.status.state == SILENT else due)

    def _is_held(self, source: Input) -> bool:
        """Whether it may say nothing for ever, because other inputs show that the stream is alive."""
        return source.source.on_change and source.silence.ever_heard and not all(self.rule.held)

    def _forgotten_at(self) -> float:
        if self.id.name in self.rule.expected or (self.heard >= PASSING and self.rule.forgets_only_passing):
            return math.inf
        return (
            max([source.silence.heard + source.silence.patience() for source in self.inputs]) + self.rule.forget_after
        )

    def _expire(self) -> None:
        clock, life = self._context.clock, self.life
        if life.status.state == SILENT and self._forgotten_at() <= clock.now:
            self._forget(self.id.name)
            return
        while self._elapsed.listening_time(self._next_due()) <= clock.now:
            self._act(self._next_due())
        for source in self.inputs:
            if not self._is_held(source):
                source.silence.check(clock.now)
        if life.muted_until is not None and life.muted_until <= clock.wall() + 0.001:
            life.mute(None)
        self._review(clock.wall())

    def postpone(self, seconds: float) -> None:
        """Nobody listened for this stream for so long, though the engine ran."""
        self._context.note_change(self.id.label)
        self._elapsed.postpone(seconds)
        for source in self.inputs:
            source.silence.postpone(seconds)

    # The life cycle.

    def _review(self, time: float, accepted: bool = False) -> None:
        """After any change: take the next step of the life cycle, announce it if it is news, and set the timer."""
        life, last, quiet = self.life, self.last, self._quiet_input()
        before, judging = life.status, last.p_h1 is not None and not last.doubt
        heard = bool(last.values) or self._withheld is not None
        state = next_state(before.state, self.maths.alarm.on, quiet is not None, self._is_paused(), heard, judging)
        reason = None if quiet is None else UNREADABLE if self._is_unreadable(quiet) else SILENT
        tentative = state == ALARM and (not last.h1 or is_tentative(self.maths, last))
        if life.is_news(state, reason, last.cause, tentative, time):
            status = Status(state, quiet is not None, reason or ("accepted" if accepted else None))
            if state == ALARM:
                status.reason, status.cause = reason or last.cause, last.cause
                status.tentative = tentative and (before.tentative or before.state != ALARM)
            status.seq, status.value, status.p_h1 = self.maths.seq, last.value(self.rule.vector), last.p_h1
            status.message = self._sentence(state, before.state in TROUBLE, accepted)
            life.announce(status, self.rule.severity, time)
            self._context.emit(StateChanged(self.id, before, status))
        self._context.note_change(self.id.label)
        self.start()

    def _quiet_input(self) -> Input | None:
        quiet = None
        for source in self.inputs:
            if source.silence.silent:
                quiet = source
        return quiet

    def _is_unreadable(self, quiet: Input) -> bool:
        return quiet.silence.is_unreadable(self._context.clock.now)

    def _sentence(self, state: str, recovered: bool = False, accepted: bool = False) -> str:
        narrator, quiet = self.narrator(), self._quiet_input()
        if quiet is None:
            return narrator.state(state, recovered, accepted)
        since = quiet.silence.heard + self._context.clock.away if quiet.silence.ever_heard else None
        zone = self._context.zone.info
        return narrator.silence(self._is_unreadable(quiet), self._where(quiet), since, zone, state == ALARM)

    def _where(self, quiet: Input) -> str:
        """The topic or the fields that are silent, where the stream has several."""
        if len(self.inputs) > 1:
            return quiet.topic or quiet.source.filter.text
        missing = self._assembly.missing() if self._assembly else []
        return ", ".join([quiet.source.values[i].text for i in missing][:8])

    # What people and the daemon do to it.

    def accept(self) -> None:
        """Take what the sensor does now as normal."""
        accepted = self.maths.accept()
        if accepted:
            self.last.h1, self._believe_at = False, math.inf
        self._review(self._context.clock.wall(), accepted)

    def acknowledge(self, by: str | None) -> None:
        self.life.acknowledge(by, self._context.clock.wall())
        self._review(self._context.clock.wall())

    def mute(self, seconds: float) -> None:
        wall = self._context.clock.wall()
        self.life.mute(wall + seconds if seconds else None)
        self._review(wall)

    def doubt(self, cause: str) -> None:
        """Readings may have been lost, so it is not known to be fine until the next one."""
        if self.status.state == OK:
            self.last.doubt = cause
            self._review(self._context.clock.wall())

    def declare_dead(self) -> None:
        for source in self.inputs:
            source.silence.declare_dead()
        self._review(self._context.clock.wall())

    def reconsider(self) -> None:
        """Its settings have been edited, which may change what its last reading means."""
        clock, last = self._context.clock, self.last
        for source in self.inputs:
            if source.silence.end_if_unwanted():
                last.doubt = "it has been silent"
        if last.values and not self._is_paused():
            decision = self.maths.rejudge(self._judged_value(), self._elapsed.now(clock))
            if decision is not None:
                self._note(decision)
                wait = self.inputs[0].grace(self.maths.model.explanation())
                self._believe_at = self._elapsed.time + wait if self.maths.is_unsettled() else math.inf
        renamed = not self.status.message.startswith(f"{self.id.label} ")
        if renamed or self.status.severity != self.rule.severity or self.status.state == ALARM:
            self.life.announce_again()
        self._review(clock.wall())

    def discard(self) -> None:
        """Stop it for good, and have what was saved of it deleted."""
        self._timer.cancel()
        self._context.note_change(self.id.label)

    def remove(self) -> None:
        """Discard it, and say that it is gone."""
        self.discard()
        self._context.emit(StreamRemoved(self.id, self._context.clock.wall()))

    def blank(self, field: str) -> Stateful | None:
        return LastReading() if field == "withheld" and self._pause is not None else None

    # How it stands now, for the status page and for plots.

    def narrator(self) -> Narrator:
        return Narrator(self.id.label, self.rule.unit, self.maths, self.last)

    def sentence_now(self) -> str:
        return self._sentence(self.status.state)

    def pending_until(self) -> float | None:
        """The wall time at which an alarm that is held back will raise."""
        alarm = self.maths.alarm
        if not alarm.is_pending() or self._is_paused():
            return None
        return self._elapsed.listening_time(alarm.due()) + self._context.clock.away

    def last_heard(self) -> float | None:
        heard = [source.silence.heard for source in self.inputs if source.silence.ever_heard]
        return max(heard) + self._context.clock.away if heard else None

    def last_reading(self) -> ReadingJudged:
        """The last reading with all that a chart needs, made again from how the stream stands now."""
        return self._judged(self.maths.decision(self.last.h1, self.last.p_h1), None, False, True)

    def forecast(self) -> list[tuple[float, float, float, float]]:
        """At some wall times ahead: the estimate, and the ends of its 95% band."""
        return [(self.last.time + ahead, x, low, high) for ahead, x, low, high in self.maths.test.forecast()]

    @property
    def values(self) -> list[float | None]:
        return self.last.values

    @property
    def time(self) -> float:
        return self.last.time
