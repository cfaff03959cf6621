"""A column of times as epoch seconds."""

import math
import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Final

from priorwatch.engine.decode.numbers import BLANKS
from priorwatch.engine.decode.times import LATEST, Zone
from priorwatch.replay.table import dates
from priorwatch.replay.table.numbers import NumberColumn

JITTER: Final = 60.0
"""A step back this small is rows out of order, not the clocks going back."""

_EPOCH: Final = datetime(1970, 1, 1)
_DAY: Final = timedelta(days=1)
_COMPACT: Final = re.compile(r"((?:19|20)[0-9]{2}[01][0-9][0-3][0-9])(?:[T_ ]?([0-9]{6}Z?))?")
_ROUNDED: Final = re.compile(r"[0-9](?:[.,][0-9]{0,7})?[eE]\+?(?:09|9|1[0-9])")


class TimeColumn:
    """Reads a column once, from the top: which of a repeated hour's two times is meant follows from the rows above.

    >>> from zoneinfo import ZoneInfo
    >>> column = TimeColumn(Zone(ZoneInfo("Europe/Zurich")), dates.Order.DAY_FIRST)
    >>> times = column.read(["26.10.2025 01:00", "26.10.2025 02:00", "26.10.2025 02:00", "26.10.2025 03:00"])
    >>> [(time - times[0]) / 3600 for time in times]
    [0.0, 1.0, 2.0, 3.0]
    """

    def __init__(self, zone: Zone, order: dates.Order, newest_first: bool = False) -> None:
        self.met_repeated_hour = False
        self._zone = zone
        self._order = order
        self._direction = -1.0 if newest_first else 1.0
        self._numbers = NumberColumn()
        # A stretch of local time with one offset from UTC, and the local time at which the epoch then began.
        self._from = self._until = self._origin = _EPOCH
        self._recent: list[float] = []  # The times of the last batch, and of this one so far.

    def read(self, cells: Sequence[str]) -> list[float]:
        """NaN for a cell that is no time."""
        recent = self._recent = self._recent[-len(cells) - 1000 :]
        start = len(recent)
        for cell in cells:
            try:
                moment = datetime.fromisoformat(cell) if cell[4:5] == "-" else self._parse(cell)
            except (ValueError, OverflowError):
                moment = self._parse_loosely(cell)
            if isinstance(moment, float):
                time = moment
            elif moment.tzinfo is not None:
                time = moment.timestamp()
            elif self._from <= moment < self._until:
                time = (moment - self._origin).total_seconds()
            else:
                time = self._local(moment)
            recent.append(time if 0.0 <= time < LATEST else math.nan)
        return recent[start:]

    def _parse(self, cell: str) -> datetime | float:
        if ":" in cell:
            return dates.moment(cell, self._order)
        if len(cell) in (8, 14) or "E" in cell or "e" in cell:
            raise ValueError("perhaps not an epoch number")
        return self._zone.timestamp(float(cell), 0.0)

    def _parse_loosely(self, cell: str) -> datetime | float:
        cell = cell.strip(BLANKS).removeprefix("'")
        try:
            if compact := _COMPACT.fullmatch(cell):
                return datetime.fromisoformat(f"{compact[1]}T{compact[2] or '00'}")
            [number] = self._numbers.read([cell])
            if isinstance(number, float):
                return math.nan if is_rounded(cell) else self._zone.timestamp(number, 0.0)
            return dates.moment(cell, self._order) if cell else math.nan
        except (ValueError, OverflowError):
            return math.nan

    def _local(self, moment: datetime) -> float:
        if not 1969 <= moment.year < 9999:
            return math.nan
        info = self._zone.info
        offset = info.utcoffset(moment - _DAY)
        if offset is not None and offset == info.utcoffset(moment + _DAY):
            self._from, self._until, self._origin = moment - _DAY / 2, moment + _DAY / 2, _EPOCH + offset
        first, second = (moment.replace(tzinfo=info, fold=fold).timestamp() for fold in (0, 1))
        if second <= first:
            return first
        self.met_repeated_hour = True
        sooner, later = (first, second) if self._direction > 0 else (second, first)
        return later if self._has_passed(sooner, later) else sooner

    def _has_passed(self, sooner: float, later: float) -> bool:
        """Whether the rows above have been through this local time already."""
        last = next((time for time in reversed(self._recent) if not math.isnan(time)), math.nan)
        if last == sooner:  # Hourly rows show it only by having more of this hour than of the one before.
            return 0 < self._recent.count(2 * sooner - later) <= self._recent.count(sooner)
        return JITTER < (last - sooner) * self._direction <= abs(later - sooner) + JITTER


def is_rounded(cell: str) -> bool:
    """Whether a spreadsheet has cut an epoch time down to something like 1.76E+09."""
    return bool(_ROUNDED.fullmatch(cell.strip(BLANKS)))
