"""Dates and times of day, as people and spreadsheets write them."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta, timezone
from enum import StrEnum
from functools import lru_cache
from typing import Final

from priorwatch.replay.recording import Recording, Unreadable

_NUMERIC: Final = re.compile(r"([0-9]{1,4})([-./])\s?([0-9]{1,2})\2\s?([0-9]{1,4})\.?")
_CLOCK: Final = re.compile(
    r"(?<![0-9:])([0-9]{1,2}):([0-9]{1,2})(?::([0-9]{1,2}(?:[.,][0-9]+)?))?(?:\s*([ap])\.?\s?m\b\.?)?"
    r"(?:\s*(z|utc|gmt)?\s?(?:([-+])([0-9]{1,2}):?([0-9]{2})?)?(?![a-z0-9]))?",
    re.IGNORECASE,
)
_WORD: Final = re.compile("[a-z]{3}", re.IGNORECASE)
_BETWEEN: Final = " ,_-@\xa0\u202f"


class Order(StrEnum):
    """The order of the numbers in a date. The value is the option that asks for it."""

    DAY_FIRST = "--day-first"
    MONTH_FIRST = "--month-first"
    YEAR_FIRST = "--year-first"


def split(cell: str) -> tuple[str, re.Match[str] | None]:
    """The text of the date, and the time of day if there is one."""
    clock = _CLOCK.search(cell)
    day = cell if clock is None else f"{cell[: clock.start()].removesuffix('T')} {cell[clock.end() :]}"
    return day.strip(_BETWEEN), clock


def moment(cell: str, order: Order) -> datetime:
    """Raises ValueError unless the cell holds a whole date.

    >>> print(moment("3/4/26 1:05 PM", Order.MONTH_FIRST), moment("3 Apr 2026, 13:05:00,5 UTC", Order.DAY_FIRST))
    2026-03-04 13:05:00 2026-04-03 13:05:00.500000+00:00
    """
    day, _, rest = cell.partition(" ")
    if len(rest) in (5, 8) and rest[2] == rest[-3] == ":" and rest[:2] != "24":  # The usual form, read quickly.
        return datetime.combine(_midnight(day.strip(_BETWEEN), order), time.fromisoformat(rest))
    day, clock = split(cell)
    midnight = _midnight(day, order)
    if clock is None:
        return midnight
    hours, minutes, seconds, half, utc, sign, offset_hours, offset_minutes = clock.groups("")
    hour, minute, second = int(hours), int(minutes), float(seconds.replace(",", ".") or 0)
    if minute > 59 or second >= 61 or (hour > 12 if half else (hour, minute, second) > (24, 0, 0)):
        raise ValueError(cell)
    if half:
        hour = hour % 12 + 12 * (half in "pP")
    result = midnight + timedelta(0, 3600 * hour + 60 * minute + second)
    if sign:
        offset = timedelta(hours=int(offset_hours), minutes=int(offset_minutes or 0))
        return result.replace(tzinfo=timezone(-offset if sign == "-" else offset))
    return result.replace(tzinfo=UTC) if utc else result


@lru_cache(maxsize=4096)
def _midnight(day: str, order: Order) -> datetime:
    numeric = _NUMERIC.fullmatch(day)
    if numeric is None:
        return _from_words(day)
    first, _, second, third = numeric.groups()
    if len(first) == 4 or order is Order.YEAR_FIRST:
        year, month, number = first, second, third
    else:
        year, month, number = (third, second, first) if order is Order.DAY_FIRST else (third, first, second)
    if len(year) not in (2, 4):
        raise ValueError(day)
    century = 0 if len(year) == 4 else 2000 if int(year) < 70 else 1900
    return datetime(century + int(year), int(month), int(number))


def _from_words(day: str) -> datetime:
    from dateutil import parser

    # dateutil fills a missing part from the default, so an incomplete date gives two different results here.
    found = {parser.parse(day, default=fill, ignoretz=True) for fill in (datetime(2001, 1, 1), datetime(2003, 3, 3))}
    if len(found) > 1 or not _WORD.search(day):
        raise ValueError(day)
    return found.pop()


class DateSurvey:
    """Narrows down the order of a file's dates, unless it is given."""

    def __init__(self, given: Order | None) -> None:
        self._orders = [given] if given else list(Order)
        self._doubt: tuple[int, str] | None = None  # The first date that the orders read differently, and its line.

    def see(self, cells: Iterable[str], lines: Iterable[int]) -> None:
        for cell, line in zip(cells, lines, strict=True):
            if cell[:4].isdigit() or len(self._orders) == 1:  # Four digits are a whole year, or an epoch number.
                continue
            day = split(cell.strip())[0]
            readings = _readings(day)
            self._orders = [order for order in self._orders if order in readings] or self._orders
            if len({readings.get(order) for order in self._orders}) > 1:
                self._doubt = self._doubt or (line, day)

    def settle(self, recording: Recording) -> Order:
        """Raise Unreadable if it matters which of several orders is right. Dates with dots are day first."""
        if self._doubt and len(self._orders) > 1 and not ("." in self._doubt[1] and Order.DAY_FIRST in self._orders):
            line, day = self._doubt
            cause = f"the date {day!r} can be read in more than one way, and no other row settles it"
            raise Unreadable(f"{recording.at(line)}: {cause}: pass {' or '.join(self._orders)}")
        return self._orders[0]


@lru_cache(maxsize=4096)
def _readings(day: str) -> dict[Order, date]:
    """What a date in numbers alone may mean. A short year comes first only with hyphens."""
    readings = {}
    for order in Order if _NUMERIC.fullmatch(day) else ():
        if order is not Order.YEAR_FIRST or re.fullmatch(r"\d\d-\d\d-\d\d", day):
            try:
                readings[order] = _midnight(day, order).date()
            except ValueError:
                continue
    return readings
