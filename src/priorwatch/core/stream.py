"""One sensor's model, test, costs and alarm, working together."""

import math
from typing import Any, Final

from mypy_extensions import mypyc_attr

from priorwatch.core.alarm import Alarm
from priorwatch.core.anomaly.odds import Evidence
from priorwatch.core.costs import Costs
from priorwatch.core.hypotheses.base import Coefficients, HypothesisTest
from priorwatch.core.models.base import NOISE, Model
from priorwatch.core.reading import Reading, Vector, checked
from priorwatch.core.special import logistic
from priorwatch.core.state import Layout, Stateful
from priorwatch.core.times import seconds_and_offset

STREAK: Final = 10
"""This many readings in a row beyond a limit are believed, whatever the posterior makes of them."""

QUIET: Final = 5.0
ECHO: Final = 2.5
MOST_COPIES: Final = 5
"""A radio sends each report several times. After QUIET seconds, the same value again within ECHO confirms nothing."""


@mypyc_attr(acyclic=True)
class Decision:
    """The verdict on one reading. `p_h1` is None while the stream is learning."""

    def __init__(self, h1: bool, p_h1: float | None, reason: str | None, accepted: bool) -> None:
        self.h1 = h1
        self.p_h1 = p_h1
        self.reason = reason
        self.accepted = accepted  # With this reading, a lasting anomaly became the new normal.
        self.distance: float | None = None  # Its Mahalanobis distance, for tests that have one.
        self.expected: tuple[float, float] | None = None  # The range in which it would have been ordinary.
        self.eta: tuple[float, float, float] | None = None  # Seconds until a limit is crossed, and their interval.
        self.channel: int | None = None  # In an anomaly of a vector, the channel that is most to blame.
        self.direction = 0  # In an anomaly: +1 if it is too high, −1 if it is too low, and 0 if it is neither.
        self.evidence: Evidence | None = None  # In an anomaly, what `p_h1` follows from.
        self.without: list[str] | None = None  # The signals that it was to be compared with, and that were not known.
        self.coefficients: Coefficients | None = None  # The posterior of how much each of its signals adds.
        self.escalates = False  # With this reading, a standing trouble turned into another or got much worse.

    def __getnewargs__(self) -> tuple[bool, float | None, str | None, bool]:
        return self.h1, self.p_h1, self.reason, self.accepted

    def __repr__(self) -> str:
        return f"Decision(h1={self.h1}, p_h1={self.p_h1}, reason={self.reason!r})"


@mypyc_attr(serializable=True, acyclic=True)
class Stream(Stateful):
    """Takes in readings one at a time, and decides on each.

    If the sensor reports `on_change`, each reading is taken at its word, since no other will come to confirm it.
    """

    layout = Layout("stream", 1, "seq model test alarm _time _side _plain _streak _evidence _suspect")

    def __init__(
        self,
        model: Model[Any],
        test: HypothesisTest[Any],
        costs: Costs | None = None,
        alarm: Alarm | None = None,
        on_change: bool = False,
    ) -> None:
        self.model = model
        self.test = test
        self.costs = costs or Costs()
        self._alarm_costs = test.alarm_costs(self.costs)
        self.alarm = alarm or Alarm(test.raise_after, test.clear_after, backs_off=test.backs_off())
        self.on_change = on_change
        self.seq = 0
        # The last reading, as the alarm saw it.
        self._time = 0.0
        self._side = False  # Whether it spoke for H1,
        self._plain = False  # whether it did so by its own value and not by the posterior,
        self._streak = 0  # and how many in a row have spoken against the alarm's state.
        self._evidence = 0.0
        self._suspect: float | None = None  # Its value, if that is beyond a limit and copies of it may follow.

    def update(self, value: Any, time: Any = None, utc_offset: Any = None, given: Any = ()) -> Decision:
        """Decide on a number or a vector.

        `time` is a datetime of Python, numpy or pandas, or an epoch number in s, ms, µs or ns. Without one, readings
        are a second apart. `utc_offset` is in seconds, and gives the daily cycle local time; a datetime has its own.
        `given` has a number, or None, for each signal that an anomaly test was told of.
        """
        seconds, offset = (float(self.seq), 0.0) if time is None else seconds_and_offset(time)
        return self.judge(value, seconds, offset if utc_offset is None else float(utc_offset), checked(given))

    def judge(self, value: Any, time: float, utc_offset: float, signals: Vector = ()) -> Decision:
        """`update`, for a time that is known to be in seconds."""
        model, test, alarm = self.model, self.test, self.alarm
        reading = Reading(test.observe(value), time, utc_offset, signals)
        x = reading.value
        before, stood = self._side, max(reading.time - self._time, 0.0)
        is_copy = self._suspect is not None and self._is_copy(x, stood)
        if is_copy:
            log_odds = test.reweigh(model, x)
        elif test.reads_posterior:
            model.update(x)
            log_odds = test.weigh(model, reading, alarm.tripped)
        else:
            log_odds = test.weigh(model, reading, alarm.tripped)
            model.update(x)
        self.seq += 1

        h1, p_h1 = self._verdict(x, log_odds)
        self._streak = self._streak + 1 if self._side != alarm.tripped else 0
        if self._plain and self._overrules():
            model.believe()
            h1, p_h1 = self._verdict(x, math.inf if test.side(model, x) else -math.inf)
            self._evidence = 1.0 if self._side else 0.0
        reason = test.reason() if h1 else None
        if not is_copy:
            self._tell_alarm(reading.time, stood if self._side == before and self.seq > 1 else 0.0)
            suspect = self._plain and self._side and not alarm.tripped and stood >= QUIET and self.seq > 1
            self._suspect = self._observed(x) if suspect else None
        decision = self.decision(h1, None if log_odds is None else p_h1, reason)
        decision.accepted = alarm.on and test.overdue() and self.accept()
        decision.escalates = test.escalates()
        return decision

    def _is_copy(self, x: Any, stood: float) -> bool:
        """Copies add to the streak, and only its first few can be copies, so a value that stays is believed in time."""
        return stood <= ECHO and 0 < self._streak < MOST_COPIES and self._observed(x) == self._suspect

    def _observed(self, x: Any) -> float | None:
        subject = self.test.subject()
        return None if subject is None else self.model.observed(x, subject)

    def _verdict(self, x: Any, log_odds: float | None) -> tuple[bool, float]:
        """The decision and P(H1). Note what the alarm is to go by, which differs within its margin."""
        model, test = self.model, self.test
        if log_odds is None:
            h1 = test.leans_to_h1(model, x)
            p_h1 = 1.0 if h1 else 0.0
        else:
            h1, p_h1 = self.costs.favour_h1(log_odds), logistic(log_odds)
        margin = self.alarm.margin if self.alarm.on else 0.0
        side = test.side(model, x, margin) if model.follows_changes() else None
        self._evidence = 1.0 if self.alarm.tripped and test.holds_alarm() else p_h1
        if margin > 0.0:
            narrowed = test.reweigh(model, x, margin)
            self._evidence = max(p_h1, (1.0 if side else 0.0) if narrowed is None else logistic(narrowed))
        self._plain = side is not None
        self._side = self._favours_h1() if side is None else side
        return h1, p_h1

    def _favours_h1(self) -> bool:
        return self._evidence > self._alarm_costs.threshold

    def _overrules(self) -> bool:
        """Whether the readings are to be believed over the posterior."""
        if self._side and self._streak == STREAK:
            return True
        disagrees = self._side != self._favours_h1()
        return disagrees and (self.on_change or (self._streak >= STREAK and self.model.explanation() != NOISE))

    def _tell_alarm(self, time: float, stood: float) -> None:
        self._time = time
        if self._side == self._favours_h1():
            # Without a value of its own to go by, a few odd verdicts on a slow stream must not raise the alarm sooner.
            self.alarm.update(self._evidence, self._alarm_costs, time, stood if self._plain or not self._side else 0.0)
        elif self.model.explanation() == NOISE:
            self.alarm.update(self._evidence, self._alarm_costs, time)
        else:
            self.alarm.suspend(time, self._side)

    def is_unsettled(self) -> bool:
        """Whether it would matter if the last reading were never taken back."""
        if self.test.can_accept() and not self.on_change:
            return False  # What was learned from many readings is not settled by one.
        return self._side != self.alarm.tripped or self._side != self._favours_h1()

    def believe(self) -> Decision:
        """The last reading has stood for long enough to be the value. Return the verdict given that."""
        if self._plain:
            self.model.believe()
            self._evidence = 1.0 if self._side else 0.0
        self.alarm.update(self._evidence, self._alarm_costs, self._time, math.inf)
        return self.decision(self._side, self._evidence, self.test.reason() if self._side else None)

    def rejudge(self, value: Any, time: float) -> Decision | None:
        """Judge the last reading again, under settings that have changed. None if the test cannot."""
        if not self.test.reads_posterior:
            return None
        x = self.test.observe(value)
        log_odds = self.test.reweigh(self.model, x)
        h1, p_h1 = self._verdict(x, log_odds)
        self._tell_alarm(time, math.inf)
        return self.decision(h1, None if log_odds is None else p_h1, self.test.reason() if h1 else None)

    def decision(self, h1: bool, p_h1: float | None, reason: str | None = None, accepted: bool = False) -> Decision:
        """A verdict on the last reading, with what the test saw in it."""
        decision = Decision(h1, p_h1, reason, accepted)
        decision.distance, decision.expected = self.test.distance(), self.test.usual_range()
        decision.eta, decision.without = self.test.eta(), self.test.unknown_signals()
        decision.coefficients = self.test.coefficients()
        if h1:
            decision.channel, decision.direction = self.test.blamed_channel(), self.test.direction_of_fault()
            decision.evidence = self.test.evidence()
        return decision

    def accept(self) -> bool:
        """Take what the sensor does now as normal. Only anomaly tests can: a limit stays a limit."""
        if not self.test.accept():
            return False
        self.alarm.clear()
        return True
