"""The tables of readings.

Marks first go to a log that all streams share, where writing is cheap. Later they are filed in blocks of one stream
each. A stream that has more than its share of blocks has some merged into one, which is how its past grows coarser.
"""

import bisect
import hashlib
import math
import sqlite3
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from priorwatch.engine.output.marks import MARK_SIZE, Mark, pack_marks, thin, unpack_marks

BLOCK_MARKS = 38
"""A block then fills one page of the file."""

MOST_BLOCKS = 200_000
SHARED_BLOCKS = 180_000
MOST_BLOCKS_EACH = 1024

NEAR_EPISODE = 30.0
"""Blocks in which an episode starts or ends stay this many times finer than others of their age."""

SCHEMA = (
    # `written` is on the listening clock.
    """CREATE TABLE IF NOT EXISTS reading_blocks (
        id INTEGER PRIMARY KEY, stream INTEGER NOT NULL, first REAL NOT NULL, last REAL NOT NULL,
        written INTEGER NOT NULL, marks BLOB NOT NULL
    )""",
    "CREATE INDEX IF NOT EXISTS reading_blocks_by_stream ON reading_blocks (stream, first, last, written)",
    "CREATE TABLE IF NOT EXISTS reading_log (id INTEGER PRIMARY KEY, marks BLOB NOT NULL)",
)


class Block(NamedTuple):
    id: int
    first: float
    last: float
    written: int


def share_of(streams: int) -> int:
    """How many blocks each of so many streams may have."""
    return max(2, min(MOST_BLOCKS_EACH, SHARED_BLOCKS // max(1, streams)))


class Readings:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._execute = database.execute

    def log(self, marks: dict[str, bytes]) -> None:
        self._execute("INSERT INTO reading_log VALUES (NULL, ?)", (zlib.compress(msgspec.msgpack.encode(marks), 1),))

    def logged(self) -> Iterator[tuple[str, bytes]]:
        """A damaged entry is left out: a gap in a chart is no reason not to monitor."""
        for (blob,) in self._execute("SELECT marks FROM reading_log ORDER BY id"):
            try:
                yield from msgspec.msgpack.decode(zlib.decompress(blob), type=dict[str, bytes]).items()
            except (zlib.error, msgspec.DecodeError):
                continue

    def end_of_log(self) -> int:
        [(end,)] = self._execute("SELECT ifnull(max(id), 0) FROM reading_log")
        return int(end)

    def trim_log(self, end: int) -> None:
        self._execute("DELETE FROM reading_log WHERE id <= ?", (end,))

    def file(self, label: str, packed: bytes, share: int, edges: list[float], now: float) -> None:
        """Add marks to a stream's blocks, and keep it to its share. `edges` are those of its episodes, sorted."""
        stream = _key(label)
        query = "SELECT id, first, last, written FROM reading_blocks WHERE stream = ? ORDER BY first"
        blocks = list(map(Block._make, self._execute(query, (stream,))))
        if blocks and len(self._marks_in(blocks[-1:])) < BLOCK_MARKS * MARK_SIZE:
            packed += self._take_out([blocks.pop()])
        marks = unpack_marks(packed)
        for start in range(0, len(marks), BLOCK_MARKS):
            blocks.append(self._put(stream, marks[start : start + BLOCK_MARKS], int(now)))
        blocks.sort(key=lambda block: block.first)
        # Merging four at a time writes less, but leaves a small share half empty.
        while len(blocks) > share:
            count = 4 if share >= 16 else 2
            at = _least_missed(blocks, count, edges)
            merging = blocks[at : at + count]
            merged = thin(unpack_marks(self._take_out(merging)), BLOCK_MARKS)
            blocks[at : at + count] = [self._put(stream, merged, max(block.written for block in merging))]

    def _marks_in(self, blocks: list[Block]) -> bytes:
        query = "SELECT marks FROM reading_blocks WHERE id = ?"
        return b"".join(self._execute(query, (block.id,)).fetchone()[0] for block in blocks)

    def _take_out(self, blocks: list[Block]) -> bytes:
        packed = self._marks_in(blocks)
        for block in blocks:
            self._execute("DELETE FROM reading_blocks WHERE id = ?", (block.id,))
        return packed

    def _put(self, stream: int, marks: list[Mark], written: int) -> Block:
        row = (stream, marks[0][0], marks[-1][0], written, pack_marks(marks))
        return Block(
            self._execute("INSERT INTO reading_blocks VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid or 0, *row[1:4]
        )

    def between(self, label: str, start: float, end: float) -> bytes:
        """The marks of each block that reaches into this time."""
        query = "SELECT marks FROM reading_blocks WHERE stream = ? AND first <= ? AND last >= ?"
        return b"".join(marks for (marks,) in self._execute(query, (_key(label), end, start)))

    def latest(self, label: str) -> bytes:
        """The marks of a stream's last two blocks."""
        query = "SELECT marks FROM reading_blocks WHERE stream = ? ORDER BY first DESC LIMIT 2"
        return b"".join(marks for (marks,) in self._execute(query, (_key(label),)))

    def prune(self, written_before: float, most: int) -> int:
        """Delete up to `most` of the blocks that are too old or too many, and return how many."""
        [(count,)] = self._execute("SELECT count(*) FROM reading_blocks")
        surplus = min(most, count - MOST_BLOCKS)
        # Too many are left by streams that have gone, or that have not been filed since their share fell.
        order, before, limit = ("ORDER BY last", math.inf, surplus) if surplus > 0 else ("", written_before, most)
        oldest = f"SELECT id FROM reading_blocks INDEXED BY reading_blocks_by_stream WHERE written < ? {order} LIMIT ?"
        return self._execute(f"DELETE FROM reading_blocks WHERE id IN ({oldest})", (before, limit)).rowcount


def _key(label: str) -> int:
    return int.from_bytes(hashlib.sha256(label.encode()).digest()[:8], signed=True)


def _least_missed(blocks: list[Block], count: int, edges: list[float]) -> int:
    """Where to merge `count` blocks: those that span the least time for their age, and hold no episode's edge."""
    newest = blocks[-1].last

    def loss(at: int) -> float:
        first, last = blocks[at].first, blocks[at + count - 1].last
        is_near = bisect.bisect_left(edges, first) < bisect.bisect_right(edges, last)
        return (last - first) * (NEAR_EPISODE if is_near else 1.0) / math.sqrt(max(1.0, newest - last))

    return min(range(len(blocks) - count + 1), key=loss)
