"""The subscriptions of one connection, and asking again for those that were refused."""

import asyncio
import math

from priorwatch.daemon.clock import steady
from priorwatch.daemon.logs import log
from priorwatch.daemon.mqtt.connection import Connection

FIRST_RETRY, LONGEST_RETRY = 2.0, 30.0
"""Seconds until a subscription that was refused is asked for again."""


class Subscriptions:
    """`broker` is what sentences call it."""

    def __init__(self, connection: Connection, broker: str = "the broker") -> None:
        self.granted: set[str] = set()
        self.problem = ""
        self.ask_again = math.inf
        """When `change` should be called again, though nothing else is wanted."""
        self._connection = connection
        self._broker = broker
        self._began = steady()

    async def change(self, wanted: list[str], stale: list[str], commands: str) -> None:
        """Together, so that a filter which replaces another leaves no gap, and overlaps it only for an instant."""
        connection, remedy = self._connection, "check its ACLs"
        refused, _ = await asyncio.gather(
            connection.subscribe([text for text in wanted if text not in self.granted]), connection.unsubscribe(stale)
        )
        self.granted = set(wanted) - set(refused)
        if not connection.offer.wildcards:
            refused = [text for text in refused if text != commands]  # That is among the limits.
            remedy += ", and name each topic, as it offers no wildcards"
        problem = f"{self._broker} refused the subscription to {', '.join(refused[:20])}: {remedy}" if refused else ""
        if problem and problem != self.problem:
            log.error("%s", problem)
        self.problem = problem
        delay = min(max(steady() - self._began, FIRST_RETRY), LONGEST_RETRY)
        self.ask_again = steady() + delay if refused else math.inf
