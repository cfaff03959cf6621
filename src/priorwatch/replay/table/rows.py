"""A table's rows as documents, in order of time."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any, Final

from priorwatch.engine.decode.numbers import BLANKS
from priorwatch.engine.decode.paths import Path
from priorwatch.engine.decode.times import Zone
from priorwatch.replay.recording import Recording, Unreadable
from priorwatch.replay.table import dates
from priorwatch.replay.table.layout import ColumnMap, Document, Kind, Need
from priorwatch.replay.table.means import HourlyMeans
from priorwatch.replay.table.numbers import Numbers
from priorwatch.replay.table.options import TableOptions
from priorwatch.replay.table.sheet import DIGIT, Batch, Report, Sheet
from priorwatch.replay.table.sorting import Columns, SortedRows, kept_rows
from priorwatch.replay.table.times import TimeColumn, why_no_time

_LIKE_A_TIME: Final = re.compile("time|date|^ts$|^tst$|^last_(changed|updated)$", re.IGNORECASE)

FEWEST_TIES: Final = 3


class Table:
    """Reads the file twice: to settle how it writes dates and numbers, and to sort it by its first time column.

    It raises Unreadable before any row is given out, if the file as a whole cannot be understood.
    """

    def __init__(self, recording: Recording, wanted: list[Need], zone: Zone, options: TableOptions) -> None:
        self._recording, self._options = recording, options
        self._sheet = Sheet(recording, [need.path for need in options.needs(wanted)])
        self.header = self._sheet.header
        self._map = ColumnMap(self.header, options.needs(wanted, self.header), self._sheet.example)
        self._times, self._values = self._map.columns(Kind.TIME), self._map.columns(Kind.VALUE)
        self._values += self._map.columns(Kind.SIGNAL)
        self._halves = self._date_and_time()
        self._numbers = Numbers()
        order = self._survey()
        headings = [" ".join(self.header.names[i] for i in self._parts(column)) for column in self._times]
        self._clocks = [TimeColumn(zone, order, heading, self._warn, self._sheet.titles) for heading in headings]
        self._last = math.nan
        self._has_warned = False
        for need in (need for need, _ in options.assumed if need.kind is Kind.VALUE):
            self._warn(f"no column {need.path.text!r}, for {need.reader}: no row is paused")
        for warning in self._map.warnings:
            self._warn(warning)
        for name in [] if self._times else list(filter(_LIKE_A_TIME.search, self.header.names))[:1]:
            self._warn(f"rows are taken a second apart: if column {name!r} is their time, name it with --time")

    def has_times(self) -> bool:
        return bool(self._times)

    def batches(self, job: str, raw_only: bool = False) -> Iterator[tuple[list[Document], Sequence[float]]]:
        """Documents and their times. With `raw_only`, hourly means that lead up to a sensor's readings are left out."""
        names = self._map.columns(Kind.NAME)
        means = HourlyMeans(names)
        with closing(SortedRows(self._map.kinds)) as rows:
            for lines, cells in self._batches("Reading", self._recording.leave_out):
                times, columns = self._read(*self._options.select(self.header, lines, cells))
                rows.add(times, columns, last_first=any(clock.newest_first for clock in self._clocks[:1]))
                if raw_only:
                    means.see(times, columns)
            if not rows.count and (self._options.unmatched or self._options.where):
                raise Unreadable(f"{self._recording.name}: {self._options.why_no_row()}")
            if left_out := means.settle():
                self._warn(f"{left_out:,} hourly means are left out, as they are smoother than the readings after them")
            done = ties = 0
            for times, columns in itertools.starmap(means.without, rows.batches()):
                self._recording.progress(job, done / (rows.count - left_out))
                done += len(times)
                ties += len(times) - len(set(zip(times, *(columns[column] for column in names), strict=True)))
                yield self._options.completed(self._map.documents(columns)), times
            if ties >= max(FEWEST_TIES, done / 10):
                self._warn(f"{ties:,} rows repeat the time of another: if they are another sensor's, set `id`")

    def _warn(self, text: str) -> None:
        self._recording.warn(self.header.place, text)

    def _parts(self, column: int) -> list[int]:
        return self._halves if column in self._halves else [column]

    def _batches(self, job: str, report: Report = lambda line, cause: None) -> Iterator[Batch]:
        for lines, cells in self._sheet.batches(job, (self._times + self._values)[0], report):
            if self._halves:
                cells[self._times[0]] = list(map(" ".join, zip(*(cells[i] for i in self._halves), strict=True)))
            yield lines, cells

    def _date_and_time(self) -> list[int]:
        """Return the columns `date` and `time` if the rows' time is split between them, and otherwise nothing."""
        day, clock = self.header.find(Path("date")), self.header.find(Path("time"))
        cells = dict(enumerate(self._sheet.example))
        if day not in cells or clock not in cells or not {day, clock} & set(self._times[:1]):
            return []
        are_halves = ":" not in cells[day] and ":" in cells[clock] and not dates.split(cells[clock].strip(BLANKS))[0]
        return [day, clock] if are_halves else []

    def _survey(self) -> dates.Order:
        """Settle the decimal mark, and return the order of the dates."""
        survey = dates.DateSurvey(self._options.order)
        for lines, cells in self._batches("Checking"):
            for column in self._times:
                survey.see(cells[column], lines)
            for column in self._values:
                self._numbers.see(cells[column], lines, self.header.names[column])
        usual = "." if len(self.header.names) == 1 else {",": ".", ";": ","}.get(self._sheet.delimiter)
        self._numbers.settle(self._options.decimal, usual, self._recording)
        return survey.settle(self._recording)

    def _read(self, lines: Sequence[int], cells: list[Sequence[str]]) -> tuple[Sequence[float], Columns]:
        columns: Columns = {column: self._numbers.read(cells[column]) for column in self._values}
        columns |= {column: clock.read(cells[column]) for column, clock in zip(self._times, self._clocks, strict=True)}
        for column in self._map.columns(Kind.NAME, Kind.TEXT):
            columns[column] = [cell.strip(BLANKS) or None for cell in cells[column]]
        for column in self._times[1:]:  # Where another monitor's time is missing, the row's own stands in.
            columns[column] = [None if math.isnan(time) else time for time in columns[column]]
        times: Any = columns[self._times[0]] if self._times else [math.nan] * len(lines)
        if math.isnan(sum(times)):
            kept = [self._mend_time(times, i, lines[i], cells) for i in range(len(lines))]
            times, columns = kept_rows(times, columns, kept)
        self._last = times[-1] if times else self._last
        return times, columns

    def _mend_time(self, times: list[float], i: int, line: int, cells: list[Sequence[str]]) -> bool:
        """Give a time to a row that has none. Return whether the row is to be kept."""
        if not self._times:
            times[i] = 0.0 if math.isnan(self._last) else self._last + 1.0
        elif math.isnan(times[i]):
            cell = cells[self._times[0]][i]
            if not DIGIT.search(cell + "".join(cells[column][i] for column in self._values)):
                return False  # A note, or a row of units.
            if cell.strip(BLANKS):
                self._recording.leave_out(line, why_no_time(cell))
                return False
            if not self._has_warned:
                self._has_warned = True
                warning = "rows with no time, such as this one, are taken a second after the row before"
                self._recording.warn(self._recording.at(line), warning)
            step = -1.0 if self._clocks[0].newest_first else 1.0
            first = next(itertools.filterfalse(math.isnan, times), step)
            times[i] = max(first - step if math.isnan(self._last) else self._last + step, 0.0)
        self._last = times[i]
        return True
