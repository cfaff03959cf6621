"""Just enough MQTT 3.1.1 to put more load on a broker than any Python client library can."""

import contextlib
import socket
import struct
import threading

from tests.rig.processes import until


def packet(first, body):
    size, length = len(body), bytearray()
    while size > 127:
        size, digit = divmod(size, 128)
        length.append(digit | 128)
    return bytes([first, *length, size]) + body


def text(value):
    return struct.pack("!H", len(value.encode())) + value.encode()


def encode(messages, qos=0):
    """PUBLISH packets for up to 65,535 (topic, payload) pairs."""
    return b"".join(
        packet(0x30 | qos << 1, text(topic) + (struct.pack("!H", i + 1) if qos else b"") + payload)
        for i, (topic, payload) in enumerate(messages)
    )


class Wire:
    """A connection. A thread gives what arrives to `receive`, as bytes."""

    def __init__(self, port, topic=None, qos=0):
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.send = self.socket.sendall
        self.send(packet(0x10, text("MQTT") + b"\x04\x02\0\0" + text("")))
        assert self.socket.recv(4, socket.MSG_WAITALL) == b"\x20\x02\0\0"
        if topic:
            self.send(packet(0x82, b"\0\x01" + text(topic) + bytes([qos])))
            assert self.socket.recv(5, socket.MSG_WAITALL)[0] == 0x90
        self._thread = threading.Thread(target=self._read, daemon=True)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self.socket.close()

    def receive(self, data):
        raise NotImplementedError

    def _read(self):
        with contextlib.suppress(OSError):
            while data := self.socket.recv(1 << 18):
                self.receive(data)


class Publisher(Wire):
    def __init__(self, port):
        self._promised = self._answer_bytes = 0
        super().__init__(port)

    def receive(self, data):
        self._answer_bytes += len(data)

    def publish(self, messages, qos=1):
        """Return once the broker has them all."""
        for i in range(0, len(messages), 10_000):
            self.send(encode(messages[i : i + 10_000], qos))
        self._promised += len(messages) * qos
        until(lambda: self._answer_bytes >= 4 * self._promised)


class Subscriber(Wire):
    """Gives each message to `message`, which by default keeps its payload."""

    def __init__(self, port, topic, qos=1):
        self.payloads, self._rest = [], b""
        super().__init__(port, topic, qos)

    def message(self, topic, payload):
        self.payloads.append(payload)

    def receive(self, data):
        data, at, answers = self._rest + data, 0, []
        while bounds := _body(data, at):
            start, end = bounds
            after = start + 2 + (data[start] << 8 | data[start + 1])
            has_id = data[at] & 6
            if data[at] >> 4 == 3:
                self.message(data[start + 2 : after], data[after + (2 if has_id else 0) : end])
                if has_id:
                    answers.append(b"\x40\x02" + data[after : after + 2])
            at = end
        self._rest = data[at:]
        if answers:
            self.send(b"".join(answers))


def _body(data, at):
    """Where the body of the packet that starts here lies, if all of it has come."""
    size = shift = 0
    for i in range(at + 1, len(data)):
        size |= (data[i] & 127) << shift
        shift += 7
        if data[i] < 128:
            return (i + 1, i + 1 + size) if i + 1 + size <= len(data) else None
    return None
