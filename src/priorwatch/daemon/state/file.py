"""Opening the state file: one daemon at a time, and only a file that is whole and of a known format."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from priorwatch.daemon.history import tables
from priorwatch.daemon.logs import log
from priorwatch.daemon.state import format1, format2
from priorwatch.daemon.state.store import Store
from priorwatch.daemon.state.witness import NO_WITNESS, Witness

APPLICATION_ID = 0x50726957  # "PriW"
FORMAT = 3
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
{";".join(tables.SCHEMA)};
COMMIT;
"""

# `receipts` are those that have left the journal, by their running count. `cleared` has the retained topics that we
# have cleared. `shelves` has the part of each stream that seldom changes.
_ADDED_TABLES = """
CREATE TABLE IF NOT EXISTS receipts (count INTEGER PRIMARY KEY, receipts BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS cleared (topic TEXT PRIMARY KEY, time REAL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS shelves (
    monitor INTEGER NOT NULL, name TEXT NOT NULL, content BLOB NOT NULL, UNIQUE (monitor, name)
);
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
                _migrate(store)
            yield store


@contextmanager
def view_state(path: Path) -> Iterator[Store]:
    """The state as of one moment, which a daemon may go on from. An older format is migrated in a copy.

    Raise StateError if the file cannot be read.
    """
    if not path.exists():
        raise StateError(f"{path} does not exist: the daemon has not run with this `state`")
    try:
        with ExitStack() as stack:
            uri = f"{path.resolve().as_uri()}?mode=ro"
            database = stack.enter_context(closing(sqlite3.connect(uri, uri=True, isolation_level=None)))
            version = _format_of(database, path)
            if (
                version < FORMAT
                or not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'shelves'").fetchone()
            ):
                copy = stack.enter_context(closing(sqlite3.connect("", isolation_level=None)))
                database.backup(copy)
                database = copy
                copy.executescript("" if version else _SCHEMA)
            store = Store(database, NO_WITNESS)
            _migrate(store)
            database.execute("BEGIN")
            yield store
    except sqlite3.OperationalError as error:
        raise StateError(f"{path} cannot be read ({error}): run this as the daemon's user") from None
    except (sqlite3.Error, ValueError) as error:
        raise damaged(path, error) from None


def _migrate(store: Store) -> None:
    for version, migrate in ((1, format1.migrate), (2, format2.migrate)):
        if store.database.execute("PRAGMA user_version").fetchone() == (version,):
            migrate(store)
    store.database.executescript(_ADDED_TABLES)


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
        database.execute(f"PRAGMA page_size = {tables.PAGE_SIZE}")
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
            if not _format_of(database, path):
                return False
            [(verdict,)] = database.execute("PRAGMA quick_check(1)")
    except sqlite3.Error as error:
        if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            raise damaged(path, error) from None
        raise StateError(f"{path} cannot be opened ({error}): check its owner, and the room on its disk") from None
    if verdict != "ok":
        raise damaged(path, verdict.splitlines()[-1])
    return True


def _format_of(database: sqlite3.Connection, path: Path) -> int:
    """0 if the file is empty. Raise StateError if it is not ours, or is too new."""
    [(application,)] = database.execute("PRAGMA application_id")
    [(version,)] = database.execute("PRAGMA user_version")
    [(entries,)] = database.execute("SELECT count(*) FROM sqlite_master")
    if (application or version or entries) and application != APPLICATION_ID:
        raise StateError(f"{path} is not a priorwatch state file: set `state` to another path")
    if version > FORMAT:
        raise StateError(f"{path} is from a newer priorwatch (format {version}, not {FORMAT}): upgrade")
    return int(version)
