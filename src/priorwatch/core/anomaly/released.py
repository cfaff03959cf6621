"""Carrying over what the first release's scalar test had learned. The views that it lacked learn from now on."""

import math
from typing import Any

from priorwatch.core.anomaly.channel import ChannelHabits
from priorwatch.core.anomaly.runs import FEW_REPEATS
from priorwatch.core.anomaly.views import AnomalyView
from priorwatch.core.state import Saved


def adopt_view(view: AnomalyView, old: Saved, side: str) -> None:
    """The bound stays where it was, 3.4 scales beyond the mean of the maxima, until the next block closes."""
    peak = old.fields[side].fields
    view.value, view.top = view.kind.sign * old.fields["value"], peak["top"]
    view.mean, view.record, view.blocks = peak["mean"], peak["record"], old.fields["blocks"]
    view.scatter = math.sqrt(peak["variance"])
    view.margin = max(peak["mean"] + 3.4 * peak["scale"] - peak["record"], peak["scale"])


def adopt_channel(channel: ChannelHabits, baseline: dict[str, Any]) -> bool:
    """False if it had not yet closed a block, so that there is nothing to carry over."""
    trace, reading, step, run = (baseline[name].fields for name in ("trace", "reading", "step", "run"))
    if reading["blocks"] == 0.0:
        return False
    runs = channel.runs
    adopt_view(channel.high, baseline["reading"], "high")
    adopt_view(channel.low, baseline["reading"], "low")
    channel.raw = channel.last = runs.value = trace["value"]
    channel.before, channel.tamed = trace["value_before"], trace["tamed"]
    channel.count, channel.mean, channel.variance = max(reading["count"], 1.0), reading["mean"], reading["variance"]
    channel.mean_jitter = baseline["noise"].fields["mean"]
    channel.mean_square_step = step["variance"] + step["mean"] * step["mean"]
    channel.age, channel.gap = baseline["age"], trace["usual_gap"]
    runs.repeats, runs.seconds = trace["repeats"], trace["repeats"] * channel.gap
    runs.watched = runs.seconds
    channel.resolution = channel.finest = trace["finest"] if trace["finest_seen"] >= 3.0 else math.inf
    runs.is_normal = runs.seconds > channel.age / 2.0
    if run["blocks"] > 0.0:
        peak, view = run["high"].fields, runs.busy
        view.mean, view.record = (math.log(peak[name] ** 2 + FEW_REPEATS) for name in ("mean", "record"))
        view.blocks = run["blocks"]
        view.fit(1.0)
    return True
