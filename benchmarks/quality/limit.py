"""Is the true mean above 0? Simulated means under unit noise, beside thresholds on raw and averaged readings."""

import numpy as np
from scipy.signal import lfilter

from benchmarks.quality import Figure
from priorwatch import Costs, Limit, Normal, Stream, Tracking

SIZE = 40_000


def signals(rng):
    """Each true mean, and its readings."""

    def stepping(spread):
        return rng.normal(-spread / 2, spread, SIZE)[np.cumsum(rng.random(SIZE) < 0.005)]

    means = {"small steps": stepping(1.5), "large steps": stepping(6), "steps and glitches": stepping(1.5)}
    means["drift"] = lfilter([1], [1, -0.998], rng.normal(0, 0.12, SIZE)) - 1
    for name, mean in means.items():
        readings = mean + rng.normal(size=SIZE)
        if "glitches" in name:
            readings[rng.integers(0, SIZE, SIZE // 200)] = 85
        yield name, mean > 0, readings


def run(options):
    def cost(h1, truth):
        return np.where(truth, options.miss * ~h1, h1).mean()

    for name, truth, readings in signals(np.random.default_rng(options.seed)):
        stream = Stream(Tracking(Normal()), Limit(above=0), Costs(miss=options.miss))
        ours = cost(np.array([stream.update(x).h1 for x in readings.tolist()]), truth)
        averages = [lfilter(np.ones(width) / width, 1, readings) for width in (1, 2, 3, 5, 8, 13, 21, 34)]
        best = min(cost(average > edge, truth) for average in averages for edge in np.linspace(-1.5, 0.5, 21))
        yield Figure(f"{name}: cost over that of a plain threshold", ours / cost(readings > 0, truth))
        yield Figure(f"{name}: cost over the best moving average in hindsight", ours / best)
