"""What has to be known of a whole table before its first row can be read."""

import itertools
import math
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Final

from priorwatch.engine.decode.numbers import BLANKS, excerpt
from priorwatch.engine.decode.paths import Path
from priorwatch.engine.decode.times import Zone
from priorwatch.replay.recording import Unreadable
from priorwatch.replay.table import dates
from priorwatch.replay.table.layout import Kind, Layout
from priorwatch.replay.table.numbers import NumberColumn
from priorwatch.replay.table.sheet import Batch, Sheet
from priorwatch.replay.table.times import TimeColumn

SPREADSHEET_DAYS: Final = (36526.0, 73051.0)
"""The years 2000 to 2100, as a spreadsheet counts them."""


@dataclass(frozen=True)
class Hints:
    """What the user says of a table."""

    time: Path | None = None
    order: dates.Order | None = None
    decimal: str | None = None


class Survey:
    """Reads the table through. Raises Unreadable where only the user can say what it means."""

    def __init__(self, sheet: Sheet, layout: Layout, zone: Zone, hints: Hints) -> None:
        self._sheet = sheet
        self._zone = zone
        self._times = layout.columns(Kind.TIME)
        self._date_and_time = self._split_time() if self._times else None
        self._order = hints.order or self._date_order()
        self.numbers = {column: NumberColumn() for column in layout.columns(Kind.NUMBER)}
        self._rises = self._falls = 0
        self.first_time = math.nan
        self._read_through()
        self.in_order = not self._falls
        self.newest_first = self._falls > self._rises
        for column, numbers in self.numbers.items():
            numbers.mark = hints.decimal or self._decimal_mark(column)

    def time_columns(self) -> dict[int, TimeColumn]:
        """Fresh readers, the clock's first."""
        return {column: TimeColumn(self._zone, self._order, self.newest_first) for column in self._times}

    def batches(self, job: str, report: bool = False) -> Iterator[Batch]:
        """The sheet's, with the date and the time of day in one cell."""
        for batch in self._sheet.batches(job, report):
            if self._date_and_time:
                day, clock = (batch.columns[column] for column in self._date_and_time)
                batch.columns[self._times[0]] = tuple(map(" ".join, zip(day, clock, strict=True)))
            yield batch

    def _split_time(self) -> tuple[int, int] | None:
        """The columns `date` and `time`, where the clock is one of them and each holds only its half."""
        day, clock = self._sheet.find(Path("date")), self._sheet.find(Path("time"))
        if day is None or clock is None or self._times[0] not in (day, clock):
            return None
        for batch in itertools.islice(self._sheet.batches("Checking"), 1):
            for one, other in zip(batch.columns[day], batch.columns[clock], strict=True):
                if ":" in other:
                    return (day, clock) if ":" not in one and not dates.split(other.strip(BLANKS))[0] else None
        return None

    def _date_order(self) -> dates.Order:
        survey = dates.DateSurvey()
        for batch in self.batches("Checking") if self._times else ():
            for column in self._times:
                survey.see(batch.columns[column], batch.lines)
            if len(survey.orders) == 1:
                break
        if survey.is_open() and survey.doubt:
            line, day = survey.doubt
            options = " or ".join(order.value for order in survey.orders)
            cause = f"the date {excerpt(day)} can be read in more than one way, and no other row settles it"
            raise Unreadable(self._sheet.recording.at(line, f"{cause}: pass {options}"))
        return survey.orders[0]

    def _read_through(self) -> None:
        clock, times = TimeColumn(self._zone, self._order), list[float]()
        for batch in self.batches("Checking"):
            for column, numbers in self.numbers.items():
                numbers.see(batch.columns[column], batch.lines)
            if self._times:
                times = times[-1:] + list(itertools.filterfalse(math.isnan, clock.read(batch.columns[self._times[0]])))
                self._rises += sum(map(operator.lt, times, times[1:]))
                self._falls += sum(map(operator.gt, times, times[1:]))
                if times and math.isnan(self.first_time):
                    self.first_time = times[0]
        if SPREADSHEET_DAYS[0] < self.first_time < SPREADSHEET_DAYS[1] and times[-1] < SPREADSHEET_DAYS[1]:
            self._warn(f"times such as {self.first_time:g} are taken as seconds; if they are days, save them as dates")
        if clock.met_repeated_hour and min(self._rises, self._falls) > max(self._rises, self._falls) / 4:
            self._warn("the rows are in no order, so times in the hour that daylight saving repeats may be an hour off")

    def _warn(self, text: str) -> None:
        self._sheet.recording.warn(self._sheet.header_line, text)

    def _decimal_mark(self, column: int) -> str:
        """The column's own; failing that, the other columns'; failing that, the one that goes with the delimiter."""
        numbers, sheet = self.numbers[column], self._sheet
        marks = numbers.marks or {mark for other in self.numbers.values() for mark in other.marks}
        if len(marks) == 1 or numbers.doubt is None:
            return max(marks, default=".")
        line, cell = numbers.doubt
        mark = "." if "." in cell else ","
        usual = "." if len(sheet.names) == 1 else {",": ".", ";": ","}.get(sheet.delimiter)
        if mark == usual and not numbers.marks:
            return mark
        name = "point" if mark == "." else "comma"
        doubt = f"the {name} in {excerpt(cell)}, column {excerpt(sheet.names[column])}, may mark decimals or thousands"
        if mark == "." and not numbers.marks:
            sheet.recording.warn(line, f"{doubt}: taken as decimals, unless you pass --decimal comma")
            return mark
        raise Unreadable(sheet.recording.at(line, f"{doubt}: pass --decimal point or --decimal comma"))
