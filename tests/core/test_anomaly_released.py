"""Scalar anomaly tests that 0.2.0 saved keep their alarms and go on judging.

`anomalies-2.json.gz` has each story's stream as that release saved it, after the readings before `SAVED`. To write it
again, run this file as a script with that release's source on the path.
"""

import base64
import gzip
import json
from pathlib import Path

import numpy as np
import pytest

from priorwatch import Anomaly, Normal, Stream
from priorwatch.core.state import Reader, Writer
from tests.rig.stories import DAY, HOUR

FIXTURE = Path(__file__).with_name("anomalies-2.json.gz")
TIMES = np.arange(0, 32 * DAY, 900)
FAULT, SAVED, REPAIR = 22.8 * DAY, 24.45 * DAY, 27.8 * DAY


def stories():
    """Each sensor's healthy readings, and what it reads during its fault."""
    rng, hour = np.random.default_rng(2), TIMES % DAY / HOUR
    noise = rng.normal(size=len(TIMES))
    room = 21 + np.sin(2 * np.pi * hour / 24) + 0.1 * noise
    office = 20 + 60 * ((hour > 8) & (hour < 18)) + 2 * noise
    sun = np.round(3000 * np.maximum(-np.cos(2 * np.pi * hour / 24), 0) * (1 + 0.03 * noise))
    running = (hour + 1.5) % 6 < 4
    pump = np.where(running, 2 + 0.08 * noise, 0.05 + 0.008 * noise)
    return {
        "warm": (room, room + 9),
        "noisy": (room, room + 2 * rng.normal(size=len(TIMES))),
        "frozen": (room, np.full(len(TIMES), 21.0)),
        "left on": (office, 80 + 2 * noise),
        "dead": (sun, 0 * sun),
        "worn": (pump, pump + 1.5 * running),
    }


def readings(name, faulty):
    healthy, fault = stories()[name]
    return np.where((TIMES >= FAULT) & (TIMES < REPAIR) & faulty, fault, healthy)


def alarms(stream, values, start, end):
    during = (start <= TIMES) & (end > TIMES)
    pairs = zip(values[during].tolist(), TIMES[during].tolist(), strict=True)
    return np.array([stream.update(x, time).p_h1 is not None and stream.alarm.on for x, time in pairs])


def released(key):
    saved, stream = json.loads(gzip.decompress(FIXTURE.read_bytes())), Stream(Normal(), Anomaly())
    layouts = {kind: tuple(layout) for kind, layout in saved["layouts"].items()}
    Reader(layouts).load(stream, base64.b64decode(saved["streams"][key]))
    return stream


@pytest.mark.parametrize("name", stories())
def test_an_alarm_stands_until_the_repair(name):
    stream, values = released(f"{name} faulty"), readings(name, True)
    assert stream.alarm.on and alarms(stream, values, SAVED, REPAIR).all()
    assert not alarms(stream, values, REPAIR, 32 * DAY)[96:].any()


@pytest.mark.parametrize("name", stories())
def test_a_healthy_stream_stays_quiet_and_finds_its_fault(name):
    stream = released(f"{name} healthy")
    assert not alarms(stream, readings(name, False), SAVED, 29 * DAY).any()
    assert alarms(stream, stories()[name][1], 29 * DAY, 32 * DAY)[96:].all()


def test_a_stream_that_had_few_readings_goes_on_from_them():
    stream = released("young")
    assert not alarms(stream, readings("warm", False), TIMES[20], 2 * DAY).any()
    assert stream.update(40.0, 2 * DAY).h1


if __name__ == "__main__":
    writer, blobs = Writer(), {}
    plans = {f"{name} {'faulty' if bad else 'healthy'}": (name, bad, SAVED) for name in stories() for bad in (0, 1)}
    for key, (name, faulty, end) in (plans | {"young": ("warm", False, TIMES[20])}).items():
        old = Stream(Normal(), Anomaly())
        alarms(old, readings(name, bool(faulty)), 0, end)
        blobs[key] = base64.b64encode(writer.dump(old)).decode()
    FIXTURE.write_bytes(gzip.compress(json.dumps({"layouts": writer.layouts, "streams": blobs}).encode(), mtime=0))
