"""What has been committed and is on its way to the broker."""

import asyncio
import contextlib
import math
from collections import Counter, deque
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from priorwatch.daemon.clock import steady
from priorwatch.daemon.health import Health
from priorwatch.daemon.logs import Seldom
from priorwatch.daemon.mqtt.backlog import thin, weight_of
from priorwatch.daemon.mqtt.connection import BrokerError, Connection
from priorwatch.daemon.mqtt.deliveries import Deliveries
from priorwatch.daemon.mqtt.parcel import Answer, Parcel
from priorwatch.daemon.mqtt.sending_rate import SendingRate
from priorwatch.daemon.mqtt.topic_trials import STRIKES, TopicTrials
from priorwatch.engine.messages import Message

TICK = 1.0
BACK_OFF = 1.0
ANSWER_PATIENCE = 5.0
"""Seconds to wait for an acknowledgement, once the broker is known to have read the message."""

SLOW_RECOVERY = 10.0
"""Seconds for the pace to double where being throttled costs a connection."""

THROTTLED = "the broker is throttling our messages; they wait, and are sent more slowly"

MOST_BYTES = 32 << 20
"""So much may wait for an output broker. Past it, a quarter is given up."""

FULL_PARCEL = 512
"""Small parcels that wait are joined up to this many messages, as each costs more memory than a message."""

LEAD_BYTES = 1 << 20
SLOWEST_READING = 2000.0
"""Once the reader is so many bytes ahead of the output broker it waits, but judges at least this many a second."""

STUCK_AFTER = 10.0
"""Seconds in which nothing has gone out, after which the reader waits no more."""


class Rewrite(NamedTuple):
    """Rows of the state file that have been thinned, and all that is left of them."""

    first_row: int
    last_row: int
    messages: list[Message]


class Outbox:
    def __init__(self, health: Health) -> None:
        self.trials = TopicTrials()
        self.deliveries = Deliveries()
        self.stall = ""
        """Why messages are being held up, if they are."""
        self.has_news = asyncio.Event()
        self.rewrites: list[Rewrite] = []
        """For the next commit."""
        self._health = health
        self._unsent: deque[Parcel] = deque()
        self._unanswered: deque[Parcel] = deque()
        self._backlog = 0  # At least the bytes of the unsent parcels behind the first.
        self._thin_at = MOST_BYTES
        self._all_sent = asyncio.Event()
        self._stuck_since = math.inf
        self._delivered = 0
        self._warnings = Seldom()
        self._restoring = Parcel([])
        self._fresh: set[str] | None = None
        self._pace = SendingRate()
        self._ignored: Counter[str] = Counter()

    def add(self, messages: list[Message], row: int = 0) -> None:
        """`row` is where the state file has those at QoS 1."""
        if messages:
            self._add(Parcel(messages, row))

    def _add(self, parcel: Parcel) -> None:
        if self._unsent:
            self._backlog += weight_of([parcel])
        self._append(parcel)
        self.has_news.set()
        self._all_sent.clear()
        self.deliveries.sent(parcel)
        if self._fresh is not None:
            self._fresh.update(message.topic for message in parcel.retained)

    def _append(self, parcel: Parcel) -> None:
        """The first parcel may be on its way, and a restore may yet be replaced, so those stay as they are."""
        unsent = self._unsent
        if len(unsent) > 1 and len(unsent[-1].unsent) < FULL_PARCEL and self._restoring not in (parcel, unsent[-1]):
            unsent[-1].absorb(parcel)
        else:
            unsent.append(parcel)

    async def keep_within_bounds(self, can_wait: int) -> None:
        """For a reader whose outputs go to another broker. It judges faster than any broker takes them.

        `can_wait` is how many of the messages that it has just judged were QoS 1. Only those would its broker keep.
        """
        if can_wait and self._backlog > LEAD_BYTES and steady() - self._stuck_since < STUCK_AFTER:
            self._stuck_since = min(self._stuck_since, steady())
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(can_wait / SLOWEST_READING):
                    await self._all_sent.wait()
        if self._backlog > self._thin_at:
            self._thin()

    def _thin(self) -> None:
        behind = list(islice(self._unsent, 1, None))
        parcels = [parcel for parcel in behind if parcel is not self._restoring]
        if (size := weight_of(parcels)) > MOST_BYTES:
            for parcel, count in thin(parcels, size - MOST_BYTES * 3 // 4).items():
                self._health.given_up += count
                if parcel.last_row:
                    left = [message for message in parcel.unsent if message.qos]
                    self.rewrites.append(Rewrite(parcel.first_row, parcel.last_row, left))
                self._warnings.warn("too much is waiting for the output broker: giving up the oldest decisions")
        self._backlog = weight_of(parcels)
        self._thin_at = max(MOST_BYTES, self._backlog + MOST_BYTES // 4)
        for _ in behind:
            self._unsent.pop()
        for parcel in behind:
            self._append(parcel)

    def discard(self) -> None:
        """There is no broker for any of it, and nothing is on its way."""
        self._delivered = max([self._delivered, *(parcel.last_row for parcel in self._unsent)])
        self._unsent.clear()
        self._backlog, self.stall, self.deliveries = 0, "", Deliveries()

    def await_restore(self) -> None:
        """The next `restore` leaves out the topics that are published from now on."""
        self._fresh = set()

    def restore(self, retained: list[Message]) -> None:
        """Send these next, in place of the last such lot unless that is on its way."""
        fresh, self._fresh = self._fresh or set(), None
        if self._unsent and self._unsent[0] is not self._restoring:
            self._restoring.drop(lambda _: True)
        self._restoring = Parcel([message for message in retained if message.topic not in fresh])
        self._add(self._restoring)

    async def send(self, connection: Connection) -> None:
        """Return once all has been sent, though perhaps not answered."""
        while True:
            if self._is_throttled():
                await self._back_off()
            if not self._unsent:
                self._backlog, self._thin_at = 0, MOST_BYTES
                self._all_sent.set()
                return
            parcel, rate = self._unsent[0], self._pace.rate()
            most = len(parcel.unsent) if rate == math.inf else min(len(parcel.unsent), math.ceil(rate / 50))
            await self.trials.publish(connection, parcel, most)
            if not parcel.unsent:
                self._unanswered.append(self._unsent.popleft())
                self._stuck_since = math.inf
            if rate < math.inf:
                await asyncio.sleep(most / rate)

    def delivered(self) -> int:
        """The row up to which the broker has answered for everything."""
        while self._unanswered and self._unanswered[0].is_delivered():
            parcel = self._unanswered.popleft()
            self._delivered = max(self._delivered, parcel.last_row)
            self._health.refused += len(parcel.refused)
            for message, cause, _ in parcel.refused[:1]:
                self._warnings.warn("the broker refused our message on %s: %s", message.topic, cause)
            if parcel.retained:
                self.deliveries.answered(parcel)
                parcel.retained = []  # The last restore is kept, and had a message for every stream.
        return self._delivered

    def is_busy(self) -> bool:
        self.delivered()
        return bool(self._unsent or self._unanswered)

    def readdress(self) -> None:
        """Whatever the broker has not taken goes first from now on."""
        self._unsent.extendleft(reversed(self._unanswered))
        self._unanswered.clear()
        overtaken: set[str] = set()
        for parcel in self._unsent:
            parcel.readdress(overtaken)

    async def watch(self, connection: Connection, ask_to_send: Callable[[], None]) -> None:
        """See that each message is answered. Only a new connection may send one again that is not, so raise then."""
        last: Answer | None = None
        while True:
            await asyncio.sleep(TICK)
            if self._is_throttled() or self.deliveries.failures or self.deliveries.has_recovered:
                ask_to_send()
            message, answer = next(self._awaited(), (None, None))
            if message and answer and answer is last:
                await self._insist(connection, message, answer)
            elif self.stall and (not self.is_busy() or (self._pace.rate() == math.inf and not self._is_throttled())):
                self.stall = ""
                self._ignored.clear()
            last = answer

    async def _insist(self, connection: Connection, message: Message, answer: Answer) -> None:
        await connection.round_trip()
        for _ in range(round(ANSWER_PATIENCE / TICK)):
            await asyncio.sleep(TICK)
            if answer.is_done():
                return
        if any(later.is_done() and other.topic != message.topic for other, later in self._sent()):
            self._ignored[message.topic] += 1
            if self._ignored[message.topic] >= STRIKES:
                self.trials.ban(message.topic)
        self._pace.slow_down(SLOW_RECOVERY)
        self.stall = f"the broker did not acknowledge our message on {message.topic}; it may be throttling"
        raise BrokerError(self.stall)

    def _sent(self) -> Iterator[tuple[Message, Answer]]:
        for parcel in chain(self._unanswered, islice(self._unsent, 1)):
            yield from parcel.unanswered

    def _awaited(self) -> Iterator[tuple[Message, Answer]]:
        return (pair for pair in self._sent() if not pair[1].is_done())

    def _is_throttled(self) -> bool:
        self.delivered()
        parcels = self._unanswered or self._unsent
        return bool(parcels) and not parcels[0].is_delivered() and parcels[0].is_throttled

    async def _back_off(self) -> None:
        self.stall = THROTTLED
        self._warnings.warn(THROTTLED)
        await asyncio.sleep(BACK_OFF)
        while any(self._awaited()):
            await asyncio.sleep(BACK_OFF / 10)
        self.readdress()
        self._pace.slow_down(BACK_OFF)
