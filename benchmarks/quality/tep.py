"""Tennessee Eastman: a simulated chemical plant with 52 channels and 21 faults.

The runs are those of the Braatz group, University of Illinois: `tep/d00.dat.gz` to learn from (stored
transposed), and `tep/d00_te.dat.gz` to `tep/d21_te.dat.gz` to judge, of which the first has no fault.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.quality import Figure, Options
from benchmarks.quality._vectors import decisions

FAULTS = 21
ONSET = 160
INTERVAL = 180.0


def run(options: Options) -> Iterator[Figure]:
    folder = options.data / "tep"
    healthy = np.loadtxt(folder / "d00.dat.gz").T
    trials = [np.loadtxt(folder / f"d{fault:02}_te.dat.gz") for fault in range(FAULTS + 1)]
    faultless, *faulty = (
        decisions(np.vstack([healthy, trial]), len(healthy), INTERVAL, options.miss) for trial in trials
    )
    before = np.concatenate([faultless, *(h1[:ONSET] for h1 in faulty)])
    missed = np.array([1.0 - h1[ONSET:].mean() for h1 in faulty])
    yield Figure("share of healthy readings decided H1", before.mean())
    yield Figure("share of faulty readings missed", missed.mean())
    yield Figure(f"faults of {FAULTS} in which most readings are found", (missed < 0.5).sum())
