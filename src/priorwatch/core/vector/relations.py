"""How a vector's channels go together, and how far its latest readings are from that."""

import math
from typing import Final

import numpy as np

from priorwatch.core.anomaly.blocks import Blocks
from priorwatch.core.anomaly.readings import SPAN, STEP_FLOOR
from priorwatch.core.anomaly.trouble import Ending
from priorwatch.core.anomaly.view import LASTING, SUDDEN, View, ViewKind, ViewSet
from priorwatch.core.series.spread import SD_PER_STEP
from priorwatch.core.state import Layout
from priorwatch.core.vector.arrays import Array, squared, whitener

SPIKE: Final = ViewKind("distance", 0, "spike", SUDDEN)
CHANGE: Final = ViewKind("average distance", 0, "change", LASTING)


class Relations(ViewSet):
    """Its views are Mahalanobis distances under the mean and the scatter of the healthy readings."""

    layout = Layout("relations", 1, "numbers blocks weight mean scatter _whiten _last _average")

    def __init__(self, channels: int) -> None:
        super().__init__([View(SPIKE), View(CHANGE)])
        self.blocks = Blocks()
        self.weight = 0.0
        self.mean: Array = np.zeros(channels)
        self.scatter: Array = np.zeros((channels, channels))
        self._whiten: Array = np.zeros((channels, channels))
        self._last: Array = np.zeros(channels)
        self._average = 0.0

    def see(self, row: list[float], troubled: bool) -> None:
        self._last = np.array(row)
        spike, change = self.views
        distance = math.sqrt(squared(self._whiten.dot(self._last - self.mean)))
        self._average += (min(distance, 2.0 * change.limit) - self._average) / SPAN
        if self._whiten.any():
            spike.see(distance)
            change.see(self._average)

    def learn(self, gap: float, steps: list[float]) -> None:
        offset = self._last - self.mean
        self.weight += 1.0
        self.mean = self.mean + offset / self.weight
        self.scatter = self.scatter + np.outer(offset, self._last - self.mean)
        if self.blocks.add(gap):
            cov = self.scatter / self.weight + np.diag(np.square(SD_PER_STEP * np.array(steps)))
            self._whiten = whitener(cov, self.mean)
            for view in self.views:
                view.close_block()
                view.fit(STEP_FLOOR * view.maxima.mean)

    def move(self) -> None:
        self.mean = self._last

    def end_trouble(self, ending: Ending, start: float) -> None:
        self._average = 0.0
        for view in self.views:
            view.end_trouble(ending, start)
            view.fit(STEP_FLOOR * view.maxima.mean)
            view.skip()

    def _pulls(self) -> tuple[Array, Array]:
        precision = self._whiten.T.dot(self._whiten)
        return precision.dot(self._last - self.mean), np.maximum(precision.diagonal(), 1e-300)

    def worst(self) -> int:
        pulls, precisions = self._pulls()
        return int(np.argmax(np.abs(pulls) / np.sqrt(precisions)))

    def implied(self, channel: int) -> float:
        """What the other channels say that this one should read."""
        pulls, precisions = self._pulls()
        return float(self._last[channel] - pulls[channel] / precisions[channel])
