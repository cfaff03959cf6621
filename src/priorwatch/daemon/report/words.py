"""Times and limits as a report writes them."""

import math
from datetime import datetime, tzinfo

from priorwatch.core.reading import show


def lasting(seconds: float) -> str:
    """
    >>> [lasting(seconds) for seconds in (0, 45, 90, 4200, 86400, 266400)]
    ['0', '45 s', '1 min 30 s', '1 h 10 min', '24 h', '3 d 2 h']
    """
    left = round(seconds) if seconds < 3600 else 60 * round(seconds / 60)
    parts = []
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60), ("s", 1)):
        if left >= (2 * size if unit == "d" else size):
            parts.append(f"{left // size} {unit}")
            left %= size
    return " ".join(parts) or ("under 1 s" if seconds else "0")


def moment(time: float, zone: tzinfo) -> str:
    return f"{datetime.fromtimestamp(time, zone):%Y-%m-%d %H:%M}"


def limit(below: float, above: float, unit: str) -> str:
    """
    >>> limit(2.0, 8.0, "°C"), limit(-math.inf, -15.0, "°C"), limit(math.nan, math.nan, "")
    ('2 to 8 °C', 'at most -15 °C', 'none')
    """
    if math.isnan(below):
        return "none"
    if below == -math.inf:
        return f"at most {show(above, unit)}"
    return f"at least {show(below, unit)}" if above == math.inf else f"{show(below)} to {show(above, unit)}"
