"""H1: the unknown is beyond a limit."""

import math
from typing import Any, Final

from priorwatch.core.forecast.crossing import Forecast
from priorwatch.core.hypotheses.base import HypothesisTest
from priorwatch.core.hypotheses.findings import AnyFinding, LimitFinding
from priorwatch.core.models.base import Model, Of
from priorwatch.core.reading import Reading
from priorwatch.core.special import logit
from priorwatch.core.state import Layout

RAISE_AFTER: Final = 1.5
"""More than any one reading can give, so that a lone glitch never raises the alarm."""

RAISE_AFTER_FOR_SD: Final = 5.0
"""A step in the level looks like spread for a few readings."""

CLEAR_AFTER: Final = 5.0
NO_TREND: Final = 0.001
FORECAST_POINTS: Final = 8
FARTHEST_DRAWN: Final = 400 * 86400.0


class Limit(HypothesisTest[Any]):
    """P(H1) is the posterior mass above `above` or below `below`, once the reading is taken in.

    With `within`, it is the chance that the trend crosses a limit in that many seconds, if that is the larger.

    >>> from priorwatch import Mean, Stream
    >>> round(Stream(Mean(sd=1), Limit(above=10)).update(11).p_h1, 4)
    0.8413
    """

    layout = Layout("limit", 1, "_high _forecast _foreseen")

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
        self._foreseen = False  # Whether the trend speaks more for H1 than the present level does.

    def backs_off(self) -> bool:
        return True

    def subject(self) -> Of | None:
        return self.of

    def limits(self) -> list[float]:
        return [limit for limit in (self.below, self.above) if math.isfinite(limit)]

    def weigh(self, model: Model[Any], reading: Reading[Any], alarmed: bool) -> float | None:
        if self._forecast is not None and (observed := model.observed(reading.value, self.of)) is not None:
            self._forecast.update(observed, reading.time, reading.time + reading.utc_offset)
        return self.reweigh(model, reading.value)

    def reweigh(self, model: Model[Any], x: Any, margin: float = 0.0) -> float | None:
        unknown = model.marginal(self.of)
        if unknown is None:
            return None
        resting, above, below = model.resting_at(), self.above - margin, self.below + margin
        on_the_limit = resting in (above, below)  # As a leak rate of 0 is. That is not beyond, but may be on the way.
        over = unknown.above(above) if above < math.inf and not on_the_limit else 0.0
        under = unknown.below(below) if below > -math.inf and not on_the_limit else 0.0
        self._high = over >= under
        ahead = 0.0 if self._forecast is None else self._forecast.chance()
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
        elif self._forecast is not None and self._forecast.chance() > NO_TREND:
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
