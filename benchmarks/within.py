"""How well `test.within` foretells a crossing, beside a least-squares line, and how often it warns of nothing.

    python -m benchmarks.within [--seed N] [--runs N]

The line is what Prometheus's `predict_linear` offers. Its window is chosen in hindsight, for the least median error.
Both are asked at 12 moments from two horizons to a quarter of a horizon before the true value, daily swing
included, first crosses the limit.
"""

import argparse
import math
import time
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from priorwatch.core.forecast import Forecast

MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0
WITHIN = 7 * DAY
LIMIT = 20.0
WINDOWS = DAY * np.array([0.5, 1, 2, 3, 4, 5, 7, 10, 14, 21, 28, 42, 56, 90, 365])
WARNS_AT = 1 / 21  # Where a miss costs 20 false alarms.


class Drain(NamedTuple):
    """Readings, and when their true value first falls to the limit."""

    times: np.ndarray
    values: np.ndarray
    crossing: float


def wander(rng, times, memory):
    """Noise with an sd of 1 that forgets in `memory` seconds."""
    keep = math.exp(-(times[-1] - times[0]) / len(times) / memory)
    return lfilter([math.sqrt(1 - keep**2)], [1, -keep], rng.normal(size=len(times)), zi=[keep * rng.normal()])[0]


def daily_swing(rng, times):
    angle = 2 * np.pi * (times / DAY + rng.random())
    return np.sin(angle) + rng.uniform(0, 0.4) * np.sin(2 * angle + rng.uniform(0, 6))


def first_crossing(times, margin, end):
    """When a margin that starts above 0 first falls to it, or else `end`."""
    i = np.argmax(margin <= 0)
    return np.interp(0, margin[[i, i - 1]], times[[i, i - 1]]) if i else end


def drain(kind, rng):
    """A level that falls from about 80 to 20 in 30 to 90 days, read every 10 minutes to 3 hours."""
    life = rng.uniform(30, 90) * DAY
    cadence = rng.choice([10 * MINUTE, HOUR, 3 * HOUR])
    end = life * (rng.uniform(1.3, 2.6) if kind == "refills" else 1)
    times = np.arange(0, end, cadence)
    times += rng.uniform(0, 0.5 * cadence, len(times))
    left = 1 - times / life
    noise = rng.uniform(0.2, 2) * rng.normal(size=len(times))
    if kind == "accelerating":
        growth = rng.uniform(1.5, 4)
        used = np.expm1(growth * times / life) / np.expm1(growth) if rng.random() < 0.5 else (times / life) ** 2
        left = 1 - used
    elif kind == "daily swing":
        swing = rng.uniform(2, 8) * daily_swing(rng, times)
        noise += swing
        end = first_crossing(times, 60 * left + swing, end)
    elif kind == "refills":
        left, filled = (end - times) / life, end - rng.uniform(0.25, 0.8) * life
        while filled > 0:
            lasted = rng.uniform(0.4, 0.8) * life
            left[times < filled] -= (left[times < filled][-1:].sum() - rng.uniform(0.02, 0.1)) * (filled > times[0])
            filled -= lasted
    elif kind == "glitches":
        noise[rng.random(len(times)) < 0.01] = rng.choice([-80, 200])
    elif kind == "late leak":
        left = np.minimum((life - times) / (rng.uniform(18, 25) * DAY), 1)
    elif kind == "uneven use":
        used = np.cumsum(np.exp(0.4 * wander(rng, times, 3 * DAY)))
        left = 1 - used / used[-1]
    elif kind == "wandering noise":
        noise += rng.uniform(0.5, 2) * wander(rng, times, rng.uniform(0.2, 2) * DAY)
    values = LIMIT + 60 * left + noise
    if kind == "coarse steps":
        step = rng.choice([2, 5, 10])
        values = step * np.round((LIMIT + 60 * left + 0.1 * noise) / step)
    return Drain(times, values, end)


def trendless(kind, rng):
    """Times, values and a horizon. The limits are at ±1, which the values stay well inside."""
    within = rng.choice([HOUR, 6 * HOUR, DAY, 7 * DAY])
    times = np.arange(0, max(20 * within, 4 * DAY), within / 60)
    white = rng.normal(size=len(times))
    if kind == "white noise":
        values = 0.2 * white
    elif kind == "slow wander":
        values = 0.18 * wander(rng, times, within * rng.choice([0.1, 0.3, 1, 3])) + 0.02 * white
    elif kind == "smooth wander":
        keep = math.exp(-1 / rng.choice([6, 20, 60]))
        values = lfilter([1], [1, -2 * keep, keep**2], rng.normal(size=len(times) + 500))[500:]
        values = 0.18 * values / values.std() + 0.005 * white
    elif kind == "daily swing":
        values = 0.4 * daily_swing(rng, times) + rng.choice([0.002, 0.05]) * white
    elif kind == "sawtooth":
        phase, warming = (times / (rng.uniform(20, 120) * MINUTE) + rng.random()) % 1, rng.choice([0.6, 0.8, 0.999])
        values = 0.6 * np.minimum(phase / warming, (1 - phase) / (1 - warming)) - 0.3 + 0.01 * white
    else:
        values = 0.02 * white + rng.uniform(-0.3, 0.3, len(times))[np.cumsum(rng.random(len(times)) < 0.003)]
    return times, values, within


def line_etas(times, values):
    """When a least-squares line over each window reaches the limit."""
    for window in WINDOWS:
        start = min(np.searchsorted(times, times[-1] - window), len(times) - 2)
        slope, level = np.polyfit(times[start:] - times[-1], values[start:], 1)
        yield max((LIMIT - level) / slope, 0) if slope < 0 else math.inf


def score(story):
    """For each moment of asking: our relative error, whether our interval held, and each line's relative error."""
    forecast = Forecast(WITHIN, below=LIMIT)
    asked = set(np.searchsorted(story.times, story.crossing - WITHIN * np.linspace(0.25, 2, 12)).tolist())
    for i, (now, x) in enumerate(zip(story.times.tolist(), story.values.tolist(), strict=True)):
        forecast.update(x, now, now)
        if i in asked:
            truth = story.crossing - now
            eta, early, late = forecast.eta() or (math.inf, math.inf, math.inf)
            lines = line_etas(story.times[: i + 1], story.values[: i + 1])
            yield [abs(eta / truth - 1), early <= truth <= late, *(abs(line / truth - 1) for line in lines)]


def report(name, rows):
    ours, line = np.median(rows[:, 0]), np.median(rows[:, 2:], axis=0).min()
    print(f"| {name} | {ours:.1%} | {line:.1%} | {ours / line:.2f} | {rows[:, 1].mean():.0%} |")


def chances(times, values, within):
    forecast = Forecast(within, above=1.0, below=-1.0)
    for now, x in zip(times.tolist(), values.tolist(), strict=True):
        forecast.update(x, now, now)
        yield forecast.chance()


def microseconds(rng, cadence, size):
    """The CPU time of taking in a reading and asking for the chance and the eta, on a drain."""
    values = (80 - 50 * np.arange(size) / size + rng.normal(size=size)).tolist()
    forecast = Forecast(WITHIN, below=LIMIT)
    start = time.process_time()
    for i, x in enumerate(values):
        forecast.update(x, i * cadence, i * cadence)
        forecast.chance()
        forecast.eta()
    return (time.process_time() - start) / size * 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--runs", type=int, default=100, help="streams of each kind")
    options = parser.parse_args()
    rng, runs = np.random.default_rng(options.seed), range(options.runs)

    print("| Drain | Median error | The best line's | Ratio | Interval covers |\n|---|---|---|---|---|")
    for kinds in (
        ["linear", "accelerating", "daily swing", "refills"],
        ["glitches", "coarse steps", "late leak", "uneven use", "wandering noise"],
    ):
        tables = {kind: np.array([row for _ in runs for row in score(drain(kind, rng))]) for kind in kinds}
        for kind, rows in tables.items():
            report(kind, rows)
        report(f"**these {len(kinds)}, with one window**", np.vstack(list(tables.values())))

    print("\n| No trend | Streams that ever warn | Time in warning |\n|---|---|---|")
    for kind in ("white noise", "slow wander", "smooth wander", "daily swing", "sawtooth", "steps"):
        shares = np.array([np.mean(np.array(list(chances(*trendless(kind, rng)))) > WARNS_AT) for _ in runs])
        print(f"| {kind} | {np.count_nonzero(shares)} of {len(shares)} | {shares.mean():.3%} |")

    print("\n| A reading every | µs a reading |\n|---|---|")
    for name, cadence, size in (("minute", MINUTE, 80_000), ("hour", HOUR, 5000), ("day", DAY, 300)):
        print(f"| {name} | {microseconds(rng, cadence, size):.1f} |")


if __name__ == "__main__":
    main()
