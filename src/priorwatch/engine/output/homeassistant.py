"""Home Assistant's MQTT discovery: each stream is a device with a `problem` sensor and buttons."""

import hashlib
import re
import unicodedata
from typing import Any, Final

import orjson

from priorwatch.engine.events import StreamId
from priorwatch.engine.messages import Message
from priorwatch.engine.routing.own import OwnTopics

BUTTONS: Final = [
    ("acknowledge", "Acknowledge", "ack Home Assistant"),
    ("mute", "Mute for 2 hours", "mute 2h"),
    ("unmute", "Unmute", "unmute"),
]
"""Each is a key, a name and a command."""


def device_id(prefix: str, label: str) -> str:
    """Readable, and distinct even for names that read alike.

    >>> device_id("priorwatch", "freezer/Küche 1")[:-17]
    'priorwatch_freezer_kuche_1'
    """
    plain = unicodedata.normalize("NFKD", label).encode("ascii", "ignore").decode().lower()
    slug = "_".join(re.findall("[a-z0-9]+", plain))[:48]
    return f"priorwatch_{slug}_{hashlib.sha256(orjson.dumps([prefix, label])).hexdigest()[:16]}"


def discovery(topics: OwnTopics, stream: StreamId) -> Message:
    rule, label = stream.rule, stream.label
    alarm_topic, command_topic = f"{topics.prefix}/alarm/{label}", topics.commands + label
    identifier = device_id(topics.prefix, label)
    components: dict[str, Any] = {
        "problem": {
            "platform": "binary_sensor",
            "unique_id": f"{identifier}_problem",
            "device_class": "problem",
            "state_topic": alarm_topic,
            "value_template": "{{ 'ON' if value_json.state in ('alarm', 'silent') else 'OFF' }}",
            "json_attributes_topic": alarm_topic,
        },
    }
    buttons = [*BUTTONS, ("accept", "Accept as normal", "accept")] if rule.can_accept else BUTTONS
    for key, name, payload in buttons:
        components[key] = {
            "platform": "button",
            "unique_id": f"{identifier}_{key}",
            "name": name,
            "command_topic": command_topic,
            "payload_press": payload,
        }
    config = {
        "device": {
            "identifiers": [identifier],
            "name": label,
            "manufacturer": "priorwatch",
            "model": rule.name,
        },
        "origin": {"name": "priorwatch"},
        "availability_topic": topics.status,
        "qos": 1,
        "components": components,
    }
    return Message(f"homeassistant/device/{identifier}/config", orjson.dumps(config), 1, True)
