"""The Skoltech Anomaly Benchmark: a water pump with 8 channels, read once a second.

Katser and Kozitsin induced and labelled the faults. Each experiment is a file `skab/*.csv.gz`.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.quality import Figure, Options
from benchmarks.quality._vectors import decisions

LEARN = 400


def run(options: Options) -> Iterator[Figure]:
    paths = sorted((options.data / "skab").glob("*.csv.gz"))
    if not paths:
        raise FileNotFoundError(f"no experiments in {options.data / 'skab'}")
    tables = [np.loadtxt(path, delimiter=";", skiprows=1, usecols=range(1, 10)) for path in paths]
    faulty = np.concatenate([table[LEARN:, -1] > 0 for table in tables])  # The label follows the 8 channels.
    for label, told in [(f"learn {LEARN}, never accept", True), ("no settings", False)]:
        h1 = np.concatenate([decisions(table[:, :-1], LEARN, 1.0, options.miss, told) for table in tables])
        yield Figure(f"{label}: F1 over readings", 2 * (h1 & faulty).sum() / (h1.sum() + faulty.sum()))
        yield Figure(f"{label}: share of healthy readings decided H1", h1[~faulty].mean())
        yield Figure(f"{label}: share of faulty readings missed", 1.0 - h1[faulty].mean())
    yield Figure("always H1: F1 over readings", 2 * faulty.sum() / (len(faulty) + faulty.sum()))
