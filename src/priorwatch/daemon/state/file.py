"""Opening the state file: one daemon at a time, and only a file that is whole and of a known format."""

import fcntl
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from priorwatch.daemon.state import format1
from priorwatch.daemon.state.store import Store

APPLICATION_ID = 0x50726957  # "PriW"
FORMAT = 2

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
def open_state(path: Path) -> Iterator[Store]:
    """Raise StateError if the file cannot be used. An older format is migrated."""
    path = path.resolve()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = Path(f"{path}.lock").open("ab")  # noqa: SIM115
    except OSError as error:
        raise StateError(f"{path} cannot be written ({error.strerror}): set `state` to a place that can") from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StateError(f"{path} is in use by another priorwatch: stop it, or set another `state`") from None
        with closing(_connect(path, is_new=not path.exists() or _is_empty_or_raise(path))) as database:
            store = Store(database)
            with explained(path):
                if database.execute("PRAGMA user_version").fetchone() == (1,):
                    format1.migrate(store)
            yield store


def _connect(path: Path, is_new: bool) -> sqlite3.Connection:
    try:
        database = sqlite3.connect(path, isolation_level=None, timeout=0.5)
        database.execute("PRAGMA page_size = 1024")  # A commit writes whole pages, often for one small reading.
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA wal_autocheckpoint = 8000")
        database.execute(f"PRAGMA journal_size_limit = {16 << 20}")
        database.execute("PRAGMA secure_delete = OFF")
        if is_new:
            database.executescript(_SCHEMA)
    except sqlite3.Error as error:
        raise StateError(f"{path} cannot be written ({error})") from None
    return database


def _is_empty_or_raise(path: Path) -> bool:
    """Look the file over without writing a byte."""
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as database:
            [(application,)] = database.execute("PRAGMA application_id")
            [(version,)] = database.execute("PRAGMA user_version")
            [(tables,)] = database.execute("SELECT count(*) FROM sqlite_master")
            if not (application or version or tables):
                return True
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
    return False
