"""The Numenta Anomaly Benchmark's standard profile, with each raised alarm as one detection.

Needs `nab/windows.json` (NAB's combined windows) and the series that it names, as `nab/<group>/<name>.csv`.
"""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from benchmarks.quality import Figure, Options
from benchmarks.quality._anomaly import alarm_states, raises, read_lines, seconds

FALSE_ALARM_WEIGHT = 0.11


@dataclass
class Tally:
    windows: int
    found: int = 0
    false_alarms: int = 0
    points: float = 0.0  # 0 for silence, and 2 a window for perfection.


def run(options: Options) -> Iterator[Figure]:
    folder = options.data / "nab"
    tallies = []
    for name, spans in json.loads((folder / "windows.json").read_text()).items():
        rows = [line.split(",") for line in read_lines(folder / name)[1:]]
        times = [seconds(timestamp) for timestamp, _ in rows]
        on = alarm_states(np.array(times), np.array([float(value) for _, value in rows]), options.miss)
        probation = min(int(0.15 * len(rows)), 750)
        detections = [int(row) for row in np.flatnonzero(raises(on)) if row >= probation]
        windows = [(times.index(seconds(start)), times.index(seconds(end))) for start, end in spans]
        tallies.append(_tally(detections, windows))

    yield Figure("standard score", _score(tallies))
    yield Figure("standard score, odd series", _score(tallies[::2]))
    yield Figure("standard score, even series", _score(tallies[1::2]))
    yield Figure(f"windows found, of {sum(t.windows for t in tallies)}", sum(t.found for t in tallies))
    yield Figure("alarms outside any window", sum(t.false_alarms for t in tallies))


def _tally(detections: list[int], windows: list[tuple[int, int]]) -> Tally:
    tally = Tally(len(windows))
    unfound = set(windows)
    for row in detections:
        start, end = window = max((w for w in windows if w[0] <= row), default=(-1, -1))
        if row > end:  # Forgiven in part if it comes soon after a window.
            tally.false_alarms += 1
            tally.points += FALSE_ALARM_WEIGHT * (_sigmoid((row - end) / (end - start)) if end >= 0 else -1)
        elif window in unfound:
            unfound.remove(window)
            tally.found += 1
            tally.points += 1 + _sigmoid((row - end - 1) / (end - start + 1)) / _sigmoid(-1)
    return tally


def _sigmoid(position: float) -> float:
    """NAB's credit, by position: -1 at a window's start and 0 at its end."""
    return -math.tanh(2.5 * position) if position <= 3 else -1.0


def _score(tallies: list[Tally]) -> float:
    return 100 * sum(t.points for t in tallies) / (2 * sum(t.windows for t in tallies))
