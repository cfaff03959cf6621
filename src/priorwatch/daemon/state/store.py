"""The tables of the state file."""

import hashlib
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, NamedTuple

import msgspec

from priorwatch.core.state import BadState, Layouts, Reader, Saved, Writer
from priorwatch.daemon.state.packing import pack_integers, pack_messages, seal, unpack_integers, unpack_messages, unseal
from priorwatch.daemon.state.witness import Witness
from priorwatch.engine.engine import Engine
from priorwatch.engine.messages import Message
from priorwatch.engine.rule import Rule
from priorwatch.engine.watched import WatchedStream

KEEP_REMOVED = 30 * 86400.0
"""On the listening clock, so that a machine's wrong date deletes nothing."""

KEEP_CLEARED = 7 * 86400.0
KEEP_RECEIPTS = 500_000
"""A broker that is killed repeats what it had queued at its last save, which may be long ago."""

RECEIPTS_A_ROW = 4096

_MONITOR = "(SELECT id FROM monitors WHERE name = ? AND identity = ?)"
_NOTHING = seal(b"")


class Step(NamedTuple):
    """A row of the journal: how the clock stood after one batch, and what the engine was given in it."""

    now: float
    away: float
    messages: list[Message]
    receipts: Collection[int]


class SavedStream(NamedTuple):
    name: str
    step: int
    """The last step of the journal that it includes."""
    removed: float | None
    """When its monitor left the config, if it did."""
    reader: Reader
    blob: bytes
    shelves: bytes

    def state(self) -> Saved:
        return self.reader.read(self.blob, self.shelves)


class Store:
    def __init__(self, database: sqlite3.Connection, witness: Witness) -> None:
        self.database = database
        self._witness = witness
        self._added_step = 0  # By the open transaction.
        self._writer = Writer()
        self._readers: dict[int, Reader] = {}
        self._synced: bool | None = None

    @contextmanager
    def transaction(self, synced: bool = True) -> Iterator[None]:
        """All or nothing. It outlives a crash of the process; if `synced`, a power cut too."""
        if synced != self._synced:
            self.database.execute(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
            self._synced = synced
        self.database.execute("BEGIN IMMEDIATE")
        self._added_step = 0
        with self.database:
            yield
        if self._added_step:
            self._witness.note(self._added_step)

    def has_lost_commits(self) -> bool:
        """Whether the file is older than it once was."""
        [(last,)] = self.database.execute("SELECT max(id) FROM journal")
        return self._witness.last_step() > (last or 0)

    def fact(self, key: str) -> Any:
        row = self.database.execute("SELECT value FROM facts WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def set_fact(self, key: str, value: object) -> None:
        self.database.execute("REPLACE INTO facts VALUES (?, ?)", (key, value))

    def journal(self) -> Iterator[tuple[int, Step]]:
        for number, now, away, messages, receipts in self.database.execute("SELECT * FROM journal ORDER BY id"):
            yield number, Step(now, away, unpack_messages(messages), unpack_integers(receipts))

    def add_step(self, step: Step) -> tuple[int, int]:
        """Return its number, and its size in bytes."""
        messages, receipts = pack_messages(step.messages), pack_integers(step.receipts)
        row = (step.now, step.away, messages, receipts)
        self._added_step = self.database.execute("INSERT INTO journal VALUES (NULL, ?, ?, ?, ?)", row).lastrowid or 0
        return self._added_step, len(messages) + len(receipts)

    def trim_journal(self, step: int) -> None:
        """Make this step the first, with no messages: it only gives the clock to start from."""
        execute = self.database.execute
        leaving = self._joined("SELECT receipts FROM journal WHERE id <= ? ORDER BY id", step)
        while receipts := list(islice(leaving, RECEIPTS_A_ROW)):
            [(count,)] = execute("SELECT coalesce(max(count), 0) + ? FROM receipts", (len(receipts),))
            execute("INSERT INTO receipts VALUES (?, ?)", (count, pack_integers(receipts)))
            execute("DELETE FROM receipts WHERE count <= ?", (count - KEEP_RECEIPTS,))
        execute("DELETE FROM journal WHERE id < ?", (step,))
        emptied = pack_messages([]), pack_integers([]), step
        execute("UPDATE journal SET messages = ?, receipts = ? WHERE id = ?", emptied)

    def receipts(self, at_least: int = KEEP_RECEIPTS) -> list[int]:
        """The latest, in order."""
        older = "SELECT receipts FROM receipts WHERE count > (SELECT max(count) FROM receipts) - ? ORDER BY count"
        return [*self._joined(older, at_least), *self._joined("SELECT receipts FROM journal ORDER BY id")]

    def forget_receipts(self) -> None:
        self.database.execute("DELETE FROM receipts")
        self.database.execute("UPDATE journal SET receipts = ?", (pack_integers([]),))

    def _joined(self, query: str, *values: int) -> Iterator[int]:
        return chain.from_iterable(unpack_integers(blob) for (blob,) in self.database.execute(query, values))

    def cleared(self, now: float) -> list[str]:
        query = "SELECT topic FROM cleared WHERE time > ?"
        return [topic for (topic,) in self.database.execute(query, (now - KEEP_CLEARED,))]

    def add_cleared(self, topics: list[str], now: float) -> None:
        self.database.execute("DELETE FROM cleared WHERE time <= ?", (now - KEEP_CLEARED,))
        self.database.executemany("REPLACE INTO cleared VALUES (?, ?)", [(topic, now) for topic in topics])

    def outbox(self) -> Iterator[tuple[int, list[Message]]]:
        for row, messages in self.database.execute("SELECT id, messages FROM outbox ORDER BY id"):
            yield row, unpack_messages(messages)

    def add_to_outbox(self, row: int, messages: list[Message]) -> None:
        self.database.execute("INSERT INTO outbox VALUES (?, ?)", (row, pack_messages(messages)))

    def rewrite_outbox(self, first_row: int, last_row: int, messages: list[Message]) -> None:
        self.database.execute("DELETE FROM outbox WHERE id BETWEEN ? AND ?", (first_row, last_row))
        if messages:
            self.add_to_outbox(last_row, messages)

    def trim_outbox(self, delivered: int) -> None:
        self.database.execute("DELETE FROM outbox WHERE id <= ?", (delivered,))

    def streams(self, rule: Rule, name: str | None = None) -> Iterator[SavedStream]:
        """The streams that a monitor with this name and identity had when it last ran, or the one with this `name`."""
        which, key = ("", ()) if name is None else (" AND name = ?", (name,))
        query = (  # Only the row ids are sorted. Sorting the rows would copy every stream to a temporary file.
            "SELECT streams.name, step, removed, layouts, state, content "
            "FROM streams LEFT JOIN shelves USING (monitor, name) CROSS JOIN monitors ON streams.monitor = id "
            f"WHERE streams.rowid IN (SELECT rowid FROM streams WHERE monitor = {_MONITOR}{which}) "
            "ORDER BY streams.rowid"
        )
        rows = self.database.execute(query, (rule.name, rule.identity, *key))
        for found, step, removed, layouts, state, shelves in rows:
            yield SavedStream(found, step, removed, self._reader(layouts), unseal(state), unseal(shelves or _NOTHING))

    def _reader(self, key: int) -> Reader:
        if key not in self._readers:
            row = self.database.execute("SELECT layouts FROM layouts WHERE id = ?", (key,)).fetchone()
            if row is None:
                raise BadState("the names of a stream's fields are missing")
            self._readers[key] = Reader(msgspec.msgpack.decode(unseal(row[0]), type=Layouts))
        return self._readers[key]

    def add_layouts(self, layouts: Layouts) -> int:
        """Return the key by which the rows of streams refer to them."""
        packed = seal(msgspec.msgpack.encode(layouts))
        key = int.from_bytes(hashlib.sha256(packed).digest()[:7])
        self.database.execute("INSERT OR IGNORE INTO layouts VALUES (?, ?)", (key, packed))
        return key

    def enrol(self, engine: Engine) -> None:
        """Record which monitors there are now. Delete those that are long gone."""
        execute, now = self.database.execute, engine.clock.now
        execute("UPDATE monitors SET removed = ? WHERE removed IS NULL", (now,))
        for monitor in engine.monitors.values():
            key = (monitor.rule.name, monitor.rule.identity)
            execute("INSERT OR IGNORE INTO monitors VALUES (NULL, ?, ?, NULL)", key)
            execute(f"UPDATE monitors SET removed = NULL WHERE id = {_MONITOR}", key)
        cutoff = (now - KEEP_REMOVED,)
        for table in ("streams", "shelves"):
            execute(f"DELETE FROM {table} WHERE monitor IN (SELECT id FROM monitors WHERE removed < ?)", cutoff)
        execute("DELETE FROM monitors WHERE removed < ?", cutoff)

    def save_streams(self, streams: Iterable[WatchedStream], step: int) -> None:
        """What is on a stream's shelves changes about once an hour, so it has a row of its own that is left alone."""
        rows, shelves = [], []
        for stream in streams:
            key = stream.rule.name, stream.rule.identity, stream.id.name
            state, content = self._writer.dump_apart(stream)
            rows.append((*key, step, seal(state)))
            if content:
                shelves.append((*key, seal(content)))
        if rows:
            self.database.executemany(
                f"INSERT INTO streams VALUES ({_MONITOR}, ?, ?, ?, {self.add_layouts(self._writer.layouts)}) "
                "ON CONFLICT (monitor, name) DO UPDATE "
                "SET step = excluded.step, state = excluded.state, layouts = excluded.layouts",
                rows,
            )
            self.database.executemany(
                f"INSERT INTO shelves VALUES ({_MONITOR}, ?, ?) ON CONFLICT (monitor, name) "
                "DO UPDATE SET content = excluded.content WHERE content != excluded.content",
                shelves,
            )

    def delete_stream(self, rule: Rule, name: str) -> None:
        key = rule.name, rule.identity, name
        for table in ("streams", "shelves"):
            self.database.execute(f"DELETE FROM {table} WHERE monitor = {_MONITOR} AND name = ?", key)
