"""How long a monitor takes to do things, found by playing a made-up sensor through the engine.

Most waits follow from several rules at once, and from how often the sensor reports. Playing them keeps what `check`
says true when one of those rules changes.
"""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC
from functools import cache

from priorwatch.config.anomaly import AnomalySettings
from priorwatch.config.hypotheses import LimitSettings
from priorwatch.config.models import NormalSettings
from priorwatch.config.monitor import MonitorSettings
from priorwatch.core.anomaly.base import LEARN
from priorwatch.core.anomaly.scalar import Anomaly
from priorwatch.core.models.normal import Normal
from priorwatch.core.stream import Stream
from priorwatch.core.times import DAY
from priorwatch.engine.decode.times import Zone
from priorwatch.engine.engine import Engine
from priorwatch.engine.events import Detail, StateChanged
from priorwatch.engine.inputs.silence import AUTO, SilenceDetector
from priorwatch.engine.lifecycle import ALARM
from priorwatch.engine.messages import Message
from priorwatch.engine.routing.own import OwnTopics

MONDAY = 1_736_121_600.0
"""When the made-up sensor is first heard."""

HEALTHY, NOISE, LIMIT, JUMP = 100.0, 0.1, 103.0, 13.0
"""It is like a freezer at -18 °C with a limit of -15, which jumps to -5."""

SETTLED = 40
"""After this many readings, the engine knows a sensor's noise and how often it reports."""

MOST_READINGS, LONGEST_WAIT = 20_000, 400 * DAY
"""A longer wait is not played to its end."""

COARSEST_GAP = 600.0
"""Views of hourly means are ready no sooner for readings that come more often than this."""


@dataclass(frozen=True)
class Wait:
    """From the first of so many readings to a change of state."""

    seconds: float
    readings: int


@dataclass(frozen=True)
class AlarmWaits:
    """`lone` and `lone_early` are the waits after one bad reading and no other, which came on time or ahead of it."""

    raises: Wait
    clears: Wait
    lone: Wait | None
    lone_early: Wait | None


@dataclass(frozen=True)
class SilenceWaits:
    """A new sensor is given up to `at_first`, until it has sent `readings`."""

    settled: float
    unreadable: float
    at_first: float
    readings: int


_alarm_waits: dict[tuple[str, float], AlarmWaits | None] = {}


def alarm_waits(monitor: MonitorSettings, every: float) -> AlarmWaits | None:
    """For a large jump in a sensor that reports `every` so many seconds. None if they depend on its values too."""
    stand_in = _stand_in(monitor)
    if stand_in is None:
        return None
    key = (repr(stand_in), every)
    if key not in _alarm_waits:
        _alarm_waits[key] = _play(stand_in, every)
    return _alarm_waits[key]


def _stand_in(monitor: MonitorSettings) -> MonitorSettings | None:
    """A monitor of the made-up sensor, with all those of this one's settings that bear on the alarm's waits."""
    test, model = monitor.test, monitor.model
    if isinstance(test, AnomalySettings):
        test, model = AnomalySettings(prior_h1=test.prior_h1), NormalSettings()
    elif isinstance(test, LimitSettings) and test.of != "sd" and _is_scale_free(model):
        test = test.model_copy(update={"above": LIMIT, "below": None})
    else:
        return None
    ways = {source.reports for source in monitor.sources()}
    plain = MonitorSettings.model_validate({"topic": "sensor", "reports": ways.pop() if len(ways) == 1 else "auto"})
    alarm = monitor.alarm.model_copy(update={"clear_margin": 0.0})
    return plain.model_copy(update={"test": test, "model": model, "costs": monitor.costs, "alarm": alarm})


def _is_scale_free(model: object) -> bool:
    """Whether it follows a jump as soon whatever the unit, and however long the sensor was healthy."""
    return isinstance(model, NormalSettings) and model.prior is None and model.tracking is not None


def _play(monitor: MonitorSettings, every: float) -> AlarmWaits | None:
    sensor = _Sensor(monitor, every)
    if sensor.is_in_alarm:
        return None
    if monitor.reports == "on_change":
        raises, clears = sensor.send_one(HEALTHY + JUMP, every), sensor.send_one(HEALTHY, every)
        return AlarmWaits(raises, clears, None, None) if raises and clears else None
    raises, clears = sensor.send_until_it_flips(HEALTHY + JUMP), sensor.send_until_it_flips(HEALTHY)
    if raises is None or clears is None:
        return None
    lone, early = (_Sensor(monitor, every).send_one(HEALTHY + JUMP, gap) for gap in (every, every / 2))
    return AlarmWaits(raises, clears, lone, early)


def _noise() -> Iterator[float]:
    source = random.Random(1)
    while True:
        yield source.gauss(0.0, NOISE)


class _Sensor:
    """It has been healthy for long enough to be judged."""

    def __init__(self, monitor: MonitorSettings, every: float) -> None:
        rule = monitor.rule("rehearsal")
        self._engine = Engine([rule], Zone(UTC), OwnTopics("priorwatch", "priorwatch/status"), Detail())
        self._every, self._time, self._noise = every, MONDAY, _noise()
        self.is_in_alarm = False
        for _ in range(SETTLED + LEARN * rule.can_accept):
            self._send(HEALTHY, every)
        self._flipped_at()

    def send_until_it_flips(self, level: float) -> Wait | None:
        first = self._time + self._every
        for _ in range(MOST_READINGS):
            self._send(level, self._every)
            if (time := self._flipped_at()) is not None:
                return Wait(time - first, math.floor(round((time - first) / self._every, 3)) + 1)
        return None

    def send_one(self, level: float, gap: float) -> Wait | None:
        self._send(level, gap)
        sent = self._time
        while (time := self._flipped_at()) is None and self._time < sent + LONGEST_WAIT:
            self._time += max(self._time - sent, 1.0)
            self._engine.advance(self._time)
        return None if time is None else Wait(time - sent, 1)

    def _send(self, level: float, gap: float) -> None:
        self._time += gap
        self._engine.receive(Message("sensor", str(level + next(self._noise)).encode(), time=self._time))

    def _flipped_at(self) -> float | None:
        """When the alarm raised or cleared, if it has since this was last asked."""
        for event in self._engine.take_events():
            if isinstance(event, StateChanged) and (event.status.state == ALARM) != self.is_in_alarm:
                self.is_in_alarm = not self.is_in_alarm
                return event.status.since
        return None


@cache
def views_ready(every: float) -> dict[str, float]:
    """For each view of the anomaly test, by its name, how long after the first reading it may first object."""
    test, gap = Anomaly(), max(every, COARSEST_GAP)
    stream = Stream(Normal(), test)
    ready: dict[str, float] = {}
    for i, noise in zip(range(MOST_READINGS), _noise(), strict=False):
        stream.judge(HEALTHY + noise, MONDAY + i * gap, 0.0)
        waiting = {view.kind.name for view in test.views() if view.scale == math.inf}
        ready = {view.kind.name: i * gap for view in test.views() if view.kind.name not in waiting} | ready
        if not waiting:
            break
    return ready


@cache
def silence_waits(every: float) -> SilenceWaits:
    """What `silent_after: auto` learns of a sensor that keeps this beat."""
    silence, patience = SilenceDetector(AUTO, 0.0), []
    for i in range(10 * SETTLED):
        silence.beat(i * every, MONDAY + i * every)
        patience.append(silence.patience())
    now = last = silence.heard
    while now + every < silence.due(now, held=False):
        now += every
        silence.hear_unreadable(now, faulty=True)
    readings = 1 + sum(wait > patience[-1] * 1.001 for wait in patience)
    return SilenceWaits(patience[-1], silence.due(now, held=False) - last, patience[0], readings)
