"""The formats that payloads can be in, and the keys that each of them fills in."""

from typing import Any, Literal

from priorwatch.config.fields import Invalid
from priorwatch.engine.decode.decoder import Decoder
from priorwatch.engine.decode.influx import INFLUX
from priorwatch.engine.decode.json import JSON
from priorwatch.engine.decode.senml import SENML
from priorwatch.engine.decode.sparkplug import SparkplugDecoder
from priorwatch.engine.decode.sparkplug_topics import Senders

Format = Literal["json", "senml", "influx", "sparkplug"]

_TIMES = {"senml": "t", "influx": "time", "sparkplug": "time"}
_VALUES_AND_NAMES = {"senml": ("v", "n"), "sparkplug": ("value", "name")}


def with_format_defaults(keys: Any) -> Any:
    """Add the defaults of a source's format to the keys that were typed.

    >>> with_format_defaults({"format": "senml"})
    {'each': '.', 'time': 't', 'value': 'v', 'id': 'n', 'format': 'senml'}
    """
    if not isinstance(keys, dict) or keys.get("inputs"):
        return keys
    name, where = str(keys.get("format")), keys.get("where")
    picked = list(where) if isinstance(where, dict) else []
    if name in _TIMES:
        defaults = {"each": ".", "time": _TIMES[name]}
        if name in _VALUES_AND_NAMES and "value" not in keys:
            defaults["value"], label = _VALUES_AND_NAMES[name]
            defaults |= {} if label in picked else {"id": label}
        return defaults | keys
    return keys


def check_topic(name: Format, topic: str | None) -> None:
    if name == "sparkplug" and topic is not None:
        try:
            Senders(topic)
        except ValueError as error:
            raise Invalid("topic", text=str(error)) from None


def decoder_for(name: Format) -> Decoder:
    return SparkplugDecoder() if name == "sparkplug" else {"json": JSON, "senml": SENML, "influx": INFLUX}[name]
