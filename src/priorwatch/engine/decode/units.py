"""Units that differ only in a metric prefix, as when a plug goes from "640 W" to "2.41 kW"."""

import re
from typing import Final

_POWERS: Final = {"n": -9, "µ": -6, "μ": -6, "u": -6, "m": -3, "c": -2, "": 0, "h": 2, "k": 3, "M": 6, "G": 9}
_UNIT: Final = re.compile(r"([nµμumchkMG]?)((?:Wh?|VAh?|VArh?|varh?|V|Ah?|J|Hz|Pa|bar|lx|Ω|[gmlLsSNB])(?:/.+)?)")


def power_between(unit: str, wanted: str) -> int | None:
    """The power of ten that takes a number from one unit to the other, if they differ only in their prefixes.

    >>> power_between("kW", "W"), power_between("Pa", "hPa"), power_between("kWh", "W")
    (3, -2, None)
    """
    given, target = _UNIT.fullmatch(unit), _UNIT.fullmatch(wanted)
    if given is None or target is None or given.group(2) != target.group(2):
        return None
    return _POWERS[given.group(1)] - _POWERS[target.group(1)]
