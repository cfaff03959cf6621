"""The grid of a CSV file: its delimiter, its header, and its cells column by column."""

import csv
import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Final

from priorwatch.engine.numbers import BLANKS, excerpt
from priorwatch.engine.paths import Path, spell
from priorwatch.replay.recording import Recording, Unreadable

DELIMITERS: Final = "\t;,|"
"""Where several fit, as with a single column, the first is taken: a comma may be a decimal one."""

HEADER_WITHIN: Final = 200
BATCH: Final = 2000
MOST_LISTED: Final = 60


@dataclass(frozen=True)
class Batch:
    """Some rows, as columns, and the line on which each ends."""

    lines: list[int]
    columns: list[tuple[str, ...]]


class Sheet:
    """The header is the row, under any delimiter, that names the most of the wanted paths."""

    def __init__(self, recording: Recording, wanted: Sequence[Path]) -> None:
        self.recording = recording
        start = list(itertools.islice(recording.lines("Checking"), HEADER_WITHIN))
        if "\0" in "".join(start[:1]):
            raise recording.wrong_encoding()
        names = [{_folded(name) for name in _spellings(path)} for path in wanted]

        def fit(candidate: tuple[str, int, list[str]]) -> tuple[int, int]:
            words = {_folded(cell) for cell in candidate[2]}
            return sum(bool(words & options) for options in names), sum(word[:1].isalpha() for word in words)

        candidates = [(delimiter, *row) for delimiter in DELIMITERS for row in _first_rows(start, delimiter)]
        if not candidates:
            raise Unreadable(f"{recording.name}: has no rows")
        self.delimiter, self.header_line, self._header = max(candidates, key=fit)
        self.names = [cell.strip(BLANKS) for cell in self._header]

    def find(self, path: Path) -> int | None:
        """The column of this name; failing that, the one that differs only in case and blanks."""
        for form in (str, _folded):
            spellings = {form(name) for name in _spellings(path)}
            found = [i for i, name in enumerate(self.names) if form(name) in spellings]
            if len(found) > 1:
                places = " and ".join(str(i + 1) for i in found)
                raise self.problem(f"columns {places} are each named {excerpt(path.text)}: rename all but one")
            if found:
                return found[0]
        return None

    def problem(self, text: str) -> Unreadable:
        return Unreadable(self.recording.at(self.header_line, text))

    def listed(self) -> str:
        names = [excerpt(name) for name in self.names if name]
        return "the columns are " + ", ".join(names[:MOST_LISTED] + ["…"] * (len(names) > MOST_LISTED))

    def batches(self, job: str, report: bool = False) -> Iterator[Batch]:
        """The rows beneath the header, less those that are empty, broken or the header again."""
        reader = csv.reader(self.recording.lines(job), delimiter=self.delimiter, skipinitialspace=True, strict=True)
        for _ in itertools.takewhile(lambda _: reader.line_num < self.header_line, _forgiving(reader)):
            pass
        header, width = self._header, len(self._header)
        rows: list[list[str]] = []
        lines: list[int] = []
        line = self.header_line
        while True:
            try:
                for row in reader:
                    line = reader.line_num
                    if len(row) != width:
                        if "".join(row[width:]).strip(BLANKS):
                            raise csv.Error(f"{len(row)} cells under {width} headings")
                        row = (row + [""] * width)[:width]
                    if "".join(row).strip(BLANKS) and row != header:
                        rows.append(row)
                        lines.append(line)
                        if len(rows) == BATCH:
                            yield Batch(lines, list(zip(*rows, strict=True)))
                            rows, lines = [], []
                break
            except csv.Error as error:
                if report:
                    self._leave_out(min(line + 1, reader.line_num), reader.line_num, error)
                line = reader.line_num
        if rows:
            yield Batch(lines, list(zip(*rows, strict=True)))

    def _leave_out(self, first: int, last: int, error: csv.Error) -> None:
        if last > first:
            cause = f"a quote opens here and is not closed properly, so lines {first} to {last} are one broken row"
        else:
            cause = f"{error}: a cell with {self.delimiter!r} in it needs quotes around it, and a quote is doubled"
        self.recording.leave_out(first, cause)


def _first_rows(lines: list[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    return ((reader.line_num, row) for row in _forgiving(reader) if "".join(row).strip(BLANKS))


def _forgiving(reader: Iterator[list[str]]) -> Iterator[list[str]]:
    """Titles need not be well-formed CSV."""
    while True:
        try:
            yield from reader
            return
        except csv.Error:
            continue


def _spellings(path: Path) -> set[str]:
    """
    >>> sorted(_spellings(Path('a."PM2.5"[0]')))
    ['a."PM2.5"[0]', 'a.PM2.5.0', 'a.PM2.5[0]']
    """
    bare = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path.steps).removeprefix(".")
    return {spell(path.steps), bare, ".".join(map(str, path.steps))}


def _folded(name: str) -> str:
    """
    >>> _folded("# Room  Temp "), _folded("room_temp")
    ('roomtemp', 'roomtemp')
    """
    return re.sub(r"^#|[\s_\ufeff\u200b-]", "", unicodedata.normalize("NFKC", name).casefold())
