"""Messages that have arrived and wait to be judged, within a bound on memory."""

import asyncio
import contextlib
import time
from collections import deque

from priorwatch.daemon.broker import Packet
from priorwatch.daemon.health import Health
from priorwatch.daemon.logs import Seldom
from priorwatch.engine.messages import Message
from priorwatch.engine.payloads import LARGEST_PAYLOAD

MOST_BYTES = 24 << 20
OVERHEAD = 220
"""What Python spends on a waiting message besides its topic and payload."""

BATCH = 2048
BATCH_BYTES = 4 << 20
READ_AHEAD = 0.05
LAPSE = 2.0
"""Seconds between two looks at the clock beyond which the process was stalled, or the clock was set."""

Delivery = tuple[Message, Packet | None]
"""A message, and the packet to acknowledge if there is one."""


class Inbox:
    """A message with no topic marks a lapse: the time before it is not the sensors' silence."""

    def __init__(self, health: Health) -> None:
        self._health = health
        self._waiting: deque[Delivery] = deque()
        self._bytes = 0
        self._arrivals = 0
        self._looked = time.time()
        self._wake = asyncio.Event()
        self._overload = Seldom()

    def __len__(self) -> int:
        return len(self._waiting)

    def now(self) -> float:
        now = time.time()
        if not -0.1 < now - self._looked < LAPSE:
            self.mark_lapse(now)
        self._looked = now
        return now

    async def watch_the_clock(self) -> None:
        while True:
            self.now()
            await asyncio.sleep(LAPSE / 4)

    def mark_lapse(self, until: float) -> None:
        self._add(Message("", b"", 0, False, until), None)

    def put(self, packet: Packet) -> None:
        """QoS 1 is always taken: the broker holds back more of it until this is acknowledged."""
        self._arrivals += 1
        if packet.qos or self._bytes < MOST_BYTES:
            payload = packet.payload[: LARGEST_PAYLOAD + 1]  # Enough for the engine to refuse it.
            message = Message(packet.topic, payload, int(packet.qos), packet.retain, self.now())
            self._add(message, packet if packet.qos else None)
        else:
            self._health.dropped += 1
            self._overload.warn("overloaded: dropping QoS 0 messages, %d so far", self._health.dropped)

    def _add(self, message: Message, packet: Packet | None) -> None:
        if not self._waiting:
            self._wake.set()
        self._waiting.append((message, packet))
        self._bytes += len(message.topic) + len(message.payload) + OVERHEAD

    def wake(self) -> None:
        self._wake.set()

    async def wait(self, timeout: float) -> None:
        """Wait for a message, and then for those right behind it.

        Reading comes before judging, so that an overload is dropped and counted here, not unseen at the broker.
        """
        if not self._waiting:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(timeout):
                    await self._wake.wait()
        self._wake.clear()
        deadline, seen = time.monotonic() + READ_AHEAD, -1
        while seen != self._arrivals and time.monotonic() < deadline:
            seen = self._arrivals
            for _ in range(3):  # From the socket to here takes this many turns of the loop.
                await asyncio.sleep(0)

    def first_time(self) -> float:
        """When the first message waiting arrived, or now."""
        return self._waiting[0][0].time if self._waiting else self.now()

    def take(self) -> list[Delivery]:
        """The next batch. Only its first message can be a lapse."""
        batch: list[Delivery] = []
        waiting, size = self._waiting, 0
        while waiting and len(batch) < BATCH and size < BATCH_BYTES:
            message = waiting[0][0]
            if batch and not message.topic:
                break
            batch.append(waiting.popleft())
            size += len(message.topic) + len(message.payload) + OVERHEAD
        self._bytes -= size
        return batch

    def drop_unacknowledged(self) -> None:
        """The connection is gone, and the broker will send these again. QoS 0 it will not."""
        waiting, self._waiting, self._bytes = self._waiting, deque(), 0
        for message, packet in waiting:
            if packet is None:
                self._add(message, None)
