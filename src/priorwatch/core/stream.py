"""One sensor's model, test, costs and alarm, working together."""

from typing import Any

from priorwatch.core.alarm import Alarm
from priorwatch.core.costs import Costs
from priorwatch.core.hypotheses.base import HypothesisTest
from priorwatch.core.models.base import Model
from priorwatch.core.reading import LARGEST, Reading
from priorwatch.core.special import logistic
from priorwatch.core.state import Layout, Stateful


class Decision:
    """The verdict on one reading. `p_h1` is None while the stream is learning."""

    def __init__(self, h1: bool, p_h1: float | None, reason: str | None, accepted: bool) -> None:
        self.h1 = h1
        self.p_h1 = p_h1
        self.reason = reason
        self.accepted = accepted  # With this reading, a lasting anomaly became the new normal.
        self.distance: float | None = None  # Its Mahalanobis distance, for tests that have one.
        self.expected: tuple[float, float] | None = None  # The range in which it would have been ordinary.

    def __repr__(self) -> str:
        return f"Decision(h1={self.h1}, p_h1={self.p_h1}, reason={self.reason!r})"


class Stream(Stateful):
    """Takes in readings one at a time, and decides on each."""

    layout = Layout("stream", 1, "seq model test alarm")

    def __init__(
        self,
        model: Model[Any],
        test: HypothesisTest[Any],
        costs: Costs | None = None,
        alarm: Alarm | None = None,
    ) -> None:
        self.model = model
        self.test = test
        self.costs = costs or Costs()
        self.alarm = alarm or Alarm(test.raise_after, test.clear_after)
        self.seq = 0

    def update(self, value: Any, time: float | None = None, utc_offset: float = 0.0) -> Decision:
        """Decide on a number or a vector. Without a `time` in seconds, readings are a second apart."""
        reading = Reading(_checked(value), float(self.seq) if time is None else time, utc_offset)
        model, test, alarm = self.model, self.test, self.alarm
        if test.reads_posterior:
            model.update(reading.value)
            log_odds = test.weigh(model, reading, alarm.tripped)
        else:
            log_odds = test.weigh(model, reading, alarm.tripped)
            model.update(reading.value)
        self.seq += 1

        if log_odds is None:
            h1 = test.leans_to_h1(model, reading.value)
            p_h1 = 1.0 if h1 else 0.0
        else:
            h1 = self.costs.favour_h1(log_odds)
            p_h1 = logistic(log_odds)
        reason = test.reason() if h1 else None
        alarm.update(p_h1, self.costs, reading.time)
        accepted = alarm.tripped and test.overdue() and self.accept()
        return self.decision(h1, None if log_odds is None else p_h1, reason, accepted)

    def decision(self, h1: bool, p_h1: float | None, reason: str | None = None, accepted: bool = False) -> Decision:
        """A verdict on the last reading, with what the test saw in it."""
        decision = Decision(h1, p_h1, reason, accepted)
        decision.distance, decision.expected = self.test.distance(), self.test.usual_range()
        return decision

    def accept(self) -> bool:
        """Take what the sensor does now as normal. Only anomaly tests can: a limit stays a limit."""
        if not self.test.accept():
            return False
        self.alarm.clear()
        return True


def _checked(value: Any) -> Any:
    if isinstance(value, float) or not hasattr(value, "__len__"):
        return _number(float(value))
    return [None if part is None else _number(float(part)) for part in value]


def _number(x: float) -> float:
    if not abs(x) <= LARGEST:
        raise ValueError(f"a reading must be a number within ±{LARGEST:g}, not {x}")
    return x
