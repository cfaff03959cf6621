"""Saving the streams a slice at a time, so that many of them never hold up the readings."""

import time

from priorwatch.daemon.history.digests import DigestLog
from priorwatch.daemon.state.store import Store
from priorwatch.engine.engine import Engine

AT_ONCE = 64
"""Streams that are saved between two looks at the clock."""


class Checkpoint:
    """Saves each stream that had changed by one step of the journal. Once all are saved, the steps up to it can go.

    The journal no longer brings back the readings of a saved stream, so those go into the `digests` with it.
    It takes over whatever an `unfinished` one has left to do.
    """

    def __init__(self, engine: Engine, digests: DigestLog, unfinished: "Checkpoint | None" = None) -> None:
        self._engine = engine
        self._digests = digests
        left = dict.fromkeys(reversed(unfinished._left)) if unfinished else {}
        self._left: list[str] = list(reversed(left | engine.take_changes()))
        self._shared = engine.saved()  # As of the step from which the journal will be played.
        self._start = 0
        # What the open transaction has done.
        self._step = 0
        self._written: list[str] = []

    def write(self, store: Store, step: int, seconds: float) -> bool:
        """Within the transaction of this step, save for about this long. Return whether that was the last slice."""
        self._step, self._written = step, []
        if not self._start:
            store.enrol(self._engine)
        deadline, has_deleted = time.perf_counter() + seconds, False
        while labels := self._next_few():
            has_deleted |= self._save(store, labels)
            self._written += labels
            if time.perf_counter() > deadline:
                break
        # Nothing would tell the journal to pass over a stream that is deleted, so it must pass over all readings.
        self._digests.write(step, self._engine.zone, None if has_deleted else self._written)
        finished = len(self._written) == len(self._left)
        if finished:
            store.trim_journal(self._start or step)
            store.set_fact("engine", self._shared)
        return finished

    def _next_few(self) -> list[str]:
        end = len(self._left) - len(self._written)
        return self._left[max(end - AT_ONCE, 0) : end][::-1]

    def _save(self, store: Store, labels: list[str]) -> bool:
        """Return whether any of these streams was gone."""
        streams = []
        for label in labels:
            if stream := self._engine.find(label):
                streams.append(stream)
            else:
                monitor, _slash, name = label.partition("/")
                store.delete_stream(self._engine.monitors[monitor].rule, name)
        store.save_streams(streams, self._step)
        return len(streams) < len(labels)

    def committed(self) -> None:
        self._digests.committed()
        self._start = self._start or self._step
        del self._left[len(self._left) - len(self._written) :]
