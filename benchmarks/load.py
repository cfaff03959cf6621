"""A load as heavy as a contender can take: the broker and the load share one core, and it has another."""

import contextlib
import json
import os
import random
import tempfile
import threading
import time
from pathlib import Path

from tests.rig.brokers import Mosquitto
from tests.rig.daemons import Daemon
from tests.rig.wire import Publisher, Wire, encode

CHUNK = 500
"""After this many readings comes one on the beacon's topic, whose decision says that they are done."""

AHEAD = 8
"""How many chunks may be under way."""

CORES = sorted(os.sched_getaffinity(0))
BROKER_SETTINGS = "allow_anonymous true\npersistence false\n"


def monitors(**settings):
    """The default monitor with these settings, and the beacon's."""
    return {"m": {"topic": "bench/s/+", "value": "v", **settings}, "beacon": {"topic": "bench/beacon", "value": "v"}}


def readings(streams, count, seed=1):
    rng = random.Random(seed)
    return [(f"bench/s/{i % streams}", json.dumps({"v": round(rng.gauss(20, 1), 3)}).encode()) for i in range(count)]


@contextlib.contextmanager
def stage(settings=""):
    """A scratch folder and a broker."""
    os.sched_setaffinity(0, CORES[:1])
    with tempfile.TemporaryDirectory() as name, Mosquitto(Path(name), BROKER_SETTINGS + settings) as broker:
        yield Path(name), broker


def on_its_own_core(process):
    process.command[:0] = ["taskset", "-c", str(CORES[-1])]
    return process


def daemon(folder, broker, config):
    return on_its_own_core(Daemon(folder / "daemon", broker.url, config))


class Counter(Wire):
    """Counts decisions, and those of the beacon, without parsing."""

    WORDS = (b"/decision/beacon", b"/decision/m")

    def __init__(self, port):
        self.beacons = self.decisions = 0
        self.progress, self._tail = threading.Semaphore(0), b""
        super().__init__(port, "priorwatch/#")

    def receive(self, data):
        data = self._tail + data
        beacons, decisions = (data.count(word) - self._tail.count(word) for word in self.WORDS)
        self.beacons, self.decisions, self._tail = self.beacons + beacons, self.decisions + decisions, data[-15:]
        if beacons:
            self.progress.release(beacons)
        time.sleep(0.001)  # Fewer, larger reads leave more of the core to the broker.


def wait_until_answering(port, contender):
    with Publisher(port) as publisher, Counter(port) as counter:
        for _ in range(300):
            assert contender.child.poll() is None, contender.log()
            publisher.publish([("bench/beacon", b'{"v":1}')], qos=0)
            if counter.progress.acquire(timeout=0.2):
                time.sleep(0.5)
                return
    raise TimeoutError(f"the contender does not answer: {contender.log()}")


def throughput(port, messages, qos, seconds=5.0, at_least=0):
    """Send these (topic, payload) pairs round and round. Return readings a second, and decisions per reading."""
    parts = [messages[i : i + CHUNK] for i in range(0, len(messages), CHUNK)]
    chunks = [(len(part), encode([*part, ("bench/beacon", b'{"v":1}')], qos)) for part in parts]
    ahead = min(AHEAD, max(2, (12 << 20) // len(chunks[0][1])))  # More would be an overload.
    with Publisher(port) as publisher, Counter(port) as counter:
        start, sent, count = time.perf_counter(), 0, 0
        while time.perf_counter() - start < seconds or count < at_least:
            assert sent < ahead or counter.progress.acquire(timeout=120), "the contender stopped answering"
            size, chunk = chunks[sent % len(chunks)]
            publisher.send(chunk)
            sent, count = sent + 1, count + size
        for _ in range(min(sent, ahead)):
            assert counter.progress.acquire(timeout=120), "the contender stopped answering"
        return count / (time.perf_counter() - start), counter.decisions / count
