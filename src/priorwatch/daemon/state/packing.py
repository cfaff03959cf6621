"""The blobs of the state file. Each ends in a checksum, as SQLite would not notice damage inside one."""

import zlib
from collections.abc import Iterable

import msgspec

from priorwatch.engine.messages import Message

_encode = msgspec.msgpack.encode
_decode_messages = msgspec.msgpack.Decoder(list[tuple[str, bytes, int, bool, float, bool]]).decode


def seal(content: bytes) -> bytes:
    return content + zlib.crc32(content).to_bytes(4, "little")


def unseal(blob: bytes) -> bytes:
    content = blob[:-4]
    if zlib.crc32(content).to_bytes(4, "little") != blob[-4:]:
        raise ValueError("a checksum does not match")
    return content


def pack_messages(messages: list[Message]) -> bytes:
    return seal(_encode([(m.topic, m.payload, m.qos, m.retain, m.time, m.delayed) for m in messages]))


def unpack_messages(blob: bytes) -> list[Message]:
    return [Message(*fields) for fields in _decode_messages(unseal(blob))]


def pack_integers(integers: Iterable[int]) -> bytes:
    return seal(_encode(list(integers)))


def unpack_integers(blob: bytes) -> list[int]:
    return msgspec.msgpack.decode(unseal(blob), type=list[int])
