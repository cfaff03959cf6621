"""What one destination has been told, and what it is still owed.

There is one item for each stream, however often it changes. So what waits for an endpoint is always the present
situation, and never a queue.
"""

import math

import msgspec

from priorwatch.config.notify import DestinationSettings
from priorwatch.engine.lifecycle import TROUBLE, Status
from priorwatch.engine.output.listing import SEVERITIES

DAEMON = ""
"""The label of the daemon's own trouble, which no stream can have."""

GONE = "gone"
"""The state of a stream that is no longer watched."""


class Item(msgspec.Struct, frozen=True):
    """A stream's latest episode of trouble. All times but `since` are on the notifier's clock."""

    state: str
    since: float
    severity: str
    message: str
    opened: float
    changed: float
    """When it became news: at its start, at its end, or when a mute ran out."""
    acknowledged_by: str | None = None
    """It is None until the episode is acknowledged, and empty if no name was given."""
    muted: bool = False
    quiet: bool = False
    was_quiet: bool = False
    """The first silence within an alarm is news. Later ones are not, or a sensor that comes and goes would flood."""
    told: float | None = None
    """When the destination last heard of it; None while it is news."""
    known: bool = False
    """Whether the destination believes the stream to be in trouble."""
    outcome: str | None = None
    """Once the episode has ended, this is the state that the stream is in."""
    lasted: float = 0.0


class Agenda:
    def __init__(self, settings: DestinationSettings, items: dict[str, Item]) -> None:
        self.settings = settings
        self.items = items
        self.unsaved: set[str] = set()

    def update(self, label: str, status: Status, now: float) -> None:
        """Take a stream's present status. Being given the same one again changes nothing."""
        item = self.items.get(label)
        if status.state not in TROUBLE:
            self._set(label, item and self._ended(item, status, now))
        elif self._wants(label, status.severity):
            self._set(label, _standing(item, status, now))
        else:
            self._set(label, None)

    def _wants(self, label: str, severity: str) -> bool:
        monitors = self.settings.monitors
        if label != DAEMON and monitors and label.partition("/")[0] not in monitors:
            return False
        return SEVERITIES.index(severity) >= SEVERITIES.index(self.settings.severity)

    def _ended(self, item: Item, status: Status, now: float) -> Item | None:
        """Trouble that ended before it was sent is still sent, unless it was muted or ended within `after`."""
        if status.muted_until is not None:
            return None
        if item.outcome:
            return msgspec.structs.replace(item, outcome=status.state)
        if not (item.known or self._ripe_at(item) <= now):
            return None
        changed = now if item.told is not None else min(item.changed, now)
        lasted = max(0.0, status.time - item.since)
        return msgspec.structs.replace(item, outcome=status.state, lasted=lasted, changed=changed, told=None)

    def _set(self, label: str, item: Item | None) -> None:
        if item != self.items.get(label):
            self.unsaved.add(label)
            if item is None:
                del self.items[label]
            else:
                self.items[label] = item

    def _ripe_at(self, item: Item) -> float:
        """When an item that is news may be sent."""
        after = self.settings.after
        if item.outcome:
            return item.changed
        if item.muted or (after and item.acknowledged_by is not None and not item.known):
            return math.inf
        # Whoever was told of the last episode, and not of its end, need not wait to hear of this one.
        return item.changed if item.known or not after else max(item.changed, item.opened + after)

    def _reminder_at(self, item: Item) -> float:
        if item.told is None or item.muted or item.acknowledged_by is not None:
            return math.inf
        return item.told + self.settings.repeat

    def next_due(self) -> float:
        wait = self.settings.group_wait
        times = [self._ripe_at(i) + wait if i.told is None else self._reminder_at(i) for i in self.items.values()]
        return min(times, default=math.inf)

    def owed(self, now: float) -> dict[str, Item]:
        """The items to send now. If one reminder is due they all are, so that reminders keep coming together."""
        reminders = {label: at for label, item in self.items.items() if (at := self._reminder_at(item)) < math.inf}
        if min(reminders.values(), default=math.inf) > now:
            reminders = {}
        return {
            label: item
            for label, item in self.items.items()
            if label in reminders or (item.told is None and self._ripe_at(item) <= now)
        }

    def delivered(self, sent: dict[str, Item], now: float) -> None:
        """The destination has these items as they were when they were sent. They may have changed since."""
        for label, old in sent.items():
            if (item := self.items.get(label)) is None:
                continue
            if _news(item) != _news(old):
                self._set(label, msgspec.structs.replace(item, known=not old.outcome, changed=now))
            else:
                self._set(label, None if item.outcome else msgspec.structs.replace(item, known=True, told=now))


def _news(item: Item) -> tuple[object, ...]:
    return item.since, item.state, item.was_quiet, item.outcome is None


def _standing(item: Item | None, status: Status, now: float) -> Item:
    if item is None or item.outcome or (item.since, item.state) != (status.since, status.state):
        waiting = item.changed if item and item.told is None else now  # Else a flapping stream would never be due.
        known = item is not None and item.known
        item = Item(status.state, status.since, status.severity, status.message, now, waiting, known=known)
    muted = status.muted_until is not None
    if item.muted and not muted:
        item = msgspec.structs.replace(item, changed=now, told=None)
    if status.quiet and not item.was_quiet:
        item = msgspec.structs.replace(
            item, was_quiet=True, changed=item.changed if item.told is None else now, told=None
        )
    acknowledged_by = None if status.acknowledged_at is None else status.acknowledged_by or ""
    return msgspec.structs.replace(
        item, severity=status.severity, acknowledged_by=acknowledged_by, muted=muted, quiet=status.quiet
    )
