"""How often the published 95% interval holds the true level, on simulated sensors whose noise has an sd of 1."""

import numpy as np
from scipy.signal import lfilter

from benchmarks.quality import Figure
from priorwatch import Normal, Tracking

SIZE, LEFT_OUT = 20_000, 100


def sensors(rng):
    """Each true level, and its readings."""

    def noise(correlation=0.0):
        return lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], rng.normal(size=SIZE))

    steady, drift = np.zeros(SIZE), np.cumsum(rng.normal(0, 0.05, SIZE))
    for correlation in (0.0, 0.5, 0.8, 0.9, 0.95):
        yield f"a steady level, correlation {correlation:g}", steady, noise(correlation)
    for correlation in (0.0, 0.8):
        yield f"a slow drift, correlation {correlation:g}", drift, drift + noise(correlation)
    for step in (1, 4, 10):
        swing = 4 * step * np.sin(np.arange(SIZE) / 300)
        yield f"a slow swing, rounded to steps of {step}", swing, step * np.round((swing + noise()) / step)
    yield "a steady level, half of the noise with correlation 0.9", steady, (noise(0.9) + noise()) / np.sqrt(2)


def run(options):
    for name, level, readings in sensors(np.random.default_rng(options.seed)):
        model, intervals = Tracking(Normal()), []
        for x in readings.tolist():
            model.update(x)
            intervals.append(model.posterior().interval)
        low, high = np.array(intervals[LEFT_OUT:]).T
        yield Figure(f"{name}: covered", np.mean((low <= level[LEFT_OUT:]) & (level[LEFT_OUT:] <= high)))
