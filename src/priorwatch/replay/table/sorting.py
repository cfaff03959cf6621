"""Rows put in order of time by a merge sort through a temporary file, so that few of them are in memory at once."""

import bisect
import heapq
import itertools
import struct
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Final

import msgspec

BATCH: Final = 500
RUN_CELLS: Final = 100_000
"""So many cells are sorted in memory."""

BLOCK_CELLS: Final = 500
"""A sorted run is stored in blocks of so many cells. A merge holds a few blocks of each of its runs."""

MOST_RUNS: Final = 100
"""More runs than this are merged in several passes."""

IN_MEMORY: Final = 1 << 16
"""Rows that take no more bytes than this need no file."""

Columns = dict[int, Sequence[Any]]
Row = tuple[Any, ...]
"""A time, a number that decides between equal times, and the cells."""

Run = tuple[int, int]
"""Where some sorted rows start and end in the file."""

_LENGTH: Final = struct.Struct("Q")
_ENCODER: Final = msgspec.msgpack.Encoder()
_DECODER: Final = msgspec.msgpack.Decoder(list[Row])


class SortedRows:
    """Holds the cells of these columns, and a time for each row."""

    def __init__(self, columns: Iterable[int]) -> None:
        self.count = 0
        self._columns = list(columns)
        self._width = 2 + len(self._columns)
        self._unsorted: list[Row] = []
        self._runs: list[Run] = []
        self._size = 0
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY)  # noqa: SIM115 (`close` does that)

    def close(self) -> None:
        with suppress(OSError):  # On a full disk it fails once more to write what nobody needs.
            self._file.close()

    def add(self, times: Sequence[float], columns: Mapping[int, Sequence[Any]], last_first: bool) -> None:
        """Rows with the same time will come in the order in which they are added, or in reverse if `last_first`."""
        step = -1 if last_first else 1
        numbers = range(step * self.count, step * (self.count + len(times)), step)
        self._unsorted += zip(times, numbers, *(columns[column] for column in self._columns), strict=True)
        self.count += len(times)
        if len(self._unsorted) * self._width >= RUN_CELLS:
            self._end_run()

    def batches(self) -> Iterator[tuple[Sequence[float], Columns]]:
        self._end_run()
        runs = self._runs
        while len(runs) > MOST_RUNS:
            runs = [*runs[MOST_RUNS:], self._store(self._merged(runs[:MOST_RUNS]))]
        for batch in _in_lists(self._merged(runs), BATCH):
            times, _, *cells = zip(*batch, strict=True)
            yield times, dict(zip(self._columns, cells, strict=True))

    def _end_run(self) -> None:
        self._runs.append(self._store(sorted(self._unsorted)))
        self._unsorted = []

    def _store(self, rows: Iterable[Row]) -> Run:
        start = self._size
        try:
            for block in _in_lists(rows, max(1, BLOCK_CELLS // self._width)):
                packed = _ENCODER.encode(block)
                self._file.seek(self._size)
                self._size += self._file.write(_LENGTH.pack(len(packed)) + packed)
            self._file.flush()
        except OSError as error:
            raise OSError(f"the rows cannot be sorted in a temporary file ({error.strerror}): set TMPDIR") from None
        return start, self._size

    def _blocks(self, run: Run) -> Iterator[list[Row]]:
        place, end = run
        while place < end:
            self._file.seek(place)
            [length] = _LENGTH.unpack(self._file.read(_LENGTH.size))
            place += _LENGTH.size + length
            yield _DECODER.decode(self._file.read(length))

    def _merged(self, runs: list[Run]) -> Iterator[Row]:
        blocks = heapq.merge(*map(self._blocks, runs))
        return itertools.chain.from_iterable(_untangled(blocks))


def _untangled(blocks: Iterable[list[Row]]) -> Iterator[list[Row]]:
    """Sorted blocks come in the order of their first rows, so any row that is before a block's first is final.

    >>> list(_untangled([[(1,), (4,)], [(2,), (3,)], [(5,)]]))
    [[], [(1,)], [(2,), (3,), (4,)], [(5,)]]
    """
    waiting: list[Row] = []
    left_over = 0
    for block in blocks:
        if len(waiting) >= 2 * left_over:  # Or the same rows would be sorted many times.
            waiting.sort()
            final = bisect.bisect_left(waiting, block[0])
            yield waiting[:final]
            del waiting[:final]
            left_over = len(waiting)
        waiting += block
    yield sorted(waiting)


def _in_lists(rows: Iterable[Row], length: int) -> Iterator[list[Row]]:
    left = iter(rows)
    while some := list(itertools.islice(left, length)):
        yield some


def kept_rows(times: Sequence[float], columns: Columns, kept: list[bool]) -> tuple[Sequence[float], Columns]:
    some: Columns = {column: list(itertools.compress(cells, kept)) for column, cells in columns.items()}
    return list(itertools.compress(times, kept)), some
