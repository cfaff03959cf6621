"""One entry of `notify`: whose trouble it wants, in which hours, and how soon."""

import math
from collections.abc import Sequence

from priorwatch.config.notify import DestinationSettings
from priorwatch.daemon.notify.item import DAEMON, Item
from priorwatch.engine.hours import LOOK_AHEAD, Calendar, Hours, gaps


class Duty:
    def __init__(self, settings: DestinationSettings, calendar: Calendar) -> None:
        self.settings = settings
        self.hours = Hours(settings.during, calendar) if settings.during else None

    def wants(self, label: str, severity: str) -> bool:
        monitor, _, stream = label.partition("/")
        return label == DAEMON or self.settings.hears(monitor, stream, severity)

    def is_on(self, now: float) -> bool:
        return self.hours is None or self.hours.includes(now)

    def was_on(self, start: float, now: float) -> bool:
        """Whether any moment from `start` until now was within its hours."""
        return start <= now and (self.is_on(now) or bool(self.hours and self.hours.spans(start, now)))

    def ripe_at(self, item: Item) -> float:
        """When an item that is news may be sent, hours aside."""
        if item.outcome:
            return item.changed
        if item.muted:
            return math.inf
        # Whoever was told of the last episode, and not of its end, need not wait to hear of this one.
        if item.known or item.missed or not self.settings.after:
            return item.changed
        return math.inf if item.is_hushed() else max(item.changed, item.opened + self.settings.after)

    def reminder_at(self, item: Item, shift_began: float, is_shared: bool) -> float:
        """When an item that has been told is to be sent again. It `is_shared` if another duty wants it too."""
        if item.told is None or item.outcome or item.is_hushed():
            return math.inf
        settings = self.settings
        if is_shared and item.told < item.opened + settings.after:  # The other has told it, and this one has yet to.
            return item.opened + settings.after + settings.group_wait
        return min(item.told + settings.repeat, shift_began if shift_began > item.told else math.inf)


def shift_began(duties: Sequence[Duty], now: float) -> float:
    """Since when one or another of these has been on without a break. It is minus infinity if that is long ago."""
    hours = [duty.hours for duty in duties if duty.hours]
    if len(hours) < len(duties):
        return -math.inf
    breaks = gaps([span for one in hours for span in one.spans(now - LOOK_AHEAD, now)], now - LOOK_AHEAD, now)
    return breaks[-1][1] if breaks else -math.inf
