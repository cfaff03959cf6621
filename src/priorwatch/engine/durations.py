"""Durations as people type them, such as 15m: reading them, and writing them so."""

import re
from typing import Any, Final

from priorwatch.core.times import DAY, HOUR

_SECONDS: Final = {"d": DAY, "h": HOUR, "m": 60.0, "s": 1.0, "ms": 0.001}
_PART: Final = r"(\d+(?:\.\d+)?) ?(ms|s|m|h|d)"


def parse_duration(text: Any, alternatives: str = "") -> float:
    """Seconds. The error follows the name of whatever was given, and offers the `alternatives` too.

    >>> parse_duration("1h30m"), parse_duration("500ms")
    (5400.0, 0.5)
    """
    if not isinstance(text, str) or not re.fullmatch(f"(?:{_PART} ?)+", text):
        raise ValueError(f"should be {alternatives}a duration with its unit, such as 500ms, 30s, 10m, 2h or 7d")
    total = sum([float(number) * _SECONDS[unit] for number, unit in re.findall(_PART, text)])
    if not total < 1e10:
        raise ValueError("is too long a duration")
    return float(total)


def show_duration(seconds: float) -> str:
    """The short form, which `parse_duration` reads. `output.words.duration` spells one out.

    >>> [show_duration(s) for s in (0.5, 90, 900, 86400, 604800)]
    ['500ms', '90s', '15m', '24h', '7d']
    """
    for unit, size in _SECONDS.items():
        if seconds >= (size if unit == "s" else 2 * size) or (seconds == size and unit != "d"):
            return f"{round(seconds / size, 1):g}{unit}"
    return f"{seconds:g}s"
