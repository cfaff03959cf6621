"""A recording that exercises every model and test. Run as a module, it prints all that the engine makes of it."""

import json
import math
import random
import sys

from priorwatch.config.load import settings_from_rules
from priorwatch.engine.messages import Message
from tests.rig.bench import published_by

START = 1.75e9
PAIR = {"value": ["a", "b"]}
UNIT = [[1, 0], [0, 1]]
LINEAR = {"kind": "linear", "matrix": [[1], [1]], "noise": UNIT}
STATES = {"kind": "states", "h0": {"mean": 0, "sd": 1}, "h1": {"mean": 9, "sd": 2}}
MONITORS = {
    name: {"topic": "s/+", "value": "a", "time": "t", **settings}
    for name, settings in {
        "anomaly": {},
        "limit": {"test": {"kind": "limit", "above": 3}, "alarm": {"for": "10m"}},
        "sd": {"test": {"kind": "limit", "above": 2, "of": "sd"}},
        "mean": {"model": {"kind": "mean", "sd": 1, "tracking": False}, "test": {"kind": "limit", "above": 0}},
        "variance": {"model": {"kind": "variance", "mean": 0}, "test": {"kind": "limit", "above": 2}},
        "states": {"test": STATES},
        "rate": {"value": "count", "rate": "1h", "publish": "5m"},
        "difference": {**PAIR, "model": "difference"},
        "two-samples": {**PAIR, "model": {"kind": "difference", "tracking": False}, "test": {"above": 1}},
        "linear": {**PAIR, "model": LINEAR, "test": {"kind": "limit", "of": 0, "above": 3}},
        "linear-anomaly": {**PAIR, "model": LINEAR},
        "linear-exact": {**PAIR, "model": LINEAR | {"tracking": False}, "test": {"above": 3, "of": [2]}},
        "multivariate": PAIR,
        "multivariate-exact": {**PAIR, "model": {"tracking": False}, "test": {"above": 3, "of": 0}},
        "difference-states": {**PAIR, "model": {"kind": "difference", "sd": [1, 1]}, "test": STATES},
        "constant": {"value": "c", "test": {"above": 6}},
        "accepting": {"test": {"accept_after": "30m"}, "silent_after": "20m", "expect": ["2"]},
        "vector-states": {
            **PAIR,
            "test": {"kind": "states", "h0": {"mean": [0, 0], "cov": UNIT}, "h1": {"mean": [9, 0], "cov": UNIT}},
        },
    }.items()
}
MONITORS["inputs"] = {"inputs": [{"topic": "s/+", "value": "a"}, {"topic": "s/+", "value": "count", "rate": "1m"}]}
RULES = json.dumps({"timezone": "Europe/Zurich", "monitors": MONITORS})


def recording():
    """Two sensors, a minute apart, for 600 minutes. One has a glitch and a fault; the other has a silence."""
    rng, messages = random.Random(1), []
    for i in range(600):
        for sensor in range(1 if 250 < i < 350 else 2):
            fault = 0 if sensor else 85 * (i == 200) + 9 * (280 < i < 400)
            a, b = fault + math.sin(i / 50) / 2 + rng.gauss(0, 1), rng.gauss(0, 1)
            fields = {"a": round(a, 3), "b": round(b, 3), "c": 5, "count": i * i, "t": START + 60 * i}
            arrival = START + 60 * i + i * 7 % 11 / 2 + sensor
            messages.append(Message(f"s/{sensor}", json.dumps(fields).encode(), 1, False, arrival))
    return messages


if __name__ == "__main__":
    engine = settings_from_rules(RULES).engine()
    for message in recording():
        engine.receive(message)
    sys.stdout.buffer.write(b"\n".join(message.payload for message in published_by(engine)))
