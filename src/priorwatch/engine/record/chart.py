"""What a stream's chart shows: one number from each reading, and the posterior of one unknown."""

import math

from priorwatch.core.hypotheses.equals import Equals
from priorwatch.core.reading import or_nan
from priorwatch.engine.events import ReadingHeard, ReadingJudged
from priorwatch.engine.output.hypotheses import expected, quantity
from priorwatch.engine.record.point import INFERRED, LATE, Point, Verdict
from priorwatch.engine.rule import Rule


class Chart:
    """How the streams of one monitor are drawn.

    `value_label` says what a point's value is, and `band_label` what its estimate, its band and the `limits`
    are of. Unless `one_scale`, the two are different quantities and each needs an axis of its own.
    A value is beyond its limit if it is under `below` or over `above`. Both are NaN where no limit applies to values.
    """

    def __init__(self, rule: Rule) -> None:
        stream = rule.example
        self.threshold = rule.costs.threshold
        self.limits = stream.test.limits()
        # Each may be drawn beneath: a vector's channels, or the signals that a value is compared with.
        self.channels = rule.channel_names if rule.has_distance else [one.name for one in rule.given]
        self.channel_units = [one.source.shown_unit() for one in rule.given] or [rule.unit] * len(self.channels)
        if rule.peers is not None:
            self.channels, self.channel_units = [*self.channels, "median of peers"], [*self.channel_units, rule.unit]
        self._of = rule.subject
        self.is_distance = rule.has_distance
        self.one_scale = self._of != "sd" and not self.is_distance
        self.is_match = isinstance(stream.test, Equals)  # A value is 1 or 0, and no posterior has a part in the test.
        self.expected = expected(stream.test.finding(stream.model), "") if self.is_match else ""  # It has no limits.
        self.steps = all(rule.held) or self.is_match  # A value stands until the next.
        self.quantity = quantity(stream.model, self._of)  # Empty where a value is the reading itself.
        if isinstance(self._of, int) and rule.component_names:
            self.quantity = rule.component_names[self._of]
        unknown = "sd" if self._of == "sd" else "mean"
        self.band_label = with_unit(f"{unknown} of {self.quantity}" if self.quantity else unknown, rule.unit)
        self.unit = rule.unit
        if self.is_distance:
            self.quantity, self.unit = "Mahalanobis distance", ""
        self.value_label = with_unit(self.quantity or "reading", self.unit)
        self.below = self.above = math.nan
        if self.is_match:
            self.below, self.above = -math.inf, 0.5
        elif self.limits and self.one_scale:
            self.below = self.limits[0] if stream.test.plain_verdict(-math.inf) else -math.inf
            self.above = self.limits[-1] if stream.test.plain_verdict(math.inf) else math.inf

    def channel_label(self, channel: int) -> str:
        return with_unit(self.channels[channel], self.channel_units[channel])

    def is_beyond(self, value: float) -> bool:
        return value < self.below or value > self.above

    def draws_the_same(self, other: "Chart | None") -> bool:
        """Whether the other's points are of the same quantities, whatever its limits and threshold."""
        if other is None:
            return False
        return self._of == other._of and self.value_label == other.value_label and self.channels == other.channels


def value_of(rule: Rule, values: list[float | None]) -> float:
    """The one number that a reading gives by itself, or NaN. A distance takes a decision as well."""
    if not rule.vector:
        return or_nan(values[0])
    return math.nan if rule.has_distance else or_nan(rule.example.model.observed(values, rule.subject))


def point_of(event: ReadingHeard) -> Point:
    """A reading as history keeps it."""
    rule = event.stream.rule
    if not isinstance(event, ReadingJudged):
        return Point(event.time, value_of(rule, event.values), flags=LATE if event.is_late else 0)
    decision = event.decision
    value = decision.distance if rule.has_distance else event.observed
    point = Point(event.time, value_of(rule, event.values) if value is None else value)
    if event.is_inferred:
        point.flags = INFERRED
    if decision.expected is not None:
        point.expected_low, point.expected_high = decision.expected
    return point


def judged_point_of(event: ReadingJudged) -> Point:
    """The same with its verdict. The event must have the detail for charts."""
    rule, posterior = event.stream.rule, event.posterior
    estimate = low = high = math.nan
    if event.unknown is not None:
        estimate, low, high = event.unknown.summary()
    elif rule.publishes_subject and posterior is not None and posterior.interval is not None:
        estimate, low, high = posterior.estimate, posterior.interval[0], posterior.interval[1]
    point = point_of(event)
    verdict = point.verdict = Verdict(estimate, low, high, or_nan(event.decision.p_h1), event.in_alarm)
    if channel_count(rule):
        verdict.channels = channels_of(event)
    return point


def channel_count(rule: Rule) -> int:
    return len(rule.held) if rule.has_distance else len(rule.compared_with)


def channels_of(event: ReadingHeard) -> list[float]:
    rule = event.stream.rule
    if rule.has_distance:
        return [or_nan(value) for value in event.values]
    signals = event.signals if isinstance(event, ReadingJudged) else ()
    return [or_nan(signal) for signal in signals] or [math.nan] * channel_count(rule)


def with_unit(label: str, unit: str) -> str:
    return f"{label} ({unit})" if unit else label
