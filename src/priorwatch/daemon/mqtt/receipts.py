"""Which QoS 1 messages have been counted, so that the broker's second copy is not, and which have never come.

Both are read from the packet ids. Brokers number their messages in one of three ways, and the first that a session
brings show which.
"""

import zlib
from collections import deque
from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import Final

from priorwatch.engine.messages import Message

IDS: Final = 65535
KEPT = 16384
"""Far fewer than there are packet ids: when those wrap, a constant sensor repeats its receipts."""

CONFIRM_EVERY = KEPT // 2
"""After this many acknowledgements, make sure that the broker has them, before their receipts are let go."""

SLACK = 2
"""Mosquitto spends an id for each further filter that a message matches, and our own topics may match three."""

LONGEST_HOLE = 1000
"""A replay may leave out so many messages in a row, which have expired."""

WENT_BACK = "the broker did not go on from its last message, as after a crash that lost what it had not saved"


class Numbering(StrEnum):
    UNKNOWN = "unknown"
    """The session has brought no message yet."""
    IN_ORDER = "in order"
    """From 1, and on through every connection, as Mosquitto does. A gap is then a loss."""
    ARBITRARY = "arbitrary"
    """From anywhere at each connection, as Aedes does."""
    REUSED = "reused"
    """From 1 again and again, as NATS and RabbitMQ do. Only the DUP flag can then mark a second copy."""


def receipt_of(message: Message, mid: int) -> int:
    return mid << 32 | zlib.crc32(message.payload, zlib.crc32(message.topic.encode()))


class Receipts:
    """`history` gives all the receipts that are on disk, which reach much further back than those `saved`."""

    def __init__(
        self,
        saved: Iterable[int],
        numbering: Numbering,
        history: Callable[[], list[int]],
        is_own: Callable[[str], bool],
        report_loss: Callable[[str], None],
    ) -> None:
        self.numbering = numbering
        self.unsaved: list[int] = []
        self.went_back = False
        """Whether the broker of this connection has gone back to an older copy of the session."""
        self._kept = deque(saved, KEPT)
        self._history = history
        self._is_own = is_own
        self._report_loss = report_loss
        self._lookup: set[int] | None = None
        self._next_id = 0  # None has come on this connection.
        self._last_topic = ""
        self._filters_overlap = self._last_met_overlap = False
        self._replay: list[int] = []  # The receipts that the broker may be about to repeat, the next one last.

    def connected(self) -> None:
        self._next_id, self._replay, self.went_back = 0, [], False

    def expect_overlap(self) -> None:
        """A filter is about to replace another, and for an instant a message may match both."""
        self._filters_overlap = True

    def caught_up(self) -> None:
        """The broker has sent all that it had, so whatever comes now is no replay, and has met no overlap."""
        self._replay, self._filters_overlap = [], False

    def is_new(self, message: Message, mid: int, dup: bool) -> bool:
        """Whether this is the first copy, which then gets a receipt."""
        receipt = receipt_of(message, mid)
        if not self._next_id:
            self._begin(receipt, mid, dup)
        elif mid != self._next_id:
            self._jump(mid, dup)
        self._next_id, self._last_topic, self._last_met_overlap = mid % IDS + 1, message.topic, self._filters_overlap
        if self._replay and self._is_replayed(receipt):
            return False
        if dup:
            if self._lookup is None:  # An id is used again only once it is acknowledged, so only its last use counts.
                self._lookup = set({kept >> 32: kept for kept in self._kept}.values())
            if receipt in self._lookup:
                return False
        self._kept.append(receipt)
        self.unsaved.append(receipt)
        return True

    def saved(self) -> None:
        self.unsaved, self._lookup = [], None

    def forget(self) -> None:
        self._kept.clear()
        self.numbering = Numbering.UNKNOWN

    def _begin(self, receipt: int, mid: int, dup: bool) -> None:
        """Second copies come first and in their old order, but not every broker marks them."""
        goes_on = (mid - (self._kept[-1] >> 32) - 1) % IDS <= SLACK if self._kept else mid == 1
        if self.numbering is Numbering.UNKNOWN:
            is_in_order = goes_on or (dup and receipt in self._kept)
            self.numbering = Numbering.IN_ORDER if is_in_order else Numbering.ARBITRARY
        if goes_on or not self._kept or self.numbering is Numbering.REUSED:
            return
        if mid == 1 and not (dup and receipt in self._kept):
            self.numbering = self.numbering if dup else Numbering.REUSED
            return
        in_order = self.numbering is Numbering.IN_ORDER
        latest_first = (self._history() if in_order and receipt not in self._kept else list(self._kept))[::-1]
        if receipt in latest_first:
            self._replay = latest_first[: latest_first.index(receipt) + 1]
        if in_order and not (dup and self._replay):
            self.went_back = True
            self._report_loss(WENT_BACK)

    def _jump(self, mid: int, dup: bool) -> None:
        skipped = (mid - self._next_id) % IDS
        if skipped <= SLACK and (self._last_met_overlap or self._is_own(self._last_topic)):
            return
        if mid == 1 or skipped == IDS - 1 or (dup and skipped > IDS // 2):
            self.numbering, self._replay = Numbering.REUSED, []
        elif self.numbering is Numbering.IN_ORDER and not self._replay:
            self._report_loss(
                f"the broker dropped at least {skipped:,} of the messages meant for us; "
                "if its queue was full, raise max_queued_messages"
            )

    def _is_replayed(self, receipt: int) -> bool:
        replay = self._replay
        if replay[-1] != receipt and receipt not in replay[-LONGEST_HOLE:]:
            self._replay = []
            return False
        while replay.pop() != receipt:
            pass
        return True
