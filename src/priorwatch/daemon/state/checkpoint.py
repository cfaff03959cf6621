"""Saving the streams a slice at a time, so that many of them never hold up the readings."""

import time
from collections.abc import Iterator

from priorwatch.daemon.state.store import Store
from priorwatch.engine.engine import Engine
from priorwatch.engine.watched import WatchedStream

AT_ONCE = 32
"""Streams that are saved between two looks at the clock."""


class Checkpoint:
    """Saves each stream that had changed by one step of the journal. Once all are saved, the steps up to it can go.

    It takes over whatever an `unfinished` one has left to do.
    """

    def __init__(self, engine: Engine, unfinished: "Checkpoint | None" = None) -> None:
        self._engine = engine
        left = dict.fromkeys(reversed(unfinished._left)) if unfinished else {}
        self._left: list[str] = list(reversed(left | engine.take_changes()))
        self._shared = engine.saved()  # As of the step from which the journal will be played.
        self._start = 0
        # What the open transaction has done.
        self._step = 0
        self._written = 0

    def write(self, store: Store, step: int, seconds: float) -> bool:
        """Within the transaction of this step, save for about this long. Return whether that was the last slice."""
        self._step, self._written = step, 0
        if not self._start:
            store.enrol(self._engine)
        deadline = time.perf_counter() + seconds
        while self._written < len(self._left):
            store.save_streams(self._next_few(store), step)
            if time.perf_counter() > deadline:
                break
        finished = self._written == len(self._left)
        if finished:
            store.trim_journal(self._start or step)
            store.set_fact("engine", self._shared)
        return finished

    def _next_few(self, store: Store) -> Iterator[WatchedStream]:
        for _ in range(min(AT_ONCE, len(self._left) - self._written)):
            self._written += 1
            label = self._left[-self._written]
            if stream := self._engine.find(label):
                yield stream
            else:
                monitor, _slash, name = label.partition("/")
                store.delete_stream(self._engine.monitors[monitor].rule, name)

    def committed(self) -> None:
        self._start = self._start or self._step
        del self._left[len(self._left) - self._written :]
