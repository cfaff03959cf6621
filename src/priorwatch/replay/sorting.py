"""Rows put in order of time. SQLite does it in a temporary file, so memory does not grow with their number."""

import itertools
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Final

BATCH: Final = 500
MOST_PARAMETERS: Final = 750
HOUR: Final = 3600
FEWEST_MEANS: Final = 6

Columns = dict[int, Sequence[Any]]


class SortedRows:
    """Holds the cells of these columns, and a time for each row."""

    def __init__(self, columns: Iterable[int]) -> None:
        self.count = 0
        self._columns = list(columns)
        self._database = sqlite3.connect("", cached_statements=8)
        self._database.execute(f"CREATE TABLE rows (time, {_names(self._columns)})")

    def close(self) -> None:
        self._database.close()

    def add(self, times: Sequence[float], columns: Mapping[int, Sequence[Any]]) -> None:
        rows = zip(times, *(columns[column] for column in self._columns), strict=True)
        cells, row = list(itertools.chain.from_iterable(rows)), f"(?{', ?' * len(self._columns)})"
        width = 1 + len(self._columns)
        at_once = width * max(1, MOST_PARAMETERS // width)  # Many rows to a statement are twice as fast as one.
        for start in range(0, len(cells), at_once):
            some = cells[start : start + at_once]
            self._database.execute(f"INSERT INTO rows VALUES {', '.join([row] * (len(some) // width))}", some)
        self.count += len(times)

    def drop_hourly_means(self, sensor: Sequence[int]) -> int:
        """Delete each sensor's first rows if they are all on the hour and faster ones follow. Return how many."""
        key, execute = _names(sensor) or "0", self._database.execute
        same = " AND ".join(f"c{column} IS k{column}" for column in sensor) or "1"
        kept = "".join(f"c{column} AS k{column}, " for column in sensor)
        on_the_hour = f"time = CAST(time / {HOUR} AS INTEGER) * {HOUR}"
        if execute(f"SELECT count(*) FROM rows WHERE {on_the_hour}").fetchone()[0] < FEWEST_MEANS:
            return 0
        group = f"GROUP BY {key}" if sensor else ""
        execute(f"CREATE TABLE raw AS SELECT {kept} min(time) AS start FROM rows WHERE NOT {on_the_hour} {group}")
        means = f"FROM rows JOIN raw ON {same} WHERE {on_the_hour} AND time < start"
        many = f"SELECT raw.rowid {means} GROUP BY raw.rowid HAVING count(*) >= {FEWEST_MEANS}"
        dropped = execute(f"DELETE FROM rows WHERE rowid IN (SELECT rows.rowid {means} AND raw.rowid IN ({many}))")
        self.count -= dropped.rowcount
        return dropped.rowcount

    def batches(self, last_first: bool) -> Iterator[tuple[Sequence[float], Columns]]:
        """Rows with the same time come in the order in which they were added, or in reverse if `last_first`."""
        cursor = self._database.execute(f"SELECT * FROM rows ORDER BY time, rowid {'DESC' if last_first else ''}")
        while rows := cursor.fetchmany(BATCH):
            times, *cells = zip(*rows, strict=True)
            yield times, dict(zip(self._columns, cells, strict=True))


def _names(columns: Sequence[int]) -> str:
    return ", ".join(f"c{column}" for column in columns)
