"""The broker's own limit: two fixed messages of the daemon's sizes for each reading, with no client library."""

import struct
import sys
import time

from tests.rig.wire import Subscriber, packet, text

POSTERIOR = packet(0x30, text("priorwatch/posterior/m/1") + b"x" * 290)
TOPICS = text("priorwatch/decision/m/1"), text("priorwatch/decision/beacon")


class Relay(Subscriber):
    def __init__(self, port, qos):
        self.qos, self.out, self.ids = qos, [], 0
        self.heads = [packet(0x30 | qos << 1, topic + b"x" * (250 + 2 * qos))[: -250 - 2 * qos] for topic in TOPICS]
        super().__init__(port, "bench/#", qos)

    def message(self, topic, payload):
        self.ids = self.ids % 65535 + 1
        self.out += POSTERIOR, self.heads[topic == b"bench/beacon"], struct.pack("!H", self.ids) * self.qos, b"x" * 250

    def receive(self, data):
        super().receive(data)
        self.send(b"".join(self.out))
        self.out = []


if __name__ == "__main__":
    with Relay(int(sys.argv[1]), int(sys.argv[2])):
        time.sleep(600)
