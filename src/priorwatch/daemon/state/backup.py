"""Copying the state file while a daemon may be writing to it."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from priorwatch.daemon.state.file import StateError, holds_state


def back_up(state: Path, target: Path) -> None:
    """Write a copy that only its owner can read. If it fails or is interrupted, nothing is left behind."""
    state = state.resolve()
    if not holds_state(state):
        raise StateError(f"{state} holds no state yet: check `state` and PRIORWATCH_STATE")
    try:
        with (
            tempfile.TemporaryDirectory(dir=target.absolute().parent) as folder,
            closing(sqlite3.connect(f"{state.as_uri()}?mode=rw", uri=True)) as database,
        ):
            copy = Path(folder, "copy")
            copy.touch(0o600)
            database.execute("VACUUM INTO ?", (str(copy),))
            with copy.open("rb") as written:
                os.fsync(written.fileno())
            copy.replace(target)
    except OSError as error:
        raise StateError(f"{target} cannot be written ({error.strerror})") from None
    except sqlite3.Error as error:
        raise StateError(f"{state} cannot be copied to {target} ({error})") from None
