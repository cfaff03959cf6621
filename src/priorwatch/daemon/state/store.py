"""The tables of the state file."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from priorwatch.core.tape import Tape
from priorwatch.daemon.state.packing import pack_integers, pack_messages, seal, unpack_integers, unpack_messages, unseal
from priorwatch.engine.engine import Engine
from priorwatch.engine.messages import Message
from priorwatch.engine.rule import Rule
from priorwatch.engine.watched import WatchedStream

KEEP_REMOVED = 30 * 86400.0
"""On the listening clock, so that a machine's wrong date deletes nothing."""

_MONITOR = "(SELECT id FROM monitors WHERE name = ? AND identity = ?)"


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
    state: bytes


class Store:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._synced: bool | None = None

    @contextmanager
    def transaction(self, synced: bool = True) -> Iterator[None]:
        """All or nothing. It outlives a crash of the process; if `synced`, a power cut too."""
        if synced != self._synced:
            self._database.execute(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
            self._synced = synced
        self._database.execute("BEGIN IMMEDIATE")
        with self._database:
            yield

    def fact(self, key: str) -> Any:
        row = self._database.execute("SELECT value FROM facts WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def set_fact(self, key: str, value: object) -> None:
        self._database.execute("REPLACE INTO facts VALUES (?, ?)", (key, value))

    def journal(self) -> Iterator[tuple[int, Step]]:
        for number, now, away, messages, receipts in self._database.execute("SELECT * FROM journal ORDER BY id"):
            yield number, Step(now, away, unpack_messages(messages), unpack_integers(receipts))

    def add_step(self, step: Step) -> tuple[int, int]:
        """Return its number, and its size in bytes."""
        messages, receipts = pack_messages(step.messages), pack_integers(step.receipts)
        row = (step.now, step.away, messages, receipts)
        number = self._database.execute("INSERT INTO journal VALUES (NULL, ?, ?, ?, ?)", row).lastrowid
        return number or 0, len(messages) + len(receipts)

    def trim_journal(self, step: int) -> None:
        """Make this step the first, with no messages: it only gives the clock to start from."""
        self._database.execute("DELETE FROM journal WHERE id < ?", (step,))
        self._database.execute("UPDATE journal SET messages = ? WHERE id = ?", (pack_messages([]), step))

    def outbox(self) -> Iterator[tuple[int, list[Message]]]:
        for row, messages in self._database.execute("SELECT id, messages FROM outbox ORDER BY id"):
            yield row, unpack_messages(messages)

    def add_to_outbox(self, row: int, messages: list[Message]) -> None:
        self._database.execute("INSERT INTO outbox VALUES (?, ?)", (row, pack_messages(messages)))

    def trim_outbox(self, delivered: int) -> None:
        self._database.execute("DELETE FROM outbox WHERE id <= ?", (delivered,))

    def streams(self, rule: Rule, name: str | None = None) -> Iterator[SavedStream]:
        """What a monitor with this name and identity had when it last ran: all its streams, or one."""
        query = (
            "SELECT streams.name, step, removed, state FROM monitors JOIN streams ON monitor = id "
            "WHERE monitors.name = ? AND identity = ? "
        )
        query += "ORDER BY streams.rowid" if name is None else "AND streams.name = ?"
        key = (rule.name, rule.identity) if name is None else (rule.name, rule.identity, name)
        for found, step, removed, state in self._database.execute(query, key):
            yield SavedStream(found, step, removed, unseal(state))

    def enrol(self, engine: Engine) -> None:
        """Record which monitors there are now. Delete forgotten streams, and those of monitors long gone."""
        execute, now = self._database.execute, engine.clock.now
        execute("UPDATE monitors SET removed = ? WHERE removed IS NULL", (now,))
        for monitor in engine.monitors.values():
            key = (monitor.rule.name, monitor.rule.identity)
            execute("INSERT OR IGNORE INTO monitors VALUES (NULL, ?, ?, NULL)", key)
            execute(f"UPDATE monitors SET removed = NULL WHERE id = {_MONITOR}", key)
            for name in monitor.forgotten:
                execute(f"DELETE FROM streams WHERE monitor = {_MONITOR} AND name = ?", (*key, name))
        cutoff = (now - KEEP_REMOVED,)
        execute("DELETE FROM streams WHERE monitor IN (SELECT id FROM monitors WHERE removed < ?)", cutoff)
        execute("DELETE FROM monitors WHERE removed < ?", cutoff)

    def save_streams(self, watches: Iterable[WatchedStream], step: int) -> None:
        self._database.executemany(
            f"INSERT INTO streams VALUES ({_MONITOR}, ?, ?, ?) "
            "ON CONFLICT (monitor, name) DO UPDATE SET step = excluded.step, state = excluded.state",
            ((watch.rule.name, watch.rule.identity, watch.name, step, _saved(watch)) for watch in watches),
        )


def _saved(watch: WatchedStream) -> bytes:
    tape = Tape()
    watch.persist(tape)
    return seal(tape.to_bytes())
