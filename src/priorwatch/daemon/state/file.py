"""Opening the state file: one daemon at a time, and only a file that is whole and of a known format."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from priorwatch.daemon.logs import log
from priorwatch.daemon.state import format1
from priorwatch.daemon.state.store import Store
from priorwatch.daemon.state.witness import Witness

APPLICATION_ID = 0x50726957  # "PriW"
FORMAT = 2
PRIVATE = 0o600
"""The journal holds whole payloads, with whatever secrets their other fields have."""

_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE facts (key TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE monitors (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, identity TEXT NOT NULL, removed REAL, UNIQUE (name, identity)
);
CREATE TABLE streams (
    monitor INTEGER NOT NULL, name TEXT NOT NULL, step INTEGER NOT NULL, state BLOB NOT NULL, layouts INTEGER,
    UNIQUE (monitor, name)
);
CREATE TABLE layouts (id INTEGER PRIMARY KEY, layouts BLOB NOT NULL);
CREATE TABLE journal (
    id INTEGER PRIMARY KEY, now REAL NOT NULL, away REAL NOT NULL, messages BLOB NOT NULL, receipts BLOB NOT NULL
);
CREATE TABLE outbox (id INTEGER PRIMARY KEY, messages BLOB NOT NULL);
COMMIT;
"""


class StateError(Exception):
    """The state file cannot be used. The text names the file, the cause and the remedy."""


def damaged(path: Path, cause: object) -> StateError:
    return StateError(f"{path} is corrupt ({cause}): restore a backup, or move it away to start afresh")


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong in loading the state into a StateError."""
    try:
        yield
    except sqlite3.OperationalError as error:
        raise StateError(f"{path} cannot be written ({error})") from None
    except (sqlite3.Error, ValueError) as error:
        raise damaged(path, error) from None


@contextmanager
def locked(path: Path) -> Iterator[Witness]:
    """Keep every other priorwatch away from the file. Raise StateError if one has it."""
    path = path.resolve()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = os.fdopen(os.open(f"{path}.lock", os.O_RDWR | os.O_CREAT, PRIVATE), "r+b")
    except OSError as error:
        raise StateError(f"{path} cannot be written ({error.strerror}): set `state` to a place that can") from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StateError(f"{path} is in use by another priorwatch: stop it, or set another `state`") from None
        yield Witness(lock.fileno())


@contextmanager
def open_state(path: Path) -> Iterator[Store]:
    """Raise StateError if the file cannot be used. An older format is migrated."""
    path = path.resolve()
    with locked(path) as witness:
        is_new = not holds_state(path)
        if is_new:
            witness.note(0)
        _make_private(path)
        with closing(_connect(path, is_new)) as database:
            store = Store(database, witness)
            with explained(path):
                if database.execute("PRAGMA user_version").fetchone() == (1,):
                    format1.migrate(store)
                store.add_broker_tables()
            yield store


def _make_private(path: Path) -> None:
    """SQLite gives the neighbours that it makes the mode of the file itself."""
    try:
        if not path.exists():
            path.touch(PRIVATE)
        for file in (Path(f"{path}{suffix}") for suffix in ("", "-wal", "-shm", ".lock")):
            if file.exists() and file.stat().st_mode & 0o077:
                file.chmod(file.stat().st_mode & PRIVATE)
    except OSError as error:
        log.warning("%s cannot be closed to other users (%s)", error.filename, error.strerror)


def _connect(path: Path, is_new: bool) -> sqlite3.Connection:
    try:
        database = sqlite3.connect(path, isolation_level=None, timeout=0.5)
        database.execute("PRAGMA page_size = 1024")  # A commit writes whole pages, often for one small reading.
        database.execute("PRAGMA fullfsync = ON")  # On macOS, a plain fsync stops at the drive's cache.
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA wal_autocheckpoint = 8000")
        database.execute(f"PRAGMA journal_size_limit = {16 << 20}")
        database.execute("PRAGMA secure_delete = OFF")
        database.execute("PRAGMA cache_size = -512")  # In KiB. Little that is written is read again.
        if is_new:
            database.executescript(_SCHEMA)
    except sqlite3.Error as error:
        raise StateError(f"{path} cannot be written ({error})") from None
    return database


def holds_state(path: Path) -> bool:
    """Look the file over without writing a byte. Raise StateError unless it is whole, empty or absent."""
    if not path.exists():
        return False
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as database:
            [(application,)] = database.execute("PRAGMA application_id")
            [(version,)] = database.execute("PRAGMA user_version")
            [(tables,)] = database.execute("SELECT count(*) FROM sqlite_master")
            if not (application or version or tables):
                return False
            if application != APPLICATION_ID:
                raise StateError(f"{path} is not a priorwatch state file: set `state` to another path")
            if version > FORMAT:
                raise StateError(f"{path} is from a newer priorwatch (format {version}, not {FORMAT}): upgrade")
            [(verdict,)] = database.execute("PRAGMA quick_check(1)")
    except sqlite3.Error as error:
        if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            raise damaged(path, error) from None
        raise StateError(f"{path} cannot be opened ({error}): check its owner, and the room on its disk") from None
    if verdict != "ok":
        raise damaged(path, verdict.splitlines()[-1])
    return True
