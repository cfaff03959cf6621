"""Room sensors of the Intel Berkeley lab, each of which ends in a real battery failure.

Needs `motes/Node*.txt`, with the columns date, time, epoch, mote, temperature, humidity, light and voltage.
A mote has failed once it reads over 50 °C, and is healthy from its third day until a day before that.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.quality import Figure, Options
from benchmarks.quality._anomaly import Flags, Floats, alarm_states, raises, read_lines, seconds

DAY = 86400
COLUMNS = {"temperature": 4, "humidity": 5, "light": 6, "voltage": 7}


@dataclass(frozen=True)
class Series:
    times: Floats
    values: Floats
    failure: float

    def thinned(self, every: int) -> "Series":
        return Series(self.times[::every], self.values[::every], self.failure)

    def early(self) -> Flags:
        return self.times <= self.times[0] + 2 * DAY

    def healthy(self) -> Flags:
        return ~self.early() & (self.times < self.failure - DAY)


def run(options: Options) -> Iterator[Figure]:
    folder = options.data / "motes"
    motes = [load(path) for path in sorted(folder.glob("Node*"))]
    if not motes:
        raise FileNotFoundError(f"no Node* files in {folder}")
    climate = [mote[column] for column in ("temperature", "humidity") for mote in motes]
    yield from _quietness("climate", climate, options.miss)
    yield from _quietness("climate, every 8th reading", [s.thinned(8) for s in climate], options.miss)
    for column in ("light", "voltage"):
        yield from _quietness(column, [mote[column] for mote in motes], options.miss)

    held = [alarm_states(s.times, s.values, options.miss)[s.times >= s.failure].mean() for s in climate[: len(motes)]]
    yield Figure("share of the 12 hours after failure in alarm, worst", min(held))
    yield from _planted_faults(climate, options)


def load(path: Path) -> dict[str, Series]:
    rows = [row for row in map(str.split, read_lines(path)) if len(row) > COLUMNS["humidity"]]
    times = np.array([seconds(f"{row[0]} {row[1][:8]}") for row in rows])
    table = {
        name: np.array([float(row[index]) if index < len(row) else math.nan for row in rows])
        for name, index in COLUMNS.items()
    }
    failure = times[table["temperature"] > 50][0]
    kept = {name: (times < failure + DAY / 2) & ~np.isnan(values) for name, values in table.items()}
    return {name: Series(times[kept[name]], values[kept[name]], failure) for name, values in table.items()}


def _quietness(label: str, streams: list[Series], miss: float) -> Iterator[Figure]:
    runs = [(s, alarm_states(s.times, s.values, miss)) for s in streams]
    alarms = sum(raises(on)[s.healthy()].sum() for s, on in runs)
    weeks = sum(np.ptp(s.times[s.healthy()]) for s in streams) / (7 * DAY)
    share = np.mean([on[s.healthy()].mean() for s, on in runs])
    early = np.mean([raises(on)[s.early()].sum() for s, on in runs])
    yield Figure(f"{label}: alarms per healthy stream-week", alarms / weeks)
    yield Figure(f"{label}: share of healthy time in alarm", float(share))
    yield Figure(f"{label}: alarms in a stream's first two days", float(early))


def _planted_faults(streams: list[Series], options: Options) -> Iterator[Figure]:
    """Quietness is cheap for a deaf test, so end each healthy stream with a fault of 480 readings."""
    rng, length = np.random.default_rng(options.seed), 480
    faults = {
        "spike of 2 sd": lambda x, sd: x + 2 * sd * (np.arange(length) == 0),
        "step of 2 sd": lambda x, sd: x + 2 * sd,
        "ramp to 8 sd": lambda x, sd: x + np.linspace(0, 8 * sd, length),
        "noise of 0.2 sd": lambda x, sd: x + rng.normal(0, 0.2 * sd, length),
        "stuck": lambda x, sd: np.full(length, x[0]),
    }
    for label, spoil in faults.items():
        found = []
        for s in streams * 2:
            start = int(np.searchsorted(s.times, s.times[0] + rng.uniform(4, 10) * DAY))
            before, during = s.values[:start], s.values[start : start + length]
            values = np.concatenate([before, spoil(during, before.std())])
            found.append(raises(alarm_states(s.times[: len(values)], values, options.miss))[start:].any())
        yield Figure(f"found in climate: {label}", float(np.mean(found)))
