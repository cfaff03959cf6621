"""The publishing side of a connection: the outbox, the status and the retained messages."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator

from priorwatch.daemon.health import Health
from priorwatch.daemon.link import Job
from priorwatch.daemon.mqtt.connection import BrokerError, Connection
from priorwatch.daemon.mqtt.outbox import Outbox
from priorwatch.daemon.presence import Presence
from priorwatch.daemon.restorer import Restorer
from priorwatch.daemon.state.ledger import Ledger


class Publisher:
    """Its owner calls `send`, after each commit and whenever `ask_to_send` is called."""

    def __init__(
        self, connection: Connection, ledger: Ledger, outbox: Outbox, health: Health, ask_to_send: Callable[[], None]
    ) -> None:
        self.presence = Presence(connection, ledger.engine.topics.status, outbox, health)
        self.restorer = Restorer(ledger, outbox, ask_to_send)
        self._connection = connection
        self._outbox = outbox
        self._ask_to_send = ask_to_send
        self._announced = asyncio.Event()
        outbox.deliveries.alarm_start = f"{ledger.engine.topics.prefix}/alarm/"

    @contextlib.contextmanager
    def connected(self) -> Iterator[None]:
        """Around all its work. Afterwards, what the broker has not taken waits for the next connection."""
        try:
            yield
        except BrokerError:
            self._outbox.trials.connection_lost()
            raise
        finally:
            self._outbox.readdress()

    def jobs(self, is_idle: Callable[[], bool]) -> list[Job]:
        """These run apart from the owner's work, which a full disk or a slow broker holds up."""
        return [self._outbox.watch(self._connection, self._ask_to_send), self._keep_status_true(is_idle)]

    async def announce(self) -> None:
        await self.presence.announce()
        self._announced.set()

    async def _keep_status_true(self, is_idle: Callable[[], bool]) -> None:
        await self._announced.wait()
        await self.presence.keep_true(lambda: self.restorer.is_done, is_idle)

    async def send(self) -> None:
        await self._outbox.send(self._connection)

    async def leave(self) -> None:
        """Send all that is left, and `offline` behind it."""
        if not self.restorer.is_done:
            self.restorer.restore()
        await self.presence.leave()
        while self._outbox.is_busy():
            await self.send()
            await asyncio.sleep(0.01)
