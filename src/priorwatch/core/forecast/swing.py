"""The daily swing that the bins hold: two harmonics of the time of day, fitted so that no trend can leak into them.

`Days` says what swing is to be expected tomorrow, and takes four days to do so. This one is taken out of the past.
"""

import math
from typing import Final

from priorwatch.core.forecast.bins import Bin
from priorwatch.core.times import DAY

SEEN_AFTER: Final = 1.25 * DAY  # Bins that span less are given no swing.
PRIOR_PRECISION: Final = 0.02  # That of the weight of each harmonic, which is otherwise about 1 for each bin.


class Swing:
    """The swing that best explains how each bin departs from the line through its two neighbours, unless `known`."""

    def __init__(self, bins: list[Bin], known: list[float] | None = None) -> None:
        self.cos1 = self.sin1 = self.cos2 = self.sin2 = 0.0
        if known:
            self.cos1, self.sin1, self.cos2, self.sin2 = known
        elif len(bins) > 2 and bins[-1].time - bins[0].time >= SEEN_AFTER:
            self._fit(bins)

    def level(self, of: Bin) -> float:
        """A bin's mean with the swing taken out."""
        return of.value - self.cos1 * of.cos1 - self.sin1 * of.sin1 - self.cos2 * of.cos2 - self.sin2 * of.sin2

    def squares(self, of: Bin) -> float:
        """About how much the swing adds to the sum of squares inside a bin."""
        first = (self.cos1 * self.cos1 + self.sin1 * self.sin1) * (1.0 - of.cos1 * of.cos1 - of.sin1 * of.sin1)
        second = (self.cos2 * self.cos2 + self.sin2 * self.sin2) * (1.0 - of.cos2 * of.cos2 - of.sin2 * of.sin2)
        return 0.5 * of.count * (first + second)

    def amplitude(self) -> float:
        return math.hypot(self.cos1, self.sin1) + math.hypot(self.cos2, self.sin2)

    def _fit(self, bins: list[Bin]) -> None:
        # The normal equations of the value y on the harmonics a, b, c and d.
        aa = bb = cc = dd = PRIOR_PRECISION
        ab = ac = ad = bc = bd = cd = ay = by = cy = dy = yy = 0.0
        rows = 0
        departures = [_departure(bins[i - 1], bins[i], bins[i + 1]) for i in range(1, len(bins) - 1)]
        farthest = 4.0 * sorted([abs(y) for y in departures])[len(departures) * 4 // 5]  # Beyond it, the level moved.
        for i in range(1, len(bins) - 1):
            before, here, after = bins[i - 1], bins[i], bins[i + 1]
            y = departures[i - 1]
            if here.jumped or after.jumped or abs(y) > farthest:
                continue
            late = (here.time - before.time) / (after.time - before.time)
            early = 1.0 - late
            a = here.cos1 - early * before.cos1 - late * after.cos1
            b = here.sin1 - early * before.sin1 - late * after.sin1
            c = here.cos2 - early * before.cos2 - late * after.cos2
            d = here.sin2 - early * before.sin2 - late * after.sin2
            # Bins that are days apart say little of the swing, and much of how the trend bends.
            days = (after.time - before.time) / (2.0 * DAY)
            weight = 1.0 / (1.0 + days * days * days * days)
            wa, wb, wc, wd = weight * a, weight * b, weight * c, weight * d
            aa, ab, ac, ad, ay = aa + wa * a, ab + wa * b, ac + wa * c, ad + wa * d, ay + wa * y
            bb, bc, bd, by = bb + wb * b, bc + wb * c, bd + wb * d, by + wb * y
            cc, cd, cy = cc + wc * c, cd + wc * d, cy + wc * y
            dd, dy, yy = dd + wd * d, dy + wd * y, yy + weight * y * y
            rows += 1
        # Gaussian elimination, then substitution backwards.
        bb, bc, bd, by = bb - ab * ab / aa, bc - ab * ac / aa, bd - ab * ad / aa, by - ab * ay / aa
        cc, cd, cy = (
            cc - ac * ac / aa - bc * bc / bb,
            cd - ac * ad / aa - bc * bd / bb,
            cy - ac * ay / aa - bc * by / bb,
        )
        dd -= ad * ad / aa + bd * bd / bb + cd * cd / cc
        dy -= ad * ay / aa + bd * by / bb + cd * cy / cc
        explained = ay * ay / aa + by * by / bb + cy * cy / cc + dy * dy / dd
        by_chance = 12.0 * (yy - explained) / max(rows - 4, 1)
        if rows < 8 or explained <= max(by_chance, 0.0):
            return
        kept = 1.0 - (by_chance / explained) * (by_chance / explained)
        self.sin2 = kept * dy / dd
        self.cos2 = (kept * cy - cd * self.sin2) / cc
        self.sin1 = (kept * by - bc * self.cos2 - bd * self.sin2) / bb
        self.cos1 = (kept * ay - ab * self.sin1 - ac * self.cos2 - ad * self.sin2) / aa


def _departure(before: Bin, here: Bin, after: Bin) -> float:
    late = (here.time - before.time) / (after.time - before.time)
    return (1.0 - late) * (here.value - before.value) + late * (here.value - after.value)
