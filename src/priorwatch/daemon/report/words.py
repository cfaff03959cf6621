"""Times and limits as a report writes them."""

import math
from datetime import datetime, tzinfo

from priorwatch.engine.output.words import bounds


def lasting(seconds: float) -> str:
    """To the second, or from an hour to the minute. A report is a record, so it does not round as a sentence does.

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
    return "none" if math.isnan(below) else bounds(below, above, unit)
