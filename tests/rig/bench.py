"""An engine with no broker, fed by hand."""

import json
from datetime import datetime

from priorwatch.config.settings import Settings
from priorwatch.engine.messages import Message
from priorwatch.engine.output.mqtt import MqttEncoder

NOW = datetime.fromisoformat("2025-06-04T10:05:00Z").timestamp()


def encoded(payload):
    return (
        payload
        if isinstance(payload, bytes)
        else (payload if isinstance(payload, str) else json.dumps(payload)).encode()
    )


class Bench:
    """One monitor named `m` on the topic `t`, unless it is given whole settings."""

    def __init__(self, settings=None, **monitor):
        default = {} if "inputs" in monitor else {"topic": "t"}
        plain = {"timezone": "Europe/Zurich", "monitors": {"m": default | monitor}}
        self.engine = (settings or Settings.model_validate(plain)).engine()
        self.encoder = MqttEncoder(self.engine.topics)
        self.events, self.published = [], []

    @property
    def stats(self):
        return self.engine.monitors["m"].stats

    def send(self, payload, topic="t", at=NOW, retain=False):
        """The readings that a message gives, as (stream, value, time)."""
        self.engine.receive(Message(topic, encoded(payload), 1, retain, at))
        self._collect()
        return [
            (p["stream"], p["value"], datetime.fromisoformat(p["time"]).timestamp()) for p in self.payloads("decision")
        ]

    def wait_until(self, time):
        self.engine.advance(time)
        self._collect()

    def _collect(self):
        self.events = self.engine.take_events()
        self.published = self.encoder.encode(self.events)

    def values(self, payload, **how):
        return [value for _, value, _ in self.send(payload, **how)]

    def payloads(self, kind):
        """Of what the last message led to."""
        return [json.loads(m.payload) for m in self.published if m.topic.startswith(f"priorwatch/{kind}/")]


def published_by(engine):
    """The messages for all the events that have not been taken yet."""
    return MqttEncoder(engine.topics).encode(engine.take_events())
