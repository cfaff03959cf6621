"""What must hold for every pairing of a vector model with a test, whatever the readings."""

import math

import numpy as np
import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from priorwatch.core.anomaly.finding import Finding
from priorwatch.core.hypotheses.limit import Limit
from priorwatch.core.models.tracking import CHANGE_RATE, OUTLIER_RATE
from priorwatch.core.stream import Stream
from priorwatch.core.vector.anomaly import VectorAnomaly
from priorwatch.core.vector.difference import Difference, PairedDifference
from priorwatch.core.vector.linear import Linear
from priorwatch.core.vector.multivariate import Multivariate
from priorwatch.core.vector.states import VectorStates
from priorwatch.engine.output import findings, hypotheses
from tests.rig.saving import copy_state

pytestmark = pytest.mark.filterwarnings("error")

RATES = {"change_rate": CHANGE_RATE, "outlier_rate": OUTLIER_RATE}
MATRIX, COV = [[1, 0], [1, 1]], [[1, 0.3], [0.3, 2]]


def anomaly():
    return VectorAnomaly(["a", "b"], learn=12, accept_readings=20, accept_seconds=0)


STREAMS = {
    "difference": lambda: Stream(Difference(), Limit(above=10)),
    "paired": lambda: Stream(PairedDifference(), Limit(above=10)),
    "linear": lambda: Stream(Linear(MATRIX, COV), anomaly()),
    "linear tracking": lambda: Stream(Linear(MATRIX, COV, **RATES), Limit(above=10, of=0)),
    "linear tracking anomaly": lambda: Stream(Linear(MATRIX, COV, [0, 0], COV, **RATES), anomaly()),
    "multivariate": lambda: Stream(Multivariate(2), anomaly()),
    "multivariate tracking": lambda: Stream(Multivariate(2, **RATES), Limit(above=10, of=[1, 1])),
    "multivariate tracking anomaly": lambda: Stream(Multivariate(2, [0, 0], cov=COV, **RATES), anomaly()),
    "states": lambda: Stream(Multivariate(2, **RATES), VectorStates(([0, 0], COV), ([3, 3], COV), 0.1, 0.9)),
}

values = st.none() | st.sampled_from([0.0, 1.0, 5e-324, 1e50, -1e50]) | st.floats(-1e50, 1e50)
stretches = st.lists(st.tuples(values, values, st.sampled_from([1, 1, 2, 9, 40])), max_size=8)


def said(finding):
    return findings.anomaly(finding, "x", "") if isinstance(finding, Finding) else hypotheses.expected(finding, "")


def step(stream, x):
    """Everything that a user sees of one reading."""
    decision = stream.update(x)
    posterior = stream.model.posterior()
    expected = said(stream.test.finding(stream.model)) if decision.h1 else ""
    assert not {"nan", "inf", "-inf"} & set(expected.split())
    return {
        "decision": [decision.h1, decision.p_h1, decision.reason, expected, stream.test.distance()],
        "posterior": [posterior.n, posterior.params, posterior.estimate, posterior.interval],
    }


def is_finite(value):
    if isinstance(value, dict):
        return is_finite(list(value.values()))
    if isinstance(value, list | np.ndarray):
        return all(map(is_finite, value))
    return not isinstance(value, float) or math.isfinite(value)


@pytest.mark.parametrize("name", STREAMS)
@settings(max_examples=30)
@given(stretches=stretches, healthy=st.sampled_from([0, 30]))
def test_any_readings_give_finite_answers(name, stretches, healthy):
    stream = STREAMS[name]()
    readings = np.random.default_rng(1).normal(size=(healthy, 2)).tolist()
    for x in readings + [[first, second] for first, second, count in stretches for _ in range(count)]:
        assert is_finite(step(stream, x))


@pytest.mark.parametrize("name", ["paired", "linear tracking", "multivariate tracking"])
@settings(max_examples=15)
@given(stretches=stretches)
def test_tracking_recovers_from_any_readings(name, stretches):
    stream = STREAMS[name]()
    for first, second, count in stretches:
        for _ in range(count):
            stream.update([first, second])
    for x in np.random.default_rng(2).normal(size=(150, 2)).tolist():
        decision = stream.update(x)
    assert decision.p_h1 < 0.01


@pytest.mark.parametrize("name", STREAMS)
def test_a_restored_stream_continues_bit_for_bit(name):
    rng = np.random.default_rng(3)
    data = rng.normal(size=(220, 2))
    data[90, 0] = 65535
    data[140:] += 25
    original, restored = STREAMS[name](), STREAMS[name]()
    for x in data.tolist():
        if rng.random() < 0.1:
            x[rng.integers(2)] = None
        restored = copy_state(restored, STREAMS[name]())
        seen = [orjson.dumps(step(s, x), option=orjson.OPT_SERIALIZE_NUMPY) for s in (original, restored)]
        assert seen[0] == seen[1]
