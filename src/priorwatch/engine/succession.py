"""What a new engine takes over from the one that an edit of the config replaces."""

from priorwatch.engine.engine import Engine
from priorwatch.engine.events import Event, StreamRemoved


def hand_over(old: Engine, new: Engine) -> list[Event]:
    """Call this once `new` has the streams that were saved for its own rules. Return what the edit has brought about."""
    events: list[Event] = []
    for stream in old.announced():
        successor = new.find(stream.id.label)
        if successor is None or successor.rule.identity != stream.rule.identity:
            events.append(StreamRemoved(stream.id, old.clock.wall()))
    return events + new.take_events()
