"""A stream's latest episode of trouble, as one destination knows it."""

from typing import Self

import msgspec
from msgspec.structs import replace

from priorwatch.engine.lifecycle import ALARM, Status

DAEMON = ""
"""The label of the daemon's own trouble, which no stream can have."""

MONITORING = "monitoring"
PUBLISHING = "publishing"
"""The `cause` of that trouble is the work that the daemon cannot do."""

GONE = "gone"
"""The state of a stream that is no longer watched."""

WORSE = "worse"
DIFFERENT = "different"
"""The two ways in which an alarm escalates."""


class Missed(msgspec.Struct, frozen=True):
    """An earlier episode, which gave way to the next before it could be told."""

    state: str
    since: float
    lasted: float
    message: str


class Item(msgspec.Struct, frozen=True):
    """`since` is on the sensor's clock, and all other times are on the notifier's."""

    state: str
    since: float
    severity: str
    message: str
    opened: float
    changed: float
    """When it became news: at its start, at its end, when it escalated, or when a mute ran out."""
    acknowledged_by: str | None = None
    """It is None until the episode is acknowledged, and empty if no name was given."""
    muted: bool = False
    quiet: bool = False
    was_quiet: bool = False
    """The first silence within an alarm is news. Later ones are not, or a sensor that comes and goes would flood."""
    told: float | None = None
    """When the destination last heard of it; None while it is news."""
    known: bool = False
    """Whether the destination has heard that the stream is in trouble."""
    outcome: str | None = None
    """Once the episode has ended, this is the state that the stream is in."""
    lasted: float = 0.0
    reason: str | None = None
    """Why the stream is silent, if it is."""
    cause: str | None = None
    """What speaks for the alarm. It may change with no escalation, as when a spike proves to be a new level."""
    escalations: int = 0
    turn: str = ""
    """How it has escalated since it was last told, if it has."""
    missed: Missed | None = None
    reached: frozenset[str] = frozenset()
    """Where some of the URL's recipients have yet to be told, these are the ones that have been."""
    inherited: bool = False
    """Whether the trouble that the destination has heard of is that of an earlier episode."""
    arrived: bool = False
    """Whether any destination has been told of this episode, as far as it has escalated."""

    def news(self) -> tuple[object, ...]:
        """What makes it worth another notification when it changes."""
        return self.since, self.state, self.was_quiet, self.escalations, self.outcome is None

    def is_episode(self, status: Status) -> bool:
        return not self.outcome and (self.since, self.state) == (status.since, status.state)

    def is_believed(self) -> bool:
        """Whether the destination takes the stream to be in trouble still."""
        return self.known and not (self.outcome and self.told is not None)

    def is_new_to_them(self) -> bool:
        """Whether the destination has heard nothing of this episode."""
        return self.inherited or not self.known

    def is_unheard(self) -> bool:
        """Whether it is news of trouble that no destination has had."""
        return not self.arrived and self.told is None and (not self.outcome or self.is_new_to_them())

    def is_hushed(self) -> bool:
        return self.muted or self.acknowledged_by is not None

    def as_news(self, now: float) -> Self:
        """What is news already keeps its place, or a stream that keeps changing would never be due."""
        changed = min(self.changed, now) if self.told is None else now
        return replace(self, changed=changed, told=None, reached=frozenset())

    def shifted(self, seconds: float) -> Self:
        told = self.told and self.told + seconds
        return replace(self, opened=self.opened + seconds, changed=self.changed + seconds, told=told)

    def not_after(self, now: float) -> Self:
        told = self.told and min(self.told, now)
        return replace(self, opened=min(self.opened, now), changed=min(self.changed, now), told=told)

    def untold(self) -> Self:
        """As it is for a destination that has heard nothing."""
        return replace(self, known=False, inherited=False, told=None, turn="", reached=frozenset())

    def updated(self, status: Status, now: float) -> Self:
        """With a later status of the same episode."""
        item, muted = self, status.muted_until is not None
        if item.muted and not muted:
            item = replace(item.as_news(now), changed=now)
        if status.quiet and not item.was_quiet:
            item = replace(item.as_news(now), was_quiet=True)
        if status.escalations > item.escalations:
            turn = DIFFERENT if status.cause != item.cause else item.turn or WORSE
            item = replace(item.as_news(now), escalations=status.escalations, turn=turn, arrived=False)
        return replace(
            item,
            severity=status.severity,
            acknowledged_by=None if status.acknowledged_at is None else status.acknowledged_by or "",
            cause=status.cause,
            muted=muted,
            quiet=status.quiet,
            reason=status.reason if status.quiet else None,
        )


def begun(status: Status, last: Item | None, now: float) -> Item:
    """The item of a new episode. `last` is that of the one before, which has ended, if anything is still owed of it."""
    item = Item(status.state, status.since, status.severity, status.message, now, now, escalations=status.escalations)
    if last is not None and last.told is None:
        item = replace(item, changed=last.changed, known=last.known, inherited=last.known, missed=_gravest_untold(last))
    return item.updated(status, now)


def _gravest_untold(item: Item) -> Missed | None:
    """One missed episode is kept: the first alarm, or else the first silence."""
    own = Missed(item.state, item.since, item.lasted, item.message) if item.is_new_to_them() else None
    return min(filter(None, (item.missed, own)), key=lambda episode: episode.state != ALARM, default=None)
