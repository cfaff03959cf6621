"""What the server needs of the daemon, and its streams by state."""

from collections.abc import Callable
from typing import Protocol

from priorwatch.daemon.health import Health
from priorwatch.engine.engine import Engine
from priorwatch.engine.events import Consumer
from priorwatch.engine.lifecycle import ALARM, LEARNING, OK, PAUSED, SILENT, UNHEARD
from priorwatch.engine.monitor import Monitor
from priorwatch.engine.watched import WatchedStream

STATES = (ALARM, SILENT, OK, LEARNING, PAUSED)
"""Trouble first."""


class DaemonView(Protocol):
    health: Health
    consumers: list[Consumer]
    after_reload: list[Callable[[Engine], None]]

    @property
    def engine(self) -> Engine: ...


def shown_state(stream: WatchedStream) -> str:
    """A stream that is expected, and neither heard nor overdue yet, counts as learning."""
    state = stream.status.state
    return LEARNING if state == UNHEARD else state


def names_by_state(monitor: Monitor) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {state: [] for state in STATES}
    for name, stream in monitor.streams.items():
        names[shown_state(stream)].append(name)
    return names
