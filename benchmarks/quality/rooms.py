"""Temperature and humidity as one vector, with no options, from Intel Berkeley lab motes.

Each file `motes/Node*.txt.gz` is as published by de Bruijn, Nguyen, Bucur and Tei (2016). It ends in a
battery failure, taken to begin at the first temperature above 50 °C.
"""

import gzip
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.quality import Figure, Options
from benchmarks.quality._vectors import anomaly_stream

DAY = 86400.0


def run(options: Options) -> Iterator[Figure]:
    paths = sorted((options.data / "motes").glob("Node*.txt.gz"))
    if not paths:
        raise FileNotFoundError(f"no motes in {options.data / 'motes'}")
    healthy, failed, weeks = [], [], 0.0
    for path in paths:
        times, readings = load(path)
        since_failure = times - times[np.argmax(readings[:, 0] > 50)]
        stream, on = anomaly_stream(2, options.miss), np.zeros(len(times), bool)
        for i in np.flatnonzero(since_failure < DAY / 2):
            stream.update(readings[i].tolist(), float(times[i]))
            on[i] = stream.alarm.on
        healthy.append(on[since_failure < -DAY])
        failed.append(on[(since_failure >= 0) & (since_failure < DAY / 2)])
        weeks += (-DAY - since_failure[0]) / (7 * DAY)
    raised = sum(np.count_nonzero(on[1:] & ~on[:-1]) for on in healthy)
    yield Figure("alarms per healthy stream-week, from the first reading", raised / weeks)
    yield Figure("share of healthy readings in alarm", np.concatenate(healthy).mean())
    yield Figure("share of the 12 hours after failure in alarm, worst", min(on.mean() for on in failed))


def load(path: Path) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    with gzip.open(path, "rt") as file:
        rows = [fields for fields in map(str.split, file) if len(fields) >= 6]
    times = np.array([f"{day}T{clock[:8]}" for day, clock, *_ in rows], "datetime64[s]")
    return times.astype(float), np.array([fields[4:6] for fields in rows], float)
