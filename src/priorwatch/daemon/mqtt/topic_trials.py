"""Finding the message that a broker hangs up on.

Before MQTT 5 a broker can refuse a message only by closing the connection, as NATS does for a topic with a blank
in it. Sent again and again, that one message would end all monitoring.
"""

import math
from collections import Counter

from priorwatch.daemon.clock import steady
from priorwatch.daemon.mqtt.connection import Connection
from priorwatch.daemon.mqtt.parcel import Parcel, Refusal

WARY_FOR = 60.0
STRIKES = 3
BANNED_FOR = 600.0
BUDGET = 0.5
"""The most seconds of one connection that are spent on trying topics. The next goes on from there."""


class TopicTrials:
    """After two hang-ups in a minute, topics are tried alone. One that ends three connections is left out a while."""

    def __init__(self) -> None:
        self._last_loss = self._wary_until = -math.inf
        self._pardon_at = math.inf
        self._budget = 0.0
        self._has_struck = False
        self._proven: set[str] = set()
        self._strikes: Counter[str] = Counter()

    def connection_lost(self) -> None:
        now = steady()
        is_again = now - self._last_loss < WARY_FOR
        if self._budget > 0.0 or not is_again:
            self._proven.clear()
        self._last_loss, self._wary_until, self._budget = now, now + WARY_FOR, BUDGET if is_again else 0.0

    def take_strike(self) -> bool:
        """Whether a connection has ended on a topic that was being tried, since the last call."""
        has_struck, self._has_struck = self._has_struck, False
        return has_struck

    def ban(self, topic: str) -> None:
        self._strikes[topic], self._pardon_at = STRIKES, steady() + BANNED_FOR

    def pardon(self) -> bool:
        """Give the topics left out another chance, if it is time."""
        if steady() < self._pardon_at:
            return False
        self._strikes.clear()
        self._pardon_at = math.inf
        return True

    def _is_wary(self) -> bool:
        return self._budget > 0.0 and steady() < self._wary_until

    async def publish(self, connection: Connection, parcel: Parcel, most: int) -> None:
        while most and (self._strikes or self._is_wary()):
            most -= 1
            topic = parcel.unsent[0].topic
            if self._strikes[topic] >= STRIKES:
                parcel.refused.append(Refusal(parcel.unsent.popleft(), "it closes the connection, or never answers"))
            elif topic in self._strikes or (topic not in self._proven and self._is_wary()):
                await self._try_alone(connection, parcel, topic)
            else:
                await connection.publish(parcel, most=1)
        await connection.publish(parcel, most)

    async def _try_alone(self, connection: Connection, parcel: Parcel, topic: str) -> None:
        started = steady()
        self._strikes[topic] += 1  # It stands if the connection ends here.
        self._pardon_at, self._has_struck = started + BANNED_FOR, True
        await connection.publish(parcel, most=1)
        await connection.round_trip()
        del self._strikes[topic]
        self._has_struck = False
        self._proven.add(topic)
        self._budget -= steady() - started
        if not self._strikes:
            self._pardon_at = math.inf
