"""A forecast in words."""

import math
from typing import Final

_UNITS: Final = [("day", 86400.0), ("hour", 3600.0), ("minute", 60.0), ("second", 1.0)]


def reaching(seconds: float, earliest: float, latest: float) -> str:
    """
    >>> reaching(6.2 * 86400, 4 * 86400, 9 * 86400)
    'and will reach it in about 6 days (4 to 9)'
    >>> reaching(7200, 5000, math.inf), reaching(0, 0, 0)
    ('and may reach it in about 2 hours (1 at the earliest)', 'and is reaching it now')
    """
    for unit, size in _UNITS:
        if seconds >= 1.5 * size:
            when, first = f"in about {round(seconds / size)} {unit}s", math.floor(earliest / size)
            if latest == math.inf:
                return f"and may reach it {when} ({first} at the earliest)"
            return f"and will reach it {when} ({first} to {math.ceil(latest / size)})"
    return "and is reaching it now"
