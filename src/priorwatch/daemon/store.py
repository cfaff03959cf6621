"""The tables of the state file."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from priorwatch.core.tape import Tape
from priorwatch.daemon.packing import pack_integers, pack_messages, seal, unpack_integers, unpack_messages, unseal
from priorwatch.engine.engine import Engine
from priorwatch.engine.messages import Message
from priorwatch.engine.watch import Watch

KEEP_REMOVED = 30 * 86400.0
"""On the listening clock, so that a machine's wrong date deletes nothing."""


class Step(NamedTuple):
    """A row of the journal: what the engine was given in one batch, and how its clock stood."""

    away: float
    until: float
    messages: list[Message]
    receipts: Collection[int]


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

    def journal(self) -> Iterator[Step]:
        for away, until, messages, receipts in self._database.execute(
            "SELECT away, until, messages, receipts FROM journal ORDER BY id"
        ):
            yield Step(away, until, unpack_messages(messages), unpack_integers(receipts))

    def add_step(self, step: Step) -> int:
        """Return its size in bytes."""
        messages = pack_messages(step.messages)
        row = (step.away, step.until, messages, pack_integers(step.receipts))
        self._database.execute("INSERT INTO journal VALUES (NULL, ?, ?, ?, ?)", row)
        return len(messages) + 8 * len(step.receipts)

    def clear_journal(self) -> None:
        self._database.execute("DELETE FROM journal")

    def outbox(self) -> Iterator[tuple[int, list[Message]]]:
        for row, messages in self._database.execute("SELECT id, messages FROM outbox ORDER BY id"):
            yield row, unpack_messages(messages)

    def add_to_outbox(self, row: int, messages: list[Message]) -> None:
        self._database.execute("INSERT INTO outbox VALUES (?, ?)", (row, pack_messages(messages)))

    def trim_outbox(self, delivered: int) -> None:
        self._database.execute("DELETE FROM outbox WHERE id <= ?", (delivered,))

    def load_streams(self, engine: Engine) -> None:
        """Give each monitor the streams that it had when it last ran with the same identity."""
        for monitor in engine.monitors.values():
            for name, state, used in self._database.execute(
                "SELECT streams.name, state, used FROM monitors JOIN streams ON monitor = id "
                "WHERE monitors.name = ? AND identity = ? ORDER BY streams.rowid",
                (monitor.rule.name, monitor.rule.identity),
            ):
                monitor.restore(name, unseal(state), paused=engine.clock.now - used)

    def save_streams(self, engine: Engine) -> None:
        """Write the streams that have changed, and delete those of monitors long gone."""
        database, clock = self._database, engine.clock
        for monitor in engine.monitors.values():
            key = (monitor.rule.name, monitor.rule.identity)
            database.execute(
                "INSERT INTO monitors VALUES (NULL, ?, ?, ?) "
                "ON CONFLICT (name, identity) DO UPDATE SET used = excluded.used",
                (*key, clock.now),
            )
            [(number,)] = database.execute("SELECT id FROM monitors WHERE name = ? AND identity = ?", key)
            database.executemany(
                "DELETE FROM streams WHERE monitor = ? AND name = ?", ((number, name) for name in monitor.forgotten)
            )
            database.executemany(
                "INSERT INTO streams VALUES (?, ?, ?) ON CONFLICT (monitor, name) DO UPDATE SET state = excluded.state",
                ((number, name, _saved(watch)) for name, watch in monitor.watches.items() if watch.unsaved),
            )
        cutoff = (clock.now - KEEP_REMOVED,)
        database.execute("DELETE FROM streams WHERE monitor IN (SELECT id FROM monitors WHERE used < ?)", cutoff)
        database.execute("DELETE FROM monitors WHERE used < ?", cutoff)


def _saved(watch: Watch) -> bytes:
    tape = Tape()
    watch.persist(tape)
    return seal(tape.to_bytes())
