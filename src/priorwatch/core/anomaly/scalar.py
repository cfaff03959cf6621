"""H1: the stream is doing something that it has not done before."""

import math
from typing import Final

from priorwatch.core.anomaly.baseline import Baseline
from priorwatch.core.anomaly.extremes import View
from priorwatch.core.hypotheses.base import HypothesisTest
from priorwatch.core.models.base import Model
from priorwatch.core.reading import Reading, show
from priorwatch.core.special import logit
from priorwatch.core.state import Layout

PRIOR_H1: Final = 0.05
LEARN: Final = 100
ACCEPT_READINGS: Final = 50.0
ACCEPT_SECONDS: Final = 172800.0
CLEAR_AFTER: Final = 20.0

WIDER: Final = 10.0
"""H1 is the predictive of H0, this many times wider."""

LOG_WIDER: Final = math.log(WIDER)
TAPER: Final = 4.0
"""How fast the log Bayes factor falls, per scale, on the way back into the usual range."""

FEWEST_TO_LEARN: Final = 5
YOUNG: Final = 16
"""With a short `learn`, only a gross spike counts until this reading, and the first block is then learned anew."""

BOOT: Final = 4
BOOT_APART: Final = 20.0
"""Readings among the first few that lie this many ranges from the next dozen are a sensor's starting up."""

OBJECTS: Final = 3.0
"""A view this many scales out is taken to be part of what is wrong."""


def log_bayes_factor(z: float, dof: float) -> float:
    """The evidence for H1 of a value z scales beyond the usual extreme, where H0 is Student's t.

    >>> [round(log_bayes_factor(z, dof=30.0), 1) for z in (0.0, 2.0, 4.0, 1e50)]
    [-6.3, -0.4, 4.2, 69.1]
    """
    # log [t(z/w)/w] − log t(z) = (ν+1)/2 · log (ν + z²)/(ν + z²/w²) − log w
    square = z * z if z > 0.0 else 0.0
    ratio = (dof + square) / (dof + square / (WIDER * WIDER))
    # H1 has next to no mass in the usual range, or a high cost of a miss would alarm on every reading.
    inside = min(max(1.0 - z, 0.0), 2.0)
    return 0.5 * (dof + 1.0) * math.log(ratio) - LOG_WIDER - TAPER * inside


class Anomaly(HypothesisTest[float]):
    """Judges each reading by the view of it that lies furthest beyond that view's usual extremes.

    It decides nothing for the first `learn` readings. An alarm is overdue once it has lasted both
    `accept_readings` and `accept_seconds`. docs/anomaly.md explains the method.

    >>> from priorwatch import Normal, Stream
    >>> room = Stream(Normal(), Anomaly())
    >>> for minute in range(1000):
    ...     decision = room.update(21.0 + minute * 7 % 11 / 10, time=60.0 * minute)
    >>> decision.h1, room.update(25.3, time=60000.0).reason, room.test.expected("°C")
    (False, 'spike', '21 to 22 °C')
    """

    layout = Layout(
        "anomaly",
        1,
        "_baseline _seen _first _alarm_readings _alarm_start _alarm_seconds _former_low _former_high _returns",
    )

    def __init__(
        self,
        prior_h1: float = PRIOR_H1,
        learn: int = LEARN,
        accept_readings: float = ACCEPT_READINGS,
        accept_seconds: float = ACCEPT_SECONDS,
    ) -> None:
        super().__init__(raise_after=0.0, clear_after=CLEAR_AFTER)
        if not 0.0 < prior_h1 < 1.0:
            raise ValueError("prior_h1 must be between 0 and 1")
        self.prior_h1 = prior_h1
        self.learn = learn
        self.accept_readings = accept_readings
        self.accept_seconds = accept_seconds
        self._prior_log_odds = logit(prior_h1)
        self._baseline = Baseline()
        self._seen = 0
        self._first: list[float] = []
        self._alarm_readings = 0.0
        self._alarm_start = 0.0
        self._alarm_seconds = 0.0
        # The range that the last accepted change left behind, and how many in a row have gone back to it.
        self._former_low = math.inf
        self._former_high = -math.inf
        self._returns = 0

    def can_accept(self) -> bool:
        return True

    def weigh(self, model: Model[float], reading: Reading[float], alarmed: bool) -> float | None:
        self._seen += 1
        if self._seen <= YOUNG and not alarmed:
            self._review_start(reading)
        baseline, time = self._baseline, reading.time
        learn = max(self.learn, FEWEST_TO_LEARN)
        self._alarm_readings = self._alarm_readings + 1.0 if alarmed else 0.0
        self._alarm_start = min(self._alarm_start, time) if alarmed else time  # The clock may step back.
        self._alarm_seconds = time - self._alarm_start

        if not alarmed:  # The posteriors stand still during an alarm, so a fault cannot become normal.
            baseline.close_block_if_full(float(learn - 2))
        z, dof = -math.inf, 1.0
        if baseline.observe(reading.value, time, reading.utc_offset):
            z, view = baseline.furthest()
            dof = view.dof()
            baseline.learn(alarmed, self._alarm_seconds)
        if self._seen <= YOUNG:
            z = baseline.excess(baseline.reading) / 10.0
        return None if self._seen <= self.learn else self._prior_log_odds + log_bayes_factor(z, dof)

    def _review_start(self, reading: Reading[float]) -> None:
        """At the end of youth, start again if there were boot values, or a block was closed on next to nothing."""
        self._first.append(reading.value)
        if self._seen < YOUNG or len(self._first) <= BOOT:
            return
        first, steady, self._first = self._first[:BOOT], self._first[BOOT:], []
        reach = BOOT_APART * (max(steady) - min(steady))
        booted = 0.0 < reach < max(max(first) - max(steady), min(steady) - min(first))
        if booted or self._baseline.ready():
            self._baseline = Baseline()
            for x in steady[:-1] if booted else first + steady[:-1]:
                if self._baseline.observe(x, reading.time, reading.utc_offset):
                    self._baseline.learn(False, 0.0)

    def _culprit(self) -> View:
        """The view that best says what is wrong. A lasting fault sets off the single-reading views too."""
        baseline = self._baseline
        if baseline.trace.tamed == baseline.trace.value:
            lasting = max([baseline.fast, baseline.slow, baseline.noise, baseline.run], key=baseline.excess)
            if baseline.excess(lasting) > OBJECTS:
                return lasting
        if baseline.excess(baseline.reading) > OBJECTS:
            return baseline.reading
        furthest = baseline.furthest()[1]
        if furthest is baseline.hourly and baseline.excess(baseline.fast) > 1.0:
            return baseline.fast  # It would be unusual at any hour.
        return furthest

    def reason(self) -> str:
        baseline, view = self._baseline, self._culprit()
        if view is baseline.fast or view is baseline.slow:
            return "level up" if view.value > view.mean else "level down"
        if view is baseline.hourly:
            return "unusual for the hour"
        if view is baseline.noise:
            return "noisier"
        return "stuck" if view is baseline.run else "spike"

    def expected(self, unit: str) -> str:
        baseline, view = self._baseline, self._culprit()
        if not baseline.ready():
            return "nothing yet"
        low, high = view.usual()
        if view is baseline.run:
            repeats = round(high * high)
            return f"at most {repeats + 1} equal readings in a row" if repeats else "a new value each time"
        if view in (baseline.step, baseline.noise) and _is_rounding(high, baseline.reading.mean):
            return "no change"
        if view is baseline.step:
            return f"steps of up to {show(high, unit, digits=2)}"
        if view is baseline.noise:
            return f"steps of about {show(baseline.step.mean, unit, digits=2)}"
        if view is baseline.hourly:
            usual = baseline.cycle.usual
            return f"an average of {_span(usual + low, usual + high, unit)} at this hour"
        span = _span(low, high, unit)
        return span if view is baseline.reading else f"an average of {span}"

    def overdue(self) -> bool:
        return self._alarm_readings >= self.accept_readings and self._alarm_seconds >= self.accept_seconds

    def accept(self) -> bool:
        baseline = self._baseline
        if baseline.furthest()[0] > OBJECTS:
            self._accept_change()
        elif self._alarm_readings > 0.0:
            baseline.admit_spikes()
        self._alarm_readings = self._alarm_seconds = 0.0
        return True

    def _accept_change(self) -> None:
        """Start afresh, which keeps the test sharp, unless the stream keeps going back and forth."""
        baseline = self._baseline
        returned = self._former_low <= baseline.trace.median <= self._former_high
        self._returns = self._returns + 1 if returned else 0
        if self._returns >= 2:
            baseline.admit_mode()
        else:
            self._former_low, self._former_high = baseline.reading.usual()
            self._baseline = Baseline()


def _is_rounding(width: float, level: float) -> bool:
    """Whether a width comes from the floor that a constant stream's variance is given."""
    return width <= 1e-10 * abs(level) + 1e-40


def _span(low: float, high: float, unit: str) -> str:
    """A range, with enough digits to show two of its width.

    >>> _span(19.2345, 23.0891, "°C"), _span(101312.7, 101391.2, "Pa"), _span(5.0, 5.0, "V")
    ('19.2 to 23.1 °C', '101313 to 101391 Pa', '5 V')
    """
    if _is_rounding(high - low, high):
        return show(0.0 if _is_rounding(abs(high), 0.0) else high, unit)
    places = 1 - math.floor(math.log10(high - low))
    return f"{show(round(low, places) + 0.0, digits=15)} to {show(round(high, places) + 0.0, unit, digits=15)}"
