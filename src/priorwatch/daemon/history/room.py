"""Keeping history to its age and its size. Nothing is thinned while there is room."""

import math
import sqlite3
from collections.abc import Generator, Iterator
from typing import NamedTuple

from priorwatch.core.times import DAY
from priorwatch.daemon.history.archive import Archive
from priorwatch.daemon.history.days import DayTable
from priorwatch.daemon.history.episodes import Episodes
from priorwatch.daemon.history.tables import PAGE_SIZE
from priorwatch.engine.record.thinning import fair_share
from priorwatch.engine.rule import PASSING

ROOM = 270_000_000
"""Bytes. With the digests that wait to be filed, that comes to under 300 MB."""

# The most of it that these may take. Points have what they leave.
SHARE_OF_DAYS = 0.4
SHARE_OF_EPISODES = 0.35

AFTER_THINNING = 0.95
"""The share of their room that points fill after being thinned, so that it is not done again at once."""

SMALLEST_SHARE = 3 * PAGE_SIZE
ROWS_AT_ONCE = 1000
MOST_EDGES = 200
NAME_SIZE = 50
"""What a stream's row takes besides its label."""


class Recorded(NamedTuple):
    key: int
    label: str
    written: int
    readings: int
    size: int


class Room:
    def __init__(self, database: sqlite3.Connection, archive: Archive) -> None:
        self._execute = database.execute
        self._archive = archive

    def make(self, written_before: float) -> Iterator[None]:
        """Delete what is too old, and then what there is no room for. It yields wherever it may be interrupted."""
        archive = self._archive
        yield from self._expire(written_before)
        episodes = yield from _drop_oldest(archive.episodes, int(SHARE_OF_EPISODES * ROOM))
        days = archive.days.size()[1]
        if days > SHARE_OF_DAYS * ROOM or episodes + days + _total(self._streams()) > ROOM:
            yield from self._drop_passers_by()
            days = yield from _drop_oldest(archive.days, int(SHARE_OF_DAYS * ROOM))
            yield from self._thin(ROOM - episodes - days)

    def _streams(self) -> list[Recorded]:
        """Those that were heard longest ago come first."""
        size = f"size + {NAME_SIZE} + length(CAST(label AS BLOB))"
        query = f"SELECT key, label, written, readings, {size} FROM recorded_streams ORDER BY written"
        return list(map(Recorded._make, self._execute(query)))

    def _expire(self, written_before: float) -> Iterator[None]:
        archive = self._archive
        while archive.episodes.expire(written_before, ROWS_AT_ONCE) + archive.days.expire(written_before, ROWS_AT_ONCE):
            yield
        aged = archive.blocks.streams_with_blocks_before(written_before)
        for stream in self._streams():
            if stream.written < written_before:
                self._drop(stream)
                yield
            elif stream.key in aged:
                self._grow(stream, archive.blocks.expire(stream.label, written_before))
                yield
        for key in archive.blocks.streams_with_blocks_before(written_before):  # An older release did not name all.
            self._execute("DELETE FROM reading_blocks WHERE stream = ? AND written < ?", (key, written_before))
            yield

    def _drop_passers_by(self) -> Iterator[None]:
        """A name that was heard only a few times, and not for a day, goes before anything is thinned."""
        streams = self._streams()
        for stream in streams:
            if stream.readings < PASSING and stream.written < streams[-1].written - DAY:
                self._drop(stream)
                yield

    def _thin(self, room: int) -> Iterator[None]:
        """Cut the largest streams to a fair share. Where that would draw no curve, those heard longest ago go."""
        streams = self._streams()
        if _total(streams) <= room:
            return
        room = int(AFTER_THINNING * room)
        streams.sort(key=lambda stream: (stream.readings < PASSING, -stream.written))
        needed = sum(min(stream.size, SMALLEST_SHARE) for stream in streams)
        while needed > room:
            needed -= min(streams[-1].size, SMALLEST_SHARE)
            self._drop(streams.pop())
            yield
        share = fair_share([stream.size for stream in streams], room)
        for stream in streams:
            if stream.size > share:
                yield from self._thin_to(stream, share)

    def _thin_to(self, stream: Recorded, share: int) -> Iterator[None]:
        episodes = self._archive.episodes.of_stream(stream.label, MOST_EDGES)
        edges = sorted(edge for one in episodes for edge in (one.began, one.start, one.end) if edge is not None)
        blocks, size = self._archive.blocks, stream.size
        while size > share and (pairs := blocks.least_missed(stream.label, edges)):
            for pair in pairs:
                grown = blocks.merge(stream.label, pair)
                self._grow(stream, grown)
                size += grown
                yield
                if size <= share:
                    return

    def _grow(self, stream: Recorded, size: int) -> None:
        self._execute("UPDATE recorded_streams SET size = size + ? WHERE key = ?", (size, stream.key))

    def _drop(self, stream: Recorded) -> None:
        self._execute("DELETE FROM reading_blocks WHERE stream = ?", (stream.key,))
        self._execute("DELETE FROM days WHERE stream = ?", (stream.key,))
        self._execute("DELETE FROM recorded_streams WHERE key = ?", (stream.key,))


def _total(streams: list[Recorded]) -> int:
    return sum(stream.size for stream in streams)


def _drop_oldest(table: DayTable | Episodes, room: int) -> Generator[None, None, int]:
    """Return the size of what is left."""
    while True:
        count, size = table.size()
        if size <= room:
            return size
        surplus = math.ceil(count * (1 - room / size))
        for done in range(0, surplus, ROWS_AT_ONCE):
            if not table.expire(math.inf, min(ROWS_AT_ONCE, surplus - done)):
                return table.size()[1]  # What is left has not ended.
            yield
