"""The table of days: the stretches of one stream and one day are a row."""

import sqlite3

from priorwatch.daemon.history.tables import key_of, size_on_disk
from priorwatch.engine.record.stretches import Stretch, by_day, pack_stretches, unpack_stretches

_SIZE = size_on_disk("28 + length(stretches)", "20")


class DayTable:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._execute = database.execute

    def on(self, label: str, days: list[int]) -> list[Stretch]:
        query, stream = "SELECT stretches FROM days WHERE stream = ? AND day = ?", key_of(label)
        return unpack_stretches(b"".join(row[0] for day in days for row in self._execute(query, (stream, day))))

    def around(self, label: str, first: int, last: int) -> list[Stretch]:
        """Those of these days, and of the nearest day on each side that has any: a gap may reach in from there."""
        before = "ifnull((SELECT max(day) FROM days WHERE stream = ?1 AND day < ?2), ?2)"
        after = "ifnull((SELECT min(day) FROM days WHERE stream = ?1 AND day > ?3), ?3)"
        query = f"SELECT stretches FROM days WHERE stream = ?1 AND day BETWEEN {before} AND {after} ORDER BY day"
        return unpack_stretches(b"".join(row[0] for row in self._execute(query, (key_of(label), first, last))))

    def replace(self, label: str, stretches: list[Stretch], now: float) -> None:
        """Make these the whole of their days."""
        for day, of_day in by_day(stretches).items():
            self._execute(
                "INSERT INTO days VALUES (NULL, ?, ?, ?, ?) "
                "ON CONFLICT (stream, day) DO UPDATE SET written = excluded.written, stretches = excluded.stretches",
                (key_of(label), day, int(now), pack_stretches(of_day)),
            )

    def expire(self, written_before: float, most: int) -> int:
        """Delete up to `most` of the oldest that were written before this time. Return how many."""
        oldest = "SELECT id FROM days WHERE written < ? ORDER BY id LIMIT ?"
        return self._execute(f"DELETE FROM days WHERE id IN ({oldest})", (written_before, most)).rowcount

    def size(self) -> tuple[int, int]:
        """How many rows there are, and the bytes that they take."""
        [(count, size)] = self._execute(f"SELECT count(*), total({_SIZE}) FROM days")
        return count, int(size)
