"""Messages that have arrived and wait to be judged, within a bound on memory."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Final

from priorwatch.daemon.clock import LAPSE, Lapse, LapseDetector, WallClock, steady
from priorwatch.daemon.health import Health
from priorwatch.daemon.logs import Seldom
from priorwatch.daemon.mqtt.client_internals import hollow_out
from priorwatch.daemon.mqtt.connection import Packet
from priorwatch.daemon.mqtt.packet_ids import PacketIds
from priorwatch.daemon.mqtt.spool import Spool, Spooled
from priorwatch.engine.decode.decoder import LARGEST_PAYLOAD
from priorwatch.engine.messages import Message

MOST_BYTES = 24 << 20
OVERHEAD: Final = 220
"""What Python spends on a waiting message besides its topic and payload."""

SMALL: Final = 256
"""QoS 1 messages of up to this many bytes never wait on disk. There are at most 65,535 of them."""

BATCH: Final = 2048

BATCH_BYTES: Final = 4 << 20
BATCH_SECONDS = 0.05
READ_AHEAD = 0.05
GLANCE = 4
"""Turns of the loop in which more may arrive. This sets only the size of a batch, never what comes before what."""

FEW = 10
"""A backlog is over once a round trip brings fewer than this many messages."""

_stopwatch: Final = time.perf_counter

Delivery = tuple[Message | Lapse, Packet | None]
"""What has arrived, and the packet to acknowledge if there is one."""


def weight(item: Message | Spooled | Lapse) -> int:
    """The bytes of memory that it takes while it waits."""
    return len(item.topic) + len(item.payload) + OVERHEAD if isinstance(item, Message) else OVERHEAD


class Inbox:
    """Lapses wait in it too, so that the engine meets them in their place among the messages."""

    def __init__(self, health: Health, clock: WallClock, folder: Path) -> None:
        self.lapses = LapseDetector(clock, self._add)
        self.status_topic = ""
        self.overhear: Callable[[Packet], None] = lambda _: None
        """Is shown what is retained or is on the status topic, as soon as it arrives."""
        self._spool = Spool(folder)
        self._health = health
        self._waiting: deque[tuple[Message | Spooled | Lapse, Packet | None]] = deque()
        self._bytes = 0
        self._arrivals = 0
        self._ids = PacketIds()
        self._wake = asyncio.Event()
        self._overload = Seldom()

    def __len__(self) -> int:
        return len(self._waiting)

    def expect_backlog(self) -> None:
        """Messages were held up, so their times of arrival say nothing of when they were sent."""
        self.lapses.expect_backlog()
        for item, _ in self._waiting:
            if not isinstance(item, Lapse):
                item.delayed = True

    def end_backlog_if_few(self) -> None:
        """After an answer from the broker, which comes behind whatever it had for us."""
        if len(self._waiting) < FEW:
            self.lapses.end_backlog()

    def put(self, packet: Packet) -> None:
        """Past the bound, QoS 0 is dropped and QoS 1 waits on disk. If that is full too, it waits at the broker."""
        self._arrivals += 1
        topic, qos, retain, mid = packet.topic, int(packet.qos), packet.retain, packet.mid
        if retain or topic == self.status_topic:
            self.overhear(packet)
            if topic == self.status_topic and not qos:
                return
        if mid and self._ids.overruns(mid, packet.dup):
            self._wake.set()
        elif qos or self._bytes < MOST_BYTES:
            payload: bytes = packet.payload
            payload = payload[: LARGEST_PAYLOAD + 1]  # Enough for the engine to refuse it.
            message = Message(topic, payload, qos, retain, self.lapses.now(), self.lapses.has_backlog())
            if qos:
                self._keep(message, packet)
            else:
                self._add(message)
        else:
            self._health.dropped += 1
            self._overload.warn("overloaded: dropping QoS 0 messages, %d so far", self._health.dropped)

    def _keep(self, message: Message, packet: Packet) -> None:
        is_small = weight(message) <= SMALL + OVERHEAD
        if not is_small or (packet.properties is not None and packet.properties.values):
            hollow_out(packet)
        fits = is_small or 2 * self._bytes < MOST_BYTES
        if not fits and (spooled := self._spool.put(message)):
            self._add(spooled, packet)
        elif fits or self._bytes < MOST_BYTES:
            self._add(message, packet)
        else:
            self._ids.overrun = True

    def stop_overhearing(self) -> None:
        self.status_topic, self.overhear = "", lambda _: None

    def needs_new_connection(self) -> bool:
        return self._ids.overrun and not any(packet for _, packet in self._waiting)

    def _add(self, item: Message | Spooled | Lapse, packet: Packet | None = None) -> None:
        if not self._waiting:
            self._wake.set()
        self._waiting.append((item, packet))
        self._bytes += weight(item)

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
        deadline, seen = steady() + READ_AHEAD, -1
        while seen != self._arrivals and steady() < deadline:
            seen = self._arrivals
            for _ in range(GLANCE):
                await asyncio.sleep(0)

    def first_time(self) -> float:
        """When the first message waiting arrived, or now."""
        return self._waiting[0][0].time if self._waiting else self.lapses.now()

    def take(self, packets: list[Packet], in_haste: bool = True) -> Iterator[Delivery]:
        """The next batch; `in_haste`, cut short if it is slow to judge. What to acknowledge is added to `packets`."""
        waiting, size, deadline = self._waiting, 0, _stopwatch() + (BATCH_SECONDS if in_haste else LAPSE / 2)
        for i in range(min(len(waiting), BATCH)):
            item, packet = waiting[0]
            if i and (isinstance(item, Lapse) or size > BATCH_BYTES or _stopwatch() > deadline):
                return  # A step of the journal has one setting of the clock, so only its start can be a lapse.
            waiting.popleft()
            cost = weight(item)
            self._bytes -= cost
            if packet is not None:
                packets.append(packet)
            if isinstance(item, Spooled):
                item = self._spool.take(item)
                cost = weight(item)
            size += cost
            yield item, packet

    def unjudged(self) -> int:
        return sum(isinstance(item, Message) and packet is None for item, packet in self._waiting)

    def drop_unacknowledged(self) -> None:
        """The connection is gone, and the broker will send these again. QoS 0 it will not."""
        self._ids = PacketIds()
        self._spool.clear()
        waiting, self._waiting, self._bytes = self._waiting, deque(), 0
        for item, packet in waiting:
            if packet is None:
                self._add(item)
