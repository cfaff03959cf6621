"""What the server needs of the daemon, and its streams by state."""

from collections.abc import Callable
from typing import Protocol

from priorwatch.daemon.health import Health
from priorwatch.engine.engine import Engine
from priorwatch.engine.monitor import Monitor
from priorwatch.engine.watched import ALARM, LEARNING, OK, SILENT

STATES = (ALARM, SILENT, OK, LEARNING)
"""Trouble first."""


class DaemonView(Protocol):
    health: Health
    after_reload: list[Callable[[Engine], None]]

    @property
    def engine(self) -> Engine: ...


def names_by_state(monitor: Monitor) -> dict[str, list[str]]:
    """A stream that is expected, and neither heard nor overdue yet, counts as learning."""
    names: dict[str, list[str]] = {state: [] for state in STATES}
    for name, watch in monitor.streams.items():
        names[watch.state or LEARNING].append(name)
    return names
