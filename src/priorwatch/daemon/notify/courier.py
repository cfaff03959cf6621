"""One destination at work: it waits until something is due, sends it, and tries again until it has arrived."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Protocol

from priorwatch.daemon.logs import log
from priorwatch.daemon.notify.agenda import DAEMON, Agenda
from priorwatch.daemon.notify.wording import Notification, Undelivered, compose
from priorwatch.engine.engine import Engine

FIRST_RETRY = 1.0
LONGEST_RETRY = 60.0
SHORTEST_GAP = 0.2
"""The least time between two looks at the agenda. In a storm of alarms it is long, and changes with every commit."""


class Sender(Protocol):
    name: str
    room: int

    async def send(self, notification: Notification) -> None: ...


class Courier:
    def __init__(self, agenda: Agenda, endpoint: Sender) -> None:
        self.agenda = agenda
        self.endpoint = endpoint
        self.sent = 0
        self.failures = 0
        self.problem = ""
        """This says why the last try failed, and is empty if it worked."""
        self._changed = asyncio.Event()

    def wake(self) -> None:
        self._changed.set()

    async def run(self, now: Callable[[], float], engine: Callable[[], Engine], save: Callable[[], None]) -> None:
        retry = FIRST_RETRY
        while True:
            self._changed.clear()
            if (wait := self.agenda.next_due() - now()) > 0:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(min(wait, 3600.0)):
                        await self._changed.wait()
            elif await self._deliver(now, engine()):
                save()
                retry = FIRST_RETRY
            else:
                await asyncio.sleep(retry)
                retry = min(2 * retry, LONGEST_RETRY)
            await asyncio.sleep(SHORTEST_GAP)

    async def _deliver(self, now: Callable[[], float], engine: Engine) -> bool:
        agenda, endpoint = self.agenda, self.endpoint
        owed = agenda.owed(now())
        others = sum(item.known and label not in owed and label != DAEMON for label, item in agenda.items.items())
        notification = compose(owed, others, engine, endpoint.room)
        try:
            await endpoint.send(notification)
        except Undelivered as cause:
            problem = f"notifications to {endpoint.name} are not getting through: {cause}"
            if problem != self.problem:
                log.error("%s; trying again", problem)
            self.failures, self.problem = self.failures + 1, problem
            return False
        log.info("notified %s: %s", endpoint.name, notification.title)
        self.sent, self.problem = self.sent + 1, ""
        agenda.delivered(owed, now())
        return True
