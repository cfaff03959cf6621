"""One URL at work: it waits until something is due, sends it, and tries again until it has arrived."""

import asyncio
import contextlib
import math
from typing import Protocol

from priorwatch.core.times import HOUR
from priorwatch.daemon.clock import steady
from priorwatch.daemon.logs import log
from priorwatch.daemon.notify.agenda import Agenda
from priorwatch.daemon.notify.item import Item
from priorwatch.daemon.notify.notification import Medium, Notification, Undelivered

FIRST_RETRY = 1.0
LONGEST_RETRY = 60.0
BETWEEN_LOOKS = 0.2
"""The least time between two looks at the agenda. In a storm of alarms it is long, and changes with every commit."""


class Sender(Protocol):
    name: str
    medium: Medium

    async def send(self, notification: Notification, skip: frozenset[str]) -> None: ...


class Office(Protocol):
    """What all couriers share."""

    def now(self) -> float: ...

    def compose(self, items: dict[str, Item], others: int, medium: Medium, is_reminder: bool) -> Notification: ...

    def note_arrival(self, items: dict[str, Item]) -> None: ...


class Courier:
    """`index` is the first place of its URL in the config's list."""

    def __init__(self, agenda: Agenda, endpoint: Sender, office: Office) -> None:
        self.agenda = agenda
        self.endpoint = endpoint
        self.index = 0
        self.sent = 0
        self.failures = 0
        self.problem = ""
        """This says why the last try failed, and is empty if it worked."""
        self._office = office
        self._changed = asyncio.Event()
        self._retry = FIRST_RETRY
        self._retry_at = -math.inf

    def wake(self) -> None:
        self._changed.set()

    async def run(self) -> None:
        """Recipients that a notification has missed are tried again, and hold up nothing that is for the others."""
        while True:
            self._changed.clear()
            now = self._office.now()
            wait, unfinished = self.agenda.next_due(now) - now, self.agenda.unfinished(now)
            until_retry = self._retry_at - steady() if unfinished else math.inf
            if wait <= 0:
                if not await self._deliver(self.agenda.owed(now), is_retry=False):
                    await asyncio.sleep(self._retry_at - steady())
            elif until_retry <= 0:
                await self._deliver(unfinished, is_retry=True)
            else:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(min(wait, until_retry, HOUR)):
                        await self._changed.wait()
            await asyncio.sleep(BETWEEN_LOOKS)

    async def _deliver(self, items: dict[str, Item], is_retry: bool) -> bool:
        """Return whether anybody was reached."""
        agenda, endpoint, office = self.agenda, self.endpoint, self._office
        if endpoint.medium.keeps_incidents:
            items = dict([min(items.items(), key=lambda pair: _turn(pair[1]))])
        is_reminder = not is_retry and all(item.told is not None for item in items.values())
        notification = office.compose(items, agenda.others_in_trouble(items), endpoint.medium, is_reminder)
        skip = frozenset.intersection(*[item.reached for item in items.values()]) if is_retry else frozenset()
        only: frozenset[str] = frozenset()
        try:
            await endpoint.send(notification, skip)
        except Undelivered as failure:
            self._note_failure(failure, is_partial=bool(skip or failure.reached))
            if not failure.reached:
                return False
            only = frozenset() if failure.is_final else failure.reached
        else:
            self.problem, self._retry = "", FIRST_RETRY
        log.info("notified %s: %s", endpoint.name, notification.title or notification.body.partition("\n")[0])
        self.sent += 1
        agenda.delivered(items, None if is_retry else office.now(), only)
        office.note_arrival(items)
        return True

    def _note_failure(self, failure: Undelivered, is_partial: bool) -> None:
        whom = f"some recipients of {self.endpoint.name}" if is_partial else self.endpoint.name
        problem = f"notifications to {whom} are not getting through: {failure}"
        if problem != self.problem:
            log.error("%s%s", problem, "" if failure.is_final else "; trying again")
        self.failures, self.problem = self.failures + 1, problem
        self._retry_at, self._retry = steady() + self._retry, min(2 * self._retry, LONGEST_RETRY)


def _turn(item: Item) -> tuple[object, ...]:
    """Where each stream has a notification of its own, critical news goes first."""
    return item.told is not None, bool(item.outcome), item.severity != "critical", item.changed
