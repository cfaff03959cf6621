"""An edge node. Its protobuf is written out by hand, so that it checks the daemon's schema."""

import struct

from tests.rig.stories import MONDAY

INT8, INT16, INT32, INT64, UINT32, FLOAT, BOOLEAN, TEMPLATE = 1, 2, 3, 4, 7, 9, 11, 19


def varint(number):
    return bytes([number & 127 | 128]) + varint(number >> 7) if number > 127 else bytes([number])


def wire(*fields):
    """Protobuf's encoding of (number, value) pairs."""
    out = []
    for number, value in fields:
        if isinstance(value, float):
            out.append(varint(number << 3 | 5) + struct.pack("<f", value))
        elif isinstance(value, int):
            out.append(varint(number << 3) + varint(value))
        elif value is not None:
            content = value.encode() if isinstance(value, str) else value
            out.append(varint(number << 3 | 2) + varint(len(content)) + content)
    return b"".join(out)


def metric(value, name=None, alias=None, datatype=None, quality=None, stored_at=None):
    """A value of None is null, and bytes are a template."""
    field = {float: 12, bool: 14, bytes: 18}.get(type(value), 11 if datatype == INT64 else 10)
    content = (7, True) if value is None else (field, value)
    properties = None if quality is None else wire((1, "Quality"), (2, wire((1, INT32), (3, quality))))
    history = [] if stored_at is None else [(3, int(MONDAY + stored_at) * 1000), (5, True)]
    return 2, wire((1, name), (2, alias), (4, datatype), *history, (9, properties), content)


def session(number):
    return wire(metric(number, "bdSeq", datatype=INT64))


class Node:
    """Numbers its `messages`, which are those of a story."""

    def __init__(self, name="a"):
        self.name, self.messages, self._seq = name, [], -1

    def send(self, time, kind, *metrics, device="", lost=False):
        self._seq = 0 if kind == "NBIRTH" else (self._seq + 1) % 256
        payload = wire((1, int(MONDAY + time) * 1000), *metrics, (3, None if kind == "NDEATH" else self._seq))
        if not lost:
            self.messages.append((time, f"spBv1.0/g/{kind}/{self.name}/{device}".rstrip("/"), payload))
        return self
