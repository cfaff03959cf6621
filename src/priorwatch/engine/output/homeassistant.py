"""Home Assistant's MQTT discovery: each stream is a device with a `problem` sensor."""

import hashlib
import re
import unicodedata
from typing import Any, Final

import orjson

from priorwatch.engine.messages import Message, Outputs
from priorwatch.engine.rule import Rule

BIRTH_TOPIC: Final = "homeassistant/status"
DISCOVERY_START: Final = "homeassistant/device/priorwatch_"


def device_id(prefix: str, label: str) -> str:
    """Readable, and distinct even for names that read alike.

    >>> device_id("priorwatch", "freezer/Küche 1")[:-17]
    'priorwatch_freezer_kuche_1'
    """
    plain = unicodedata.normalize("NFKD", label).encode("ascii", "ignore").decode().lower()
    slug = "_".join(re.findall("[a-z0-9]+", plain))[:48]
    return f"priorwatch_{slug}_{hashlib.sha256(orjson.dumps([prefix, label])).hexdigest()[:16]}"


def discovery(outputs: Outputs, rule: Rule, label: str, alarm_topic: str, command_topic: str) -> Message:
    identifier = device_id(outputs.prefix, label)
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
    if rule.can_accept:
        components["accept"] = {
            "platform": "button",
            "unique_id": f"{identifier}_accept",
            "name": "Accept as normal",
            "command_topic": command_topic,
            "payload_press": "accept",
        }
    config = {
        "device": {
            "identifiers": [identifier],
            "name": label,
            "manufacturer": "priorwatch",
            "model": rule.name,
        },
        "origin": {"name": "priorwatch"},
        "availability_topic": outputs.status_topic,
        "qos": 1,
        "components": components,
    }
    return Message(f"homeassistant/device/{identifier}/config", orjson.dumps(config), 1, True)
