"""What makes every reading outlive a crash, at the cost of one row for each slice of a checkpoint.

The journal brings back the readings since a stream was last saved. So the commit that saves a stream also writes a
digest of those readings. Digests wait in this log until they are filed stream by stream.
"""

import zlib
from itertools import islice

import msgspec

from priorwatch.daemon.history.tables import key_of
from priorwatch.daemon.state.store import Store
from priorwatch.engine.decode.times import Zone
from priorwatch.engine.events import Event
from priorwatch.engine.record.unfiled import Digest, Unfiled

LONGEST_LOG = 20 << 20
"""Bytes. A log that has grown by more is written afresh from memory, where each stream's digests have become one."""

STREAMS_A_ROW = 1000
"""A row is packed and unpacked whole, so one that held every stream would take their memory several times over."""

_decode = msgspec.msgpack.Decoder(dict[str, tuple[bytes, bytes]]).decode


class DigestLog:
    """While it is not `enabled`, it takes no readings."""

    def __init__(self, store: Store, enabled: bool) -> None:
        self._enabled = enabled
        self.unfiled = Unfiled()
        self._all_digested: int = store.fact("digested") or 0  # The journal has no fresh readings up to this step.
        self.step = self._all_digested
        """That of the last digest."""
        self._store = store
        self._size = 0
        self._shortest = 0  # Its size when it was last written afresh.
        self._written: tuple[int, dict[str, Digest], int] | None = None  # By the open transaction.
        filed = dict(store.database.execute("SELECT key, step FROM recorded_streams").fetchall())
        for step, blob in store.database.execute("SELECT step, digests FROM digests ORDER BY rowid"):
            self._size, self.step = self._size + len(blob), max(self.step, step)
            self.unfiled.hold(
                {label: one for label, one in _unpacked(blob).items() if filed.get(key_of(label), -1) < step}
            )

    def enable(self, enabled: bool) -> None:
        """Turned off, it forgets what it holds. Its table is for the caller to empty."""
        self._enabled = enabled
        if not enabled:
            self.unfiled, self._size = Unfiled(), 0

    def take(self, events: list[Event]) -> None:
        if self._enabled:
            self.unfiled.take(events)

    def take_replayed(self, step: int, events: list[Event]) -> None:
        if step > self._all_digested:
            self.take(events)

    def write(self, step: int, zone: Zone, labels: list[str] | None) -> None:
        """Within the transaction of a step, digest these streams, or all. Call `committed` if that succeeds."""
        execute, size = self._store.database.execute, self._size
        if size > LONGEST_LOG + self._shortest and self.unfiled.held:
            execute("DELETE FROM digests")
            size = self._shortest = self._insert(self.step, self.unfiled.held)
        digests = self.unfiled.digest(zone, labels)
        self._written = step, digests, size + self._insert(step, digests)
        if labels is None:
            self._store.set_fact("digested", step)

    def _insert(self, step: int, digests: dict[str, Digest]) -> int:
        """Return how many bytes that took."""
        size, left = 0, iter(digests.items())
        while row := dict(islice(left, STREAMS_A_ROW)):
            blob = pack_digests(row)
            self._store.database.execute("INSERT INTO digests VALUES (?, ?)", (step, blob))
            size += len(blob)
        return size

    def committed(self) -> None:
        assert self._written is not None
        self.step, digests, self._size = self._written
        self.unfiled.hold(digests)
        self._written = None

    def trim(self, step: int) -> None:
        """All that was digested up to this step is filed."""
        self._store.database.execute("DELETE FROM digests WHERE step <= ?", (step,))
        [(self._size,)] = self._store.database.execute("SELECT ifnull(sum(length(digests)), 0) FROM digests")


def pack_digests(digests: dict[str, Digest]) -> bytes:
    packed = {label: (digest.points, digest.figures) for label, digest in digests.items()}
    return zlib.compress(msgspec.msgpack.encode(packed), 1)


def _unpacked(blob: bytes) -> dict[str, Digest]:
    """A damaged entry is left out: a gap in the record is no reason not to monitor."""
    try:
        packed = _decode(zlib.decompress(blob))
    except (zlib.error, msgspec.DecodeError):
        return {}
    return {label: Digest(points, figures) for label, (points, figures) in packed.items()}
