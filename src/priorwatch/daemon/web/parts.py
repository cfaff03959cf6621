"""The parts of the daemon that the server shows."""

from priorwatch.daemon.history.keeper import History
from priorwatch.daemon.notify.notifier import Notifier
from priorwatch.daemon.service import Service
from priorwatch.engine.events import Event
from priorwatch.engine.output.listing import Listing
from priorwatch.engine.record.recent import RecentPoints


class Parts:
    def __init__(self, service: Service, history: History, notifier: Notifier) -> None:
        self.service = service
        self.history = history
        self.notifier = notifier
        self.listing = Listing()
        self.recent = RecentPoints(service.engine)
        self._connections = 0
        service.after_reload.append(self.recent.follow)
        service.watchers.append(self._take)

    def _take(self, events: list[Event]) -> None:
        if self._connections != self.service.health.connections:
            self._connections = self.service.health.connections
            self.recent.gaps.note_outage(self.service.engine)
        self.recent.take(events)
