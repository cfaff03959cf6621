"""Months of real sensors, as they are and with lasting faults planted in them.

Needs `field/<family>/*.csv.gz`, each with a header and then a time in seconds and a value on every line. A family
whose folder is missing is left out, and every family weighs the same.

A fault is found if the alarm raises in time, held if it then stands until the repair, and released if it has cleared
a day later. The healthy series hold some real oddities, so their alarms cannot reach zero.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from benchmarks.quality import Figure, Options
from benchmarks.quality._anomaly import Floats, alarm_states, raises

HOUR, DAY, WEEK = 3600, 86400, 7 * 86400
TRIALS = 3
LABELS = ["alarms a week", "alarms in the first week", "share of time in alarm", "found", "held", "released"]

Fault = Callable[[Floats, Floats, Floats, np.random.Generator], Floats]
"""It takes the readings that it replaces, the hours since it began, the healthy past and a generator."""


def _never_resting(x: Floats, hours: Floats, past: Floats, rng: np.random.Generator) -> Floats:
    running = past[past > np.quantile(past, 0.95) / 2]
    return rng.choice(running[running <= np.quantile(running, 0.95)], len(x))


FAULTS: dict[str, Fault] = {
    "dead": lambda x, hours, past, rng: np.zeros(len(x)),
    "stuck": lambda x, hours, past, rng: np.full(len(x), past[-1]),
    "never resting": _never_resting,
    "unheated": lambda x, hours, past, rng: np.round(x - np.minimum(0.5 * hours, 10), 2),
    "damp": lambda x, hours, past, rng: np.round(np.minimum(x + np.minimum(3 * hours, 35), 99), 2),
    "left on": lambda x, hours, past, rng: np.maximum(x, np.quantile(past, 0.85) * rng.normal(1, 0.02, len(x))),
    "leak": lambda x, hours, past, rng: np.round(x + 0.3 * past.mean(), 2),
}


@dataclass(frozen=True)
class Family:
    faults: tuple[str, ...] = ()
    days_before: float = 35
    days_faulty: float = 7
    days_after: float = 3
    hours_to_find: float = 24


FAMILIES = {
    "fridge": Family(("dead", "never resting"), days_before=5, days_faulty=3.5, days_after=2, hours_to_find=6),
    "room": Family(("stuck", "unheated")),
    "humidity": Family(("stuck", "damp")),
    "building": Family(("dead", "left on"), days_before=70),
    "water": Family(("dead", "leak"), days_before=70),
    "solar": Family(("dead",), hours_to_find=48),
    "appliance": Family(),
    "light": Family(),
}


def series_of(options: Options, family: str) -> list[Floats]:
    """The times and the values of each sensor of a family."""
    paths = sorted((options.data / "field" / family).glob("*.csv.gz"))
    return [np.loadtxt(path, delimiter=",", skiprows=1, unpack=True) for path in paths]


def run(options: Options) -> Iterator[Figure]:
    rows = []
    for name, family in FAMILIES.items():
        series = series_of(options, name)
        if not series:
            continue
        rng = np.random.default_rng(options.seed)
        healthy = [_healthy(times, values, options.miss) for times, values in series]
        trials = [
            _trial(times, values, family, FAULTS[fault], rng, options.miss)
            for times, values in series
            for fault in family.faults * TRIALS
        ]
        outcomes = [trial for trial in trials if trial]
        rows.append([*np.mean(healthy, axis=0), *(np.mean(outcomes, axis=0) if outcomes else [np.nan] * 3)])
        yield from (Figure(f"{name}: {label}", x) for label, x in zip(LABELS, rows[-1], strict=True) if not np.isnan(x))
    if not rows:
        raise FileNotFoundError(f"no families of sensors in {options.data / 'field'}")
    yield from (Figure(f"all: {label}", x) for label, x in zip(LABELS, np.nanmean(rows, axis=0), strict=True))


def _healthy(times: Floats, values: Floats, miss: float) -> list[float]:
    on, age = alarm_states(times, values, miss), times - times[0]
    raised = age[raises(on)]
    return [(raised >= WEEK).sum() / (age[-1] / WEEK - 1), float((raised < WEEK).sum()), float(on.mean())]


def plant(
    times: Floats, values: Floats, family: Family, fault: Fault, rng: np.random.Generator
) -> tuple[Floats, Floats, Floats, float, float] | None:
    """A stretch around a fault at a random time: its times, healthy and spoiled values, and the fault's start and end.

    It is None if every time that was tried fell in a gap.
    """
    before, faulty, after = family.days_before * DAY, family.days_faulty * DAY, family.days_after * DAY
    for _ in range(50):
        start = rng.uniform(times[0] + before, times[-1] - faulty - after)
        end = start + faulty
        kept = (times >= start - before) & (times < end + after)
        t, x = times[kept], values[kept].copy()
        if np.diff(np.r_[start - DAY, t[t >= start - DAY], end + after]).max() < 6 * HOUR:
            sick = (t >= start) & (t < end)
            x[sick] = fault(x[sick], (t[sick] - start) / HOUR, x[t < start], rng)
            return t, values[kept], x, start, end
    return None


def _trial(
    times: Floats, values: Floats, family: Family, fault: Fault, rng: np.random.Generator, miss: float
) -> list[bool]:
    """Whether a fault at a random time is found, held and released. Empty if none could be planted."""
    if (planted := plant(times, values, family, fault, rng)) is None:
        return []
    t, _, x, start, end = planted
    on, sick = alarm_states(t, x, miss), (t >= start) & (t < end)
    in_time = t[on & sick & (t < start + family.hours_to_find * HOUR)]
    found = len(in_time) > 0 and not on[(t < start) & (t > start - 6 * HOUR)].all()
    held = found and on[sick & (t >= in_time[0])].mean() >= 0.95 and on[sick][-1]
    return [found, bool(held), bool(on[t > end + DAY].mean() <= 0.2)]
