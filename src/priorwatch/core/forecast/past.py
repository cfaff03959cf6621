"""A stream's past in constant memory: narrow bins for the newest readings, and ever wider ones for the older."""

import math
from typing import Any, Final

from priorwatch.core.forecast.bins import Bin
from priorwatch.core.forecast.bursts import Bursts
from priorwatch.core.forecast.days import Days
from priorwatch.core.forecast.jumps import mark_jumps
from priorwatch.core.series.glitches import LONGEST_QUARANTINE, Quarantine
from priorwatch.core.series.resolution import Resolution
from priorwatch.core.state import Layout, Saved, Stateful
from priorwatch.core.times import DAY

MOST_BINS: Final = 48
MOST_JUMPED: Final = 16  # A bin that follows a jump cannot be merged. With more of those, the oldest bin is dropped.
BINS_IN_HORIZON: Final = 16.0  # The newest bins are this part of `within` wide, or of the stream's age if that is less.
BINS_IN_BURST: Final = 8.0  # If it does not turn back, its trend is soon seen.


class Past(Stateful):
    """Takes in readings, drops glitches, and keeps the rest in bins. A jump starts a new bin."""

    layout = Layout(
        "binned past",
        2,
        "bins filling closed_at closed_step _resolution _quarantine last_time days bursts _dropped_at",
    )

    def __init__(self) -> None:
        self.bins: list[Bin] = []
        self.filling = Bin()
        self.closed_at = -math.inf  # When the newest bin was closed.
        self.closed_step = 0.0  # The resolution as it was then, so that an outlook is the same after a restart.
        self._resolution = Resolution()
        self._quarantine = Quarantine()
        self.last_time = 0.0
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
        width, step = self._width(time, within), self._resolution.step
        level = self.filling.value if self.filling.count > 0.0 else self.bins[-1].value
        # The usual deviation is that of the last few bins, so that a refill which takes a while still stands out.
        bins_passed = min((time - self.last_time) / width, 1.0) if width > 0.0 else 1.0
        gain = 0.5 / len(self.bins) if len(self.bins) < 8 else min(0.25 * bins_passed, 0.06)
        if self._quarantine.admits(x, level, step, gain):
            self._accept(x, time, local_time, within)
        elif confirmed := self._quarantine.hold(x, time, local_time, level, step, patience=width):
            self._close(within)
            for i in range(0, len(confirmed), 3):
                self._accept(confirmed[i], confirmed[i + 1], confirmed[i + 2], within)
            self._close(within)

    def last_value(self) -> float:
        """The last reading that was taken in, or 0 before the first."""
        return self._resolution.last if self.bins else 0.0

    def doubted_move(self) -> float:
        """How far the last reading is above the last that was taken in. It is 0 unless it awaits confirmation."""
        held = self._quarantine.held_value()
        return 0.0 if held is None else held - self.last_value()

    def _width(self, time: float, within: float) -> float:
        return min(within, time - self.bins[0].time) / BINS_IN_HORIZON if self.bins else 0.0

    def _accept(self, x: float, time: float, local_time: float, within: float) -> None:
        width = self._width(time, within)
        burst = self.bursts.update(x, time, time - self.last_time, self._resolution.step)
        if burst is not None:
            self._drop_since(burst.began)
        if time - self.last_time > width:
            self._close(within)
        self.filling.add(x, time, local_time, self.last_value())
        self._resolution.update(x)
        if self.days.update(x, time, local_time):
            self.revision += 1
        self.last_time = time
        if self.bursts.now is not None and self.filling.count > LONGEST_QUARANTINE:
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
        return (
            self.filling.count > LONGEST_QUARANTINE
            and (self.filling.value - bins[-1].value) * jump >= 0.8 * jump * jump
        )

    def _close(self, within: float) -> None:
        bins, full = self.bins, self.filling
        if full.count == 0.0:
            return
        self.filling = Bin()
        self.closed_at = self.last_time
        self.closed_step = self._resolution.step
        self.revision += 1
        if bins and full.time <= bins[-1].time + 1e-6:
            bins[-1].merge(full)
            return
        bins.append(full)
        mark_jumps(bins, self.closed_step, within, self.swing_in_bins())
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

    def upgrade(self, saved: Saved) -> dict[str, Any]:
        """Version 1 held the fields of its resolution and of its quarantine itself."""
        fields = dict(saved.fields)
        fields["closed_step"] = fields.pop("resolution")
        step, last = fields.pop("smallest_step"), fields.pop("last_value")
        fields["resolution"] = Saved("resolution", 1, {"step": step, "last": last if fields["bins"] else math.nan})
        deviation, held = fields.pop("deviation"), fields.pop("doubted")
        fields["quarantine"] = Saved("quarantine", 1, {"deviation": deviation, "held": held})
        return fields
