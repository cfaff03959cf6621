"""What all the parts of one engine share."""

import math
from typing import Final

from priorwatch.engine.clock import Clock
from priorwatch.engine.decode.times import Zone
from priorwatch.engine.events import Detail, Event, ReadingHeard

REFUSAL_LASTS: Final = 3600.0
"""For so long after a new stream was refused, its sensor is taken to be there still, and unwatched."""


class Context:
    def __init__(self, zone: Zone, detail: Detail) -> None:
        self.zone = zone
        self.clock = Clock()
        self.detail = detail
        self.streams = 0  # How many there are,
        self.shelve_beyond = math.inf  # and beyond how many they keep their shelves closed.
        self._refusing = ""  # The last monitor to refuse a new stream,
        self._refused = math.nan  # and when it did.
        self._events: list[Event] = []
        self.to_publish = 0  # How many readings are to be published, of those since `take_events`.
        self.changed: dict[str, None] = {}

    def note_refusal(self, monitor: str) -> None:
        self._refusing, self._refused = monitor, self.clock.now

    def refusal(self) -> str:
        if not self.clock.now - self._refused < REFUSAL_LASTS:
            return ""
        return f"{self._refusing} is refusing new streams: raise its max_streams, or exclude topics"

    def emit(self, event: Event) -> None:
        self._events.append(event)

    def take_events(self) -> list[Event]:
        events, self._events, self.to_publish = self._events, [], 0
        return events

    def take_first_readings(self) -> list[Event]:
        events, count = self._events, 0
        while count < len(events) and isinstance(events[count], ReadingHeard):
            count += 1
        readings = events[:count]
        del events[:count]
        return readings

    def note_change(self, label: str) -> None:
        """This stream has changed or gone, so what was saved of it is out of date."""
        self.changed[label] = None

    def take_changes(self) -> dict[str, None]:
        changed, self.changed = self.changed, {}
        return changed
