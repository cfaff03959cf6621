"""One sensor by itself, be it a scalar stream or a channel of a vector."""

import math
from typing import Final

from mypy_extensions import mypyc_attr

from priorwatch.core.anomaly.blocks import FEWEST_READINGS
from priorwatch.core.anomaly.finding import Finding
from priorwatch.core.anomaly.flat import OFF, STUCK, FlatSpell
from priorwatch.core.anomaly.profile import Profile
from priorwatch.core.anomaly.trouble import Ending, Trouble
from priorwatch.core.anomaly.view import View
from priorwatch.core.series.glitches import LONGEST_BURST, WILD, Sentinels
from priorwatch.core.series.resolution import Resolution
from priorwatch.core.series.standby import MOSTLY, Standby
from priorwatch.core.state import Layout, Stateful
from priorwatch.core.times import DAY

FEW_BLOCKS: Final = 8.0
"""Until a series has had this many blocks, its usual peak takes in the open one too."""


@mypyc_attr(acyclic=True)
class Channel(Stateful):
    """Screens each reading by the traits of its series, and shows it to the profile and to the flat views."""

    layout = Layout(
        "channel",
        1,
        "profile stuck off resolution standby _sentinels value gap stride starts_and_stops stopped _sent_sentinel",
    )

    def __init__(self) -> None:
        self.profile = Profile()
        self.stuck = FlatSpell(STUCK)
        self.off = FlatSpell(OFF)
        self.resolution = Resolution()
        self.standby = Standby()
        self._sentinels = Sentinels()
        self.value = math.nan  # The last reading that was not a familiar sentinel.
        self.gap = 0.0  # The usual seconds between readings.
        self.stride = 1.0  # What the last step counts for. After a long gap it has had time to move further, as √time.
        self.starts_and_stops = False  # It is such a machine, by what it has done for a day or more,
        self.stopped = False  # and it has stopped.
        self._sent_sentinel = False  # In this trouble.

    def flat_views(self) -> list[View]:
        return [self.stuck.view, self.off.view]

    def set_toll(self, toll: float) -> None:
        """Before it has seen anything, make each view's surprise pay this much."""
        self.profile.set_toll(toll)
        self.stuck.view.toll = self.off.view.toll = toll

    def see(self, x: float, local_time: float, gap: float, troubled: bool) -> None:
        profile, last = self.profile, self.value
        if profile.spread.is_known():
            x = self._screened(x, gap)
        if self.stopped and x > self._usual_peak() and not self._sentinels.burst:
            x = self._usual_peak()  # A motor draws far more as it starts, and few readings catch that.
        off = self.standby.is_off(x)
        if x == last and not off:
            self.stuck.go_on(gap)
        elif not math.isnan(last):
            self.stuck.end()
        if off:
            self.off.go_on(gap)
        elif x != last and not math.isnan(last):
            self.off.end()
        self.value, self.stopped = x, off and self.starts_and_stops
        self.stride = math.sqrt(2.0 * self.gap / gap) if gap > 2.0 * self.gap > 0.0 else 1.0
        profile.see(x, local_time, self.stride, self.stopped, troubled)

    def _usual_peak(self) -> float:
        return self.profile.readings.high.centre + self.profile.relocation.offset

    def _screened(self, x: float, gap: float) -> float:
        """The reading, or the last one in place of a familiar sentinel."""
        sentinels, profile = self._sentinels, self.profile
        # Zero is never wild: it is what a machine reads when it is off.
        mean = x if self.standby.is_off(x) else profile.spread.mean() + profile.relocation.offset
        familiar = sentinels.is_familiar(x, mean, profile.spread.sd, gap)
        if sentinels.recurs and not familiar:
            # A lamp or a relay also jumps from zero to the same value each time, but it stays there.
            self._sent_sentinel = not (self.standby.zero_means_off and sentinels.burst > LONGEST_BURST)
        return self.value if familiar else x

    def ignored_last(self) -> bool:
        """Whether the last reading was a familiar sentinel."""
        return self._sentinels.was_familiar()

    def learn(self, gap: float) -> None:
        """Learn the last reading."""
        profile, standby = self.profile, self.standby
        if gap > 0.0:
            self.gap += (min(gap, 2.0 * self.gap) - self.gap) / FEWEST_READINGS if self.gap > 0.0 else gap
        self.resolution.update(self.value)
        if profile.spread.is_known():
            offset = profile.relocation.offset
            low, high = offset - _peak(profile.readings.low), offset + _peak(profile.readings.high)
            meant_off = standby.zero_means_off
            standby.update(self.value, low, high, 1.0 / profile.spread.belief.weight)
            if standby.zero_means_off and not meant_off:
                self.off.view.reset()  # Its spells have been of exact zeros, and are now of any standby.
            if self.starts_and_stops != (standby.starts_and_stops() and profile.blocks.age >= DAY):
                self.starts_and_stops = not self.starts_and_stops
                profile.readings.reset_averages()  # They have been of all readings, and are now of the running ones.
        closed_block, closed_day = profile.learn(gap, self.step(), standby.runs_seldom())
        if closed_block:
            self.stuck.close_block()
        if closed_day:
            self.off.close_block()  # Each of its blocks must hold a whole night.
            self._expect_start(0.0)

    def _expect_start(self, routine: float) -> None:
        """A machine that has stopped is expected back soon, if it ran for a fair part of its time before.

        The standby is not shown a trouble's readings, so a `routine` that has just run for these seconds counts too.
        """
        readings, stop = self.profile.spread.belief.weight, self.off.repeats
        ran_often = routine > (1.0 - MOSTLY) * DAY or (stop < readings and self.standby.ran_often(stop / readings))
        if ran_often and self.standby.zero_means_off and self.gap > 0.0:
            self.off.expect_soon(self.gap)

    def step(self) -> float:
        """The sensor's resolution."""
        return self.resolution.assumed(self.value)

    def has_been_wild(self) -> bool:
        """Whether the present trouble has had a reading that may have been a sentinel."""
        readings, spread = self.profile.readings, self.profile.spread
        if spread.mean() == 0.0 and self.resolution.step == 0.0:
            return False  # It has been off so far, and has no scale by which a reading could be wild.
        extremes = [view.kind.side * view.top for view in (readings.high, readings.low) if view.top > -math.inf]
        return any(abs(x - spread.mean()) > WILD * spread.sd and not self.standby.is_off(x) for x in extremes)

    def ending_of(self, ending: Ending) -> Ending:
        """A sentinel that keeps coming is no routine. Learning it would blind the views."""
        return Ending.REPAIRED if ending is Ending.PASSED and self._sent_sentinel else ending

    def end_trouble(self, ending: Ending, trouble: Trouble) -> None:
        any_time = self.standby.runs_seldom()
        is_normal = self.profile.end_trouble(ending, trouble, any_time, self.has_been_wild())
        self.stuck.end_trouble(ending, trouble, any_time)
        self.off.end_trouble(ending, trouble, any_time)
        self._expect_start(trouble.seconds - self.off.seconds if is_normal else 0.0)
        self.resolution.interrupt()
        self._sent_sentinel = False

    def can_be_moved(self) -> bool:
        """Whether an offset can take it to another level. That would move a machine's zero too."""
        return not self.standby.zero_means_off

    def running_share(self) -> float:
        """The share of its time that the views of drift see, as they leave a machine's stops out."""
        return 1.0 - self.standby.share if self.starts_and_stops else 1.0

    def has_not_run_in(self, trouble: Trouble) -> bool:
        return self.stopped and self.off.repeats > trouble.readings

    def is_flat(self) -> bool:
        return self.stuck.view.holds() or self.off.view.holds()

    def finding(self, view: View) -> Finding:
        if view is self.stuck.view or view is self.off.view:
            finding = (self.stuck if view is self.stuck.view else self.off).finding(self.gap)
            finding.is_steady = view is self.stuck.view or self.value == 0.0
        else:
            finding = self.profile.finding(view, self.gap)
        finding.reading = self.value
        return finding


def _peak(view: View) -> float:
    """How far a view usually goes."""
    return max(view.centre, view.top) if view.maxima.weight < FEW_BLOCKS else view.centre
