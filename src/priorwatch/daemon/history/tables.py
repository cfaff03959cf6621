"""The tables of history, and how much of the state file each may fill."""

import hashlib

# `ended` and `written` are on the listening clock, so that a machine's wrong date deletes nothing.
# `noticed` and `noticed_end` are on the daemon's clock, and the other times may be on a sensor's.
SCHEMA = (
    """CREATE TABLE episodes (
        id INTEGER PRIMARY KEY, monitor TEXT NOT NULL, stream TEXT NOT NULL, state TEXT NOT NULL, began REAL NOT NULL,
        start REAL NOT NULL, end REAL, noticed REAL NOT NULL, noticed_end REAL, ended REAL, reason TEXT NOT NULL,
        severity TEXT NOT NULL, message TEXT NOT NULL, extreme REAL, quantity TEXT NOT NULL, unit TEXT NOT NULL,
        acknowledged_by TEXT, acknowledged_at REAL, note TEXT NOT NULL
    )""",
    "CREATE INDEX episodes_by_stream ON episodes (monitor, stream, end)",
    # `step` is the last step of the journal whose readings are filed, and `size` the bytes that its blocks take.
    """CREATE TABLE recorded_streams (
        key INTEGER PRIMARY KEY, label TEXT NOT NULL, step INTEGER NOT NULL, written INTEGER NOT NULL,
        readings INTEGER NOT NULL, size INTEGER NOT NULL
    )""",
    """CREATE TABLE IF NOT EXISTS reading_blocks (
        id INTEGER PRIMARY KEY, stream INTEGER NOT NULL, first REAL NOT NULL, last REAL NOT NULL,
        written INTEGER NOT NULL, marks BLOB NOT NULL
    )""",
    "CREATE INDEX IF NOT EXISTS reading_blocks_by_stream ON reading_blocks (stream, first, last, written)",
    """CREATE TABLE days (
        id INTEGER PRIMARY KEY, stream INTEGER NOT NULL, day INTEGER NOT NULL, written INTEGER NOT NULL,
        stretches BLOB NOT NULL, UNIQUE (stream, day)
    )""",
    "CREATE TABLE digests (step INTEGER NOT NULL, digests BLOB NOT NULL)",
)

TABLES = ("episodes", "recorded_streams", "reading_blocks", "days", "digests")

PAGE_SIZE = 1024
"""Of the state file. A commit writes whole pages, often for one small reading."""


def key_of(label: str) -> int:
    """The number by which the tables know a stream."""
    return int.from_bytes(hashlib.sha256(label.encode()).digest()[:8], signed=True)


def size_on_disk(row: str, in_index: str) -> str:
    """SQL for the most that a row takes of the file, given SQL for its own bytes and for those of its index entry.

    Rows are not split unless they are larger than a page, and an index's pages may be a third empty.
    """
    room = PAGE_SIZE - 35
    in_table = f"iif(({row}) <= {room}, {PAGE_SIZE} / ({room} / ({row})), {PAGE_SIZE} * (1 + ({row}) / {room}))"
    return f"({in_table} + ({in_index}) * 3 / 2)"
