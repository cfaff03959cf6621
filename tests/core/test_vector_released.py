"""Vector streams that release 0.2.0 saved keep their alarms and go on judging.

`vectors-2.json.gz` has each story's stream after SAVED_AT readings, as that release's `Writer` dumped it.
"""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest

from priorwatch import Linear, Multivariate, Stream, VectorAnomaly
from priorwatch.core.state import Reader

EVERY, FAULT_AT, SAVED_AT, REPAIRED_AT, NEXT_AT, COUNT = 600.0, 900, 1000, 1200, 1600, 1620
RATES = {"change_rate": 0.005, "outlier_rate": 0.005}
FAULTS = ["none", "level", "relation", "stuck", "setting", "linear"]


def story(fault):
    """A new stream and its readings. Channel b has the fault, and another at NEXT_AT."""
    rng, n = np.random.default_rng(7), np.arange(COUNT)
    faulty = (n >= FAULT_AT) & (n < REPAIRED_AT)
    load = rng.choice([-1.0, 0.0, 1.0], COUNT)[n // 18] if fault == "setting" else np.sin(2 * np.pi * n / 144)
    x = 20 + np.c_[load, load, 0 * n] + rng.normal(0, 0.05, (COUNT, 3)) * [fault != "setting", 1, 1]
    x[faulty, 1] += {"level": 30, "relation": 0.8, "setting": 0.8, "linear": 2}.get(fault, 0)
    if fault == "stuck":
        x[faulty, 2] = 20
    x[NEXT_AT:, 1] += 2
    model = Linear([[1, 0], [1, 0], [0, 1]], 0.0025 * np.eye(3), **RATES) if fault == "linear" else None
    test = VectorAnomaly("abc", held=[fault == "setting", False, False])
    return Stream(model or Multivariate(3, **RATES), test), x.round(3).tolist()


def restored(fault, at):
    saved = json.loads(gzip.decompress(Path(__file__).with_name("vectors-2.json.gz").read_bytes()))
    stream, readings = story(fault)
    layouts = {kind: tuple(layout) for kind, layout in saved["layouts"].items()}
    Reader(layouts).load(stream, bytes.fromhex(saved["streams"][f"{fault} {at}"]))
    decisions, on = [], []
    for n in range(at, COUNT):
        decisions.append(stream.update(readings[n], EVERY * n))
        on.append(stream.alarm.on)
    return decisions, np.r_[np.zeros(at, bool), on]


@pytest.mark.parametrize("fault", FAULTS)
def test_an_alarm_stands_until_the_repair_and_the_next_fault_is_found(fault):
    decisions, on = restored(fault, SAVED_AT)
    assert all(decision.p_h1 is not None for decision in decisions)
    assert (on[SAVED_AT:REPAIRED_AT] == (fault != "none")).all()
    assert not on[REPAIRED_AT + 40 : NEXT_AT].any() and on[NEXT_AT:].all()


@pytest.mark.parametrize("at", [5, 50])
def test_one_that_was_learning_goes_on_with_its_count(at):
    decisions, on = restored("none", at)
    assert sum(decision.p_h1 is None for decision in decisions) == 100 - at
    assert not on[300:NEXT_AT].any() and on[NEXT_AT:].all()
