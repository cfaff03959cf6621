"""Simulated faults at the end of ten healthy days, on six kinds of signal read every five minutes."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.signal import lfilter

from benchmarks.quality import Figure, Options
from benchmarks.quality._anomaly import Floats, alarm_states, raises

HEALTHY, FAULTY = 3000, 200
SIZE = HEALTHY + FAULTY
TIMES = 300.0 * np.arange(SIZE)
ROUNDS = 6

Random = np.random.Generator


def _wandering(rng: Random, memory: float, sd: float) -> Floats:
    return np.asarray(lfilter([sd * np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=SIZE)))


def _room(rng: Random) -> Floats:
    day = 1.5 * np.sin(2 * np.pi * TIMES / 86400)
    return np.round(21 + day + _wandering(rng, 0.995, 0.3) + rng.normal(0, 0.05, SIZE), 1)


def _fridge(rng: Random) -> Floats:
    phase = np.cumsum(rng.normal(1, 0.1, SIZE)) / 23 % 1
    return np.round(3 + 2 * phase + rng.normal(0, 0.1, SIZE), 1)


def _pump(rng: Random) -> Floats:
    running = np.repeat(np.arange(SIZE) % 2, rng.integers(10, 60, SIZE))[:SIZE]
    return 50.0 * running + rng.normal(5, 1, SIZE)


# Each signal comes with the unit in which its faults are sized.
SIGNALS: dict[str, tuple[Callable[[Random], Floats], float]] = {
    "white": (lambda rng: rng.normal(20, 1, SIZE), 1),
    "heavy-tailed": (lambda rng: 20 + rng.standard_t(3, SIZE), 1.7),
    "correlated": (lambda rng: 20 + _wandering(rng, 0.95, 1), 1),
    "daily": (_room, 0.7),
    "sawtooth": (_fridge, 0.6),
    "on/off": (_pump, 15),
}

FAULTS: dict[str, Callable[[Floats, float, Random], Floats]] = {
    "step of 3": lambda x, unit, rng: x + 3 * unit,
    "step of 1.5": lambda x, unit, rng: x + 1.5 * unit,
    "ramp to 5": lambda x, unit, rng: x + np.linspace(0, 5 * unit, FAULTY),
    "noise of 3": lambda x, unit, rng: x + rng.normal(0, 3 * unit, FAULTY),
    "stuck": lambda x, unit, rng: np.full(FAULTY, x[0]),
}


def run(options: Options) -> Iterator[Figure]:
    rng = np.random.default_rng(options.seed)
    false_alarms: dict[str, list[float]] = {name: [] for name in SIGNALS}

    def share_found(fault: str, glitches: int = 0) -> float:
        found = []
        for name, (make, unit) in list(SIGNALS.items()) * ROUNDS:
            values = make(rng)
            values[HEALTHY:] = FAULTS[fault](values[HEALTHY:], unit, rng)
            values[2000 : 2000 + glitches] = 65535
            raised = raises(alarm_states(TIMES, values, options.miss))
            found.append(raised[HEALTHY:].any())
            if not glitches:
                false_alarms[name].append(1e4 * raised[:HEALTHY].mean())
        return float(np.mean(found))

    for fault in FAULTS:
        yield Figure(f"found: {fault}", share_found(fault))
    yield Figure("found: step of 3, after one reading of 65535", share_found("step of 3", glitches=1))
    yield Figure("found: step of 3, after ten readings of 65535", share_found("step of 3", glitches=10))
    yield Figure("false alarms per 10,000 readings", float(np.mean(list(false_alarms.values()))))
    for name, rates in false_alarms.items():
        yield Figure(f"false alarms per 10,000 readings: {name}", float(np.mean(rates)))
