"""What a stream's chart shows: one number from each reading, and the posterior of one unknown."""

import math

from priorwatch.core.hypotheses.limit import Limit
from priorwatch.core.models.base import Of, Posterior
from priorwatch.engine.rule import Rule
from priorwatch.engine.watched import WatchedStream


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


class Chart:
    """How the streams of one monitor are drawn.

    `value_label` says what a point's value is, and `band_label` what its estimate, its band and the `limits`
    are of. Unless `one_scale`, the two are different quantities and each needs an axis of its own.
    """

    def __init__(self, rule: Rule) -> None:
        stream = rule.new_stream()
        test, kind = stream.test, stream.model.posterior().kind
        several = kind in ("linear", "multivariate")
        published: Of = 0 if several else "sd" if kind == "variance" else "mean"

        self.threshold = stream.costs.threshold
        self.limits: list[float] = []
        self._of = published
        if isinstance(test, Limit):
            self.limits = [limit for limit in (test.below, test.above) if math.isfinite(limit)]
            self._of = test.of
        self._is_published = self._of == published and not several
        self._vector = rule.vector
        self._distance = several and rule.can_accept  # An anomaly test judges all the channels together.
        self.one_scale = self._of != "sd" and not self._distance

        if several:
            quantity = f"component {self._of}" if isinstance(self._of, int) else "weighted sum"
        else:
            quantity = "first − second" if kind == "difference" else ""
        unknown = "sd" if self._of == "sd" else "mean"
        self.value_label = "Mahalanobis distance" if self._distance else _with_unit(quantity or "reading", rule.unit)
        self.band_label = _with_unit(f"{unknown} of {quantity}" if quantity else unknown, rule.unit)

    def draws_the_same(self, other: "Chart | None") -> bool:
        """Whether the other's points are of the same quantities, whatever its limits and threshold."""
        return other is not None and self._of == other._of and self.value_label == other.value_label

    def point(self, watch: WatchedStream, posterior: Posterior | None = None) -> Point:
        """The stream as its last reading left it. Pass the model's `posterior` if it is already computed."""
        estimate, low, high = self._band(watch, posterior)
        value, p_h1 = self._value(watch), watch.p_h1
        return Point(
            watch.time,
            math.nan if value is None else value,
            estimate,
            low,
            high,
            math.nan if p_h1 is None else p_h1,
            watch.stream.alarm.on,
        )

    def _value(self, watch: WatchedStream) -> float | None:
        if self._distance:
            return watch.stream.test.distance()
        return watch.stream.model.observed(watch.values, self._of) if self._vector else watch.values[0]

    def _band(self, watch: WatchedStream, posterior: Posterior | None) -> tuple[float, float, float]:
        if self._is_published:
            known = posterior or watch.stream.model.posterior()
            if known.interval is not None:
                return known.estimate, known.interval[0], known.interval[1]
        elif (unknown := watch.stream.model.marginal(self._of)) is not None:
            low, high = unknown.interval()
            return unknown.estimate(), low, high
        return math.nan, math.nan, math.nan


def _with_unit(label: str, unit: str) -> str:
    return f"{label} ({unit})" if unit else label
