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


def bounds(below: float, above: float, unit: str) -> str:
    """What is within two limits, of which one may be infinite. Unlike a `span`, they are shown as they were given.

    >>> bounds(2.0, 8.0, "°C"), bounds(-math.inf, -15.0, "°C"), bounds(3.7, math.inf, "V")
    ('2 to 8 °C', 'at most -15 °C', 'at least 3.7 V')
    """
    if below == -math.inf:
        return f"at most {show(above, unit)}"
    return f"at least {show(below, unit)}" if above == math.inf else f"{show(below)} to {show(above, unit)}"


def time_unit(seconds: float, fewest: float) -> tuple[str, float]:
    """The name and the seconds of the largest unit of which there are at least `fewest`, or else of a second."""
    for name, size in [("day", DAY), ("hour", HOUR), ("minute", 60.0)]:
        if seconds >= fewest * size:
            return name, size
    return "second", 1.0


def duration(seconds: float) -> str:
    """A length of time, rounded and spelled out. `show_duration` gives the short form that a config takes.

    >>> [duration(seconds) for seconds in (1, 90, 2400, 32400, 260000)]
    ['1 second', '90 seconds', '40 minutes', '9 hours', '3 days']
    """
    name, size = time_unit(seconds, fewest=2.0)
    count = round(seconds / size)
    return f"{count} {name}s" if count > 1 else "1 second"
