"""Where a chart's line must break."""

from priorwatch.engine.engine import Engine
from priorwatch.engine.events import Event, StateChanged, StreamRemoved
from priorwatch.engine.record.point import AFTER_GAP, LATE, Point


class Gaps:
    """Knows the streams whose next points follow a time in which nothing was heard."""

    def __init__(self) -> None:
        self._labels: set[str] = set()

    def note_outage(self, engine: Engine) -> None:
        """Nobody has listened for a while."""
        self._labels = {stream.id.label for stream in engine.streams() if stream.values}

    def take(self, event: Event) -> None:
        if isinstance(event, StateChanged) and event.status.quiet:
            self._labels.add(event.stream.label)
        elif isinstance(event, StreamRemoved):
            self._labels.discard(event.stream.label)

    def is_open(self, label: str) -> bool:
        return label in self._labels

    def close(self, label: str, point: Point) -> None:
        """Flag this point if it is the one that ends a gap."""
        if label in self._labels and not point.has(LATE):
            self._labels.remove(label)
            point.flags |= AFTER_GAP
