"""The formats that payloads can be in, and the keys that each of them fills in."""

import re
from typing import Any, Literal

from priorwatch.config.fields import Invalid, as_list
from priorwatch.engine.decode.decoder import Decoder
from priorwatch.engine.decode.influx import INFLUX
from priorwatch.engine.decode.json import JSON
from priorwatch.engine.decode.senml import MARKED_SENML, SENML
from priorwatch.engine.decode.sparkplug import SparkplugDecoder
from priorwatch.engine.decode.sparkplug_topics import Senders

Format = Literal["json", "senml", "influx", "sparkplug"]

_TIMES = {"senml": "t", "influx": "time", "sparkplug": "time"}
_VALUES_AND_NAMES = {"senml": ("v", "n"), "sparkplug": ("value", "name")}
_SENML_VALUE = re.compile("[vs]")
_SENML_VALUE_IN_PACK = re.compile(r"e?\[\d+\]\.[vs]")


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
    reads_names = "n" in picked + as_list(keys.get("id"))
    if not keys.get("format") and keys.get("each") == "." and keys.get("value") in ("v", "s") and reads_names:
        return keys | {"format": "senml"}  # These keys read a SenML pack, though no format is named.
    return keys


def check_topic(name: Format, topic: str | None) -> None:
    if name == "sparkplug" and topic is not None:
        try:
            Senders(topic)
        except ValueError as error:
            raise Invalid("topic", text=str(error)) from None


def decoder_for(name: Format | None, each: str | None, value: list[str]) -> Decoder:
    """If the config names no format, paths that look like SenML's get a decoder that recognises SenML."""
    if name is None:
        form = _SENML_VALUE if each else _SENML_VALUE_IN_PACK
        return MARKED_SENML if all(map(form.fullmatch, value)) else JSON
    return SparkplugDecoder() if name == "sparkplug" else {"json": JSON, "senml": SENML, "influx": INFLUX}[name]
