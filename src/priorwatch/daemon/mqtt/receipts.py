"""Which QoS 1 messages have been counted, so that the broker's second copy is not."""

import zlib
from collections import deque
from collections.abc import Iterable

from priorwatch.daemon.mqtt.connection import Packet

KEPT = 16384
"""Far fewer than there are packet ids: when those wrap, a constant sensor repeats its receipts."""

CONFIRM_EVERY = KEPT // 2
"""After this many acknowledgements, make sure that the broker has them, before their receipts are let go."""


class Receipts:
    def __init__(self, saved: Iterable[int] = ()) -> None:
        self.kept = deque(saved, KEPT)
        self.unsaved: list[int] = []
        self._lookup: set[int] | None = None

    def is_new(self, packet: Packet) -> bool:
        """Whether this is the first copy, which then gets a receipt."""
        receipt = (packet.mid or 0) << 32 | zlib.crc32(packet.payload, zlib.crc32(packet.topic.encode()))
        if packet.dup:
            if self._lookup is None:
                self._lookup = set(self.kept)
            if receipt in self._lookup:
                return False
        self.kept.append(receipt)
        self.unsaved.append(receipt)
        return True

    def saved(self) -> None:
        self.unsaved, self._lookup = [], None

    def forget(self) -> bool:
        """Drop them all. Return whether there were any."""
        had_any = bool(self.kept)
        self.kept.clear()
        return had_any
