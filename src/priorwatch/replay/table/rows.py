"""A table's rows as documents, in order of time."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Final

from priorwatch.engine.decode.numbers import BLANKS, excerpt
from priorwatch.engine.decode.paths import Path
from priorwatch.engine.engine import Engine
from priorwatch.replay.recording import Recording
from priorwatch.replay.table.layout import Kind, Layout, needs
from priorwatch.replay.table.sheet import BATCH, Batch, Sheet
from priorwatch.replay.table.survey import Hints, Survey
from priorwatch.replay.table.times import is_rounded

Columns = dict[int, Sequence[Any]]

_DIGIT: Final = re.compile("[0-9]")
_LIKE_A_TIME: Final = re.compile("time|date|^ts$|^tst$|^last_(changed|updated)$", re.IGNORECASE)
_CLOCK: Final = -1
"""Among a batch's columns, the time at which each row is given to the engine."""


class Table:
    """Raises Unreadable before any row is given out, if the file as a whole cannot be understood."""

    def __init__(self, recording: Recording, engine: Engine, hints: Hints, labels: Path | None) -> None:
        wanted = needs(engine, hints.time, labels)
        self._recording = recording
        self._sheet = Sheet(recording, [need.path for need in wanted])
        self._layout = Layout(self._sheet, wanted)
        self._survey = Survey(self._sheet, self._layout, engine.zone, hints)
        self._times = self._survey.time_columns()
        self._last = math.nan
        self._warned = False
        for name in [] if self._times else list(filter(_LIKE_A_TIME.search, self._sheet.names))[:1]:
            remedy = f"if column {excerpt(name)} is their time, name it with --time or the monitor's `time`"
            recording.warn(self._sheet.header_line, f"rows are taken a second apart: {remedy}")

    def batches(self) -> Iterator[Iterable[tuple[Any, float]]]:
        """Documents and their times. Only a table that is out of order is held in memory."""
        in_order = self._survey.in_order
        batches = map(self._read, self._survey.batches("Replaying" if in_order else "Sorting", report=True))
        for columns in batches if in_order else self._sorted(batches):
            yield zip(self._layout.documents(columns), columns[_CLOCK], strict=True)

    def _read(self, batch: Batch) -> Columns:
        columns: Columns = {}
        for column, reader in (self._times | self._survey.numbers).items():
            columns[column] = reader.read(batch.columns[column])
        for column in self._layout.columns(Kind.TEXT):
            columns[column] = [cell.strip(BLANKS) or None for cell in batch.columns[column]]
        if not self._times:
            first = 0.0 if math.isnan(self._last) else self._last + 1.0
            columns[_CLOCK] = [first + i for i in range(len(batch.lines))]
            self._last = columns[_CLOCK][-1]
            return columns
        clock = next(iter(self._times))
        if math.isnan(sum(columns[clock])):
            columns = self._mend_times(batch, columns, clock)
        else:
            self._last = columns[clock][-1]
        return columns | {_CLOCK: columns[clock]}

    def _mend_times(self, batch: Batch, columns: Columns, clock: int) -> Columns:
        """Give a time to readings that have none, and drop the other rows whose time is not known."""
        times, kept = list(columns[clock]), []
        for i, (line, cell) in enumerate(zip(batch.lines, batch.columns[clock], strict=True)):
            if math.isnan(times[i]):
                if not any(_DIGIT.search(batch.columns[column][i]) for column in self._survey.numbers):
                    continue  # A note, or a row of units.
                if cell.strip(BLANKS):
                    self._recording.leave_out(line, _no_time(cell))
                    continue
                times[i] = self._next_second(line)
            self._last = times[i]
            kept.append(i)
        return _pick(columns | {clock: times}, kept)

    def _next_second(self, line: int) -> float:
        if not self._warned:
            self._warned = True
            self._recording.warn(line, "rows with no time, such as this one, are taken a second after the row before")
        if not math.isnan(self._last):
            return self._last + (-1.0 if self._survey.newest_first else 1.0)
        first = self._survey.first_time
        return 0.0 if math.isnan(first) else max(first - 1.0, 0.0)

    def _sorted(self, batches: Iterable[Columns]) -> Iterator[Columns]:
        whole: dict[int, list[Any]] = {}
        for columns in batches:
            for column, cells in columns.items():
                whole.setdefault(column, []).extend(cells)
        rows = range(len(whole[_CLOCK]))
        order = sorted(reversed(rows) if self._survey.newest_first else rows, key=whole[_CLOCK].__getitem__)
        for start in rows[::BATCH]:
            self._recording.progress("Replaying", start / len(rows))
            yield _pick(dict(whole), order[start : start + BATCH])


def _pick(columns: Columns, rows: list[int]) -> Columns:
    return {column: [cells[row] for row in rows] for column, cells in columns.items()}


def _no_time(cell: str) -> str:
    if is_rounded(cell):
        return f"the time {excerpt(cell)} has lost its last digits: save the column as whole numbers, or as dates"
    return f"{excerpt(cell)} is not a time, such as 2026-03-14 09:30:00 or epoch seconds, with dates in one order"
