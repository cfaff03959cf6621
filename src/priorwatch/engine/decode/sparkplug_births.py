"""What Sparkplug's nodes and devices have declared in their births, and whether that still holds."""

from collections.abc import Callable
from typing import Final

import msgspec

from priorwatch.engine.messages import Rejected

LONGEST_METRIC_NAME: Final = 1024
"""In bytes, with the names of the templates that the metric is in."""

MOST_BYTES: Final = 128 << 20
"""Over all the births that are remembered."""

ENTRY_BYTES: Final = 100
"""What a metric or a sender is taken to cost besides its name."""

TOO_LONG: Final = ""
"""In place of a name that is too long to keep."""


class Birth:
    """What a node or a device declared: names by alias, and data types by name."""

    def __init__(self, names: dict[int, str], types: dict[str, int], session: int = -1) -> None:
        self.names = names
        self.types = types
        self.session = session
        self.is_current = True  # Until a later one may have been missed, which may have dealt the aliases anew.
        self.has_failed = False  # Whether data has come since then that could not be read for that reason.

    def size(self) -> int:
        return sum([ENTRY_BYTES + len(name) for name in self.types]) + ENTRY_BYTES * (1 + len(self.names))


class Node:
    """An edge node numbers its own messages and its devices' in one sequence, which begins anew with its birth."""

    def __init__(self, seq: int = -1, checksum: int = 0) -> None:
        self.births: dict[str, Birth] = {}  # By device. The node's own is under "".
        self.current: dict[str, None] = {}  # The devices whose births are current.
        self.seq = seq  # That of its last message, or -1 if it is not known,
        self.checksum = checksum  # and a checksum of that message.

    def is_gap(self, seq: int, checksum: int) -> bool:
        """Take a message's number, and return whether others were lost before it. A second copy is no gap.

        >>> node = Node()
        >>> [node.is_gap(seq, checksum=seq) for seq in (254, 255, 0, 0, 2)]
        [False, False, False, False, True]
        """
        expected = self.seq < 0 or (seq - self.seq) % 256 == 1 or (seq, checksum) == (self.seq, self.checksum)
        self.seq, self.checksum = seq, checksum
        return not expected

    def outdate(self) -> list[str]:
        """A birth may have been missed. Return the devices whose births were current until now."""
        devices, self.current = list(self.current), {}
        for device in devices:
            self.births[device].is_current = False
        return devices


class Births:
    """Its nodes go by GROUP/NODE. The methods raise Rejected if it is full."""

    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}
        self._bytes = 0

    def node(self, key: str) -> Node:
        if key not in self.nodes:
            self._claim(ENTRY_BYTES + len(key))
            self.nodes[key] = Node()
        return self.nodes[key]

    def remember(self, key: str, device: str, birth: Birth) -> None:
        node = self.node(key)
        self._drop(key, device)
        self._claim(len(key) + len(device) + birth.size())
        node.births[device] = birth
        if birth.is_current:
            node.current[device] = None

    def forget(self, key: str, device: str) -> list[str]:
        """Aliases last for one life, and a device's life ends with its node's. Return the devices that are gone."""
        node = self.nodes.get(key)
        if node is None:
            return []
        devices = [device] if device else list(node.births)
        for name in devices:
            self._drop(key, name)
        if not device:
            del self.nodes[key]
            self._bytes -= ENTRY_BYTES + len(key)
        return devices

    def _drop(self, key: str, device: str) -> None:
        node = self.nodes[key]
        if device in node.births:
            node.current.pop(device, None)
            self._bytes -= len(key) + len(device) + node.births.pop(device).size()

    def _claim(self, size: int) -> None:
        if self._bytes + size > MOST_BYTES:
            raise Rejected(f"the Sparkplug births take over {MOST_BYTES >> 20} MiB: narrow the monitor's topic")
        self._bytes += size

    def saved(self) -> bytes:
        """A row for each birth, for `restore`."""
        rows = [
            [key, device, birth.names, birth.types, birth.session, birth.is_current, node.seq, node.checksum]
            for key, node in self.nodes.items()
            for device, birth in node.births.items()
        ]
        packed: bytes = msgspec.msgpack.encode(rows)
        return packed

    def restore(self, saved: bytes, is_followed: Callable[[str], bool]) -> None:
        """Leave out the nodes whose next births will not be heard, and the births that are over the limits."""
        for key, device, names, types, session, *sequence in msgspec.msgpack.decode(saved):
            if not is_followed(key) or any(len(name) > LONGEST_METRIC_NAME for name in types):
                continue
            birth = Birth(names, types, session)
            birth.is_current, seq, checksum = sequence or [True, -1, 0]  # Format 2 kept no sequence.
            try:
                self.remember(key, device, birth)
            except Rejected:
                continue
            self.nodes[key].seq, self.nodes[key].checksum = seq, checksum
