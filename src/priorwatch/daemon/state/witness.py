"""Noticing that the state file has lost its last commits."""

import contextlib
import os

from priorwatch.daemon.state.packing import seal, unseal


class Witness:
    """Keeps the number of the last committed step in another file.

    SQLite drops the commits from a damaged place in its `-wal` file onwards, and says nothing. The witness is
    written after each commit and is never flushed, so it may be behind the state but is never ahead of a whole one.
    """

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def last_step(self) -> int:
        try:
            return int.from_bytes(unseal(os.pread(self._descriptor, 12, 0)))
        except ValueError:
            return 0

    def note(self, step: int) -> None:
        with contextlib.suppress(OSError):  # The commit stands, and the next one reports a full disk.
            os.pwrite(self._descriptor, seal(step.to_bytes(8)), 0)


NO_WITNESS = Witness(-1)
"""For a state that is only looked at. It notes nothing."""
