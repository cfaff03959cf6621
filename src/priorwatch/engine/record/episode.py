"""One stay of one stream in alarm or in silence, as the page, history and replay all tell it."""

from typing import Final

from priorwatch.core.reading import show
from priorwatch.core.state import Layout, Stateful
from priorwatch.core.times import DAY

NO_NAME: Final = "(no name)"

WRONG_CLOCK: Final = 7 * DAY
"""A reading that is further behind than this is taken to be from a slow clock, and not from a backlog."""


class Episode(Stateful):
    """The trouble `began` with a reading. The state lasted from `start` to `end`, which is None while it does.

    Those times may be on the sensor's clock. `noticed` is the start by the daemon's own.
    """

    layout = Layout(
        "episode",
        1,
        "state began start noticed reason severity message extreme quantity unit acknowledged_by acknowledged_at note",
    )

    def __init__(self, monitor: str, stream: str, state: str = "", start: float = 0.0) -> None:
        self.monitor = monitor
        self.stream = stream
        self.state = state
        self.began = self.start = self.noticed = start
        self.end: float | None = None
        # As they were at its start.
        self.reason = ""
        self.severity = ""
        self.message = ""
        self.extreme: float | None = None  # The worst reading since it began,
        self.quantity = ""  # what that is of, unless it is the reading itself,
        self.unit = ""  # and its unit.
        self.acknowledged_by: str | None = None
        self.acknowledged_at: float | None = None
        self.note = ""  # What people say that they did about it.

    @property
    def label(self) -> str:
        return f"{self.monitor}/{self.stream}" if self.stream else self.monitor

    def on_its_clock(self, time: float) -> float:
        """A time of the daemon's, by the clock that the episode started on."""
        lag = self.noticed - self.start
        return time - lag if lag > WRONG_CLOCK else time

    def duration(self, now: float) -> float:
        """For how long the state lasted, or has lasted by this time on the daemon's clock."""
        return max(0.0, (self.on_its_clock(now) if self.end is None else self.end) - self.start)

    def shown_extreme(self) -> str:
        """
        >>> episode = Episode("pump", "a")
        >>> episode.extreme, episode.quantity, episode.unit = 71.5, "bearing", "°C"
        >>> episode.shown_extreme()
        '71.5 °C (bearing)'
        """
        if self.extreme is None:
            return ""
        return show(self.extreme, self.unit) + (f" ({self.quantity})" if self.quantity else "")

    def copy(self) -> "Episode":
        copy = Episode(self.monitor, self.stream)
        for name in self.layout.names:
            setattr(copy, name, getattr(self, name))
        return copy
