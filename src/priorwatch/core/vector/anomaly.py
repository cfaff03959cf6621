"""H1: the channels are doing something together that they have not done before."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from priorwatch.core.anomaly.channel import BLOCK, ChannelHabits
from priorwatch.core.anomaly.distances import Distances
from priorwatch.core.anomaly.lifecycle import LEARN, LIFE_FIELDS, PRIOR_H1, TAIL, AnomalyTest
from priorwatch.core.anomaly.moments import JUMP, SPIKE, WINDOW
from priorwatch.core.anomaly.opening import gather, learn_first
from priorwatch.core.anomaly.relations import Relations
from priorwatch.core.anomaly.views import FLAT, SUDDEN, AnomalyView, Ending, most_telling
from priorwatch.core.anomaly.words import WEEKEND, listed
from priorwatch.core.anomaly.youth import (
    GONE,
    HOME,
    disown_absence,
    has_learned_absence,
    has_switched,
    is_steady,
    whereabouts,
)
from priorwatch.core.models.base import Model
from priorwatch.core.reading import Reading, Vector, show
from priorwatch.core.state import Layout, Saved, restore
from priorwatch.core.times import DAY
from priorwatch.core.vector.arrays import Array, checked_channels, squared
from priorwatch.core.vector.base import VectorModel


def default_learn(channels: int) -> int:
    """A covariance needs more readings the more channels it has.

    >>> default_learn(2), default_learn(52)
    (100, 520)
    """
    return max(LEARN, 10 * channels)


class VectorAnomaly(AnomalyTest[Vector]):
    """Judges the channels together by Mahalanobis distance, and each by itself for faults that last.

    A channel that is `held` is a setting, which is sent only when it changes.

    >>> from priorwatch.core.stream import Stream
    >>> from priorwatch.core.vector.multivariate import Multivariate
    >>> stream = Stream(Multivariate(3), VectorAnomaly(["flow", "power", "level"]))
    >>> for flow, noise, level in np.random.default_rng(1).normal(size=(300, 3)):
    ...     decision = stream.update([flow, 2 * flow + 0.1 * noise, level])
    >>> stream.update([1.0, 2.0, 0.0]).h1, stream.update([1.0, -2.0, 0.0]).reason
    (False, 'spike in power and flow')
    """

    layout = Layout(
        "vector anomaly", 2, LIFE_FIELDS + " _relations _distances _channels _gaps _errors _distance _row _lesson _away"
    )

    def __init__(
        self,
        names: Sequence[str],
        prior_h1: float = PRIOR_H1,
        learn: int | None = None,
        accept_readings: float | None = None,
        accept_seconds: float | None = None,
        held: Sequence[bool] = (),
    ) -> None:
        size = checked_channels("names", len(names))
        super().__init__(
            prior_h1, max(default_learn(size) if learn is None else learn, size + 4), accept_readings, accept_seconds
        )
        self.names = list(names)
        self._held = list(held) or [False] * size
        if len(self._held) != size:
            raise ValueError("held: must have one flag for each name")
        self._share = math.pow(size, -1.0 / TAIL)  # It gives each channel's own views an equal part of the prior odds.
        self._has_settings = any(self._held)
        self._relations = Relations(size)
        self._distances = Distances(size)
        self._channels = [ChannelHabits() for _ in names]
        self._gaps = [0.0] * size  # The seconds since each channel last reported.
        self._errors: Array = np.full(size, np.nan)  # Each channel's last error of prediction.
        self._distance = math.nan
        self._row = [0.0] * size  # The last reading, completed.
        self._lesson = 0  # For so many more readings, the relations are learned and not judged.
        self._away: list[int] = []  # Each channel's whereabouts. It is empty while all are home.

    def has_distance(self) -> bool:
        return True

    def look(self, model: Model[Vector], reading: Reading[Vector], gap: float, alarmed: bool) -> float | None:
        if not isinstance(model, VectorModel):
            raise TypeError("a vector anomaly test needs a multivariate or a linear model")
        distance = model.distance(reading.value)
        self._distance = math.nan if distance is None else distance
        row = self._completed(model, reading.value)
        if row is None:
            return None
        adjusted = self._has_settings and any(h and x != y for h, x, y in zip(self._held, row, self._row, strict=True))
        if adjusted and not alarmed:
            self._distances.restart()  # A new setting is no jump.
        self._row, relations = row, self._relations
        if not alarmed:
            self._distances.pass_time(gap, relations.normal)
        score = self._see_channels(reading, gap, alarmed)
        learning = self._lesson > 0 or not self.judging
        score = max(score, self._follow_absences(learning, alarmed))
        if self._is_suspect():
            return score  # A sentinel is no measurement, and says nothing of how the channels relate.
        if self._lesson == 1 or (self.seen == self.learn and not self.judging):
            relations.learn_block(eager=True)
        self._lesson = max(self._lesson - 1, 0)
        relations.add(row, 1.0 - reading.value.count(None) / len(row), gap, alarmed, eager=learning)
        if not relations.is_ready():
            return score
        joint = self._distances.see(row, relations.yardstick, alarmed)
        if adjusted and joint > 1.0 and not alarmed and relations.normal.age < WEEKEND:
            self._lesson = max(self._lesson, 2 * BLOCK)  # A young stream has yet to see most of its settings.
        if self._lesson > 0:
            self._distances.restart()
            return score
        if alarmed and model.tracks:  # The model has followed the fault. The yardstick has not.
            self._distance = math.sqrt(squared(self._distances.whitened[SPIKE, 0]))
        return max(score, joint)

    def _completed(self, model: VectorModel, value: Vector) -> list[float] | None:
        """The reading, where a missing channel is as far from its prediction as when it last reported."""
        present = [x for x in value if x is not None]
        predicted = model.predicted() if model.takes_partial() else None
        if predicted is None or not present:
            return present if len(present) == len(value) else None
        x = np.array(value, np.float64)
        if len(present) == len(value) and not math.isnan(squared(self._errors)):
            self._errors = x - predicted
            return present
        missing, unheard = np.isnan(x), np.isnan(self._errors)
        if self._relations.count > WINDOW + len(x) and (unheard & ~missing).any():
            self._relations, self._lesson = Relations(len(x)), self.learn  # They said nothing of this channel.
        self._errors = np.where(missing, self._errors, x - predicted)
        completed: list[float] = np.where(missing, predicted + np.nan_to_num(self._errors), x).tolist()
        return completed

    def _see_channels(self, reading: Reading[Vector], gap: float, alarmed: bool) -> float:
        score, local_time = 0.0, reading.time + reading.utc_offset
        for i, x in enumerate(reading.value):
            channel, elapsed = self._channels[i], self._gaps[i] + gap
            self._gaps[i] = elapsed if x is None else 0.0
            if x is None:
                channel.suspect = False
            elif channel.count == 0.0:
                if gather(channel, x, elapsed, alarmed=False) and learn_first(channel) and not self.judging:
                    self._away = self._away or [HOME] * len(self.names)
                    self._away[i] = GONE
            else:
                if not alarmed and channel.block_is_full() and not (self._away and self._away[i] != HOME):
                    channel.close_block(trusted=not self.judging)
                channel.see(x, elapsed, alarmed)
                score = max(score, self._channel_score(i, local_time, alarmed))
        return score * self._share

    def _follow_absences(self, learning: bool, alarmed: bool) -> float:
        """Young relations learn whatever comes first or slowly, so a channel that is gone is judged by its range."""
        young = learning or self.seen < 2 * self.learn  # What began slowly while it learned shows only now.
        may_creep = self._relations.normal.age < WEEKEND and not alarmed
        if not (young or may_creep or self._away):
            return 0.0
        away, score = self._away or [HOME] * len(self.names), 0.0
        for i, channel in enumerate(self._channels):
            held = self._held[i]
            beyond = channel.range_score() if channel.count > 0.0 and not held else 0.0
            outside = beyond > 1.0
            if (held and channel.finest < math.inf) or (outside and has_switched(channel) and not alarmed):
                self._away = []  # A new setting, a start or a stop moves the other channels too.
                return 0.0
            if away[i] != HOME or (young and outside) or (may_creep and beyond > 0.0 and is_steady(channel)):
                away[i] = whereabouts(channel, away[i], learning, alarmed)
                score = max(score, channel.range_score() if away[i] == GONE else 0.0)
        self._away = away if max(away) != HOME else []
        return score

    def _gone(self) -> list[ChannelHabits]:
        return [self._channels[i] for i, where in enumerate(self._away) if where == GONE]

    def _channel_score(self, i: int, local_time: float, alarmed: bool) -> float:
        channel = self._channels[i]
        if self._held[i]:
            channel.suspect = False
            return 0.0
        score = max(channel.flat_score(), channel.range_score() if channel.suspect else 0.0)
        # Where there is a setting, it decides how long the other channels stay at a level.
        return score if self._has_settings else max(score, channel.hours_score(local_time, alarmed))

    def culprit(self) -> AnomalyView:
        """The channels' relations say most, unless one of the channels is stuck."""
        views, gone = list(self._distances.views), self._gone()
        for channel in self._measured():
            if channel.count > 0.0:
                views += channel.views()[0 if channel.suspect or channel in gone else 2 :]
        view, joint = most_telling(views), most_telling(self._distances.views)
        if view.kind.rank == FLAT or joint.held_score() <= 1.0 or self._is_suspect():
            return view
        spike = self._distances.views[SPIKE]
        return spike if joint.kind.rank == SUDDEN and spike.score() > 1.0 else joint

    def _measured(self) -> list[ChannelHabits]:
        """The channels that are not settings. Only they can be at fault by themselves."""
        return [channel for channel, held in zip(self._channels, self._held, strict=True) if not held]

    def _is_suspect(self) -> bool:
        return any(channel.suspect for channel in self._channels)

    def _blamed(self, view: AnomalyView) -> list[int]:
        for i, channel in enumerate(self._channels if view not in self._distances.views else []):
            if view in channel.views():
                return [i]
        blamed = self._distances.blamed(self._distances.views.index(view), self._relations.yardstick)
        return [i for i in blamed if not self._held[i]] or blamed  # A setting is what it is.

    def blamed_channel(self) -> int | None:
        return self._blamed(self.culprit())[0] if self._relations.is_ready() else None

    def tag(self, view: AnomalyView) -> str:
        if view in self._distances.views and not self._relations.is_ready():
            return "learning"
        word = "no change" if view.kind.rank == FLAT else view.kind.reason if view.kind.rank == SUDDEN else "change"
        return f"{word} in {listed([self.names[i] for i in self._blamed(view)])}"

    def expected(self, unit: str) -> str:
        view, distances, yardstick = self.culprit(), self._distances, self._relations.yardstick
        if view not in distances.views:
            [i] = self._blamed(view)
            return f"{self._channels[i].expected(view, unit)} for {self.names[i]}"
        if len(distances.window) == 0:
            return "nothing yet"
        index, blamed = distances.views.index(view), self._blamed(view)
        usual = distances.window[-2] if index == JUMP else yardstick.mean
        if 1 < len(blamed) == len(self.names):  # Nothing is left to go by, so take the last one's word.
            blamed = blamed[:-1]
        values = (usual + yardstick.implied(index, distances.window[-1] - usual, blamed)).tolist()
        return listed([f"{self.names[i]} near {show(values[i], unit, 4)}" for i in blamed])

    def tell(self, view: AnomalyView, unit: str) -> str:
        if view in self._distances.views:
            return ""
        [i] = self._blamed(view)
        story = self._channels[i].story(view, unit)
        return story and f"{self.names[i]} {story}"

    def distance(self) -> float | None:
        return None if math.isnan(self._distance) else self._distance

    def is_gross(self) -> bool:
        views = self._distances.views
        lasting = min(views[SPIKE].score(), views[-1].score()) > 1.0
        lasting = lasting or any(channel.range_score() > 1.0 for channel in self._gone())
        return lasting or any(channel.is_gross() for channel in self._measured())

    def is_too_high(self) -> bool:
        return any(view.held_score() > 1.0 for view in self._distances.views)

    def is_stopped(self) -> bool:
        """Whether at least half of the channels have stopped, or one that the alarm's reason names."""
        stopped = [name for name, c in zip(self.names, self._channels, strict=True) if c.idle and c.cycles()]
        return 2 * len(stopped) >= len(self.names) or any(self.blames(name) for name in stopped)

    def awaits_return(self) -> bool:
        return any(channel.hours.awaits_return() for channel in self._channels)

    def is_bursty(self) -> bool:
        return all(channel.mostly_rests() for channel in self._channels)

    def end_alarm(self, ending: Ending) -> None:
        if ending is Ending.ACCEPTED and not self._distances.views[SPIKE].is_credible():
            ending = Ending.PASSED
        # The distances to a mode that has now been learned say nothing of those to come.
        if not self._relations.end_alarm(ending):
            self._distances.end_alarm(ending)
        self._distances.restart()
        gone = self._gone()
        spoiled = any(has_learned_absence(channel) for channel in gone)
        no_routine = ending is not Ending.ACCEPTED and self._seconds > DAY / 2.0  # It is away more than at home.
        self._away = [] if gone else self._away
        for channel in self._channels:
            if channel in gone:
                disown_absence(channel)
            channel.end_alarm(Ending.REPAIRED if channel in gone and no_routine else ending)
        if spoiled:  # The relations took the fault for normal, so they are learned again.
            size = len(self.names)
            self._relations, self._distances = Relations(size), Distances(size)
            self._lesson = self.learn

    def move(self) -> bool:
        suspect, views = self._is_suspect(), self._distances.views
        if self._gone() or not self._relations.is_ready() or not (suspect or views[SPIKE].score() > 1.0):
            return False
        wild = any(channel.is_wild(channel.raw) for channel in self._channels)
        if not self._relations.move(self._row, wild):
            return False
        self._distances.restart()
        for i, channel in enumerate(self._channels):
            if channel.range_score() > 1.0:
                self._channels[i] = ChannelHabits()
            else:
                channel.end_alarm(Ending.ACCEPTED)
        self._away = []
        return True

    def upgrade(self, saved: Saved) -> dict[str, Any]:
        """The first release's moments and bounds carry over, and the views of each channel learn from now on."""
        old, history = saved.fields, saved.fields["history"].fields
        kept = {name: history[name] for name in ("yardstick", "count", "waiting", "waited", "news")}
        restore(self._relations, Saved(Relations.layout.kind, 1, kept | {"normal": history["baseline"]}))
        for view, limit in zip(self._distances.views, history["bounds"].fields["limits"], strict=True):
            view.mean = view.record = view.margin = limit / 2.0
        if history["count"] >= WINDOW:
            self._distances.window = history["recent"][-WINDOW:].copy()
        alarm = {
            "readings": old["alarm_readings"],
            "seconds": old["alarm_seconds"],
            "in_alarm": old["alarm_readings"] > 0,
        }
        counts = {"seen": history["count"], "judging": history["count"] > self.learn}
        return {name: old[name] for name in ("errors", "distance", "time")} | alarm | counts
