"""H1: the stream is doing something that it has not done before."""

import math
from typing import Final

from priorwatch.core.hypotheses.base import HypothesisTest
from priorwatch.core.hypotheses.extremes import PRIOR_BLOCKS, View
from priorwatch.core.models.base import Model
from priorwatch.core.reading import Reading, show
from priorwatch.core.special import logit
from priorwatch.core.tape import Tape

PRIOR_H1: Final = 0.01
LEARN: Final = 100
ACCEPT_READINGS: Final = 100.0
ACCEPT_SECONDS: Final = 86400.0
WIDER: Final = 30.0


class Anomaly(HypothesisTest[float]):
    """Compares the readings and their average with the extremes that they have reached before."""

    def __init__(
        self,
        prior_h1: float = PRIOR_H1,
        learn: int = LEARN,
        accept_readings: float = ACCEPT_READINGS,
        accept_seconds: float = ACCEPT_SECONDS,
    ) -> None:
        super().__init__(raise_after=0.0, clear_after=15.0)
        self.prior_log_odds = logit(prior_h1)
        self.learn = learn
        self.accept_readings = accept_readings
        self.accept_seconds = accept_seconds
        self._spike, self._level = View(), View()
        self._count = self._alarm_readings = self._alarm_start = self._time = 0.0

    def weigh(self, model: Model[float], reading: Reading[float], alarmed: bool) -> float | None:
        spike, level = self._spike, self._level
        self._count += 1.0
        self._time = reading.time
        spike.value = reading.value
        level.value += (reading.value - level.value) / min(self._count, 8.0)
        z = max(0.0, spike.excess(), level.excess())
        dof = PRIOR_BLOCKS + spike.high.weight
        if alarmed:
            self._alarm_readings += 1.0
        else:
            self._alarm_readings, self._alarm_start = 0.0, reading.time
            spike.learn()
            level.learn()
            if self._count % 80.0 == 0.0:
                spike.close()
                level.close()
        if self._count <= self.learn:
            return None
        ratio = (dof + z * z) / (dof + z * z / (WIDER * WIDER))
        return self.prior_log_odds - math.log(WIDER) + 0.5 * (dof + 1.0) * math.log(ratio)

    def reason(self) -> str:
        if self._spike.excess() > self._level.excess():
            return "spike"
        return "level up" if self._level.value > self._level.mean else "level down"

    def expected(self, unit: str) -> str:
        return f"{show(-self._spike.low.mean)} to {show(self._spike.high.mean, unit)}"

    def overdue(self) -> bool:
        lasted = self._time - self._alarm_start
        return self._alarm_readings >= self.accept_readings and lasted >= self.accept_seconds

    def accept(self) -> bool:
        self._spike, self._level = View(), View()
        self._count = self._alarm_readings = 0.0
        return True

    def persist(self, tape: Tape) -> None:
        self._count = tape.number(self._count)
        self._alarm_readings = tape.number(self._alarm_readings)
        self._alarm_start = tape.number(self._alarm_start)
        self._time = tape.number(self._time)
        self._spike.persist(tape)
        self._level.persist(tape)
