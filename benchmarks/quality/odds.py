"""Whether `p_h1` is a probability. Needs the files of the `field` suite.

Each stretch is played healthy, with a fault of that suite, and with an offset of 1, 2 or 4 of its own sds. The same
readings are scored in each, from 6 hours into the fault, and are weighed so that the share that is faulty is the prior.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.quality import Figure, Options
from benchmarks.quality._anomaly import Floats
from benchmarks.quality.field import FAMILIES, FAULTS, HOUR, TRIALS, Family, plant, series_of
from priorwatch import Anomaly, Normal, Stream
from priorwatch.core.anomaly.odds import PRIOR_H1


def run(options: Options) -> Iterator[Figure]:
    tables = []
    for name, family in FAMILIES.items():
        rng = np.random.default_rng(options.seed)
        rows = [row for series in series_of(options, name) for row in _scored(*series, family, rng)]
        if rows:
            table = np.vstack(rows)
            tables.append(table / [1, 1, table[:, 2].sum()])
    if not tables:
        raise FileNotFoundError(f"no families of sensors in {options.data / 'field'}")
    p, faulty, weight = np.vstack(tables).T
    weight /= len(tables)

    def log_loss(said: Floats | float) -> float:
        return float(-weight @ np.log(np.maximum(np.where(faulty, said, 1 - said), 1e-4)))

    yield Figure("skill: the share of the prior's log loss that is saved", 1 - log_loss(p) / log_loss(PRIOR_H1))
    yield Figure("share that is faulty where p_h1 is 0.9 or more", np.average(faulty, weights=weight * (p >= 0.9)))
    for miss in (1, 10, 100):
        h1 = p > 1 / (1 + miss)
        cost = weight @ np.where(faulty, miss * ~h1, h1) / min(1 - PRIOR_H1, miss * PRIOR_H1)
        yield Figure(f"cost at a miss of {miss}, over that of ignoring the sensor", cost)


def _scored(times: Floats, values: Floats, family: Family, rng: np.random.Generator) -> Iterator[Floats]:
    """Rows of p_h1, whether the reading is faulty, and its weight."""
    for fault in family.faults * TRIALS:
        if (planted := plant(times, values, family, FAULTS[fault], rng)) is None:
            continue
        t, healthy, spoiled, start, end = planted
        ramp = np.clip((t - start) / (6 * HOUR), 0, 1)
        shifted = np.round(healthy + rng.choice([-4, -2, -1, 1, 2, 4]) * healthy[t < start].std() * ramp, 3)
        played, scored = t < end, (ramp == 1)[t < end]
        for x, faulty, share in ((healthy, 0, 1 - PRIOR_H1), (spoiled, 1, PRIOR_H1 / 2), (shifted, 1, PRIOR_H1 / 2)):
            stream = Stream(Normal(), Anomaly())
            said = [stream.update(*pair).p_h1 for pair in zip(x[played].tolist(), t[played].tolist(), strict=True)]
            p = np.array([PRIOR_H1 if one is None else one for one in said])[scored]
            yield np.c_[p, np.full(len(p), faulty), np.full(len(p), share / len(p))]
