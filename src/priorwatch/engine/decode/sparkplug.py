"""Sparkplug B. Data may give a metric only an alias and no type, so it is read with the help of the sender's birth."""

import struct
from typing import Any, Final

import msgspec

from priorwatch.engine.decode.decoder import Decoder
from priorwatch.engine.decode.numbers import excerpt
from priorwatch.engine.decode.sparkplug_schema import parse_payload
from priorwatch.engine.decode.sparkplug_topics import topic_of
from priorwatch.engine.messages import Message, Rejected

MOST_METRICS: Final = 1_000_000
"""Over all the births that are remembered."""

_SIGNED_BITS: Final = {1: 8, 2: 16, 3: 32, 4: 64}  # By data type.
_SESSION: Final = "bdSeq"
_CONTROLS: Final = ("Node Control/", "Device Control/")
_ASK_FOR_BIRTH: Final = "priorwatch only listens, so ask the node for a rebirth from your SCADA host, or restart it"


class Report:
    """What one message says of its sender: the records of its metrics, or that it has died."""

    def __init__(self, sender: list[str], records: list[Any], died: bool = False) -> None:
        self.sender = sender
        self.records = records
        self.died = died

    def data_levels(self) -> list[str]:
        """Those of the topic on which the sender's data comes."""
        return topic_of(self.sender, "NDATA" if len(self.sender) == 2 else "DDATA").split("/")


class Birth:
    """What a node or a device declared: names by alias, and data types by name."""

    def __init__(self, names: dict[int, str], types: dict[str, int], session: int = -1) -> None:
        self.names = names
        self.types = types
        self.session = session


class SparkplugDecoder(Decoder):
    """Gives a Report. A metric that cannot be read gives a Rejected in place of its record."""

    def __init__(self) -> None:
        self._births: dict[str, dict[str, Birth]] = {}  # By group and node, then by device; the node's own is "".
        self._metrics = 0

    def parse(self, message: Message) -> Any:
        levels = message.topic.split("/")
        event, sender = levels[2][1:], [levels[1], *levels[3:]]
        node, device = f"{levels[1]}/{levels[3]}", "".join(levels[4:])
        if not message.payload and event != "DEATH":
            return Report(sender, [])
        payload = parse_payload(message.payload)
        if b"COMPRESSED" in payload.uuid:
            raise Rejected("a compressed Sparkplug payload: turn compression off at the node")
        birth = self._births.get(node, {}).get(device)
        if event == "DEATH":
            if message.retain or (birth is not None and _is_earlier(_session(payload), birth.session)):
                return Report(sender, [])
            self._forget(node, device)
            return Report(sender, [], died=True)
        time = payload.timestamp / 1000 if payload.timestamp else None if message.retain else message.time
        if event == "DATA":
            return Report(sender, _records(payload.metrics, "", birth, time, False))
        birth = Birth({}, {}, _session(payload))
        records = _records(payload.metrics, "", birth, time, True)
        if not message.retain:
            self._forget(node, device)
        self._remember(node, device, birth)
        return Report(sender, records)

    def _remember(self, node: str, device: str, birth: Birth) -> None:
        if self._metrics + _size(birth) > MOST_METRICS:
            raise Rejected(f"the Sparkplug births hold over {MOST_METRICS:,} metrics: narrow the monitor's topic")
        births = self._births.setdefault(node, {})
        self._metrics += _size(birth) - (_size(births[device]) if device in births else 0)
        births[device] = birth

    def _forget(self, node: str, device: str) -> None:
        """Aliases last for one life, and a device's life ends with its node's."""
        births = self._births.get(node, {})
        for name in [device] if device else list(births):
            if name in births:
                self._metrics -= _size(births.pop(name))
        if not births:
            self._births.pop(node, None)

    def saved(self) -> bytes:
        """The births, for `restore`."""
        rows = [
            [node, device, birth.names, birth.types, birth.session]
            for node, births in self._births.items()
            for device, birth in births.items()
        ]
        packed: bytes = msgspec.msgpack.encode(rows)
        return packed

    def restore(self, saved: bytes) -> None:
        for node, device, names, types, session in msgspec.msgpack.decode(saved):
            self._remember(node, device, Birth(names, types, session))


def _size(birth: Birth) -> int:
    return 1 + max(len(birth.types), len(birth.names))


def _session(payload: Any) -> int:
    """The number that ties a node's death to its birth, or -1."""
    for metric in payload.metrics:
        if metric.name == _SESSION.encode():
            return int(metric.long_value or metric.int_value) % 256
    return -1


def _is_earlier(session: int, current: int) -> bool:
    """A broker may send the will of an old connection after the birth on a new one."""
    return session >= 0 and current >= 0 and 0 < (current - session) % 256 < 128


def _records(metrics: Any, folder: str, birth: Birth | None, time: float | None, declares: bool) -> list[Any]:
    """A birth `declares` its metrics, and gives their values as of the time of the whole message."""
    records: list[Any] = []
    for metric in metrics:
        name: str = folder + metric.name.decode(errors="replace")
        if birth is not None and not metric.name:
            name = birth.names.get(metric.alias, "") if metric.HasField("alias") else ""
        if name in ("", folder):
            fault = "its birth was missed" if birth is None else "the last birth that was heard does not list it"
            records.append(Rejected(f"the metric with alias {metric.alias} has no name: {fault}; {_ASK_FOR_BIRTH}"))
            continue
        if declares and birth is not None:
            birth.types[name] = metric.datatype
            if metric.HasField("alias"):
                birth.names[metric.alias] = name
        own_time = metric.timestamp / 1000 if metric.timestamp and not declares else time
        if metric.template_value:
            if not metric.template_value[0].is_definition:
                records += _records(metric.template_value[0].metrics, f"{name}/", birth, own_time, declares)
        elif name != _SESSION and not name.startswith(_CONTROLS):
            datatype: int = metric.datatype or (0 if birth is None else birth.types.get(name, 0))
            if not datatype and (metric.int_value or metric.long_value) >= 128:
                records.append(
                    Rejected(f"{excerpt(name)} may be signed or not: its birth was missed; {_ASK_FOR_BIRTH}")
                )
            else:
                records.append({"name": name, "value": _value(metric, datatype), "time": own_time})
    return records


def _value(metric: Any, datatype: int) -> Any:
    """None for what is neither a number, a boolean nor text, such as an array."""
    if metric.is_null:
        return None
    if metric.HasField("double_value"):
        return metric.double_value
    if metric.HasField("float_value"):
        return _shortest(metric.float_value)
    if metric.HasField("int_value") or metric.HasField("long_value"):
        number: int = metric.int_value or metric.long_value
        if datatype not in _SIGNED_BITS:
            return number
        half = 1 << (_SIGNED_BITS[datatype] - 1)  # Senders differ in how far they extend the sign.
        return (number + half) % (2 * half) - half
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
