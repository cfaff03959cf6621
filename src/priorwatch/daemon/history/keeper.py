"""History at work in the daemon. Episodes are saved with the alarms, and readings are filed between commits."""

import asyncio
import contextlib
import math
import sqlite3
import time
from collections.abc import Iterator

from priorwatch.daemon.clock import steady
from priorwatch.daemon.history.archive import Archive
from priorwatch.daemon.history.blocks import BLOCK_POINTS
from priorwatch.daemon.history.room import Room
from priorwatch.daemon.history.tables import TABLES
from priorwatch.daemon.service import Service
from priorwatch.daemon.state.store import Store
from priorwatch.engine.events import Event
from priorwatch.engine.record.unfiled import MOST_HELD

FILE_EVERY = 7 * 86400.0
"""Or sooner, once the streams have so many blocks' worth of points each:"""

WORTH_FILING = 8

MAKE_ROOM_EVERY = 3600.0
SLICE = 0.01
SHARE_OF_TIME = 0.03
"""The most that filing takes of the daemon's time, in the long run. While it lasts, it takes a tenth."""


class History:
    def __init__(self, service: Service, store: Store) -> None:
        self.archive = Archive(store.database, service.digests)
        self.keep = 0.0
        """For how long things are kept. While it is 0, nothing is."""
        self._service = service
        self._store = store
        self._log = service.digests
        self._room = Room(store.database, self.archive)
        self._stale = True
        self._turn = asyncio.Lock()  # Filing and making room both pause between slices, and must not overlap.
        self._filed = self._rested = steady()
        self._made_room = -math.inf
        self._configure()
        service.recorders.append(self._record)
        service.after_reload.append(self._reloaded)

    def oldest(self) -> float:
        """The wall time before which nothing is shown."""
        return self._service.clock() - self.keep

    async def run(self) -> None:
        """File readings and make room for them, until it is cancelled."""
        while True:
            with contextlib.suppress(sqlite3.Error):  # The session tells of a full disk. This is tried again.
                await self._see_to_tables()
            await asyncio.sleep(1.0)

    def _reloaded(self, _: object) -> None:
        self._stale = True

    def _configure(self) -> None:
        keep = self._service.settings.history
        with self._store.transaction():
            if keep:
                self.archive.episodes.reconcile(self._service.engine)
            else:
                for table in TABLES:
                    self._store.database.execute(f"DELETE FROM {table}")
        self._log.enable(bool(keep))
        self.keep, self._stale, self._made_room = keep, False, -math.inf

    def _record(self, events: list[Event]) -> None:
        if self.keep:
            self.archive.episodes.record(events, self._service.engine)

    async def _see_to_tables(self) -> None:
        if self._stale:
            self._configure()
        unfiled = self._log.unfiled
        is_full = unfiled.held_points >= min(MOST_HELD, WORTH_FILING * BLOCK_POINTS * max(10, len(unfiled.held)))
        if (is_full and steady() >= self._rested) or steady() - self._filed >= min(FILE_EVERY, self.keep or math.inf):
            await self.file()
        if steady() - self._made_room >= MAKE_ROOM_EVERY:
            await self.make_room()

    async def file(self) -> None:
        """Move all that is held into its streams' own rows."""
        async with self._turn:
            await self._file()

    async def _file(self) -> None:
        unfiled, step, work = self._log.unfiled, self._log.step, 0.0
        left = list(unfiled.held)
        while left:
            done, started, engine = [], time.perf_counter(), self._service.engine
            with self._store.transaction(synced=False):
                while left and time.perf_counter() < started + SLICE:
                    done.append(left.pop())
                    self.archive.file(done[-1], engine.zone, engine.clock.now)
            for label in done:
                unfiled.let_go(label)
            work += time.perf_counter() - started
            await asyncio.sleep(9 * SLICE)
        with self._store.transaction(synced=False):
            self._log.trim(step)
        self._filed, self._rested, self._made_room = steady(), steady() + work / SHARE_OF_TIME, -math.inf

    async def make_room(self) -> None:
        async with self._turn:
            steps = self._room.make(self._service.engine.clock.now - self.keep)
            while self._go_on(steps):
                await asyncio.sleep(9 * SLICE)
        self._made_room = steady()

    def _go_on(self, steps: Iterator[None]) -> bool:
        """Take steps for one slice of time. Return whether any are left."""
        deadline = time.perf_counter() + SLICE
        with self._store.transaction(synced=False):
            return any(time.perf_counter() > deadline for _ in steps)
