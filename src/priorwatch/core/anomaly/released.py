"""Carrying over what the scalar tests of 0.1.0 and 0.2.0 had learned. The views that they lacked learn from now on.

Each of their views had the mean of its blocks' maxima and a bound. That mean becomes the predictive's centre, and the
bound stays its limit until the view is next fitted, so that an alarm which stood goes on standing.
"""

import math
from array import array
from typing import Any, Final

from priorwatch.core.anomaly.channel import Channel
from priorwatch.core.anomaly.flat import FEW_REPEATS, FlatSpell
from priorwatch.core.anomaly.odds import UNUSUAL, t_at
from priorwatch.core.anomaly.profile import Profile
from priorwatch.core.anomaly.readings import SPAN
from priorwatch.core.anomaly.trouble import BRIEF, CONFIRMED, WELL, Trouble
from priorwatch.core.anomaly.view import BLOCKS_REMEMBERED, PRIOR_DOF, View
from priorwatch.core.models.normal import Belief
from priorwatch.core.series.cycle import HOURS
from priorwatch.core.state import Saved, Stateful, restore

NUMBERS_PER_VIEW: Final = 9
"""0.2.0 saved these of each view: value, top, mean, scatter, record, surprise, margin, blocks and memory."""

SD_PER_SCATTER: Final = 1.2533
"""The sd of a normal distribution over its mean deviation."""

SCALES_TO_BOUND: Final = 3.4
"""In 0.1.0 the bound was this many scales beyond the mean."""

WORN: Final = 6.0
"""In 0.2.0 an alarm outlasted a machine's stop once its `proof` was this much."""


class OldView:
    def __init__(self, value: float, top: float, mean: float, sd: float, bound: float, blocks: float) -> None:
        self.value = value
        self.top = top
        self.mean = mean
        self.sd = sd
        self.bound = bound
        self.blocks = blocks

    def in_units_of(self, unit: float) -> "OldView":
        return OldView(
            self.value / unit, self.top / unit, self.mean / unit, self.sd / unit, self.bound / unit, self.blocks
        )

    def teach(self, view: View) -> None:
        if self.blocks == 0.0:
            return
        blocks = min(self.blocks, BLOCKS_REMEMBERED)
        view.value, view.top = self.value, self.top
        view.maxima = Belief(self.mean, blocks, self.sd * self.sd, blocks - 1.0)
        if self.mean < self.bound < math.inf:
            view.predict(self.mean, (self.bound - self.mean) / t_at(UNUSUAL, blocks + PRIOR_DOF), blocks)


def old_views(saved: Saved) -> list[OldView]:
    """The views of a component of 0.2.0."""
    numbers: list[float] = saved.fields["numbers"].tolist()
    views = []
    for i in range(0, len(numbers), NUMBERS_PER_VIEW):
        value, top, mean, scatter, record, _, margin, blocks = numbers[i : i + NUMBERS_PER_VIEW - 1]
        sd = max(SD_PER_SCATTER * scatter, (record - mean) / 2.0)
        views.append(OldView(value, top, mean, sd, record + margin, blocks))
    return views


def adopt_anomaly(saved: Saved, channel: Channel, trouble: Trouble, learn: int) -> dict[str, Any]:
    """Teach the channel and the trouble. Return the test's other fields."""
    old, readings = saved.fields, channel.profile.readings
    if saved.version == 1:
        _adopt_first_release(channel, old["baseline"].fields, old["first"])
        adopt_trouble(trouble, old["alarm_readings"] > 0, True, float(old["alarm_readings"]), old["alarm_seconds"], 0.0)
        time = old["baseline"].fields["trace"].fields["time"]
        return {"seen": old["seen"], "judging": old["seen"] > learn, "time": time}
    adopt_channel(channel, old["channel"])
    step, noise, above, below = old_views(saved)
    if above.blocks > 0.0:
        step.teach(readings.step)
        noise.teach(readings.noise)
        above.teach(readings.above)
        if not channel.starts_and_stops:  # Its average took in the stops too.
            below.teach(readings.below)
        readings.average = above.top if channel.stopped and old["proof"] >= WORN else above.value
        readings.count = SPAN
        readings.above.value, readings.jitter = readings.average, noise.value
    adopt_trouble(trouble, old["in_alarm"], old["rank"] > 0, old["readings"], old["seconds"], old["watched"])
    return {name: old[name] for name in ("seen", "judging", "watched", "time")}


def adopt_trouble(trouble: Trouble, stands: bool, lasts: bool, readings: float, seconds: float, now: float) -> None:
    state = WELL if not stands else CONFIRMED if lasts else BRIEF
    load(trouble, state=state, start=now - seconds, readings=readings, seconds=seconds)


def adopt_channel(channel: Channel, saved: Saved) -> None:
    """Teach a channel what one of 0.2.0 had learned."""
    old, profile = saved.fields, channel.profile
    if old["count"] == 0.0:
        _replay(channel, old["first"])
        return
    high, low = old_views(saved)
    adopt_spread(channel, old["mean"], old["count"], old["variance"], old["mean_square_step"], old["resolution"])
    load(channel, value=old["raw"], gap=old["gap"])
    load(profile.blocks, age=old["age"])
    load(profile, tamer=_saved("tamer", last=old["last"], before=old["before"]), reading=old["raw"])
    high.teach(profile.readings.high)
    low.teach(profile.readings.low)

    # Its rest was the lowest tenth of its range, wherever that was. Whether that is near zero is told by the range.
    channel.standby.update(-low.mean, -low.mean, high.mean, max(old["resting"], 1e-9))
    channel.starts_and_stops = channel.standby.starts_and_stops()
    channel.stopped = channel.starts_and_stops and old["idle"]
    if channel.stopped:
        channel.standby.update(old["raw"], -low.mean, high.mean, old["resting"] / 2.0)
    anywhere, busy = old_views(old["runs"])
    is_off = channel.standby.is_off(old["raw"])
    _adopt_spell(
        channel.stuck, busy if channel.standby.zero_means_off or busy.value > 0.0 else anywhere, old["runs"], not is_off
    )
    stops = old_views(old["stops"])[0]
    off = stops if stops.bound < anywhere.bound else anywhere
    if low.mean != 0.0 and off.value <= off.bound:
        off.blocks = 0.0  # A standby that is not exactly zero was told by another threshold.
    _adopt_spell(channel.off, off, old["stops"], is_off)
    _adopt_hours(profile, old["hours"])
    profile.note_hours()


def adopt_spread(channel: Channel, mean: float, count: float, variance: float, square: float, step: float) -> None:
    spread = channel.profile.spread
    spread.belief, spread.square_step = Belief(mean, count, variance, count, int(count)), square
    channel.resolution.step = step if step < math.inf else 0.0
    spread.update(mean, channel.resolution.assumed(mean))
    load(channel.profile, resolution=channel.resolution.assumed(mean))


def _adopt_spell(spell: FlatSpell, old: OldView, saved: Saved, goes_on: bool) -> None:
    old.teach(spell.view)
    spell.view.skip()
    spell.is_normal = goes_on and saved.fields["is_normal"]
    if goes_on:
        spell.repeats, spell.seconds = saved.fields["repeats"], saved.fields["seconds"]


def _adopt_hours(profile: Profile, saved: Saved) -> None:
    old, hourly, baseline = saved.fields, profile.hours().hourly, profile.hours().baseline
    up, down, up_all_day, down_all_day, above_usual, below_usual, lifted = old_views(saved)
    for i, level in enumerate([up, up_all_day, down, down_all_day]):
        level.teach(hourly.views[i])
    hourly.means = array("d", [mean for mean in old["means"] if not math.isnan(mean)])
    for hour, share in enumerate(old["week"].tolist() * 2):
        if not math.isnan(share):
            usual = share if saved.version == 1 else old["unit"] * (1.0 + share)
            baseline.cycle.learn(hour, usual + old["drift"], 1.0)
    # The most that a day's errors stay beyond for three hours is about one sd of them.
    sd = max((above_usual.mean + below_usual.mean) / 2.0, profile.least_error())
    if above_usual.blocks == 0.0:
        return
    baseline.pooled, baseline.errors = sd * sd, float(HOURS)
    hourly.errors = array("f", [error / sd for error in old["departures"] if not math.isnan(error)])
    all_day = lifted if lifted.value > lifted.bound else above_usual
    for i, error in enumerate([above_usual, below_usual, all_day, below_usual]):
        error.in_units_of(sd).teach(hourly.views[4 + i])


def _adopt_first_release(channel: Channel, baseline: dict[str, Any], first: list[float]) -> None:
    trace, reading, step, run = (baseline[name].fields for name in ("trace", "reading", "step", "run"))
    if reading["blocks"] == 0.0:
        _replay(channel, first)
        return
    profile, readings = channel.profile, channel.profile.readings
    square, finest = step["variance"] + step["mean"] * step["mean"], trace["finest"]
    count, resolution = max(reading["count"], 1.0), finest if trace["finest_seen"] >= 3.0 else math.inf
    adopt_spread(channel, reading["mean"], count, reading["variance"], square, resolution)
    load(channel, value=trace["value"], gap=trace["usual_gap"])
    load(profile.blocks, age=baseline["age"])
    load(profile, tamer=_saved("tamer", last=trace["value"], before=trace["value_before"]), reading=trace["value"])
    for view, name in [(readings.high, "reading"), (readings.low, "reading"), (readings.step, "step")]:
        _first_release_view(baseline[name], view).teach(view)
    for view, name in [(readings.above, "fast"), (readings.below, "fast"), (readings.noise, "noise")]:
        _first_release_view(baseline[name], view).teach(view)
    readings.count = SPAN
    readings.average, readings.jitter = baseline["fast"].fields["value"], baseline["noise"].fields["value"]
    stuck = channel.stuck
    stuck.repeats, stuck.seconds = trace["repeats"], trace["repeats"] * channel.gap
    stuck.is_normal, channel.off.is_normal = stuck.seconds > baseline["age"] / 2.0, False
    if run["blocks"] > 0.0:  # It watched the root of a run's length.
        mean, record = (math.log(run["high"].fields[name] ** 2 + FEW_REPEATS) for name in ("mean", "record"))
        OldView(-math.inf, -math.inf, mean, (record - mean) / 2.0, math.inf, run["blocks"]).teach(stuck.view)
        stuck.close_block()


def _first_release_view(old: Saved, view: View) -> OldView:
    side = view.kind.side or 1
    peak = old.fields["high" if side > 0 else "low"].fields
    bound = max(peak["mean"] + SCALES_TO_BOUND * peak["scale"], peak["record"] + peak["scale"])
    sd = math.sqrt(peak["variance"])
    return OldView(side * old.fields["value"], peak["top"], peak["mean"], sd, bound, old.fields["blocks"])


def _replay(channel: Channel, first: list[float]) -> None:
    """Its first readings were still kept as they came."""
    for x in first:
        channel.see(x, 0.0, 0.0, False)
        channel.learn(0.0)


def _saved(kind: str, **fields: Any) -> Saved:
    return Saved(kind, 1, fields)


def load(component: Stateful, **fields: Any) -> None:
    restore(component, Saved(component.layout.kind, component.layout.version, fields))
