"""Giving the broker the retained messages again: on each connection, and where it has refused or dropped some."""

import math
from collections.abc import Callable

from priorwatch.daemon.clock import steady
from priorwatch.daemon.mqtt.outbox import Outbox
from priorwatch.daemon.state.ledger import Ledger

LONGEST_WAIT = 5.0
"""Seconds after which a backlog of readings holds up the retained messages no longer."""

FIRST_RESEND, LONGEST_RESEND = 2.0, 30.0


class Restorer:
    """It reads the streams, so call it only while all that they have taken is committed."""

    def __init__(self, ledger: Ledger, outbox: Outbox, ask_to_send: Callable[[], None]) -> None:
        self.is_done = False
        self.resend_at = math.inf
        """When `resend_failures` has more to do."""
        self._ledger = ledger
        self._outbox = outbox
        self._ask_to_send = ask_to_send
        self._began = steady()
        self._resend_delay = FIRST_RESEND
        outbox.await_restore()

    def is_overdue(self) -> bool:
        return steady() - self._began > LONGEST_WAIT

    def restore(self) -> None:
        self._outbox.restore(self._ledger.to_restore())
        self._outbox.deliveries.has_recovered, self.is_done = False, True
        self._ask_to_send()

    def resend_failures(self) -> None:
        deliveries = self._outbox.deliveries
        if self._outbox.trials.pardon() or deliveries.has_recovered:
            self.restore()
        elif not deliveries.failures:
            self.resend_at, self._resend_delay = math.inf, FIRST_RESEND
        elif self.resend_at == math.inf:
            self.resend_at = steady() + self._resend_delay
        elif steady() >= self.resend_at:
            self._outbox.add([message for message in self._ledger.retained() if message.topic in deliveries.failures])
            self.resend_at, self._resend_delay = math.inf, min(2 * self._resend_delay, LONGEST_RESEND)
            self._ask_to_send()
