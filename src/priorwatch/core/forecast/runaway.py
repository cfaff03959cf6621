"""A level that keeps turning back has no trend. This finds a run on which it may not, as after a missed refill."""

import math
from typing import Final

from priorwatch.core.forecast.bins import Bin

TURNED_BACK: Final = 0.3  # The level has turned if it went back by this share of the run.
PAST_EXTREMES: Final = 0.05  # A run is past the old extremes when it is past them by this share of its length.
RECENT: Final = 2.0  # This many run times before its start hold the last cycle or two.


def runaway(bins: list[Bin], sign: float, limit: float) -> list[Bin]:
    """The bins since the level last turned towards `limit`, or none if the past says that it will turn back in time.

    The past does not say so if the level is now farther than it has ever been, or if the last cycle reached the limit.
    """
    if math.isinf(limit):
        return []
    now, start = sign * bins[-1].value, len(bins) - 1
    for i in range(len(bins) - 2, -1, -1):
        level, turned_at = sign * bins[i].value, sign * bins[start].value
        if level < turned_at:
            start = i
        elif level - turned_at > TURNED_BACK * (now - turned_at):
            break
    else:
        return []
    margin = PAST_EXTREMES * (now - sign * bins[start].value)
    since = bins[start].time - RECENT * (bins[-1].time - bins[start].time)
    farthest = lately = -math.inf
    for old in bins[: start + 1]:
        extreme = old.highest if sign > 0.0 else -old.lowest
        farthest = max(farthest, extreme)
        lately = max(lately, extreme) if old.time > since else lately
    return bins[start:] if now - margin > farthest or lately + margin > sign * limit else []
