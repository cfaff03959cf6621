"""Units that differ only in a metric prefix, as when a plug goes from "640 W" to "2.41 kW"."""

import re
import unicodedata
from typing import Final

_POWERS: Final = {"n": -9, "µ": -6, "μ": -6, "u": -6, "m": -3, "c": -2, "": 0, "h": 2, "k": 3, "M": 6, "G": 9}
_UNIT: Final = re.compile(r"([nµμumchkMG]?)((?:Wh?|VAh?|VArh?|varh?|V|Ah?|J|Hz|Pa|bar|lx|Ω|[gmlLsSNB])(?:/.+)?)")
_SPELLINGS: Final = [
    "cel °c c degc celsius ℃",
    "% %rh rh %el /100",
    "deg °",
    "1/min rpm beat/min bpm",
    "ohm ω",
    "lx lux",
    "k kelvin",
]
"""Each line is one unit, first as SenML writes it."""

_USUAL: Final = {word: line.split()[0] for line in _SPELLINGS for word in line.split()}


def is_same(unit: str, other: str) -> bool:
    """
    >>> is_same("Cel", "° C"), is_same("ug/m3", "µg/m³"), is_same("K", "°C")
    (True, True, False)
    """
    return _usual(unit) == _usual(other)


def _usual(unit: str) -> str:
    plain = unicodedata.normalize("NFKC", unit.replace("º", "°")).casefold().replace("μ", "u").replace(" ", "")
    return _USUAL.get(plain, plain)


def prefix_power(unit: str) -> int:
    """
    >>> prefix_power("kW"), prefix_power("W"), prefix_power("°C")
    (3, 0, 0)
    """
    parts = _UNIT.fullmatch(unit)
    return 0 if parts is None else _POWERS[parts.group(1)]


def power_between(unit: str, wanted: str) -> int | None:
    """The power of ten that takes a number from one unit to the other, if they differ only in their prefixes.

    >>> power_between("kW", "W"), power_between("Pa", "hPa"), power_between("kWh", "W")
    (3, -2, None)
    """
    given, target = _UNIT.fullmatch(unit), _UNIT.fullmatch(wanted)
    if given is None or target is None or given.group(2) != target.group(2):
        return None
    return _POWERS[given.group(1)] - _POWERS[target.group(1)]
