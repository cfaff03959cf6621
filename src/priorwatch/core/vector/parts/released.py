"""Carrying over what the vector tests of 0.1.0 and 0.2.0 had learned.

Both had the same moments as now, and a bound for each distance's excess over √d. Where they had no view of a channel
by itself, one is made from the moments, so that the channel does not learn a fault that stands.
"""

import math
from typing import Any, Final

import numpy as np

from priorwatch.core.anomaly.base import AnomalyTest
from priorwatch.core.anomaly.blocks import FEWEST_READINGS
from priorwatch.core.anomaly.released import OldView, adopt_channel, adopt_spread, adopt_trouble, load, old_views
from priorwatch.core.anomaly.view import View
from priorwatch.core.state import Saved
from priorwatch.core.vector.parts.channel import ChannelTest
from priorwatch.core.vector.parts.moments import AVERAGE, READING, STEP, WINDOW
from priorwatch.core.vector.parts.relations import RelationTest

OLD_ROWS: Final = [0, 1, 3]
"""Where the reading, the step and the average were among their four views. The other is now the average distance."""

MADE_BLOCKS: Final = 8.0
"""A view that is made from the moments or from a bound counts for this many blocks."""

USUAL_TOP: Final = 2.5
TOP_SD: Final = 0.4
"""The mean and the sd of the largest of a few hundred normal deviates."""


def adopt_vector(saved: Saved, relations: RelationTest, channels: list[ChannelTest]) -> dict[str, Any]:
    """Teach the parts. Return the vector's other fields."""
    old, measured = saved.fields, relations.rows.measured
    if saved.version == 1:
        history = old["history"].fields
        moments, bounds, window = history["baseline"].fields, history["bounds"].fields["limits"], history["recent"]
        life = {"seen": history["count"], "judging": history["count"] > relations.learn, "watched": moments["age"]}
        stands, lasts = old["alarm_readings"] > 0, True
        readings, seconds = float(old["alarm_readings"]), old["alarm_seconds"]
    else:
        moments, window = old["relations"].fields["normal"].fields, old["distances"].fields["window"]
        bounds = [view.bound for view in old_views(old["distances"])]
        life = {name: old[name] for name in ("seen", "judging", "watched")}
        stands, lasts, readings, seconds = old["in_alarm"], old["rank"] > 0, old["readings"], old["seconds"]
        for i in measured:
            if old["channels"][i].fields["count"] > 0.0 or moments["weight"] == 0.0:
                adopt_channel(channels[i].channel, old["channels"][i])
    parts: list[AnomalyTest[Any]] = [relations, *[channels[i] for i in measured]]
    for part in parts:
        adopt_trouble(part.trouble, stands, lasts, readings, seconds, life["watched"])
    last = old["row"] if saved.version > 1 else window[-1].tolist() if len(window) else []
    relations.rows.adopt(last, old["errors"].tolist())
    if moments["weight"] > 0.0:
        load(relations.moments, weight=moments["weight"], mean=moments["mean"], covs=moments["covs"][OLD_ROWS])
        load(relations.blocks, age=moments["age"])
        for i in measured:
            _complete_channel(channels[i], relations, i, float(moments["resolution"][i]))
        relations.yardstick.fit(relations.moments, relations.rows.rounding())
        _adopt_distances(relations, bounds, window)
    for part in parts:
        load(part, time=old["time"], **life)
    return {"troubled": stands, "distance": old["distance"]}


def _complete_channel(test: ChannelTest, relations: RelationTest, i: int, resolution: float) -> None:
    channel, moments = test.channel, relations.moments
    mean, variances, readings = float(moments.mean[i]), moments.covs[:, i, i].tolist(), channel.profile.readings
    if not channel.profile.spread.is_known():
        adopt_spread(channel, mean, moments.weight, variances[READING], variances[STEP], resolution)
        load(channel, value=relations.rows.row[i])
        load(channel.profile.blocks, age=relations.blocks.age)
    if moments.weight < 2 * FEWEST_READINGS or channel.starts_and_stops:
        return
    for view in (readings.high, readings.low, readings.above, readings.below):
        if view.maxima.weight == 0.0:
            sd = math.sqrt(variances[READING if view in (readings.high, readings.low) else AVERAGE])
            _make(view, view.kind.side * mean + USUAL_TOP * sd, TOP_SD * sd, math.inf)
    readings.fit(channel.profile.spread, channel.step())


def _adopt_distances(relations: RelationTest, bounds: list[float], window: Any) -> None:
    distances, usual = relations.distances, math.sqrt(len(relations.rows.row))
    for i, view in enumerate([distances.spike, distances.jump, distances.scatter, distances.shift]):
        top = max(bounds[i] / 2.0, 0.0 if view is distances.scatter else USUAL_TOP)
        _make(view, usual + top, max(bounds[i] / MADE_BLOCKS, TOP_SD), usual + max(bounds[i], top + 1.0))
    if len(window) >= WINDOW:
        load(distances, window=np.array(window[-WINDOW:]), filled=WINDOW)
    if relations.trouble.is_lasting():
        distances.scatter.value = distances.scatter.limit  # The alarm holds until there is an average to go by.


def _make(view: View, centre: float, sd: float, bound: float) -> None:
    OldView(-math.inf, -math.inf, centre, sd, bound, MADE_BLOCKS).teach(view)
