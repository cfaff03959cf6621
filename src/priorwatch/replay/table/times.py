"""A column of times as epoch seconds."""

import math
import operator
import re
import zoneinfo
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta, timezone, tzinfo
from typing import Final

from priorwatch.core.times import DAY, LATEST
from priorwatch.engine.decode.numbers import BLANKS, excerpt
from priorwatch.engine.decode.times import Zone
from priorwatch.replay.table import dates
from priorwatch.replay.table.numbers import Numbers

OUT_OF_ORDER_SECONDS: Final = 60.0
"""A step back this small is rows out of order, not the clocks going back."""

SPREADSHEET_DAYS: Final = [36526.0, 54789.0]
"""The years 2000 to 2050, as a spreadsheet counts them."""

_EPOCH: Final = datetime(1970, 1, 1)
_DAY_ZERO: Final = datetime(1899, 12, 30)
_ONE_DAY: Final = timedelta(days=1)
_COMPACT: Final = re.compile(r"((?:19|20)[0-9]{2}[01][0-9][0-3][0-9])(?:[T_ ]?([0-9]{6}Z?))?")
_ROUNDED: Final = re.compile(r"[0-9](?:[.,][0-9]{0,7})?[eE]\+?(?:09|9|1[0-9])")
_OFFSET: Final = re.compile(
    r"(?:(?<![A-Za-z])(?i:UTC|GMT)|(?<=[a-z])UTC|(?<=[(\[])Z(?=[)\]])|[(\[ ](?=[-+−–]\d\d:?\d\d\b))(?![a-z])"
    r"(?:[ _(]*([-+−–]) ?([01]?\d(?:\.(?:5|75))?)(?::?([0-5]\d))?(?!\d))?"
)
_ABBREVIATION: Final = re.compile(r"\b(?:[A-Z]{1,2}[SD]T|[CEW]ET|MES?Z|MSK)\b|(?<=[(\[])[A-Z]{2,3}T(?=[)\]])")


class TimeColumn:
    """Reads a column once, from the top. When daylight saving repeats an hour, the rows above tell which one is meant.

    >>> column = TimeColumn(Zone(zoneinfo.ZoneInfo("Europe/Zurich")), dates.Order.DAY_FIRST, "time", print)
    >>> times = column.read(["26.10.2025 01:00", "26.10.2025 02:00", "26.10.2025 02:00", "26.10.2025 03:00"])
    >>> [(time - times[0]) / 3600 for time in times]
    [0.0, 1.0, 2.0, 3.0]
    """

    def __init__(
        self, zone: Zone, order: dates.Order, heading: str, warn: Callable[[str], None], titles: str = ""
    ) -> None:
        self.newest_first = False
        self._zone = Zone(zone_in(heading) or zone.info)
        self._order = order
        self._warn = warn
        self._in_days: bool | None = None  # Whether its numbers are a spreadsheet's days, as its first one tells.
        # A stretch of local time with one offset from UTC, and the local time at which the epoch then began.
        self._from = self._until = self._origin = _EPOCH
        self._recent: list[float] = []  # The times of the last batch, and of this one so far.
        # A zone that the file seems to name, but not surely enough to go by.
        self._hint = None if zone_in(heading) else _hint_in(heading) or _hint_in(titles)

    def read(self, cells: Sequence[str]) -> list[float]:
        """NaN for a cell that is no time."""
        if not self._recent:  # A trial pass over the first batch tells which way the rows run.
            rises, falls = _steps(self._read(cells))
            self.newest_first, self._recent = falls > rises, []
        return self._read(cells)

    def _read(self, cells: Sequence[str]) -> list[float]:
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
        return self._from_number(float(cell))

    def _parse_loosely(self, cell: str) -> datetime | float:
        cell = cell.strip(BLANKS).removeprefix("'")
        try:
            if compact := _COMPACT.fullmatch(cell):
                return datetime.fromisoformat(f"{compact[1]}T{compact[2] or '00'}")
            [number] = Numbers().read([cell])
            if isinstance(number, float):
                return math.nan if _ROUNDED.fullmatch(cell) else self._from_number(number)
            return dates.moment(cell, self._order) if cell else math.nan
        except (ValueError, OverflowError):
            return math.nan

    def _from_number(self, number: float) -> datetime | float:
        is_day = SPREADSHEET_DAYS[0] < number < SPREADSHEET_DAYS[1]
        if self._in_days is None:
            self._in_days = is_day
            if is_day:
                self._warn(
                    f"times such as {number:g} are taken as a spreadsheet's days: to be sure, save them as dates"
                )
        if not self._in_days:
            return self._zone.timestamp(number, 0.0)
        return _DAY_ZERO + timedelta(seconds=round(number * DAY)) if is_day else math.nan

    def _local(self, moment: datetime) -> float:
        if not 1969 <= moment.year < 9999:
            return math.nan
        info = self._zone.info
        if self._hint:
            self._warn(
                f"times are taken to be in {info}, though the file mentions {self._hint}: if wrong, set `timezone`"
            )
            self._hint = None
        offset = info.utcoffset(moment - _ONE_DAY)
        if offset is not None and offset == info.utcoffset(moment + _ONE_DAY):
            self._from, self._until, self._origin = moment - _ONE_DAY / 2, moment + _ONE_DAY / 2, _EPOCH + offset
        first, second = (moment.replace(tzinfo=info, fold=fold).timestamp() for fold in (0, 1))
        if second <= first:
            return first
        if 4 * min(steps := _steps(self._recent[-50:])) > max(*steps, 8):
            self._warn("the rows are in no order, so times in the hour that daylight saving repeats may be an hour off")
        sooner, later = (second, first) if self.newest_first else (first, second)
        return later if self._has_passed(sooner, later) else sooner

    def _has_passed(self, sooner: float, later: float) -> bool:
        """Whether the rows above have been through this local time already."""
        last = next((time for time in reversed(self._recent) if not math.isnan(time)), math.nan)
        if last == sooner:  # For hourly rows, it has passed once this hour has as many rows as the one before.
            return 0 < self._recent.count(2 * sooner - later) <= self._recent.count(sooner)
        step_back = sooner - last if self.newest_first else last - sooner
        return OUT_OF_ORDER_SECONDS < step_back <= abs(later - sooner) + OUT_OF_ORDER_SECONDS


def _steps(times: list[float]) -> tuple[int, int]:
    """Count the steps that go forward in time, and those that go back."""
    return sum(map(operator.lt, times, times[1:])), sum(map(operator.gt, times, times[1:]))


def zone_in(heading: str) -> tzinfo | None:
    """
    >>> print(*map(zone_in, ["Date Time, GMT-07:00", "time_utc", "Time (Asia/Tokyo)", "Date/Time", "dutch"]))
    UTC-07:00 UTC Asia/Tokyo None None
    """
    names = re.findall(r"(?<![A-Za-z])[A-Z]\w+(?:/[\w-]+)+", heading)
    if known := names and zoneinfo.available_timezones().intersection(names):
        return zoneinfo.ZoneInfo(min(known))
    if found := _OFFSET.search(heading):
        sign, hours, minutes = found.groups("0")
        return timezone((1 if sign in "+0" else -1) * timedelta(hours=float(hours), minutes=int(minutes)))
    return None


def _hint_in(text: str) -> str | tzinfo | None:
    found = _ABBREVIATION.search(text)
    return found[0] if found else zone_in(text)


def why_no_time(cell: str) -> str:
    if _ROUNDED.fullmatch(cell.strip(BLANKS)):  # A spreadsheet has cut an epoch time down to 1.76E+09.
        return f"the time {excerpt(cell)} has lost its last digits: save the column as whole numbers, or as dates"
    return f"{excerpt(cell)} is not a time, such as 2026-03-14 09:30:00 or epoch seconds, with dates in one order"
