"""Real faults of real sensors, as technicians labelled them.

Needs `natural/*.csv.gz`, each with a header and then a time in seconds, a value and a label of 0 or 1 on every line.
Healthy time is after the first week, and more than 6 hours after a labelled reading. Floods and some real faults have
no label, so its figures cannot reach zero. An event is found if an alarm raises within two readings of it.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.quality import Figure, Options
from benchmarks.quality._anomaly import alarm_states, raises
from benchmarks.quality.field import HOUR, WEEK
from priorwatch.core.anomaly.base import LEARN

AFTERMATH = 6 * HOUR


def run(options: Options) -> Iterator[Figure]:
    paths = sorted((options.data / "natural").glob("*.csv.gz"))
    if not paths:
        raise FileNotFoundError(f"no sensors in {options.data / 'natural'}")
    alarms, weeks, weeks_in_alarm, found = 0, 0.0, 0.0, []
    for path in paths:
        times, values, labels = np.loadtxt(path, delimiter=",", skiprows=1, unpack=True)
        on, healthy, marked = (
            alarm_states(times, values, options.miss),
            times >= times[0] + WEEK,
            np.flatnonzero(labels),
        )
        raised, week_a_reading = raises(on), np.median(np.diff(times)) / WEEK
        events = np.split(marked, np.flatnonzero(np.diff(times[marked]) > AFTERMATH) + 1) if len(marked) else []
        for event in events:
            first = max(event[0] - 2, 0)
            healthy[first : np.searchsorted(times, times[event[-1]] + AFTERMATH)] = False
            if event[0] >= LEARN:
                found.append(raised[first : event[-1] + 3].any())
        alarms += (raised & healthy).sum()
        weeks += healthy.sum() * week_a_reading
        weeks_in_alarm += (on & healthy).sum() * week_a_reading
    yield Figure("alarms a healthy week", alarms / weeks)
    yield Figure("share of healthy time in alarm", weeks_in_alarm / weeks)
    yield Figure("events found", float(np.mean(found)))
