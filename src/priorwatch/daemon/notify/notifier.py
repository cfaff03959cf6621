"""Keeps each destination's agenda true to the engine, and saves it in the same transaction as the alarms."""

import asyncio
import contextlib
import hashlib
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable

import msgspec
from pydantic import SecretStr

from priorwatch.config.notify import DestinationSettings
from priorwatch.daemon.clock import steady
from priorwatch.daemon.notify.agenda import DAEMON, GONE, Agenda, Item
from priorwatch.daemon.notify.courier import Courier, Sender
from priorwatch.daemon.service import Service
from priorwatch.daemon.state.store import Store
from priorwatch.engine.events import Event, StateChanged, StreamRemoved
from priorwatch.engine.lifecycle import ALARM, OK, TROUBLE, Status

GRACE = 120.0
"""The daemon's own trouble is notified once it has lasted this long. A broker's restart wakes nobody."""

DISK_GRACE = 10.0
RECOVERY = 10.0
"""That trouble is over once all has been well for this long."""

_TABLE = """
CREATE TABLE IF NOT EXISTS notifications (
    destination TEXT NOT NULL, label TEXT NOT NULL, item BLOB NOT NULL, PRIMARY KEY (destination, label)
) WITHOUT ROWID
"""


def apprise_endpoint(url: SecretStr, index: int) -> Sender:
    from priorwatch.daemon.notify.endpoint import Endpoint  # Without `notify`, Apprise is never loaded.

    return Endpoint(url, index)


class Notifier:
    """Its clock starts at the wall time and then runs steadily, so setting the machine's time delays nothing."""

    def __init__(
        self, service: Service, store: Store, open_endpoint: Callable[[SecretStr, int], Sender] = apprise_endpoint
    ) -> None:
        self.couriers: dict[str, Courier] = {}
        self._service = service
        self._store = store
        self._open_endpoint = open_endpoint
        self._offset = service.clock() - steady()
        self._reloaded = asyncio.Event()
        self._uncommitted: list[Event] = []
        store.database.execute(_TABLE)
        self._configure()
        service.recorders.append(self._record)
        service.consumers.append(self._committed)
        service.after_reload.append(lambda _: self._reloaded.set())

    def now(self) -> float:
        return steady() + self._offset

    async def run(self) -> None:
        """Send until it is cancelled. What is then still owed is sent after the next start."""
        async with asyncio.TaskGroup() as group:
            group.create_task(self._watch_daemon())
            tasks: dict[Courier, asyncio.Task[None]] = {}
            while True:
                for courier in tasks.keys() - self.couriers.values():
                    tasks.pop(courier).cancel()
                for courier in set(self.couriers.values()) - tasks.keys():
                    tasks[courier] = group.create_task(courier.run(self.now, lambda: self._service.engine, self._save))
                await self._reloaded.wait()
                self._reloaded.clear()
                self._configure()

    def _configure(self) -> None:
        """Match the couriers to the config and the engine. A destination with the same URL keeps its agenda."""
        before, self.couriers = self.couriers, {}
        destinations = self._service.settings.notify
        for index, (key, settings) in enumerate(zip(_keys(destinations), destinations, strict=True)):
            endpoint = self._open_endpoint(settings.url, index)
            courier = self.couriers[key] = before.get(key) or Courier(Agenda(settings, self._load(key)), endpoint)
            courier.agenda.settings, courier.endpoint = settings, endpoint
        engine = self._service.engine
        labels = {label for courier in self.couriers.values() for label in courier.agenda.items} - {DAEMON}
        labels.update(stream.id.label for stream in engine.streams() if stream.status.state in TROUBLE)
        for label in labels:
            stream = engine.find(label)
            self._update(label, stream.status if stream else _status(GONE, self._service.clock()))
        with contextlib.suppress(sqlite3.Error), self._store.transaction():
            marks = ", ".join("?" * len(self.couriers))
            self._store.database.execute(
                f"DELETE FROM notifications WHERE destination NOT IN ({marks})", list(self.couriers)
            )
        self._save()

    def _load(self, key: str) -> dict[str, Item]:
        """Read a destination's saved items. Times in the future become now, in case the clock has been set back."""
        items, now = {}, self.now()
        for label, blob in self._store.database.execute(
            "SELECT label, item FROM notifications WHERE destination = ?", (key,)
        ):
            with contextlib.suppress(msgspec.DecodeError):  # If its trouble still stands, it is sent again.
                item = msgspec.msgpack.decode(blob, type=Item)
                told = item.told and min(item.told, now)
                items[label] = msgspec.structs.replace(
                    item, opened=min(item.opened, now), changed=min(item.changed, now), told=told
                )
        return items

    def _update(self, label: str, status: Status) -> None:
        for courier in self.couriers.values():
            courier.agenda.update(label, status, self.now())

    def _record(self, store: Store, events: list[Event]) -> None:
        """If the commit fails, the agendas are ahead of the disk: an alarm is sent though it cannot be saved."""
        if not self.couriers:
            return
        taken, self._uncommitted = self._uncommitted, events.copy()
        if events[: len(taken)] != taken:  # They were those of a reload that failed.
            taken = []
            self._reloaded.set()
        for event in events[len(taken) :]:
            if type(event) is StateChanged:
                self._update(event.stream.label, event.status)
            elif type(event) is StreamRemoved:
                self._update(event.stream.label, _status(GONE, event.time))
        self._write()

    def _committed(self, events: list[Event]) -> None:
        if self._uncommitted:
            self._uncommitted = []
            self._saved()

    def _saved(self) -> None:
        for courier in self.couriers.values():
            courier.agenda.unsaved.clear()

    def _save(self) -> None:
        """Save what has changed outside a commit. If that fails, the next commit saves it."""
        for courier in self.couriers.values():
            courier.wake()
        with contextlib.suppress(sqlite3.Error):
            with self._store.transaction():
                self._write()
            self._saved()

    def _write(self) -> None:
        execute = self._store.database.execute
        for key, courier in self.couriers.items():
            if courier.agenda.unsaved:
                courier.wake()
            for label in courier.agenda.unsaved:
                if item := courier.agenda.items.get(label):
                    execute("REPLACE INTO notifications VALUES (?, ?, ?)", (key, label, msgspec.msgpack.encode(item)))
                else:
                    execute("DELETE FROM notifications WHERE destination = ? AND label = ?", (key, label))

    async def _watch_daemon(self) -> None:
        """Treat the daemon as one more stream, which is in alarm while it is not monitoring."""
        health, clock = self._service.health, self._service.clock
        began: float | None = None
        last_bad = self.now()
        while True:
            await asyncio.sleep(1.0)
            now, standing = self.now(), self._daemon_item()
            if problem := health.problem():
                began, last_bad = now if began is None else began, now
                if now - began >= (DISK_GRACE if health.disk_problem else GRACE):
                    status = _status(ALARM, standing.since if standing else clock() - (now - began), problem)
                    self._update(DAEMON, status)
            elif now - last_bad >= RECOVERY:
                began = None
                self._update(DAEMON, _status(OK, clock() - (now - last_bad)))
            if any(DAEMON in courier.agenda.unsaved for courier in self.couriers.values()):
                self._save()

    def _daemon_item(self) -> Item | None:
        items = [courier.agenda.items.get(DAEMON) for courier in self.couriers.values()]
        return next((item for item in items if item and not item.outcome), None)


def _status(state: str, since: float, message: str = "") -> Status:
    status = Status(state)
    status.time, status.since, status.severity, status.message = since, since, "critical", message
    return status


def _keys(destinations: Iterable[DestinationSettings]) -> list[str]:
    """Name each destination for the state file by a hash of its URL, short and slow so as not to give the URL away."""
    seen: Counter[str] = Counter()
    keys = []
    for destination in destinations:
        digest = hashlib.pbkdf2_hmac("sha256", destination.url.get_secret_value().encode(), b"notify", 20_000, 4).hex()
        seen[digest] += 1
        keys.append(f"{digest}-{seen[digest]}")
    return keys
