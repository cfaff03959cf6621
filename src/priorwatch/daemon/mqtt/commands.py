"""Commands that do not come among the readings: those from the page, and from an output broker.

They have no time of their own. If they had, one that came while no reading could would make that time count as silence.
"""

import asyncio
from collections import deque

import msgspec

from priorwatch.daemon.logs import Seldom
from priorwatch.daemon.mqtt.connection import Packet
from priorwatch.daemon.mqtt.inbox import weight
from priorwatch.daemon.mqtt.receipts import receipt_of
from priorwatch.engine.messages import Message

MOST_BYTES = 4 << 20
KEPT = 256
"""Receipts. Commands come one at a time, from people."""


class SavedSession(msgspec.Struct, frozen=True):
    """What we know of our session on the output broker."""

    receipts: tuple[int, ...] = ()
    subscriptions: tuple[str, ...] = ()


class Commands:
    """Like a reading, each is acknowledged only once it is committed, and a second copy of it does not count."""

    def __init__(self, saved: bytes | None) -> None:
        self._saved = msgspec.msgpack.decode(saved, type=SavedSession) if saved else SavedSession()
        self.subscriptions = self._saved.subscriptions
        self.has_committed = asyncio.Event()
        self._kept = deque(self._saved.receipts, KEPT)
        self._waiting: list[tuple[Message, Packet | None]] = []
        self._bytes = 0
        self._taken: list[Packet] = []
        self._committed: list[Packet] = []
        self._overload = Seldom()

    def __len__(self) -> int:
        return len(self._waiting)

    def put(self, message: Message, packet: Packet | None = None) -> None:
        """A `packet` is to be acknowledged. Its message is `delayed` if it was queued when we connected."""
        size = weight(message)
        if self._bytes + size > MOST_BYTES:
            self._overload.warn("too many commands are waiting: dropping the one on %s", message.topic)
            if packet is None:
                return
            message, size = Message("", b""), 0
        self._waiting.append((message, packet))
        self._bytes += size

    def take(self) -> list[Message]:
        """The first copies."""
        waiting, self._waiting, self._bytes = self._waiting, [], 0
        self._taken += [packet for _, packet in waiting if packet]
        return [message for message, packet in waiting if packet is None or self._is_new(message, packet)]

    def _is_new(self, message: Message, packet: Packet) -> bool:
        """People repeat commands and brokers repeat ids, so only one that was queued or is marked can be a copy."""
        receipt = receipt_of(message, packet.mid or 0)
        if (message.delayed or packet.dup) and receipt in self._kept:
            return False
        self._kept.append(receipt)
        return True

    def connected(self, has_session: bool) -> None:
        """The last connection's packets cannot be acknowledged. If the session is kept, they come again."""
        self._waiting = [(message, None) for message, packet in self._waiting if packet is None or not has_session]
        self._taken, self._committed = [], []
        if not has_session:
            self._kept.clear()

    def unsaved(self) -> bytes | None:
        """What the next commit is to save, if anything has changed."""
        state = self._state()
        return None if state == self._saved else msgspec.msgpack.encode(state)

    def commit(self) -> None:
        """All that was taken is on disk, with what was `unsaved`."""
        self._saved = self._state()
        if self._taken:
            self._committed, self._taken = self._committed + self._taken, []
            self.has_committed.set()

    def take_committed(self) -> list[Packet]:
        self.has_committed.clear()
        committed, self._committed = self._committed, []
        return committed

    def _state(self) -> SavedSession:
        return SavedSession(tuple(self._kept), self.subscriptions)
