"""The many types that a time may have, as seconds."""

import math
from datetime import UTC, datetime, timedelta
from typing import Any, Final

HOUR: Final = 3600.0
DAY: Final = 24 * HOUR
WEEK: Final = 7 * DAY

ZONE_STEP: Final = HOUR / 4
"""In every time zone, the offset and the date change only on a quarter of an hour."""

LATEST: Final = 1e11
"""Epoch numbers beyond this, the year 5138, are in ms, µs or ns."""


def from_epoch(number: float) -> float:
    """Seconds, from an epoch number in s, ms, µs or ns."""
    per_second = 1.0
    while number >= LATEST * per_second and per_second < 1e9:
        per_second *= 1e3
    return number / per_second


def seconds_and_offset(time: Any) -> tuple[float, float]:
    """A time in seconds, and its offset from UTC. One with no zone is taken as it reads, with no offset.

    >>> seconds_and_offset(datetime.fromisoformat("1970-01-02T01:00+01:00")), seconds_and_offset(1_750_000_000 * 10**9)
    ((86400.0, 3600.0), (1750000000.0, 0.0))
    """
    if hasattr(time, "dtype") and time.dtype.kind in "Mm":  # One of numpy's times, which would pass for an integer.
        time = time.astype(f"{time.dtype.kind}8[us]").item()
    offset: timedelta | None = None
    if time is None or time != time:
        seconds = math.nan
    elif isinstance(time, datetime):
        offset = time.utcoffset()
        seconds = (time.replace(tzinfo=UTC) if offset is None else time).timestamp()
    elif isinstance(time, timedelta):
        seconds = time.total_seconds()
    elif hasattr(time, "__float__"):
        seconds = from_epoch(float(time))
    else:
        raise TypeError(f"a time must be a datetime or a number of seconds, not {type(time).__name__}")
    if not math.isfinite(seconds):
        raise ValueError("the time is missing or infinite")
    return seconds, 0.0 if offset is None else offset.total_seconds()
