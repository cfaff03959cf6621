"""Healthy vectors in their first days, begun at many points. Much depends on what a stream happens to see first.

Needs `waterworks.csv.gz`, with a header, a column of epoch seconds and 9 channels, and the files of `motes`.
The waterworks is that of the GECCO 2018 Industrial Challenge, by Thüringer Fernwasserversorgung.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.quality import Figure, Options
from benchmarks.quality._anomaly import Floats
from benchmarks.quality._vectors import anomaly_stream
from benchmarks.quality.motes import DAY, load

LENGTH = 7 * DAY
STARTS = DAY * 0.55 * np.arange(12)

WATER_HEALTHY_FOR = 11.2 * DAY
"""The challenge's planted events come after this."""


def run(options: Options) -> Iterator[Figure]:
    water = np.loadtxt(options.data / "waterworks.csv.gz", delimiter=",", skiprows=1)
    water = water[water[:, 0] < water[0, 0] + WATER_HEALTHY_FOR]
    yield from _figures("waterworks", [water], options.miss)
    motes = [load(path) for path in sorted((options.data / "motes").glob("Node*"))]
    tables = []
    for mote in motes:
        columns = [mote[name] for name in ("temperature", "humidity", "voltage", "light")]
        times = np.intersect1d(columns[2].times, columns[3].times)
        times = times[times < columns[0].failure - DAY]
        tables.append(np.column_stack([times, *(_at(c.times, c.values, times) for c in columns)]))
    yield from _figures("motes", tables, options.miss)
    yield from _figures("motes without light", [table[:, :-1] for table in tables], options.miss)


def _at(times: Floats, values: Floats, wanted: Floats) -> Floats:
    order = np.argsort(times, kind="stable")
    return values[order[np.searchsorted(times[order], wanted)]]


def _figures(label: str, tables: list[Floats], miss: float) -> Iterator[Figure]:
    shares = [_share_in_alarm(table, table[0, 0] + start, miss) for table in tables for start in STARTS]
    yield Figure(f"{label}: share of the first week in alarm", float(np.mean(shares)))
    yield Figure(f"{label}: the same from the worst start", max(shares))


def _share_in_alarm(table: Floats, start: float, miss: float) -> float:
    rows = table[(table[:, 0] >= start) & (table[:, 0] < start + LENGTH)].tolist()
    stream, alarmed = anomaly_stream(table.shape[1] - 1, miss), 0
    for time, *values in rows:
        stream.update(values, time)
        alarmed += stream.alarm.on
    return alarmed / len(rows)
