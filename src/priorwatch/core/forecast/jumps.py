"""Tells a refill, a new battery or a cleaned filter from the trend and from a thermostat's cycle."""

import math
from typing import Final

from priorwatch.core.forecast.bins import Bin
from priorwatch.core.forecast.swing import Swing
from priorwatch.core.series.spread import median
from priorwatch.core.times import DAY

REVISED: Final = 16  # Only this many of the newest bins are judged. The older ones keep their marks.
COMPARED: Final = 32  # The usual move from one bin to the next is that of so many.
LONGEST_OPEN_JUMP: Final = 4  # A fast move that is still going on after this many bins is a trend.
WIDE_FROM: Final = 2.0 * DAY  # With a horizon this long, a bin is 3 hours wide.


def _usual_wobble(bins: list[Bin], swing: Swing) -> float:
    """The sd of the movement that is hidden inside a typical old bin, without noise and the daily swing."""
    variances = [(old.wobble_squares() - swing.squares(old)) / old.count for old in bins[: len(bins) // 3]]
    return math.sqrt(max(median(variances), 0.0))


def mark_jumps(bins: list[Bin], resolution: float, within: float, daily: list[float]) -> None:
    """Sets `jumped` on the newest bins, and removes those of a jump that has since been undone.

    Such a jump lasted too long for the `Quarantine`, which sees only the next few readings.
    `daily` is the swing that the last days agree on, if they do. Wide bins need it, or a refill is lost in the swing.
    """
    size = len(bins)
    if size < 6:
        return
    known = daily if within >= WIDE_FROM else []
    swing = Swing(bins, known)
    first = max(1, size - COMPARED)
    moves = [swing.level(bins[i]) - swing.level(bins[i - 1]) for i in range(first, size)]
    gaps = [bins[i].time - bins[i - 1].time for i in range(first, size)]
    rate = median([moves[i] / gaps[i] for i in range(len(gaps))])
    excess = [moves[i] - rate * gaps[i] for i in range(len(gaps))]
    usual = sorted([abs(move) for move in excess])[len(excess) * 3 // 5]
    least = max(max(7.0 * usual, 2.5 * resolution), max(5.0 * _usual_wobble(bins, swing), 1.5 * swing.amplitude()))

    end, net = size, 0.0  # Going backwards, the run of unusual moves so far stops before `end` and adds up to `net`.
    oldest = max(first, size - REVISED)
    for i in range(size - 1, oldest - 2, -1):
        if i >= oldest and abs(excess[i - first]) > max(least, 1.5 * abs(rate) * gaps[i - first]):
            net += excess[i - first]
            continue
        if i + 1 < end:
            _mark_run(bins, i + 1, end, came_back=abs(net) < least, is_over=end < size)
        if i >= max(oldest, size - REVISED // 2):
            bins[i].jumped = False
        end, net = i, 0.0
    _unmark_habits(bins, Swing([], known), within)
    _unmark_spikes(bins, swing, within)


def _mark_run(bins: list[Bin], start: int, end: int, came_back: bool, is_over: bool) -> None:
    if came_back and is_over:
        del bins[start : end - 1]
        bins[start].jumped = False
    else:
        for i in range(start, end):
            bins[i].jumped = is_over or end - start <= LONGEST_OPEN_JUMP


def _unmark_habits(bins: list[Bin], swing: Swing, within: float) -> None:
    """Jumps are how the stream moves if they come often, as a thermostat's do, or if they add up, as files do.

    Often is measured in horizons. A battery that is charged daily still runs down, if the horizon is an hour or two.
    """
    lately = max(3.0 * within, min(8.0 * within, DAY))
    for i in [i for i in range(1, len(bins)) if bins[i].jumped and _is_habit(bins, swing, i, lately)]:
        bins[i].jumped = False


def _is_habit(bins: list[Bin], swing: Swing, at: int, lately: float) -> bool:
    levels = [swing.level(each) for each in bins]
    jump = levels[at] - levels[at - 1]
    alike = recent = 0
    undone = 0.0  # How far the level has moved against such jumps.
    was_alike = reversed_once = False
    for i in range(1, len(bins)):
        move = math.copysign(1.0, jump) * (levels[i] - levels[i - 1])
        is_alike = move > 0.3 * abs(jump)
        if not is_alike:
            undone -= move
            reversed_once = reversed_once or move < -0.3 * abs(jump)
        elif not (was_alike and bins[i - 1].jumped):  # One jump may take several bins.
            alike += 1
            recent += bins[-1].time - bins[i].time < lately
            apart = abs(bins[i].time - bins[at].time)
            is_daily = lately > DAY and 0.8 * DAY < apart < 1.2 * DAY
            if is_daily and abs(levels[i] - levels[at]) < 0.5 * abs(jump):
                return True  # What comes at the same time of day need only be seen twice.
        was_alike = is_alike
    return recent >= 3 or (alike >= 3 and undone < 0.5 * abs(jump) and not reversed_once)


def _unmark_spikes(bins: list[Bin], swing: Swing, within: float) -> None:
    """A jump that soon fades, far faster than the level drained before it, was no refill: think of a shower's steam."""
    soon = max(0.5 * within, 0.25 * DAY)
    earlier = before = 0  # The stretch that led up to the jump.
    for after in range(1, len(bins)):
        if not bins[after].jumped:
            before = after
        elif after + 1 == len(bins) or not bins[after + 1].jumped:
            if after < len(bins) - REVISED and any(later.jumped for later in bins[after + 1 :]):
                earlier = before = after  # It was judged while its bins were narrow enough to show how it faded.
                continue
            top = swing.level(bins[after])
            jump = top - swing.level(bins[before])
            drained = (swing.level(bins[earlier]) - swing.level(bins[before])) * jump
            for i in range(after + 1, len(bins)):
                since = bins[i].time - bins[after].time
                if since > soon or bins[i].jumped:
                    break
                faded = (top - swing.level(bins[i])) * jump
                if (
                    faded > 0.3 * jump * jump
                    and faded * (bins[before].time - bins[earlier].time) >= 4.0 * drained * since
                ):
                    for j in range(before + 1, after + 1):
                        bins[j].jumped = False
                    break
            earlier = before = after
