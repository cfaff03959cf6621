"""Changing the state file all at once or not at all, by working on a copy of it."""

import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from priorwatch.config.load import Config
from priorwatch.daemon.health import Health
from priorwatch.daemon.mqtt.outbox import Outbox
from priorwatch.daemon.state.file import StateError, explained, holds_state, locked, open_state
from priorwatch.daemon.state.ledger import Ledger
from priorwatch.engine.engine import Engine


class StateCopy:
    """The `engine` is as the daemon would start it. What is done to it is lost unless `put_back` is called."""

    def __init__(self, config: Config, copy: Path, database: sqlite3.Connection, ledger: Ledger) -> None:
        self.engine: Engine = ledger.engine
        self._path, self._copy = config.settings.state.resolve(), copy
        self._database = database
        self._ledger = ledger

    def put_back(self) -> None:
        """Write the copy over the state file. SQLite does that in one transaction, and the file keeps its owner."""
        with explained(self._path):
            self._ledger.commit(checkpoint=True)
            if not self._path.exists():
                self._path.touch(self._copy.stat().st_mode)
            with closing(sqlite3.connect(self._path)) as original:
                self._database.backup(original)


@contextmanager
def state_copy(config: Config) -> Iterator[StateCopy]:
    """Keeps the daemon from starting meanwhile. Raises StateError if it is running, or if the file cannot be used."""
    path = config.settings.state.resolve()
    folder = Path(f"{path}.learning")
    copy = folder / path.name
    with locked(path) as witness:
        try:
            shutil.rmtree(folder, ignore_errors=True)  # Left by a run that was killed.
            folder.mkdir(0o700)
            if holds_state(path):
                for suffix in ("", "-wal", ".lock"):
                    if Path(f"{path}{suffix}").exists():
                        shutil.copyfile(f"{path}{suffix}", f"{copy}{suffix}")
            else:
                witness.note(0)
        except OSError as error:
            shutil.rmtree(folder, ignore_errors=True)
            raise StateError(f"{path} cannot be copied to {folder} ({error.strerror})") from None
        try:
            with open_state(copy) as store:
                with explained(path):
                    ledger = Ledger(store, Outbox(Health()), config, time.time())
                yield StateCopy(config, copy, store.database, ledger)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
