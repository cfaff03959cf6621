"""Numbers and lengths of time, as they read in a sentence."""

import math

from priorwatch.core.reading import show
from priorwatch.core.times import DAY, HOUR


def amount(value: float, width: float, unit: str = "") -> str:
    """A value, with enough digits to show two of `width`.

    >>> amount(19.2345, 3.8, "°C"), amount(101312.7, 78.5, "Pa"), amount(5.0, 0.0, "V")
    ('19.2 °C', '101313 Pa', '5 V')
    """
    if not 0.0 < width < math.inf:
        return show(value, unit)
    return show(round(value, 1 - math.floor(math.log10(width))) + 0.0, unit, digits=15)


def span(low: float, high: float, unit: str) -> str:
    """
    >>> span(19.2345, 23.0891, "°C"), span(5.0, 5.0, "V")
    ('19.2 to 23.1 °C', '5 V')
    """
    return f"{amount(low, high - low)} to {amount(high, high - low, unit)}" if low < high else show(high, unit)


def duration(seconds: float) -> str:
    """
    >>> [duration(seconds) for seconds in (1, 90, 2400, 32400, 260000)]
    ['1 second', '90 seconds', '40 minutes', '9 hours', '3 days']
    """
    for name, size in [("day", DAY), ("hour", HOUR), ("minute", 60.0)]:
        if seconds >= 2.0 * size:
            return f"{round(seconds / size)} {name}s"
    return "1 second" if seconds < 1.5 else f"{round(seconds)} seconds"
