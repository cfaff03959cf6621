"""Fields that are on or off, and which of the two means trouble."""

import re
from typing import Any, NamedTuple

from priorwatch.discover.names import words

_PAIRS = [
    ("false", "true"),
    ("off", "on"),
    ("no", "yes"),
    ("closed", "open"),
    ("close", "open"),
    ("dry", "wet"),
    ("clear", "detected"),
]
_HAZARD = re.compile(
    r"(.* )?(leak(age)?|flood|smoke|fire|gas|carbon monoxide)( (alarm|detected|detector|sensor|state))?"
)
_DOOR = re.compile(r"(.* )?(door|window|gate)( (open|sensor|state))?")
_NUMBERED = re.compile(r"(water )?leak( detected)?|flood|battery (ok|low)")


class Trouble(NamedTuple):
    """`kind` is hazard, door or battery, and `word` is what the field says when there is trouble."""

    kind: str
    word: str


def switch_words(name: str, leaf: Any) -> tuple[str, str] | None:
    """The words for off and on, if this field is a switch.

    >>> switch_words("state", "OPEN"), switch_words("battery_ok", 1), switch_words("power", 1)
    (('closed', 'open'), ('0', '1'), None)
    """
    text = str(leaf).strip().lower()
    if text in ("0", "1") and _NUMBERED.fullmatch(words(name)):
        return "0", "1"
    return next((pair for pair in _PAIRS if text in pair), None)


def trouble(name: str, switch: tuple[str, str]) -> Trouble | None:
    """None for a switch that may be either way in a healthy home, such as a lamp.

    >>> trouble("water_leak", ("false", "true")), trouble("contact", ("false", "true"))
    (Trouble(kind='hazard', word='true'), Trouble(kind='door', word='false'))
    """
    (off, on), spoken = switch, words(name)
    if _HAZARD.fullmatch(spoken) or on == "wet" or spoken == "moisture":
        return Trouble("hazard", on)
    if spoken == "contact" and on == "true":  # Zigbee2MQTT: the two halves are in contact while it is closed.
        return Trouble("door", off)
    if _DOOR.fullmatch(spoken) or (on == "open" and spoken in ("contact", "sensor")):
        return Trouble("door", on)
    if spoken in ("battery low", "low battery", "battery ok"):
        return Trouble("battery", off if spoken.endswith("ok") else on)
    return None
