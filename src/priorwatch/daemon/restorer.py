"""Giving the broker the retained messages again: on each connection, and where it has refused or dropped some."""

import asyncio
import math

from priorwatch.daemon.clock import steady
from priorwatch.daemon.mqtt.inbox import Inbox
from priorwatch.daemon.mqtt.outbox import Outbox
from priorwatch.daemon.presence import Presence
from priorwatch.daemon.state.ledger import Ledger

CATCH_UP = 5.0
"""Seconds after which a backlog holds up the retained messages no longer."""

PROBE_PATIENCE = 0.5
FIRST_RESEND, LONGEST_RESEND = 2.0, 30.0


class Restorer:
    """It waits for the backlog to end, probes for a gap, and only then restores.

    So no stream whose readings were lost is restored as `ok`.
    """

    def __init__(self, ledger: Ledger, inbox: Inbox, outbox: Outbox, presence: Presence) -> None:
        self.is_done = False
        self._ledger = ledger
        self._inbox = inbox
        self._outbox = outbox
        self._presence = presence
        self._began = steady()
        self._probed: float | None = None
        self._resend_at, self._resend_delay = math.inf, FIRST_RESEND
        outbox.await_restore()

    def awaits_backlog(self) -> bool:
        return self._probed is None

    def next_due(self) -> float:
        """When `go_on` has more to do, if no message comes first."""
        return self._resend_at if self.is_done else steady() + PROBE_PATIENCE / 10

    async def go_on(self, has_caught_up: bool) -> None:
        """Call this only after a commit, as it reads the streams."""
        if self.is_done:
            self._resend_failures()
        elif self._probed is None:
            if has_caught_up or steady() - self._began > CATCH_UP:
                await self._presence.probe()
                self._probed = steady()
        elif (self._presence.is_probe_back() and not self._inbox) or steady() - self._probed > PROBE_PATIENCE:
            await self._presence.end_probe()
            self.restore()

    async def wait_for_probe(self) -> None:
        """Left unacknowledged at a stop, it would take a reading's place in the broker's queue."""
        while self._probed and steady() - self._probed < PROBE_PATIENCE and not self._presence.is_probe_back():
            await asyncio.sleep(0.01)

    def restore(self) -> None:
        self._outbox.restore(self._ledger.to_restore())
        self._outbox.deliveries.has_recovered, self.is_done = False, True
        self._inbox.wake()

    def _resend_failures(self) -> None:
        deliveries = self._outbox.deliveries
        if self._outbox.trials.pardon() or deliveries.has_recovered:
            self.restore()
        elif not deliveries.failures:
            self._resend_at, self._resend_delay = math.inf, FIRST_RESEND
        elif self._resend_at == math.inf:
            self._resend_at = steady() + self._resend_delay
        elif steady() >= self._resend_at:
            self._outbox.add([message for message in self._ledger.retained() if message.topic in deliveries.failures])
            self._resend_at, self._resend_delay = math.inf, min(2 * self._resend_delay, LONGEST_RESEND)
            self._inbox.wake()
