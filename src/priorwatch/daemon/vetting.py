"""Finding the message that a broker hangs up on.

Before MQTT 5 a broker can refuse a message only by closing the connection, as NATS does for a topic with a blank
in it. Sent again and again, that one message would end all monitoring.
"""

import math
import time
from collections import Counter

from priorwatch.daemon.broker import Connection, Parcel

WARY_FOR = 60.0
STRIKES = 3


class Vetting:
    """After two hang-ups in a minute, each topic is tried alone. One that ends three connections is given up on."""

    def __init__(self) -> None:
        self._last_loss = self._wary_until = -math.inf
        self._proven: set[str] = set()
        self._strikes: Counter[str] = Counter()

    def connection_lost(self) -> None:
        now = time.monotonic()
        if now - self._last_loss < WARY_FOR:
            self._wary_until = now + WARY_FOR
        self._last_loss = now
        self._proven.clear()

    async def publish(self, connection: Connection, parcel: Parcel) -> None:
        while parcel.unsent and (self._strikes or time.monotonic() < self._wary_until):
            topic = parcel.unsent[0].topic
            if self._strikes[topic] >= STRIKES:
                parcel.refused.append((parcel.unsent.popleft(), "it closes the connection"))
            elif topic in self._proven or time.monotonic() >= self._wary_until:
                await connection.publish(parcel, most=1)
            else:
                self._strikes[topic] += 1  # It stands if the connection ends here.
                await connection.publish(parcel, most=1)
                await connection.round_trip()
                del self._strikes[topic]
                self._proven.add(topic)
        await connection.publish(parcel)
