"""H1: the channels are doing something together that they have not done before."""

import math
from collections.abc import Sequence
from typing import Final

import numpy as np

from priorwatch.core.hypotheses.anomaly import ACCEPT_READINGS, ACCEPT_SECONDS
from priorwatch.core.hypotheses.base import HypothesisTest
from priorwatch.core.models.base import Model
from priorwatch.core.reading import Reading, Vector, show
from priorwatch.core.special import logit
from priorwatch.core.tape import Tape
from priorwatch.core.vector.arrays import Array, checked_channels, persisted, squared
from priorwatch.core.vector.base import VectorModel
from priorwatch.core.vector.baseline import JUMP, QUARTER_DAY, SPIKE, WINDOW, Baseline
from priorwatch.core.vector.views import Bounds, Views, culprits

__all__ = ["ACCEPT_READINGS", "ACCEPT_SECONDS", "LEARN", "PRIOR_H1", "VectorAnomaly", "default_learn"]

PRIOR_H1: Final = 0.01
LEARN: Final = 100
"""The fewest readings learned from by default; see `default_learn`."""

CLEAR_AFTER: Final = 15.0
WIDER: Final = 30.0
"""H1 is H0, this many times wider."""

BOUND_SDS: Final = 4.0
"""Where a view's bound lies under H0. With the default prior, that is where the odds are even."""

BLOCK: Final = 32
KINDS: Final = ("spike", "jump", "shift", "shift")


def default_learn(channels: int) -> int:
    """A covariance needs more readings the more channels it has.

    >>> default_learn(2), default_learn(52)
    (100, 520)
    """
    return max(LEARN, 10 * channels)


class VectorAnomaly(HypothesisTest[Vector]):
    """Judges by Mahalanobis distance from a baseline, which learns nothing while the alarm stands.

    >>> from priorwatch.core.stream import Stream
    >>> from priorwatch.core.vector.multivariate import Multivariate
    >>> stream = Stream(Multivariate(3), VectorAnomaly(["flow", "power", "level"]))
    >>> for flow, noise, level in np.random.default_rng(1).normal(size=(300, 3)):
    ...     decision = stream.update([flow, 2 * flow + 0.1 * noise, level])
    >>> stream.update([1.0, 2.0, 0.0]).h1, stream.update([1.0, -2.0, 0.0]).reason
    (False, 'spike in power and flow')
    """

    def __init__(
        self,
        names: Sequence[str],
        prior_h1: float = PRIOR_H1,
        learn: int | None = None,
        accept_readings: float = ACCEPT_READINGS,
        accept_seconds: float = ACCEPT_SECONDS,
    ) -> None:
        super().__init__(raise_after=0.0, clear_after=CLEAR_AFTER)
        channels = checked_channels("names", len(names))
        self.names = list(names)
        self.prior_h1 = prior_h1
        self.learn = max(default_learn(channels) if learn is None else learn, channels + 4)
        self.accept_readings = accept_readings
        self.accept_seconds = accept_seconds
        self._errors: Array = np.full(channels, np.nan)  # Each channel's last error of prediction.
        self._distance = math.nan
        self._start_afresh()

    def _start_afresh(self) -> None:
        channels = len(self.names)
        self._baseline, self._views, self._bounds = Baseline(channels), Views(channels), Bounds()
        self._recent: Array = np.zeros((BLOCK + WINDOW - 1, channels))  # Oldest first.
        self._usable = 0  # How many of the recent rows belong to the present normal.
        self._count = 0
        self._fresh = 0  # Healthy readings that the baseline has yet to learn.
        self._fresh_seconds = 0.0
        self._stretch_start = 0.0  # The baseline's age when the bounds last learned.
        self._alarm_readings = 0
        self._alarm_seconds = 0.0
        self._time = math.nan
        self._worst = SPIKE

    def weigh(self, model: Model[Vector], reading: Reading[Vector], alarmed: bool) -> float | None:
        if not isinstance(model, VectorModel):
            raise TypeError("a vector anomaly test needs a multivariate or a linear model")
        distance = model.distance(reading.value)
        self._distance = math.nan if distance is None else distance
        x = self._completed(model, reading.value)
        if x is None:
            return None
        self._pass_time(reading.time, alarmed)
        step = x - self._recent[-1]
        self._recent[:-1] = self._recent[1:]
        self._recent[-1] = x
        self._usable = min(self._usable + 1, len(self._recent))
        self._count += 1
        if self._baseline.weight == 0.0:
            return None
        z = self._judge(x, step, alarmed)
        if alarmed and model.tracks:
            # The model has followed the fault. What the reading is judged against has not.
            self._distance = math.sqrt(squared(self._views.whitened[SPIKE]))
        if self._count <= self.learn:
            return None
        # z ~ N(0, 1) under H0, and N(0, WIDER²) under H1.
        return logit(self.prior_h1) - math.log(WIDER) + 0.5 * z * z * (1.0 - 1.0 / (WIDER * WIDER))

    def _completed(self, model: VectorModel, value: Vector) -> Array | None:
        """The reading, where a missing channel is as far from its prediction as when it last reported."""
        x = np.array(value, dtype=np.float64)
        predicted = model.predicted() if model.takes_partial() else None
        if predicted is None:
            return None if None in value else x
        missing, unheard = np.isnan(x), np.isnan(self._errors)
        if self._count > WINDOW + len(x) and (unheard & ~missing).any():
            self._start_afresh()  # What was learned without this channel says nothing of it.
        self._errors = np.where(missing, self._errors, x - predicted)
        return np.where(missing, predicted + np.where(unheard, 0.0, self._errors), x)

    def _pass_time(self, time: float, alarmed: bool) -> None:
        """Learn from the readings before this one, now that it is known whether they raised the alarm."""
        gap = time - self._time if time > self._time else 0.0  # The clock may have stepped back.
        self._time = time
        baseline = self._baseline
        if alarmed:
            # The open block holds the start of the fault, and is dropped.
            self._fresh, self._fresh_seconds = 0, 0.0
            self._alarm_readings += 1
            self._alarm_seconds += gap
            return
        if self._alarm_readings:
            self._usable, self._alarm_readings, self._alarm_seconds = 0, 0, 0.0
        if self._fresh >= min(BLOCK, max(4, self._count // 3)) or (self._fresh and self._count == self.learn):
            baseline.learn(self._recent[-self._usable :], self._fresh, self._fresh_seconds)
            self._fresh, self._fresh_seconds = 0, 0.0
            stretch = baseline.age - self._stretch_start
            if self._is_settled() and stretch >= min(QUARTER_DAY, baseline.age / 8):
                self._bounds.close_stretch()
                self._stretch_start = baseline.age
        self._fresh += 1
        self._fresh_seconds += min(gap, QUARTER_DAY)  # An outage is no experience.

    def _is_settled(self) -> bool:
        """Whether the baseline is good enough for distances from it to teach the bounds anything."""
        return self._baseline.weight > 2 * (len(self.names) + WINDOW)

    def _judge(self, x: Array, step: Array, alarmed: bool) -> float:
        """The worst view's excess, in sds of H0."""
        views, limits = self._views, self._bounds.limits
        if views.excesses[SPIKE] > limits[SPIKE] or views.excesses[JUMP] > limits[JUMP]:
            step = np.zeros_like(step)  # The way back from a spike is not a second one.
        views.look(x, step, self._baseline)
        ratios = [excess / limit for excess, limit in zip(views.excesses, limits, strict=True)]
        worst = max(ratios)
        self._worst = ratios.index(worst)
        if ratios[SPIKE] > 1.0:
            self._worst = SPIKE  # The reading itself tells most about which channel is off.
        if not alarmed and self._is_settled():
            self._bounds.note(views.excesses)
        return BOUND_SDS * max(worst, 0.0)

    def _blamed(self) -> list[int]:
        return culprits(self._views.whitened[self._worst], self._baseline.whiteners()[self._worst])

    def reason(self) -> str:
        lasting = self._worst == SPIKE and max(self._views.excesses[2:]) > self._bounds.limits[-1] and self._alarm_readings > 0
        return f"{'shift' if lasting else KINDS[self._worst]} in {_listed([self.names[i] for i in self._blamed()])}"

    def expected(self, unit: str) -> str:
        if self._baseline.weight == 0.0:
            return "nothing yet"
        usual = self._recent[-2] if self._worst == JUMP else self._baseline.mean
        return _listed([f"{self.names[i]} near {show(float(usual[i]), unit, 4)}" for i in self._blamed()])

    def distance(self) -> float | None:
        return None if math.isnan(self._distance) else self._distance

    def overdue(self) -> bool:
        return self._alarm_readings + 1 >= self.accept_readings and self._alarm_seconds >= self.accept_seconds

    def accept(self) -> bool:
        limits = self._bounds.limits
        in_doubt = any(excess > limit for excess, limit in zip(self._views.excesses, limits, strict=True))
        if self._count > self.learn and (in_doubt or self._alarm_readings):
            self._usable = min(self._alarm_readings + 1, len(self._recent))
            self._baseline.adopt(self._recent[-self._usable :], float(self.learn))
            self._stretch_start = self._baseline.age
            self._views.reset()
            self._fresh, self._fresh_seconds, self._alarm_readings, self._alarm_seconds = 0, 0.0, 0, 0.0
        return True

    def persist(self, tape: Tape) -> None:
        self._baseline.persist(tape)
        self._views.persist(tape)
        self._bounds.persist(tape)
        self._errors, self._recent = persisted(tape, self._errors), persisted(tape, self._recent)
        self._usable, self._count = tape.count(self._usable), tape.count(self._count)
        self._fresh, self._fresh_seconds = tape.count(self._fresh), tape.number(self._fresh_seconds)
        self._alarm_readings = tape.count(self._alarm_readings)
        self._alarm_seconds = tape.number(self._alarm_seconds)
        self._stretch_start, self._time = tape.number(self._stretch_start), tape.number(self._time)
        self._distance, self._worst = tape.number(self._distance), tape.count(self._worst)


def _listed(items: list[str]) -> str:
    return " and ".join([", ".join(items[:-1]), items[-1]]) if len(items) > 1 else items[0]
