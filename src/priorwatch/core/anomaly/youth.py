"""What to believe of a young channel that leaves the little range that it knows."""

from typing import Final

from priorwatch.core.anomaly.channel import BLOCK, CYCLING, LONGEST_GAP, STANDBY, UNMOVED, ChannelHabits
from priorwatch.core.times import DAY

LEAP: Final = 3.0
"""What wanders does not move by this many of its ranges in one step."""

STEADY_BLOCKS: Final = 5.0
"""In fewer blocks than this, one that wanders may also cover most of its range in each."""

HOME: Final = 0
OUT: Final = 1
GONE: Final = 2
"""Where a vector's channel is: in the range that it began in, out of it, or out of it as only a fault would be."""


def is_switch(before: float, after: float) -> bool:
    return abs(after) < STANDBY * before or abs(before) < STANDBY * after


def has_switched(channel: ChannelHabits) -> bool:
    """Whether it is a machine that is off now, or runs now and has been off."""
    return abs(channel.raw) < STANDBY * channel.high.record or abs(channel.low.record) < STANDBY * channel.raw


def leap(channel: ChannelHabits) -> float:
    return LEAP * max(channel.width(), UNMOVED * abs(channel.high.record), channel.least_margin())


def is_steady(channel: ChannelHabits) -> bool:
    """Whether, for some hours, its usual block has covered most of its range, as under a thermostat."""
    seasoned = channel.age - channel.block_seconds >= max(STEADY_BLOCKS * BLOCK * channel.gap, LONGEST_GAP / 2.0)
    return seasoned and channel.high.mean + channel.low.mean > channel.width() / 2.0


def first_runs(channel: ChannelHabits) -> bool:
    """Whether all of its first day so far was a standby, beside the peak of the present alarm."""
    return channel.count * channel.gap < DAY and channel.high.record < STANDBY * channel.high.top


def has_come_round(channel: ChannelHabits, largest_step: float) -> bool:
    """Whether, with less than a day learned, the alarm took it by degrees between on and off, and back.

    That is the rest of a day of sunshine. A machine that fails goes in one step, or does not come back. The next
    day may be darker, so halfway back from off will do.
    """
    low, high, least, most = -channel.low.record, channel.high.record, -channel.low.top, channel.high.top
    if channel.count * channel.gap >= DAY or largest_step >= (1.0 - CYCLING) * (most - least):
        return False
    if max(abs(low), abs(least)) < STANDBY * most and high < most / 2.0:
        return channel.tamed <= high
    return abs(least) < STANDBY * high < low and channel.tamed > low / 2.0


def own_absence(channel: ChannelHabits) -> None:
    """The range has taken in an alarm that the averages left out, so give it the spread of a day that swings so far."""
    channel.variance = max(channel.variance, (CYCLING * channel.width()) ** 2)
    channel.fit()


def has_learned_absence(channel: ChannelHabits) -> bool:
    """Whether its sd is larger than readings within its range could make it."""
    return channel.variance > (channel.width() / 2.0) ** 2


def disown_absence(channel: ChannelHabits) -> None:
    """Take out of the averages what they learned outside the range, as far as that can be told."""
    channel.mean = min(max(channel.mean, -channel.low.record), channel.high.record)
    channel.variance, channel.resting = min(channel.variance, (CYCLING * channel.width()) ** 2), 0.0


def whereabouts(channel: ChannelHabits, was: int, learning: bool, alarmed: bool) -> int:
    """Where a channel is now. Its owner closes no block until it is home.

    It is gone if it is far out, and leapt there while `learning`, crept there after being steady, or has not been back
    for a day. If it stays out that long but near, it is home. A steady one is out as soon as it passes its record, or
    each block would learn a little more of a thaw.
    """
    if alarmed and was == GONE:
        return GONE
    steady = is_steady(channel) and not alarmed
    if channel.range_score() <= (0.0 if steady else 1.0):
        return HOME
    high, low, moved = channel.high, channel.low, channel.step + channel.earlier_step
    crept = steady and moved < leap(channel) and not channel.suspect
    far = leap(channel) if crept else 2.0 * leap(channel)  # Any one of several channels may wander off.
    out, peak = max(high.value - high.record, low.value - low.record), max(high.top - high.record, low.top - low.record)
    leapt = was == GONE or (learning and moved > far)
    stayed = channel.block_seconds > DAY + LONGEST_GAP
    if (leapt or crept or stayed) and out > max(far, peak / 2.0):
        return GONE
    return HOME if stayed else OUT
