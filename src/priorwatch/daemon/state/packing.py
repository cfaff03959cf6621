"""The blobs of the state file. Each ends in a checksum, as SQLite would not notice damage inside one."""

import struct
import zlib
from collections.abc import Collection

from priorwatch.engine.messages import Message

_HEAD = struct.Struct("<dIHB??")
"""Time, size of the payload, size of the topic, QoS, retain and delayed."""


def seal(content: bytes) -> bytes:
    return content + zlib.crc32(content).to_bytes(4, "little")


def unseal(blob: bytes) -> bytes:
    content = blob[:-4]
    if zlib.crc32(content).to_bytes(4, "little") != blob[-4:]:
        raise ValueError("a checksum does not match")
    return content


def pack_messages(messages: list[Message]) -> bytes:
    parts: list[bytes] = []
    for message in messages:
        topic, payload = message.topic.encode(), message.payload
        head = _HEAD.pack(message.time, len(payload), len(topic), message.qos, message.retain, message.delayed)
        parts += head, topic, payload
    return seal(b"".join(parts))


def unpack_messages(blob: bytes) -> list[Message]:
    content, messages, end = unseal(blob), [], 0
    while end < len(content):
        time, payload_size, topic_size, qos, retain, delayed = _HEAD.unpack_from(content, end)
        start = end + _HEAD.size
        middle = start + topic_size
        end = middle + payload_size
        messages.append(Message(content[start:middle].decode(), content[middle:end], qos, retain, time, delayed))
    return messages


def pack_integers(integers: Collection[int]) -> bytes:
    return seal(struct.pack(f"<{len(integers)}Q", *integers))


def unpack_integers(blob: bytes) -> tuple[int, ...]:
    content = unseal(blob)
    return struct.unpack(f"<{len(content) // 8}Q", content)
