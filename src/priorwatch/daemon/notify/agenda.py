"""What one URL has been told, and what it is still owed.

There is one item for each stream, however often it changes. So what waits for an endpoint is always the present
situation, and never a queue. Entries of `notify` that have the same URL share its agenda, as they share its people.
"""

import math
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from priorwatch.daemon.notify.duty import Duty, shift_began
from priorwatch.daemon.notify.item import DAEMON, Item, begun
from priorwatch.engine.hours import LOOK_AGAIN
from priorwatch.engine.lifecycle import TROUBLE, Status


class Agenda:
    """`unsaved` has the labels of the items that have changed."""

    def __init__(self, items: dict[str, Item]) -> None:
        self.items = items
        self.unsaved: set[str] = set()
        self._duties: tuple[Duty, ...] = ()
        self._keeps_incidents = False
        self._wanted: dict[str, tuple[Duty, ...]] = {}  # For each item, the duties that want it.

    def configure(self, duties: list[Duty], keeps_incidents: bool) -> None:
        """A service that `keeps_incidents` is sent the end of each, even while its stream is muted."""
        self._duties, self._keeps_incidents = tuple(duties), keeps_incidents
        for label, item in list(self.items.items()):
            self.set(label, item)

    def adopt(self, items: dict[str, Item]) -> None:
        """Take another agenda's items. One that is over is taken only if it would have been sent here in its time."""
        for label in items.keys() - self.items.keys():
            item = items[label].untold()
            self.set(label, item)
            starts = [(duty, item.opened + duty.settings.after) for duty in self._wanted.get(label, ())]
            if item.outcome and not any(duty.was_on(start, item.opened + item.lasted) for duty, start in starts):
                self.set(label, None)

    def update(self, label: str, status: Status, now: float) -> None:
        """Take a stream's present status. Being given the same one again changes nothing."""
        item = self.items.get(label)
        if item and item.is_episode(status):
            self.set(label, item.updated(status, now))
            return
        last = item and self._ended(label, item, status, now)
        self.set(label, begun(status, last, now) if status.state in TROUBLE else last)

    def set(self, label: str, item: Item | None) -> None:
        """An item that no duty wants is kept only if the destination must still be told of its end."""
        wanted = tuple(duty for duty in self._duties if item and duty.wants(label, item.severity))
        if item and not (wanted or item.known):
            item = None
        if item != self.items.get(label):
            self.unsaved.add(label)
        if item is None:
            self.items.pop(label, None)
            self._wanted.pop(label, None)
        else:
            self.items[label] = item
            self._wanted[label] = wanted or (self._duties if item.outcome else ())

    def _ended(self, label: str, item: Item, status: Status, now: float) -> Item | None:
        """Trouble that ended before it was sent is still sent, unless it was muted or no duty's business meanwhile."""
        is_muted = status.muted_until is not None and status.state not in TROUBLE
        if is_muted and not (item.known and self._keeps_incidents):
            return None
        if item.outcome:
            return replace(item, outcome=status.state)
        if not (item.known or any(duty.was_on(duty.ripe_at(item), now) for duty in self._wanted[label])):
            return None
        return replace(item.as_news(now), outcome=status.state, lasted=max(0.0, status.time - item.since))

    def _schedule(self, labels: Iterable[str], now: float) -> Iterator[tuple[str, Item, float, float]]:
        """Each of these items that a duty is on for, with when it may be sent and when it must be."""
        shifts: dict[tuple[Duty, ...], tuple[list[Duty], float]] = {}
        for label in labels:
            item, wanted = self.items[label], self._wanted[label]
            if wanted not in shifts:
                shifts[wanted] = [duty for duty in wanted if duty.is_on(now)], shift_began(wanted, now)
            duties, began = shifts[wanted]
            if duties and item.told is None:
                times = [(duty.ripe_at(item), duty.settings.group_wait) for duty in duties]
                yield label, item, min(times)[0], max(began, min(ripe + wait for ripe, wait in times))
            elif duties:
                reminder = min(duty.reminder_at(item, began, len(wanted) > 1) for duty in duties)
                yield label, item, reminder, reminder

    def next_due(self, now: float) -> float:
        """When something must be sent, or else when to look again because hours may have changed. It may be now."""
        changes = [min(d.hours.holds_until(now), now + LOOK_AGAIN) for d in self._duties if d.hours and self.items]
        soonest = min(changes, default=math.inf)
        for _, _, _, due in self._schedule(self.items, now):
            if due <= now:
                return now
            soonest = min(soonest, due)
        return soonest

    def owed(self, now: float) -> dict[str, Item]:
        """The items to send now. If one reminder is due, all that repeat are, so that they keep coming together."""
        schedule = list(self._schedule(self.items, now))
        reminds = any(item.told is not None and due <= now for _, item, _, due in schedule)
        return {
            label: item
            for label, item, ripe, _ in schedule
            if ripe <= now or (reminds and ripe < math.inf and self._repeats(label, item, now))
        }

    def _repeats(self, label: str, item: Item, now: float) -> bool:
        duties = [duty.settings for duty in self._wanted[label] if duty.is_on(now)]
        return item.told is not None and any(d.repeat < math.inf and item.opened + d.after <= now for d in duties)

    def unfinished(self, now: float) -> dict[str, Item]:
        """The items that have reached only some of the recipients."""
        return {
            label: item
            for label, item in self.items.items()
            if item.reached and not item.muted and any(duty.is_on(now) for duty in self._wanted[label])
        }

    def overdue(self, now: float, seconds: float) -> Iterator[str]:
        """The streams whose trouble should have been sent this long ago, and is not known to have reached anybody."""
        by = now - seconds
        news = (label for label, item in self.items.items() if item.changed <= by and item.is_unheard())
        return (label for label, _, _, due in self._schedule(news, now) if due <= by)

    def others_in_trouble(self, told_of: dict[str, Item]) -> int:
        """How many more streams the destination knows to be in trouble."""
        return sum(item.is_believed() for label, item in self.items.items() if label not in told_of and label != DAEMON)

    def delivered(self, sent: dict[str, Item], now: float | None, reached: frozenset[str] = frozenset()) -> None:
        """The destination has these items as they were when they were sent. They may have changed since.

        If `reached` names anyone, only they have. `now` is None where this finishes an earlier notification.
        """
        for label, old in sent.items():
            item = self.items.get(label, old)  # What was dropped on its way has arrived all the same.
            is_same = item.news() == old.news()
            if now is None:
                if is_same and item.reached:
                    item = replace(item, reached=reached and reached | item.reached)
            elif is_same:
                known = item.known or not item.outcome  # An end keeps its wording for those who have yet to get it.
                item = replace(item, known=known, inherited=False, told=now, turn="", missed=None, reached=reached)
            else:
                missed = item.missed if item.missed and item.missed.since > old.since else None
                item = replace(
                    item, known=not old.outcome, inherited=item.since != old.since, changed=now, missed=missed
                )
            is_done = item.outcome and item.told is not None and not item.reached
            self.set(label, None if is_done else item)
