"""A daemon with many streams that have each run for three weeks, under as much load as it can take."""

import json
import random
import time
from typing import NamedTuple

from benchmarks import load
from priorwatch.config.load import load as load_config
from priorwatch.core.state import Reader, Writer
from priorwatch.daemon.health import Health
from priorwatch.daemon.mqtt.outbox import Outbox
from priorwatch.daemon.state.file import open_state
from priorwatch.daemon.state.ledger import Ledger
from priorwatch.engine.messages import Message

GAP, ROUNDS = 600, 21 * 144
TAUGHT = 10
"""Teaching every stream would take long, so a few are taught and the rest are their copies."""


class Figures(NamedTuple):
    rate: float
    bytes_a_reading: float
    megabytes_at_rest: float
    megabytes: float
    restart: float
    restart_after_crash: float


def readings(streams, count, with_signals, seed=1):
    if not with_signals:
        return load.readings(streams, count, seed)
    rng, messages = random.Random(seed), []
    for i in range(count):
        power, air = rng.gauss(50, 5), rng.gauss(10, 2)
        record = {"v": round(rng.gauss(0.2 * power + air, 1), 3), "load": round(power, 1), "air": round(air, 1)}
        messages.append((f"bench/s/{i % streams}", json.dumps(record).encode()))
    return messages


def teach(daemon, streams, with_signals):
    """Write its state file."""
    start = time.time() - GAP * ROUNDS
    with open_state(daemon.state) as store:
        ledger = Ledger(store, Outbox(Health()), load_config(daemon.config), start)
        engine, writer = ledger.engine, Writer()
        for i, (topic, payload) in enumerate(readings(TAUGHT, TAUGHT * ROUNDS, with_signals)):
            engine.receive(Message(topic, payload, time=start + GAP * i / TAUGHT))
        monitor, reader = engine.monitors["m"], Reader(writer.layouts)
        blobs = [writer.dump(monitor.streams[str(k)]) for k in range(TAUGHT)]
        for k in range(TAUGHT, streams):
            monitor.restore(str(k), reader.read(blobs[k % TAUGHT]))
        if monitor.peers:
            monitor.peers.forget_all()  # So that all the members found the group.
        for topic, payload in readings(streams, 2 * streams, with_signals, seed=2):
            engine.receive(Message(topic, payload, time=time.time()))
            engine.take_events()  # A daemon that has run this long has nothing left in its outbox.
        ledger.commit(checkpoint=True)


def seconds_to_start(daemon):
    start = time.perf_counter()
    daemon.start().ready()
    return time.perf_counter() - start


def measure(streams, seconds, with_signals=False, **settings):
    """The readings hold the signals `load` and `air` only `with_signals`. `settings` are the monitor's."""
    with load.stage() as (folder, broker):
        daemon = load.daemon(folder, broker, load.monitors(**settings))
        teach(daemon, streams, with_signals)
        messages = readings(streams, max(200_000, 40 * streams), with_signals, seed=3)
        try:
            restart = seconds_to_start(daemon)
            load.wait_until_answering(broker.port, daemon)
            time.sleep(1 + streams / 10_000)  # It publishes every stream's state again.
            at_rest = daemon.megabytes()
            written, start = daemon.measure("io", "write_bytes"), time.perf_counter()
            rate, _ = load.throughput(broker.port, messages, qos=0, seconds=seconds)
            written = (daemon.measure("io", "write_bytes") - written) / (rate * (time.perf_counter() - start))
            memory = daemon.megabytes(peak=True)
            daemon.kill()
            return Figures(rate, written, at_rest, memory, restart, seconds_to_start(daemon))
        finally:
            daemon.kill()
