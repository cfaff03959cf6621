"""H1: the unknown is beyond a limit."""

import math
from typing import Any, Final

from priorwatch.core.anomaly.trouble import WORSE
from priorwatch.core.distributions import Distribution
from priorwatch.core.forecast.crossing import Forecast
from priorwatch.core.hypotheses.base import HypothesisTest
from priorwatch.core.hypotheses.findings import AnyFinding, LimitFinding
from priorwatch.core.models.base import Model, Of
from priorwatch.core.reading import Reading
from priorwatch.core.special import logit
from priorwatch.core.state import Layout
from priorwatch.core.times import DAY

RAISE_AFTER: Final = 1.5
"""More than any one reading can give, so that a lone glitch never raises the alarm."""

RAISE_AFTER_FOR_SD: Final = 5.0
"""A step in the level looks like spread for a few readings."""

CLEAR_AFTER: Final = 5.0

NO_TREND: Final = 0.001
"""Below this chance of a crossing, a reading that is inside the limit speaks for H0 by itself."""

FORECAST_POINTS: Final = 8
FARTHEST_DRAWN: Final = 400 * DAY
"""A chart draws the forecast in so many pieces, and at most so far ahead."""

HEADROOM_READINGS: Final = 100.0
"""The usual distance from the limit is the mean of about this many readings."""

WORSE_FOR: Final = 5.0
"""A trouble is worse once it has been so for more seconds than this, which the copies of one glitch are not."""


class Limit(HypothesisTest[Any]):
    """P(H1) is the posterior mass above `above` or below `below`, once the reading is taken in.

    With `within`, it is the chance that the trend crosses a limit in that many seconds, if that is the larger.

    A trouble's size is how far the unknown has come from where it usually is. A freezer that keeps 3 degrees inside
    its limit and alarms 1 degree beyond has come 4, so it escalates at 16, which is 13 beyond.

    >>> from priorwatch import Mean, Stream
    >>> round(Stream(Mean(sd=1), Limit(above=10)).update(11).p_h1, 4)
    0.8413
    """

    layout = Layout("limit", 1, "_high _forecast _foreseen _headroom _told_size _told_high _worse_since")

    def __init__(self, above: float = math.inf, below: float = -math.inf, of: Of = "mean", within: float = 0.0) -> None:
        if not below < above or (above == math.inf and below == -math.inf):
            raise ValueError("a limit needs `above`, `below`, or both with `below` the smaller")
        super().__init__(RAISE_AFTER_FOR_SD if of == "sd" else RAISE_AFTER, CLEAR_AFTER, reads_posterior=True)
        self.above = float(above)
        self.below = float(below)
        self.of = of
        self._high = True  # Which side speaks more for H1.
        self.within = within
        self._forecast = Forecast(within, self.above, self.below) if within else None
        self._ahead = 0.0  # The trend's chance of a crossing, as the last reading left it.
        self._foreseen = False  # Whether the trend speaks more for H1 than the present level does.
        self._headroom = 0.0  # How far the readings usually are from the limit.
        self._told_size = 0.0  # Of a standing trouble, when it began or last escalated,
        self._told_high = True  # and on which side it was.
        self._worse_since = math.inf
        self._escalated = False

    def backs_off(self) -> bool:
        return True

    def subject(self) -> Of | None:
        return self.of

    def limits(self) -> list[float]:
        return [limit for limit in (self.below, self.above) if math.isfinite(limit)]

    def weigh(self, model: Model[Any], reading: Reading[Any], alarmed: bool) -> float | None:
        observed, unknown = model.observed(reading.value, self.of), model.marginal(self.of)
        if self._forecast is not None and observed is not None:
            self._forecast.update(observed, reading.time, reading.time + reading.utc_offset)
        self._escalated = False
        if unknown is None:
            return None
        if alarmed:
            self._follow_trouble(unknown, observed, reading.time)
        else:
            self._told_size, self._worse_since = 0.0, math.inf
            if observed is not None:
                self._learn_headroom(unknown, abs(self._beyond(observed)))
        return self._log_odds(model, unknown, 0.0)

    def _beyond(self, value: float) -> float:
        return max(value - self.above, self.below - value)

    def _learn_headroom(self, unknown: Distribution, distance: float) -> None:
        """A running mean that no glitch can spoil."""
        if self._headroom > 0.0:
            self._headroom += (min(distance, WORSE * self._headroom) - self._headroom) / HEADROOM_READINGS
        elif distance > 0.0:
            self._headroom = abs(self._beyond(unknown.estimate()))

    def _size(self, value: float) -> float:
        """One reading says nothing of an sd, so that is measured from 0."""
        return value if self.of == "sd" else self._headroom + max(self._beyond(value), 0.0)

    def _follow_trouble(self, unknown: Distribution, observed: float | None, time: float) -> None:
        """A trouble at the other limit is measured afresh, since `faults` tells of it."""
        worse = WORSE * self._told_size
        if observed is not None and self._size(observed) <= worse and not self._has_crossed(observed):
            self._worse_since = math.inf
            return
        estimate = unknown.estimate()
        size, is_new = self._size(estimate), self._told_size == 0.0 or self._has_crossed(estimate)
        self._worse_since = min(self._worse_since, time) if size > worse and not is_new else math.inf
        self._escalated = time - self._worse_since > WORSE_FOR
        if self._escalated or is_new:
            self._told_size, self._worse_since = size, math.inf
            self._told_high = estimate - self.above >= self.below - estimate

    def _has_crossed(self, value: float) -> bool:
        return value < self.below if self._told_high else value > self.above

    def escalates(self) -> bool:
        return self._escalated

    def reweigh(self, model: Model[Any], x: Any, margin: float = 0.0) -> float | None:
        unknown = model.marginal(self.of)
        return None if unknown is None else self._log_odds(model, unknown, margin)

    def _log_odds(self, model: Model[Any], unknown: Distribution, margin: float) -> float:
        resting, above, below = model.resting_at(), self.above - margin, self.below + margin
        on_the_limit = resting in (above, below)  # As a leak rate of 0 is. That is not beyond, but may be on the way.
        over = unknown.above(above) if above < math.inf and not on_the_limit else 0.0
        under = unknown.below(below) if below > -math.inf and not on_the_limit else 0.0
        self._high = over >= under
        self._ahead = ahead = 0.0 if self._forecast is None else self._forecast.chance()
        self._foreseen = ahead > 0.0 and over + under < min(ahead, 0.5)
        if self._foreseen and self._forecast is not None:
            self._high = self._forecast.rising()
        return logit(max(over + under, ahead))

    def side(self, model: Model[Any], x: Any, margin: float = 0.0) -> bool | None:
        observed = model.observed(x, self.of)
        if observed is None:
            return None
        if not self.below <= observed <= self.above:
            self._high = observed > self.above
        elif self._ahead > NO_TREND:
            return None  # Being inside the limit now does not settle it.
        return not self.below + margin <= observed <= self.above - margin

    def plain_verdict(self, observed: float) -> bool | None:
        return not self.below <= observed <= self.above

    def leans_to_h1(self, model: Model[Any], x: Any) -> bool:
        return bool(self.side(model, x))

    def reason(self) -> str:
        side = "above the limit" if self._high else "below the limit"
        return f"heading {side}" if self._foreseen else f"sd {side}" if self.of == "sd" else side

    def faults(self) -> list[str]:
        """A crossing that is only foreseen is none yet."""
        return [] if self._foreseen else [self.reason()]

    def looks_ahead(self) -> bool:
        return self._forecast is not None

    def eta(self) -> tuple[float, float, float] | None:
        return None if self._forecast is None else self._forecast.eta()

    def forecast(self) -> list[tuple[float, float, float, float]]:
        forecast, eta = self._forecast, self.eta()
        if forecast is None or eta is None:
            return []
        reach = max(min(1.2 * eta[0], FARTHEST_DRAWN), self.within)
        points = []
        for i in range(FORECAST_POINTS + 1):
            estimate, low, high = forecast.ahead(reach * i / FORECAST_POINTS)
            points.append((reach * i / FORECAST_POINTS, estimate, low, high))
        return points

    def finding(self, model: Model[Any]) -> AnyFinding:
        finding = LimitFinding(self.below, self.above, self.of, model.is_of_difference())
        unknown = model.marginal(self.of)
        finding.estimate = None if unknown is None else unknown.estimate()
        finding.is_high, finding.eta = self._high, self.eta() if self._foreseen else None
        finding.is_set_back = self._forecast is not None and self._forecast.is_set_back()
        return finding
