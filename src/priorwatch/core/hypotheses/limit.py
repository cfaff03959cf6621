"""H1: the unknown is beyond a limit."""

import math
from typing import Any, Final

from priorwatch.core.hypotheses.base import HypothesisTest
from priorwatch.core.models.base import Model, Of
from priorwatch.core.reading import Reading, show
from priorwatch.core.special import logit
from priorwatch.core.state import Layout

RAISE_AFTER: Final = 1.5
"""More than any one reading can give, so that a lone glitch never raises the alarm."""

RAISE_AFTER_FOR_SD: Final = 5.0
"""A step in the level looks like spread for a few readings."""

CLEAR_AFTER: Final = 5.0


class Limit(HypothesisTest[Any]):
    """P(H1) is the posterior mass above `above` or below `below`, once the reading is taken in.

    >>> from priorwatch import Mean, Stream
    >>> round(Stream(Mean(sd=1), Limit(above=10)).update(11).p_h1, 4)
    0.8413
    """

    layout = Layout("limit", 1, "_high")

    def __init__(self, above: float = math.inf, below: float = -math.inf, of: Of = "mean") -> None:
        if not below < above or (above == math.inf and below == -math.inf):
            raise ValueError("a limit needs `above`, `below`, or both with `below` the smaller")
        super().__init__(RAISE_AFTER_FOR_SD if of == "sd" else RAISE_AFTER, CLEAR_AFTER, reads_posterior=True)
        self.above = float(above)
        self.below = float(below)
        self.of = of
        self._high = True  # Which side speaks more for H1.

    def subject(self) -> Of | None:
        return self.of

    def limits(self) -> list[float]:
        return [limit for limit in (self.below, self.above) if math.isfinite(limit)]

    def weigh(self, model: Model[Any], reading: Reading[Any], alarmed: bool) -> float | None:
        unknown = model.marginal(self.of)
        if unknown is None:
            return None
        resting = model.resting_at()
        if resting == self.above or resting == self.below:  # As a leak rate of 0 does. That is not beyond.
            return -math.inf
        over = unknown.above(self.above) if self.above < math.inf else 0.0
        under = unknown.below(self.below) if self.below > -math.inf else 0.0
        self._high = over >= under
        return logit(over + under)

    def plain_verdict(self, observed: float) -> bool | None:
        return not self.below <= observed <= self.above

    def leans_to_h1(self, model: Model[Any], x: Any) -> bool:
        observed = model.observed(x, self.of)
        if observed is None:
            return False
        self._high = observed > self.above
        return self._high or observed < self.below

    def reason(self) -> str:
        side = "above the limit" if self._high else "below the limit"
        return f"sd {side}" if self.of == "sd" else side

    def expected(self, unit: str) -> str:
        if self.below == -math.inf:
            band = f"at most {show(self.above, unit)}"
        elif self.above == math.inf:
            band = f"at least {show(self.below, unit)}"
        else:
            band = f"{show(self.below)} to {show(self.above, unit)}"
        if isinstance(self.of, str):
            return f"an sd of {band}" if self.of == "sd" else band
        return f"{band} for component {self.of}" if isinstance(self.of, int) else f"a weighted sum of {band}"

    def finding(self, model: Model[Any], unit: str) -> str:
        unknown, name = model.marginal(self.of), model.estimate_name(self.of)
        if unknown is None or not name:
            return ""
        return f"{name} of {show(unknown.estimate(), unit, digits=3 if isinstance(self.of, str) else 5)}"
