"""A stream's past in constant memory: narrow bins for the newest readings, and ever wider ones for the older."""

import math
from typing import Final

from priorwatch.core.forecast.bins import Bin
from priorwatch.core.forecast.bursts import Bursts
from priorwatch.core.forecast.days import Days
from priorwatch.core.forecast.jumps import mark_jumps
from priorwatch.core.state import Layout, Stateful
from priorwatch.core.times import DAY

MOST_BINS: Final = 48
MOST_JUMPED: Final = 16
BINS_IN_HORIZON: Final = 16.0
BINS_IN_BURST: Final = 8.0  # If it does not turn back, its trend is soon seen.
SURPRISE: Final = 7.0  # A reading is doubted when it is this many usual deviations from the newest bin.
MOST_DOUBTED: Final = 3


class Past(Stateful):
    """Takes in readings, drops glitches, and keeps the rest in bins. A jump starts a new bin."""

    layout = Layout(
        "binned past",
        1,
        "bins filling closed_at resolution smallest_step last_value last_time deviation doubted days bursts "
        "_dropped_at",
    )

    def __init__(self) -> None:
        self.bins: list[Bin] = []
        self.filling = Bin()
        self.closed_at = -math.inf
        self.resolution = 0.0  # The sensor's step, as known when the newest bin was closed.
        self.smallest_step = 0.0
        self.last_value = 0.0
        self.last_time = 0.0
        self.deviation = 0.0  # How far a reading usually is from the mean of the newest bin.
        self.doubted: list[float] = []  # The value, time and local time of each reading that awaits confirmation.
        self.days = Days()
        self.bursts = Bursts()
        self._dropped_at = -math.inf  # When the last burst began that was taken out of the bins.
        self.revision = 0  # Rises whenever `bins` or the daily swing changes.

    def blank(self, field: str) -> Stateful:
        return Bin()

    def update(self, x: float, time: float, local_time: float, within: float) -> None:
        """Takes in a reading. A surprising one waits until those after it confirm it or take it back."""
        if not self.bins:
            self._accept(x, time, local_time, within)
            return
        width = self._width(time, within)
        level = self.filling.value if self.filling.count > 0.0 else self.bins[-1].value
        off = abs(x - level)
        usual = max(self.deviation, 0.25 * self.smallest_step)
        if self.doubted and off < max(0.5 * abs(self.doubted[0] - level), SURPRISE * usual):
            self.doubted = []  # The sensor has taken them back.
        if off <= SURPRISE * usual:
            # The usual deviation is that of the last few bins, so that a refill which takes a while still stands out.
            bins_passed = min((time - self.last_time) / width, 1.0) if width > 0.0 else 1.0
            share = 0.5 / len(self.bins) if len(self.bins) < 8 else min(0.25 * bins_passed, 0.06)
            self.deviation += share * (off - self.deviation)
            self._accept(x, time, local_time, within)
            return
        self.doubted += [x, time, local_time]
        doubted = self.doubted
        if len(doubted) > 3 * MOST_DOUBTED or (len(doubted) > 3 and time - doubted[1] >= width):
            self.deviation = 1.3 * usual if usual > 0.0 else off / SURPRISE
            self.doubted = []
            self._close(within)
            for i in range(0, len(doubted), 3):
                self._accept(doubted[i], doubted[i + 1], doubted[i + 2], within)
            self._close(within)

    def _width(self, time: float, within: float) -> float:
        return min(within, time - self.bins[0].time) / BINS_IN_HORIZON if self.bins else 0.0

    def _accept(self, x: float, time: float, local_time: float, within: float) -> None:
        width = self._width(time, within)
        burst = self.bursts.update(x, time, time - self.last_time, self.smallest_step)
        if burst is not None:
            self._drop_since(burst.began)
        if time - self.last_time > width:
            self._close(within)
        step = abs(x - self.last_value)
        if (
            self.bins
            and step > max(1e-12 * abs(x), 1e-100)
            and (step < self.smallest_step or self.smallest_step == 0.0)
        ):
            self.smallest_step = step
        self.filling.add(x, time, local_time, self.last_value)
        if self.days.update(x, time, local_time):
            self.revision += 1
        self.last_value, self.last_time = x, time
        if self.bursts.now is not None and self.filling.count > MOST_DOUBTED:
            width = min(width, self.bursts.now.lasted / BINS_IN_BURST)
        if (time - self.closed_at >= width or self._jumps_on(time, width)) and time > self.closed_at:
            self._close(within)

    def _drop_since(self, time: float) -> None:
        """A burst that is over leaves no bins behind. They would pass for a setback, and hide a slow trend."""
        kept = [each for each in self.bins if each.time <= time]
        if kept and len(self.bins) - len(kept) >= 2:
            self.bins, self.filling, self._dropped_at = kept, Bin(), time
            self.revision += 1

    def swing_in_bins(self) -> list[float]:
        """The daily swing that the days agree on, unless bursts have a part in it: the bins no longer hold those."""
        return self.days.swing if self.last_time - self._dropped_at > 2.0 * DAY else []

    def _jumps_on(self, time: float, width: float) -> bool:
        """Whether the newest jump has gone as far again. Narrow bins then soon tell a leak from a single draw."""
        bins = self.bins
        if len(bins) < 2 or not bins[-1].jumped or time - self.closed_at < width / BINS_IN_HORIZON:
            return False
        jump = bins[-1].value - bins[-2].value
        return self.filling.count > MOST_DOUBTED and (self.filling.value - bins[-1].value) * jump >= 0.8 * jump * jump

    def _close(self, within: float) -> None:
        bins, full = self.bins, self.filling
        if full.count == 0.0:
            return
        self.filling = Bin()
        self.closed_at = self.last_time
        self.resolution = self.smallest_step
        self.revision += 1
        if bins and full.time <= bins[-1].time + 1e-6:
            bins[-1].merge(full)
            return
        bins.append(full)
        mark_jumps(bins, self.resolution, within, self.swing_in_bins())
        if len(bins) > MOST_BINS:
            self._make_room(within)

    def _make_room(self, within: float) -> None:
        """Forgets the oldest bin if it is of no more use, or else merges the two that are closest for their age."""
        bins = self.bins
        now = bins[-1].time
        best, least, jumped = 0, math.inf, 0
        for i in range(1, len(bins) - 1):
            closeness = (bins[i + 1].time - bins[max(i - 2, 0)].time) / (now - bins[i].time)
            if bins[i].jumped:
                jumped += 1
            elif closeness < least:
                best, least = i, closeness
        if jumped > MOST_JUMPED or now - bins[1].time > max(50.0 * within, 14.0 * DAY):
            del bins[0]
            bins[0].jumped = False
        else:
            bins[best - 1].merge(bins.pop(best))
