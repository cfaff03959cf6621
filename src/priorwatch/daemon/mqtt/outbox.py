"""What has been committed and is on its way to the broker."""

import asyncio
import math
from collections import Counter, deque
from collections.abc import Callable, Iterator
from itertools import chain, islice

from priorwatch.daemon.health import Health
from priorwatch.daemon.logs import Seldom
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


class Outbox:
    """Each parcel has the number of its row in the state file, or 0 if it needs none."""

    def __init__(self, health: Health) -> None:
        self.trials = TopicTrials()
        self.deliveries = Deliveries()
        self.stall = ""
        """Why messages are being held up, if they are."""
        self._health = health
        self._unsent: deque[tuple[int, Parcel]] = deque()
        self._unanswered: deque[tuple[int, Parcel]] = deque()
        self._delivered = 0
        self._warnings = Seldom()
        self._restoring = Parcel([])
        self._fresh: set[str] | None = None
        self._pace = SendingRate()
        self._ignored: Counter[str] = Counter()

    def add(self, messages: list[Message], row: int = 0) -> None:
        if messages:
            self._add(Parcel(messages), row)

    def _add(self, parcel: Parcel, row: int) -> None:
        self._unsent.append((row, parcel))
        self.deliveries.sent(parcel)
        if self._fresh is not None:
            self._fresh.update(message.topic for message in parcel.retained)

    def await_restore(self) -> None:
        """The next `restore` leaves out the topics that are published from now on."""
        self._fresh = set()

    def restore(self, retained: list[Message]) -> None:
        """Send these next, in place of what is left of the last such lot."""
        fresh, self._fresh = self._fresh or set(), None
        self._restoring.unsent.clear()
        self._restoring = Parcel([message for message in retained if message.topic not in fresh])
        self._add(self._restoring, 0)

    async def send(self, connection: Connection) -> None:
        """Return once all has been sent, though perhaps not answered."""
        while True:
            if self._is_throttled():
                await self._back_off()
            if not self._unsent:
                return
            parcel, rate = self._unsent[0][1], self._pace.rate()
            most = len(parcel.unsent) if rate == math.inf else min(len(parcel.unsent), math.ceil(rate / 50))
            await self.trials.publish(connection, parcel, most)
            if not parcel.unsent:
                self._unanswered.append(self._unsent.popleft())
            if rate < math.inf:
                await asyncio.sleep(most / rate)

    def delivered(self) -> int:
        """The row up to which the broker has answered for everything."""
        while self._unanswered and self._unanswered[0][1].is_delivered():
            row, parcel = self._unanswered.popleft()
            self._delivered = max(self._delivered, row)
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
        for _, parcel in self._unsent:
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
        for _, parcel in chain(self._unanswered, islice(self._unsent, 1)):
            yield from parcel.unanswered

    def _awaited(self) -> Iterator[tuple[Message, Answer]]:
        return (pair for pair in self._sent() if not pair[1].is_done())

    def _is_throttled(self) -> bool:
        self.delivered()
        parcels = self._unanswered or self._unsent
        return bool(parcels) and not parcels[0][1].is_delivered() and parcels[0][1].is_throttled

    async def _back_off(self) -> None:
        self.stall = THROTTLED
        self._warnings.warn(THROTTLED)
        await asyncio.sleep(BACK_OFF)
        while any(self._awaited()):
            await asyncio.sleep(BACK_OFF / 10)
        self.readdress()
        self._pace.slow_down(BACK_OFF)
