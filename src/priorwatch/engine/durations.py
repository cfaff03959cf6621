"""Durations as people type them."""

import re
from typing import Any, Final

from priorwatch.engine.decode.times import SECONDS

_PART: Final = r"(\d+(?:\.\d+)?) ?(ms|s|m|h|d)"


def parse_duration(text: Any, alternatives: str = "") -> float:
    """Seconds. The error follows the name of whatever was given, and offers the `alternatives` too.

    >>> parse_duration("1h30m"), parse_duration("500ms")
    (5400.0, 0.5)
    """
    if not isinstance(text, str) or not re.fullmatch(f"(?:{_PART} ?)+", text):
        raise ValueError(f"should be {alternatives}a duration with its unit, such as 500ms, 30s, 10m, 2h or 7d")
    total = sum([float(number) * SECONDS[unit] for number, unit in re.findall(_PART, text)])
    if not total < 1e10:
        raise ValueError("is too long a duration")
    return float(total)
