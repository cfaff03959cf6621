"""Messages that have arrived and wait to be judged, within a bound on memory."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Iterator

from priorwatch.daemon.health import Health
from priorwatch.daemon.logs import Seldom
from priorwatch.daemon.mqtt.connection import Packet
from priorwatch.engine.decode.json import LARGEST_PAYLOAD
from priorwatch.engine.messages import Message

MOST_BYTES = 24 << 20
OVERHEAD = 220
"""What Python spends on a waiting message besides its topic and payload."""

BATCH = 2048
BATCH_BYTES = 4 << 20
BATCH_SECONDS = 0.05
READ_AHEAD = 0.05
LAPSE = 2.0
"""Seconds between two looks at the clock beyond which the process was stalled, or the clock was set."""

LONGEST_BACKLOG = 60.0
FEW = 10
"""A backlog is over after this many seconds, or once a round trip brings fewer than this many messages."""

Delivery = tuple[Message, Packet | None]
"""A message, and the packet to acknowledge if there is one."""


def _weight(message: Message) -> int:
    return len(message.topic) + len(message.payload) + OVERHEAD


class Inbox:
    """A message with no topic marks a lapse: the time before it is not the sensors' silence."""

    def __init__(self, health: Health) -> None:
        self._health = health
        self._waiting: deque[Delivery] = deque()
        self._bytes = 0
        self._arrivals = 0
        self._looked = time.time()
        self._backlog_until = 0.0
        self._ids_seen = bytearray(65536)
        self._overrun = False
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
        self._backlog_until = until + LONGEST_BACKLOG

    def expect_backlog(self) -> None:
        """Messages were held up, so their times of arrival say nothing of when they were sent."""
        self._backlog_until = self.now() + LONGEST_BACKLOG
        for message, _ in self._waiting:
            message.delayed = True

    def has_backlog(self) -> bool:
        return self._looked < self._backlog_until

    def end_backlog_if_few(self) -> None:
        """After an answer from the broker, which comes behind whatever it had for us."""
        if len(self._waiting) < FEW:
            self._backlog_until = 0.0

    def put(self, packet: Packet) -> None:
        """QoS 1 is always taken: the broker holds back more of it until this is acknowledged."""
        self._arrivals += 1
        if packet.mid and self._overruns(packet.mid, packet.dup):
            return
        if packet.qos or self._bytes < MOST_BYTES:
            now = self.now()
            payload = packet.payload[: LARGEST_PAYLOAD + 1]  # Enough for the engine to refuse it.
            message = Message(packet.topic, payload, int(packet.qos), packet.retain, now, now < self._backlog_until)
            self._add(message, packet if packet.qos else None)
        else:
            self._health.dropped += 1
            self._overload.warn("overloaded: dropping QoS 0 messages, %d so far", self._health.dropped)

    def _overruns(self, mid: int, dup: bool) -> bool:
        """Whether a packet id has come again while it may still be in use, now or earlier on this connection.

        Mosquitto 2.0.11 sends its whole queue, even beyond the 65,535 ids, and the client then shows the older
        message in place of the newer. From there on QoS 1 is left unacknowledged, for the next connection.
        """
        if dup and self._ids_seen[mid]:
            self._overrun = True
            self._wake.set()
        self._ids_seen[mid] = True
        return self._overrun

    def needs_new_connection(self) -> bool:
        return self._overrun and not any(packet for _, packet in self._waiting)

    def _add(self, message: Message, packet: Packet | None) -> None:
        if not self._waiting:
            self._wake.set()
        self._waiting.append((message, packet))
        self._bytes += _weight(message)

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

    def take(self, packets: list[Packet]) -> Iterator[Delivery]:
        """The next batch, cut short if it is slow to judge. What it needs acknowledged is added to `packets`."""
        waiting, size, deadline = self._waiting, 0, time.perf_counter() + BATCH_SECONDS
        for i in range(min(len(waiting), BATCH)):
            message, packet = delivery = waiting[0]
            if i and (not message.topic or size > BATCH_BYTES or time.perf_counter() > deadline):
                return  # A step of the journal has one setting of the clock, so only its start can be a lapse.
            waiting.popleft()
            weight = _weight(message)
            size, self._bytes = size + weight, self._bytes - weight
            if packet is not None:
                packets.append(packet)
            yield delivery

    def unjudged(self) -> int:
        return sum(bool(message.topic) and packet is None for message, packet in self._waiting)

    def drop_unacknowledged(self) -> None:
        """The connection is gone, and the broker will send these again. QoS 0 it will not."""
        self._ids_seen, self._overrun = bytearray(65536), False
        waiting, self._waiting, self._bytes = self._waiting, deque(), 0
        for message, packet in waiting:
            if packet is None:
                self._add(message, None)
