"""The life cycle of a stream's alarm: its states, the changes between them, and what people have said of them.

Whatever state a stream is in, `next_state` picks the next: alarm, else silent, else paused, else ok or learning.
An episode is one unbroken stay in a state. So an alarm goes on through silence and pauses, and keeps its `since`.
"""

from typing import Any, Final

from mypy_extensions import mypyc_attr

from priorwatch.core.state import Layout, Stateful

UNHEARD: Final = "unheard"
"""The stream is known, and has nothing to say yet. This state is never published."""

LEARNING: Final = "learning"
OK: Final = "ok"
ALARM: Final = "alarm"
SILENT: Final = "silent"
PAUSED: Final = "paused"

TROUBLE: Final = (ALARM, SILENT)

UNREADABLE: Final = "unreadable"
"""The reason for silence where messages come but hold no reading.

The other reasons are PAUSED, where a pause is stuck, and SILENT.
"""

MOST_FAULTS: Final = 6
"""An alarm is told again for no more faults than this, or a text that is never the same would page without end."""


@mypyc_attr(acyclic=True)
class Status(Stateful):
    """What a stream announces. Once it is announced it does not change, so consumers may keep it.

    A stream is `quiet` while it is silent, also if its state is `alarm`. `cause` is what speaks for H1 in an alarm.
    The message is `tentative` where it speaks of a suspicion or a doubt, and is replaced once that is settled.
    `escalations` counts how often the episode's trouble has turned into another, or has become several times worse.
    """

    layout = Layout(
        "status",
        1,
        "state quiet time seq value p_h1 reason message since cause tentative severity "
        "acknowledged_by acknowledged_at muted_until escalations",
    )

    def __init__(self, state: str = UNHEARD, quiet: bool = False, reason: str | None = None) -> None:
        self.state = state
        self.quiet = quiet
        self.reason = reason
        self.cause: str | None = None
        self.tentative = False
        self.message = ""
        # The last reading.
        self.seq = 0
        self.value: Any = None
        self.p_h1: float | None = None
        # What the life cycle fills in.
        self.time = 0.0
        self.since = 0.0
        self.escalations = 0
        self.severity = "warning"
        self.acknowledged_by: str | None = None
        self.acknowledged_at: float | None = None
        self.muted_until: float | None = None


def next_state(state: str, alarmed: bool, quiet: bool, paused: bool, heard: bool, judging: bool) -> str:
    """Where a stream goes from `state`. The first condition that holds decides."""
    if alarmed:
        return ALARM
    if quiet:
        return SILENT
    if state == UNHEARD and not heard:
        return UNHEARD
    return PAUSED if paused else OK if judging else LEARNING


@mypyc_attr(acyclic=True)
class LifeCycle(Stateful):
    """One stream's. Its times are wall times, since people read and give them."""

    layout = Layout("life cycle", 1, "status muted_until _acknowledged_by _acknowledged_at _pending _faults")

    def __init__(self) -> None:
        self.status = Status()
        self.muted_until: float | None = None
        self._acknowledged_by: str | None = None
        self._acknowledged_at: float | None = None
        self._pending = False  # Whether people have said something that is yet to be announced.
        self._escalated = False
        self._faults: list[str] | None = None  # Those that the present alarm has shown, if they are known.

    def is_news(self, state: str, quiet_reason: str | None, cause: str, tentative: bool, time: float) -> bool:
        """Whether these call for a new status."""
        status = self.status
        if state == UNHEARD:
            return False
        if self._pending or state != status.state or quiet_reason != (status.reason if status.quiet else None):
            return True
        if status.quiet or tentative or not (state == ALARM or status.tentative):
            return False
        # A cause that keeps changing is announced ever more seldom: when the alarm is twice as old as last time.
        return status.tentative or (cause != status.cause and time - status.time >= status.time - status.since + 60.0)

    def announce(self, status: Status, severity: str, time: float) -> None:
        """Make this the status, within the present episode or as the start of the next."""
        goes_on = status.state == self.status.state
        if not goes_on:
            self._acknowledged_by = self._acknowledged_at = self._faults = None
        status.time, status.since, status.severity = time, self.status.since if goes_on else time, severity
        status.acknowledged_by, status.acknowledged_at = self._acknowledged_by, self._acknowledged_at
        status.muted_until = self.muted_until
        status.escalations = self.status.escalations + self._escalated if goes_on else 0
        self._escalated = False
        self.status, self._pending = status, False

    def acknowledge(self, by: str | None, time: float) -> bool:
        """Return whether there was trouble that nobody had acknowledged."""
        is_wanted = self.status.state in TROUBLE and self._acknowledged_at is None
        if is_wanted:
            self._acknowledged_by, self._acknowledged_at, self._pending = by, time, True
        return is_wanted

    def mute(self, until: float | None) -> None:
        if until != self.muted_until:
            self.muted_until, self._pending = until, True

    def escalate(self) -> None:
        """The alarm's trouble has turned into another, or has got much worse. Nobody has acknowledged that."""
        if self.status.state == ALARM:
            self._acknowledged_by = self._acknowledged_at = None
            self._escalated = self._pending = True

    def note_faults(self, faults: list[str]) -> None:
        """The first are what the alarm was raised for. After those, one that it has not had is another trouble."""
        known = self._faults
        if known is None:
            self._faults = faults
        elif len(known) < MOST_FAULTS:
            new = [fault for fault in faults if fault not in known]
            if new:
                self._faults = known + new
                self.escalate()

    def announce_again(self) -> None:
        self._pending = True
