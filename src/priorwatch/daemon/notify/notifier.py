"""Keeps each destination's agenda true to the engine, and saves it in the same transaction as the alarms."""

import asyncio
import contextlib
import hashlib
import sqlite3
from collections.abc import Callable, Iterable

from msgspec.structs import replace
from pydantic import SecretStr

from priorwatch.daemon.clock import LAPSE, steady
from priorwatch.daemon.notify.agenda import Agenda
from priorwatch.daemon.notify.courier import Courier, Sender
from priorwatch.daemon.notify.duty import Duty
from priorwatch.daemon.notify.item import DAEMON, GONE, MONITORING, PUBLISHING, Item
from priorwatch.daemon.notify.notification import Incident, Medium, Notification
from priorwatch.daemon.notify.saved import SavedAgendas, pseudonym
from priorwatch.daemon.notify.wording import compose
from priorwatch.daemon.service import Service
from priorwatch.daemon.state.store import Store
from priorwatch.engine.events import Event, StateChanged, StreamRemoved
from priorwatch.engine.lifecycle import ALARM, OK, TROUBLE, Status

OWN_TROUBLE_GRACE = 120.0
"""The daemon's own trouble is notified once it has lasted this long. A broker's restart wakes nobody."""

DISK_GRACE = 10.0
RECOVERY = 10.0
"""That trouble is over once all has been well for this long."""

UNHEARD_AT_MOST = 120.0
"""The daemon is not healthy while some trouble has been due for this long, and has reached nobody."""


def apprise_endpoint(url: SecretStr, index: int) -> Sender:
    from priorwatch.daemon.notify.endpoint import Endpoint  # Without `notify`, Apprise is never loaded.

    return Endpoint(url, index)


class Notifier:
    """Its clock runs steadily. When the machine's time is set, it follows, and so does every time on the agendas."""

    def __init__(
        self, service: Service, store: Store, open_endpoint: Callable[[SecretStr, int], Sender] = apprise_endpoint
    ) -> None:
        self.couriers: dict[str, Courier] = {}
        self._service = service
        self._store = store
        self._saved_agendas = SavedAgendas(store)
        self._open_endpoint = open_endpoint
        self._offset = service.clock() - steady()
        self._reloaded = asyncio.Event()
        self._uncommitted: list[Event] = []
        self._must_rewrite = False  # Whether the state file may hold agendas that are no longer ours.
        self._own_name = store.fact("client_id")
        self._configure(self._saved_agendas.read(self.now()))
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
                    tasks[courier] = group.create_task(courier.run())
                await self._reloaded.wait()
                self._reloaded.clear()
                self._configure({key: courier.agenda for key, courier in self.couriers.items()})

    def _configure(self, agendas: dict[str, Agenda]) -> None:
        """Match the couriers to the config and the engine.

        A URL keeps its agenda. A new one may be an old one mended, so it takes over what those that are gone were owed.
        What has reached nobody is offered to the others too.
        """
        settings, before, self.couriers = self._service.settings, self.couriers, {}
        places: dict[str, list[int]] = {}
        for index, destination in enumerate(settings.notify):
            places.setdefault(pseudonym(destination.url.get_secret_value()), []).append(index)
        gone = [agenda for key, agenda in agendas.items() if key not in places]
        orphans = {label: item for agenda in gone for label, item in agenda.items.items()}
        for key, indexes in places.items():
            endpoint = self._open_endpoint(settings.notify[indexes[0]].url, indexes[0])
            agenda = agendas.get(key) or Agenda({})
            duties = [Duty(settings.notify[index], settings.calendar()) for index in indexes]
            agenda.configure(duties, endpoint.medium.keeps_incidents)
            agenda.adopt({label: item for label, item in orphans.items() if key not in agendas or not item.arrived})
            courier = self.couriers[key] = before.get(key) or Courier(agenda, endpoint, self)
            courier.endpoint, courier.index = endpoint, indexes[0]
        engine = self._service.engine
        labels = {label for agenda in self._agendas() for label in agenda.items}
        labels.update(stream.id.label for stream in engine.streams() if stream.status.state in TROUBLE)
        self._look_up(labels)
        self._must_rewrite = True
        self._save()

    def _look_up(self, labels: Iterable[str]) -> None:
        """Bring these streams' items up to date with the engine."""
        for label in set(labels) - {DAEMON}:
            stream = self._service.engine.find(label)
            self._update(label, stream.status if stream else _status(GONE, self._service.clock()))

    def _agendas(self) -> list[Agenda]:
        return [courier.agenda for courier in self.couriers.values()]

    def _update(self, label: str, status: Status) -> None:
        for agenda in self._agendas():
            agenda.update(label, status, self.now())

    # What the couriers ask of it.

    def compose(self, items: dict[str, Item], others: int, medium: Medium, is_reminder: bool) -> Notification:
        notification = compose(items, others, self._service.engine, medium, is_reminder)
        if not medium.keeps_incidents:
            return notification
        [(label, item)] = items.items()
        # Two daemons may watch streams of the same name, and report to the same service.
        key = "priorwatch-" + hashlib.sha256(f"{self._own_name} {label}".encode()).hexdigest()[:32]
        opens = not (item.outcome and item.known)
        return notification._replace(incident=Incident(key, opens, bool(item.outcome), is_last=not others))

    def note_arrival(self, items: dict[str, Item]) -> None:
        for agenda in self._agendas():
            for label, sent in items.items():
                item = agenda.items.get(label)
                if item and (item.since, item.state, item.escalations) == (sent.since, sent.state, sent.escalations):
                    agenda.set(label, replace(item, arrived=True))
        self._look_up(items)
        self._save()

    # Saving.

    def _record(self, events: list[Event]) -> None:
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
        self._must_rewrite = False
        for agenda in self._agendas():
            agenda.unsaved.clear()

    def _save(self) -> None:
        """Save what has changed outside a commit. If that fails, the next commit saves it."""
        for courier in self.couriers.values():
            courier.wake()
        with contextlib.suppress(sqlite3.Error):
            with self._store.transaction():
                self._write()
            self._saved()

    def _write(self) -> None:
        if self._must_rewrite:
            self._saved_agendas.rewrite({key: courier.agenda for key, courier in self.couriers.items()})
        for key, courier in self.couriers.items():
            if courier.agenda.unsaved:
                courier.wake()
                self._saved_agendas.write(key, courier.agenda, courier.agenda.unsaved)

    # What it watches for itself.

    def _follow_clock(self) -> None:
        """The saved times must be on the clock that the next start will read."""
        if abs(step := self._service.clock() - self.now()) >= LAPSE:
            self._offset += step
            for agenda in self._agendas():
                for label, item in list(agenda.items.items()):
                    agenda.set(label, item.shifted(step))
            self._save()

    async def _watch_daemon(self) -> None:
        """Treat the daemon as one more stream, which is in alarm while it is not monitoring or cannot publish."""
        health, clock = self._service.health, self._service.clock
        began: float | None = None
        last_bad = steady()
        while True:
            try:
                await asyncio.sleep(1.0)
            finally:  # Also at a stop.
                self._follow_clock()
            health.notify_problem = self._unheard_trouble()
            now = steady()
            if problem := health.judging_problem() or health.publishing_problem():
                began, last_bad = now if began is None else began, now
                if now - began >= (DISK_GRACE if health.disk_problem else OWN_TROUBLE_GRACE):
                    self._update(DAEMON, self._own_alarm(problem, clock() - (now - began)))
            elif now - last_bad >= RECOVERY:
                began = None
                self._update(DAEMON, _status(OK, clock() - (now - last_bad)))
            if any(DAEMON in agenda.unsaved for agenda in self._agendas()):
                self._save()

    def _own_alarm(self, problem: str, began: float) -> Status:
        """To stop monitoring is a new episode to those who only know that it cannot publish."""
        status = _status(ALARM, began, problem)
        status.cause = MONITORING if self._service.health.judging_problem() else PUBLISHING
        items = [agenda.items.get(DAEMON) for agenda in self._agendas()]
        if standing := next((item for item in items if item and not item.outcome), None):
            if (standing.cause, status.cause) == (PUBLISHING, MONITORING):
                status.since = status.time = self._service.clock()
            else:
                status.since, status.cause = standing.since, standing.cause
        return status

    def _unheard_trouble(self) -> str:
        """A sentence, if some trouble is long overdue at a destination that fails, and has reached no other."""
        agendas = self._agendas()
        for courier in self.couriers.values():
            for label in courier.agenda.overdue(self.now(), UNHEARD_AT_MOST) if courier.problem else ():
                if not any(label in agenda.items and agenda.items[label].arrived for agenda in agendas):
                    return f"some trouble has reached nobody: {courier.problem}"
        return ""


def _status(state: str, since: float, message: str = "") -> Status:
    status = Status(state)
    status.time, status.since, status.severity, status.message = since, since, "critical", message
    return status
