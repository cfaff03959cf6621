"""All that we use of mqttium beyond its documented interface. That is why its version is pinned exactly.

A part belongs here only if correctness needs it, or if it saves a tenth of the daemon's time or memory.
"""

import re
from typing import Any

import mqttium
from mqttium.api import AsyncClient, Message
from mqttium.codec.buffer import RawPacket
from mqttium.codec.primitives import pack_utf8, unpack_binary
from mqttium.codec.vbi import decode_vbi
from mqttium.enums import ConnectionState, InboundQoSState, PacketType
from mqttium.persistence import MemoryInflightStore
from mqttium.types import InboundMessage


def tolerate_bad_messages(client: AsyncClient, has_properties: bool) -> None:
    """Brokers pass on topics and properties for which the client would hang up, and pass them on again after that.

    The client has no setting for this, so its handler is wrapped.
    """
    handlers = client._engine._handlers_by_state[ConnectionState.CONNECTED]
    handle = handlers[PacketType.PUBLISH]

    def handle_or_mend(raw: RawPacket) -> None:
        try:
            handle(raw)
        except (mqttium.MalformedPacketError, mqttium.ProtocolError):
            if not client.is_connected:
                raise
            handle(RawPacket(raw.packet_type, raw.flags, _mended(raw, has_properties)))

    handlers[PacketType.PUBLISH] = handle_or_mend


def _mended(raw: RawPacket, has_properties: bool) -> bytes:
    """The same message with no properties, and with U+FFFD for whatever a topic may not hold."""
    topic, id_start = unpack_binary(raw.remaining)
    id_end = payload_start = id_start + (2 if raw.flags & 0b110 else 0)
    if has_properties:
        size, start = decode_vbi(raw.remaining, id_end)
        payload_start = start + size
    text = re.sub("[\0+#]|^$", "\ufffd", topic.decode(errors="replace")[:16384])
    return pack_utf8(text) + raw.remaining[id_start:id_end] + bytes(has_properties) + raw.remaining[payload_start:]


def hollow_out(packet: Message) -> None:
    """Free all but what is needed to acknowledge it. Only this very object will do for that, and it is frozen."""
    object.__setattr__(packet, "topic", "")
    object.__setattr__(packet, "payload", b"")
    object.__setattr__(packet, "properties", None)


class HollowStore(MemoryInflightStore):
    """The client would hold each message until it is acknowledged, to show it again on a later connection."""

    def put_in(self, msg: InboundMessage) -> None:
        msg.topic, msg.payload, msg.properties = "", b"", None
        self._in[msg.mid] = msg

    # A stored message has all the fields of its summary, which the client would make three times for each.

    def in_meta(self, mid: int) -> Any:
        return self._in.get(mid)

    def complete_in(self, mid: int, expected_state: InboundQoSState) -> Any:
        return self._in.pop(mid) if mid in self._in and self._in[mid].state is expected_state else None
