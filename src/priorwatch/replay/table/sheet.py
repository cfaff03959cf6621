"""The grid of a CSV file: its delimiter, its header, and its cells column by column."""

import csv
import itertools
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Final

from priorwatch.engine.decode.numbers import BLANKS, excerpt
from priorwatch.engine.decode.paths import Path, spell
from priorwatch.replay.recording import Recording, Unreadable

DELIMITERS: Final = "\t;,|"
"""Where several fit, as with a single column, the first is taken: a comma may be a decimal one."""

HEADER_WITHIN: Final = 200
BATCH: Final = 500
MOST_LISTED: Final = 60


@dataclass(frozen=True)
class Batch:
    """Some rows, as columns, and the line on which each starts."""

    lines: Sequence[int]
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
        leave_out = self.recording.leave_out if report else lambda line, cause: None
        while True:
            start, error = reader.line_num + 1, None
            rows: list[list[str]] = []
            try:
                rows.extend(itertools.islice(reader, BATCH))
            except csv.Error as raised:
                error = raised
            if reader.line_num < start:
                return
            lines: Sequence[int] = range(start, reader.line_num + 2)  # Where each row starts, and the next.
            if error or len(lines) != len(rows) + 1:
                lines = list(itertools.accumulate((1 + "".join(row).count("\n") for row in rows), initial=start))
            batch = self._tidied(rows, lines[:-1], leave_out)
            if batch.lines:
                yield batch
            if error:
                leave_out(lines[-1], _bad_quotes(lines[-1], reader.line_num, error))

    def _tidied(self, rows: list[list[str]], lines: Sequence[int], leave_out: Callable[[int, str], None]) -> Batch:
        width = len(self._header)
        if set(map(len, rows)) == {width}:
            columns = list(zip(*rows, strict=True))
            if all(map(str.strip, columns[0])) and self._header[0] not in columns[0]:
                return Batch(lines, columns)
        kept = {}
        for line, row in zip(lines, rows, strict=True):
            if "".join(row[width:]).strip(BLANKS):
                leave_out(line, f"{len(row)} cells under {width} headings: quote any with {self.delimiter!r} in it")
            elif "".join(row).strip(BLANKS) and row != self._header:
                kept[line] = (row + [""] * width)[:width]
        return Batch(list(kept), list(zip(*kept.values(), strict=True)))


def _bad_quotes(first: int, last: int, error: csv.Error) -> str:
    if last > first:
        return f"a quote opens here and is not closed properly, so lines {first} to {last} are one broken row"
    return f"{error}: quotes go around a whole cell, and one inside it is doubled"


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
