"""Which of a device's fields are worth an alarm. A smart plug sends many figures, but only its power is watched."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable

from priorwatch.discover.heard import HeardField
from priorwatch.discover.names import DIRECTIONS, is_switched_by_people, words

MOST_QUANTITIES = 2

# From the most telling to the least.
_QUANTITIES = {
    kind: re.compile(rf"\b(?:{pattern})\b")
    for kind, pattern in {
        "power": r"a?power|watts?",
        "flow": r"flow",
        "level": r"level|depth|distance|weight|soc",
        "vibration": r"vibration",
        "co2": r"e?co2",
        "dust": r"pm ?2 ?5",
        "moisture": r"moisture",
        "temperature": r"temp(erature)?[cf\d]*|t c",
        "direction": DIRECTIONS,
        "humidity": r"hum(idity)?|rh",
        "speed": r"speed|rpm",
        "pressure": r"pressure",
        "air": r"t?voc|pm\d+",
        "total": r"total|a?energy|[km]?wh",
        "current": r"current",
        "voltage": r"volt(age|s)?",
        "light": r"lux|illuminance",
    }.items()
}
_FOLLOW_POWER = ("total", "current", "voltage", "temperature")
_AMBIENT = ("temperature", "humidity", "light", "voltage", "vibration")
_DERIVED = re.compile(
    r"\b(apparent|reactive|factor|pf|freq(uency)?|dew ?point|outage|returned|over\w+|t f)\b"
    r"|\b(device|internal|chip|cpu|esp\d*) temp|\bbat(t|tery)? ?(v|mv|volt\w*)\b|\bv ?batt?\b|\bvcc\b"
)


def chosen(fields: Iterable[HeardField], everything: bool) -> list[HeardField]:
    """With `everything`, leave out only the switches that mean no trouble."""
    devices = defaultdict(list)
    for heard in fields:
        if heard.first.switch is None or heard.trouble():
            devices[_device(heard)].append(heard)
    if everything:
        return [heard for device in devices.values() for heard in device]
    return [heard for device in devices.values() for heard in _of_device(device) if not is_appliances_use(heard)]


def is_appliances_use(heard: HeardField) -> bool:
    """Whether it is the electricity that a washing machine or a television draws. A holiday would be an anomaly."""
    is_use = _kind(heard.name()) in ("power", "current", "total") and not heard.first.switch
    return is_use and is_switched_by_people(heard.topic)


def _device(heard: HeardField) -> Hashable:
    """Each object of a message counts as a device, as Tasmota gives one to each probe."""
    keys = heard.first.keys
    if heard.name() in keys:
        outer = keys[: keys.index(heard.name())]
        return heard.topic, heard.first.each, tuple(key for key in outer if not _kind(key) and key.lower() != "battery")
    if _kind(heard.name()) or _DERIVED.search(words(heard.name())) or heard.is_of_battery():
        return tuple(level for level in heard.topic.split("/") if level != heard.name())
    return id(heard)  # Its topic ends in a name, such as tank2, so its neighbours are other devices.


def _kind(name: str) -> str:
    return next((kind for kind, pattern in _QUANTITIES.items() if pattern.search(words(name))), "")


def _of_device(fields: list[HeardField]) -> list[HeardField]:
    batteries = [heard for heard in fields if heard.is_battery()]
    switches = [heard for heard in fields if heard.first.switch and heard not in batteries]
    by_kind = defaultdict(list)
    for heard in fields:
        path = " ".join(heard.first.keys[-2:]) if heard.name() in heard.first.keys else heard.name()
        if heard not in batteries + switches and not heard.is_of_battery() and not _DERIVED.search(words(path)):
            by_kind[_kind(heard.name()) or _kind(path)].append(heard)
    dull = [*(_FOLLOW_POWER if "power" in by_kind else ()), *(["voltage", "light"] if batteries else ())]
    # A leak or contact sensor's temperature is that of its chip, but a freezer that has a door is no such sensor.
    if switches and (batteries or not all("door" in words(heard.name()) for heard in switches)):
        dull += _AMBIENT
    kinds = [kind for kind in _QUANTITIES if kind in by_kind and kind not in dull][:MOST_QUANTITIES]
    measured = [heard for kind in kinds for heard in _plainest(by_kind[kind])]
    if not switches and len(kinds) < MOST_QUANTITIES and "power" not in kinds:
        measured += by_kind[""][: MOST_QUANTITIES - len(kinds)]
    return switches + measured + sorted(batteries, key=lambda heard: heard.first.switch is not None)[:1]


def _plainest(alike: list[HeardField]) -> list[HeardField]:
    """Of `power`, `power_a` and `power_b`, keep only `power`. Of `temp_in` and `temp_out`, keep both."""
    names = {words(heard.name()) for heard in alike}
    return [heard for heard in alike if not any(words(heard.name()).startswith(f"{name} ") for name in names)]
