"""A channel's first block of readings, which nothing but its own quartiles can screen."""

import math
from typing import Final

from priorwatch.core.anomaly.channel import BLOCK, CYCLING, LONGEST_GAP, UNMOVED, ChannelHabits
from priorwatch.core.anomaly.views import WILD
from priorwatch.core.anomaly.youth import LEAP, is_switch

BOOT: Final = BLOCK // 4
"""So many of a sensor's first values may be those of its starting up."""

RESTART: Final = 5.0
"""A channel that has started over objects to what is this many ranges out, once it has a few readings."""


def gather(channel: ChannelHabits, x: float, gap: float, alarmed: bool) -> bool:
    """Keep a reading of the first block, in which only a wild one is H1. True once the block is whole."""
    first, high, low = channel.first, channel.high, channel.low
    middle = _middle_half(first or [x])
    high.record, low.record, high.value, low.value, channel.raw = middle[-1], -middle[0], x, -x, x
    high.margin = low.margin = _first_margin(channel) or math.inf
    if not alarmed:
        first.append(x)
        channel.age += min(gap, LONGEST_GAP)
    return len(first) >= BLOCK


def _first_margin(channel: ChannelHabits) -> float:
    if len(channel.first) < 5:
        return WILD * channel.guard
    if channel.guard == 0.0:
        return WILD * (max(channel.first) - min(channel.first))
    # The quartiles leave out a reading that has just raised an alarm, which must not widen its own margin.
    return RESTART * max(channel.guard, 3.0 * channel.width())


def take_first(channel: ChannelHabits) -> tuple[list[float], list[float]]:
    """The readings to learn as the first block, and those after it, if they leapt out of its range."""
    first = channel.first
    count = before_leap(first) if channel.guard == 0.0 else BLOCK
    middle = _middle_half(first[: min(count, BLOCK - 1)])
    channel.high.record, channel.low.record, channel.mean = middle[-1], -middle[0], middle[len(middle) // 2]
    channel.high.margin = channel.low.margin = math.inf
    channel.gap, channel.first = channel.age / (BLOCK - 1), []
    # The values of starting up may be all different, so they are dropped outright.
    kept = [x for i, x in enumerate(first[:count]) if i >= BOOT or not channel.is_far(x)]
    channel.last = channel.before = channel.mean if channel.is_wild(kept[0]) else kept[0]
    return kept, first[count:]


def learn_first(channel: ChannelHabits) -> bool:
    """Learn the first block, for an owner that has no views of its own to show it to. True if it ended in a leap."""
    block, rest = take_first(channel)
    for x in block:
        channel.see(x, 0.0, False)
    channel.close_block(trusted=True)
    for x in rest:
        channel.see(x, 0.0, False)
    return len(rest) > 0


def before_leap(readings: list[float]) -> int:
    """How many readings came before a leap that was no switch, and from which they are not on their way back.

    >>> freezer = [-18.0, -18.2, -17.9, -18.1] * 5
    >>> before_leap([*freezer, -9.0, 5.0, 5.1]), before_leap([*freezer, 5.0, -4.0, -12.0])
    (20, 23)
    """
    last = readings[-1]
    for count in range(BOOT + 1, len(readings)):
        step = abs(readings[count] - readings[count - 1])
        middle, rest = _middle_half(readings[:count]), readings[count:]
        level = middle[len(middle) // 2]
        far = LEAP * max(2.0 * (middle[-1] - middle[0]), UNMOVED * abs(level))
        if step <= far or is_switch(level, last):
            continue
        far = max(far, 2.0 * LEAP * min(_finest(readings[:count]), _finest(rest)))  # A last digit may tick over.
        out = [x - level if last > level else level - x for x in rest]
        leapt = step > far and abs(readings[count - 1] - level) <= 2.0 * far < min(out)
        if leapt and out[-1] > (1.0 - CYCLING) * max(out):
            return count
    return len(readings)


def _middle_half(readings: list[float]) -> list[float]:
    ordered = sorted(readings)
    return ordered[len(ordered) // 4 : len(ordered) - len(ordered) // 4]


def _finest(readings: list[float]) -> float:
    steps = [abs(readings[i] - readings[i - 1]) for i in range(1, len(readings))]
    return min([step for step in steps if step > 0.0] or [math.inf])
