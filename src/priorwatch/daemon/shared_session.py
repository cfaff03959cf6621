"""Reading and publishing on one connection, which is the default."""

import asyncio

from priorwatch.daemon.clock import steady
from priorwatch.daemon.health import Health
from priorwatch.daemon.link import Job
from priorwatch.daemon.mqtt.connection import Connection
from priorwatch.daemon.mqtt.inbox import Inbox
from priorwatch.daemon.mqtt.outbox import Outbox
from priorwatch.daemon.publisher import Publisher
from priorwatch.daemon.reader import Reader
from priorwatch.daemon.state.ledger import Ledger
from priorwatch.engine.engine import Engine
from priorwatch.engine.routing.subscriptions import covers

SHORTEST_FULL_QUEUE = 100
"""No broker is expected to cut a backlog of fewer messages."""

PROBE_PATIENCE = 0.5


class SharedSession(Reader):
    """Here our own status can be had behind the broker's queue, as a probe that shows a gap at its end.

    It waits for the backlog to end, probes, and only then restores. So no stream whose readings were lost is
    restored as `ok`.
    """

    def __init__(self, connection: Connection, ledger: Ledger, inbox: Inbox, outbox: Outbox, health: Health) -> None:
        super().__init__(connection, ledger, inbox, outbox, health)
        self._publisher = Publisher(connection, ledger, outbox, health, inbox.wake)
        self._presence, self._restorer = self._publisher.presence, self._publisher.restorer
        self._probed: float | None = None

    async def run(self) -> None:
        self._inbox.status_topic, self._inbox.overhear = self._presence.topic, self._presence.hear
        try:
            with self._publisher.connected():
                await super().run()
        finally:
            self._inbox.stop_overhearing()

    def _limits(self) -> list[str]:
        return self._connection.offer.limits()

    def _other_jobs(self) -> list[Job]:
        return self._publisher.jobs(lambda: self._caught_up and not self._inbox)

    def _filters(self, engine: Engine) -> list[str]:
        return engine.subscriptions()

    async def _note_subscriptions(self, filters: list[str]) -> None:
        await self._presence.follow(is_covered=any(covers(text, self._presence.topic) for text in filters))

    async def _begin(self) -> None:
        """On MQTT 5 a broker may send its whole queue at once. A gap at its end is then found in the same step."""
        await self._publisher.announce()
        if self._connection.version == "5" and len(self._inbox) >= SHORTEST_FULL_QUEUE:
            await self._presence.probe()
            await self._presence.end_probe()
            await self._connection.round_trip()
            await self._step(in_haste=False)

    async def _pass_on(self, can_wait: int) -> None:
        await self._publisher.send()

    def _awaits_backlog(self) -> bool:
        return self._probed is None or self._inbox.lapses.has_backlog()

    async def _between_steps(self) -> float:
        restorer = self._restorer
        if restorer.is_done:
            restorer.resend_failures()
        elif self._probed is None:
            if self._caught_up or restorer.is_overdue():
                await self._presence.probe()
                self._probed = steady()
        elif (self._presence.is_probe_back() and not self._inbox) or steady() - self._probed > PROBE_PATIENCE:
            await self._presence.end_probe()
            restorer.restore()
        return restorer.resend_at if restorer.is_done else steady() + PROBE_PATIENCE / 10

    async def _end(self) -> None:
        """Left unacknowledged, the probe would take a reading's place in the broker's queue."""
        while self._probed and steady() - self._probed < PROBE_PATIENCE and not self._presence.is_probe_back():
            await asyncio.sleep(0.01)
        await super()._end()
        await self._publisher.leave()
