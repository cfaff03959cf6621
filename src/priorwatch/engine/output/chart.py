"""What a stream's chart shows: one number from each reading, and the posterior of one unknown."""

import math

from priorwatch.core.hypotheses.equals import Equals
from priorwatch.engine.events import ReadingJudged
from priorwatch.engine.rule import Rule


class Point:
    """A stream just after one reading. `low` to `high` is the 95% credible band; what is undefined is NaN."""

    def __init__(
        self, time: float, value: float, estimate: float, low: float, high: float, p_h1: float, alarm: bool
    ) -> None:
        self.time = time
        self.value = value
        self.estimate = estimate
        self.low = low
        self.high = high
        self.p_h1 = p_h1
        self.alarm = alarm
        self.expected_low = math.nan  # The range in which the reading would have been ordinary.
        self.expected_high = math.nan
        self.gap = False  # Whether nothing was heard for a while before it.


class Chart:
    """How the streams of one monitor are drawn.

    `value_label` says what a point's value is, and `band_label` what its estimate, its band and the `limits`
    are of. Unless `one_scale`, the two are different quantities and each needs an axis of its own.
    """

    def __init__(self, rule: Rule) -> None:
        stream = rule.example
        self.threshold = rule.costs.threshold
        self.limits = stream.test.limits()
        self._of = rule.subject
        self._distance = rule.has_distance
        self.one_scale = self._of != "sd" and not self._distance
        self.is_match = isinstance(stream.test, Equals)  # A value is 1 or 0, and no posterior has a part in the test.
        self.steps = all(rule.held) or self.is_match  # A value stands until the next.
        quantity = stream.model.quantity(self._of)
        if isinstance(self._of, int) and rule.component_names:
            quantity = rule.component_names[self._of]
        unknown = "sd" if self._of == "sd" else "mean"
        self.value_label = "Mahalanobis distance" if self._distance else _with_unit(quantity or "reading", rule.unit)
        self.band_label = _with_unit(f"{unknown} of {quantity}" if quantity else unknown, rule.unit)

    def draws_the_same(self, other: "Chart | None") -> bool:
        """Whether the other's points are of the same quantities, whatever its limits and threshold."""
        return other is not None and self._of == other._of and self.value_label == other.value_label


def value_of(event: ReadingJudged) -> float:
    """The one number that is drawn of a reading, or NaN."""
    rule = event.stream.rule
    if rule.has_distance:
        return _or_nan(event.decision.distance)
    if not rule.vector:
        return _or_nan(event.values[0])
    observed = event.observed
    return _or_nan(rule.example.model.observed(event.values, rule.subject) if observed is None else observed)


def point_of(event: ReadingJudged) -> Point:
    """The event must have the detail for charts."""
    rule, decision, posterior = event.stream.rule, event.decision, event.posterior
    estimate = low = high = math.nan
    if event.unknown is not None:
        estimate, low, high = event.unknown.summary()
    elif rule.publishes_subject and posterior is not None and posterior.interval is not None:
        estimate, low, high = posterior.estimate, posterior.interval[0], posterior.interval[1]
    point = Point(event.time, value_of(event), estimate, low, high, _or_nan(decision.p_h1), event.in_alarm)
    if decision.expected is not None:
        point.expected_low, point.expected_high = decision.expected
    return point


def _or_nan(number: float | None) -> float:
    return math.nan if number is None else number


def _with_unit(label: str, unit: str) -> str:
    return f"{label} ({unit})" if unit else label
