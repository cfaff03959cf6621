"""A checkpoint taken a slice at a time, so that many streams never hold up the readings."""

import time
from collections.abc import Iterator

from priorwatch.daemon.state.store import Store
from priorwatch.engine.engine import Engine
from priorwatch.engine.watched import WatchedStream


class Sweep:
    """Saves each stream that had changed by one step of the journal. Once all are saved, the steps up to it can go."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._left = [watch for watch in engine.streams() if watch.unsaved][::-1]
        self._start = 0
        # What the open transaction has done.
        self._step = 0
        self._written = 0

    def write(self, store: Store, step: int, seconds: float) -> bool:
        """Within the transaction of this step, save for about this long. Return whether that was the last slice."""
        self._step, self._written = step, 0
        if not self._start:
            store.enrol(self._engine)
        store.save_streams(self._slice(time.perf_counter() + seconds), step)
        finished = self._written == len(self._left)
        if finished:
            store.trim_journal(self._start or step)
        return finished

    def _slice(self, deadline: float) -> Iterator[WatchedStream]:
        for watch in reversed(self._left):
            self._written += 1
            if self._engine.monitors[watch.rule.name].streams.get(watch.name) is watch:  # Else since forgotten.
                yield watch
            if time.perf_counter() > deadline:
                return

    def committed(self) -> None:
        if not self._start:
            self._start = self._step
            for monitor in self._engine.monitors.values():
                monitor.forgotten.clear()
        for _ in range(self._written):
            self._left.pop().unsaved = False
