"""What all the parts of one engine share."""

from priorwatch.engine.clock import Clock
from priorwatch.engine.decode.times import Zone
from priorwatch.engine.events import Detail, Event


class Context:
    def __init__(self, zone: Zone, detail: Detail) -> None:
        self.zone = zone
        self.clock = Clock()
        self.detail = detail
        self._events: list[Event] = []
        self._changed: dict[str, None] = {}

    def want(self, detail: Detail) -> None:
        self.detail = detail

    def emit(self, event: Event) -> None:
        self._events.append(event)

    def take_events(self) -> list[Event]:
        events, self._events = self._events, []
        return events

    def note_change(self, label: str) -> None:
        """This stream has changed or gone, so what was saved of it is out of date."""
        self._changed[label] = None

    def take_changes(self) -> dict[str, None]:
        changed, self._changed = self._changed, {}
        return changed
