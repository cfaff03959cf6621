"""The points of each stream, in blocks. When room is short, neighbouring blocks are thinned into one."""

import bisect
import math
import sqlite3
from typing import NamedTuple

from priorwatch.daemon.history.tables import key_of, size_on_disk
from priorwatch.engine.record.point import AFTER_GAP, POINT_SIZE, Point, pack_points, unpack_points
from priorwatch.engine.record.thinning import thin

BLOCK_POINTS = 38
"""A block then fills one page of the file."""

OUTLINE_POINTS = 3
"""A block begins with its lowest point, its highest and the first after a gap, so a long chart reads only those."""

NEAR_EPISODE = 30.0
"""Blocks in which an episode starts or ends stay this many times finer than others of their age."""

BLOCK_SIZE = size_on_disk("38 + length(marks)", "38")


class Block(NamedTuple):
    id: int
    first: float
    last: float
    written: int


class BlockTable:
    """Methods that change the table return the bytes by which it has grown."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._execute = database.execute

    def add(self, label: str, points: list[Point], now: float) -> int:
        """The points must be in order of time. They first fill up the stream's last block."""
        stream, grown = key_of(label), 0
        query = "SELECT id, last, length(marks) FROM reading_blocks WHERE stream = ? ORDER BY first DESC LIMIT 1"
        for number, last, length in self._execute(query, (stream,)).fetchall():
            if points and length < BLOCK_POINTS * POINT_SIZE and last <= points[0].time:
                earlier, freed = self._take_out(number)
                points, grown = unpack_points(earlier) + points, -freed
        for start in range(0, len(points), BLOCK_POINTS):
            grown += self._put(stream, points[start : start + BLOCK_POINTS], int(now))
        return grown

    def least_missed(self, label: str, edges: list[float]) -> list[tuple[Block, Block]]:
        """Some pairs of a stream's blocks to merge, in order. `edges` are those of its episodes, sorted."""
        query = "SELECT id, first, last, written FROM reading_blocks WHERE stream = ? ORDER BY first"
        return _least_missed(list(map(Block._make, self._execute(query, (key_of(label),)))), edges)

    def merge(self, label: str, pair: tuple[Block, Block]) -> int:
        taken = [self._take_out(block.id) for block in pair]
        points = thin(unpack_points(b"".join(packed for packed, _ in taken)), BLOCK_POINTS)
        return self._put(key_of(label), points, max(block.written for block in pair)) - sum(size for _, size in taken)

    def _take_out(self, number: int) -> tuple[bytes, int]:
        [(packed, size)] = self._execute(f"SELECT marks, {BLOCK_SIZE} FROM reading_blocks WHERE id = ?", (number,))
        self._execute("DELETE FROM reading_blocks WHERE id = ?", (number,))
        return packed, size

    def _put(self, stream: int, points: list[Point], written: int) -> int:
        row = (stream, points[0].time, points[-1].time, written, pack_block(points))
        number = self._execute("INSERT INTO reading_blocks VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid
        [(size,)] = self._execute(f"SELECT {BLOCK_SIZE} FROM reading_blocks WHERE id = ?", (number,))
        return int(size)

    def expire(self, label: str, written_before: float) -> int:
        old, key = "FROM reading_blocks WHERE stream = ? AND written < ?", (key_of(label), written_before)
        [(size,)] = self._execute(f"SELECT total({BLOCK_SIZE}) {old}", key)
        self._execute(f"DELETE {old}", key)
        return -int(size)

    def streams_with_blocks_before(self, written_before: float) -> set[int]:
        query = "SELECT DISTINCT stream FROM reading_blocks INDEXED BY reading_blocks_by_stream WHERE written < ?"
        return {stream for (stream,) in self._execute(query, (written_before,))}

    def between(self, label: str, start: float, end: float, most: float = math.inf) -> bytes:
        """The points of each block that reaches into this time. Where outlines do for `most` points, only those."""
        found, span = (
            "FROM reading_blocks WHERE stream = ?1 AND last >= ?2 AND first <= ?3",
            (key_of(label), start, end),
        )
        marks = "marks"
        if (
            most < math.inf
            and 2 * OUTLINE_POINTS * self._execute(f"SELECT count(*) {found}", span).fetchone()[0] > most
        ):
            marks = f"iif(first >= ?2 AND last <= ?3, substr(marks, 1, {OUTLINE_POINTS * POINT_SIZE}), marks)"
        return b"".join(packed for (packed,) in self._execute(f"SELECT {marks} {found} ORDER BY first", span))

    def latest(self, label: str) -> bytes:
        """The points of a stream's last two blocks."""
        query = "SELECT marks FROM reading_blocks WHERE stream = ? ORDER BY first DESC LIMIT 2"
        return b"".join(packed for (packed,) in self._execute(query, (key_of(label),)))


def pack_block(points: list[Point]) -> bytes:
    """The outline comes first."""
    numbers = [point for point in points if not math.isnan(point.value)] or points
    lowest, highest = min(numbers, key=lambda point: point.value), max(numbers, key=lambda point: point.value)
    third = next((point for point in points if point.has(AFTER_GAP)), points[-1])
    outline = [point for point in points if point is lowest or point is highest or point is third]
    return pack_points(outline + [point for point in points if point not in outline])


def _least_missed(blocks: list[Block], edges: list[float]) -> list[tuple[Block, Block]]:
    """The neighbours that span the least time for their age, and hold no episode's edge."""

    def loss(at: int) -> float:
        first, last = blocks[at].first, max(blocks[at].last, blocks[at + 1].last)
        is_near = bisect.bisect_left(edges, first) < bisect.bisect_right(edges, last)
        return (last - first) * (NEAR_EPISODE if is_near else 1.0) / math.sqrt(max(1.0, blocks[-1].last - last))

    chosen: dict[int, tuple[Block, Block]] = {}
    for at in sorted(range(len(blocks) - 1), key=loss)[: 1 + len(blocks) // 8]:
        if at - 1 not in chosen and at + 1 not in chosen:
            chosen[at] = blocks[at], blocks[at + 1]
    return list(chosen.values())
