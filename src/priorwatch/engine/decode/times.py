"""Timestamps as devices write them."""

import math
import re
from datetime import datetime, tzinfo
from typing import Any, Final

from priorwatch.core.times import LATEST, ZONE_STEP, from_epoch

_LONGEST_TIMESTAMP: Final = 80
# What follows or splits an offset: Go's "+0200 CEST", Java's "[Europe/Zurich]" and "UTC+0200".
_DECORATION: Final = re.compile(r"(?<=[-+]\d{4}) [A-Z]{3,5}$|\[[^\]]*\]$|(?: ?UTC| ?GMT| )(?=[-+]\d\d:?\d\d)")
_UTC: Final = re.compile(r" ?(?:UTC|GMT)$")


class Zone:
    """The time zone of timestamps that name none, and of the daily cycle."""

    def __init__(self, info: tzinfo) -> None:
        self.info = info
        self._from = self._until = self._offset = 0.0

    def utc_offset(self, time: float) -> float:
        if not self._from <= time < self._until:
            offset = datetime.fromtimestamp(time, self.info).utcoffset()
            self._offset = offset.total_seconds() if offset else 0.0
            self._from = time - time % ZONE_STEP
            self._until = self._from + ZONE_STEP
        return self._offset

    def timestamp(self, value: Any, near: float) -> float:
        """Epoch seconds from ISO 8601 or an epoch number in any unit; NaN if it is neither.

        A local time that daylight saving repeats is taken as the one nearest to `near`.

        >>> from zoneinfo import ZoneInfo
        >>> zurich = Zone(ZoneInfo("Europe/Zurich"))
        >>> zurich.timestamp("2025-10-26 02:30", near=1761442201), zurich.timestamp("1761442200000", 0)
        (1761442200.0, 1761442200.0)
        """
        if isinstance(value, str):
            try:
                time = self._from_text(value.strip().upper(), near)
            except (ValueError, OverflowError):
                return math.nan
        elif isinstance(value, (int, float)) and not isinstance(value, bool):
            time = from_epoch(float(value))
        else:
            return math.nan
        return time if 0.0 <= time < LATEST else math.nan

    def _from_text(self, text: str, near: float) -> float:
        if len(text) > _LONGEST_TIMESTAMP:
            return math.nan
        if ":" not in text and "T" not in text:
            return from_epoch(float(text))
        text = text.replace("Z+", "+").replace("Z-", "-")  # mosquitto_sub writes "Z+0200" on each line of a recording.
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            moment = datetime.fromisoformat(_UTC.sub("Z", _DECORATION.sub("", text)).replace("/", "-"))
        return moment.timestamp() if moment.tzinfo else self.local(moment, near)

    def local(self, moment: datetime, near: float) -> float:
        """Epoch seconds of a time without a zone."""
        first = moment.replace(tzinfo=self.info).timestamp()
        second = moment.replace(tzinfo=self.info, fold=1).timestamp()
        return second if abs(second - near) < abs(first - near) else first
