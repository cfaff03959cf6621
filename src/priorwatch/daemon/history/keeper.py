"""History at work in the daemon. Episodes are saved with the alarms; readings are saved between commits."""

import asyncio
import contextlib
import math
import sqlite3
import time

from priorwatch.daemon.clock import steady
from priorwatch.daemon.history import episodes, readings
from priorwatch.daemon.history.episodes import Episodes
from priorwatch.daemon.history.readings import BLOCK_MARKS, Readings, share_of
from priorwatch.daemon.service import Service
from priorwatch.daemon.state.store import Store
from priorwatch.engine.events import Event
from priorwatch.engine.output.marks import Mark, thin, unpack_marks
from priorwatch.engine.output.sieve import Sieve

LOG_EVERY = 10.0
LOG_AFTER_COMMITS = 150
"""Writing to the log costs about as much as a commit, so it waits for this many. An episode's edge does not wait."""

LONGEST_UNLOGGED = 3600.0
MOST_HELD = 400_000
"""Marks in memory, 10 MB, at which they are filed."""

FILE_EVERY = 7 * 86400.0
PRUNE_EVERY = 3600.0
PRUNE_AT_ONCE = 2000
SLICE = 0.01
MOST_EDGES = 200


class History:
    def __init__(self, service: Service, store: Store) -> None:
        self.episodes = Episodes(store.database)
        self.keep = 0.0
        """For how long things are kept. While it is 0, nothing is."""
        self._service = service
        self._store = store
        self._readings = Readings(store.database)
        self._sieve = Sieve()
        self._commits = 0
        self._connections = 0
        self._stale = True
        self._logged = self._filed = steady()
        self._pruned = -math.inf
        self._configure()
        for label, marks in self._readings.logged():
            self._sieve.restore(label, marks)
        service.recorders.append(self._record)
        service.consumers.append(self._take)
        service.after_reload.append(self._reloaded)

    def marks(self, label: str, start: float, end: float, most: int) -> list[Mark]:
        """At most so many of a stream's readings from this time, with their extremes."""
        start = max(start, self.oldest())
        return thin(
            unpack_marks(self._readings.between(label, start, end) + self._sieve.marks(label), start, end), most
        )

    def latest_marks(self, label: str, end: float) -> list[Mark]:
        """The last few of a stream's readings up to this time."""
        marks = unpack_marks(self._readings.latest(label) + self._sieve.marks(label), self.oldest(), end)
        return marks[-2 * BLOCK_MARKS :]

    def oldest(self) -> float:
        """The wall time before which nothing is shown."""
        return self._service.clock() - self.keep

    async def run(self) -> None:
        """Save readings until it is cancelled, and then those that are left."""
        try:
            while True:
                with contextlib.suppress(sqlite3.Error):  # The session tells of a full disk. This is tried again.
                    await self._see_to_tables()
                await asyncio.sleep(1.0)
        finally:
            self._sieve.finish()
            with contextlib.suppress(sqlite3.Error):
                self._log()

    def _reloaded(self, _: object) -> None:
        self._stale = True

    def _configure(self) -> None:
        keep, execute = self._service.settings.history, self._store.database.execute
        with self._store.transaction():
            for statement in (*episodes.SCHEMA, *readings.SCHEMA):
                execute(statement)
            if keep:
                self.episodes.reconcile(self._service.engine)
            else:
                self._sieve = Sieve()
                for table in ("episodes", "reading_blocks", "reading_log"):
                    execute(f"DELETE FROM {table}")
        self.keep, self._stale, self._pruned = keep, False, -math.inf

    def _record(self, store: Store, events: list[Event]) -> None:
        self._commits += 1
        if self.keep:
            self.episodes.record(events, self._service.engine.clock.now)

    def _take(self, events: list[Event]) -> None:
        if self._connections != self._service.health.connections:
            self._connections = self._service.health.connections
            self._sieve.note_gap()
        if self.keep:
            self._sieve.take(events)

    async def _see_to_tables(self) -> None:
        if self._stale:
            self._configure()
        sieve, waited = self._sieve, steady() - self._logged
        if sieve.met_edge or waited >= (LOG_EVERY if self._commits >= LOG_AFTER_COMMITS else LONGEST_UNLOGGED):
            self._log()
        enough = min(MOST_HELD, 8 * BLOCK_MARKS * max(10, len(sieve.trails)))
        if sieve.held >= enough or steady() - self._filed >= min(FILE_EVERY, self.keep or math.inf):
            await self._file()
            self._filed, self._pruned = steady(), -math.inf
        if steady() - self._pruned >= PRUNE_EVERY:
            while self._prune():
                await asyncio.sleep(0.2)
            self._pruned = steady()

    def _log(self) -> None:
        if self._sieve.unlogged:
            with self._store.transaction(synced=False):
                self._readings.log(self._sieve.unlogged)
        self._sieve.unlogged, self._sieve.met_edge, self._commits, self._logged = {}, False, 0, steady()

    async def _file(self) -> None:
        """Move all that the sieve holds into blocks, a slice at a time and in a tenth of the daemon's time."""
        sieve, end = self._sieve, self._readings.end_of_log()
        left = list(sieve.trails)
        share = share_of(len(left))
        while left:
            done, deadline = [], time.perf_counter() + SLICE
            with self._store.transaction(synced=False):
                while left and time.perf_counter() < deadline:
                    done.append(left.pop())
                    self._file_stream(done[-1], share)
            for label in done:
                sieve.hand_over(label, self._service.engine.find(label) is not None)
            await asyncio.sleep(9 * SLICE)
            if sieve.met_edge:
                self._log()
        with self._store.transaction(synced=False):
            self._readings.trim_log(end)

    def _file_stream(self, label: str, share: int) -> None:
        if marks := self._sieve.trails[label].kept:
            found = self.episodes.of_stream(label, MOST_EDGES)
            edges = sorted(edge for episode in found for edge in (episode.start, episode.end) if edge is not None)
            self._readings.file(label, marks, share, edges, self._service.engine.clock.now)

    def _prune(self) -> int:
        before = self._service.engine.clock.now - self.keep
        with self._store.transaction(synced=False):
            return self.episodes.prune(before, PRUNE_AT_ONCE) + self._readings.prune(before, PRUNE_AT_ONCE)
