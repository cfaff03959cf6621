"""Stories from the field, played through an engine. Readings are simulated, and expectations model-labelled."""

import json
import math
from datetime import datetime

import numpy as np

from priorwatch.config.settings import Settings
from priorwatch.engine.events import Detail
from priorwatch.engine.messages import Message
from tests.rig.bench import encoded, published_by

MINUTE, HOUR, DAY = 60, 3600, 86400
MONDAY = 1_736_121_600
"""Time 0 of every story."""

FREEZER = {"test": {"kind": "limit", "above": -15}, "costs": {"false_alarm": 1, "miss": 20}}


def sent(times, values, topic="s/a"):
    values = values.tolist() if hasattr(values, "tolist") else values
    return [(float(time), topic, value) for time, value in zip(times, values, strict=False)]


def every(gap, values, topic="s/a", start=0):
    return sent(start + gap * np.arange(len(values)), values, topic)


def noise(rng, mean, sd, size, places=1):
    return np.round(rng.normal(mean, sd, size), places)


def seconds(text):
    return datetime.fromisoformat(text).timestamp() - MONDAY


class Story:
    """What one monitor, or a whole config, published for (time, topic, payload) messages."""

    def __init__(self, monitor, messages, end=0):
        if not isinstance(monitor, Settings):
            monitor = monitor if "inputs" in monitor else {"topic": "s/+", **monitor}
            monitor = Settings.model_validate({"timezone": "UTC", "monitors": {"m": monitor}})
        self.engine = monitor.engine(Detail())
        for time, topic, payload in sorted(messages, key=lambda message: message[0]):
            self.engine.receive(Message(topic, encoded(payload), 1, False, MONDAY + time))
        self.engine.advance(MONDAY + end)
        self._published = published_by(self.engine)
        self.alarms = self.payloads("alarm")

    def payloads(self, kind):
        return [json.loads(m.payload or "null") for m in self._published if m.topic.split("/")[1] == kind]

    def changes(self, stream="a"):
        """`stream` is its name, or the monitor's and its own."""
        mine = [a for a in self.alarms if a and stream in (a["stream"], f"{a['monitor']}/{a['stream']}")]
        return [(seconds(alarm["time"]), alarm) for alarm in mine]

    def last(self, time, stream="a"):
        return next((alarm for at, alarm in reversed(self.changes(stream)) if at <= time), {"state": None})

    def states(self, start, end, stream="a"):
        later = {alarm["state"] for at, alarm in self.changes(stream) if start < at <= end}
        return {self.last(start, stream)["state"]} | later

    def stands(self, start, end, stream="a"):
        return self.states(start, end, stream) == {"alarm"}

    def starts(self, state, stream="a"):
        """When each episode in this state began."""
        return sorted({seconds(alarm["since"]) for _, alarm in self.changes(stream) if alarm["state"] == state})

    def raises(self, start=0, end=math.inf, stream="a"):
        return sum(start <= time <= end for time in self.starts("alarm", stream))
