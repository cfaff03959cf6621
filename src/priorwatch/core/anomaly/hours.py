"""Faults that last: the level that a channel has stayed beyond for hours, by itself and for the time of the week.

A dead fridge, a compressor that never rests, a thaw and a leak that lifts the night's flow all move that level. It
stays up for as long as the fault does, nights included, and falls with the first good hour.
"""

import math
from array import array
from typing import Any, Final

from priorwatch.core.anomaly.views import DOUBT, LASTING, AnomalyView, Ending, ViewKind, packed, unpack
from priorwatch.core.anomaly.words import amount, duration
from priorwatch.core.state import Layout, Saved, Stateful
from priorwatch.core.times import HOUR

HOURS: Final = 24
DAYS: Final = 7
WEEK: Final = HOURS * DAYS

WEEKS_REMEMBERED: Final = 3.0
"""Each hour of the week is averaged over this many weeks. Their common drift is followed over as many days."""

GROSS: Final = 4.0
"""No season moves a level by this many times its scatter from day to day, or so fast that it is wrong for its hour."""

FARTHEST: Final = 3e38
"""The most that a 32-bit float holds."""

TIMELY: Final = "unusual for the hour"


def _kinds() -> list[ViewKind]:
    """The views of the level itself, and those of how far it is from what is usual for the hour."""
    level = ViewKind("level up", LASTING, 1.0, 2.6, 0.075, "it to come down to {}", hours=3)
    floor = ViewKind("level up", LASTING, 1.0, 1.4, 0.13, level.expects, hours=18)
    ceiling = ViewKind("level down", LASTING, -1.0, 1.1, 0.06, "it to come up to {}", hours=HOURS)
    timely = ViewKind(TIMELY, LASTING, 1.0, 1.5, 0.14, hours=level.hours)
    lifted = ViewKind(TIMELY, LASTING, 1.0, 0.8, timely.share, hours=floor.hours)
    return [
        level,
        level.mirrored("level down", ceiling.expects),
        floor,
        ceiling,
        timely,
        timely.mirrored(TIMELY),
        lifted,
    ]


HOURLY_KINDS: Final = _kinds()


class HourlyHabits(Stateful):
    """Judges the means of hours. Hours with no reading are left out, so a slow stream's windows are longer."""

    layout = Layout(
        "hourly habits",
        2,
        "numbers score _means _departures _week _unit _usual _drift _agreement _contrast _hour _seconds _sum _spoiled "
        "_last _time _block_hours _release _release_sign",
    )

    def __init__(self) -> None:
        self.views = [AnomalyView(kind) for kind in HOURLY_KINDS]
        self.score = 0.0
        self._means = array("d", [math.nan] * HOURS)  # The latest first.
        self._departures = array("d", [math.nan] * HOURS)  # Of those means from what is usual for their hour.
        # Each hour's usual mean, as the share by which it differs from the unit, which needs only half the digits.
        self._week = array("f", [math.nan] * WEEK)
        self._unit = 0.0  # The first mean that was not 0.
        self._usual = math.nan  # For the last hour that was closed.
        self._drift = 0.0  # How far recent days have been from the week's means.
        self._agreement = 0.0  # These two give the slope with which weekdays' differences have repeated themselves.
        self._contrast = 0.0
        self._hour = 0.0  # The open hour, counted from the epoch in local time.
        self._last = math.nan
        self._time = 0.0
        self._seconds = 0.0
        self._sum = 0.0
        self._spoiled = False  # An alarm has stood in the open hour.
        self._block_hours = 0
        self._release = 0.0  # The level to come back to, after being wrong for the hour on this side.
        self._release_sign = 0.0

    @property
    def numbers(self) -> "array[float]":
        return packed(self.views)

    @numbers.setter
    def numbers(self, numbers: "array[float]") -> None:
        unpack(self.views, numbers)

    def add(self, x: float, local_time: float, alarmed: bool) -> bool:
        """Take in a reading. True if a block has closed, so that the margins should be fitted again."""
        start, closed = self._hour * HOUR, False
        if not math.isnan(self._last):  # A value counts for as long as it stood, since some are sent only on a change.
            seconds = max(min(local_time, start + HOUR) - self._time, 0.0)
            self._seconds += seconds
            self._sum += seconds * self._last
        if not start <= local_time < start + HOUR:
            closed = self._seconds > 0.0 and self._close_hour(self._sum / self._seconds, alarmed)
            self._hour, self._seconds, self._sum, self._spoiled = local_time // HOUR, 0.0, 0.0, False
        self._last, self._time, self._spoiled = x, local_time, self._spoiled or alarmed
        return closed

    def usual_now(self) -> float:
        """The mean of the open hour of the day, over the days of the week. It is NaN until one has been seen."""
        same_hours: list[float] = self._week[int(self._hour % HOURS) :: HOURS].tolist()
        known = [x for x in same_hours if not math.isnan(x)]
        return self._unit * (1.0 + sum(known) / len(known)) if known else math.nan

    def _close_hour(self, mean: float, alarmed: bool) -> bool:
        slot = int(self._hour % WEEK)
        own: float = self._unit * (1.0 + self._week[slot])
        daily = self.usual_now()
        slope = min(max(self._agreement / self._contrast, 0.0), 1.0) if self._contrast > 0.0 else 0.0
        self._usual = daily + slope * (own - daily) + self._drift
        self._judge(mean, alarmed)
        if alarmed or self._spoiled or self.score > 1.0:
            return False

        if math.isnan(own):
            self._remember(slot, mean)
        else:
            self._remember(slot, own + (mean - own) / WEEKS_REMEMBERED)
            gain = 1.0 / (WEEKS_REMEMBERED * WEEK)
            self._agreement += gain * ((own - daily) * (mean - daily - self._drift) - self._agreement)
            self._contrast += gain * ((own - daily) * (own - daily) - self._contrast)
            self._drift += (mean - self._usual) / (WEEKS_REMEMBERED * HOURS)
        self._block_hours = (self._block_hours + 1) % HOURS
        if self._block_hours == 0:
            for view in self.views:
                view.close_block(trusted=False)
        return self._block_hours == 0

    def _remember(self, slot: int, mean: float) -> None:
        self._unit = self._unit or mean
        self._week[slot] = max(-FARTHEST, min(mean / self._unit - 1.0, FARTHEST)) if self._unit else -1.0

    def _judge(self, mean: float, alarmed: bool) -> None:
        _push(self._means, mean)
        if not math.isnan(self._usual):
            _push(self._departures, mean - self._usual)
        if self._release_sign * (mean - self._release) < 0.0 or not alarmed:
            self._release_sign = 0.0
        self.score = 0.0
        means: list[float] = self._means.tolist()
        departures: list[float] = self._departures.tolist()
        for view in self.views:
            kind, timely = view.kind, view.kind.reason == TIMELY
            latest = departures if timely else means
            if math.isnan(latest[kind.hours - 1]) or (timely and math.isnan(self._usual)):
                view.skip()
                continue
            self.score = max(self.score, view.see(_stayed_beyond(latest, kind), alarmed))
            if timely and view.score() > 1.0:
                self._await(mean - kind.sign * view.value / 2.0, kind.sign)

    def _await(self, level: float, sign: float) -> None:
        """Lights left on are ordinary by day. That is no repair, so wait for the level to come halfway back."""
        if sign != self._release_sign or sign * (level - self._release) < 0.0:
            self._release, self._release_sign = level, sign

    def awaits_return(self) -> bool:
        return self._release_sign != 0.0

    def fit(self, sd: float, stretch: float, least: float) -> None:
        size = max(self.views[0].record + self.views[1].record, 0.0) + sd
        for view in self.views:
            timely = view.kind.reason == TIMELY
            # A window must have been seen as many times as there are days in a week, or a weekend would be news.
            if view.blocks >= (WEEKS_REMEMBERED if timely else max(DAYS * view.kind.hours / HOURS, 2.0)):
                reserve = 1.0 + DOUBT / (view.blocks + DOUBT / 2.0)  # Days differ more than hours do.
                view.fit(size, reserve if timely else reserve * stretch, least)

    def is_gross(self, noise: float) -> bool:
        """Whether some level is out by too much to be a change of season, and by more than `noise`."""
        for view in self.views:
            least = noise if view.kind.reason == TIMELY else max(noise, GROSS * view.scatter)
            if view.score() > 1.0 and view.value - view.record > least:
                return True
        return False

    def end_alarm(self, ending: Ending) -> None:
        self.score = self._release_sign = 0.0
        if ending is Ending.REPAIRED:
            self._means, self._departures = array("d", [math.nan] * HOURS), array("d", [math.nan] * HOURS)
        for view in self.views:
            view.skip()

    def expected(self, view: AnomalyView, unit: str) -> str:
        if view.kind.reason != TIMELY:
            return view.expected(unit)
        return (
            "nothing yet" if math.isnan(self._usual) else f"about {amount(self._usual, view.margin, unit)} at this hour"
        )

    def story(self, view: AnomalyView, gap: float, unit: str) -> str:
        kind = view.kind
        side, lasted = "above" if kind.sign > 0.0 else "below", duration(kind.hours * max(HOUR, gap))
        if kind.reason == TIMELY:
            by, usual = amount(view.value, view.margin, unit), amount(self._usual, view.margin, unit)
            return f"has stayed {by} or more {side} its usual level for {lasted}; it is about {usual} at this hour"
        level, usual = (amount(kind.sign * x, view.margin, unit) for x in (view.value, view.record))
        way = "down" if kind.sign > 0.0 else "up"
        return f"has stayed {side} {level} for {lasted}; in that time it usually comes {way} to {usual}"

    def upgrade(self, saved: Saved) -> dict[str, Any]:
        """Version 1 kept the week's means as they are."""
        fields = dict(saved.fields)
        for slot, mean in enumerate(fields.pop("week")):
            if not math.isnan(mean):
                self._remember(slot, mean)
        return fields


def _stayed_beyond(latest: list[float], kind: ViewKind) -> float:
    level = math.inf
    for i in range(kind.hours):
        level = min(level, kind.sign * latest[i])
    return level


def _push(latest: "array[float]", x: float) -> None:
    latest.pop()
    latest.insert(0, x)
