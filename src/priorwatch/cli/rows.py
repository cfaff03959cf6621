"""Printing rows as a table for people, or as CSV for a spreadsheet."""

import csv
import io
import re
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime, tzinfo
from itertools import islice

from priorwatch.engine.output.columns import aligned

ROWS_AT_ONCE = 100_000
"""A longer table is aligned part by part, so that it need not fit in memory."""

_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[-=+@])""")


def print_csv(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Cells that hold people's text must have gone through `as_text`."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(rows)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[str]], sides: str, if_none: str) -> None:
    """`sides` has a < or a > for each column."""
    left = iter(rows)
    part = [columns, *islice(left, ROWS_AT_ONCE)]
    if len(part) == 1:
        print(if_none)
        return
    while part:
        print(*aligned(part, sides, indent=""), sep="\n")
        part = list(islice(left, ROWS_AT_ONCE))


def as_text(cell: str) -> str:
    """Put a ' before anything that a spreadsheet would run as a formula. Some of them start a new cell at a semicolon.

    >>> print(as_text("=1+1"), as_text("a;@b"), as_text("room-2"))
    '=1+1 a;'@b room-2
    """
    return _FORMULA.sub(r"\1'", cell)


def iso_time(time: float | None, zone: tzinfo, precision: str = "seconds") -> str:
    return "" if time is None else datetime.fromtimestamp(time, zone).isoformat(timespec=precision)


def plain_time(time: float | None, zone: tzinfo) -> str:
    return "" if time is None else f"{datetime.fromtimestamp(time, zone):%Y-%m-%d %H:%M:%S}"
