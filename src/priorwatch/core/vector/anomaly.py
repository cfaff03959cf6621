"""H1: the channels are doing something together that they have not done before."""

import math
from collections.abc import Sequence
from typing import Final

import numpy as np

from priorwatch.core.anomaly.scalar import ACCEPT_READINGS, ACCEPT_SECONDS
from priorwatch.core.anomaly.vector_baseline import JUMP, SPIKE, WINDOW
from priorwatch.core.anomaly.vector_history import History
from priorwatch.core.anomaly.vector_views import Views, culprits
from priorwatch.core.hypotheses.base import HypothesisTest
from priorwatch.core.models.base import Model
from priorwatch.core.reading import Reading, Vector, show
from priorwatch.core.special import logit
from priorwatch.core.state import Layout
from priorwatch.core.vector.arrays import Array, checked_channels, squared
from priorwatch.core.vector.base import VectorModel

PRIOR_H1: Final = 0.01
LEARN: Final = 100
"""The fewest readings learned from by default; see `default_learn`."""

CLEAR_AFTER: Final = 15.0
WIDER: Final = 30.0
"""H1 is H0, this many times wider."""

BOUND_SDS: Final = 4.0
"""Where a view's bound lies under H0. With the default prior, that is where the odds are even."""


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

    layout = Layout(
        "vector anomaly", 1, "_history _views _errors _distance _worst _time _spiked _alarm_readings _alarm_seconds"
    )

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
        self._least_log_odds = logit(prior_h1) - math.log(WIDER)
        self.learn = max(default_learn(channels) if learn is None else learn, channels + 4)
        self.accept_readings = accept_readings
        self.accept_seconds = accept_seconds
        self._errors: Array = np.full(channels, np.nan)  # Each channel's last error of prediction.
        self._distance = math.nan
        self._history = History(channels, self.learn)
        self._views = Views(channels)
        self._worst = SPIKE  # The view that speaks most for H1.
        self._spiked = False  # Whether the last reading was beyond bounds on its own.
        self._time = math.nan
        self._alarm_readings = 0  # Since the one that raised it.
        self._alarm_seconds = 0.0

    def can_accept(self) -> bool:
        return True

    def has_distance(self) -> bool:
        return True

    def weigh(self, model: Model[Vector], reading: Reading[Vector], alarmed: bool) -> float | None:
        if not isinstance(model, VectorModel):
            raise TypeError("a vector anomaly test needs a multivariate or a linear model")
        distance = model.distance(reading.value)
        self._distance = math.nan if distance is None else distance
        x = self._completed(model, reading.value)
        if x is None:
            return None
        gap = self._pass_time(reading.time, alarmed)
        self._history.add(x, 1.0 - reading.value.count(None) / len(x), gap, healthy=not alarmed)
        if not self._history.has_yardstick():
            return None
        z = self._judge(x, alarmed)
        if alarmed and model.tracks:
            # The model has followed the fault. The yardstick has not.
            self._distance = math.sqrt(squared(self._views.whitened[SPIKE]))
        if self._history.count <= self.learn:
            return None
        # z ~ N(0, 1) under H0, and N(0, WIDER²) under H1.
        return self._least_log_odds + 0.5 * z * z * (1.0 - 1.0 / (WIDER * WIDER))

    def _completed(self, model: VectorModel, value: Vector) -> Array | None:
        """The reading, where a missing channel is as far from its prediction as when it last reported."""
        x = np.array(value, dtype=np.float64)
        predicted = model.predicted() if model.takes_partial() else None
        if predicted is None:
            return None if None in value else x
        if None not in value and not math.isnan(self._errors.dot(self._errors)):
            self._errors = x - predicted
            return x
        missing, unheard = np.isnan(x), np.isnan(self._errors)
        if missing.all():
            return None
        if self._history.count > WINDOW + len(x) and (unheard & ~missing).any():
            self._history = History(len(x), self.learn)  # What it learned says nothing of this channel.
        self._errors = np.where(missing, self._errors, x - predicted)
        return np.where(missing, predicted + np.where(unheard, 0.0, self._errors), x)

    def _pass_time(self, time: float, alarmed: bool) -> float:
        """Keep count of how long the alarm has stood, and return the seconds since the last reading."""
        gap = time - self._time if time > self._time else 0.0  # The clock may have stepped back.
        self._time = time
        if alarmed != (self._alarm_readings > 0):
            self._history.cut(keep=1 if alarmed else 0)
        self._alarm_readings = self._alarm_readings + 1 if alarmed else 0
        self._alarm_seconds = self._alarm_seconds + gap if alarmed else 0.0
        return gap

    def _ratios(self) -> list[float]:
        return self._history.bounds.ratios(self._views.excesses)

    def _judge(self, x: Array, alarmed: bool) -> float:
        """The worst view's excess, in sds of H0."""
        history = self._history
        # The way back from a spike is not a second one.
        self._views.look(x, x - history.recent[-1 if self._spiked else -2], history.yardstick)
        if not alarmed and history.is_settled():
            history.bounds.note(self._views.excesses)
        ratios = self._ratios()
        worst = max(ratios)
        self._spiked = ratios[SPIKE] > 1.0 or ratios[JUMP] > 1.0
        self._worst = SPIKE if ratios[SPIKE] > 1.0 else ratios.index(worst)
        return BOUND_SDS * max(worst, 0.0)

    def _blamed(self) -> list[int]:
        return culprits(self._views.whitened[self._worst], self._history.yardstick.directions(self._worst))

    def reason(self) -> str:
        if not self._history.has_yardstick():
            return "learning"
        sudden = self._worst == SPIKE and self._alarm_readings == 0
        kind = "jump" if self._worst == JUMP else "spike" if sudden else "change"
        return f"{kind} in {_listed([self.names[i] for i in self._blamed()])}"

    def expected(self, unit: str) -> str:
        history = self._history
        if not history.has_yardstick():
            return "nothing yet"
        usual = history.recent[-2] if self._worst == JUMP else history.yardstick.mean
        blamed = self._blamed()
        if 1 < len(blamed) == len(self.names):  # Nothing is left to go by, so take the last one's word.
            blamed = blamed[:-1]
        values = (usual + history.yardstick.implied(self._worst, history.recent[-1] - usual, blamed)).tolist()
        return _listed([f"{self.names[i]} near {show(values[i], unit, 4)}" for i in blamed])

    def distance(self) -> float | None:
        return None if math.isnan(self._distance) else self._distance

    def overdue(self) -> bool:
        return self._alarm_readings + 1 >= self.accept_readings and self._alarm_seconds >= self.accept_seconds

    def accept(self) -> bool:
        history = self._history
        if history.count > self.learn and (self._alarm_readings > 0 or max(self._ratios()) > 1.0):
            history.cut(keep=self._alarm_readings + 1)
            history.adopt()
            self._views = Views(len(self.names))
            self._alarm_readings, self._alarm_seconds = 0, 0.0
        return True


def _listed(items: list[str]) -> str:
    return " and ".join([", ".join(items[:-1]), items[-1]]) if len(items) > 1 else items[0]
