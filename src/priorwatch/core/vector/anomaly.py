"""H1: the channels are doing something together that they have not done before."""

import math
from collections.abc import Sequence
from typing import Final

from priorwatch.core.anomaly.base import LEARN, SHARED_FIELDS, AnomalyTest
from priorwatch.core.anomaly.channel import Channel
from priorwatch.core.anomaly.finding import Finding
from priorwatch.core.anomaly.odds import PRIOR_H1
from priorwatch.core.anomaly.trouble import Ending
from priorwatch.core.anomaly.view import FLAT, SUDDEN, View
from priorwatch.core.models.base import Model
from priorwatch.core.reading import Reading, Vector, listed
from priorwatch.core.state import Layout
from priorwatch.core.vector.arrays import checked_channels
from priorwatch.core.vector.base import VectorModel
from priorwatch.core.vector.relations import Relations

READINGS_PER_CHANNEL: Final = 10


class VectorAnomaly(AnomalyTest[Vector]):
    """Judges each channel by what the others imply for it. One that is `held` is a setting, sent only when it changes.

    >>> import numpy as np
    >>> from priorwatch import Multivariate, Stream
    >>> stream = Stream(Multivariate(3), VectorAnomaly(["flow", "power", "level"]))
    >>> for flow, noise, level in np.random.default_rng(1).normal(size=(300, 3)):
    ...     decision = stream.update([flow, 2 * flow + 0.1 * noise, level])
    >>> stream.update([1.0, 2.0, 0.0]).h1, stream.update([1.0, -2.0, 0.0]).h1
    (False, True)
    """

    layout = Layout("vector anomaly", 3, SHARED_FIELDS + " channels relations _row _distance")

    def __init__(
        self,
        names: Sequence[str],
        prior_h1: float = PRIOR_H1,
        learn: int | None = None,
        accept_readings: float | None = None,
        accept_seconds: float | None = None,
        held: Sequence[bool] = (),
        direction: str = "both",
    ) -> None:
        size = checked_channels("names", len(names))
        learn = max(LEARN, READINGS_PER_CHANNEL * size) if learn is None else learn
        super().__init__(prior_h1, max(learn, size + 4), accept_readings, accept_seconds, direction)
        self.names = list(names)
        self._settings = list(held) or [False] * size
        if len(self._settings) != size:
            raise ValueError("held: must have one flag for each name")
        self.channels = [Channel() for _ in names]
        self.relations = Relations(size)
        self._runs = [view for i, c in enumerate(self.channels) if not self._settings[i] for view in c.runs]
        self._row = [math.nan] * size  # The last value of each channel.
        self._distance = math.nan

    def has_distance(self) -> bool:
        return True

    def look(self, model: Model[Vector], reading: Reading[Vector], gap: float) -> bool:
        if not isinstance(model, VectorModel):
            raise TypeError("a vector anomaly test needs a multivariate or a linear model")
        distance = model.distance(reading.value)
        self._distance = math.nan if distance is None else distance
        if None in reading.value and not model.takes_partial():
            return False
        for i, x in enumerate(reading.value):
            if x is not None:
                self.channels[i].see(x, reading.time + reading.utc_offset, gap, self.trouble.stands())
                self._row[i] = self.channels[i].value
        if any(math.isnan(x) for x in self._row):
            return False
        self.relations.see(self._row, self.trouble.stands())
        return True

    def views(self) -> list[View]:
        return self.relations.views + self._runs

    def learn_reading(self, gap: float) -> None:
        for channel in self.channels:
            channel.learn(gap)
        self.relations.learn(gap, [channel.step() for channel in self.channels])

    def size(self) -> float:
        return self.relations.views[-1].excess()

    def is_mild(self) -> bool:
        return self.size() < 2.0 and not any(view.holds() for view in self._runs)

    def is_wild(self) -> bool:
        return any(channel.has_been_wild() for channel in self.channels)

    def move_if_displaced(self) -> None:
        self.relations.move()

    def end_trouble(self, ending: Ending) -> None:
        for channel in self.channels:
            channel.end_trouble(channel.ending_of(ending), self.trouble)
        self.relations.end_trouble(ending, self.trouble.start)

    def _blamed(self, view: View) -> int:
        return next((i for i, channel in enumerate(self.channels) if view in channel.runs), self.relations.worst())

    def finding_of(self, view: View) -> Finding:
        i = self._blamed(view)
        finding = (
            self.channels[i].finding(view) if view in self._runs else Finding(view.kind, 0, self._row[i], 0.0, 0.0)
        )
        finding.channels, finding.implied = [self.names[i]], [self.relations.implied(i)]
        return finding

    def reason(self) -> str:
        view = self.culprit()
        word = "no change" if view.kind.rank == FLAT else view.kind.reason if view.kind.rank == SUDDEN else "change"
        return f"{word} in {listed([self.names[self._blamed(view)]])}"

    def blamed_channel(self) -> int | None:
        return self._blamed(self.culprit())

    def distance(self) -> float | None:
        return None if math.isnan(self._distance) else self._distance
