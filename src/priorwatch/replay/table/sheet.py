"""The grid of a CSV file: its delimiter, its header, and its cells column by column."""

import csv
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Final

from priorwatch.engine.decode.numbers import BLANKS
from priorwatch.engine.decode.paths import Path, spell
from priorwatch.replay.recording import Recording, Unreadable
from priorwatch.replay.table.header import Header

DELIMITERS: Final = "\t;,|"
"""If several fit, as with a single column, the first is taken. The comma comes late because it may mark decimals."""

HEADER_WITHIN: Final = 200
BATCH: Final = 500
DIGIT: Final = re.compile("[0-9]")

_CELL_WITHOUT_DIGIT: Final = re.compile("\0[^0-9\0]*\0")
_ANNOTATIONS: Final = ("#group", "#datatype", "#default")  # InfluxDB puts these rows above each of its tables.
_SUBSCRIBER_LOG: Final = re.compile(r"(?P<time>.{0,24}?\d[\d:]{4}.{0,24}?\s)?[^\s,;]+/[^\s,;]+\s\S")

Batch = tuple[Sequence[int], list[Sequence[str]]]
"""The lines on which some rows start, and their cells as columns."""

Report = Callable[[int, str], None]


class Sheet:
    """The header is the first row, under any delimiter, that best fits the wanted paths."""

    def __init__(self, recording: Recording, wanted: Sequence[Path]) -> None:
        self._recording = recording
        self._wanted = list({path.text: path for path in wanted}.values())
        start = list(itertools.islice(recording.lines("Checking"), HEADER_WITHIN))
        if "\0" in "".join(start[:1]):
            raise recording.wrong_encoding()
        rows = [
            (mark, line, row)
            for mark in DELIMITERS
            for starts, some in _rows(start, mark)
            for line, row in zip(starts, some, strict=True)
            if "".join(row).strip()
        ]
        if not rows:
            raise Unreadable(f"{recording.name}: has no rows")
        self.delimiter, self._line, cells = max(rows, key=lambda row: self._fit(row[2]))
        self.header = Header(cells, recording.at(self._line))
        self._width = len(cells)  # Of the table that is being read, which may be a later one.
        self._order: list[int] | None = None  # Where that has each column of the first, if they differ.
        self.titles = "".join(start[: self._line - 1])
        logged = [_SUBSCRIBER_LOG.match(line) for line in start[:3]]
        if not self._fit(cells)[0] and all(logged) and logged[0]:
            fault = "with a time before each line, which is no table" if logged[0]["time"] else "which keeps no times"
            raise Unreadable(f"{recording.name}: looks like `mosquitto_sub -v`, {fault}: record with -F %j")
        below = [row for mark, line, row in rows if mark == self.delimiter and line > self._line]
        self.example = next((row for row in below if DIGIT.search("".join(row))), [])

    def _fit(self, row: list[str]) -> tuple[int, int]:
        """Rank a row as the header. Two wanted names are enough; if no row has any, the one with most words wins."""
        names, words = Header(row, "").count(self._wanted), sum(cell.strip(" #_")[:1].isalpha() for cell in row)
        return min(names, 2), min(words, 2) if names else words

    def batches(self, job: str, numeric: int, report: Report = lambda line, cause: None) -> Iterator[Batch]:
        """Yield the sound rows under the header. One with no digit in column `numeric` may be a blank or a header."""
        self._width, self._order = len(self.header.names), None
        lines: list[int] = []
        rows: list[list[str]] = []
        text = self._recording.lines(job)
        for starts, some in _rows(text, self.delimiter, lambda n, cause: report(n, cause) if n > self._line else None):
            if starts[0] > self._line and self._are_plain(some, numeric):
                lines += starts
                rows += some
            else:
                for line, row in zip(starts, some, strict=True):
                    if line > self._line and (sound := self._sound(line, row, numeric, report)):
                        lines.append(line)
                        rows.append(sound)
            if len(rows) >= BATCH:
                yield lines, list(zip(*rows, strict=True))
                lines, rows = [], []
        if rows:
            yield lines, list(zip(*rows, strict=True))

    def _are_plain(self, rows: list[list[str]], numeric: int) -> bool:
        """Whether `_sound` would leave each of these rows as it is. This is much quicker than asking it."""
        if self._order is not None or set(map(len, rows)) != {self._width}:
            return False
        return not _CELL_WITHOUT_DIGIT.search("\0".join(["", *map(itemgetter(numeric), rows), ""]))

    def _sound(self, line: int, row: list[str], numeric: int, report: Report) -> list[str] | None:
        """The row's cells in the order of the first header, or None. A later header starts another table."""
        width, order = self._width, self._order
        if len(row) != width or not DIGIT.search(row[numeric if order is None else order[numeric]]):
            if not "".join(row).strip(BLANKS) or row[0] in _ANNOTATIONS:
                return None
            header = Header(row, self._recording.at(line))
            if header.count(self._wanted) >= min(2, len(self._wanted)):
                self._width, self._order = len(row), self._order_under(header)
                return None
            if "".join(row[width:]).strip(BLANKS):
                report(line, f"{len(row)} cells under {width} headings: quote any with {self.delimiter!r} in it")
                return None
            row = (row + [""] * width)[:width]
        return row if order is None else [row[i] if i >= 0 else "" for i in order]

    def _order_under(self, later: Header) -> list[int] | None:
        if later.names == self.header.names:
            return None
        for path in self._wanted:
            if later.find(path) is None and self.header.find(path) is not None:
                raise later.problem(f"another table starts here, and it has no column {path.text!r}")
        places = [later.find(Path(spell([name]))) if name else None for name in self.header.names]
        return [-1 if place is None else place for place in places]


def _rows(
    lines: Iterable[str], delimiter: str, report: Report = lambda line, cause: None
) -> Iterator[tuple[Sequence[int], list[list[str]]]]:
    """Some rows at a time, with the lines on which they start."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        first, fault = reader.line_num + 1, ""
        rows: list[list[str]] = []
        try:
            rows.extend(itertools.islice(reader, BATCH))  # After an error it holds the rows that came before.
        except csv.Error as error:
            fault = str(error)
        starts: Sequence[int] = range(first, reader.line_num + 2)  # The last is that of the next row.
        if len(starts) != len(rows) + 1:
            starts = list(itertools.accumulate((1 + "".join(row).count("\n") for row in rows), initial=first))
        if rows:
            yield starts[:-1], rows
        if fault:
            report(starts[-1], _why_broken(fault, starts[-1], reader.line_num))
        elif not rows:
            return


def _why_broken(fault: str, first: int, last: int) -> str:
    if last > first:
        return f"a quote opens here and is not closed properly, so lines {first} to {last} are one broken row"
    return f"{fault}: quotes go around a whole cell, and one inside it is doubled"
