"""Real fleets, judged with `peers` or `given`, with small faults planted in a few sensors at a time.

Needs `fleet/<name>.csv.gz`, with a column `time` in seconds, one for each sensor, and perhaps one called `given`.

A fault grows over 6 hours and lasts 4 days. It is found if the alarm raises within 2 days, held if it then stands until
the repair, and released if it has cleared 2 days later. A group's own alarms count among the healthy fleet's.
"""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.quality import Figure, Options
from priorwatch.config.settings import Settings
from priorwatch.engine.events import Detail, StateChanged
from priorwatch.engine.lifecycle import ALARM

HOUR, DAY, WEEK = 3600, 86400, 7 * 86400
FEWEST_FAULTS = 40
LABELS = ["alarms a week", "share of time in alarm", "found", "held", "released"]

FAULTS = {"solar": (0.8, 0, 14), "flats": (1, 2, 21), "river": (1, 2, 21)}
"""For each fleet: the factor and the addition of a fault at its full size, and the days before the first."""


class Fleet:
    def __init__(self, path: Path, monitor: dict, miss: float) -> None:
        table = np.genfromtxt(path, delimiter=",", names=True)
        self.times = table["time"]
        self.values = np.column_stack([table[name] for name in table.dtype.names if name not in ("time", "given")])
        self._given = table["given"] if "given" in monitor else np.zeros(len(table))
        self.values[np.isnan(self._given)] = np.nan
        own = {"topic": "s", "id": "id", "value": "x", "silent_after": False, "costs": {"miss": miss}}
        self._settings = Settings.model_validate({"timezone": "UTC", "monitors": {"m": own | monitor}})

    def alarms(self, values: np.ndarray) -> np.ndarray:
        """Whether each sensor is in alarm at each time. The last column is the group."""
        engine, on = self._settings.engine(Detail(readings=False)), np.zeros((len(values), values.shape[1] + 1), bool)
        for i, (time, row, given) in enumerate(zip(self.times.tolist(), values.tolist(), self._given, strict=True)):
            for sensor, x in enumerate(row):
                if not np.isnan(x):
                    engine.receive_row({"id": sensor, "x": x, "signal": float(given)}, time)
            for event in engine.take_events():
                if type(event) is StateChanged:
                    on[i:, int(event.stream.name or -1)] = event.status.state == ALARM
        return on

    def plans(self, first_day: float, rng: np.random.Generator) -> Iterator[list[tuple[int, float]]]:
        """Each is the (sensor, start) of the faults of one run: a fifth of the sensors, every 11 days."""
        times, count = self.times, 0
        begin, end = times[0] + first_day * DAY, times[-1] - 6.5 * DAY
        while count < FEWEST_FAULTS:
            plan = []
            for start in np.arange(begin + rng.uniform(0, min(WEEK, end - begin)), end, 11 * DAY):
                heard = (~np.isnan(self.values[(times >= start) & (times < start + 4 * DAY)])).sum(axis=0)
                sensors = rng.permutation(np.flatnonzero(heard > 3 * DAY / np.median(np.diff(times))))
                plan += [(sensor, start) for sensor in sensors[: max(1, self.values.shape[1] // 5)]]
            count += len(plan)
            yield plan


def run(options: Options) -> Iterator[Figure]:
    runs = {name: (name, {"peers": True}) for name in FAULTS} | {"solar, given": ("solar", {"given": "signal"})}
    rows = []
    for label, (name, monitor) in runs.items():
        fleet = Fleet(options.data / "fleet" / f"{name}.csv.gz", monitor, options.miss)
        rows.append(_figures(fleet, *FAULTS[name], np.random.default_rng(options.seed)))
        yield from (Figure(f"{label}: {what}", x) for what, x in zip(LABELS, rows[-1], strict=True))
    yield from (Figure(f"all: {what}", x) for what, x in zip(LABELS, np.mean(rows, axis=0), strict=True))


def _figures(fleet: Fleet, factor: float, addition: float, first_day: float, rng: np.random.Generator) -> list[float]:
    times, healthy = fleet.times, fleet.alarms(fleet.values)
    settled = times >= times[0] + WEEK
    raised = sum((on & ~before).sum() for before, on in pairwise(healthy[settled]))
    weeks = (~np.isnan(fleet.values[settled])).sum() * np.median(np.diff(times)) / WEEK
    outcomes = []
    for plan in fleet.plans(first_day, rng):
        values = fleet.values.copy()
        for sensor, start in plan:
            size = np.clip((times - start) / (6 * HOUR), 0, 1) * (times < start + 4 * DAY)
            values[:, sensor] += size * ((factor - 1) * fleet.values[:, sensor] + addition)
        on = fleet.alarms(values.round(3))
        outcomes += [_outcome(times - start, on[:, sensor], healthy[:, sensor]) for sensor, start in plan]
    return [raised / weeks, healthy[settled, :-1].mean(), *np.mean(outcomes, axis=0)]


def _outcome(age: np.ndarray, on: np.ndarray, healthy: np.ndarray) -> list[bool]:
    """Whether a fault is found, held and released. An alarm that the healthy sensor has too counts for nothing."""
    sick, later = (age >= 0) & (age < 4 * DAY), np.searchsorted(age, 6 * DAY)
    in_time = age[on & ~healthy & sick & (age < 2 * DAY)]
    held = len(in_time) > 0 and on[sick & (age >= in_time[0])].mean() >= 0.95
    return [len(in_time) > 0, held, not on[later] or healthy[later]]
