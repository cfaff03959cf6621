"""How far a quantity goes when all is well, learned from its extremes in blocks of readings.

Readings are skewed, correlated and switch between modes, so no one density fits them. The largest value in
a long block is far tamer, and a normal posterior over those maxima absorbs all three.
"""

import math
from typing import Final

from priorwatch.core.reading import SMALLEST_VARIANCE
from priorwatch.core.state import Layout, Stateful

MEMORY: Final = 64.0
"""Blocks after which what was learned has faded to 1/e."""

PRIOR_BLOCKS: Final = 12.0
PRIOR_SPREAD: Final = 3.0
"""Before blocks say otherwise, their maxima vary this many times as much as the quantity itself."""

PRIOR_DOF: Final = 4.0
MEAN_DOUBT: Final = 4.0
"""The textbook's (1 + 1/n) is (1 + 4/n) here: neighbouring blocks are not independent."""

CLIP: Final = 9.0
"""A maximum is learned only this many scales out, unless it repeats a recent one."""

SURPRISE_FADE: Final = 0.9
ALIKE: Final = 3.0
"""Two surprises are alike within this factor, which the fading uses up in ten blocks."""

RECORD_SCALES: Final = 3.7
"""The record is never more scales out than this, however heavy the tail."""


class Peak(Stateful):
    """A normal posterior over the largest value in a block. `scale` is that of its Student t predictive.

    >>> peak = Peak()
    >>> for blocks, top in enumerate([2.0, 3.0, 2.5, 65535.0], 1):
    ...     peak.top = top
    ...     peak.close(blocks, prior=0.01, floor=0.0, stretch=1.0)
    >>> round(peak.mean, 2), round(peak.scale, 2)
    (3.2, 0.9)
    """

    layout = Layout("peak", 1, "top mean scale record _variance _surprise")

    def __init__(self) -> None:
        self.top = -math.inf  # The largest value in the open block.
        self.mean = 0.0
        self.scale = math.inf
        self.record = 0.0  # The largest maximum learned, fading towards the mean.
        self._variance = 0.0
        self._surprise = 0.0  # How far beyond the mean the last clipped maximum was, fading fast.

    def limit(self, scales: float) -> float:
        return self.mean + scales * self.scale

    def close(self, blocks: float, prior: float, floor: float, stretch: float) -> None:
        """Learn the open block's maximum as the last of `blocks`. The other arguments are variances."""
        seen, self.top = self.top, -math.inf
        if blocks == 1.0:
            self.mean = self.record = seen
        # What happens once must not blind the test, and what keeps happening must be learned.
        if self._is_repeat(seen):
            self.admit(seen, blocks)
        top = min(seen, self.limit(CLIP))

        # Welford's update. Only a block above the mean says how far up the quantity can go.
        offset = top - self.mean
        self.mean += offset / blocks
        self._variance += (max(offset, 0.0) * (top - self.mean) - self._variance) / blocks
        self.record = max(top, self.record - (self.record - self.mean) / MEMORY)

        # s² = (n·v + n₀·v₀) / (n + n₀), and the predictive's scale² = s²·(1 + c/n)
        pooled = (blocks * self._variance + PRIOR_BLOCKS * prior) / (blocks + PRIOR_BLOCKS)
        predictive = (pooled + floor) * (1.0 + MEAN_DOUBT / blocks) * stretch
        self.scale = max(math.sqrt(predictive + SMALLEST_VARIANCE), (self.record - self.mean) / RECORD_SCALES)

    def _is_repeat(self, top: float) -> bool:
        """Whether this maximum is beyond the clip, and about the size of a recent one."""
        size, earlier = top - self.mean, self._surprise
        if size <= CLIP * self.scale:
            self._surprise *= SURPRISE_FADE
            return False
        self._surprise = size
        return earlier / ALIKE <= size <= earlier * ALIKE

    def admit(self, top: float, blocks: float) -> None:
        """Take `top` as an ordinary maximum from now on."""
        offset = top - self.mean
        if offset > 0.0:
            self.mean, self.record = top, max(top, self.record)
            self._variance += offset * offset / blocks
            self.scale = max(self.scale, offset / RECORD_SCALES)


class View(Stateful):
    """One quantity derived from the readings, with a `Peak` for each side that is watched.

    The low side's peak is over minus the quantity.
    """

    layout = Layout("view", 1, "value count mean variance blocks high low")

    def __init__(self, two_sided: bool) -> None:
        self.value = 0.0
        self.count = 0.0  # The readings that `mean` and `variance` rest on.
        self.mean = 0.0
        self.variance = 0.0
        self.blocks = 0.0
        self.high = Peak()
        self.low = Peak() if two_sided else None

    def follow(self, x: float, span: float) -> None:
        """Make `value` the average of about the last `span` values of x."""
        average = self.value + (x - self.value) / min(self.count + 1.0, span)
        # Once x is back, the average need not take hundreds of readings to come down from 65535.
        average = min(average, max(x, self.high.limit(CLIP)))
        if self.low is not None:
            average = max(average, min(x, -self.low.limit(CLIP)))
        self.value = average

    def excess(self, least_scale: float) -> float:
        """How many scales `value` lies beyond a typical block's extreme: negative inside it."""
        if self.blocks == 0.0:
            return -math.inf
        high, low = self.high, self.low
        z = (self.value - high.mean) / max(high.scale, least_scale)
        return z if low is None else max(z, (-self.value - low.mean) / max(low.scale, least_scale))

    def dof(self) -> float:
        return PRIOR_DOF + self.blocks

    def usual(self) -> tuple[float, float]:
        """The range to tell a person: the records, or a typical block's extremes if those hold `value`."""
        high, low = self.high, self.low
        top = high.mean if high.mean < self.value <= high.record else high.record
        if low is None:
            return 0.0, top
        return -(low.mean if low.mean < -self.value <= low.record else low.record), top

    def note(self, x: float) -> None:
        """Count x towards the open block's extremes."""
        self.high.top = max(self.high.top, x)
        if self.low is not None:
            self.low.top = max(self.low.top, -x)

    def learn(self, x: float) -> None:
        """Count x towards the variance, which is the prior of both peaks."""
        if self.variance > 0.0:
            x = min(x, self.high.limit(CLIP))
            if self.low is not None:
                x = max(x, -self.low.limit(CLIP))
        self.count += 1.0
        offset = x - self.mean
        self.mean += offset / self.count
        self.variance += (offset * (x - self.mean) - self.variance) / self.count

    def close(self, readings: float, floor: float, stretch: float) -> None:
        """End a block of this many readings. `floor` is added to the variance; `stretch` multiplies it."""
        if self.high.top == -math.inf:
            return
        self.blocks = min(self.blocks + 1.0, MEMORY)
        self.count = min(self.count, readings * MEMORY)
        prior = PRIOR_SPREAD * self.variance
        self.high.close(self.blocks, prior, floor, stretch)
        if self.low is not None:
            self.low.close(self.blocks, prior, floor, stretch)

    def admit(self, scales: float) -> None:
        """Take the open block's extremes, up to this many scales out, as ordinary from now on."""
        for peak in (self.high, self.low):
            if peak is not None and self.blocks > 0.0:
                peak.admit(min(peak.top, peak.limit(scales)), self.blocks)
