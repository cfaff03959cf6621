"""The metrics of one Sparkplug payload as records. Data may give only an alias and no type, which a birth explains."""

import struct
from typing import Any, Final

from priorwatch.engine.decode.decoder import MOST_RECORDS
from priorwatch.engine.decode.numbers import excerpt
from priorwatch.engine.decode.scaling import with_sign
from priorwatch.engine.decode.sparkplug_births import LONGEST_METRIC_NAME, TOO_LONG, Birth
from priorwatch.engine.messages import Rejected

MOST_NAME_BYTES: Final = 8 << 20
"""In one message. Each member of a template repeats the template's name, so this can be far more than the payload."""

SESSION: Final = "bdSeq"

_SIGNED_BITS: Final = {1: 8, 2: 16, 3: 32, 4: 64}  # By data type.
_CONTROLS: Final = ("Node Control/", "Device Control/")
_HEAR_ALL: Final = (
    ". If that keeps happening, the broker's permissions or the recording leave out some of the node's messages: "
    "`seq` counts those of the node itself and of all its devices, so all of spBv1.0/GROUP/+/NODE/# is needed"
)
_GOOD: Final = 192
"""As in OPC, the qualities from this one to 255 are good. Sparkplug itself names 0 for bad and 500 for stale."""


class Metrics:
    """Reads them into `records`. A birth `declares` its metrics, and gives their values as of the whole message.

    A record is {name, value, time}. It also has `bad` if the sender does not vouch for the value, and `historical`
    if it was stored during an outage. Metrics that cannot be read give one Rejected for each cause.
    """

    def __init__(self, birth: Birth | None, declares: bool) -> None:
        self.records: list[Any] = []
        self.needs_birth = False  # Whether some could not be read without a newer birth.
        self._birth = birth
        self._declares = declares
        self._count = 0
        self._name_bytes = 0
        self._has_long_name = False

    def read(self, metrics: Any, folder: str, time: float | None, bad: bool, historical: bool) -> None:
        """Members of a template are in its `folder`, and inherit the rest. Raise Rejected if there is too much."""
        self._count += len(metrics)
        if self._count > MOST_RECORDS:
            raise Rejected(f"over {MOST_RECORDS} metrics in one message")
        for metric in metrics:
            name = self._name(metric, folder)
            if not name:
                continue
            own_time = metric.timestamp / 1000 if metric.timestamp and not self._declares else time
            is_bad: bool = bad or metric.is_null or (bool(metric.properties) and not _is_good(metric.properties[0]))
            is_historical: bool = historical or metric.is_historical
            if metric.template_value:
                if not metric.template_value[0].is_definition:
                    self.read(metric.template_value[0].metrics, f"{name}/", own_time, is_bad, is_historical)
            elif name != SESSION and not name.startswith(_CONTROLS):
                self._add(metric, name, own_time, is_bad, is_historical)

    def _name(self, metric: Any, folder: str) -> str:
        """The metric's whole name, or "" if it has none that can be used."""
        birth = self._birth
        own: bytes = metric.name
        if own:
            name = folder + own.decode(errors="replace") if len(folder) + len(own) <= LONGEST_METRIC_NAME else TOO_LONG
        elif birth is not None and birth.is_current and metric.HasField("alias") and metric.alias in birth.names:
            name = birth.names[metric.alias]
        else:
            self._lacks_birth(f"the metric with alias {metric.alias} has no name")
            return ""
        self._name_bytes += len(name)
        if self._name_bytes > MOST_NAME_BYTES:
            raise Rejected(f"the names of the metrics in one message take over {MOST_NAME_BYTES >> 20} MiB")
        if self._declares and birth is not None:
            birth.types[name] = metric.datatype
            if metric.HasField("alias"):
                birth.names[metric.alias] = name
        if name == TOO_LONG and not self._has_long_name:
            self._has_long_name = True
            self.records.append(Rejected(f"a metric's name, with its template's, is over {LONGEST_METRIC_NAME} bytes"))
        return name

    def _add(self, metric: Any, name: str, time: float | None, bad: bool, historical: bool) -> None:
        datatype: int = metric.datatype or (0 if self._birth is None else self._birth.types.get(name, 0))
        if not datatype and (metric.int_value or metric.long_value) >= 128:
            self._lacks_birth(f"{excerpt(name)} may be signed or not")
            return
        record = {"name": name, "value": None if bad else _value(metric, datatype), "time": time}
        if bad:
            record["bad"] = True
        if historical:
            record["historical"] = True
        self.records.append(record)

    def _lacks_birth(self, fault: str) -> None:
        if self.needs_birth:
            return
        self.needs_birth = True
        advice = ""
        if self._birth is None:
            cause = "its birth was missed"
        elif self._birth.is_current:
            cause = "the last birth that was heard does not list it"
        else:
            cause, advice = "the node's `seq` skipped, so a birth may have been missed", _HEAR_ALL
        self.records.append(Rejected(f"{fault}: {cause}, and it cannot be read until the node sends a rebirth{advice}"))


def _is_good(properties: Any) -> bool:
    for key, value in zip(properties.keys, properties.values, strict=False):
        if key.lower() == b"quality" and (value.HasField("int_value") or value.HasField("long_value")):
            return bool(_GOOD <= (value.int_value or value.long_value) <= 255)
    return True


def _value(metric: Any, datatype: int) -> Any:
    """None for what is neither a number, a boolean nor text, such as an array."""
    if metric.HasField("double_value"):
        return metric.double_value
    if metric.HasField("float_value"):
        return _shortest(metric.float_value)
    if metric.HasField("int_value") or metric.HasField("long_value"):
        number: int = metric.int_value or metric.long_value
        if datatype not in _SIGNED_BITS:
            return number
        return with_sign(number, _SIGNED_BITS[datatype])  # Senders differ in how far they extend the sign.
    if metric.HasField("boolean_value"):
        return metric.boolean_value
    return metric.string_value.decode(errors="replace") if metric.HasField("string_value") else None


def _shortest(single: float) -> float:
    """The decimal that a 32-bit float stands for.

    >>> _shortest(4.099999904632568)
    4.1
    """
    for digits in (6, 7):
        short = float(format(single, f".{digits}g"))
        if struct.pack("f", short) == struct.pack("f", single):
            return short
    return single
