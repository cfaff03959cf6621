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
    decided, labelled = [], []
    for path in paths:
        table = np.loadtxt(path, delimiter=";", skiprows=1, usecols=range(1, 10))  # 8 channels, the label
        decided.append(decisions(table[:, :-1], LEARN, 1.0, options.miss))
        labelled.append(table[LEARN:, -1] > 0)
    h1, faulty = np.concatenate(decided), np.concatenate(labelled)
    precision, recall = faulty[h1].mean(), h1[faulty].mean()
    yield Figure("F1 over readings", 2 / (1 / precision + 1 / recall))
    yield Figure("share of healthy readings decided H1", h1[~faulty].mean())
    yield Figure("share of faulty readings missed", 1.0 - recall)
